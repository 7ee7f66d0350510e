"""Supposes another cloud: other values, more hosts, shared disks, or hosts that take nothing.

Names are looked up in the real cloud, before the long read. Only the copy in memory is changed.
"""

import dataclasses
from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from osc_placement.api import InvalidInput, Inventory
from osc_placement.api.identifiers import as_uuid
from osc_placement.asking.hosts import hosts_matching
from osc_placement.model import lookup
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import LeftOut
from osc_placement.model.fleet import Fleet
from osc_placement.model.inventories import amended
from osc_placement.model.phrases import either, refusal, suggestion
from osc_placement.model.shared_disk import with_shared_disk
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.source import Source
from osc_placement.sources.whole import read_whole

_MOST_COPIES = 10_000
_EVERY_HOST = "all"
_FIELDS = [field.name for field in dataclasses.fields(Inventory)]


class SupposedValue(NamedTuple):
    """One field of one class's inventory, wherever the class is."""

    resource_class: str
    field: str
    value: float

    def __str__(self) -> str:
        return f"{self.resource_class}:{self.field}={self.value}"


@dataclass(frozen=True)
class WhatIfs:
    """As the user gave them."""

    #: Patterns for the names of hosts that take nothing more.
    exclude: Sequence[str] = ()
    #: Each is a host's name, and how many more like it there are.
    add_like: Sequence[tuple[str, int]] = ()
    #: Each is an aggregate whose hosts report one and the same disk, or "all".
    shared_disk: Sequence[str] = ()
    suppose: Sequence[SupposedValue] = ()

    def __bool__(self) -> bool:
        return bool(self.exclude or self.add_like or self.shared_disk or self.suppose)


NO_WHAT_IFS = WhatIfs()


class Supposition:
    """What-ifs whose names have been found in one cloud."""

    def __init__(self, source: Source, what_ifs: WhatIfs) -> None:
        self._source, self.what_ifs = source, what_ifs
        self._copies = [(self._original(name, count), count) for name, count in what_ifs.add_like]
        self._disks = [(name, self._hosts_of_disk(name)) for name in what_ifs.shared_disk]
        #: Real hosts only, although a copy's name matches whatever its original's does.
        self.excluded = hosts_matching(source, "--exclude", what_ifs.exclude)
        self._check_values()

    def insist_on_any_of(self, roots: Collection[str]) -> None:
        """An answer about no host at all would read like one about an empty cloud."""
        if roots and self.excluded.issuperset(roots) and not self._copies:
            raise InvalidInput("--exclude leaves out every host that was asked about.")

    def read_whole(
        self, *, every_aggregate: bool = False, asks_nova: bool = True, with_servers: bool = False
    ) -> MemorySource:
        """The whole supposed cloud. The excluded hosts are still in it."""
        source = self._source
        # This comes first, so that a bad nova.conf is refused before the long read.
        settings = source.settings
        context = source.context if asks_nova else LeftOut()
        real = read_whole(
            source, context, every_aggregate=every_aggregate, with_servers=with_servers
        )
        fleet = self.with_values_and_copies(Fleet(real.cloud, context, settings))
        return MemorySource.of(self._with_shared_disks(fleet), real.version)

    def with_values_and_copies(self, fleet: Fleet) -> Fleet:
        """The part of it that could be made real, and so could be saved as a snapshot."""
        if self.what_ifs.suppose:
            fleet = fleet.with_cloud(_with_values(fleet.cloud, self.what_ifs.suppose))
            fleet = _with_ratios_by_cell(fleet, self.what_ifs.suppose)
        for root, count in self._copies:
            fleet = fleet.with_copies(root, count)
        return fleet

    def _with_shared_disks(self, fleet: Fleet) -> Fleet:
        for name, real_hosts in self._disks:
            cloud, hosts = fleet.cloud, with_their_copies(fleet.cloud, real_hosts)
            if any(hosts & disks.keys() for disks in cloud.stand_ins.values()):
                raise refusal("--shared-disk", name, "one of its hosts already shares another disk")
            if (shared := with_shared_disk(cloud, hosts, f"shared disk ({name})")) is cloud:
                raise InvalidInput(f"No host of --shared-disk {name!r} reports a disk of its own.")
            fleet = fleet.with_cloud(shared)
        return fleet

    def _original(self, name: str, count: int) -> str:
        given, topology = f"{name}={count}", self._source.topology
        if not isinstance(count, int) or not 1 <= count <= _MOST_COPIES:
            raise refusal("--add-like", given, f"the count must be from 1 to {_MOST_COPIES:,}")
        host = lookup.find_provider(topology, self._source.context, name)
        if host.uuid not in topology.hosts:
            raise refusal("--add-like", given, f"{host.name} is a pool or a child, not a host")
        return host.uuid

    def _hosts_of_disk(self, name: str) -> set[str]:
        source = self._source
        if not name:
            raise refusal("--shared-disk", name, "it is empty")
        if name == _EVERY_HOST:
            return set(source.topology.hosts)
        if not as_uuid(uuid := lookup.aggregate_uuid(source.context, name)):
            raise refusal("--shared-disk", name, "it is not a UUID")
        roots = map(source.topology.root_of, source.in_any((uuid,)))
        return set(roots) & set(source.topology.hosts)

    def _check_values(self) -> None:
        if not self.what_ifs.suppose:
            return
        known = self._source.list_classes()
        values: dict[tuple[str, str], float] = {}
        for given in self.what_ifs.suppose:
            name, field, value = given
            is_ratio = field == "allocation_ratio"
            if field not in _FIELDS:
                raise refusal("--suppose", str(given), f"the field must be {either(_FIELDS)}")
            if not isinstance(value, int | float if is_ratio else int):
                kind = "a number" if is_ratio else "a whole number"
                raise refusal("--suppose", str(given), f"the value must be {kind}")
            if (name, field) in values and values[name, field] != value:
                why = f"it was already given as {values[name, field]}"
                raise refusal("--suppose", str(given), why)
            values[name, field] = value
            if name not in known:
                why = f"there is no class {name}{suggestion(name, known)}"
                raise refusal("--suppose", str(given), why)


def with_their_copies(cloud: Cloud, providers: Collection[str]) -> set[str]:
    """A supposed copy is selected whenever its original is."""
    copies = {copy for copy, original in cloud.originals.items() if original in providers}
    return {*providers, *copies}


def without(whole: MemorySource, roots: Set[str]) -> MemorySource:
    return MemorySource.of(whole.fleet.without(roots), whole.version) if roots else whole


def _with_ratios_by_cell(fleet: Fleet, values: Sequence[SupposedValue]) -> Fleet:
    """Nova applies a host's ratios to each of its NUMA cells too."""
    ratios = {one.resource_class: one.value for one in values if one.field == "allocation_ratio"}
    if not (ratios and fleet.context.layouts):
        return fleet
    return fleet.with_layouts(
        replace(
            layout,
            cpu_ratio=ratios.get("VCPU", layout.cpu_ratio),
            ram_ratio=ratios.get("MEMORY_MB", layout.ram_ratio),
        )
        for layout in fleet.context.layouts.values()
    )


def _with_values(cloud: Cloud, values: Sequence[SupposedValue]) -> Cloud:
    by_class: dict[str, list[SupposedValue]] = {}
    for given in values:
        by_class.setdefault(given.resource_class, []).append(given)
    for name, some in by_class.items():
        fields, changed = {given.field: given.value for given in some}, []
        for state in cloud.states.values():
            if name not in state.inventories:
                continue
            inventory = amended(state.inventories[name], fields)
            if fault := inventory.fault():
                raise refusal("--suppose", str(some[-1]), f"on {state.provider.name}, {fault}")
            changed.append(replace(state, inventories={**state.inventories, name: inventory}))
        if not changed:
            raise refusal("--suppose", str(some[0]), f"no provider has {name}")
        cloud = cloud.with_states(changed)
    return cloud
