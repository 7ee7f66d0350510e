"""The source that answers from a ``Cloud`` in memory, such as a snapshot."""

import itertools
import uuid as uuids
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from osc_placement.api import (
    Consumer,
    InvalidInput,
    Provider,
    ProviderSummary,
    Request,
    RequestGroup,
    Share,
    Since,
    Usage,
    Version,
)
from osc_placement.api.versions import NEWEST
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.inventories import InventoryMap
from osc_placement.model.phrases import either, refusal
from osc_placement.model.settings import Settings
from osc_placement.snapshots.context import context_of
from osc_placement.snapshots.document import KEEP, read_document
from osc_placement.snapshots.overlay import load
from osc_placement.snapshots.provenance import UNKNOWN, Provenance
from osc_placement.snapshots.scalars import is_aggregate
from osc_placement.snapshots.text import FileText
from osc_placement.sources.parallel import Runner
from osc_placement.sources.source import Source, classes_of, guess, traits_of
from osc_placement.sources.summaries import Probe, usage_of


class MemorySource(Source):
    """Applies the service's rules to a whole ``Cloud``. It makes no request."""

    name = "the snapshot"
    # The installed os-traits may be older than the cloud's.
    knows_standard_names = False
    can_change = False

    def __init__(
        self,
        cloud: Cloud,
        version: Version = NEWEST,
        context: Context | None = None,
        read_settings: Callable[[], Settings] = Settings,
        *,
        provenance: Provenance = UNKNOWN,
    ) -> None:
        super().__init__(Runner(parallel=1), context, read_settings)
        self.cloud, self.version = cloud, version
        self.topology, self.links = cloud.topology, cloud.links
        self.stand_ins = cloud.stand_ins
        #: What the snapshot's file says of when and where it was taken.
        self.provenance = provenance

    @cached_property
    def known_usage(self) -> Mapping[str, Mapping[str, Usage]]:  # type: ignore[override]
        states = self.cloud.states.items()
        return {uuid: usage_of(state.inventories, state.usage) for uuid, state in states}

    @classmethod
    def of(cls, fleet: Fleet, version: Version = NEWEST) -> "MemorySource":
        source = cls(fleet.cloud, version, fleet.context, lambda: fleet.settings)
        # The same object, so that its indexes are built once.
        source.fleet = fleet
        return source

    @property
    def hosts(self) -> Sequence[str]:
        return self.cloud.hosts

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(self.cloud, self.context, self.settings)

    def list_providers(self, filters: RequestGroup | None = None) -> Sequence[Provider]:
        if filters is None:
            return list(self.topology.values())
        self._refuse_nonsense(filters)
        states = self.cloud.states.values()
        return [state.provider for state in states if self._meets(state, filters)]

    def list_traits(self, prefix: str = "") -> frozenset[str]:
        import os_traits

        known = self.cloud.traits.union(os_traits.get_traits())
        return frozenset(name for name in known if name.startswith(prefix))

    def list_classes(self) -> frozenset[str]:
        import os_resource_classes

        return self.cloud.resource_classes.union(os_resource_classes.STANDARDS)

    def read_states(self, providers: Iterable[Provider]) -> dict[str, ProviderState]:
        return {provider.uuid: self.cloud.states[provider.uuid] for provider in providers}

    def read_shares(self, uuids: Iterable[str]) -> dict[str, Mapping[str, Share]]:
        return {uuid: self.shares(uuid) for uuid in uuids}

    def read_consumers(self, uuids: Iterable[str]) -> dict[str, Consumer]:
        return {uuid: self.cloud.consumers.get(uuid) or Consumer(uuid, {}) for uuid in uuids}

    def read_summaries(
        self,
        uuids: Sequence[str],
        probe: Probe | None = None,
        *,
        classes: Sequence[str] = (),
        with_traits: bool = False,
    ) -> dict[str, ProviderSummary]:
        return {uuid: ProviderSummary(self.usages(uuid), (*self.traits(uuid),)) for uuid in uuids}

    def inventories(self, uuid: str) -> InventoryMap:
        return self.cloud.states[uuid].inventories

    def usages(self, uuid: str) -> Mapping[str, Usage]:
        return self.known_usage[uuid]

    def shares(self, uuid: str) -> Mapping[str, Share]:
        return self.cloud.states[uuid].shares

    def traits(self, uuid: str) -> Collection[str]:
        return self.cloud.states[uuid].traits

    def aggregates(self, uuid: str) -> Collection[str]:
        return self.cloud.states[uuid].aggregates

    def undefined_in(self, request: Request) -> list[str]:
        """The request's traits and classes that this cloud does not know, in order."""
        unknown = set(traits_of(request)) - self.known_traits
        return sorted(unknown | (set(classes_of(request)) - self.list_classes()))

    def _meets(self, state: ProviderState, filters: RequestGroup) -> bool:
        uuid, root_of = state.provider.uuid, self.topology.root_of
        return (
            all(state.takes(name, amount) for name, amount in filters.resources.items())
            and state.traits.issuperset(filters.required)
            and state.traits.isdisjoint(filters.forbidden)
            and state.aggregates.isdisjoint(filters.not_member_of)
            and not any(map(state.traits.isdisjoint, filters.any_of))
            and not any(map(state.aggregates.isdisjoint, filters.member_of))
            and (not filters.in_tree or root_of(filters.in_tree) == root_of(uuid))
        )

    def _refuse_nonsense(self, filters: RequestGroup) -> None:
        """As the service does, since an empty answer would hide a typing slip."""
        for noun, names, listing in (
            ("resource class", filters.resources, self.list_classes),
            ("trait", traits_of(Request({"": filters})), lambda: self.known_traits),
        ):
            for name in (name for name in names if name not in listing()):
                hint = (
                    f" Did you mean {either(close)}?" if (close := guess(name, listing())) else ""
                )
                raise InvalidInput(f"The snapshot has no {noun} {name}.{hint}")
        for uuid in itertools.chain(filters.not_member_of, *filters.member_of):
            if not is_aggregate(uuid):
                raise refusal("aggregate", uuid, "it is not a UUID")
        for name in (name for name, amount in filters.resources.items() if amount < 1):
            raise InvalidInput(f"The amount of {name} must be at least 1.")


class StoredCloud(NamedTuple):
    """The cloud in a file, and the version of the API whose facts the file has."""

    cloud: Cloud
    version: Version
    context: Context
    provenance: Provenance
    warnings: list[str]


def read_snapshot(name: str) -> StoredCloud:
    document = read_document(FileText.of_file(name))
    name, entries = document.text.name, document.consumers or ()
    if document.is_guarded:
        raise InvalidInput(f"{name} is an undo file, which lists only what a command changed.")
    # Where the file gives no UUID, the name decides one, so that answers repeat.
    names = (entry.name for entry in document.providers or () if entry.name and not entry.uuid)
    cloud = load(document, {key: str(uuids.uuid5(uuids.NAMESPACE_DNS, key)) for key in names})
    for entry in (entry for entry in entries if entry.allocations):
        for uuid, amounts in cloud.consumers[entry.uuid].allocations.items():
            for lacking in amounts.keys() - cloud.states[uuid].inventories.keys():
                why = f"provider {cloud.topology.name_of(uuid)} has no {lacking} inventory"
                raise document.text.refusal((*entry.place, "allocations"), why)
    version = Since.CONSUMER_TYPES.previous() if any(e.type is KEEP for e in entries) else NEWEST
    warnings = []
    if document.consumers is None:
        warnings.append(f"{name} has no consumers section, so every provider counts as empty")
    return StoredCloud(cloud, version, context_of(document), document.provenance, warnings)
