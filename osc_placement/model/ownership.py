"""Which service decides a fact about a provider, and so would undo an edit in Placement."""

from collections.abc import Collection

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.api.names import CUSTOM_PREFIX

#: nova-compute puts it on each root that it reports.
COMPUTE_TRAIT = "COMPUTE_NODE"
#: The same, from Nova 34, whose scheduler asks for it.
OWNER_TRAIT = "OWNER_NOVA"
#: Nova reserves such a device when a server takes it. The operator frees it after wiping it.
ONE_TIME_USE_TRAIT = "HW_PCI_ONE_TIME_USE"
#: Nova's zone for a host that no aggregate gives one.
DEFAULT_ZONE = "nova"
#: The class that Neutron reports for a segment.
ADDRESSES = "IPV4_ADDRESS"

# Nova's options for what is held back of a class, and for its ratio.
_NOVA_OPTIONS = {
    "VCPU": ("reserved_host_cpus", "cpu_allocation_ratio"),
    "MEMORY_MB": ("reserved_host_memory_mb", "ram_allocation_ratio"),
    "DISK_GB": ("reserved_host_disk_mb", "disk_allocation_ratio"),
}


def is_node(provider: Provider) -> bool:
    """Whether it stands for a bare-metal node. Nova names those by their UUID."""
    return provider.name == provider.uuid and provider.parent_uuid is None


def is_nova_host(traits: Collection[str]) -> bool:
    """Whether a nova-compute reports the provider that has these traits."""
    return COMPUTE_TRAIT in traits


def is_set_by_nova(trait: str) -> bool:
    """Whether nova-compute decides it on every root of its own, whatever the driver."""
    return trait.startswith("COMPUTE_") or trait == OWNER_TRAIT


def is_cpu_feature(trait: str) -> bool:
    """libvirt reports these from the host's CPU."""
    return trait.startswith("HW_CPU_")


def nova_options(resource_class: str) -> tuple[str, str] | None:
    """The options of nova.conf that set the class's ``reserved`` and its ratio."""
    return _NOVA_OPTIONS.get(resource_class)


def is_reserved_for_its_user(
    resource_class: str, inventory: Inventory, used: int, traits: Collection[str]
) -> bool:
    """Nova reserves a bare-metal node, or a one-time-use device, while a server has it."""
    is_one_node = resource_class.startswith(CUSTOM_PREFIX) and inventory.total == 1
    is_taken = 0 < used <= inventory.total == inventory.reserved
    return is_taken and (is_one_node or ONE_TIME_USE_TRAIT in traits)


def is_segment(root: Provider, classes: Collection[str]) -> bool:
    """Whether Neutron keeps the root for the addresses of a routed network, so that it is no host.

    ``classes`` are those of its inventory, which a segment without a subnet lacks.
    """
    return root.name.startswith("Neutron segment ") or set(classes) == {ADDRESSES}


def is_foreign(consumer: Consumer) -> bool:
    """Whether its type says that another service than Nova claims it."""
    # Nova sets no type so far; these are the ones that it has set aside.
    return consumer.consumer_type not in (None, "INSTANCE", "MIGRATION")
