"""Why a mover has no seat, and what would mend that."""

import itertools
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.numa.fitting import choose_cells
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import AFFINITY
from osc_placement.planning.demands import Demand
from osc_placement.planning.destinations import (
    SERVERS,
    Condition,
    Destinations,
    InNovaCell,
    InZone,
    ReachesPool,
)
from osc_placement.planning.seating import MoverKind, Seating
from osc_placement.questions.constraints import Constraint, ConstraintKind
from osc_placement.scheduler.filters import layout_reasons
from osc_placement.scheduler.filters.enabled import FILTERS
from osc_placement.scheduler.filters.layouts import LAYOUT_FILTERS, filters_of
from osc_placement.scheduler.filters.neighbours import GROUP_FILTERS

# So many hosts are enough to tell why hosts refuse.
_SAMPLE = 50


class StuckReason(NamedTuple):
    """A fixed word, a sentence, and the classes or rules that it blames."""

    code: str
    words: Words
    limits: tuple[str, ...] = ()


_NO_OTHER_HOST = StuckReason(
    "no_host",
    "Every other host is disabled, down, unknown to Nova or left out by an option. "
    "Enable or add one.",
    ("hosts",),
)


def of_no_host(demand: Demand, seating: Seating) -> StuckReason:
    """For a mover that no host would take, even if nobody else moved."""
    destinations, conditions = seating.destinations, demand.conditions
    if demand.refusal:
        classes = tuple(name for held in demand.pooled.values() for name in held)
        return StuckReason("refused_request", demand.refusal, classes)
    if not any(map(seating.is_open, destinations.usable)):
        return _NO_OTHER_HOST
    for count, condition in enumerate(conditions, start=1):
        if not any(map(seating.is_open, destinations.meeting(conditions[:count]))):
            return _of_condition(demand, condition, destinations)
    return _of_pool_outside(demand, destinations) or _of_hosts_with_room(demand, seating)


def of_crowding(kind: MoverKind, seating: Seating) -> StuckReason:
    """For a mover whose hosts have been taken by others."""
    lacking: Counter[str] = Counter()
    for root in itertools.islice(seating.hosts_for(kind), _SAMPLE):
        if not seating.group_allows(kind, root):
            continue
        if not (seating.lacks(kind, root) or seating.interiors.takes(kind.demand.needs, root)):
            return _of_layout(kind.demand, root, seating)
        lacks = seating.lacks(kind, root) or _classes_of(kind.demand)
        if list(lacks) == [SERVERS]:
            return _of_server_limit(root, seating.destinations)
        lacking.update(name for name in lacks if name != SERVERS)
    if full := _host_that_was_full(kind, seating):
        return _of_server_limit(full, seating.destinations)
    if kind.group and not lacking:
        text = "Its anti-affinity group {name} allows no more members on any host that has room. "
        words = Phrase(text + "Enable or add another host.", name=kind.group.name)
        return StuckReason("group", words, (GROUP_FILTERS[kind.group.policy],))
    most = max(lacking.values(), default=0)
    share = {name: kind.demand.amounts[name] for name, hosts in lacking.items() if hosts == most}
    text = "Once the other servers have moved, no host that it may use has room for {share}. "
    words = Phrase(text + "Free that much on one, or add a host.", share=share)
    return StuckReason("no_room", words, tuple(share))


def _of_layout(demand: Demand, root: str, seating: Seating) -> StuckReason:
    """For a host that has room as a whole, but not inside."""
    layout, needs = seating.interiors.layout(root), demand.needs
    assert layout and needs
    refusing = (
        one for one in filters_of(needs) if choose_cells(layout, one.part_of(needs)) is None
    )
    name = next(refusing).name
    text = (
        "Once the other servers have moved, {name} refuses the hosts that have room, such as "
        "{host}: {detail}."
    )
    host, detail = seating.destinations.topology[root], layout_reasons.why_not(layout, needs)
    return StuckReason("filter", Phrase(text, name=name, host=host, detail=detail), (name,))


def _classes_of(demand: Demand) -> tuple[str, ...]:
    return tuple(name for name in demand.amounts if name != SERVERS)


def _host_that_was_full(kind: MoverKind, seating: Seating) -> str | None:
    """One that has room left, but was at its limit of servers before any move."""
    if SERVERS not in kind.demand.amounts:
        return None
    room = seating.destinations.room
    full = (root for root in seating.candidates_for(kind) if not room[root, SERVERS])
    for root in itertools.islice(full, _SAMPLE):
        if seating.group_allows(kind, root) and not kind.demand.objection_but_room(root):
            return root
    return None


def _of_server_limit(root: str, destinations: Destinations) -> StuckReason:
    name = destinations.strictest_limit(root)
    text = (
        "Once the other servers have moved, {name} lets no more onto the hosts that have room, "
        "such as {host}. Raise max_instances_per_host, or add a host."
    )
    return StuckReason("filter", Phrase(text, name=name, host=destinations.topology[root]), (name,))


def of_novas_choice(unwanted: Iterable[str]) -> StuckReason:
    """For a mover whose host Nova picks. An option rules out the ``unwanted`` hosts."""
    text = (
        "Its disk is on a pool, so Nova cannot be told its host, and might pick {names}. "
        "Disable each host that it must not go to, or allow them all."
    )
    return StuckReason("nova_picks_host", Phrase(text, names=some_of(unwanted)))


def _of_condition(demand: Demand, condition: Condition, destinations: Destinations) -> StuckReason:
    """``condition`` is the first one that leaves no host."""
    if isinstance(condition, InNovaCell):
        text = "No other host of its Nova cell may be used, and Nova moves no server to another."
        return StuckReason("nova_cell", text, ("Nova cell",))
    if isinstance(condition, InZone):
        text = "No other host of its zone {zone} may be used. Add one, or leave --same-zone out."
        return StuckReason("zone", Phrase(text, zone=condition.name), ("zone",))
    if isinstance(condition, ReachesPool):
        pool = destinations.topology[condition.uuid]
        text = "No host that it may use reaches its pool {pool}. Add one to that pool's aggregate."
        return StuckReason("pool", Phrase(text, pool=pool), (pool.name,))
    name = condition.names[0]
    if condition.names == (DISABLED_TRAIT,):
        return _NO_OTHER_HOST
    if condition.kind is ConstraintKind.RESOURCE:
        text = "No host that it may use has room for {share}. Free that much on one, or add a host."
        if destinations.source.taking(name, condition.amount) & destinations.topology.pools:
            text += " A pool has room, but a plan never moves a local disk onto a pool."
        return StuckReason("no_room", Phrase(text, share={name: condition.amount}), (name,))
    origin = demand.nova.origins.get(name, "its flavor") if demand.nova else "its claim"
    text = "No other host that it may use meets {label}, which is from {origin}. Add one that does."
    words = Phrase(text, label=condition.label, origin=origin)
    return StuckReason("constraint", words, (condition.label,))


def _of_pool_outside(demand: Demand, destinations: Destinations) -> StuckReason | None:
    """Placement uses a pool only if the pool itself is in each aggregate that is asked for."""
    text = "Nova asks for {label}, and its pool {pool} is not in that aggregate. Add the pool."
    for condition in demand.conditions:
        if not isinstance(condition, Constraint):
            continue
        if condition.kind is ConstraintKind.MEMBER_OF and condition.group == UNNUMBERED:
            for uuid in demand.pooled:
                if uuid not in destinations.source.in_any(condition.names):
                    pool = destinations.topology[uuid]
                    words = Phrase(text, label=condition.label, pool=pool)
                    return StuckReason("pool", words, (pool.name,))
    return None


def _of_hosts_with_room(demand: Demand, seating: Seating) -> StuckReason:
    destinations = seating.destinations
    ranked = destinations.ranked(demand.conditions)
    for root in itertools.islice(filter(seating.is_open, ranked), _SAMPLE):
        if objection := demand.objection(root):
            name, detail = objection
            text = "{who} refuses the hosts that have room, such as {host}: {detail}."
            is_named = name in (*FILTERS, *LAYOUT_FILTERS) and name not in GROUP_FILTERS.values()
            if name == GROUP_FILTERS[AFFINITY]:
                text += " Hard affinity blocks every move; only a forced one gets past it."
            words = Phrase(
                text,
                who=name if is_named else "Nova",
                host=destinations.topology[root],
                detail=detail,
            )
            return StuckReason("filter", words, (name,))
    text = "{hosts:#host has/hosts have} room for each of its parts, but none for all together. "
    words = Phrase(text + "Free a whole device.", hosts=sum(map(seating.is_open, ranked)))
    return StuckReason("no_room", words, _classes_of(demand))
