"""What like servers need of a destination, and the ways in which each host could give it.

Servers that would send Nova the same request share one ``Demand``, so each host is judged once for
all of them. A demand judges the fleet as it is before the plan.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from osc_placement.api import Request
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.host import Host
from osc_placement.model.numa.needs import Needs
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.records import AFFINITY, Hypervisor
from osc_placement.model.topology import Claim
from osc_placement.model.units import SIZES
from osc_placement.planning import cell_room
from osc_placement.planning.destinations import (
    SERVERS,
    Condition,
    Destinations,
    InNovaCell,
    InZone,
    ReachesPool,
)
from osc_placement.questions.constraints import Constraint, ConstraintKind, constraints_of
from osc_placement.questions.matching import Matcher
from osc_placement.questions.shapes import ISOLATION, Cell, Need, Room, Shape, fill
from osc_placement.scheduler.filters import layout_reasons
from osc_placement.scheduler.filters.counts import NumInstancesFilter
from osc_placement.scheduler.filters.layouts import LayoutFilter
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.scheduling import Scheduling

_OLDER_HYPERVISOR = "hypervisor", Phrase("its hypervisor is older, or of another type")


class Option(NamedTuple):
    """One way for a host to take a server."""

    shape: Shape
    #: All that the server then takes. None where the shape leaves a choice of providers.
    takes: Mapping[Cell, int] | None

    @classmethod
    def of(cls, shape: Shape, room: Room) -> "Option":
        """``room`` is the most that can ever be free."""
        # A ceiling that is higher than that can never be reached.
        ceilings = [
            (cell, most)
            for cell, most in shape.ceilings
            if cell[1] == ISOLATION or most < room[cell]
        ]
        shape = Shape(shape.needs, tuple(ceilings))
        return cls(shape, None if shape.has_choice else shape.takes_without_choice())

    def fitted_into(self, room: Room) -> Mapping[Cell, int] | None:
        """What one such server would take of this room. None if it does not fit."""
        if self.takes is not None:
            fits = all(room[cell] >= amount for cell, amount in self.takes.items())
            return self.takes if fits else None
        if (takes := fill(self.shape, 1, room)) is None:
            return None
        return {cell: amount for cell, amount in takes.items() if cell[1] != ISOLATION}


def counts_servers(nova: Scheduling | None) -> bool:
    """Whether a filter limits the number of servers on this order's host."""
    filters = nova.filters if nova else None
    return any(isinstance(one, NumInstancesFilter) for one in filters or ())


def without_server_limits(nova: Scheduling) -> Scheduling:
    """For a search, which counts those limits as room."""
    if not counts_servers(nova):
        return nova
    others = (one for one in nova.filters or () if not isinstance(one, NumInstancesFilter))
    return replace(nova, filters=tuple(others))


def without_layout_filters(nova: Scheduling) -> Scheduling:
    """For a search that counts the inside of a host as room."""
    if nova.order.needs is None:
        return nova
    others = (one for one in nova.filters or () if not isinstance(one, LayoutFilter))
    return replace(nova, filters=tuple(others))


def by_cell(
    options: Sequence[Option], needs: Needs | None, root: str, destinations: Destinations
) -> Sequence[Option]:
    """The options for a solver: each also names the host's NUMA cells that the server takes."""
    if needs is None or (layout := destinations.interiors.layout(root)) is None:
        return options
    every_shape = cell_room.shapes_by_cell([one.shape for one in options], layout, needs)
    return [Option.of(shape, destinations.room) for shape in every_shape]


def with_a_place(shape: Shape, root: str) -> Shape:
    """The shape that also takes one of the host's places for servers."""
    place = Need(amounts=((SERVERS, 1),), groups=1, providers=(root,))
    return shape._replace(needs=(*shape.needs, place))


class Demand:
    """A request, whose shares on pools stay where they are. The rest must come from the host.

    While a server moves, it holds its pool twice. Moves are made one at a time, so the pool needs
    room for only one more such share.
    """

    def __init__(
        self,
        destinations: Destinations,
        request: Request,
        pooled: Claim,
        *,
        nova: Scheduling | None = None,
        live_from: Hypervisor | None = None,
        zone: str | None = None,
    ) -> None:
        """``pooled`` is what the server holds on pools. ``zone`` is one that it must stay in."""
        self._destinations, self._source = destinations, destinations.source
        self.request, self.nova, self._live_from, self._zone = request, nova, live_from, zone
        #: Whether Nova must pick the host. To name one would shut the pool out of the request.
        self.nova_picks_host = bool(nova and pooled.keys() - set(self._source.stand_ins))
        #: What it needs inside a host.
        self.needs = nova.order.needs if nova else None
        #: False if some host has too many options to list them all, or refuses it only by chance.
        self.is_whole = True
        self._options: dict[str, Sequence[Option]] = {}
        self._options_by_cell: dict[str, Sequence[Option]] = {}

        self._pool_of = {name: pool for pool, amounts in pooled.items() for name in amounts}
        #: What it takes of the host, by class.
        self.amounts: Counter[str] = Counter()
        asked_of_pools: dict[str, Counter[str]] = defaultdict(Counter)
        for group in request.groups.values():
            for name, amount in group.resources.items():
                if name in self._pool_of:
                    asked_of_pools[self._pool_of[name]][name] += amount
                else:
                    self.amounts[name] += amount
        if counts_servers(nova):
            self.amounts[SERVERS] = 1
        self._nova_but_places = without_server_limits(nova) if nova else None
        #: What it holds on pools afterwards.
        self.pooled: Claim = {p: {**held, **asked_of_pools[p]} for p, held in pooled.items()}

    @functools.cached_property
    def conditions_but_room(self) -> tuple[Condition, ...]:
        """What a destination must meet, however empty it is."""
        constraints = constraints_of(self.request, self._source.topology)
        nova_cell = self.nova.order.nova_cell if self.nova else None
        cells = [] if nova_cell is None else [InNovaCell(nova_cell)]
        zones = [InZone(self._zone)] if self._zone else []
        pools = map(ReachesPool, sorted(self.pooled))
        return (*cells, *zones, *pools, *filter(_rules_out_hosts, constraints))

    @functools.cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """What a destination must meet. Amounts come last, since freeing room could mend those."""
        constraints = constraints_of(self.request, self._source.topology)
        amounts = [
            constraint
            for constraint in constraints
            if constraint.kind is ConstraintKind.RESOURCE and constraint.names[0] in self.amounts
        ]
        amounts.sort(key=lambda constraint: constraint.names[0] in SIZES)
        return (*self.conditions_but_room, *amounts)

    @functools.cached_property
    def refusal(self) -> Words | None:
        """Why no host would do, however empty it was."""
        source = self._source
        if self.nova and self.nova.refusal:
            return self.nova.refusal
        if unknown := source.undefined_in(self.request):
            return Phrase("It asks for {name}, which Placement does not know.", name=unknown[0])
        for pool, amounts in self.pooled.items():
            for name, amount in amounts.items():
                if not source.cloud.states[pool].takes(name, amount):
                    return Phrase(
                        "While it moves it needs {share} on {pool} once more, and {free:unit} is "
                        "free there. Free some of that pool, or enlarge it.",
                        share={name: amount},
                        pool=source.topology[pool],
                        free=self._destinations.room[pool, name],
                        name=name,
                    )
        return None

    @functools.cached_property
    def candidates(self) -> Sequence[str]:
        """Every host that has an option is among these. The roomiest come first."""
        destinations = self._destinations
        if self.refusal:
            return []
        if (with_its_group := self._hosts_of_affinity_group()) is None:
            ranked = destinations.ranked(self.conditions)
            return sorted(ranked, key=self.is_blind_on) if self.needs else ranked
        roots = with_its_group & destinations.meeting(self.conditions)
        return sorted(roots, key=destinations.rank.__getitem__)

    def options(self, root: str) -> Sequence[Option]:
        if root not in self._options:
            self._options[root] = [] if self._is_refused(root) else self._list_options(root)
        return self._options[root]

    def options_by_cell(self, root: str) -> Sequence[Option]:
        if root not in self._options_by_cell:
            options = by_cell(self.options(root), self.needs, root, self._destinations)
            self._options_by_cell[root] = options
        return self._options_by_cell[root]

    def is_blind_on(self, root: str) -> bool:
        """Whether it needs something inside this host, whose layout is not known."""
        return self.needs is not None and self._destinations.interiors.layout(root) is None

    def _is_refused(self, root: str) -> bool:
        interiors = self._destinations.interiors
        if (
            self.needs
            and (layout := interiors.layout(root))
            and not interiors.takes(self.needs, root)
        ):
            # Nova may then take it after another server has arrived.
            self.is_whole &= not layout_reasons.is_by_chance(layout, self.needs)
            return True
        return self.objection(root) is not None

    def objection(self, root: str) -> tuple[str, Phrase] | None:
        """The first thing that Nova has against the host: a filter's name, and its reason."""
        is_full = SERVERS in self.amounts and not self._destinations.room[root, SERVERS]
        return self._first_objection(self.nova if is_full else self._nova_but_places, root)

    def objection_but_room(self, root: str) -> tuple[str, Phrase] | None:
        """The same, if enough servers left the host."""
        nova = self._nova_but_places
        return self._first_objection(without_layout_filters(nova) if nova else None, root)

    def _first_objection(self, nova: Scheduling | None, root: str) -> tuple[str, Phrase] | None:
        host = self._destinations.hosts[root]
        if nova and (objections := nova.objections(host)):
            name, objection = objections[0]
            return name, objection.detail
        return _OLDER_HYPERVISOR if self._is_too_old(host) else None

    def could_follow(self, leaving: Set[str]) -> bool:
        """Whether a host that refuses it might take it after one of these servers has moved."""
        nova = self._nova_but_places
        if not (nova and nova.order.hints):
            return False
        for root in self.candidates:
            for _, objection in nova.objections(self._destinations.hosts[root]):
                if not objection.lifted_by.isdisjoint(leaving):
                    return True
        return False

    def nova_may_pick(self, root: str) -> bool:
        """Left to itself, Nova also takes a host that has a disk of its own, or another pool."""
        return self._matcher.matches(root) and not self.objection(root)

    @functools.cached_property
    def caveats(self) -> Caveats:
        if self.nova is None:
            return Caveats()
        # Only a request that names no host can be cut short.
        if self.nova_picks_host and self.nova.limit and not self.refusal:
            refused = [root for root in self._source.hosts if self.objection(root)]
            if len(refused) >= self.nova.limit:
                self.nova.note_useless_candidates(sum(map(self._matcher.matches, refused)))
        return self.nova.caveats

    @functools.cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._source, self.request)

    def _is_too_old(self, host: Host) -> bool:
        if self._live_from is None or host.hypervisor is None:
            return False
        return not host.hypervisor.takes_live(self._live_from)

    def _hosts_of_affinity_group(self) -> Set[str] | None:
        """A short cut, since the filter refuses every other host. None if no group binds it."""
        group = self.nova.order.group(AFFINITY) if self.nova else None
        fleet = self._source.fleet
        if group is None or not (services := fleet.whereabouts(group.members).recorded):
            return None
        on_service = fleet.context.hypervisor_index.on_service
        return {hypervisor.uuid for service in services for hypervisor in on_service(service)}

    def _list_options(self, root: str) -> list[Option]:
        if (choices := self._choices(root)) is None:
            return []
        every_shape, are_all = self._matcher.shapes(choices)
        self.is_whole &= are_all
        pools, room = self._source.topology.pools, self._destinations.room
        of_host = [_without_pools(shape, pools) for shape in every_shape]
        if SERVERS in self.amounts:
            of_host = [with_a_place(shape, root) for shape in of_host]
        return [Option.of(shape, room) for shape in of_host]

    def _choices(self, root: str) -> list[list[str]] | None:
        """For each slot, the providers that could serve it without a change of pool."""
        if (offered := self._matcher.choices(root)) is None:
            return None
        choices = []
        for slot, able in zip(self._matcher.slots, offered, strict=True):
            if its_pools := {self._pool_of[name] for name in slot.amounts if name in self._pool_of}:
                choices.append([uuid for uuid in able if uuid in its_pools])
            else:
                choices.append([uuid for uuid in able if uuid not in self._source.topology.pools])
        return choices if all(choices) else None


def _without_pools(shape: Shape, pools: Set[str]) -> Shape:
    of_host = (need for need in shape.needs if need.providers[0] not in pools)
    return shape._replace(needs=tuple(of_host))


def _rules_out_hosts(constraint: Constraint) -> bool:
    """A named group's prohibitions bar one provider, and another of the host's may still serve."""
    if constraint.kind is ConstraintKind.FORBIDDEN:
        return constraint.group is None
    if constraint.kind is ConstraintKind.NOT_MEMBER_OF:
        return constraint.group == UNNUMBERED
    return constraint.kind in (ConstraintKind.REQUIRED, ConstraintKind.MEMBER_OF)
