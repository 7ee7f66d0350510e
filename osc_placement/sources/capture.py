"""Reads all that a service stores, while others may be writing to it."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from osc_placement.api import Client, Consumer, InvalidInput, Provider, Since
from osc_placement.api.identifiers import canonical
from osc_placement.api.names import CUSTOM_PREFIX
from osc_placement.model import widening
from osc_placement.model.cloud import ProviderState, read_states
from osc_placement.model.phrases import some_of
from osc_placement.snapshots import PLAIN_FORMAT
from osc_placement.snapshots.writing import Plain, consumer_entry, provider_entry
from osc_placement.sources.parallel import Runner

# A busy cloud never stands still. After these rounds it is enough that the parts fit together.
_ROUNDS_TO_SETTLE = 4
_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Capture:
    document: Plain
    providers: int
    consumers: int
    warnings: list[str]


def capture(api: Client, runner: Runner) -> Capture:
    """On a quiet service: four requests, four a provider and one a consumer."""
    reader = _Reader(api, runner)
    moving = reader.settle()
    traits = set(api.traits.list(name=f"startswith:{CUSTOM_PREFIX}"))
    classes = set(api.resource_classes.list())
    widened = widening.on_record(traits)
    states = sorted(reader.states.values(), key=lambda state: state.provider.name)
    for index, state in enumerate(states):
        traits |= state.traits
        classes |= state.inventories.keys()
        real = widening.narrowed(state.inventories, widened.get(state.provider.uuid, ()))
        states[index] = dataclasses.replace(state, inventories=real)
    consumers = _in_order(reader.consumers.values())
    typed = api.supports(Since.CONSUMER_TYPES)
    document: Plain = {
        "format": PLAIN_FORMAT,
        "resource_classes": _custom(classes),
        "traits": _custom(name for name in traits if not widening.is_record(name)),
        "providers": (provider_entry(state) for state in states),
        "consumers": (consumer_entry(consumer, with_type=typed) for consumer in consumers),
    }
    warnings = []
    if moving:
        warnings.append(
            f"{some_of(moving)} kept changing, so the newest writes there may be missing"
        )
    if names := [state.provider.name for state in states if state.provider.uuid in widened]:
        warnings.append(
            f"an apply is under way or was cut short, and may have left the inventory of "
            f"{some_of(names)} widened; the snapshot has the real values"
        )
    return Capture(document, len(states), len(consumers), warnings)


class _Reader:
    def __init__(self, api: Client, runner: Runner) -> None:
        self._api, self._runner = api, runner
        self.states: dict[str, ProviderState] = {}
        self.consumers: dict[str, Consumer] = {}

    def settle(self) -> list[str]:
        """Read again whatever moved. Returns the names of the providers that still do."""
        listed = self._list()
        stale = set(listed)
        for round_number in range(1, _MOST_ROUNDS + 1):
            self._read(listed, stale)
            broken = self._broken()
            latest = self._list()
            stale = broken | self._moved(latest) | self._at_odds()
            if not stale or (round_number >= _ROUNDS_TO_SETTLE and not broken):
                known = listed | latest
                return [known[uuid].name for uuid in stale if uuid in known]
            listed = latest
        raise InvalidInput("The service changes too fast for a snapshot that could be restored.")

    def _list(self) -> dict[str, Provider]:
        return {provider.uuid: provider for provider in self._api.providers.list()}

    def _read(self, listed: Mapping[str, Provider], stale: set[str]) -> None:
        fresh = read_states(
            self._api, self._runner, (p for p in listed.values() if p.uuid in stale)
        )
        # Names and parents all come from one list, so no name is there twice and no tree loops.
        self.states = fresh | {
            uuid: dataclasses.replace(state, provider=listed[uuid])
            for uuid, state in self.states.items()
            if uuid in listed and uuid not in stale
        }
        unread = {
            uuid
            for state in fresh.values()
            for uuid, share in state.shares.items()
            if uuid not in self.consumers
            or self.consumers[uuid].generation != share.consumer_generation
        }
        unread.update(uuid for uuid, _ in self._disagreements())
        get = self._api.allocations.verbatim.get
        for uuid, consumer in self._runner.read("Reading consumers", sorted(unread), get).items():
            if consumer.allocations:
                self.consumers[uuid] = consumer
            else:
                self.consumers.pop(uuid, None)

    def _moved(self, latest: Mapping[str, Provider]) -> set[str]:
        return (self.states.keys() - latest.keys()) | {
            uuid
            for uuid, provider in latest.items()
            if (state := self.states.get(uuid)) is None
            or dataclasses.replace(state.provider, generation=state.generation or 0) != provider
            or state.generation is None
        }

    def _at_odds(self) -> set[str]:
        """A consumer that leaves a provider does not raise its generation, but shows here."""
        return {provider for _, provider in self._disagreements()}

    def _disagreements(self) -> Iterable[tuple[str, str]]:
        """Each consumer and provider that were read with different ideas of their share."""
        for provider, state in self.states.items():
            for uuid, share in state.shares.items():
                consumer = self.consumers.get(uuid)
                if consumer is None or consumer.allocations.get(provider) != share.resources:
                    yield uuid, provider
        for uuid, consumer in self.consumers.items():
            for provider in consumer.allocations:
                if provider not in self.states or uuid not in self.states[provider].shares:
                    yield uuid, provider

    def _broken(self) -> set[str]:
        """The providers for want of which the snapshot could not be restored."""
        parents = {state.provider.parent_uuid for state in self.states.values()}
        return {uuid for uuid in parents if uuid and uuid not in self.states} | {
            uuid
            for consumer in self.consumers.values()
            for uuid, amounts in consumer.allocations.items()
            if uuid not in self.states or amounts.keys() - self.states[uuid].inventories.keys()
        }


def _in_order(consumers: Iterable[Consumer]) -> list[Consumer]:
    by_uuid: dict[str, Consumer] = {}
    for consumer in consumers:
        uuid = canonical(consumer.uuid)
        if uuid in by_uuid:
            raise InvalidInput(
                f"Consumer {uuid} is stored under two spellings, which a file cannot tell apart."
            )
        by_uuid[uuid] = (
            consumer if uuid == consumer.uuid else dataclasses.replace(consumer, uuid=uuid)
        )
    return [by_uuid[uuid] for uuid in sorted(by_uuid)]


def _custom(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if name.startswith(CUSTOM_PREFIX))
