"""The sentences that open an explanation of one of Nova's requests.

They follow the hosts as Nova narrows them down: what is asked, what Placement offers, what the
filters leave, and what can be concluded from that.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from osc_placement.model.context import Context
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import Server
from osc_placement.questions.constraints import Constraint, ConstraintKind, Judge
from osc_placement.scheduler.scheduling import FilterCount, Scheduling, removed_by_each


class Funnel(NamedTuple):
    """Where the hosts ran out."""

    matching: Set[str]
    #: With those that the second request for pinned CPUs finds.
    offered: Set[str]
    usable: Sequence[str]
    #: Each filter, with the hosts that are left after it.
    left: Sequence[FilterCount]
    blocking: Sequence[Constraint]
    #: Whether the service would find the matching hosts too.
    is_sure: bool


def origins(constraints: Sequence[Constraint], nova: Scheduling) -> dict[str, str]:
    return {c.label: nova.origins[c.names[0]] for c in constraints if c.names[0] in nova.origins}


def sentences(cause: Words, funnel: Funnel, nova: Scheduling, judge: Judge) -> list[Words]:
    """``cause`` is what would be said of the request if it were anyone's."""
    fleet = judge.source.fleet
    own_host = fleet.host(nova.own_host) if nova.own_host else None
    said: list[Words] = [_subject(nova.order.server, own_host)] if nova.order.server else []
    if nova.refusal:
        return [*said, nova.refusal]
    if nova.refused_ways:
        said.append(nova.refused_ways)
    if not funnel.matching:
        said.append(cause)
        for label, origin in origins(funnel.blocking, nova).items():
            said.append(Phrase("The constraint {label} is from {it}.", label=label, it=origin))
    if funnel.offered:
        said += _of_match(funnel, nova, len(judge.hosts))
        unfit = _unfit_for_live_moves(funnel.usable, own_host) if own_host and nova.filters else 0
        if unfit:
            text = "Of those, {n:#has/have} an older hypervisor or another type, "
            said.append(Phrase(text + "which a live migration refuses by default.", n=unfit))
        if len(funnel.usable) > unfit:
            said.append(_conclusion(funnel, nova))
    if not funnel.usable:
        said += _of_drift(judge, fleet.context)
    return [*said, *nova.caveats.unjudged]


def _subject(server: Server, host: Host | None) -> Words:
    text = "Server {server.label} ({server.flavor.name}) is {server.status}"
    if host and host.is_bare_metal:
        text += (
            " on {host}. Bare metal cannot be moved, so this is where another like it could boot."
        )
    elif host and host.is_down:
        text += " on {host}, which is down, and this is where it could be evacuated to."
    elif server.node:
        text += " on {host}, and this is where it could move."
    elif server.found_no_host is False:
        text += ", and its fault is not the scheduler's."
    else:
        text += ", with no host."
    provider = host.fleet.topology.get(host.uuid) if host else None
    return Phrase(text, server=server, host=provider or server.node)


def _of_match(funnel: Funnel, nova: Scheduling, hosts: int) -> Iterator[Words]:
    matching, offered, usable = len(funnel.matching), len(funnel.offered), len(funnel.usable)
    counts = {"matching": matching, "hosts": hosts, "more": offered - matching, "usable": usable}
    if matching:
        noun = "other host" if nova.own_host else "host"
        yield Phrase(f"Placement offers {{matching}} of {{hosts:#{noun}}}.", **counts)
    if offered > matching:
        text = "Nova falls back from PCPU to VCPU, for which Placement offers "
        yield Phrase(text + ("{more} more." if matching else "{more:#host}."), **counts)
    removed = removed_by_each(offered, funnel.left)
    losses = [Phrase("{name} removes {n}", name=name, n=count) for name, count in removed]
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
    if nova.is_supposed:
        return "So in this supposed cloud, nothing that can be seen stands in the way."
    text = "So nothing that can be seen stands in the way."
    if nova.order.server and nova.order.server.found_no_host:
        text += " The cloud has changed since it failed, or something assumed is not so."
    return text


def _unfit_for_live_moves(usable: Sequence[str], own_host: Host) -> int:
    if (origin := own_host.hypervisor) is None:
        return 0
    targets = (own_host.fleet.host(root).hypervisor for root in usable)
    return sum(target is not None and not target.takes_live(origin) for target in targets)


def _of_drift(judge: Judge, context: Context) -> Iterator[Words]:
    """Nova adds a host to both sides of an aggregate, but nothing keeps them alike."""
    wanted = [c for c in judge.constraints if c.kind is ConstraintKind.MEMBER_OF]
    for uuid in dict.fromkeys(uuid for constraint in wanted for uuid in constraint.names):
        if (aggregate := (context.aggregates or {}).get(uuid)) is None:
            continue
        lost = [
            hypervisor
            for hypervisor in (context.hypervisors or {}).values()
            if hypervisor.host in aggregate.hosts
            and hypervisor.uuid in judge.topology
            and hypervisor.uuid not in judge.source.in_any((uuid,))
        ]
        if lost:
            yield Phrase(
                "Nova has {hosts} in aggregate {name}, but Placement does not, and that is what "
                "Nova asks.",
                hosts=some_of(hypervisor.name for hypervisor in lost),
                name=aggregate.name,
            )
