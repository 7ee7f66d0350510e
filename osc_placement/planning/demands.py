"""What like servers need of a destination, and the ways in which each host could give it."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from osc_placement.api import Request
from osc_placement.model.ownership import is_cpu_feature
from osc_placement.model.phrases import Phrase
from osc_placement.model.records import Hypervisor
from osc_placement.model.topology import Claim
from osc_placement.model.units import SIZES
from osc_placement.questions.constraints import Constraint, ConstraintKind, constraints_of
from osc_placement.questions.matching import Matcher
from osc_placement.questions.shapes import ISOLATION, Cell, Need, Shape
from osc_placement.questions.ties import MOST_SHAPES
from osc_placement.scheduler import devices
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.source import classes_of, traits_of


class Option(NamedTuple):
    """One way for a host to take a server. Where it leaves no choice, ``takes`` is all of it."""

    shape: Shape
    takes: tuple[tuple[Cell, int], ...] | None


class Zone(NamedTuple):
    """A zone that the operator keeps a server in."""

    name: str


#: A condition on a destination: a constraint, a zone, or the UUID of a pool that it must reach.
Step = Constraint | Zone | str


class Destinations:
    """The hosts of a cloud, with what is free on them before any move."""

    def __init__(self, source: MemorySource) -> None:
        self.source, self.topology = source, source.topology
        usage = source.known_usage.items()
        self.room = Counter(
            {(u, name): use.free for u, uses in usage for name, use in uses.items()}
        )
        hypervisors = source.context.hypervisors
        self.running = frozenset(
            root
            for root in source.hosts
            if hypervisors is None
            or (root in hypervisors and hypervisors[root].up and hypervisors[root].enabled)
        )
        self.free: dict[str, Counter[str]] = defaultdict(Counter)
        self.capacity: dict[str, Counter[str]] = defaultdict(Counter)
        for uuid, uses in usage:
            for name, use in uses.items():
                self.free[self.topology.root_of(uuid)][name] += use.free
                self.capacity[self.topology.root_of(uuid)][name] += use.capacity
        self.users: dict[str, set[str]] = defaultdict(set)
        for root, pools in source.links.items():
            for pool in pools:
                self.users[pool].add(root)
        for pool in self.topology.pools:
            self.users[pool].add(self.topology.root_of(pool))
        by_room = sorted(
            self.running, key=lambda r: (-self.free[r]["MEMORY_MB"], source.topology[r].name)
        )
        #: The roomiest first.
        self.rank = {root: place for place, root in enumerate(by_room)}
        self.meeting = functools.cache(self._meeting)
        self.devices_of = functools.cache(self._devices_of)
        self.zone_of = functools.cache(lambda root: source.fleet.host(root).zone)
        self.cpu_of = functools.cache(self._cpu_of)

    def _cpu_of(self, root: str) -> frozenset[str]:
        return frozenset(filter(is_cpu_feature, self.source.traits(root)))

    def _devices_of(self, root: str) -> frozenset[str]:
        """The classes of its devices, which a plain server should not crowd out."""
        names = self.capacity[root].keys() - set(SIZES)
        return frozenset(name for name in names if not name.startswith(devices.PORT_CLASSES))

    def _meeting(self, steps: tuple[Step, ...]) -> Set[str]:
        """The hosts that may meet each of these."""
        if not steps:
            return self.running
        left, step, source = self.meeting(steps[:-1]), steps[-1], self.source
        if isinstance(step, str):
            return left & self.users[step]
        if isinstance(step, Zone):
            return {root for root in left if self.zone_of(root) == step.name}
        if step.kind is ConstraintKind.FORBIDDEN:
            return left - source.having(step.names[0])
        if step.kind is ConstraintKind.NOT_MEMBER_OF:
            return left - source.in_any(step.names)
        if step.kind is ConstraintKind.RESOURCE:
            holders = source.taking(step.names[0], step.amount) - self.topology.pools
        else:
            is_trait = step.kind is ConstraintKind.REQUIRED
            holders = source.having_any(step.names) if is_trait else source.in_any(step.names)
        return {root for root in left if not holders.isdisjoint(source.reach(root))}


class Demand:
    """A request, whose shares on pools stay where they are. The rest must come from the host.

    While a server moves it holds its pool twice. Moves go one at a time, so that does not add up.
    """

    def __init__(
        self,
        destinations: Destinations,
        request: Request,
        pooled: Claim,
        nova: Scheduling | None = None,
        live_from: Hypervisor | None = None,
        zone: str | None = None,
    ) -> None:
        self._all, self._source = destinations, destinations.source
        self.request, self.nova, self._live_from = request, nova, live_from
        self._zones = [Zone(zone)] if zone else []
        #: Whether Nova must pick its host. To name one would shut its pool out of the request.
        self.is_unnamed = bool(nova and pooled.keys() - set(self._source.stand_ins))
        self._pool_of = {name: pool for pool, amounts in pooled.items() for name in amounts}
        #: What it takes of the host, by class.
        self.amounts: Counter[str] = Counter()
        asked: dict[str, Counter[str]] = defaultdict(Counter)
        for name, amount in (a for g in request.groups.values() for a in g.resources.items()):
            (asked[self._pool_of[name]] if name in self._pool_of else self.amounts)[name] += amount
        #: What it holds on pools afterwards.
        self.pooled: Claim = {pool: {**held, **asked[pool]} for pool, held in pooled.items()}
        #: False if some host has too many ways to list them all.
        self.is_whole = True
        self._options: dict[str, Sequence[Option]] = {}

    @functools.cached_property
    def steps(self) -> tuple[Step, ...]:
        """Conditions that a destination must meet, the lasting ones first."""
        constraints = constraints_of(self.request, self._all.topology)
        # In a named group, these two bar one provider and not the host.
        lasting = [
            c
            for c in constraints
            if c.kind in (ConstraintKind.REQUIRED, ConstraintKind.MEMBER_OF)
            or (c.kind is ConstraintKind.FORBIDDEN and c.group is None)
            or (c.kind is ConstraintKind.NOT_MEMBER_OF and c.group == "")
        ]
        amounts = [
            c
            for c in constraints
            if c.kind is ConstraintKind.RESOURCE and c.names[0] in self.amounts
        ]
        amounts.sort(key=lambda c: c.names[0] in SIZES)
        return (*self._zones, *sorted(self.pooled), *lasting, *amounts)

    @functools.cached_property
    def refusal(self) -> Phrase | None:
        """Why no host would do, however empty."""
        source = self._source
        if self.nova and self.nova.refusal:
            return Phrase("{why}", why=self.nova.refusal)
        unknown = set(traits_of(self.request)) - source.known_traits
        for name in sorted(unknown | (set(classes_of(self.request)) - source.list_classes())):
            return Phrase("It asks for {name}, which Placement does not know.", name=name)
        for pool, amounts in self.pooled.items():
            for name in (
                name for name in amounts if pool not in source.taking(name, amounts[name])
            ):
                return Phrase(
                    "While it moves it needs {share} on {pool} once more, and {free:unit} is free "
                    "there. Free some of that pool, or enlarge it.",
                    share={name: amounts[name]},
                    pool=self._all.topology[pool],
                    free=self._all.room[pool, name],
                    name=name,
                )
        return None

    @functools.cached_property
    def candidates(self) -> Sequence[str]:
        """Every host that has an option is among these. The roomiest come first."""
        found = () if self.refusal else self._all.meeting(self.steps)
        return sorted(found, key=self._all.rank.__getitem__)

    def options(self, root: str) -> Sequence[Option]:
        if root not in self._options:
            self._options[root] = [] if self.objection(root) else list(self._list_options(root))
        return self._options[root]

    def objection(self, root: str) -> tuple[str, Phrase] | None:
        """What Nova has against the host: a filter's name, and its reason."""
        for name, found in self.nova.objections(self._source.fleet.host(root)) if self.nova else ():
            return name, found.detail
        known: Mapping[str, Hypervisor] = self._source.context.hypervisors or {}
        if self._live_from and root in known and not known[root].takes_live(self._live_from):
            return "hypervisor", Phrase("its hypervisor is older, or of another type")
        return None

    @functools.cached_property
    def caveats(self) -> Caveats:
        if self.nova is None:
            return Caveats()
        # Only a request that names no host can be cut short.
        if self.is_unnamed and self.nova.limit and not self.refusal:
            refused = [root for root in self._source.hosts if self.objection(root)]
            if len(refused) >= self.nova.limit:
                self.nova.note_useless_candidates(sum(map(self._matcher.matches, refused)))
        return self.nova.caveats

    def nova_may_pick(self, root: str) -> bool:
        """Left to itself, Nova also takes a host that has a disk of its own, or another pool."""
        return self._matcher.matches(root) and not self.objection(root)

    @functools.cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._source, self.request)

    def _list_options(self, root: str) -> Iterator[Option]:
        matcher, pools = self._matcher, self._all.topology.pools
        if (offered := matcher.choices(root)) is None:
            return
        choices = []
        for slot, able in zip(matcher.slots, offered, strict=True):
            kept = {self._pool_of[name] for name in slot.amounts if name in self._pool_of}
            choices.append([p for p in able if (p in kept if kept else p not in pools)])
        if not all(choices) or (split := matcher.ties.split(choices)) is None:
            return
        left, parts = split
        tied = {index for part in parts for index in part.slots}
        apart = tuple(
            Need(tuple(slot.amounts.items()), 1, tuple(left[index]))
            for index, slot in enumerate(matcher.slots)
            if index not in tied
        )
        picks = itertools.product(*(part.shapes() for part in parts))
        self.is_whole &= all(part.is_whole for part in parts)
        for pick in itertools.islice(picks, MOST_SHAPES):
            every = (*apart, *(need for shape in pick for need in shape.needs))
            needs = tuple(need for need in every if need.amounts and need.providers[0] not in pools)
            ceilings = tuple(
                (cell, most)
                for shape in pick
                for cell, most in shape.ceilings
                if cell[1] == ISOLATION or most < self._all.room[cell]
            )
            yield _option(Shape(needs, ceilings))
        self.is_whole &= next(picks, None) is None


def _option(shape: Shape) -> Option:
    if shape.ceilings or any(len(need.providers) > 1 for need in shape.needs):
        return Option(shape, None)
    takes: Counter[Cell] = Counter()
    for need in shape.needs:
        for name, amount in need.amounts:
            takes[need.providers[0], name] += amount * need.groups
    return Option(shape, tuple(takes.items()))
