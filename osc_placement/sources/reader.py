"""The one reader of a whole cloud. It asks the service for whatever its picture lacks."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from osc_placement.api import BadRequest, Consumer, Forbidden, Share
from osc_placement.api.models import SHARING_TRAIT, Amounts
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.sources.live import LiveSource, read_state
from osc_placement.sources.picture import Picture
from osc_placement.sources.refreshing import refresh
from osc_placement.sources.source import Source, States

#: Shares by consumer UUID, by provider UUID.
Shares = Mapping[str, Mapping[str, Share]]

# Checking the picture of a large cloud takes more requests than reading so few providers.
_FEW_PROVIDERS = 50


@dataclass(frozen=True, kw_only=True)
class Needs:
    """Which parts of each provider a command needs. By default, all."""

    inventories: bool = True
    shares: bool = True
    #: The traits and the aggregates whose providers must be known. None stands for all.
    traits: Collection[str] | None = None
    aggregates: Collection[str] | None = None
    #: Whether the members of the pools' aggregates must be known too.
    pool_members: bool = False


ONLY_SHARES = Needs(inventories=False, traits=(), aggregates=())
ONLY_AGGREGATES = Needs(inventories=False, shares=False, traits=())


def read_cloud(source: Source, needs: Needs, only: Collection[str] | None = None) -> Cloud:
    """Every provider, or ``only`` these. The consumers are as the shares show them, with no owner.

    The result does not depend on what else the picture has, so a cache cannot change an answer.
    """
    if isinstance(source, LiveSource):
        states = _read_states(source, needs, only)
    else:
        wanted = (found for found in source.providers if only is None or found.uuid in only)
        states = source.read_states(wanted)
    shares = {uuid: state.shares for uuid, state in states.items()}
    return Cloud(consumers=consumers_in(shares)).with_states(states.values())


def consumers_in(shares: Shares) -> dict[str, Consumer]:
    claims: dict[str, dict[str, Amounts]] = defaultdict(dict)
    for provider, its_shares in shares.items():
        for consumer, share in its_shares.items():
            claims[consumer][provider] = share.resources
    return {uuid: Consumer(uuid, claim) for uuid, claim in claims.items()}


def read_owners(source: Source, cloud: Cloud) -> dict[str, Consumer]:
    """The cloud's consumers, each with its owner, its type and all that it holds anywhere.

    It takes a request for each consumer that the picture does not know as it is now.
    """
    if not isinstance(source, LiveSource):
        return source.read_consumers(cloud.consumers)
    picture = source.picture
    unknown = {
        consumer
        for provider, state in cloud.states.items()
        for consumer, share in state.shares.items()
        if not picture.knows_consumer(consumer, provider, share)
    }
    picture.consumers |= source.read_consumers(sorted(unknown))
    return {uuid: picture.consumers[uuid] for uuid in cloud.consumers}


def _read_states(source: LiveSource, needs: Needs, only: Collection[str] | None) -> States:
    if only is None or len(only) > _FEW_PROVIDERS or len(only) == len(source.providers):
        _start_from_the_cache(source)
    picture = source.picture
    if not picture.providers:
        picture.follow(source.providers)
    uuids = [uuid for uuid in picture.providers if only is None or uuid in only]

    if needs.inventories:
        _fill_inventories(source, uuids)
        uuids = [uuid for uuid in uuids if uuid in picture.inventories]
    if needs.shares:
        picture.shares |= source.read_shares(u for u in uuids if u not in picture.shares)
        uuids = [uuid for uuid in uuids if uuid in picture.shares]
    states = {uuid: _bare_state(picture, uuid, needs) for uuid in uuids}
    return _with_aggregates(source, _with_traits(source, states, needs), needs)


def _start_from_the_cache(source: LiveSource) -> None:
    earlier = source.cache.take() if source.cache else None
    if earlier is None:
        return
    # A policy may refuse one of the checks, and a class may go just before it is probed.
    with contextlib.suppress(BadRequest, Forbidden):
        refresh(earlier, source)
        source.picture = earlier


def _fill_inventories(source: LiveSource, uuids: Sequence[str]) -> None:
    """The shares are read with them, so that both are of one generation."""
    picture = source.picture
    unread = (picture.providers[uuid] for uuid in uuids if uuid not in picture.inventories)
    read = partial(read_state, source.api, is_whole=False)
    for provider, state in source.runner.read("Reading providers", unread, read).items():
        picture.inventories[provider.uuid] = state.inventories
        picture.shares[provider.uuid] = state.shares
        picture.generations[provider.uuid] = state.generation
        picture.is_project_usage_current = False


def _bare_state(picture: Picture, uuid: str, needs: Needs) -> ProviderState:
    return ProviderState(
        provider=picture.providers[uuid],
        inventories=picture.inventories[uuid] if needs.inventories else {},
        shares=picture.shares[uuid] if needs.shares else {},
        generation=picture.generations[uuid] if needs.inventories else None,
    )


def _with_traits(source: LiveSource, states: States, needs: Needs) -> States:
    if needs.traits is not None:
        return source.with_traits(states, needs.traits) if needs.traits else states
    known = source.picture.traits
    unread = {uuid: state for uuid, state in states.items() if uuid not in known}
    known |= {uuid: state.traits for uuid, state in source.with_traits(unread).items()}
    return {uuid: replace(state, traits=known[uuid]) for uuid, state in states.items()}


def _with_aggregates(source: LiveSource, states: States, needs: Needs) -> States:
    """A pool always gets all of its aggregates."""
    if needs.aggregates is None:
        # No request lists the aggregates, so only each provider can tell all of its own.
        known = source.picture.aggregates
        unread = {uuid: state for uuid, state in states.items() if uuid not in known}
        known |= {uuid: state.aggregates for uuid, state in source.with_aggregates(unread).items()}
        return {uuid: replace(state, aggregates=known[uuid]) for uuid, state in states.items()}
    pools = source.with_aggregates({u: s for u, s in states.items() if SHARING_TRAIT in s.traits})
    wanted = set(needs.aggregates)
    if needs.pool_members:
        wanted.update(uuid for pool in pools.values() for uuid in pool.aggregates)
    states = {**states, **pools}
    return source.with_aggregates(states, wanted) if wanted else states
