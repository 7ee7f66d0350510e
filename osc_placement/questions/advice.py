"""Remedies for a host that does not match, each addressed to the service that owns the fact.

An edit in Placement of what Nova or Ironic decides is undone within a minute, or stays as drift.
"""

from osc_placement.api import Inventory, Usage
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.model import ownership
from osc_placement.model.context import Context
from osc_placement.model.failures import if_available
from osc_placement.model.phrases import Words
from osc_placement.model.records import Hypervisor
from osc_placement.model.remedy import Remedy, is_plain, openstack, ours
from osc_placement.scheduler import segments
from osc_placement.sources.source import Source

# Changing one of these changes what the provider is.
_DEFINING_TRAITS = (SHARING_TRAIT, ownership.ONE_TIME_USE_TRAIT)
_OF_NEUTRON = ("CUSTOM_PHYSNET_", "CUSTOM_VNIC_TYPE_")


class Advisor:
    """Chooses the remedy for one fact about one provider. Without Nova's word it is less exact."""

    def __init__(self, source: Source, context: Context) -> None:
        self._source, self._topology, self._context = source, source.topology, context

    def on_trait(self, uuid: str, trait: str, *, add: bool) -> Remedy:
        verb, condition = ("add", "If it qualifies") if add else ("remove", "If it should not")
        is_node, is_nova_host = self._is_node(uuid), self._is_nova_host(uuid)
        if trait in _DEFINING_TRAITS:
            return Remedy("That trait says what kind of provider it is, so change the request.")
        if trait.startswith(_OF_NEUTRON):
            return Remedy("Neutron's agent on the host sets that, by its bridges or its devices.")
        if add and trait == ownership.OWNER_TRAIT and self._hypervisor(uuid):
            advice = "Nova puts it on each of its hosts. Unless this one runs a Nova before 34"
            return self._edit(advice, "trait add", uuid, "--trait", trait)
        if ownership.is_set_by_nova(trait) and (is_node or is_nova_host):
            return Remedy("nova-compute decides that trait, by its driver and its nova.conf.")
        if is_node:
            advice = f"{condition}, tell Ironic, with credentials that see the node"
            return openstack(f"baremetal node {verb} trait", uuid, trait, advice=advice)
        if is_nova_host and ownership.is_cpu_feature(trait):
            return Remedy("nova-compute reports that trait, from the host's CPU and its cpu_mode.")
        return self._edit(condition, f"trait {verb}", uuid, "--trait", trait)

    def on_disabled(self, uuid: str) -> Remedy:
        hypervisor = self._hypervisor(uuid)
        host = hypervisor.host if hypervisor else self._topology.name_of(uuid)
        if not is_plain(host) or (hypervisor is None and self._is_node(uuid)):
            advice = "Enable the compute service that manages it. To find that"
            return openstack("compute service list --service nova-compute", advice=advice)
        guess = "" if hypervisor else ", whose host usually has the same name"
        advice = f"Enable its compute service{guess}"
        return openstack("compute service set --enable", host, "nova-compute", advice=advice)

    def on_aggregate(self, uuid: str, aggregate: str, *, add: bool) -> Remedy:
        verb, condition = ("add", "If it should be") if add else ("remove", "If it should not be")
        here = self._edit(condition, f"aggregate {verb}", uuid, "--aggregate", aggregate)
        # Nova mirrors its aggregates only to a host that is one hypervisor.
        if self._is_node(uuid) or not self._is_nova_host(uuid):
            return here
        hypervisor = self._hypervisor(uuid)
        aggregates = if_available(lambda: self._context.aggregates) if hypervisor else None
        if hypervisor is None or aggregates is None:
            return openstack(
                "aggregate list --long",
                advice="If that is one of Nova's aggregates, change it there, since an edit in "
                "Placement alone makes drift. To see them",
            )
        found, host = aggregates.get(aggregate), hypervisor.host
        if found is None or (host in found.hosts) == add:
            return here
        if found.name.startswith(segments.AGGREGATE_NAME):
            return Remedy("That is a routed segment. Neutron puts in it the hosts that reach it.")
        zones = {other.zone for other in aggregates.values() if host in other.hosts} - {None}
        if found.zone and (self._source.shares(uuid) or (add and zones - {found.zone})):
            return openstack(
                f"aggregate show {found.id}",
                advice="That aggregate is an availability zone, and Nova changes a host's zone "
                "only while it is empty and in no other. To see it",
            )
        advice = f"It is Nova's aggregate. {condition}"
        return openstack(f"aggregate {verb} host {found.id}", host, advice=advice)

    def on_reservation(
        self, uuid: str, name: str, inventory: Inventory, usage: Usage
    ) -> tuple[str, Remedy]:
        """Why a class is wholly reserved, as the end of a sentence, and what to do about it."""
        if ownership.ONE_TIME_USE_TRAIT in self._source.traits(uuid):
            state = "is in use" if usage.used else "waits to be wiped"
            advice = "Once its server is gone, wipe it. Only then may its reservation be lifted."
            return f", since it is a one-time-use device that {state}", Remedy(advice)
        if self._is_node(uuid):
            why = "deployed" if usage.used else "in maintenance, or otherwise not available"
            advice = "Nova frees it once Ironic has it available"
            return f", since the node is {why}", openstack(
                "baremetal node show", uuid, advice=advice
            )
        if usage.used >= inventory.total:
            advice = "Nothing more fits until its consumers are gone."
            return ", and all of it is in use", Remedy(advice)
        lifting = self.on_field("If it may be used", uuid, name, "reserved", 0)
        return "", lifting or Remedy(f"{self._lower_reserved(uuid, name)}.")

    def on_small_capacity(self, uuid: str, name: str, amount: int, inventory: Inventory) -> Remedy:
        """For an amount that would not fit even if the provider were empty."""
        if inventory.reserved and int(inventory.total * inventory.allocation_ratio) >= amount:
            return Remedy(f"{self._lower_reserved(uuid, name)}, or ask for less.")
        options = ownership.nova_options(name)
        if not self._is_reported(uuid):
            return Remedy("Ask for less, or raise the allocation_ratio.")
        if options and amount <= inventory.max_unit:
            return Remedy(f"Ask for less, or raise {options[1]} in that host's nova.conf.")
        return Remedy("Ask for less.")

    def on_field(
        self, advice: Words, uuid: str, name: str, field: str, value: int
    ) -> Remedy | None:
        """The command that sets an inventory's field; None where a service would set it back."""
        update = self._edit(
            advice, "inventory update", uuid, "--resource", f"{name}:{field}={value}"
        )
        return None if self._is_reported(uuid) else update

    def _lower_reserved(self, uuid: str, name: str) -> str:
        if not self._is_reported(uuid):
            return "Lower what is reserved"
        if options := ownership.nova_options(name):
            return f"Lower {options[0]} in that host's nova.conf"
        return "Lower what is reserved in the settings of the service that reports it"

    def _hypervisor(self, uuid: str) -> Hypervisor | None:
        return if_available(lambda: self._context.hypervisor(uuid))

    def _is_node(self, uuid: str) -> bool:
        return ownership.is_node(self._topology[uuid])

    def _is_nova_host(self, uuid: str) -> bool:
        return ownership.is_nova_host(self._source.traits(uuid))

    def _is_reported(self, uuid: str) -> bool:
        """Whether Nova, or an agent on Nova's host, rewrites the provider's inventory."""
        root = self._topology.root_of(uuid)
        return self._is_node(root) or self._is_nova_host(root)

    def _edit(self, advice: Words, verb: str, uuid: str, *options: str) -> Remedy:
        return ours(f"resource provider {verb}", self._topology[uuid], *options, advice=advice)
