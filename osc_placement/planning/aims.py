"""The four goals of a rebalance. Each counts something on a fleet, and puts that as targets.

The count is the truth, and is what ``before`` and ``after`` show. The targets are how a search
works towards it.
"""

import abc
import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, NamedTuple

from osc_placement.api import Request
from osc_placement.model.fleet import Fleet
from osc_placement.model.groups import BrokenGroup, broken_groups
from osc_placement.model.host import Host
from osc_placement.model.records import AFFINITY
from osc_placement.planning.demands import (
    Option,
    by_cell,
    counts_servers,
    with_a_place,
    without_layout_filters,
    without_server_limits,
)
from osc_placement.planning.rearranging.board import Board, allowance_cell, places_cell
from osc_placement.planning.rearranging.setting_up import Allowances, Choices, places_on_a_host
from osc_placement.planning.rearranging.targets import Target
from osc_placement.questions import shapes
from osc_placement.questions.fit import fit
from osc_placement.questions.matching import Matcher
from osc_placement.scheduler.filters.neighbours import GROUP_FILTERS
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.memory import MemorySource


class Count(NamedTuple):
    """What a goal counts on one fleet."""

    number: int
    #: The classes or the rules that keep it from being better.
    limited_by: tuple[str, ...] = ()
    #: The hosts that are counted, where it is hosts that are.
    hosts: Sequence[str] = ()
    is_exact: bool = True
    caveats: Caveats = Caveats()


class Targets(NamedTuple):
    """The targets of a goal."""

    each: Sequence[Target]
    #: Whether no plan does better by the count than by these.
    are_all: bool = True


@dataclass(frozen=True, kw_only=True)
class Aim(abc.ABC):
    """A goal. Hosts go by their roots' UUIDs, and ``roots`` are those that were selected."""

    #: Whether it counts faults, so that less is better. Each target is then one fault mended.
    counts_faults: ClassVar[bool] = False
    #: The count at which it is met. None asks for the best there is.
    enough: int | None = 0

    @abc.abstractmethod
    def count(self, fleet: Fleet, roots: Set[str]) -> Count: ...

    @abc.abstractmethod
    def targets(self, choices: Choices, board: Board) -> Targets: ...

    def allowances(self, fleet: Fleet, roots: Set[str]) -> Allowances:
        return {}

    def in_the_way(self, fleet: Fleet, roots: Set[str], targets: Sequence[Target]) -> Set[str]:
        """The consumers whose staying may be why the goal is not met on this fleet."""
        return _consumers_of(fleet, [root for target in targets for root in target.hosts])

    def is_met(self, count: int) -> bool:
        return self.enough is not None and not self.is_better(self.enough, count)

    def is_better(self, count: int, other: int) -> bool:
        return count < other if self.counts_faults else count > other


@dataclass(frozen=True)
class RoomFor(Aim):
    """Room for more servers of one request, on hosts that take servers."""

    request: Request
    #: For a flavor, the rest of what Nova does.
    nova: Scheduling | None = None

    def count(self, fleet: Fleet, roots: Set[str]) -> Count:
        usable = {root for root in roots if fleet.host(root).is_usable}
        found = fit(MemorySource.of(fleet), self.request, self.nova, usable)
        caveats = Caveats([*found.remarks, *found.caveats.assumed], found.caveats.unjudged)
        return Count(found.fits, found.limited_by, is_exact=found.exact, caveats=caveats)

    def targets(self, choices: Choices, board: Board) -> Targets:
        first = self._targets_for(self.request, choices)
        if not (self.nova and self.nova.fallback):
            return first
        # Nova's second request for pinned CPUs counts only where the first has no room at all.
        second = self._targets_for(self.nova.fallback, choices)
        if first.each and second.each:
            return first._replace(are_all=False)
        return first if first.each else second

    def _targets_for(self, request: Request, choices: Choices) -> Targets:
        destinations = choices.destinations
        matcher, room = Matcher(destinations.source, request), destinations.room
        roots = [root for root in choices.movers if root in choices.open]
        nova = without_server_limits(self.nova) if self.nova else None
        if nova:
            roots, _ = nova.sift(map(destinations.hosts.__getitem__, roots))
        targets, are_all, needs = [], True, nova.order.needs if nova else None
        for root in roots:
            if (providers := matcher.choices(root)) is None:
                continue
            every_shape, has_every_shape = matcher.shapes(providers)
            are_all &= has_every_shape
            if counts_servers(self.nova):
                every_shape = [with_a_place(shape, root) for shape in every_shape]
            options: Sequence[Option] = [Option.of(shape, room) for shape in every_shape]
            most = sum(shapes.bound(one.shape, shapes.ENDLESS, room) for one in options)
            caps = without_layout_filters(nova).caps_on(destinations.hosts[root]) if nova else {}
            if not (options := by_cell(options, needs, root, destinations)):
                continue
            if (cap := min(caps.values(), default=most)) < most:
                targets.append(Target([root], options, cap, is_capped=True))
            elif most:
                targets.append(Target([root], options, most))
        return Targets(targets, are_all)


@dataclass(frozen=True)
class Below(Aim):
    """No host that is up has more than this share of its capacity in use, of any of the classes."""

    percent: float
    classes: Sequence[str]
    counts_faults = True

    def count(self, fleet: Fleet, roots: Set[str]) -> Count:
        fuller = {host.uuid: self._exceeded(host) for host in _hypervisors_up(fleet, roots)}
        limits = [name for name in self.classes if any(name in some for some in fuller.values())]
        hosts = [root for root, classes in fuller.items() if classes]
        rule = f"No move leaves a host fuller than {self.percent:g}% in order to relieve another."
        return Count(len(hosts), tuple(limits), hosts, caveats=Caveats([rule] if hosts else []))

    def allowances(self, fleet: Fleet, roots: Set[str]) -> Allowances:
        hosts = _hypervisors_up(fleet, roots)
        return {
            (host.uuid, name): self._most(host, name) for host in hosts for name in self.classes
        }

    def targets(self, choices: Choices, board: Board) -> Targets:
        return Targets(
            [
                Target.of_cells([root], {allowance_cell(root, name): 0 for name in self.classes})
                for root in self.count(choices.fleet, choices.movers.keys()).hosts
            ]
        )

    def in_the_way(self, fleet: Fleet, roots: Set[str], targets: Sequence[Target]) -> Set[str]:
        return _consumers_of(fleet, self.count(fleet, roots).hosts)

    def _most(self, host: Host, name: str) -> int:
        # By way of its digits, since 0.29 * 100 is less than 29 in floating point.
        return math.floor(Fraction(str(self.percent)) * host.capacity(name) / 100)

    def _exceeded(self, host: Host) -> list[str]:
        return [name for name in self.classes if host.used(name) > self._most(host, name)]


@dataclass(frozen=True)
class Empty(Aim):
    """Enabled hosts that hold nothing."""

    def count(self, fleet: Fleet, roots: Set[str]) -> Count:
        hosts = [h.uuid for h in _enabled(fleet, roots) if not (h.servers or h.consumers)]
        return Count(len(hosts), hosts=hosts)

    def targets(self, choices: Choices, board: Board) -> Targets:
        targets = []
        for host in _enabled(choices.fleet, choices.movers.keys()):
            # A server without a claim takes no room, and so the board does not show it.
            if all(mover.claim for mover in choices.movers[host.uuid]):
                targets.append(Target.of_whole_host(host.uuid, board))
        return Targets(targets)

    def in_the_way(self, fleet: Fleet, roots: Set[str], targets: Sequence[Target]) -> Set[str]:
        return _consumers_of(fleet, [host.uuid for host in _enabled(fleet, roots)])


@dataclass(frozen=True)
class Groups(Aim):
    """No group with a hard policy is broken on the selected hosts."""

    counts_faults = True

    def count(self, fleet: Fleet, roots: Set[str]) -> Count:
        broken = [found for found, _ in self.broken(fleet, roots)]
        limits = dict.fromkeys(GROUP_FILTERS[found.group.policy] for found in broken)
        return Count(len(broken), tuple(limits))

    def targets(self, choices: Choices, board: Board) -> Targets:
        targets = []
        for (group, _), hosts in self.broken(choices.fleet, choices.movers.keys()):
            cells = [places_cell(root, group) for root in hosts]
            ways = [dict.fromkeys(cells, 0)]
            if group.policy == AFFINITY:
                # All of its hosts but one have every place free.
                places = places_on_a_host(group)
                ways = [{cell: places for cell in cells if cell != kept} for kept in cells]
            # Where it is broken elsewhere too, the host that is selected comes first.
            hosts.sort(key=lambda root: root not in board.guests)
            targets.append(Target.of_cells(hosts, *ways))
        return Targets(targets)

    def in_the_way(self, fleet: Fleet, roots: Set[str], targets: Sequence[Target]) -> Set[str]:
        every = (found.members.values() for found, _ in self.broken(fleet, roots))
        return {server.uuid for by_host in every for some in by_host for server in some}

    def broken(self, fleet: Fleet, roots: Set[str]) -> Iterator[tuple[BrokenGroup, list[str]]]:
        """Each comes with the hosts of the members that break it."""
        context = fleet.context
        for found in broken_groups(context.groups or (), context.servers or {}):
            members = (server for some in found.members.values() for server in some)
            hosts = {host.uuid for server in members if (host := fleet.host_of(server))}
            if not roots.isdisjoint(hosts):
                yield found, sorted(hosts, key=fleet.topology.name_of)


def _hypervisors_up(fleet: Fleet, roots: Set[str]) -> list[Host]:
    hosts = map(fleet.host, sorted(roots, key=fleet.topology.name_of))
    return [host for host in hosts if not (host.is_down or host.is_bare_metal)]


def _enabled(fleet: Fleet, roots: Set[str]) -> list[Host]:
    """A provider that has never reported any inventory is no host that could be switched off."""
    states, trees = fleet.cloud.states, fleet.topology.trees
    return [
        host
        for host in _hypervisors_up(fleet, roots)
        if host.is_usable and any(states[uuid].inventories for uuid in trees[host.uuid])
    ]


def _consumers_of(fleet: Fleet, roots: Sequence[str]) -> Set[str]:
    hosts = list(map(fleet.host, roots))
    claims = {consumer.uuid.lower() for host in hosts for consumer in host.consumers}
    return claims | {server.uuid for host in hosts for server in host.servers}
