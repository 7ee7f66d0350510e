"""Runs an audit: Placement first, then its peers, then a closer look at what seems wrong."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from osc_placement.api import Client, InvalidInput, PlacementError, RequestGroup
from osc_placement.audit import reading
from osc_placement.audit.evidence import Case, IronicView, Rules
from osc_placement.audit.examining import Examiner, NovaFailed
from osc_placement.audit.findings import Finding, Kind, Withheld, worst_first
from osc_placement.audit.judging import (
    Evidence,
    Scope,
    find_suspects,
    judge,
    judge_against_peers,
)
from osc_placement.model.phrases import counted
from osc_placement.model.topology import with_descendants
from osc_placement.services.ironic import Ironic
from osc_placement.services.nova import Nova
from osc_placement.sources.parallel import Runner
from osc_placement.sources.selection import Selection, select

T = TypeVar("T")

_CHECKING = "Checking suspects"
_SOME_NODES = (
    "Ironic shows these credentials only their project's nodes, and the others were not compared. "
    "--baremetal-cloud takes credentials that see all."
)


@dataclass
class Survey:
    """One audit. A peer is None where the cloud has none."""

    api: Client
    runner: Runner
    nova: Nova | None = None
    ironic: Ironic | None = None
    #: Whether there is an Ironic that could not even be reached.
    ironic_failed: bool = False
    #: Where the catalog has the two, if it has them.
    ironic_region: str | None = None
    placement_region: str | None = None
    #: A service of this cloud whose claims look just like Nova's.
    other_writer: str | None = None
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
        """Placement's errors are raised. A peer's go to ``failures``, and its evidence is void."""
        everything = self.api.providers.list()
        selected = frozenset(found.uuid for found in select(self.api, selection, everything))
        by_name_alone = not selection.named and selection.filters == RequestGroup()
        scope = Scope(
            frozenset(found.uuid for found in with_descendants(selected, everything)),
            (selection.patterns or ("*",)) if by_name_alone else (),
            consumers,
        )
        if not (selected or selection.is_everything):
            raise InvalidInput("No resource provider matches the selection.")
        named = selected if selection.named else frozenset()
        fleet = reading.read_fleet(self.api, self.runner, everything, scope.providers)
        view, nodes = None, IronicView(failed=self.ironic_failed)
        if nova := self.nova:
            view = self._consult("Nova", lambda: reading.read_nova(nova, self.runner, fleet))
        if ironic := self.ironic:
            listed = self._consult("Ironic", lambda: reading.read_ironic(ironic))
            regions = {self.ironic_region, self.placement_region} - {None}
            nodes = dataclasses.replace(listed or IronicView(failed=True), is_far=len(regions) > 1)
        if nodes.consulted and not nodes.shows_all:
            self.notes.append(_SOME_NODES)
        now = reading.read_clock(self.api)
        rules = Rules(now, min_age, compare_owners, named, baremetal_cloud, self.ironic_region)
        for uuid in sorted(consumers - {holder.lower() for holder in fleet.holdings}):
            self.notes.append(f"Consumer {uuid} holds nothing on the providers that were read.")
        evidence = Evidence(fleet, scope, rules, view, nodes, other_writer=self.other_writer)
        evidence = self._with_second_look(evidence)
        try:
            return self._with_cases(evidence)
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

    def _consult(self, source: str, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except PlacementError as error:
            self.note_failure(source, error)
            return None

    def note_failure(self, source: str, error: PlacementError) -> None:
        self.failures.append(f"{source} failed, so nothing was judged against it: {error}")

    def _with_second_look(self, evidence: Evidence) -> Evidence:
        """A peer was read later than Placement, which may have caught up with it since."""
        differing = {
            found.uuid
            for found in judge_against_peers(evidence)
            if found.uuid and found.kind != Kind.STALE_PROVIDER
        }
        fleet = reading.read_again(self.api, self.runner, evidence.fleet, differing)
        nova = evidence.nova and dataclasses.replace(evidence.nova, layout=fleet.layout)
        return dataclasses.replace(evidence, fleet=fleet, nova=nova)

    def _with_cases(self, evidence: Evidence) -> Evidence:
        view, read, get = evidence.nova, self.runner.read, self.api.allocations.verbatim.get
        if self.nova is None:
            consumers = read(_CHECKING, find_suspects(evidence, {}), get)
            cases = {uuid: Case(consumer) for uuid, consumer in consumers.items()}
            return dataclasses.replace(evidence, cases=cases)
        if view is None:
            # Even a consumer on two hosts is fine if it is moving, which only Nova can tell.
            return evidence
        owned = {}
        if evidence.rules.compare_owners:
            servers = (uuid for uuid in evidence.fleet.holdings if uuid.lower() in view.servers)
            owned = read("Reading owners", servers, get)
        if not (suspects := find_suspects(evidence, owned)):
            return evidence
        self.api = reading.seeing_types(self.api, suspects[0])
        cases = read(_CHECKING, suspects, Examiner(self.api, self.nova, view).examine)
        seen = {case.server.uuid: case.server for case in cases.values() if case.server}
        view = dataclasses.replace(view, servers={**view.servers, **seen})
        return dataclasses.replace(evidence, nova=view, cases=cases)
