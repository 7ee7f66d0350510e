"""The options of Nova's that decide where a server may go."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from osc_placement.model.ownership import DEFAULT_ZONE

DEFAULT_FILTERS = (
    "ComputeFilter",
    "ComputeCapabilitiesFilter",
    "ImagePropertiesFilter",
    "ServerGroupAntiAffinityFilter",
    "ServerGroupAffinityFilter",
)


@dataclass(frozen=True)
class QuotaSettings:
    """The options of Nova's quotas. Each has Nova's default."""

    are_unified: bool = False
    #: Under unified limits, a resource without a limit has the limit 0 if it is among ``listed``.
    #: Without ``requires_listed``, it has the limit 0 unless it is among them.
    requires_listed: bool = True
    listed: tuple[str, ...] = ("servers",)
    counts_pcpu_as_vcpu: bool = False


@dataclass(frozen=True)
class Settings:
    """Each has Nova's default."""

    #: Whether they come from a file. Otherwise some are guessed from what the cloud holds.
    are_given: bool = False
    limits_tenants: bool = False
    requires_tenant_aggregate: bool = False
    isolates_aggregates: bool = False
    asks_image_type: bool = False
    asks_image_devices: bool = False
    asks_routed_networks: bool = False
    #: None is the default of the release.
    asks_zone: bool | None = None
    falls_back_to_vcpu: bool = True
    has_pci_in_placement: bool = False
    #: Whether a host fills its fullest NUMA cell first. None is the default of the release.
    packs_numa_cells: bool | None = None
    compares_versions: bool = True
    default_zone: str = DEFAULT_ZONE
    #: The zone of a boot that names none.
    schedule_zone: str | None = None
    #: How many candidates the scheduler asks Placement for.
    most_candidates: int = 1000
    default_architecture: str = ""
    image_namespace: str = ""
    #: The limits of a host, for the filters that count.
    most_servers: int = 50
    most_io_operations: int = 8
    #: Images by their IDs, and hosts by their services' names.
    isolated_images: frozenset[str] = frozenset()
    isolated_hosts: frozenset[str] = frozenset()
    #: Whether an isolated host takes only isolated images.
    restricts_isolated_hosts: bool = True
    filters: tuple[str, ...] = DEFAULT_FILTERS
    #: Each alias's definitions, by its name.
    aliases: Mapping[str, list[Mapping[str, str]]] = field(default_factory=dict)
    #: The filters that the user takes to pass every host.
    ignored_filters: tuple[str, ...] = ()
    resizes_on_same_host: bool = False
    quotas: QuotaSettings = QuotaSettings()
