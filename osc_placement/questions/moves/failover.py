"""Whether the servers of each host, aggregate or zone would fit on the rest."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from osc_placement.model.phrases import Phrase, Words
from osc_placement.questions.groupings import HostGroup, group_hosts
from osc_placement.questions.moves.drain import Drain, Planner
from osc_placement.questions.moves.movers import Occasion
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.settings import Settings
from osc_placement.sources.memory import MemorySource


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the loss of one failure domain would mean. None is a search that gave up."""

    domain: HostGroup
    servers: int
    survives: bool | None
    stuck: int
    limited_by: tuple[str, ...]
    detail: Words


@dataclass(frozen=True)
class Failover:
    """The verdicts, worst first."""

    verdicts: Sequence[Verdict]
    #: How many bare-metal nodes were left out.
    nodes: int
    caveats: Caveats


def failover(
    source: MemorySource,
    settings: Settings,
    by: str,
    chosen: Set[str],
    barred: Set[str] = frozenset(),
) -> Failover:
    """For each domain that has one of the ``chosen`` hosts. Each is lost whole."""
    planner = Planner(source, settings, Occasion.FAILURE, barred)
    nodes = set(filter(planner.movers.is_bare_metal, source.hosts))
    verdicts, caveats = [], Caveats()
    for domain in group_hosts(source, by):
        if not chosen.isdisjoint(roots := domain.roots - nodes):
            plan = planner.plan(roots)
            if domain.name is None and not plan.movers:
                # Empty hosts that Nova does not know are no zone.
                continue
            stuck = len(plan.stuck)
            verdicts.append(
                Verdict(domain, plan.movers, plan.possible, stuck, plan.limited_by, _detail(plan))
            )
            caveats = Caveats.joined([caveats, plan.caveats])
    order = {False: 0, None: 1, True: 2}
    verdicts.sort(key=lambda found: (order[found.survives], -found.stuck, -found.servers))
    return Failover(verdicts, len(nodes & chosen), caveats)


def _detail(plan: Drain) -> Words:
    limits = " ".join(map(str, plan.caveats.unjudged))
    if not plan.stuck:
        return f"{'Every server has a host.' if plan.movers else 'It is empty.'} {limits}".strip()
    mover, reason = plan.stuck[0]
    text = "{count:#server has/servers have} no host"
    if not plan.exact:
        text += " in the best plan found" + ", and the search gave up" * (plan.possible is None)
    name = mover.server.label if mover.server else mover.consumer
    text += ". {name}: {reason}" + " {limits}" * bool(limits)
    return Phrase(text, count=len(plan.stuck), name=name, reason=reason, limits=limits)
