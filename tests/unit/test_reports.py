"""The sums, counts and sentences of the reports, on three hosts in memory."""

import unittest
from dataclasses import replace

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.api.versions import NEWEST
from osc_placement.model.cloud import ProviderState
from osc_placement.model.records import Hypervisor
from osc_placement.planning.failover import Failover
from osc_placement.reports import attention, bare_metal, headroom, hosts, projects
from osc_placement.reports.loads import Loads
from osc_placement.reports.sums import Sums
from osc_placement.scheduler.order import Caveats
from osc_placement.sources.memory import MemorySource
from tests.support.three_hosts import ThreeHosts


class ReportCase(ThreeHosts):
    def source(self):
        return MemorySource.of(self.fleet(), NEWEST)

    def fill(self, host, **amounts):
        self.consumers.append(Consumer(f"on-{host}", {host: amounts}))

    def disable(self, host):
        self.hypervisors[host] = replace(self.hypervisors[host], enabled=False)

    def add_node(self, name, reserved):
        inventories = {"CUSTOM_METAL": Inventory(1, reserved=reserved)}
        self.states.append(ProviderState(Provider(name, name, 0), inventories))
        self.hypervisors[name] = Hypervisor(name, name, name, bare_metal=True)

    def loads(self, left_out=()):
        whole = self.fleet()
        counted = MemorySource.of(whole.without(left_out), NEWEST)
        return Loads(counted, Sums(counted), whole)

    def sums(self, kind, resource_class):
        lines = Sums(self.source()).by(kind)
        return {line.name: line for line in lines if line.resource_class == resource_class}


class SumsTest(ReportCase):
    def test_free_room_that_nothing_can_use_is_set_apart(self):
        self.fill("a", VCPU=8, MEMORY_MB=3)
        self.disable("b")
        total = self.sums(None, "MEMORY_MB")[None]
        self.assertEqual((24, 3, 21), (total.capacity, total.used, total.free))
        self.assertEqual((8, 5), (total.offline, total.stranded))

    def test_an_over_full_host_takes_nothing_from_the_others(self):
        self.fill("a", VCPU=12)
        total = self.sums(None, "VCPU")[None]
        self.assertEqual((12, 16, 50.0), (total.used, total.free, total.percent))

    def test_a_pool_counts_once_in_each_zone_that_reaches_it(self):
        disk, linked = {"DISK_GB": Inventory(100)}, frozenset(["storage"])
        self.states = [replace(state, aggregates=linked) for state in self.states]
        pool = ProviderState(Provider("pool", "pool", 0), disk, frozenset([SHARING_TRAIT]), linked)
        self.states.append(pool)
        self.aggregate("ab", zone="east")
        for kind, names in (("zone", ["east", "nova"]), ("host", ["pool"]), (None, [None])):
            found = {name: line.capacity for name, line in self.sums(kind, "DISK_GB").items()}
            self.assertEqual(dict.fromkeys(names, 100), found)


class HeadroomTest(ReportCase):
    def test_each_host_is_counted_by_itself(self):
        self.fill("a", VCPU=3)
        self.disable("c")
        (room,) = headroom.of_sizes(self.source(), {"big": {"VCPU": 3}}, None, None)
        self.assertEqual((3, True, ("VCPU",)), (room.fits, room.exact, room.limited_by))


class LoadsTest(ReportCase):
    def test_the_fullest_host_comes_first_with_its_fullest_class(self):
        self.fill("b", VCPU=8, MEMORY_MB=2)
        self.fill("c", VCPU=1, MEMORY_MB=4)
        self.disable("a")
        loads = self.loads().hosts
        expected = [
            ("host-b", 100, "VCPU", []),
            ("host-c", 50, "MEMORY_MB", []),
            ("host-a", 0, "VCPU", ["disabled"]),
        ]
        found = [
            (load.name, load.fullest.whole_percent, load.fullest.resource_class, load.states)
            for load in loads
        ]
        self.assertEqual(expected, found)
        self.assertEqual(["host-b"], [load.name for load in hosts.most_stranded(loads)])

    def test_a_node_that_is_reserved_or_disabled_is_not_free(self):
        for name in ("taken", "free", "reserved", "disabled"):
            self.add_node(name, reserved=int(name in ("taken", "reserved")))
        self.fill("taken", CUSTOM_METAL=1)
        self.disable("disabled")
        loads = self.loads()
        expected = bare_metal.NodeCount(total=4, in_use=1, free=1, unavailable=2)
        self.assertEqual({"METAL": expected}, bare_metal.count_by_kind(loads.nodes))
        self.assertEqual(["VCPU", "MEMORY_MB"], list(loads.totals))


class AttentionTest(ReportCase):
    def concerns(self, rooms=(), left_out=()):
        loads, survives = self.loads(left_out), Failover([], Caveats())
        return list(attention.concerns(loads, rooms, survives, is_selection=bool(left_out)))

    def stop(self, host):
        self.hypervisors[host] = replace(self.hypervisors[host], up=False)

    def test_a_roomy_cloud_needs_none(self):
        self.assertEqual([], self.concerns())

    def test_an_over_full_host_comes_before_a_full_zone(self):
        self.aggregate("a", zone="east")
        self.fill("a", VCPU=9, MEMORY_MB=8)
        over, zone = self.concerns()
        self.assertEqual("1 host is over capacity: host-a.", over)
        self.assertEqual("Zone east is running out of VCPU (112% used), memory (100% used).", zone)

    def test_the_claim_of_an_evacuated_server_is_no_server_on_a_down_host(self):
        self.claim("evacuated", "a")
        self.stop("a")
        self.assertEqual(["1 host is down: host-a."], self.concerns())
        self.boot("left", "a")
        self.assertEqual(["1 host is down, with 1 server: host-a."], self.concerns())

    def test_a_selection_does_not_speak_for_its_zone_or_the_cloud(self):
        self.aggregate("ab", zone="east")
        self.stop("a")
        self.fill("a", VCPU=8)
        expected = [
            "The selected hosts are running out of VCPU (100% used).",
            "1 host is down: host-a.",
        ]
        self.assertEqual(expected, self.concerns(left_out={"b", "c"}))
        self.disable("b")
        self.assertIn("Every host in zone east is disabled or down.", self.concerns())

    def test_a_zero_that_is_not_exact_proves_nothing(self):
        (room,) = headroom.of_sizes(self.source(), {"big": {"VCPU": 9}}, None, None)
        self.assertEqual(["No zone has room for 1 flavor: big."], self.concerns([room]))
        unsure = replace(room, exact=False)
        self.assertEqual(["No room was found for 1 flavor: big."], self.concerns([unsure]))


class ProjectsTest(unittest.TestCase):
    def test_memory_decides_and_then_the_largest_share_of_any_class(self):
        usage = {"cpu": {"VCPU": 9}, "gpu": {"VGPU": 1}, "memory": {"MEMORY_MB": 1, "VCPU": 1}}
        found = projects.largest_first(usage, {"gpu": "ml"})
        expected = [("memory", None), ("gpu", "ml"), ("cpu", None)]
        self.assertEqual(expected, [(project.id, project.name) for project in found])
