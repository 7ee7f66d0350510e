"""Random clouds in the real Nova, Neutron, Cinder and Keystone, and random boots for them."""

from dataclasses import dataclass, field

from tests.integration.scheduler_case import DEFAULT_FILTERS, SchedulerCase
from tests.integration.services.keystone import Keystone
from tests.integration.services.limits import DRIVER, Limits
from tests.integration.services.nova import ADMIN_PROJECT, MEMBER_PROJECT

GOLD = "CUSTOM_GOLD"
OPTIONS = (
    "limit_tenants_to_placement_aggregate",
    "enable_isolated_aggregate_filtering",
    "query_placement_for_image_type_support",
    "image_metadata_prefilter",
)
FILTERS = (
    "AggregateInstanceExtraSpecsFilter",
    "AggregateMultiTenancyIsolation",
    "AggregateImagePropertiesIsolation",
    "AggregateTypeAffinityFilter",
    "SameHostFilter",
    "DifferentHostFilter",
)
RARER_FILTERS = (
    "NumInstancesFilter",
    "AggregateNumInstancesFilter",
    "IoOpsFilter",
    "AggregateIoOpsFilter",
    "IsolatedHostsFilter",
)
SPECS = (
    {},
    {"hw_rng:allowed": "true"},
    {f"trait:{GOLD}": "required"},
    {f"trait:{GOLD}": "forbidden"},
    {"aggregate_instance_extra_specs:ssd": "true"},
    {"aggregate_instance_extra_specs:generation": ">= 3"},
    {"resources1:VCPU": "1", "group_policy": "none"},
    {"capabilities:cpu_info:features": "<in> pge"},
    {"capabilities:host": "<or> cn1 <or> cn2"},
)
IMAGES = {
    "gold": {f"trait:{GOLD}": "required"},
    "windows": {"os_distro": "windows"},
    "scsi": {"hw_disk_bus": "scsi"},
    "arm": {"hw_architecture": "aarch64"},
    "vmware": {"img_hv_type": "vmware"},
    "future": {"img_hv_type": "fake", "img_hv_requested_version": ">=2.0"},
    "present": {"img_hv_type": "fake", "img_hv_requested_version": ">=1.0"},
}


@dataclass
class Cloud:
    """What a test must know of the cloud that was built."""

    conf: str
    filters: list
    #: A routed network and its segments, if Nova asks for those.
    routed: tuple | None
    has_quotas: bool


@dataclass
class Boot:
    """One request to boot. ``words`` tell explain what Nova does not show of a new server."""

    flavor: str
    project: str
    count: int = 1
    options: dict = field(default_factory=dict)
    words: list = field(default_factory=list)
    kind: str = "plain"


class OracleCase(SchedulerCase):
    """Three of its five hosts have bandwidth."""

    hosts = tuple(f"cn{number}" for number in range(1, 6))
    has_neighbours = True

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.limits = Limits(cls.nova, cls.enterClassContext(Keystone()))
        cls.tokens = {ADMIN_PROJECT: cls.nova.token, MEMBER_PROJECT: cls.nova.member_token}
        cls.placement.http("PUT", f"/traits/{GOLD}")
        cls.flavors = [
            cls.nova.create_flavor(f"f{n}", ram=(700, 2500)[n % 2], extra_specs=specs)
            for n, specs in enumerate(SPECS)
        ]
        cls.large = cls.nova.create_flavor("large", ram=3000)
        special = [cls.image(name, properties=properties) for name, properties in IMAGES.items()]
        cls.images = [*[cls.plain] * 10, cls.image("vhd", "vhd"), *special]
        cls.network = cls.neutron.create_network("flat")
        for host in cls.hosts[:3]:
            cls.neutron.give_bandwidth(host, egress=10000, ingress=10000, packet_rate=1000)

    def setUp(self):
        super().setUp()
        self.env |= self.limits.variables

    def build(self, rng, number):
        """By its ``number``, a cloud has no quotas, Nova's own, or unified limits."""
        hosts = rng.sample(self.hosts, len(self.hosts))
        self._build_aggregates(rng, hosts)
        for host in hosts:
            if rng.random() < 0.5:
                self.set_trait(host, GOLD)
            self.set_state(host, down=rng.random() < 0.1, disabled=rng.random() < 0.1)
        routed = self.routed(hosts[:2], hosts[2:4]) if number % 2 else None
        options = {option: rng.random() < 0.5 for option in OPTIONS}
        options["placement_aggregate_required_for_tenants"] = rng.random() < 0.15
        options["query_placement_for_routed_network_aggregates"] = bool(routed)
        filters = [*DEFAULT_FILTERS, *(name for name in FILTERS if rng.random() < 0.6)]
        # Each of these comes in two clouds of five, so that few clouds try them all.
        filters += [RARER_FILTERS[(number + step) % len(RARER_FILTERS)] for step in (0, 2)]
        conf = self.configure(
            DEFAULT={"allow_resize_to_same_host": rng.random() < 0.5},
            scheduler=options,
            filter_scheduler={
                "enabled_filters": filters,
                "max_instances_per_host": rng.randint(2, 5),
                "max_io_ops_per_host": rng.randint(1, 3),
                "isolated_hosts": [hosts[0]],
                "isolated_images": [rng.choice(self.images[10:])],
            },
            quota=self._build_quotas(rng, number % 3),
        )
        return Cloud(conf, filters, routed, has_quotas=number % 3 > 0)

    def _build_aggregates(self, rng, hosts):
        self.aggregate("east", hosts[:2], availability_zone="az1")
        self.aggregate("west", hosts[2 : rng.choice([4, 5])], availability_zone="az2")
        kinds = {
            "tenant": {rng.choice(["filter_tenant_id", "filter_tenant_id2"]): MEMBER_PROJECT},
            "isolated": {f"trait:{GOLD}": "required"},
            "fast": {"ssd": "true", "generation": rng.choice(["2", "2,4"]), "group_policy": "none"},
            "linux": {"os_distro": "ubuntu"},
            "typed": {"instance_type": "f0, f1,large"},
            "few": {"max_instances_per_host": rng.choice(["0", "1", "many"])},
            "calm": {"max_io_ops_per_host": rng.choice(["1", "4"])},
        }
        for name, metadata in kinds.items():
            if rng.random() < 0.7:
                count = 3 if name in ("tenant", "fast") else 1
                self.aggregate(name, rng.sample(hosts, count), **metadata)

    def _build_quotas(self, rng, kind):
        """Returns the options of nova.conf's section."""
        if kind == 1:
            self.set_quota(
                MEMBER_PROJECT, instances=rng.randint(4, 9), ram=rng.randint(6000, 12000)
            )
        if kind == 2:
            limits = self.enterContext(self.limits.enforced())
            limits.register("servers", 50)
            limits.register("class:MEMORY_MB", -1)
            limits.register("class:NET_BW_EGR_KILOBIT_PER_SEC", 7000)
            limits.set(MEMBER_PROJECT, "class:MEMORY_MB", rng.randint(6000, 12000))
            return {"driver": DRIVER}
        return {}

    def random_boot(self, rng, cloud):
        project = rng.choice(sorted(self.tokens))
        token, boot = self.tokens[project], Boot(rng.choice(self.flavors), project)
        boot.options = {
            "image": rng.choice(self.images),
            "zone": rng.choice([None, None, "az1", "az2"]),
            "token": token,
        }
        kinds = ["plain", "plain", "batch", "port"]
        kinds += ["routed"] if cloud.routed else []
        # Nova does not show the ID that this filter reads of a boot volume's image.
        kinds += [] if "IsolatedHostsFilter" in cloud.filters else ["volume"]
        boot.kind = rng.choice(kinds)
        # With any flavor and image, these kinds would seldom get as far as what sets them apart.
        if boot.kind != "plain" and rng.random() < 0.7:
            boot.flavor, boot.options["image"] = rng.choice(self.flavors[:2]), self.plain
        if boot.kind == "batch":
            boot.count = rng.randint(2, 5)
        elif boot.kind == "volume":
            volume = self.volume("root", rng.choice([{}, {}, {}, *IMAGES.values()]), token)
            boot.options["volume"], boot.words = volume, ["--volume", volume]
        elif boot.kind == "routed" and rng.random() < 0.4:
            boot.options["networks"], boot.words = [cloud.routed[0]], ["--network", cloud.routed[0]]
        elif boot.kind != "plain":
            port = self._random_port(rng, cloud.routed if boot.kind == "routed" else None, token)
            boot.options["ports"], boot.words = [port], ["--port", port]
        return boot

    def _random_port(self, rng, routed, token):
        if routed is None:
            rates = {"egress": rng.choice([3000, 6000]), "packet_rate": rng.choice([None, 600])}
            return self.port(self.network, token=token, **rates)
        network, segments = routed
        return self.port(
            network, token=token, fixed_ips=[{"subnet_id": rng.choice(segments).subnet}]
        )
