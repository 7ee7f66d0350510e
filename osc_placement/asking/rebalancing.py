"""Rebalance: from a goal as the user gave it, to a plan."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, fields
from typing import Literal

from osc_placement.api import InvalidInput, Request, RequestGroup
from osc_placement.api.request import UNNUMBERED
from osc_placement.asking import Warn, orders
from osc_placement.asking.consumer_details import plan_with_details, with_details_on
from osc_placement.asking.hosts import selected_hosts
from osc_placement.asking.maintenance import PlannedDrain
from osc_placement.asking.orders import Boot
from osc_placement.asking.pasting import Pasting
from osc_placement.asking.results import RebalancePlan
from osc_placement.asking.what_ifs import NO_WHAT_IFS, Supposition, WhatIfs, with_their_copies
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.inventories import refuse_unknown_classes
from osc_placement.model.units import CPU_AND_MEMORY
from osc_placement.planning.aims import Aim, Below, Empty, Groups, RoomFor
from osc_placement.planning.plans import MoveRules
from osc_placement.planning.rebalance import Rebalance, Rebalancer, matches_leave
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source

MOST: Literal["max"] = "max"
#: A number, or as many as there can be.
HowMany = int | Literal["max"]


@dataclass(frozen=True, kw_only=True)
class RebalanceOptions:
    """One of ``room_for``, ``below``, ``empty`` and ``groups`` is the goal."""

    #: A flavor's name or ID, or amounts by class.
    room_for: str | Mapping[str, int] | None = None
    count: HowMany | None = None
    boot: Boot = field(default_factory=Boot)
    below: float | None = None
    classes: Sequence[str] = ()
    empty: HowMany | None = None
    groups: bool = False
    max_moves: int | None = None
    leave: Sequence[str] = ()
    allow_cold: bool = False
    placement_only: bool = False
    what_ifs: WhatIfs = NO_WHAT_IFS

    def misuse(self) -> str | None:
        """Which of the options do not go together."""
        goals = [self.room_for, self.below, self.empty, self.groups or None]
        if sum(goal is not None for goal in goals) != 1:
            return "give one goal: --room-for, --below, --empty or --groups"
        if self.count is not None and self.room_for is None:
            return "--count needs --room-for"
        if self.classes and self.below is None:
            return "--resource-class needs --below"
        boot = self.boot
        if (boot.image or boot.project or boot.from_volume) and not isinstance(self.room_for, str):
            return "--image, --project and --boot-from-volume need --room-for with a flavor"
        for option, is_given in {"--groups": self.groups, "--allow-cold": self.allow_cold}.items():
            if is_given and self.placement_only:
                return f"{option} needs Nova, which --placement-only leaves out"
        return None


@dataclass(frozen=True, kw_only=True)
class PlannedRebalance(PlannedDrain):
    """Its ``hosts`` are those that were selected."""

    drain: Rebalance
    aim: Aim

    def result(self, pasting: Pasting) -> RebalancePlan:
        plan, of_moves = self.drain, super().result(pasting)
        names = sorted(map(self.fleet.topology.name_of, plan.after.hosts))
        return RebalancePlan(
            **{one.name: getattr(of_moves, one.name) for one in fields(of_moves)},
            before=plan.before.number,
            after=plan.after.number,
            bound=plan.bound,
            empty_hosts=tuple(names) if isinstance(self.aim, Empty) else None,
        )


@dataclass(frozen=True, kw_only=True)
class RebalanceProblem:
    """A cloud that has been read, the hosts that take part, and the goal."""

    source: Source
    fleet: Fleet
    roots: Set[str]
    aim: Aim
    options: RebalanceOptions

    @property
    def rules(self) -> MoveRules:
        return MoveRules(allows_cold=self.options.allow_cold, keeps_zone=True)

    def plan(self, most_moves: int | None, set_aside: Set[str] = frozenset()) -> PlannedRebalance:
        options = self.options

        def plan_for(fleet: Fleet) -> Rebalance:
            planner = Rebalancer(
                fleet=fleet,
                roots=self.roots,
                rules=self.rules,
                leave=options.leave,
                runner=self.source.runner,
            )
            return planner.plan(self.aim, most_moves, set_aside)

        plan, fleet = plan_with_details(plan_for, self.roots, self.fleet, self.source)
        return PlannedRebalance(
            drain=plan,
            fleet=fleet,
            hosts=sorted(self.roots, key=fleet.topology.name_of),
            what_ifs=options.what_ifs,
            asks_nova=not options.placement_only,
            aim=self.aim,
        )


def plan_rebalance(
    source: Source, selection: Selection, options: RebalanceOptions, warn: Warn
) -> PlannedRebalance:
    return read_for_rebalance(source, selection, options, warn).plan(options.max_moves)


def read_for_rebalance(
    source: Source, selection: Selection, options: RebalanceOptions, warn: Warn
) -> RebalanceProblem:
    """Every name is looked up before the long read."""
    if why := options.misuse():
        raise InvalidInput(f"{why[0].upper()}{why[1:]}.")
    if "" in options.leave:
        raise InvalidInput("--leave '': it is empty.")
    selected, aim = selected_hosts(source, selection), _aim_of(options, source, warn)
    supposition = Supposition(source, options.what_ifs)
    supposition.insist_on_any_of(selected)
    fleet = supposition.read_whole(asks_nova=not options.placement_only, with_servers=True).fleet
    if options.groups:
        fleet.context.require("--groups", Context.groups, Context.servers, Context.hypervisors)
    roots = with_their_copies(fleet.cloud, set(selected)) - supposition.excluded
    if all(fleet.host(root).is_bare_metal for root in selected):
        warn("Only bare-metal nodes are selected, and their servers cannot move.")
    if options.leave:
        fleet = with_details_on(roots, fleet, source)
        _warn_of_idle_patterns(options.leave, fleet, warn)
    return RebalanceProblem(source=source, fleet=fleet, roots=roots, aim=aim, options=options)


def _aim_of(options: RebalanceOptions, source: Source, warn: Warn) -> Aim:
    if options.room_for is not None:
        return _room_for(options.room_for, options, source, warn)
    if options.below is not None:
        if not 0 <= options.below <= 100:
            raise InvalidInput(f"--below must be from 0 to 100, not {options.below:g}.")
        if options.classes:
            refuse_unknown_classes(options.classes, source.list_classes())
        return Below(options.below, tuple(dict.fromkeys(options.classes)) or CPU_AND_MEMORY)
    return Groups() if options.empty is None else Empty(enough=_enough(options.empty))


def _room_for(
    wanted: str | Mapping[str, int], options: RebalanceOptions, source: Source, warn: Warn
) -> RoomFor:
    enough = _enough(options.count or 1)
    if isinstance(wanted, str):
        request, nova = orders.base_request(
            source,
            warn,
            flavor=wanted,
            server=None,
            boot=options.boot,
            with_filters=not options.placement_only,
        )
        return RoomFor(request, nova, enough=enough)
    if not wanted or not all(isinstance(amount, int) and amount > 0 for amount in wanted.values()):
        raise InvalidInput("--room-for needs whole amounts, each at least 1.")
    refuse_unknown_classes(list(wanted), source.list_classes())
    return RoomFor(Request({UNNUMBERED: RequestGroup(dict(wanted))}), enough=enough)


def _enough(how_many: HowMany) -> int | None:
    return None if how_many == MOST else how_many


def _warn_of_idle_patterns(patterns: Sequence[str], fleet: Fleet, warn: Warn) -> None:
    """A slip in one would leave its servers free to move."""
    context = fleet.context
    for pattern in patterns:
        if not any(matches_leave(pattern, uuid, fleet) for uuid in fleet.cloud.consumers):
            text = f"Warning: --leave {pattern!r} matches no server or project."
            for part in context.missing(Context.servers, Context.projects)[:1]:
                text += f" The names of {part} are not known: {context.why_unread(part)}."
            warn(text)
