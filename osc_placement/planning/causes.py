"""Why a mover has no seat, and what would mend that."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.planning.demands import Demand, Destinations, Step, Zone
from osc_placement.planning.seating import MoverKind, Seating
from osc_placement.questions.constraints import Constraint, ConstraintKind
from osc_placement.scheduler.filters.neighbours import GROUP_FILTERS

# To tell why hosts refuse, so many are enough.
_SAMPLE = 50


class Cause(NamedTuple):
    """A fixed word, a sentence, and the classes or rules that it blames."""

    code: str
    reason: Words
    limits: tuple[str, ...]


def of_no_host(demand: Demand, seating: Seating, destinations: Destinations) -> Cause:
    """For a mover that no host would take even as the only one."""
    if demand.refusal:
        return Cause(
            "refused_request",
            demand.refusal,
            tuple(n for held in demand.pooled.values() for n in held),
        )
    for end in range(len(demand.steps) + 1):
        if not any(map(seating.is_open, destinations.meeting(demand.steps[:end]))):
            return _of_step(demand, demand.steps[end - 1] if end else None, destinations)
    for step in (
        s for s in demand.steps if isinstance(s, Constraint) and s.kind is ConstraintKind.MEMBER_OF
    ):
        members = destinations.source.in_any(step.names)
        for uuid in (uuid for uuid in demand.pooled if step.group == "" and uuid not in members):
            pool = destinations.topology[uuid]
            text = (
                "Nova asks for {label}, and its pool {pool} is not in that aggregate. Add the pool."
            )
            return Cause("pool", Phrase(text, label=step.label, pool=pool), (pool.name,))
    roots = [root for root in demand.candidates if seating.is_open(root)]
    for root in roots[:_SAMPLE]:
        if objection := demand.objection(root):
            name, detail = objection
            text = "Nova refuses the hosts that have room, such as {host}: {detail}."
            if name == GROUP_FILTERS["affinity"]:
                text += " Hard affinity blocks every move; only a forced one gets past it."
            return Cause(
                "filter", Phrase(text, host=destinations.topology[root], detail=detail), (name,)
            )
    text = "{hosts:#host has/hosts have} room for each of its parts, but none for all together. "
    return Cause(
        "no_room", Phrase(text + "Free a whole device.", hosts=len(roots)), tuple(demand.amounts)
    )


def _of_step(demand: Demand, step: Step | None, destinations: Destinations) -> Cause:
    if step is None or (isinstance(step, Constraint) and step.names == (DISABLED_TRAIT,)):
        text = "Every other host is disabled, down, unknown to Nova or left out by an option."
        text += " Enable or add one."
        return Cause("no_host", Phrase(text), ("hosts",))
    if isinstance(step, Zone):
        text = "No other host of its zone {zone} may be used. Add one, or leave --same-zone out."
        return Cause("zone", Phrase(text, zone=step.name), ("zone",))
    if isinstance(step, str):
        pool = destinations.topology[step]
        text = "No host that it may use reaches its pool {pool}. Add one to that pool's aggregate."
        return Cause("pool", Phrase(text, pool=pool), (pool.name,))
    if step.kind is ConstraintKind.RESOURCE:
        text = "No host that it may use has room for {share}. Free that much on one, or add a host."
        if destinations.source.taking(step.names[0], step.amount) & destinations.topology.pools:
            text += " A pool has room, but a plan never moves a local disk onto a pool."
        return Cause("no_room", Phrase(text, share={step.names[0]: step.amount}), step.names)
    origin = demand.nova.origins.get(step.names[0], "its flavor") if demand.nova else "its claim"
    text = "No other host that it may use meets {label}, which is from {origin}. Add one that does."
    return Cause("constraint", Phrase(text, label=step.label, origin=origin), (step.label,))


def of_crowding(kind: MoverKind, seating: Seating) -> Cause:
    """For a mover whose hosts are taken by others."""
    lacking, roots = Counter[str](), []
    for root in seating.hosts_for(kind):
        roots.append(root)
        if not (kind.group and seating.group_room(kind.group, root) < 1):
            lacking.update(seating.lacks(kind, root) or kind.demand.amounts.keys())
        if len(roots) == _SAMPLE:
            break
    if kind.group and not lacking:
        text = "Its anti-affinity group {name} allows no more members on any host that has room. "
        told = Phrase(text + "Enable or add another host.", name=kind.group.name)
        return Cause("group", told, (GROUP_FILTERS[kind.group.policy],))
    most = max(lacking.values(), default=0)
    names = tuple(name for name, count in lacking.items() if count == most)
    share = {name: kind.demand.amounts[name] for name in names}
    text = "Once the other servers have moved, no host that it may use has room for {share}. "
    return Cause(
        "no_room", Phrase(text + "Free that much on one, or add a host.", share=share), names
    )


def of_novas_choice(unwanted: Iterable[str]) -> Cause:
    """For a mover whose host Nova picks. An option rules out the ``unwanted`` hosts."""
    text = (
        "Its disk is on a pool, so Nova cannot be told its host, and might pick {names}. "
        "Disable each host that it must not go to, or allow them all."
    )
    return Cause("nova_picks_host", Phrase(text, names=some_of(unwanted)), ())
