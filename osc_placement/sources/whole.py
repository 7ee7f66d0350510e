"""A whole cloud in memory, for the questions that need all of it."""

from dataclasses import replace

from osc_placement.model.context import Context
from osc_placement.sources.live import LiveSource
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.reader import Needs, read_cloud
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
    aggregates = None if every_aggregate else set(context.aggregates or ())
    cloud = read_cloud(source, Needs(aggregates=aggregates, pool_members=True))
    cloud = replace(cloud, traits=source.known_traits, resource_classes=source.list_classes())
    if with_servers and isinstance(source, LiveSource):
        cloud = reconciled(cloud, source, context)
    return MemorySource(cloud, source.version, context, lambda: source.settings)
