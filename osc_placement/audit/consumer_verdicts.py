"""What looks wrong with a consumer, judged across all its providers.

A leak or a stale share is only a suspicion here. ``proof`` decides whether it may go.
"""

import dataclasses
import functools
from collections.abc import Collection, Iterator, Mapping

from osc_placement.audit.amount_verdicts import (
    against_healing,
    against_moving,
    against_rewriting,
    amount_faults,
    port_faults,
)
from osc_placement.audit.evidence import Case, NovaView, Rules, has_room
from osc_placement.audit.findings import Finding, Kind, Severity, shares_of
from osc_placement.audit.remedies import heal, heal_ports, show_claim
from osc_placement.model.cloud import ProviderState
from osc_placement.model.migrations import contradicting_move
from osc_placement.model.ownership import is_foreign
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.records import Migration, Server
from osc_placement.model.remedy import Remedy, openstack, ours
from osc_placement.model.topology import Claim, Topology

# Unlike 'allocation set', that can write on a provider that is full or reserved.
_BY_HAND = ", so try --heal, or write the claim in a file, for 'placement apply --allocations'"


def judge_consumer(
    case: Case,
    topology: Topology,
    nova: NovaView | None,
    rules: Rules,
    states: Mapping[str, ProviderState],
    port_needs: Mapping[str, int] | None = None,
) -> list[Finding]:
    """``nova`` is None where Nova was not consulted. ``states`` are those that were read."""
    consumer = case.consumer
    # A provider that is newer than the list of them could be anything.
    if not (case.steady and consumer.allocations.keys() <= topology.keys()):
        return []
    suspect = _Suspect(case, topology, rules, states, port_needs or {})
    if is_foreign(consumer):
        return suspect.multi_host(
            Severity.INFO, Phrase("Its type is {type}", type=consumer.consumer_type)
        )
    if nova is None:
        return suspect.multi_host(Severity.WARNING, "Only an evacuation does that")
    # Such a server may show as migrating for ever, so this comes before any sign of motion.
    if drift := _migration_drift(suspect, nova):
        return [drift]
    if motion := _motion(case):
        return suspect.multi_host(Severity.INFO, motion)
    if case.migration:
        findings = _judge_migration(suspect, nova, case.migration)
    elif case.server:
        findings = _judge_server(suspect, nova, case.server)
    else:
        findings = _judge_stranger(suspect, nova)
    return list(findings) or suspect.multi_host(Severity.WARNING, "Nova shows no move")


class _Suspect:
    """A case, and the findings that can be made of it."""

    def __init__(
        self,
        case: Case,
        topology: Topology,
        rules: Rules,
        states: Mapping[str, ProviderState],
        port_needs: Mapping[str, int],
    ) -> None:
        self.port_needs = port_needs
        self.case, self.topology, self.rules, self.states = case, topology, rules, states
        self.uuid = case.consumer.uuid
        self.holdings = case.consumer.allocations
        self.hosts = topology.hosts_of(self.holdings)

    def finding(
        self,
        kind: Kind,
        severity: Severity,
        provider: str,
        detail: Phrase,
        remedy: Remedy | None = None,
    ) -> Finding:
        """Without a ``remedy``, it has one that only reads."""
        name, concerns = self.topology.name_of(provider), frozenset([*self.holdings, *self.hosts])
        remedy = remedy or show_claim(self.uuid)
        return Finding(kind, severity, name, provider, detail, remedy, self.uuid, concerns=concerns)

    def first(self, providers: Collection[str]) -> str:
        return min(providers, key=self.topology.name_of)

    def multi_host(self, severity: Severity, why: Words) -> list[Finding]:
        if len(self.hosts) < 2:
            return []
        hosts = [self.topology[root] for root in sorted(self.hosts, key=self.topology.name_of)]
        detail = Phrase("It holds resources on {hosts:and} at once. {why}", hosts=hosts, why=why)
        return [self.finding(Kind.MULTI_HOST, severity, self.first(self.hosts), detail)]

    def say(self, template: str, **values: object) -> Phrase:
        """A phrase that may also name the ``server``, the ``migration`` and what is ``held``."""
        held = shares_of(self.topology, self.holdings) if self.holdings else "nothing"
        known = {"server": self.case.server, "migration": self.case.migration, "held": held}
        return Phrase(template, **known | values)

    def leak(self, why: str) -> Finding:
        detail = self.say(why + ", yet it holds {held}")
        where = self.first(self.hosts or self.holdings)
        found = self.finding(Kind.LEAKED_ALLOCATION, Severity.WARNING, where, detail)
        return dataclasses.replace(found, releases=frozenset(self.holdings))

    def healed(
        self, detail: Phrase, server: Server, obstacle: Words | None, *, replacing: bool
    ) -> tuple[Phrase, Remedy]:
        """The detail and the remedy of a finding that nova-manage may be able to mend."""
        if obstacle:
            return detail.then(Phrase("nova-manage {why}" + _BY_HAND, why=obstacle)), show_claim(
                self.uuid
            )
        return detail, heal(server.uuid, replacing=replacing)

    def against_rewriting(self, nova: NovaView, server: Server) -> Words | None:
        home = self.states.get(nova.home_of(server) or "")
        return against_rewriting(server, self.holdings, home, self.topology)


def _motion(case: Case) -> Phrase | None:
    for migration in (case.migration, case.move):
        if migration and migration.active:
            return Phrase("Nova shows a move ({move.kind}, {move.status})", move=migration)
    if case.server and not case.server.at_rest:
        return Phrase("Nova shows the server as {it}", it=case.server.task or case.server.status)
    return None


def _migration_drift(suspect: _Suspect, nova: NovaView) -> Finding | None:
    """Nova's migration says that the server has arrived, and its record says that it has not."""
    case, server = suspect.case, suspect.case.server
    if server is None or case.migration or case.move or nova.has_drifted(server):
        return None
    if (move := contradicting_move(server, case.history)) is None:
        return None
    arrived = dataclasses.replace(server, host=None, node=move.dest_node)
    holds_destination = not suspect.hosts.keys().isdisjoint(nova.homes_of(arrived))
    # With no claim to tell, a record that still has the source may be as wrong.
    may_be_left_behind = not suspect.hosts and server.at_rest and move.source_node == server.node
    if not (holds_destination or may_be_left_behind):
        return None
    detail = suspect.say(
        "Nova's {move.kind} to {move.dest_node} has ended well ({move.status}), but its record has "
        "the server {server.status} on {server.node}. It holds {held}. See which hypervisor runs "
        "it, and correct Nova's record first",
        move=move,
    )
    remedy, homes = openstack("server migration list --server", server.uuid), nova.homes_of(server)
    return _at_home(suspect, Kind.MIGRATION_DRIFT, Severity.ERROR, server, homes, detail, remedy)


def _judge_stranger(suspect: _Suspect, nova: NovaView) -> Iterator[Finding]:
    """Nova has neither a server nor a migration with this UUID."""
    if any(map(nova.may_own, suspect.hosts)):
        deleted = suspect.case.was_deleted
        yield suspect.leak(
            "The server is deleted" if deleted else "Nova has no such server or migration"
        )


def _judge_migration(suspect: _Suspect, nova: NovaView, migration: Migration) -> Iterator[Finding]:
    if not suspect.holdings:
        return
    server = suspect.case.server
    ended = "This {migration.kind} of server {migration.server} has ended ({migration.status})"
    if server is None:
        yield suspect.leak(f"{ended} and the server is gone")
    elif server.offloaded:
        yield suspect.leak(f"{ended} and the server is shelved")
    elif not nova.has_drifted(server):
        # Until the server holds its own host, this claim may be all that keeps room for it.
        hosts = suspect.topology.hosts_of(suspect.case.server_holds or {})
        if _has_room(hosts, nova.homes_of(server), suspect.holdings):
            yield suspect.leak(ended + " and the server holds {server.node}")


def _judge_server(suspect: _Suspect, nova: NovaView, server: Server) -> Iterator[Finding]:
    homes = nova.homes_of(server)
    if server.offloaded or not (server.node or server.host):
        if suspect.holdings:
            yield _judge_homeless(suspect, server)
    elif nova.has_drifted(server):
        yield _host_drift(suspect, server, homes)
    elif not suspect.hosts:
        yield _missing(suspect, nova, server, homes)
    elif not homes:
        # With no provider for its host, there is nothing to hold the allocation against.
        return
    elif not _has_room(suspect.hosts, homes, suspect.holdings):
        yield _misplaced(suspect, nova, server, homes)
    else:
        stale = [root for root in suspect.hosts if root not in homes and nova.may_own(root)]
        yield from (_stale_share(suspect, root) for root in stale)
        if len(suspect.hosts) - len(stale) > 1:
            yield from suspect.multi_host(Severity.WARNING, "Nova shows no move")
            return
        gone = {uuid for root in stale for uuid in suspect.hosts[root]}
        kept = {uuid: amounts for uuid, amounts in suspect.holdings.items() if uuid not in gone}
        yield from _mismatch(suspect, nova, server, homes[0], kept)


def _has_room(hosts: Mapping[str, Claim], homes: Collection[str], other: Claim) -> bool:
    """Whether what is held at home can do without ``other``. A port's bandwidth alone cannot."""
    at_home = {uuid: held for home in homes for uuid, held in hosts.get(home, {}).items()}
    return has_room(at_home) or (bool(at_home) and not has_room(other))


def _judge_homeless(suspect: _Suspect, server: Server) -> Finding:
    if server.offloaded:
        return suspect.leak("The server is shelved and offloaded")
    detail = suspect.say("The server is {server.status} and on no host, yet it holds {held}")
    where = suspect.first(suspect.hosts or suspect.holdings)
    remedy = openstack("server show", server.uuid)
    return suspect.finding(Kind.ALLOCATION_MISMATCH, Severity.WARNING, where, detail, remedy)


def _host_drift(suspect: _Suspect, server: Server, homes: list[str]) -> Finding:
    detail = suspect.say(
        "Nova has the server on host {server.host} but on node {server.node}, as after a manual "
        "recovery, so where it runs is unknown. It holds {held}. Correct Nova's record first"
    )
    remedy = openstack("server show", server.uuid)
    return _at_home(suspect, Kind.HOST_DRIFT, Severity.WARNING, server, homes, detail, remedy)


def _missing(suspect: _Suspect, nova: NovaView, server: Server, homes: list[str]) -> Finding:
    text = "The server is {server.status} on {host} but holds nothing there"
    detail = suspect.say(text + ", so the host can be overbooked", host=server.node or server.host)
    obstacle = suspect.against_rewriting(nova, server)
    told = suspect.healed(detail, server, obstacle, replacing=False)
    return _at_home(suspect, Kind.MISSING_ALLOCATION, Severity.ERROR, server, homes, *told)


def _at_home(
    suspect: _Suspect,
    kind: Kind,
    severity: Severity,
    server: Server,
    homes: list[str],
    detail: Phrase,
    remedy: Remedy,
) -> Finding:
    """A finding on the server's host, which may have no provider."""
    uuid = homes[0] if homes else None
    name = suspect.topology.name_of(uuid) if uuid else server.node or server.host or ""
    concerns = frozenset(suspect.holdings)
    return Finding(kind, severity, name, uuid, detail, remedy, suspect.uuid, concerns=concerns)


def _misplaced(suspect: _Suspect, nova: NovaView, server: Server, homes: list[str]) -> Finding:
    wrong = [root for root in suspect.hosts if root not in homes]
    topology, home = suspect.topology, nova.home_of(server)
    source, remedy = suspect.first(wrong or suspect.holdings), None
    detail = suspect.say("The server is {server.status} on {server.node}, but it holds {held}")
    obstacle: str | None = "No one command moves all of that"
    if home is None:
        obstacle = "No provider has the UUID of its hypervisor"
    elif wrong and len(suspect.hosts) == 1:
        members = set(topology.trees[home]) - topology.pools
        target = [suspect.states[uuid] for uuid in members & suspect.states.keys()]
        # A host that was not read is left to the move's own checks.
        obstacle = against_moving(suspect.hosts[source], target) if target else None
    if obstacle or home is None:
        detail = detail.then(f"{obstacle}{_BY_HAND}")
    else:
        route = ("--from", topology[source], "--to", topology[home], "--ask-nova")
        remedy = ours("resource provider allocation move", suspect.uuid, *route)
    found = suspect.finding(Kind.MISPLACED_ALLOCATION, Severity.ERROR, source, detail, remedy)
    return dataclasses.replace(
        found, concerns=found.concerns.union(homes), releases=frozenset(wrong)
    )


def _stale_share(suspect: _Suspect, root: str) -> Finding:
    shares = suspect.hosts[root]
    text = "The server is {server.status} on {server.node}, but it also holds {held}"
    detail = suspect.say(text, held=shares_of(suspect.topology, shares))
    found = suspect.finding(Kind.STALE_SHARE, Severity.WARNING, root, detail)
    return dataclasses.replace(found, concerns=frozenset(shares), releases=frozenset(shares))


def _mismatch(
    suspect: _Suspect, nova: NovaView, server: Server, home: str, kept: Claim
) -> Iterator[Finding]:
    hypervisor, consumer = nova.fleet.context.hypervisor_of(server), suspect.case.consumer
    bare_metal = hypervisor is not None and hypervisor.bare_metal
    sentences = []
    faults = list(amount_faults(server, kept, bare_metal=bare_metal))
    if server.flavor and faults:
        text = "It differs from flavor {server.flavor.name}: {faults}"
        sentences.append(suspect.say(text, faults="; ".join(faults)))
    if lacking := list(port_faults(suspect.port_needs, kept)):
        sentences.append(
            Phrase("It holds less than its ports need: {faults}", faults="; ".join(lacking))
        )
    if suspect.rules.compare_owners:
        owners = (
            ("project", consumer.project_id, server.project_id),
            ("user", consumer.user_id, server.user_id),
        )
        sentences += [
            Phrase(
                "Its {what} is {its}, but the server's is {theirs}",
                what=what,
                its=its,
                theirs=theirs,
            )
            for what, its, theirs in owners
            if its and theirs and its != theirs
        ]
    if not sentences:
        return
    # Without --force it changes only the owner, and keeps every share.
    obstacle = suspect.against_rewriting(nova, server) if faults else against_healing(server)
    if consumer.uuid != server.uuid:
        obstacle = "would not find it under this spelling"
    told = suspect.healed(
        functools.reduce(Phrase.then, sentences), server, obstacle, replacing=bool(faults)
    )
    if lacking and not faults:
        told = told[0], heal_ports(suspect.rules, server.uuid)
    found = suspect.finding(Kind.ALLOCATION_MISMATCH, Severity.WARNING, home, *told)
    yield dataclasses.replace(found, concerns=frozenset(kept))
