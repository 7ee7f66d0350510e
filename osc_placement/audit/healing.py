"""Plans what ``--heal`` writes: claims that are missing or misplaced, owners, and aggregates."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial

from osc_placement.api import Client, Consumer, Edit, PlacementError, RequestGroup
from osc_placement.audit import claims
from osc_placement.audit.amount_verdicts import port_faults
from osc_placement.audit.evidence import Case, has_room
from osc_placement.audit.findings import Finding, Kind, shares_of
from osc_placement.audit.judging import Evidence
from osc_placement.audit.rechecking import Rechecker
from osc_placement.audit.repairs import Repairs
from osc_placement.changes.consumers import compare_consumers
from osc_placement.changes.parts import AGGREGATES
from osc_placement.changes.plan import Skip, Step, Subject, Task
from osc_placement.model.attachments import Port
from osc_placement.model.cloud import ProviderState
from osc_placement.model.context import Context
from osc_placement.model.phrases import Phrase
from osc_placement.model.records import Server
from osc_placement.model.remedy import Blank, Remedy, ours
from osc_placement.scheduler import devices
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.services import servers
from osc_placement.services.nova import Nova

_OF_CLAIMS = (Kind.MISSING_ALLOCATION, Kind.MISPLACED_ALLOCATION, Kind.ALLOCATION_MISMATCH)


class Healer:
    """Adds to the plan of ``repairs``. Unlike those, planning these reads the hosts concerned."""

    def __init__(
        self,
        repairs: Repairs,
        evidence: Evidence,
        rechecker: Rechecker,
        scheduler: Scheduler,
        open_context: Callable[[], Context],
    ) -> None:
        """``open_context`` gives the other services' side as it is then, never that of a file."""
        self._open_context, self._live_context = open_context, open_context()
        self._repairs, self._evidence, self._rechecker = repairs, evidence, rechecker
        self._scheduler, self._source = scheduler, scheduler.source
        self._topology = evidence.cloud.topology
        self._states: dict[str, ProviderState] = {}
        #: For a claim that was skipped, the line that writes it once its blanks are filled in.
        self.lines: dict[Finding, Remedy] = {}

    def plan(self, findings: Sequence[Finding], nova: Nova) -> None:
        steps = []
        for found in (found for found in findings if found.kind in _OF_CLAIMS):
            try:
                steps += self._heal_claim(found, self._evidence.cases[found.consumer or ""], nova)
            except PlacementError as why:
                self._repairs.leave(found, str(why).rstrip("."))
        self._repairs.plan.add_stage("Healing claims", steps)
        self._join_aggregates([found for found in findings if found.kind is Kind.AGGREGATE_DRIFT])

    def _heal_claim(self, found: Finding, case: Case, nova: Nova) -> list[Step]:
        view, server, before = self._evidence.nova, case.server, case.consumer
        if view is None or server is None:
            return []
        after = replace(before, project_id=server.project_id, user_id=server.user_id)
        compares_owners = self._evidence.rules.compare_owners
        needs = self._evidence.port_needs.get(server.uuid)
        lacks_a_port = bool(needs and any(port_faults(needs, before.allocations)))
        mends_amounts = lacks_a_port or found.kind is not Kind.ALLOCATION_MISMATCH
        if not mends_amounts and (after == before or not compares_owners):
            return []
        if obstacle := self._evidence.proof(view).against_healing(found):
            raise Skip(obstacle)
        if any(edit.before.uuid == before.uuid for edit in self._repairs.releases):
            raise Skip("--fix changes this claim first; run again for the rest")
        ports = None
        if mends_amounts:
            draft, ports = self._whole_draft(
                found, before, server, view.home_of(server) or "", nova
            )
            if draft.doubts:
                self.lines[found] = self._line(after, draft)
                raise Skip(draft.doubts[0])
            if misfit := claims.misfit(before.allocations, draft.claim, self._states):
                raise Skip(misfit)
            owned = before if before.allocations and not compares_owners else after
            after = replace(owned, allocations=draft.claim)
        task = Task(Subject.CONSUMER, before.uuid, compare_consumers(before, after, str))
        self._repairs.tasks[found] = self._repairs.plan.add_task(task)
        text = "Give {server.label} ({server.uuid}, {kind}) "
        text += "its owner" if after.allocations == before.allocations else "the claim: {held}"
        held = shares_of(self._topology, after.allocations)
        self._repairs.descriptions.append(Phrase(text, server=server, kind=found.kind, held=held))
        return [Step(task, partial(self._write, found, Edit(before, after), server, ports))]

    def _write(
        self,
        found: Finding,
        edit: Edit[Consumer],
        server: Server,
        ports: Sequence[Port] | None,
        api: Client,
    ) -> None:
        """Nova does not free the share of a port that was detached before the share was there."""
        if ports is not None:
            now = self._open_context().attachments.ports_of(server)
            if now is None or set(now) != set(ports):
                raise Skip("its ports have changed since the plan was made")
        self._rechecker.heal(found, edit, api)

    def _whole_draft(
        self, found: Finding, before: Consumer, server: Server, home: str, nova: Nova
    ) -> tuple[claims.PartialClaim, Sequence[Port] | None]:
        """The claim, and the ports whose shares it has. Those are None if they were not read."""
        reach, ports = self._reach(home), None
        if any(map(_is_of_ports, _classes_in(reach))):
            ports = self._live_context.attachments.ports_of(server)
        if found.kind is Kind.ALLOCATION_MISMATCH:
            draft = claims.complete(before.allocations, (), reach)
        else:
            draft = self._draft(found, before, server, reach, nova, knows_ports=ports is not None)
        claims.add_ports(draft, ports or (), reach)
        return draft, ports

    def _draft(
        self,
        found: Finding,
        before: Consumer,
        server: Server,
        reach: Sequence[ProviderState],
        nova: Nova,
        *,
        knows_ports: bool,
    ) -> claims.PartialClaim:
        """If it ``knows_ports``, their shares are left to the caller."""
        hosts = self._topology.hosts_of(before.allocations)
        away = {uuid: held for root in found.releases for uuid, held in hosts[root].items()}
        kept = {uuid: held for uuid, held in before.allocations.items() if uuid not in away}
        at_home = {name for held in kept.values() for name in held}
        if has_room(away) or (away and not has_room(kept) and self._is_on_a_node(server)):
            # What it holds tells more than its flavor: it has what its image and ports added.
            moved = [{n: held[n] for n in held if n not in at_home} for held in away.values()]
            amounts = [pair for held in moved for pair in held.items()]
            if knows_ports:
                amounts = [(name, amount) for name, amount in amounts if not _is_of_ports(name)]
            parts = [RequestGroup({name: amount}) for name, amount in amounts]
            return claims.complete(kept, parts, reach)
        order, doubts = self._order(server, reach, at_home, nova)
        if not knows_ports and any(map(_is_of_ports, _classes_in(reach) - at_home)):
            why = self._live_context.why_unread("ports")
            doubts.append(f"its host offers bandwidth, and its ports could not be read: {why}")
        scheduling = self._scheduler.schedule(order, with_filters=False)
        can_pin = any("PCPU" in state.inventories for state in reach)
        request = scheduling.request if can_pin else scheduling.fallback or scheduling.request
        parts = [part for part in claims.parts_of(request) if at_home.isdisjoint(part.resources)]
        draft = claims.complete(kept, parts, reach)
        draft.doubts += doubts
        if away:
            draft.doubts.append("it also holds a device of another host")
        return draft

    def _order(
        self, server: Server, reach: Sequence[ProviderState], held: Set[str], nova: Nova
    ) -> tuple[Order, list[str]]:
        """What the server was built from, and what it may have beyond that."""
        order = self._scheduler.order_of(server, {}, with_groups=False, with_ports=False)
        offered, doubts = _classes_in(reach) - held, []
        if server.has_image and server.has_volumes:
            order = replace(order, from_volume=servers.root_is_volume(nova, server.uuid))
        may_pin = "PCPU" in offered and "hw:cpu_policy" not in order.specs
        if may_pin and order.image is None and servers.has_numa_nodes(nova, server.uuid):
            doubts.append("its image could not be read, and may have pinned its CPUs")
        has_children = any(state.provider.parent_uuid for state in reach)
        if has_children and devices.alias_groups(order, self._scheduler.settings) is None:
            doubts.append("its flavor has a PCI alias that only --nova-conf could explain")
        if order.specs.get("accel:device_profile"):
            doubts.append("only Cyborg knows its accelerators")
        return order, doubts

    def _is_on_a_node(self, server: Server) -> bool:
        view = self._evidence.nova
        home = view and view.home_of(server)
        return bool(view and home and self._evidence.proof(view).is_bare_metal(home))

    def _reach(self, root: str) -> list[ProviderState]:
        source = self._source
        source.read_links(roots=[root])
        uuids = source.reach(root)
        self._states |= source.read_states(
            source.topology[u] for u in uuids if u not in self._states
        )
        return [self._states[uuid] for uuid in uuids if uuid in self._states]

    def _line(self, owner: Consumer, draft: claims.PartialClaim) -> Remedy:
        def spelled(amounts: Mapping[str, int]) -> str:
            return ",".join(f"{name}={amount}" for name, amount in amounts.items())

        known = [f"rp={uuid},{spelled(amounts)}" for uuid, amounts in draft.claim.items()]
        blanks = [
            Blank(f"rp=$PROVIDER_{number},{spelled(amounts)}")
            for number, amounts in enumerate(draft.open, start=1)
        ]
        shares = [*known, *(blanks or [Blank("rp=$PROVIDER,$AMOUNTS")])]
        words = [word for share in shares for word in ("--allocation", share)]
        words += [f"--project-id={owner.project_id}", f"--user-id={owner.user_id}"]
        return ours("resource provider allocation set", owner.uuid, *words)

    def _join_aggregates(self, findings: Sequence[Finding]) -> None:
        """Leaving one could open a host to servers that it was kept from, so that is not done."""
        states, lacking = self._evidence.cloud.states, dict[str, list[Finding]]()
        for found in findings:
            if found.uuid and found.subject not in states[found.uuid].aggregates:
                lacking.setdefault(found.uuid, []).append(found)
        steps = []
        for uuid, its in lacking.items():
            before, wanted = states[uuid].aggregates, frozenset(found.subject for found in its)
            task = Task(
                Subject.PROVIDER, its[0].name, AGGREGATES.compare(before, before | wanted), uuid
            )
            self._repairs.tasks |= dict.fromkeys(its, self._repairs.plan.add_task(task))
            steps.append(Step(task, partial(self._rechecker.join, uuid, wanted)))
            known = self._evidence.nova.aggregates if self._evidence.nova else ()
            names = [aggregate.name for aggregate in known if aggregate.uuid in wanted]
            text = "Add {host} to aggregate {names:and} in Placement"
            self._repairs.descriptions.append(Phrase(text, host=its[0].name, names=names))
        self._repairs.plan.add_stage("Joining aggregates", steps)


def _classes_in(states: Sequence[ProviderState]) -> set[str]:
    return {name for state in states for name in state.inventories}


def _is_of_ports(resource_class: str) -> bool:
    return resource_class.startswith(devices.PORT_CLASSES)
