"""Reads a cloud for a snapshot, again and again until its parts fit together."""

from collections.abc import Iterator
from dataclasses import replace

from osc_placement.api import Consumer, InvalidInput
from osc_placement.api.identifiers import canonical
from osc_placement.api.names import CUSTOM_PREFIX
from osc_placement.model import widening
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Context
from osc_placement.model.phrases import some_of
from osc_placement.sources.live import LiveSource
from osc_placement.sources.reader import Needs, read_cloud, read_owners
from osc_placement.sources.second_look import reconciled

# A busy cloud never stands still. After these rounds it is enough that the parts fit together.
_ROUNDS_TO_SETTLE = 4
_MOST_ROUNDS = 12


def capture(source: LiveSource, context: Context | None = None) -> tuple[Cloud, list[str]]:
    """The cloud, and warnings. It takes about three requests a provider and one a consumer.

    With a ``context``, the claims are made to agree with its servers.
    """
    cloud, moving = _settled(source)
    if context:
        cloud = reconciled(cloud, source, context)
    traits, classes = source.list_traits(CUSTOM_PREFIX), source.list_classes()
    widened = widening.on_record(traits)
    real = widening.narrowed_states(cloud.states, widened).values()
    warnings = []
    if moving:
        warnings.append(
            f"{some_of(moving)} kept changing, so the newest writes there may be missing"
        )
    if real:
        warnings.append(
            f"an apply is under way or was cut short, and may have left the inventory of "
            f"{some_of(s.provider.name for s in real)} widened; the snapshot has the real values"
        )
    named = replace(cloud, consumers=_by_uuid(cloud), traits=traits, resource_classes=classes)
    return named.with_states(real), warnings


def _settled(source: LiveSource) -> tuple[Cloud, list[str]]:
    """Read again whatever moved. Also returns the names of the providers that still do."""
    cloud = Cloud()
    for round_number in range(1, _MOST_ROUNDS + 1):
        cloud = _read_round(source, cloud)
        broken, picture = _broken(cloud), source.picture
        moved = picture.follow(source.list_providers_anew())
        # A consumer that leaves a provider does not raise its generation, but they then disagree.
        torn = broken | {uuid for _, uuid in _disagreements(cloud)}
        picture.forget(torn)
        if not (moved or torn) or (round_number >= _ROUNDS_TO_SETTLE and not broken):
            known = {**cloud.topology, **picture.providers}
            return cloud, [known[uuid].name for uuid in moved | torn if uuid in known]
    raise InvalidInput("The service changes too fast for a snapshot that could be restored.")


def _read_round(source: LiveSource, before: Cloud) -> Cloud:
    cloud = read_cloud(source, Needs())
    cloud = replace(cloud, consumers={**before.consumers, **read_owners(source, cloud)})
    # One that no provider shows any more may have moved to a provider that was read before.
    again = source.read_consumers(sorted({uuid for uuid, _ in _disagreements(cloud)}))
    source.picture.consumers |= again
    consumers = {**cloud.consumers, **again}
    return replace(cloud, consumers={u: c for u, c in consumers.items() if c.allocations})


def _disagreements(cloud: Cloud) -> Iterator[tuple[str, str]]:
    """Each consumer and provider that were read with different ideas of their share."""
    for provider, state in cloud.states.items():
        for uuid, share in state.shares.items():
            consumer = cloud.consumers.get(uuid)
            if consumer is None or consumer.allocations.get(provider) != share.resources:
                yield uuid, provider
    for uuid, consumer in cloud.consumers.items():
        for provider in consumer.allocations:
            if provider not in cloud.states or uuid not in cloud.states[provider].shares:
                yield uuid, provider


def _broken(cloud: Cloud) -> set[str]:
    """The providers for want of which the snapshot could not be restored."""
    parents = {provider.parent_uuid for provider in cloud.topology.values()}
    return {uuid for uuid in parents if uuid and uuid not in cloud.states} | {
        uuid
        for consumer in cloud.consumers.values()
        for uuid, amounts in consumer.allocations.items()
        if uuid not in cloud.states or amounts.keys() - cloud.states[uuid].inventories.keys()
    }


def _by_uuid(cloud: Cloud) -> dict[str, Consumer]:
    by_uuid: dict[str, Consumer] = {}
    for spelling, consumer in cloud.consumers.items():
        if (uuid := canonical(spelling)) in by_uuid:
            raise InvalidInput(
                f"Consumer {uuid} is stored under two spellings, which a file cannot tell apart."
            )
        by_uuid[uuid] = consumer if uuid == spelling else replace(consumer, uuid=uuid)
    return by_uuid
