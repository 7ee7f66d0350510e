"""The one rule for deletion: a claim or a provider goes only on positive proof.

The verdicts say what looks dead, with a remedy that only reads. Nothing but ``Proof`` clears a
finding's obstacle, or gives it a remedy that deletes. It asks three things: that this Nova owns
the tree, by UUID; that each source was complete; and that no other known writer could own it.
"""

import dataclasses
import enum
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from osc_placement.audit import remedies
from osc_placement.audit.evidence import Case, IronicView, NovaView, Rules, has_room
from osc_placement.audit.findings import Finding, Kind, Severity, Verdict, Withheld, shares_of
from osc_placement.model.cloud import ProviderState
from osc_placement.model.phrases import Phrase, Words, counted, some_of

_YOUNG = "younger than --min-age"
# Findings that hold even if this is another cloud's Nova, since they may be the only sign of it.
_ABOUT_HYPERVISORS = (Kind.NAME_CLASH, Kind.MISSING_PROVIDER)


class _Want(enum.Enum):
    """What would complete a proof."""

    #: The operator's word that a host is dead.
    NAMING = enum.auto()
    #: A sign that the consumer was ever Nova's.
    RECORD = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class _Lack:
    """What is missing from a proof."""

    reason: str
    want: _Want = _Want.OTHER


@dataclass(frozen=True)
class Proof:
    """Weighs findings against all that is known. Keys are UUIDs."""

    nova: NovaView
    ironic: IronicView
    rules: Rules
    states: Mapping[str, ProviderState]
    #: Each consumer that a finding is about.
    cases: Mapping[str, Case]
    #: A service of this cloud whose claims look just like Nova's.
    other_writer: str | None = None

    def weigh(self, findings: Iterable[Finding]) -> Iterator[Verdict]:
        """Each finding, proven or with what is lacking. Give all those that rest on Nova."""
        releasable: set[tuple[str | None, str]] = set()
        # Claims come first, since a provider can go only after them.
        for found in sorted(findings, key=lambda found: found.consumer is None):
            if self.nova.is_stranger and found.kind not in _ABOUT_HYPERVISORS:
                yield Withheld(self.nova.doubt or "")
            elif found.kind in (Kind.LEAKED_ALLOCATION, Kind.STALE_SHARE):
                lack = self._against_release(found)
                if _is_only_naming(lack):
                    releasable |= {(found.consumer, uuid) for uuid in found.releases}
                yield lack if isinstance(lack, Withheld) else self._release(found, lack)
            elif found.kind is Kind.STALE_PROVIDER and found.is_problem:
                yield self._removal(found, releasable)
            elif found.kind in (Kind.MISPLACED_ALLOCATION, Kind.NAME_CLASH):
                yield self._displacement(found)
            else:
                yield found

    def against_healing(self, found: Finding) -> str | None:
        """Why a server's claim must not be written. Moving one also takes it from another host."""
        nova, case = self.nova, self.cases[found.consumer or ""]
        if nova.doubt:
            return nova.doubt
        home = case.server and nova.home_of(case.server)
        if not (home and nova.owns(home)):
            return "no provider has the UUID of its hypervisor"
        if case.consumer.allocations and self._is_young(case):
            return f"it is {_YOUNG}"
        lacks = (self._against_tree(root, case) for root in sorted(found.releases))
        return next((lack.reason for lack in lacks if lack), None)

    def unowned_roots(self, providers: Iterable[str]) -> list[str]:
        """The hosts among these providers' trees that this Nova does not own by UUID."""
        hosts = self.nova.topology.hosts_of({uuid: {} for uuid in providers})
        return sorted(root for root in hosts if not self.nova.owns(root))

    def is_bare_metal(self, root: str) -> bool:
        return root in self.ironic.nodes or self.nova.fleet.host(root).is_bare_metal

    def has_heard_of(self, consumer: str) -> bool:
        case = self.cases.get(consumer)
        if case and (case.server or case.migration or case.was_deleted):
            return True
        return self.nova.knows(consumer)

    def _against_release(self, found: Finding) -> _Lack | Withheld | None:
        nova, case = self.nova, self.cases[found.consumer or ""]
        if nova.doubt:
            return Withheld(nova.doubt)
        if not self.has_heard_of(case.consumer.uuid) and (lack := self._against_stranger(case)):
            return lack
        if self._is_young(case):
            is_leak = found.kind is Kind.LEAKED_ALLOCATION
            return Withheld(_YOUNG, for_now=True) if is_leak else _Lack(f"It is {_YOUNG}")
        if not self._keeps_its_own_host(case):
            return _Lack("Only a name, not a UUID, says that the server's own host is held")
        roots = sorted(nova.topology.hosts_of({uuid: {} for uuid in found.releases}))
        lacks = [lack for root in roots if (lack := self._against_tree(root, case))]
        return min(lacks, key=_is_only_naming, default=None)

    def _against_stranger(self, case: Case) -> _Lack | Withheld | None:
        """For a consumer that Nova has no record of, not even as deleted."""
        if self.other_writer:
            return _Lack(f"it may be {self.other_writer}'s", _Want.RECORD)
        holdings, topology = case.consumer.allocations, self.nova.topology
        on_a_root = any(root in shares for root, shares in topology.hosts_of(holdings).items())
        if not (on_a_root or has_room(holdings)):
            return _Lack("Nova never claims only a device", _Want.RECORD)
        if mover := self.nova.unlisted_move(case.consumer.project_id, self.rules):
            moving = f"server {mover.uuid}, which is {mover.status}"
            return Withheld(f"Nova lists no migration for {moving}")
        return None

    def _is_young(self, case: Case) -> bool:
        moments = [case.consumer.last_modified]
        # Nova gives a migration its last status before it frees the source.
        if case.migration and case.migration.changed:
            moments.append(case.migration.changed)
        return not all(self.rules.older_than(self.rules.min_age, moment) for moment in moments)

    def _keeps_its_own_host(self, case: Case) -> bool:
        """Whether the server, if it is on a host, holds the tree that has that host's UUID."""
        if case.server is None or case.server.offloaded:
            return True
        held = case.server_holds if case.migration else case.consumer.allocations
        return self.nova.home_of(case.server) in self.nova.topology.hosts_of(held or {})

    def _against_tree(self, root: str, case: Case | None = None) -> _Lack | Withheld | None:
        """Why nothing may be taken from this tree: ``case``'s share, or without it the tree."""
        nova, name = self.nova, self.nova.topology.name_of(root)
        node = self.ironic.nodes.get(root)
        if node and case and node.instance == case.consumer.uuid.lower():
            return _Lack("Ironic still has this instance on the node")
        if not node and self.is_bare_metal(root):
            if self.ironic.failed:
                return Withheld("Ironic could not be read")
            if blind_spot := self.ironic.blind_spot(nova):
                what = "this instance on the node" if case else "this node"
                return _Lack(f"Ironic may still have {what}: {blind_spot}")
        if nova.owns(root):
            return None
        if node:
            return _Lack("Nova has no hypervisor for the node, but Ironic has it")
        if root in nova.unmapped:
            return _Lack(f"Host {name} is this Nova's, but it is not mapped to a cell")
        if nova.has_hypervisor_named(name):
            return _Lack(f"Nova's hypervisor {name} has another UUID, and a name proves nothing")
        if root not in nova.abandoned:
            return _Lack(f"Nothing shows that {name} is this Nova's")
        if root not in self.rules.named:
            return _Lack(
                f"Host {name} may be dead, but it may be another Nova's host, "
                "so --fix repairs it only if you give its name",
                _Want.NAMING,
            )
        return None

    def _release(self, found: Finding, lack: _Lack | None) -> Finding:
        consumer, topology = found.consumer or "", self.nova.topology
        if lack and lack.want is _Want.RECORD:
            held = shares_of(topology, self.cases[consumer].consumer.allocations)
            text = "Nova has no record of it, and {why}. It holds {held}"
            detail = Phrase(text, why=lack.reason, held=held)
            kind, severity = Kind.UNKNOWN_CONSUMER, Severity.INFO
            return dataclasses.replace(found, kind=kind, severity=severity, detail=detail)
        if not _is_only_naming(lack):
            return _lacking(found, lack)
        dead = self.unowned_roots(found.releases)
        if doubt := self._unheard_claims(dead):
            return _noting(_lacking(found, lack), doubt)
        hosts = [topology[root] for root in dead]
        remedy = remedies.fix_claim(self.rules, consumer, topology[found.uuid or ""], hosts)
        return dataclasses.replace(_lacking(found, lack), remedy=remedy)

    def _removal(self, found: Finding, releasable: set[tuple[str | None, str]]) -> Verdict:
        nova, root = self.nova, self.nova.topology[found.uuid or ""]
        members = nova.topology.trees[root.uuid]
        lack = Withheld(nova.doubt) if nova.doubt else self._against_tree(root.uuid)
        if isinstance(lack, Withheld):
            return lack
        if residents := nova.residents[root.name]:
            lack = _Lack(f"Nova still has {counted(residents, 'server')} on it")
        elif not nova.topology.pools.isdisjoint(members):
            lack = _Lack("Its tree has a sharing provider")
        found = _lacking(found, lack)
        if not _is_only_naming(lack):
            return found
        if doubt := self._unheard_claims([root.uuid]):
            return _noting(found, doubt)
        if self._claims_on([root.uuid]) <= releasable:
            return dataclasses.replace(found, remedy=remedies.fix(self.rules, root))
        return found

    def _displacement(self, found: Finding) -> Finding:
        """A remedy that moves a claim, or takes a name, must not reach another Nova's host."""
        topology = self.nova.topology
        doubt = self._unheard_claims(self.unowned_roots(found.releases))
        if self.nova.is_stranger:
            doubt = f"But {self.nova.doubt}, so this may be another cloud's Nova"
        if not doubt:
            return found
        remedy = remedies.list_claims(topology[found.uuid or ""])
        return _noting(dataclasses.replace(found, remedy=remedy), doubt)

    def _unheard_claims(self, roots: Iterable[str]) -> str | None:
        """Why one of these hosts looks like someone else's, if one does."""
        for root in roots:
            name = self.nova.topology.name_of(root)
            if root not in self.states:
                return f"The other claims on {name} were not read"
            holders = {consumer for consumer, _ in self._claims_on([root])}
            if unheard := [uuid for uuid in holders if not self.has_heard_of(uuid)]:
                claims = f"{counted(len(unheard), 'claim')} on {name} ({some_of(unheard)})"
                return f"This Nova has never heard of {claims}, which may be live"
        return None

    def _claims_on(self, roots: Iterable[str]) -> set[tuple[str, str]]:
        """Each consumer with each provider that it holds in these trees."""
        members = (member for root in roots for member in self.nova.topology.trees[root])
        present = (self.states[uuid] for uuid in members if uuid in self.states)
        return {(consumer, state.provider.uuid) for state in present for consumer in state.shares}


def _is_only_naming(lack: _Lack | Withheld | None) -> bool:
    return lack is None or (isinstance(lack, _Lack) and lack.want is _Want.NAMING)


def _lacking(found: Finding, lack: _Lack | None) -> Finding:
    if lack is None:
        return dataclasses.replace(found, obstacle=None)
    return dataclasses.replace(_noting(found, lack.reason), obstacle=lack.reason)


def _noting(found: Finding, sentence: Words) -> Finding:
    return dataclasses.replace(found, detail=found.detail.then(sentence))
