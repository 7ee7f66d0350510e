"""Reads a whole cloud once, for the questions that need all of it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from osc_placement.api import Consumer, Share
from osc_placement.api.models import SHARING_TRAIT, Amounts
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Context
from osc_placement.sources.live import LiveSource
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.second_look import reconciled
from osc_placement.sources.source import Source


def read_whole(
    source: Source, context: Context, *, every_aggregate: bool = False, with_servers: bool = False
) -> MemorySource:
    """Its consumers may lack their owners and types.

    It takes two requests a provider, and one for each trait in use and each aggregate of Nova's or
    of a pool's. Finding ``every_aggregate`` takes a third for each provider instead.
    ``with_servers`` reads Nova's servers too, and makes sure that the claims are of their moment.
    """
    if isinstance(source, MemorySource):
        return MemorySource(source.cloud, source.version, context, lambda: source.settings)
    states = source.with_traits(source.holdings(source.providers))
    wanted = None
    if not every_aggregate:
        pools = {uuid: state for uuid, state in states.items() if SHARING_TRAIT in state.traits}
        shared = (state.aggregates for state in source.with_aggregates(pools).values())
        wanted = set(context.aggregates or ()).union(*shared)
    states = source.with_aggregates(states, wanted)
    consumers = _consumers({uuid: state.shares for uuid, state in states.items()})
    cloud = Cloud(consumers=consumers, traits=source.known_traits).with_states(states.values())
    cloud = replace(cloud, resource_classes=source.list_classes())
    if with_servers and isinstance(source, LiveSource):
        cloud = reconciled(cloud, source, context)
    return MemorySource(cloud, source.version, context, lambda: source.settings)


def read_consumers(source: Source) -> Mapping[str, Consumer]:
    """Only the consumers, at one request a provider. They too may lack their owners."""
    if isinstance(source, MemorySource):
        return source.cloud.consumers
    return _consumers(source.read_shares(provider.uuid for provider in source.providers))


def _consumers(shares: Mapping[str, Mapping[str, Share]]) -> dict[str, Consumer]:
    claims: dict[str, dict[str, Amounts]] = defaultdict(dict)
    for uuid, its in shares.items():
        for consumer, share in its.items():
            claims[consumer][uuid] = share.resources
    return {uuid: Consumer(uuid, claim) for uuid, claim in claims.items()}
