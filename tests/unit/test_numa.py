"""The rules and the words for the inside of a host. Integration tests compare them with Nova."""

import json
import unittest
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from osc_placement.model.moves import Way
from osc_placement.model.numa import cpu_sets, usage
from osc_placement.model.numa.counting import most_servers
from osc_placement.model.numa.fitting import choose_cells
from osc_placement.model.numa.layouts import DevicePool, Pages
from osc_placement.model.numa.needs import DeviceRequest, GuestCell, Needs
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.questions.fit import fit
from osc_placement.reports.sums import Sums
from osc_placement.sandbox.demo import GIB
from osc_placement.scheduler.filters.layout_reasons import why_not
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.services.nova_db import objects
from osc_placement.sources.memory import MemorySource
from tests.support import numa_clouds
from tests.support.numa_clouds import pinned_flavor
from tests.support.plain_clouds import fleet_of

TWO_CELLS = [(8, 8 * GIB)] * 2
_2M, _1G = 2048, 1048576


def layout_of(cells=TWO_CELLS, servers=(), **fields):
    (layout,) = numa_clouds.build({"cn1": (cells, servers)})[1].layouts
    return replace(layout, **fields)


def pinned(cpus, gib=1, cells=1, **fields):
    return Needs(cells=(GuestCell(cpus, gib * GIB),) * cells, is_pinned=True, **fields)


def with_pages(layout, *huge):
    cells = (replace(cell, pages=(cell.pages[0], *huge)) for cell in layout.cells)
    return replace(layout, cells=tuple(cells))


def fit_of(fleet, flavor):
    source = MemorySource.of(fleet)
    nova = Scheduler(source).schedule(Order(flavor))
    return fit(source, nova.request, nova)


def drain_of(fleet, purpose=Purpose.DRAIN, **rules):
    return Planner(fleet, purpose, MoveRules(**rules)).plan({fleet.hosts[0].uuid})


class CpuSetTest(unittest.TestCase):
    @settings(derandomize=True)
    @given(st.frozensets(st.integers(0, 40)))
    def test_a_set_comes_back_from_its_spelling(self, cpus):
        self.assertEqual(cpus, cpu_sets.parse(cpu_sets.spell(cpus)))

    def test_novas_spelling(self):
        self.assertEqual({0, 1, 3, 8}, cpu_sets.parse("0-5, ^2,^4-5,8,"))
        for text in ("3-1", "a", "1-", "0-99999999999"):
            self.assertRaises(ValueError, cpu_sets.parse, text)


class ReasonTest(unittest.TestCase):
    def test_each_names_the_cell_and_what_it_lacks(self):
        two_and_two = layout_of(servers=[(pinned_flavor(4, cells=2), [0, 1])])
        gpu = DeviceRequest(2, ({"vendor_id": "10de"},), "gpu")
        gpus = tuple(DevicePool("10de", "20b5", 1, cell) for cell in (0, 1))
        for layout, needs, reason in (
            (
                two_and_two,
                pinned(8),
                "12 free pinned CPUs, but 6 on each cell, and the server needs 8 on one cell",
            ),
            (
                layout_of(servers=[(pinned_flavor(7), [1])]),
                pinned(2, cells=2),
                "2 pinned CPUs and 1 GiB on each of 2 cells, but cell 1 has 1 free pinned CPU",
            ),
            (two_and_two, pinned(1, cells=3), "it has 2 NUMA cells, and the server needs 3"),
            (
                with_pages(two_and_two, Pages(_1G, 4, used=3)),
                pinned(1, gib=2, pages="large"),
                "cells 0 and 1 each have 1 GiB free in 1 GiB pages",
            ),
            (two_and_two, pinned(1, pages=_2M), "each have no 2 MiB pages"),
            (two_and_two, pinned(2, thread_policy="require"), "0 free CPUs beside a free sibling"),
            (two_and_two, Needs(cells=(GuestCell(1, GIB),)), "each have 0 shared CPUs in all"),
            (two_and_two, Needs(devices=(gpu,)), "0 free devices for alias gpu, and the server n"),
            (
                replace(two_and_two, devices=gpus),
                pinned(1, devices=(gpu,)),
                "The free ones are 1 on cell 0 and 1 on cell 1",
            ),
        ):
            with self.subTest(reason):
                self.assertIsNone(choose_cells(layout, needs))
                self.assertIn(reason, str(why_not(layout, needs)))


class FittingTest(unittest.TestCase):
    def test_a_physical_function_and_its_virtual_ones_exclude_each_other(self):
        def pool(kind, count, address):
            return DevicePool("8086", "1572", count, 0, {"dev_type": kind, "address": address})

        def wanting(kind):
            return Needs(devices=(DeviceRequest(1, ({"dev_type": kind},)),))

        pools = [
            pool(kind, n, card) for card in "ab" for kind, n in (("type-PF", 1), ("type-VF", 4))
        ]
        layout = layout_of(devices=tuple(pools))
        for taken, other, left in (("type-VF", "type-PF", 1), ("type-PF", "type-VF", 4)):
            after = usage.arrive(layout, wanting(taken)).layout
            self.assertEqual(left, most_servers(after, wanting(other)))

    def test_a_host_with_many_cells_is_judged_without_trying_each_arrangement(self):
        # There are 10^18 of them, so this would never end.
        for roomy, is_taken in ((15, False), (16, True)):
            layout = layout_of([(16, GIB)] * (24 - roomy) + [(8, 8 * GIB)] * roomy)
            self.assertEqual(is_taken, bool(choose_cells(layout, pinned(4, gib=4, cells=16))))


class RowTest(unittest.TestCase):
    def test_a_row_that_is_not_understood_is_unreadable(self):
        newer = {"nova_object.version": "1.9", "nova_object.data": {"cells": []}}
        with self.assertRaisesRegex(objects.Unreadable, "version 1.9 of NUMATopology"):
            objects.host_cells(json.dumps(newer))
        for text in ("{", "[1]", '{"cells": []}', '{"nova_object.version": "1.2"}'):
            for read in (objects.host_cells, objects.device_pools):
                self.assertRaises(objects.Unreadable, read, text)
        self.assertEqual(((), ()), (objects.host_cells(None), objects.device_pools("null")))


class FleetTest(unittest.TestCase):
    def fleet(self, change=lambda number, layout: layout, flavor=None, **records):
        """cn1 has a server. cn2 has more memory than cn3, and so comes first."""
        hosts = {"cn1": (TWO_CELLS, [(flavor or pinned_flavor(6), [0])])}
        hosts |= {"cn2": ([(8, 16 * GIB)] * 2, []), "cn3": (TWO_CELLS, [])}
        cloud, built = numa_clouds.build(hosts)
        layouts = [change(number, one) for number, one in enumerate(built.layouts, start=1)]
        return fleet_of(cloud, replace(built, layouts=list(filter(None, layouts)), **records))

    def destinations(self, plan, fleet):
        return [fleet.host(move.to).name for move in plan.moves]

    def test_a_move_takes_and_frees_cells_but_an_evacuation_frees_none(self):
        fleet = self.fleet()
        (move,) = drain_of(fleet).moves
        for way, at_home in ((Way.LIVE, [8, 8]), (Way.EVACUATE, [2, 8])):
            hosts = fleet.after([replace(move, way=way)]).hosts
            free = [[len(cell.free_cpus) for cell in host.layout.cells] for host in hosts]
            self.assertEqual([at_home, [2, 8], [8, 8]], free)
        self.assertEqual(16, sum(len(cell.free_cpus) for cell in fleet.hosts[1].layout.cells))

    def test_a_move_stays_in_its_nova_cell(self):
        for change in (lambda layout: replace(layout, nova_cell=2), lambda layout: None):
            fleet = self.fleet(
                lambda n, layout, change=change: change(layout) if n == 2 else layout
            )
            self.assertEqual(["cn3"], self.destinations(drain_of(fleet), fleet))
        plan = drain_of(self.fleet(lambda number, layout: replace(layout, nova_cell=number)))
        self.assertEqual((False, "nova_cell"), (plan.possible, plan.stuck[0].code))

    def test_a_host_that_is_not_known_is_unjudged_by_itself_and_used_last(self):
        fleet = self.fleet(lambda n, layout: replace(layout, fault="odd") if n == 2 else layout)
        found = fit_of(fleet, pinned_flavor(5))
        self.assertEqual({"cn1": 1, "cn2": 3, "cn3": 2}, {h.name: h.fits for h in found.hosts})
        doubt = "On cn2, the NUMA layout could not be judged: odd."
        self.assertEqual((False, (doubt,)), (found.exact, found.unjudged))
        self.assertTrue(fit_of(fleet.without({fleet.hosts[1].uuid}), pinned_flavor(5)).exact)
        for purpose in (Purpose.DRAIN, Purpose.FAILOVER):
            plan = drain_of(fleet, purpose)
            self.assertEqual((["cn3"], []), (self.destinations(plan, fleet), plan.caveats.unjudged))
            plan = drain_of(fleet, purpose, barred={fleet.hosts[2].uuid})
            self.assertEqual([doubt], list(map(str, plan.caveats.unjudged)))

    def test_what_is_left_out_stays_unjudged(self):
        def tie_a_network(_number, layout):
            return replace(layout, cells=tuple(replace(c, has_networks=True) for c in layout.cells))

        flavor, plain = pinned_flavor(2), self.fleet()
        pmem = frozenset({"CUSTOM_PMEM_NAMESPACE_4GB"})
        with_pmem = plain.with_cloud(replace(plain.cloud, resource_classes=pmem))
        mixed = {"hw:cpu_policy": "mixed", "hw:cpu_dedicated_mask": "0"}
        for fleet, specs, doubt in (
            (self.fleet(), mixed, "mixed CPUs"),
            (with_pmem, {"hw:pmem": "4GB"}, "Persistent memory"),
            (self.fleet(), {"pci_passthrough:alias": "gpu:1"}, "give that with --nova-conf"),
            (self.fleet(tie_a_network), {}, "the NUMA cells of networks"),
        ):
            found = fit_of(fleet, replace(flavor, extra_specs={**flavor.extra_specs, **specs}))
            self.assertFalse(found.exact)
            self.assertIn(doubt, " ".join(found.unjudged))

    def test_a_live_migration_keeps_its_page_size(self):
        def add_pages(number, layout):
            return with_pages(
                layout, Pages(_2M if number == 1 else _1G, 4096 if number == 1 else 8)
            )

        flavor = pinned_flavor(6)
        flavor = replace(flavor, extra_specs={**flavor.extra_specs, "hw:mem_page_size": "large"})
        (held,) = self.fleet().context.footprints.values()
        held = replace(held, cells=(replace(held.cells[0], page_kb=_2M),))
        fleet = self.fleet(add_pages, flavor, footprints=[held])
        (stuck,) = drain_of(fleet).stuck
        self.assertEqual("needs_cold", stuck.code)
        self.assertIn("pages of another size", str(stuck.reason))
        self.assertEqual([Way.COLD], [move.way for move in drain_of(fleet, allows_cold=True).moves])

    def test_room_is_stranded_where_no_cell_takes_a_flavor(self):
        by_cell = self.fleet(flavors=[pinned_flavor(10)])
        by_host = fleet_of(by_cell.cloud, replace(by_cell.context.records, layouts=None))
        for fleet, stranded in ((by_cell, 3), (by_host, 0)):
            self.assertEqual(stranded, len(Sums(MemorySource.of(fleet)).stranded))
