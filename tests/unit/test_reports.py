"""The sums, counts and sentences of the reports, on three hosts in memory."""

import unittest
from dataclasses import replace

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.api.versions import NEWEST
from osc_placement.model.cloud import ProviderState
from osc_placement.planning.failover import Failover
from osc_placement.reports import attention, headroom, hosts, projects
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


class HostsTest(ReportCase):
    def test_the_fullest_host_comes_first_with_its_fullest_class(self):
        self.fill("b", VCPU=8, MEMORY_MB=2)
        self.fill("c", VCPU=1, MEMORY_MB=4)
        self.disable("a")
        source = self.source()
        sums = Sums(source)
        loads = hosts.host_loads(source.fleet, sums, sums.by("host"))
        expected = [
            ("host-b", 100, "VCPU", "stranded"),
            ("host-c", 50, "MEMORY_MB", ""),
            ("host-a", 0, "VCPU", "offline"),
        ]
        self.assertEqual(expected, [(h.name, h.percent, h.fullest, h.state) for h in loads])
        self.assertEqual(["host-b"], [load.name for load in hosts.most_stranded(loads)])


class AttentionTest(ReportCase):
    def concerns(self):
        sums, survives = Sums(self.source()), Failover([], Caveats())
        lines = (sums.by(kind) for kind in (None, "zone", "host"))
        return list(attention.concerns(*lines, [], survives))

    def test_a_roomy_cloud_needs_none(self):
        self.assertEqual([], self.concerns())

    def test_an_over_full_host_comes_before_a_full_zone(self):
        self.aggregate("a", zone="east")
        self.fill("a", VCPU=9, MEMORY_MB=8)
        over, zone = self.concerns()
        self.assertEqual("1 host is over capacity: host-a.", over)
        self.assertEqual("Zone east is running out of memory (100% used), VCPU (112% used).", zone)


class ProjectsTest(unittest.TestCase):
    def test_memory_decides_and_then_the_largest_share_of_any_class(self):
        usage = {"cpu": {"VCPU": 9}, "gpu": {"VGPU": 1}, "memory": {"MEMORY_MB": 1, "VCPU": 1}}
        found = projects.largest_first(usage, {"gpu": "ml"})
        expected = [("memory", None), ("gpu", "ml"), ("cpu", None)]
        self.assertEqual(expected, [(project.id, project.name) for project in found])
