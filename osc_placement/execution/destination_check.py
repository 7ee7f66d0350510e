"""Judges a move's destination once more, just before the move is sent.

Nova checks it too, but a refusal is not harmless: it leaves an evacuated server in ERROR. And where
Nova picks the host, only this check keeps it to the hosts that the operator allows.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from osc_placement.api import RequestGroup
from osc_placement.execution.controls import Agenda
from osc_placement.model.cloud import Cloud
from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import Server
from osc_placement.planning.checking import objection_to
from osc_placement.planning.plans import PlannedMove
from osc_placement.questions.matching import Matcher
from osc_placement.scheduler.filters.counts import CountingFilter
from osc_placement.services import groups, hypervisors, servers
from osc_placement.services.live_context import LiveContext
from osc_placement.services.nova import Nova
from osc_placement.sources.live import LiveSource


def objection(move: PlannedMove, agenda: Agenda, now: LiveSource, nova: Nova) -> Words | None:
    """``now`` has read nothing yet. It is asked only about this move."""
    fleet = _seen_afresh(move, agenda.fleet, now, nova)
    host = fleet.host(move.to)
    if host.hypervisor is None:
        return f"Nova no longer has {host.name}."
    if host.is_offline:
        return f"{host.name} is {'down' if host.is_down else 'disabled'} now."
    if why := _lack_of_room(move, agenda.fleet, now) or objection_to(fleet, move):
        text = "{host} no longer takes {server}: {why}."
        return Phrase(text, host=host.name, server=move.mover.label, why=why)
    if move.is_forecast and (names := _unwanted_hosts(move, agenda, now)):
        text = "Nova might now pick {names} for {server}, which an option rules out."
        return Phrase(text, names=some_of(names), server=move.mover.label)
    return None


def _seen_afresh(move: PlannedMove, planned: Fleet, now: LiveSource, nova: Nova) -> Fleet:
    """The destination and the server's group as they are now, and the aggregates as they were.

    The filters then look up each server that the group or a hint names.
    """
    context, mover = now.context, move.mover
    assert mover.server
    hypervisor = hypervisors.find_hypervisor(nova, move.to)
    # Some filters read a hidden image's properties off the host that the server is on.
    known = (planned.host(move.origin).hypervisor, hypervisor)
    context.hypervisors = {found.uuid: found for found in known if found}
    if hypervisor and _counts_servers(move):
        context.servers = _servers_on(hypervisor.host, planned.host(move.to).servers, nova)
    if context.database:
        # Its cell of Nova's is told by the database that has it, so all are asked.
        context.layouts = {found.uuid: found for found in context.database.layouts([move.to])}
    context.nova_version = planned.context.nova_version
    context.aggregates = planned.context.aggregates
    its_groups = (
        groups.find_group(nova, group.uuid)
        for group in planned.context.groups_of(mover.server) or ()
    )
    context.groups = [group for group in its_groups if group]
    return Fleet(Cloud(planned.topology), context, planned.settings)


def _counts_servers(move: PlannedMove) -> bool:
    scheduling = move.mover.demand.nova if move.mover.demand else None
    filters = scheduling.filters if scheduling else None
    return any(isinstance(one, CountingFilter) for one in filters or ())


def _servers_on(host: str, as_planned: Sequence[Server], nova: Nova) -> dict[str, Server]:
    """One host's list spares that of all servers. It leaves out those that are soft-deleted."""
    unlisted = [server for server in as_planned if server.status == "SOFT_DELETED"]
    return {server.uuid: server for server in (*unlisted, *servers.servers_on(nova, host))}


def _lack_of_room(move: PlannedMove, planned: Fleet, now: LiveSource) -> Words | None:
    """Nova may give earlier moves other devices than the plan did, so any of the tree will do."""
    claim = planned.cloud.in_real_terms(move.claim, move.to)
    shares = Counter(
        (planned.topology.root_of(uuid), tuple(sorted(amounts.items())))
        for uuid, amounts in claim.items()
    )
    for (root, amounts), providers in shares.items():
        if len(now.list_providers(RequestGroup(dict(amounts), in_tree=root))) < providers:
            where = "it" if root == move.to else planned.topology.name_of(root)
            return Phrase("{where} has no room for {share}", where=where, share=dict(amounts))
    return None


def _unwanted_hosts(move: PlannedMove, agenda: Agenda, now: LiveSource) -> list[str]:
    """The hosts that an option rules out, and that Nova could pick all the same."""
    planned, rules, demand = agenda.fleet, agenda.rules, move.mover.demand
    assert demand
    ruled_out = set(rules.barred)
    if rules.keeps_zone:
        zone = planned.host(move.origin).zone
        ruled_out.update(host.uuid for host in planned.hosts if host.zone != zone)
    ruled_out -= agenda.origins
    if not ruled_out:
        return []
    now.read_conditions(demand.request)
    now.read_links_for(demand.request, of_every_host=False)
    matcher = Matcher(now, demand.request)
    with_room = [root for root in ruled_out & now.topology.trees.keys() if matcher.matches(root)]
    if not with_room:
        return []
    # These hosts need their hypervisors too.
    context = now.context
    assert isinstance(context, LiveContext)
    fleet = Fleet(Cloud(now.topology), context.afresh(), planned.settings)
    return [
        fleet.host(root).name
        for root in with_room
        if fleet.host(root).is_usable and not objection_to(fleet, replace(move, to=root))
    ]
