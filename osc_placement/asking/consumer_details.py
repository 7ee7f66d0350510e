"""Without Nova, only its type tells that a consumer is another service's, or a migration.

A whole read of the service has neither types nor owners, and they take a request a consumer.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import TypeVar

from osc_placement.model.fleet import Fleet
from osc_placement.model.ownership import is_foreign
from osc_placement.planning.plans import Drain
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.source import Source

D = TypeVar("D", bound=Drain)


def with_details_on(roots: Iterable[str], fleet: Fleet, source: Source) -> Fleet:
    """With the types and the projects of these hosts' consumers, where a plan needs them."""
    if not _lacks_details(fleet, source):
        return fleet
    holders = {consumer.uuid for root in roots for consumer in fleet.host(root).consumers}
    return _with_details(holders, fleet, source)


def plan_with_details(
    plan: Callable[[Fleet], D], roots: Iterable[str], fleet: Fleet, source: Source
) -> tuple[D, Fleet]:
    """For a plan that chooses among the consumers of these hosts.

    Only the chosen ones are read, unless one of those turns out not to be a server.
    """
    found = plan(fleet)
    if not _lacks_details(fleet, source):
        return found, fleet
    chosen = {move.consumer for move in found.moves}
    detailed = _with_details(chosen, fleet, source).cloud.consumers
    if any(is_foreign(detailed[u]) or detailed[u].consumer_type == "MIGRATION" for u in chosen):
        fleet = with_details_on(roots, fleet, source)
        found = plan(fleet)
    return found, fleet


def _lacks_details(fleet: Fleet, source: Source) -> bool:
    return not isinstance(source, MemorySource) and fleet.context.servers is None


def _with_details(uuids: Collection[str], fleet: Fleet, source: Source) -> Fleet:
    cloud = fleet.cloud
    # One that has been read has a project.
    unread = [uuid for uuid in uuids if cloud.consumers[uuid].project_id is None]
    detailed = {
        uuid: replace(
            cloud.consumers[uuid], consumer_type=found.consumer_type, project_id=found.project_id
        )
        for uuid, found in source.read_consumers(unread).items()
    }
    return fleet.with_cloud(replace(cloud, consumers={**cloud.consumers, **detailed}))
