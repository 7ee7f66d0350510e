"""Drain and failover: the questions about hosts that go out of service."""

import fnmatch
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from osc_placement.api import InvalidInput
from osc_placement.asking import Warn
from osc_placement.asking.consumer_details import plan_with_details, with_details_on
from osc_placement.asking.hosts import hosts_matching, selected_hosts
from osc_placement.asking.move_commands import move_command
from osc_placement.asking.pasting import Pasting
from osc_placement.asking.results import (
    FailoverRow,
    MovePlan,
    PlanMove,
    Rows,
    StuckConsumer,
    rows_with,
)
from osc_placement.asking.what_ifs import NO_WHAT_IFS, Supposition, WhatIfs
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, refusal, some_of
from osc_placement.model.remedy import Options, Remedy, option_words, ours
from osc_placement.planning.drain import Planner
from osc_placement.planning.failover import Failover, failover
from osc_placement.planning.making_room import may_help, plan_with_room
from osc_placement.planning.plans import Drain, MoveRules, PlannedMove, Purpose, Stuck
from osc_placement.questions.groupings import AGGREGATE, HOST, ZONE, HostGroup, group_hosts
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source

# On so few hosts, a drain finds out whether --make-room helps before it says so.
_FEW_ENOUGH_TO_TRY = 20


@dataclass(frozen=True, kw_only=True)
class MoveOptions:
    """What drain and failover have in common."""

    same_zone: bool = False
    placement_only: bool = False
    what_ifs: WhatIfs = NO_WHAT_IFS

    def __post_init__(self) -> None:
        if self.same_zone and self.placement_only:
            raise InvalidInput("--same-zone needs Nova, which --placement-only leaves out.")


@dataclass(frozen=True, kw_only=True)
class DrainOptions(MoveOptions):
    """``to`` has patterns for the names of the only hosts that may take servers."""

    to: Sequence[str] = ()
    evacuate: bool = False
    allow_cold: bool = False
    make_room: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.allow_cold and (self.evacuate or self.placement_only):
            raise InvalidInput("--allow-cold excludes --evacuate and --placement-only.")


@dataclass(frozen=True, kw_only=True)
class PlannedDrain:
    """A plan, with the fleet that it was made for and the hosts that it empties."""

    drain: Drain
    fleet: Fleet
    hosts: Sequence[str]
    what_ifs: WhatIfs
    #: False for a plan that goes by the claims alone.
    asks_nova: bool
    #: The drain with --make-room, where that may give the stuck servers a host.
    remedy: Remedy | None = None

    def result(self, pasting: Pasting) -> MovePlan:
        drain, names = self.drain, Names.in_fleet(self.fleet)
        stuck = [stuck_result(one, self.fleet, names) for one in drain.stuck]
        if self.remedy:
            advice = f" {self.remedy.advice}: {pasting.line(self.remedy)}"
            stuck = [replace(one, reason=one.reason + advice) for one in stuck]
        return MovePlan(
            possible=drain.possible,
            exact=drain.exact,
            moves=tuple(move_result(move, self.fleet, pasting) for move in drain.moves),
            stuck=tuple(stuck),
            limited_by=drain.limited_by,
            assumed=tuple(map(str, drain.caveats.assumed)),
            unjudged=tuple(map(str, drain.caveats.unjudged)),
            zone_changes=drain.zone_changes,
            _planned=self,
        )


def move_result(move: PlannedMove, fleet: Fleet, pasting: Pasting) -> PlanMove:
    server, name_of = move.mover.server, fleet.topology.name_of
    return PlanMove(
        consumer=move.consumer,
        server=server.label if server else None,
        from_=name_of(move.origin),
        to=name_of(move.to),
        allocations=fleet.cloud.in_real_terms(move.claim, move.to),
        command=pasting.line(move_command(move, fleet)) if move.way else None,
        way=move.way.value if move.way else None,
    )


def stuck_result(stuck: Stuck, fleet: Fleet, names: Names) -> StuckConsumer:
    mover = stuck.mover
    return StuckConsumer(
        consumer=mover.consumer,
        server=mover.server.label if mover.server else None,
        from_=fleet.topology.name_of(mover.root),
        reason=names.within(stuck.reason),
        code=stuck.code,
    )


@dataclass(frozen=True)
class DrainProblem:
    """A cloud that has been read, and the hosts to empty."""

    source: Source
    planner: Planner
    hosts: Sequence[str]
    options: DrainOptions

    def about(self, fleet: Fleet) -> "DrainProblem":
        """The same drain, of a fleet that differs a little."""
        planner = self.planner
        if fleet is not planner.fleet:
            planner = Planner(fleet, planner.purpose, planner.rules)
        return replace(self, planner=planner)

    def plan(self, set_aside: Set[str] = frozenset()) -> PlannedDrain:
        fleet, roots = self.planner.fleet, set(self.hosts)

        def with_room(fleet: Fleet) -> Drain:
            return plan_with_room(self.about(fleet).planner, roots, self.source.runner, set_aside)

        if self.options.make_room:
            drain, fleet = plan_with_details(with_room, fleet.cloud.hosts, fleet, self.source)
        else:
            drain = self.planner.plan(roots, set_aside)
        return PlannedDrain(
            drain=drain,
            fleet=fleet,
            hosts=self.hosts,
            what_ifs=self.options.what_ifs,
            asks_nova=not self.options.placement_only,
            remedy=self._remedy_for(drain),
        )

    def _remedy_for(self, drain: Drain) -> Remedy | None:
        options, topology = self.options, self.planner.fleet.topology
        planner, roots = self.planner, set(self.hosts)
        if options.make_room or not may_help(drain, planner, roots):
            return None
        is_small = len(topology.hosts) <= _FEW_ENOUGH_TO_TRY
        if is_small and plan_with_room(planner, roots, self.source.runner).stuck:
            return None
        given: Options = {
            "--to": options.to,
            "--evacuate": options.evacuate,
            "--allow-cold": options.allow_cold,
            "--same-zone": options.same_zone,
            "--make-room": True,
        }
        argv = ours("drain", *(topology[root] for root in self.hosts), *option_words(given)).argv
        return Remedy("To look for moves of other servers that make room", argv, is_question=True)


def plan_drain(
    source: Source, selection: Selection, options: DrainOptions, warn: Warn
) -> PlannedDrain:
    problem = read_for_drain(source, selection, options)
    if options.evacuate and (why := against_evacuating(problem)):
        warn(why)
    return problem.plan()


def against_evacuating(problem: DrainProblem) -> str | None:
    hosts = map(problem.planner.fleet.host, problem.hosts)
    up = [host.service for host in hosts if host.service and not host.is_down]
    return f"Nova evacuates only a host that is down. Still up: {some_of(up)}." if up else None


def read_for_drain(source: Source, selection: Selection, options: DrainOptions) -> DrainProblem:
    hosts = selected_hosts(source, selection)
    if options.same_zone:
        source.context.require("--same-zone", Context.aggregates, Context.hypervisors)
    supposition = Supposition(source, options.what_ifs)
    whole = supposition.read_whole(asks_nova=not options.placement_only, with_servers=True)
    fleet = with_details_on(hosts, whole.fleet, source)

    barred = supposition.excluded
    if options.to:
        barred |= set(fleet.topology.hosts) - hosts_matching(whole, "--to", options.to)

    rules = MoveRules(barred, allows_cold=options.allow_cold, keeps_zone=options.same_zone)
    planner = Planner(fleet, Purpose.EVACUATION if options.evacuate else Purpose.DRAIN, rules)
    planner.movers.read_shares(set(hosts), source.runner)
    return DrainProblem(source, planner, hosts, options)


@dataclass(frozen=True)
class CheckedFailover:
    """The verdicts, with the fleet that they are about."""

    failover: Failover
    fleet: Fleet
    by: str

    def rows(self) -> Rows[FailoverRow]:
        names = Names.in_fleet(self.fleet)
        rows = (
            FailoverRow(
                name=verdict.domain.name,
                uuid=verdict.domain.uuid,
                servers=verdict.servers,
                survives=verdict.survives,
                stuck=verdict.stuck,
                limited_by=verdict.limited_by,
                detail=names.within(verdict.detail),
            )
            for verdict in self.failover.verdicts
        )
        return rows_with(rows, self.failover.caveats)


def check_failover(
    source: Source,
    selection: Selection,
    options: MoveOptions,
    warn: Warn,
    *,
    by: str | None,
    aggregates: Sequence[str] = (),
) -> CheckedFailover:
    """For each domain that has a selected host. ``aggregates`` has patterns for their names."""
    by = by or (AGGREGATE if aggregates else HOST)
    if by == ZONE and options.placement_only:
        raise InvalidInput("--by zone needs Nova, which --placement-only leaves out.")
    chosen = set(selected_hosts(source, selection))
    if options.same_zone or by == ZONE:
        option = "--same-zone" if options.same_zone else "--by zone"
        source.context.require(option, Context.aggregates, Context.hypervisors)
    supposition = Supposition(source, options.what_ifs)
    whole = supposition.read_whole(
        every_aggregate=by == AGGREGATE, asks_nova=not options.placement_only, with_servers=True
    )

    nodes = {root for root in chosen if whole.fleet.host(root).is_bare_metal}
    domains = _named(group_hosts(whole, by), aggregates)
    rules = MoveRules(supposition.excluded, keeps_zone=options.same_zone)
    found = failover(whole.fleet, _having(domains, chosen - nodes), rules)
    if not found.verdicts:
        where = "none that --aggregate matches" if aggregates else "none"
        why = f"the selected hosts are bare metal, or in {where}"
        raise InvalidInput(f"There is no {by} to try: {why}.")
    if nodes:
        warn(f"Left out {counted(len(nodes), 'bare-metal node')}, which cannot be evacuated.")
    return CheckedFailover(found, whole.fleet, by)


def _having(domains: Sequence[HostGroup], hosts: Set[str]) -> list[HostGroup]:
    return [domain for domain in domains if not hosts.isdisjoint(domain.roots)]


def _named(domains: Sequence[HostGroup], patterns: Sequence[str]) -> Sequence[HostGroup]:
    """Those whose name matches a pattern, or whose UUID is one. Without patterns, all of them."""
    if not patterns:
        return domains
    named: set[HostGroup] = set()
    for pattern in patterns:
        matches = [
            domain
            for domain in domains
            if pattern == domain.uuid or fnmatch.fnmatchcase(domain.name or "", pattern)
        ]
        if not matches:
            raise refusal("--aggregate", pattern, "no aggregate that has a host matches it")
        named.update(matches)
    return [domain for domain in domains if domain in named]
