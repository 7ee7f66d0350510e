"""The sentences that open an explanation of one of Nova's requests.

They follow the hosts as Nova narrows them down: what is asked, what Placement offers, what the
filters leave, and what can be concluded from that.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.history import History
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import Server
from osc_placement.questions.constraints import Constraint, ConstraintKind, Judge
from osc_placement.questions.matching import Matcher
from osc_placement.questions.ticket import Ticket, Weighed
from osc_placement.scheduler.resizing import SAME_HOST_OPTION
from osc_placement.scheduler.scheduling import FilterCount, Scheduling, removed_by_each

_NO_HOST, _NOT_MAPPED = "No valid host", "is not mapped to any cell"
_SCHEDULED_MOVES = ("live-migration", "migrate", "resize", "evacuate", "unshelve")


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


def opening(nova: Scheduling, history: History, fleet: Fleet) -> list[Words]:
    """Which question is asked of a server, and which other one its failed action may call for."""
    if (server := nova.order.server) is None:
        return []
    said = [_subject(server, nova, fleet.host(nova.own_host) if nova.own_host else None)]
    failed = history.failed_action
    if failed and failed.action == "resize" and server.host and not nova.order.resized_from:
        said.append("To ask about the resize that failed, give its new flavor with --flavor.")
    had_a_host = failed and failed.hosts and _NO_HOST not in (failed.message or "")
    if failed and had_a_host and failed.action in _SCHEDULED_MOVES:
        text = "Its {action} failed after Nova had found a host, so see the logs of {hosts:and}."
        said.append(Phrase(text, action=failed.action, hosts=failed.hosts))
    return said


def sentences(
    cause: Words, funnel: Funnel, nova: Scheduling, judge: Judge, ticket: Ticket, weighed: Weighed
) -> list[Words]:
    """``cause`` is what would be said of the request if it were anyone's."""
    fleet = judge.source.fleet
    if nova.refusal:
        return [nova.refusal, *weighed.obstacles]
    said: list[Words] = [nova.refused_ways] if nova.refused_ways else []
    if not funnel.matching:
        said.append(cause)
        for label, origin in origins(funnel.blocking, nova).items():
            said.append(Phrase("The constraint {label} is from {it}.", label=label, it=origin))
    if funnel.offered:
        said += _of_match(funnel, nova, len(judge.hosts))
        unfit = _unfit_for_live_moves(funnel.usable, nova, fleet)
        if unfit:
            text = "Of those, {n:#has/have} an older hypervisor or another type, "
            said.append(Phrase(text + "which a live migration refuses by default.", n=unfit))
        if len(funnel.usable) > unfit and not weighed.obstacles:
            said.append(_conclusion(funnel, nova, ticket))
    said += _of_unmapped(funnel, nova, fleet)
    if not funnel.usable:
        said += _of_own_host(nova, judge)
        said += _of_drift(judge, fleet.context)
    return [*said, *weighed.obstacles, *weighed.remarks, *nova.caveats.unjudged]


def _subject(server: Server, nova: Scheduling, host: Host | None) -> Words:
    text = "Server {server.label} ({server.flavor.name}) is {server.status}"
    if nova.order.resized_from:
        text += " on {host}, and the question is a resize to {flavor.name}."
    elif host and host.is_bare_metal:
        text += (
            " on {host}. Bare metal cannot be moved, so this is where another like it could boot."
        )
    elif host and host.is_down:
        text += " on {host}, which is down, and this is where it could be evacuated to."
    elif server.node:
        text += " on {host}, and this is where it could move."
    elif server.found_no_host is False:
        text += ", and its fault is not the scheduler's. This is where it could boot again."
    else:
        text += ", with no host."
    provider = host.fleet.topology.get(host.uuid) if host else None
    return Phrase(text, server=server, host=provider or server.node, flavor=nova.order.flavor)


def _of_unmapped(funnel: Funnel, nova: Scheduling, fleet: Fleet) -> Iterator[Words]:
    """The scheduler picks a new host that is in no cell yet, and the boot then fails there."""
    command = "'nova-manage cell_v2 discover_hosts'"
    server = nova.order.server
    if server and _NOT_MAPPED in (server.fault or ""):
        yield f"It was sent to a host that was not mapped to a cell; {command} maps new hosts."
        return
    offered = map(fleet.host, funnel.offered if nova.filters else ())
    if strangers := [host.name for host in offered if host.hypervisor is None]:
        text = "Nova shows no hypervisor for {hosts}. Until {command} has mapped a new host, "
        text += "each server that Nova sends there fails."
        yield Phrase(text, hosts=some_of(strangers), command=command)


def _of_own_host(nova: Scheduling, judge: Judge) -> Iterator[Words]:
    """For a resize that no other host takes."""
    if not (nova.order.resized_from and nova.left_out) or judge.refused:
        return
    source, host = judge.source, judge.source.fleet.host(nova.left_out)
    requests = filter(None, [nova.request, nova.fallback])
    has_room = any(Matcher(source, request).matches(host.uuid) for request in requests)
    if has_room and not nova.objections(host):
        text = "Only its own host would do, and Nova leaves that out, since {option} is off"
        text += "." if source.settings.are_given else " by default."
        yield Phrase(text, option=SAME_HOST_OPTION)


def _of_match(funnel: Funnel, nova: Scheduling, hosts: int) -> Iterator[Words]:
    matching, offered, usable = len(funnel.matching), len(funnel.offered), len(funnel.usable)
    counts = {"matching": matching, "hosts": hosts, "more": offered - matching, "usable": usable}
    if matching:
        noun = "other host" if nova.left_out else "host"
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


def _conclusion(funnel: Funnel, nova: Scheduling, ticket: Ticket) -> str:
    """For a request that has a usable host."""
    if nova.caveats.unjudged or not funnel.is_sure:
        return "Nova may still take none."
    if nova.filters is None:
        return "So Placement is not the obstacle; Nova's filters were not applied."
    if nova.refused_ways:
        return "So a host is not what it lacks."
    if nova.is_supposed:
        return "So in this supposed cloud, nothing that can be seen stands in the way."
    server = nova.order.server
    if server and server.found_no_host is False and not server.host:
        return "So the cause is not a lack of hosts: see the fault."
    text = "So nothing that can be seen stands in the way."
    if server and server.found_no_host and not ticket.is_count_given:
        text += " The cloud has changed since it failed, or something assumed is not so."
        if not (server.host or nova.order.ports or nova.order.networks):
            text += (
                " Suspect its ports, which Nova does not show: one may need bandwidth or a "
                "segment. Name them with --port or --network."
            )
    return text


def _unfit_for_live_moves(usable: Sequence[str], nova: Scheduling, fleet: Fleet) -> int:
    if not (nova.own_host and nova.filters) or nova.order.resized_from:
        return 0
    if (origin := fleet.host(nova.own_host).hypervisor) is None:
        return 0
    targets = (fleet.host(root).hypervisor for root in usable)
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
