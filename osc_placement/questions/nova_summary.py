"""The sentences that open an explanation of one of Nova's requests."""

import itertools
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from osc_placement.model.context import Context
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.questions.constraints import Constraint, ConstraintKind, Judge
from osc_placement.scheduler.scheduling import Scheduling


class Funnel(NamedTuple):
    """Where the hosts ran out."""

    matching: Set[str]
    #: With those that the second request for pinned CPUs finds.
    offered: Set[str]
    usable: Sequence[str]
    #: Each filter, with the hosts that are left after it.
    left: Sequence[tuple[str, int]]
    blocking: Sequence[Constraint]
    #: Whether the service would find the matching hosts too.
    is_sure: bool


def origins(constraints: Sequence[Constraint], nova: Scheduling) -> dict[str, str]:
    return {c.label: nova.origins[c.names[0]] for c in constraints if c.names[0] in nova.origins}


def sentences(
    cause: Words, funnel: Funnel, nova: Scheduling, judge: Judge, context: Context
) -> list[Words]:
    """``cause`` is what would be said of the request if it were anyone's."""
    told = [*_subject(nova, judge, context)]
    if nova.refusal:
        return [*told, nova.refusal]
    if nova.refused_ways:
        told.append(nova.refused_ways)
    if not funnel.matching:
        told.append(cause)
        for label, origin in origins(funnel.blocking, nova).items():
            told.append(Phrase("The constraint {label} is from {it}.", label=label, it=origin))
    if funnel.offered:
        unfit = _unfit_for_live_moves(funnel.usable, nova, context)
        told += _of_match(funnel, nova, len(judge.hosts))
        if unfit:
            text = "Of those, {n:#has/have} an older hypervisor or another type, "
            told.append(Phrase(text + "which a live migration refuses by default.", n=unfit))
        if len(funnel.usable) > unfit:
            told.append(_conclusion(funnel, nova))
    if not funnel.usable:
        told += _of_drift(judge, context)
    return [*told, *nova.caveats.unjudged]


def _subject(nova: Scheduling, judge: Judge, context: Context) -> Iterator[Words]:
    if (server := nova.order.server) is None:
        return
    text = "Server {server.label} ({server.flavor.name}) is {server.status}"
    home = (context.hypervisors or {}).get(nova.own_host or "")
    if home and home.bare_metal:
        text += (
            " on {host}. Bare metal cannot be moved, so this is where another like it could boot."
        )
    elif home and not home.up:
        text += " on {host}, which is down, and this is where it could be evacuated to."
    elif server.node:
        text += " on {host}, and this is where it could move."
    elif server.found_no_host is False:
        text += ", and its fault is not the scheduler's."
    else:
        text += ", with no host."
    yield Phrase(text, server=server, host=judge.topology.get(nova.own_host or "", server.node))


def _of_match(funnel: Funnel, nova: Scheduling, hosts: int) -> Iterator[Words]:
    matching, offered, usable = map(len, funnel[:3])
    counts = {"matching": matching, "hosts": hosts, "more": offered - matching, "usable": usable}
    if matching:
        noun = "other host" if nova.own_host else "host"
        yield Phrase(f"Placement offers {{matching}} of {{hosts:#{noun}}}.", **counts)
    if offered > matching:
        text = "Nova falls back from PCPU to VCPU, for which Placement offers "
        yield Phrase(text + ("{more} more." if matching else "{more:#host}."), **counts)
    steps = itertools.pairwise([("", offered), *funnel.left])
    losses = [Phrase("{f} removes {n}", f=f, n=was - n) for (_, was), (f, n) in steps if was > n]
    if not usable:
        yield Phrase("Nova's filters leave none: {losses:and}.", losses=losses)
    elif losses:
        yield Phrase("Nova's filters leave {usable}: {losses:and}.", losses=losses, **counts)


def _conclusion(funnel: Funnel, nova: Scheduling) -> str:
    """For a request that has a usable host."""
    if nova.caveats.unjudged or not funnel.is_sure:
        return "Nova may still take none."
    if nova.filters is None:
        return "So Placement is not the obstacle; Nova's filters were not applied."
    if nova.refused_ways:
        return "So a host is not what it lacks."
    text = "So nothing that can be seen stands in the way."
    if nova.order.server and nova.order.server.found_no_host:
        text += " The cloud has changed since it failed, or something assumed is not so."
    return text


def _unfit_for_live_moves(usable: Sequence[str], nova: Scheduling, context: Context) -> int:
    known = context.hypervisors if nova.own_host and nova.filters else None
    if not (known and (home := known.get(nova.own_host or ""))):
        return 0
    return sum(not known[root].takes_live(home) for root in usable)


def _of_drift(judge: Judge, context: Context) -> Iterator[Words]:
    """Nova adds a host to both sides of an aggregate, but nothing keeps them alike."""
    wanted = [c for c in judge.constraints if c.kind is ConstraintKind.MEMBER_OF]
    for uuid in dict.fromkeys(uuid for constraint in wanted for uuid in constraint.names):
        if (aggregate := (context.aggregates or {}).get(uuid)) is None:
            continue
        hosts = [h for h in (context.hypervisors or {}).values() if h.host in aggregate.hosts]
        lost = [h for h in hosts if h.uuid in judge.topology]
        if lost := [h for h in lost if h.uuid not in judge.source.in_any((uuid,))]:
            yield Phrase(
                "Nova has {hosts} in aggregate {name}, but Placement does not, and that is what "
                "Nova asks.",
                hosts=some_of(hypervisor.name for hypervisor in lost),
                name=aggregate.name,
            )
