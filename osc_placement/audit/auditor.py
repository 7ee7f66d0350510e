"""Runs an audit: Placement first, then Nova and Ironic, then a closer look at what seems wrong."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from osc_placement.api import HTTPError, InvalidInput, PlacementError
from osc_placement.audit import narrowing, port_shares, reading
from osc_placement.audit.evidence import Case, IronicView, NovaView, Rules
from osc_placement.audit.examining import Examiner, NovaFailed
from osc_placement.audit.findings import Finding, Kind, Withheld, worst_first
from osc_placement.audit.group_verdicts import judge_groups
from osc_placement.audit.judging import (
    AuditScope,
    Evidence,
    find_suspects,
    judge,
    judge_against_peers,
)
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Context
from osc_placement.model.failures import ServiceFailed
from osc_placement.model.fleet import Fleet
from osc_placement.model.groups import BrokenGroup, broken_groups
from osc_placement.model.ownership import COMPUTE_TRAIT, is_nova_host
from osc_placement.model.phrases import counted, sentence
from osc_placement.model.records import Server
from osc_placement.model.topology import Topology
from osc_placement.services.ironic import Ironic
from osc_placement.services.nova import Nova
from osc_placement.sources.live import LiveSource
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source

T = TypeVar("T")

_BY_NOVAS_WORD_ALONE = (Kind.HOST_DOWN, Kind.UNMAPPED_HOST)
_SOME_NODES = (
    "Ironic shows these credentials only their project's nodes, and the others were not compared. "
    "--baremetal-cloud takes credentials that see all."
)


@dataclass
class Auditor:
    """Reads the evidence for one audit, and reports on it. A service that is absent is None."""

    source: Source
    nova: Nova | None = None
    ironic: Ironic | None = None
    #: Whether there is an Ironic that could not even be reached.
    ironic_failed: bool = False
    #: Where the catalog has the two, if it has them.
    ironic_region: str | None = None
    placement_region: str | None = None
    #: A service of this cloud whose claims look just like Nova's.
    other_writer: str | None = None
    #: A snapshot's own context. Its parts are of different moments, so only groups are judged.
    stored_context: Context | None = None
    #: Gives the other services' side as it is now. Only Neutron's ports are read from that.
    open_context: Callable[[], Context] | None = None
    #: A sentence for each reason why the audit is not whole.
    failures: list[str] = field(default_factory=list)
    #: A sentence for each thing that was passed over on purpose.
    notes: list[str] = field(default_factory=list)

    def read(
        self,
        selection: Selection,
        *,
        min_age: int,
        compare_owners: bool,
        consumers: frozenset[str] = frozenset(),
        baremetal_cloud: str | None = None,
    ) -> Evidence:
        """Placement's errors are raised. Another service's go to ``failures``."""
        source = self.source
        selected = frozenset(found.uuid for found in source.select(selection))
        by_name_alone = dataclasses.replace(selection, patterns=()).is_everything
        scope = AuditScope(
            frozenset(Topology(source.providers).with_descendants(selected)),
            (selection.patterns or ("*",)) if by_name_alone else (),
            consumers,
        )
        if not (selected or selection.is_everything):
            raise InvalidInput("No resource provider matches the selection.")
        named = selected if selection.named else frozenset()
        cloud, view = self._read_placement_and_nova(scope)
        shared = reading.read_shared_pools(source, cloud)
        nodes = self._read_ironic()
        now = source.read_clock()
        rules = Rules(now, min_age, compare_owners, named, baremetal_cloud, self.ironic_region)
        for uuid in sorted(consumers - {holder.lower() for holder in cloud.consumers}):
            self.notes.append(f"Consumer {uuid} holds nothing on the providers that were read.")
        compared = reading.read_for_peers(source, cloud, view, nodes)
        evidence = Evidence(compared, scope, rules, view, nodes, {}, self.other_writer, shared)
        evidence = self._with_broken_groups(self._with_second_look(evidence))
        try:
            return self._with_ports_again(self._with_cases(self._with_ports(evidence)))
        except NovaFailed as error:
            # If one cell is down, any unknown consumer may be a migration in it.
            self.note_failure("Nova", error)
            return dataclasses.replace(evidence, nova=None)

    def report(self, evidence: Evidence) -> list[Finding]:
        verdicts = judge(evidence)
        withheld = Counter(verdict for verdict in verdicts if isinstance(verdict, Withheld))
        for verdict, count in withheld.items():
            if verdict.for_now:
                self.notes.append(
                    f"Passed over {counted(count, 'possible leak')} {verdict.reason}."
                )
            else:
                self.failures.append(f"Cannot judge {counted(count, 'suspect')}: {verdict.reason}.")
        servers = evidence.nova.servers.values() if evidence.nova else ()
        if any(server.flavor and server.flavor.extra_specs is None for server in servers):
            self.notes.append("Amounts were not compared where Nova hides a flavor's extra specs.")
        return worst_first(verdict for verdict in verdicts if isinstance(verdict, Finding))

    def _read_placement_and_nova(self, scope: AuditScope) -> tuple[Cloud, NovaView | None]:
        source = self.source
        if narrowing.saves_requests(source, scope.consumers):
            with contextlib.suppress(narrowing.NeedsWholeCloud):
                return self._read_about_consumers(scope)
        cloud, nova = reading.read_trees(source, scope.providers), self.nova
        if nova is None:
            return cloud, None
        marked = {uuid for uuid, state in cloud.states.items() if is_nova_host(state.traits)}
        if len(cloud.states) < len(cloud.topology):
            marked.update(source.marked(COMPUTE_TRAIT))
        view = self._consult("Nova", lambda: reading.read_nova(nova, source.runner, cloud, marked))
        return cloud, view

    def _read_about_consumers(self, scope: AuditScope) -> tuple[Cloud, NovaView | None]:
        """Of the selected trees, only those that the consumers hold or should hold."""
        source, topology = self.source, self.source.topology
        consumers, view = scope.consumers, None
        concerned = narrowing.read_held_providers(source, consumers)
        if nova := self.nova:
            marked = source.marked(COMPUTE_TRAIT)
            view = self._consult(
                "Nova",
                lambda: narrowing.read_nova(nova, topology, marked, scope.consumers, concerned),
            )
        if view:
            moves = narrowing.moves_of(view, consumers)
            concerned |= narrowing.read_held_providers(source, moves)
            concerned |= narrowing.homes_of(view, consumers)
            consumers |= moves
        roots = {topology.root_of(uuid) for uuid in concerned if uuid in topology}
        selected = [uuid for uuid in scope.providers if topology.root_of(uuid) in roots]
        return reading.read_trees(source, selected, only=consumers), view

    def _read_ironic(self) -> IronicView:
        if (ironic := self.ironic) is None:
            return IronicView(failed=self.ironic_failed)
        nodes = self._consult("Ironic", lambda: reading.read_ironic(ironic))
        if nodes and not nodes.shows_all:
            self.notes.append(_SOME_NODES)
        regions = {self.ironic_region, self.placement_region} - {None}
        return dataclasses.replace(nodes or IronicView(failed=True), is_far=len(regions) > 1)

    def _consult(self, source: str, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except PlacementError as error:
            self.note_failure(source, error)
            return None

    def note_failure(self, source: str, error: PlacementError) -> None:
        self.failures.append(f"{source} failed, so nothing was judged against it: {error}")

    def _with_second_look(self, evidence: Evidence) -> Evidence:
        """Read again what differs, since Placement may have caught up with Nova or Ironic."""
        kinds = [(found.uuid, found.kind) for found in judge_against_peers(evidence)]
        kinds = [(uuid, kind) for uuid, kind in kinds if kind not in _BY_NOVAS_WORD_ALONE]
        stale = [uuid for uuid, kind in kinds if uuid and kind == Kind.STALE_PROVIDER]
        differing = {uuid for uuid, kind in kinds if uuid and kind != Kind.STALE_PROVIDER}
        cloud = reading.read_whole_trees(self.source, evidence.cloud, stale)
        cloud = reading.read_again(self.source, cloud, differing)
        nova = evidence.nova and dataclasses.replace(evidence.nova, topology=cloud.topology)
        return dataclasses.replace(evidence, cloud=cloud, nova=nova)

    def _with_broken_groups(self, evidence: Evidence) -> Evidence:
        stored, found = self.stored_context, list[Finding]()
        if evidence.scope.consumers:
            return evidence
        if self.nova and (view := evidence.nova):
            found += judge_groups(self._read_broken_groups(self.nova, view), view.fleet)
        elif stored and stored.groups and stored.servers:
            broken = broken_groups(stored.groups, stored.servers)
            found += judge_groups(broken, Fleet(evidence.cloud, stored))
            self.notes.append("Of the snapshot's context, only the server groups were judged.")
        return dataclasses.replace(evidence, broken_groups=found)

    def _read_broken_groups(self, nova: Nova, view: NovaView) -> list[BrokenGroup]:
        try:
            return reading.read_broken_groups(nova, self.source.runner, view)
        except PlacementError as error:
            # A policy may hide them, and an old Nova has no version that shows their rules.
            is_refused = isinstance(error, HTTPError) and error.http_status in (403, 404, 406)
            told = self.notes if is_refused else self.failures
            told.append(f"Server groups were not judged: {sentence(error)}")
            return []

    def _with_ports(self, evidence: Evidence) -> Evidence:
        if evidence.nova is None:
            return evidence
        servers = port_shares.on_hosts_with_bandwidth(evidence.nova, evidence.cloud)
        if wanted := evidence.scope.consumers:
            servers = [server for server in servers if server.uuid in wanted]
        return dataclasses.replace(evidence, port_needs=self._read_port_needs(servers))

    def _with_ports_again(self, evidence: Evidence) -> Evidence:
        """A port may be attached or detached meanwhile. What it needed before and after counts."""
        before = evidence.port_needs
        suspects = (case.server for case in evidence.cases.values() if case.server)
        after = self._read_port_needs([server for server in suspects if server.uuid in before])
        needs = {uuid: before[uuid] & amounts for uuid, amounts in after.items()}
        return dataclasses.replace(evidence, port_needs=needs)

    def _read_port_needs(self, servers: Sequence[Server]) -> port_shares.PortNeeds:
        if not (servers and self.open_context):
            return {}
        context = self.open_context()
        try:
            needs = port_shares.read_needs(context, servers)
        except ServiceFailed as failure:
            self.failures.append(f"Ports' shares were not compared. {sentence(failure)}")
            return {}
        if needs is None:
            self.notes.append(f"Ports' shares were not compared: {context.why_unread('ports')}.")
        return needs or {}

    def _with_cases(self, evidence: Evidence) -> Evidence:
        view, source = evidence.nova, self.source
        if self.nova is None or not isinstance(source, LiveSource):
            consumers = source.read_consumers(find_suspects(evidence, {}))
            cases = {uuid: Case(consumer) for uuid, consumer in consumers.items()}
            return dataclasses.replace(evidence, cases=cases)
        if view is None:
            # Even a consumer on two hosts is fine if it is moving, which only Nova can tell.
            return evidence
        owned = {}
        if evidence.rules.compare_owners:
            servers = (uuid for uuid in evidence.cloud.consumers if uuid.lower() in view.servers)
            owned = source.read_consumers(servers)
        if not (suspects := find_suspects(evidence, owned)):
            return evidence
        source.api = reading.client_with_types(source.api, suspects[0])
        examiner = Examiner(source.api, self.nova, view)
        cases = source.runner.read("Checking suspects", suspects, examiner.examine)
        seen = {case.server.uuid: case.server for case in cases.values() if case.server}
        view = dataclasses.replace(view, servers={**view.servers, **seen})
        return dataclasses.replace(evidence, nova=view, cases=cases)
