"""Reads the lists that an audit starts from."""

import contextlib
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import replace
from functools import partial

from osc_placement.api import Client, Consumer, HTTPError, PlacementError, Provider, Since
from osc_placement.api.models import DISABLED_TRAIT, SHARING_TRAIT
from osc_placement.audit.evidence import MOVING_STATUSES, IronicView, NovaView
from osc_placement.model.cloud import Cloud
from osc_placement.model.groups import BrokenGroup, broken_groups
from osc_placement.model.ownership import COMPUTE_TRAIT, ONE_TIME_USE_TRAIT, OWNER_TRAIT
from osc_placement.model.records import Hypervisor
from osc_placement.model.topology import Topology
from osc_placement.model.widening import RECORD_PREFIX
from osc_placement.scheduler.release import Release
from osc_placement.services import groups, hypervisors, servers, unmapped
from osc_placement.services.ironic import Ironic
from osc_placement.services.nova import Nova
from osc_placement.sources.parallel import Runner
from osc_placement.sources.reader import Needs, consumers_in, read_cloud
from osc_placement.sources.source import Source, States

_NEEDS = Needs(traits=(COMPUTE_TRAIT, ONE_TIME_USE_TRAIT, SHARING_TRAIT), aggregates=())


def read_trees(source: Source, selected: Collection[str], only: Set[str] | None = None) -> Cloud:
    """Each tree that has a selected provider, and all that its consumers hold, there or not.

    Of traits and aggregates, it reads those that Placement's own checks need. With ``only``, which
    has UUIDs in lower case, the cloud has no other consumers than these.
    """
    listed = Topology(source.providers)
    roots = {listed.root_of(uuid) for uuid in selected}
    wanted = {uuid for uuid in listed if listed.root_of(uuid) in roots}
    states = read_cloud(source, _NEEDS, wanted).states
    others = [provider for uuid, provider in listed.items() if listed.root_of(uuid) not in roots]
    # What was read of a tree whose root has gone since is void.
    cloud = Cloud(Topology(others, source.having(SHARING_TRAIT) if others else ())).with_states(
        state for uuid, state in states.items() if listed.root_of(uuid) in states
    )
    shares = {uuid: state.shares for uuid, state in cloud.states.items()}
    holders = {uuid for uuid in consumers_in(shares) if only is None or uuid.lower() in only}
    # Either way gives the rest, so take the one with fewer requests.
    if len(holders) < len(others):
        found = source.read_consumers(sorted(holders))
    else:
        elsewhere = source.read_shares(other.uuid for other in others)
        found = consumers_in({**shares, **elsewhere})
    consumers = {u: Consumer(u, c.allocations) for u, c in found.items() if u in holders}
    return replace(cloud, consumers=consumers, traits=source.list_traits(RECORD_PREFIX))


def read_shared_pools(source: Source, cloud: Cloud) -> set[str]:
    """Those of the pools that were read which have an aggregate in common with a host."""
    pools = cloud.topology.pools
    groups = {
        uuid: tuple(sorted(cloud.states[uuid].aggregates)) for uuid in pools & cloud.states.keys()
    }
    members = source.runner.read("Reading pools", set(groups.values()), source.in_any)
    return {uuid for uuid, aggregates in groups.items() if members[aggregates] - pools}


def read_for_peers(
    source: Source, cloud: Cloud, nova: NovaView | None, ironic: IronicView
) -> Cloud:
    """With Nova's aggregates and own traits on its hosts, and every trait of Ironic's nodes."""
    if nova:
        hosts = _states_of(cloud, nova.hypervisors)
        cloud = cloud.with_states(source.with_traits(hosts, (DISABLED_TRAIT, OWNER_TRAIT)).values())
    if nova and nova.aggregates:
        hosts = _states_of(
            cloud, (u for u, found in nova.hypervisors.items() if not found.bare_metal)
        )
        known = [aggregate.uuid for aggregate in nova.aggregates]
        cloud = cloud.with_states(source.with_aggregates(hosts, known).values())
    return cloud.with_states(source.with_traits(_states_of(cloud, ironic.nodes)).values())


def read_whole_trees(source: Source, cloud: Cloud, roots: Iterable[str]) -> Cloud:
    """With every trait and aggregate of these trees, as an undo file needs them."""
    trees = _states_of(cloud, cloud.topology.with_descendants(roots))
    return cloud.with_states(source.with_aggregates(source.with_traits(trees)).values())


def _states_of(cloud: Cloud, uuids: Iterable[str]) -> States:
    return {uuid: cloud.states[uuid] for uuid in uuids if uuid in cloud.states}


def read_again(source: Source, cloud: Cloud, uuids: Set[str]) -> Cloud:
    """With these providers as they are now: changed, new or gone. Consumers stay as they were."""
    if not uuids:
        return cloud
    fresh = source.read_states(found for found in source.list_providers() if found.uuid in uuids)
    return cloud.with_states(fresh.values()).without(uuids - fresh.keys())


def read_nova(nova: Nova, runner: Runner, cloud: Cloud, compute_nodes: Set[str]) -> NovaView:
    """Call it after ``read_trees``, so that Nova knows whatever had a claim by then."""
    known = {found.uuid: found for found in hypervisors.list_hypervisors(nova)}
    view = NovaView(cloud.topology, known, compute_nodes=compute_nodes)
    # A whole page of unmapped hosts ends the list early, and one may have been mapped since.
    unlisted = view.abandoned & cloud.states.keys() if known else ()
    known = known | look_for_hypervisors(nova, runner, [cloud.topology[uuid] for uuid in unlisted])
    listed = {}
    with runner.progress("Reading servers", len(cloud.consumers)) as advance:
        for server in servers.list_servers(nova):
            if server.uuid in cloud.consumers and server.uuid not in listed:
                advance()
            listed[server.uuid] = server
    history, aggregates = (*servers.list_migrations(nova),), (*hypervisors.list_aggregates(nova),)
    is_admin = servers.is_admin(nova)
    view = NovaView(cloud.topology, known, listed, history, aggregates, is_admin, compute_nodes)
    view = replace(view, unmapped=look_for_unmapped(nova, runner, view, cloud.states))
    # Only a warning depends on the release.
    with contextlib.suppress(PlacementError):
        view = replace(view, release=Release.of(nova.highest_version()))
    return view


def read_broken_groups(nova: Nova, runner: Runner, view: NovaView) -> list[BrokenGroup]:
    """The list of servers is read over minutes, so the members of such a group are read again.

    A member that is moving does not count, since it may be on its way to mend the group.
    """
    listed = list(broken_groups(groups.list_groups(nova), view.servers))
    members = {one.uuid for found in listed for some in found.members.values() for one in some}
    now = runner.read("Checking groups", members, lambda uuid: servers.find_server(nova, uuid))
    settled = {uuid: one for uuid, one in now.items() if one and one.status not in MOVING_STATUSES}
    return list(broken_groups((found.group for found in listed), settled))


def look_for_hypervisors(
    nova: Nova, runner: Runner, roots: Sequence[Provider]
) -> dict[str, Hypervisor]:
    """By UUID, those that have the UUID of one of ``roots`` or, failing that, its name."""

    def look(root: Provider) -> list[Hypervisor]:
        if found := hypervisors.find_hypervisor(nova, root.uuid):
            return [found]
        return hypervisors.hypervisors_named(nova, root.name) if root.name else []

    looked = runner.read("Looking for hypervisors", roots, look)
    return {found.uuid: found for some in looked.values() for found in some}


def look_for_unmapped(nova: Nova, runner: Runner, view: NovaView, uuids: Iterable[str]) -> set[str]:
    """Those of these providers that have no hypervisor only because their host is not mapped."""
    roots = sorted(view.abandoned.intersection(uuids))
    mapped = {hypervisor.host for hypervisor in view.hypervisors.values()}
    # A compute node can outlive its service, and is then a dead host's.
    if not (roots and unmapped.may_have_unmapped_hosts(nova, mapped)):
        return set()
    found = runner.read("Looking for new hosts", roots, partial(unmapped.is_unmapped, nova))
    return {uuid for uuid, is_unmapped in found.items() if is_unmapped}


def read_ironic(ironic: Ironic) -> IronicView:
    nodes = {node.uuid: node for node in ironic.nodes()}
    return IronicView(nodes, consulted=True, shows_all=ironic.shows_all_nodes())


def client_with_types(api: Client, consumer: str) -> Client:
    """A client that shows consumers' types if the service has them, even past a pinned version.

    Without its type, another service's consumer looks just like a leak.
    """
    if api.supports(Since.CONSUMER_TYPES):
        return api
    typed = api.at(Since.CONSUMER_TYPES)
    try:
        typed.allocations.get(consumer)
    except HTTPError as error:
        # Only Placement's own refusal names its highest version.
        if error.http_status != 406 or error.max_version is None:
            raise
        return api
    return typed
