"""A host, as Placement and Nova see it together. Nothing else works out these facts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING

from osc_placement.api import Consumer
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.cloud import ProviderState
from osc_placement.model.image_properties import as_nova_compares
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.numa.usage import emptied
from osc_placement.model.ownership import is_cpu_feature, is_node
from osc_placement.model.records import Aggregate, Hypervisor, Server, ServerGroup

if TYPE_CHECKING:
    from osc_placement.model.fleet import Fleet

_ARCHITECTURE_TRAIT = "HW_ARCH_"


class Host:
    """One provider tree of a fleet, by its root's UUID.

    It is a view: each fact is looked up when it is asked for. So a host of a live cloud costs
    only the requests that are needed, and a host of a moved fleet shows the moves.
    """

    def __init__(self, fleet: "Fleet", uuid: str) -> None:
        self.fleet, self.uuid = fleet, uuid

    @property
    def name(self) -> str:
        return self.fleet.topology.name_of(self.uuid)

    @cached_property
    def hypervisor(self) -> Hypervisor | None:
        """None if Nova has none with this UUID, or if Nova cannot be seen."""
        return (self.fleet.context.hypervisors or {}).get(self.uuid)

    @property
    def service(self) -> str | None:
        """The host of its nova-compute, which is the name that Nova's commands and groups use."""
        return self.hypervisor.host if self.hypervisor else None

    @property
    def aggregates(self) -> Sequence[Aggregate]:
        """As Nova has them. Placement's copy can differ."""
        return self.fleet.context.aggregates_of(self.service) if self.service else ()

    @cached_property
    def metadata(self) -> Mapping[str, Set[str]]:
        """The properties of its aggregates. Nova reads each value as a list with commas."""
        values: dict[str, set[str]] = defaultdict(set)
        for aggregate in self.aggregates:
            for key, value in aggregate.metadata.items():
                values[key].update(part.strip() for part in value.split(","))
        return dict(values)

    @cached_property
    def zone(self) -> str | None:
        """None if that is not known."""
        if self.hypervisor is None or self.fleet.context.aggregates is None:
            return None
        zones = [aggregate.zone for aggregate in self.aggregates if aggregate.zone]
        return min(zones) if zones else self.fleet.settings.default_zone

    @property
    def is_bare_metal(self) -> bool:
        if self.hypervisor and self.hypervisor.bare_metal:
            return True
        return self.uuid in self.fleet.topology and is_node(self.fleet.topology[self.uuid])

    @property
    def is_down(self) -> bool:
        return self.hypervisor is not None and not self.hypervisor.up

    @property
    def is_disabled(self) -> bool:
        """In Nova or in Placement. Either one keeps new servers away."""
        if self.hypervisor and not self.hypervisor.enabled:
            return True
        return DISABLED_TRAIT in self.traits

    @property
    def is_offline(self) -> bool:
        return self.is_down or self.is_disabled

    @property
    def is_usable(self) -> bool:
        """Whether a server could be sent here. Nova sends none to a host that it does not know."""
        is_stranger = self.hypervisor is None and self.fleet.context.hypervisors is not None
        return not (is_stranger or self.is_offline)

    @property
    def traits(self) -> frozenset[str]:
        """Those of its root. There are none if its state was not read."""
        state = self.fleet.cloud.states.get(self.uuid)
        return state.traits if state else frozenset()

    @cached_property
    def cpu_features(self) -> frozenset[str]:
        return frozenset(filter(is_cpu_feature, self.traits))

    @cached_property
    def architecture(self) -> str | None:
        """That of its CPU, as an image would name it. None if that is not known."""
        # Nova makes the trait from the hypervisor's report, which a live cloud has at hand.
        name = self.hypervisor.architecture if self.hypervisor else None
        if name is None:
            traits = [trait for trait in self.traits if trait.startswith(_ARCHITECTURE_TRAIT)]
            name = traits[0].removeprefix(_ARCHITECTURE_TRAIT) if len(traits) == 1 else None
        return as_nova_compares("hw_architecture", name) if name else None

    @property
    def layout(self) -> Layout | None:
        """None without layouts, and where no database has a row for it."""
        layouts = self.fleet.context.layouts
        return None if layouts is None else layouts.get(self.uuid)

    @property
    def known_layout(self) -> Layout | None:
        """None also where its row could not be read."""
        layout = self.layout
        return layout if layout and not layout.fault else None

    @property
    def empty_layout(self) -> Layout | None:
        """Its layout as it would be with no server on it."""
        if (layout := self.layout) is None:
            return None
        held = self.fleet.context.footprints or {}
        return emptied(layout, [held[one.uuid] for one in self.servers if one.uuid in held])

    @property
    def servers(self) -> Sequence[Server]:
        """Each server that Nova's records put here. This needs the list of all servers."""
        return self.fleet.servers_by_host.get(self.uuid, ())

    @property
    def busy_servers(self) -> Sequence[Server]:
        """The servers that are not at rest, among those that are here or on their way here."""
        # One that a plan has moved since has a new record, and is at rest.
        now = self.fleet.context.servers or {}
        listed = self.fleet.busy_servers_by_host.get(self.uuid, ())
        return [server for server in listed if now.get(server.uuid) is server]

    @property
    def arriving(self) -> Sequence[Server]:
        """The servers that are on their way here, which Nova's records do not put here yet."""
        if not (busy := self.busy_servers):
            return ()
        here = {server.uuid for server in self.servers}
        return [server for server in busy if server.uuid not in here]

    @property
    def consumers(self) -> list[Consumer]:
        """Each consumer that holds a share of its tree, in the order of their UUIDs."""
        cloud = self.fleet.cloud
        tree = cloud.topology.trees[self.uuid]
        uuids = {consumer for provider in tree for consumer in cloud.states[provider].shares}
        return [cloud.consumers[uuid] for uuid in sorted(uuids)]

    def capacity(self, resource_class: str) -> int:
        """Summed over its tree, as ``used`` is."""
        return sum(
            state.inventories[resource_class].capacity for state in self._with(resource_class)
        )

    def used(self, resource_class: str) -> int:
        return sum(state.usage[resource_class] for state in self._with(resource_class))

    def _with(self, resource_class: str) -> list[ProviderState]:
        cloud = self.fleet.cloud
        own = (uuid for uuid in cloud.topology.trees[self.uuid] if uuid not in cloud.topology.pools)
        states = map(cloud.states.__getitem__, own)
        return [state for state in states if resource_class in state.inventories]

    def members_of(self, group: ServerGroup) -> dict[str, str]:
        """The names, by UUID, of the group's servers that are here or may be arriving."""
        return dict(self.fleet.whereabouts(group.members).possible.get(self.service or "", {}))
