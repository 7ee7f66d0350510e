"""Those of Nova's scheduler filters that its API shows enough to judge."""

import ipaddress
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from osc_placement.model.context import Context
from osc_placement.model.image_properties import as_nova_compares
from osc_placement.model.phrases import Phrase, Words, closest, some_of
from osc_placement.model.records import AFFINITY, ANTI_AFFINITY, Hypervisor, Server, ServerGroup
from osc_placement.model.remedy import Remedy, openstack, ours
from osc_placement.model.settings import Settings
from osc_placement.scheduler.order import Caveats, HostFilter, Objection, Order
from osc_placement.scheduler.release import Release
from osc_placement.scheduler.request_filters import (
    ANY_PROJECT,
    TENANT_KEY,
    asks_zone,
    for_tenants,
    is_on,
    marked,
)
from osc_placement.scheduler.spec_matching import matches

GROUP_FILTERS = {
    AFFINITY: "ServerGroupAffinityFilter",
    ANTI_AFFINITY: "ServerGroupAntiAffinityFilter",
}
TENANCY = "AggregateMultiTenancyIsolation"
HINT_FILTERS = {"same_host": "SameHostFilter", "different_host": "DifferentHostFilter"}

_Test = Callable[[Hypervisor], Objection | None]

_SPECS_SCOPE = "aggregate_instance_extra_specs:"
_NEAR_ADDRESS = "build_near_host_ip"
# What the flavor asks of these is noted whether or not they are on, since the host checks it too.
_NOTED_ELSEWHERE = ("NUMATopologyFilter", "PciPassthroughFilter")
# A spec without a scope is compared with the scheduler's record of the host, if that has the name.
_HOST_FIELDS = frozenset(
    """host nodename total_usable_ram_mb total_usable_disk_gb disk_mb_used free_ram_mb free_disk_mb
    vcpus_total vcpus_used num_instances num_io_ops failed_builds host_ip hypervisor_type
    hypervisor_version hypervisor_hostname cpu_info cpu_arch""".split()  # noqa: SIM905
)
_NO_HYPERVISOR = Objection(
    Phrase("Nova has no hypervisor for it"), ours("audit", advice="To see why")
)
_SHOW_AGGREGATES = openstack(
    "aggregate list --long", advice="Nova's aggregates decide that. To see them"
)


class HostFilters:
    """Builds the filters of one order. Each of its tests is None where it cannot be judged."""

    def __init__(self, order: Order, context: Context, settings: Settings, told: Caveats) -> None:
        self._order, self._context, self._settings, self._told = order, context, settings, told
        self._release = Release.of(context.nova_version)

    def build(self) -> tuple[HostFilter, ...] | None:
        if (hypervisors := self._context.hypervisors) is None:
            why = self._context.why_unread("hypervisors")
            self._told.unjudged.append(Phrase("Nova's filters were not judged: {why}.", why=why))
            return None
        builders: dict[str, Callable[[], _Test | None]] = {
            "AllHostsFilter": lambda: _passes,
            "ComputeFilter": lambda: _is_running,
            "AvailabilityZoneFilter": self._zone,
            "ComputeCapabilitiesFilter": self._capabilities,
            "ImagePropertiesFilter": self._image_kind,
            "AggregateInstanceExtraSpecsFilter": self._aggregate_specs,
            TENANCY: self._tenancy,
            "AggregateImagePropertiesIsolation": self._aggregate_image,
            "AggregateTypeAffinityFilter": self._flavor_names,
            "SameHostFilter": lambda: self._hinted("same_host"),
            "DifferentHostFilter": lambda: self._hinted("different_host"),
            "SimpleCIDRAffinityFilter": self._near_address,
            "JsonFilter": lambda: self._unless("query" in self._order.hints, "The hint 'query'"),
            GROUP_FILTERS[AFFINITY]: self._affinity,
            GROUP_FILTERS[ANTI_AFFINITY]: self._anti_affinity,
        }

        def on_root(test: _Test) -> Callable[[str], Objection | None]:
            return lambda root: test(hypervisors[root]) if root in hypervisors else _NO_HYPERVISOR

        found = []
        for name in self._enabled():
            if name in builders and (test := builders[name]()):
                found.append(HostFilter(name, on_root(test)))
            elif name not in builders and name not in _NOTED_ELSEWHERE:
                hints = (f" (did you mean {n}?)" for n in closest(name, builders, cutoff=0.9))
                self._unless(True, name + "".join(hints))
        # With no filter at all, the scheduler still knows only its own hypervisors.
        return tuple(found) or (HostFilter("AllHostsFilter", on_root(_passes)),)

    def _enabled(self) -> list[str]:
        order, settings = self._order, self._settings
        scoped = some_of(key for key in order.specs if key.startswith(_SPECS_SCOPE))
        known = (self._context.aggregates or {}).values()
        evidence: dict[str, Words | None] = {
            "AggregateInstanceExtraSpecsFilter": scoped and f"the flavor has {scoped}",
            TENANCY: marked(for_tenants(self._context), TENANT_KEY),
            "AggregateTypeAffinityFilter": marked(
                [found for found in known if "instance_type" in found.metadata], "instance_type"
            ),
            **{
                name: f"the server has the hint {hint}"
                for hint, name in {
                    **HINT_FILTERS,
                    _NEAR_ADDRESS: "SimpleCIDRAffinityFilter",
                }.items()
                if hint in order.hints
            },
        }
        guessed = [n for n in evidence if is_on(False, n, evidence[n], order, settings, self._told)]
        # It was a default for as long as Placement was not asked.
        has_zones = settings.filters == Settings.filters and not asks_zone(
            Settings(), self._release
        )
        return [*["AvailabilityZoneFilter"] * has_zones, *settings.filters, *guessed]

    def _unless(self, is_asked: object, what: Words) -> _Test | None:
        """For a filter whose data is hidden. It passes every host, unless something is asked."""
        if is_asked:
            text = "{what} was not judged: Nova does not show the data for it."
            self._told.unjudged.append(Phrase(text, what=what))
        return None if is_asked else _passes

    def _capabilities(self) -> _Test | None:
        keys = [
            key
            for key in self._order.specs
            if key.startswith("capabilities:")
            or key in _HOST_FIELDS
            or key == "hw:maxphysaddr_bits"
        ]
        return self._unless(keys, f"The extra spec {some_of(keys)}")

    def _image_kind(self) -> _Test | None:
        asked = {"hw_architecture", "img_hv_type", "hw_vm_mode"} & self._order.properties.keys()
        if self._settings.default_architecture:
            asked.add("hw_architecture")
        return self._unless(asked, f"The image property {some_of(asked)}")

    def _metadata(self, host: Hypervisor) -> Mapping[str, set[str]]:
        values: dict[str, set[str]] = defaultdict(set)
        for aggregate in self._context.aggregates_of(host.host):
            for key, value in aggregate.metadata.items():
                values[key].update(part.strip() for part in value.split(","))
        return dict(values)

    def _by_aggregates(
        self, why: Callable[[Mapping[str, set[str]]], Phrase | None]
    ) -> _Test | None:
        def test(host: Hypervisor) -> Objection | None:
            detail = why(self._metadata(host))
            return Objection(detail, _SHOW_AGGREGATES) if detail else None

        return None if self._context.aggregates is None else test

    def _zone(self) -> _Test | None:
        def why(metadata: Mapping[str, set[str]]) -> Phrase | None:
            zones = metadata.get("availability_zone") or {self._settings.default_zone}
            is_in = self._order.zone is None or self._order.zone in zones
            return None if is_in else Phrase("it is in zone {zones:and}", zones=sorted(zones))

        return self._by_aggregates(why)

    def _aggregate_specs(self) -> _Test | None:
        wanted = [
            (key.removeprefix(_SPECS_SCOPE), spec)
            for key, spec in self._order.specs.items()
            if key.startswith(_SPECS_SCOPE) or ":" not in key
        ]

        def why(metadata: Mapping[str, set[str]]) -> Phrase | None:
            for key, spec in wanted:
                if not any(matches(value, spec) for value in metadata.get(key, ())):
                    return Phrase("none of its aggregates has {key}={spec}", key=key, spec=spec)
            return None

        return self._by_aggregates(why)

    def _tenancy(self) -> _Test | None:
        reserved, takes_prefix = for_tenants(self._context), self._release.has(30) is not False
        if reserved and self._order.project is None:
            self._told.assumed.append(ANY_PROJECT)
        every = {key for found in reserved for key in found.metadata if key.startswith(TENANT_KEY)}
        if self._release.has(30) is None and (longer := every - {TENANT_KEY}):
            text = "Whether {name} reads {keys} was not judged: it does from Nova 30 on, "
            text += "and this Nova's API does not tell if it is that new."
            self._told.unjudged.append(Phrase(text, name=TENANCY, keys=some_of(longer)))

        def why(metadata: Mapping[str, set[str]]) -> Phrase | None:
            keys = [
                k
                for k in metadata
                if k == TENANT_KEY or (takes_prefix and k.startswith(TENANT_KEY))
            ]
            is_open = not keys or any(self._order.project in metadata[key] for key in keys)
            return None if is_open else Phrase("an aggregate keeps it for other projects")

        return self._by_aggregates(why)

    def _aggregate_image(self) -> _Test | None:
        asked = {
            key: as_nova_compares(key, value)
            for key, value in self._order.properties.items()
            if ":" not in key and key.startswith(self._settings.image_namespace)
        }

        def why(metadata: Mapping[str, set[str]]) -> Phrase | None:
            for key, value in asked.items():
                if value and key in metadata and value not in metadata[key]:
                    text = "its aggregates take only images with {key}={values:or}"
                    if value != self._order.properties[key]:
                        text += ", and Nova reads this image's value as {value}"
                    return Phrase(text, key=key, values=sorted(metadata[key]), value=value)
            return None

        return self._by_aggregates(why)

    def _flavor_names(self) -> _Test | None:
        def why(metadata: Mapping[str, set[str]]) -> Phrase | None:
            names = metadata.get("instance_type")
            if not names or self._order.flavor.name in names:
                return None
            return Phrase("its aggregates take only the flavors {names}", names=some_of(names))

        return self._by_aggregates(why)

    def _by_host(self, uuids: Iterable[str]) -> Mapping[str, list[Server]]:
        """Where these servers are."""
        placed = defaultdict(list)
        for server in map(self._context.server, sorted(uuids)):
            if (server is None and self._context.is_unread("servers")) or (
                server and server.unreachable
            ):
                text = (
                    "Where the servers of its group or hints are was not judged: Nova did not say."
                )
                self._told.unjudged.append(text)
            elif server and server.host:
                placed[server.host].append(server)
        return dict(placed)

    def _hinted(self, hint: str) -> _Test | None:
        if not (uuids := self._order.hints.get(hint)):
            return _passes
        placed = self._by_host(uuids)
        remedy = Remedy("A server keeps its hints for life; only a new one can have others.")

        def test(host: Hypervisor) -> Objection | None:
            here = placed.get(host.host, ())
            if bool(here) == (hint == "same_host"):
                return None
            text = "it has {here}, which" if here else "it has no server that"
            text += " the hint {hint} names"
            return Objection(Phrase(text, here=_names(here), hint=hint), remedy)

        return test

    def _near_address(self) -> _Test | None:
        hints = self._order.hints
        if _NEAR_ADDRESS not in hints:
            return _passes
        try:
            wanted = "".join([*hints[_NEAR_ADDRESS][:1], *hints.get("cidr", ["/24"])[:1]])
            network = ipaddress.ip_network(wanted, strict=False)
            hosts = (self._context.hypervisors or {}).values()
            near = {h.uuid for h in hosts if ipaddress.ip_address(h.address or "") in network}
        except ValueError:
            return self._unless(True, f"The hint {_NEAR_ADDRESS}")
        far = Objection(Phrase("its address is outside the hint's network"), Remedy("Boot anew."))
        return lambda host: None if host.uuid in near else far

    def _group(self, policy: str) -> tuple[Phrase, Remedy, int, Mapping[str, list[Server]]] | None:
        """The server's group of that policy: its name, remedy and limit, and where members are."""
        server = self._order.server
        groups = self._context.groups_of(server) if server else ()
        if groups is None:
            text = "The server's {policy} group, if it has one, was not judged: {why}."
            why = self._context.why_unread("groups")
            self._told.unjudged.append(Phrase(text, policy=policy, why=why))
        for group in (group for group in groups or () if group.policy == policy):
            name = Phrase("{group.policy} group {group.name}", group=group)
            advice = "Make room on a host that the group allows. To see the group"
            if policy == AFFINITY and server and server.host:
                advice = "Nova moves no member of such a group. To see the group"
            remedy = openstack("server group show", group.uuid, advice=advice)
            return name, remedy, group.most_per_host, self._by_host(group.members)
        return None

    def _affinity(self) -> _Test | None:
        if (group := self._group(AFFINITY)) is None:
            return _passes
        name, remedy, _, placed = group
        detail = Phrase("the server's {name} is on {hosts}", name=name, hosts=some_of(placed))
        return lambda host: (
            Objection(detail, remedy) if placed and host.host not in placed else None
        )

    def _anti_affinity(self) -> _Test | None:
        if (group := self._group(ANTI_AFFINITY)) is None:
            return _passes
        name, remedy, most, placed = group

        def test(host: Hypervisor) -> Objection | None:
            here = placed.get(host.host, ())
            detail = Phrase("it has {here} of the server's {name}", here=_names(here), name=name)
            return Objection(detail, remedy) if len(here) >= most else None

        return test


def unsupported_policy(groups: Iterable[ServerGroup], settings: Settings) -> Phrase | None:
    """Nova schedules no member of a group whose filter is off."""
    for group in groups:
        if (name := GROUP_FILTERS.get(group.policy)) and name not in settings.filters:
            text = "Nova refuses each member of {group.policy} group {group.name}, since nova.conf "
            return Phrase(text + "does not enable {name}.", group=group, name=name)
    return None


def _passes(_host: Hypervisor) -> None:
    return None


def _is_running(host: Hypervisor) -> Objection | None:
    if not host.up:
        advice = "Start nova-compute there, or lift its forced-down flag. To see its state"
        remedy = openstack("compute service list --long", f"--host={host.host}", advice=advice)
        return Objection(Phrase("its compute service is down"), remedy)
    if not host.enabled:
        words = ("--",) * host.host.startswith("-") + (host.host, "nova-compute")
        remedy = openstack("compute service set --enable", *words, advice="If it may be used")
        return Objection(Phrase("its compute service is disabled"), remedy)
    return None


def _names(servers: Sequence[Server]) -> str:
    return some_of(server.label for server in servers)
