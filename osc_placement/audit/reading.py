"""Reads the lists that an audit starts from."""

import dataclasses
import datetime
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from osc_placement.api import BadRequest, Client, HTTPError, Provider, RequestGroup, Since
from osc_placement.api.models import SHARING_TRAIT, Amounts
from osc_placement.api.replies import date_in
from osc_placement.audit.evidence import Holdings, IronicView, Layout, NovaView
from osc_placement.model import widening
from osc_placement.model.cloud import ProviderState, read_states
from osc_placement.model.ownership import COMPUTE_TRAIT
from osc_placement.services import hypervisors, servers
from osc_placement.services.hypervisors import Hypervisor
from osc_placement.services.ironic import Ironic
from osc_placement.services.nova import Nova
from osc_placement.sources.parallel import Runner


@dataclass(frozen=True)
class Fleet:
    """Placement's side of the evidence. Keys are UUIDs."""

    layout: Layout
    #: Every provider of each tree that has a selected one.
    states: Mapping[str, ProviderState]
    #: All that each consumer of those providers holds, there or elsewhere.
    holdings: Mapping[str, Holdings]
    #: The sharing providers that have an aggregate in common with a host.
    shared_pools: frozenset[str] = frozenset()
    #: What an apply has on record as widened.
    widened: Mapping[str, Sequence[widening.Widening]] = field(default_factory=dict)


def read_fleet(
    api: Client, runner: Runner, everything: Sequence[Provider], selected: Collection[str]
) -> Fleet:
    listed = Layout({provider.uuid: provider for provider in everything})
    roots = {listed.root_of(uuid) for uuid in selected}
    states = read_states(api, runner, (p for p in everything if listed.root_of(p.uuid) in roots))
    # What was read of a tree whose root has gone since is void.
    states = {uuid: state for uuid, state in states.items() if listed.root_of(uuid) in states}
    others = [provider for provider in everything if listed.root_of(provider.uuid) not in roots]

    def having(trait: str) -> frozenset[str]:
        known = frozenset(uuid for uuid, state in states.items() if trait in state.traits)
        return known | _with_trait(api, trait) if others else known

    present = [*(state.provider for state in states.values()), *others]
    layout = Layout({p.uuid: p for p in present}, having(SHARING_TRAIT), having(COMPUTE_TRAIT))

    def has_partner(pool: str) -> bool:
        members = api.providers.list(RequestGroup(member_of=((*states[pool].aggregates,),)))
        return any(member.uuid not in layout.sharing for member in members)

    pools = [uuid for uuid in layout.sharing & states.keys() if states[uuid].aggregates]
    partnered = runner.read("Reading pools", pools, has_partner)
    shared = frozenset(pool for pool in partnered if partnered[pool])
    holdings = _read_holdings(api, runner, states, others)
    return Fleet(layout, states, holdings, shared, widening.read_records(api))


def read_again(api: Client, runner: Runner, fleet: Fleet, uuids: Collection[str]) -> Fleet:
    """With these providers as they are now: changed, new or gone. Holdings stay as they were."""
    if not uuids:
        return fleet
    present = [provider for provider in api.providers.list() if provider.uuid in uuids]
    fresh = read_states(api, runner, present)
    states = {uuid: state for uuid, state in fleet.states.items() if uuid not in uuids} | fresh
    providers = {uuid: p for uuid, p in fleet.layout.providers.items() if uuid not in uuids}
    providers |= {uuid: state.provider for uuid, state in fresh.items()}
    layout = dataclasses.replace(fleet.layout, providers=providers)
    return dataclasses.replace(fleet, layout=layout, states=states)


def read_nova(nova: Nova, runner: Runner, fleet: Fleet) -> NovaView:
    """Call it after ``read_fleet``, so that Nova knows whatever had a claim by then."""
    known = {found.uuid: found for found in hypervisors.list_hypervisors(nova)}
    # A whole page of unmapped hosts ends the list early, and one may have been mapped since.
    unlisted = NovaView(fleet.layout, known).abandoned & fleet.states.keys() if known else ()
    known |= look_for_hypervisors(nova, runner, [fleet.layout.providers[uuid] for uuid in unlisted])
    listed = {}
    with runner.progress("Reading servers", len(fleet.holdings)) as advance:
        for server in servers.list_servers(nova):
            if server.uuid in fleet.holdings and server.uuid not in listed:
                advance()
            listed[server.uuid] = server
    return NovaView(
        fleet.layout,
        known,
        listed,
        tuple(servers.list_migrations(nova)),
        tuple(hypervisors.list_aggregates(nova)),
        servers.is_admin(nova),
    )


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


def read_ironic(ironic: Ironic) -> IronicView:
    nodes = {node.uuid: node for node in ironic.nodes()}
    return IronicView(nodes, consulted=True, shows_all=ironic.shows_all_nodes())


def read_clock(api: Client) -> datetime.datetime:
    """The earlier of the service's time and ours, so that neither clock can age anything."""
    ours = datetime.datetime.now(datetime.UTC)
    return min(ours, date_in(api.request("GET", "/"), "Date") or ours)


def seeing_types(api: Client, consumer: str) -> Client:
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


def _with_trait(api: Client, trait: str) -> frozenset[str]:
    try:
        return frozenset(
            found.uuid for found in api.providers.list(RequestGroup(required=(trait,)))
        )
    except BadRequest:
        # The service is older than the trait.
        return frozenset()


def _read_holdings(
    api: Client, runner: Runner, states: Mapping[str, ProviderState], others: Sequence[Provider]
) -> Mapping[str, Holdings]:
    holdings: dict[str, dict[str, Amounts]] = defaultdict(dict)
    for uuid, state in states.items():
        for consumer, share in state.shares.items():
            holdings[consumer][uuid] = share.resources
    label = "Reading allocations elsewhere"
    # Either way gives the rest, so take the one with fewer requests.
    if len(holdings) < len(others):
        consumers = runner.read(label, holdings, api.allocations.verbatim.get)
        return {uuid: consumer.allocations for uuid, consumer in consumers.items()}
    elsewhere = runner.read(label, (other.uuid for other in others), api.allocations.on_provider)
    for uuid, shares in elsewhere.items():
        for consumer in shares.value.keys() & holdings.keys():
            holdings[consumer][uuid] = shares.value[consumer].resources
    return dict(holdings)
