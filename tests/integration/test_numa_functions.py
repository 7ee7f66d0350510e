"""Each verdict and each chosen cell, beside those of Nova's own functions."""

import json
import random
import subprocess
import unittest
from collections import Counter
from dataclasses import replace

from osc_placement.api import Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Context, Records
from osc_placement.model.numa import usage
from osc_placement.model.numa.counting import most_servers
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.records import Flavor, Hypervisor, Image, UnusableFlavor
from osc_placement.model.settings import Settings
from osc_placement.sandbox.demo import fixed_uuid
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.services.nova_db import objects
from osc_placement.sources.memory import MemorySource
from tests.integration.services.base import server_command
from tests.integration.services.locations import ROOT
from tests.support import random_layouts
from tests.support.sandbox import clean_environment

HOST = fixed_uuid("c0", 1)
CLOUD = Cloud.of([ProviderState(Provider(HOST, "cn1", 0), {"VCPU": Inventory(1)})], [])


def novas_answers(cases):
    done = subprocess.run(
        server_command("numa_fits"),
        input=json.dumps({"aliases": random_layouts.ALIASES, "cases": cases}),
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=clean_environment(),
    )
    if done.returncode:
        raise RuntimeError(f"Nova's functions failed:\n{done.stderr}")
    return json.loads(done.stdout)


def layout_of(rows, host):
    cells, pools = (
        objects.host_cells(rows["numa_topology"]),
        objects.device_pools(rows["pci_stats"]),
    )
    return Layout(HOST, cells, pools, host["cpu_ratio"], host["ram_ratio"])


def comparable(layout):
    """Which thread of a core Nova takes is an accident of Python's sets. It drops empty pools."""
    cells = [
        (replace(cell, pinned_cpus=None), [len(core & cell.pinned_cpus) for core in cell.cores])
        for cell in layout.cells
    ]
    return cells, [pool for pool in layout.devices if pool.count]


def schedule(boot, layout, packs):
    """What we make of the boot, and the host. None if we take Nova's API to reject it."""
    aliases = {}
    for alias in random_layouts.ALIASES:
        aliases.setdefault(alias["name"], []).append(alias)
    records = Records(
        hypervisors=[Hypervisor(HOST, "cn1", "cn1")], aggregates=[], groups=[], layouts=[layout]
    )
    settings = Settings(aliases=aliases, packs_numa_cells=packs)
    source = MemorySource(CLOUD, context=Context(lambda: records), read_settings=lambda: settings)
    flavor = Flavor("flavor", boot["cpus"], boot["memory"], extra_specs=boot["specs"])
    try:
        nova = Scheduler(source).schedule(Order(flavor, Image("i", properties=boot["image"])))
    except UnusableFlavor:
        return None
    return None if nova.refusal else (nova, source.fleet.host(HOST))


def random_case(seed, boots):
    rng = random.Random(seed)
    host = random_layouts.host(rng)
    chosen = [random_layouts.boot(rng, host) for _ in range(boots)]
    return {"host": host, "packs": rng.random() < 0.3, "boots": chosen}


class NovasFunctionsTest(unittest.TestCase):
    maxDiff = None

    def test_each_boot_has_novas_verdict_cells_pages_and_devices(self):
        cases, seen = [random_case(seed, boots=10) for seed in range(300)], Counter()
        for seed, (case, answers) in enumerate(zip(cases, novas_answers(cases), strict=True)):
            before = layout_of(answers["host"], case["host"])
            for boot, answer in zip(case["boots"], answers["boots"], strict=True):
                after = layout_of(answer["host"], case["host"]) if answer["host"] else before
                with self.subTest(seed=seed, boot=boot, packs=case["packs"]):
                    ours = schedule(boot, before, case["packs"])
                    seen[self.compare(ours, answer["server"], before, after)] += 1
                before = after
        print(f"Pairs of a host and a flavor: {dict(seen)}")
        self.assertGreater(seen["placed"], 800)
        self.assertGreater(seen["refused"], 800)
        self.assertGreater(seen["rejected"], 50)

    def compare(self, ours, server, before, after):
        """Returns what kind of outcome it was."""
        self.assertEqual(server == "rejected", ours is None)
        if ours is None:
            return "rejected"
        nova, host = ours
        self.assertEqual([], nova.caveats.unjudged)
        objections = [str(objection.detail) for _, objection in nova.objections(host)]
        self.assertEqual(server in ("refused", "broken"), bool(objections), objections)
        if objections:
            return server
        theirs = objects.footprint("", server["numa_topology"], server["pci_requests"])
        if nova.order.needs is None:
            self.assertEqual(((), ()), (theirs.cells, theirs.requests))
            return "plain"
        footprint, layout = usage.arrive(before, nova.order.needs)
        self.assertEqual(*(self.outline(one) for one in (theirs, footprint)))
        self.assertEqual(comparable(after), comparable(layout))
        emptied_again = usage.leave(after, replace(theirs, devices=footprint.devices))
        self.assertEqual(before.cells, emptied_again.cells)
        self.assertCountEqual(comparable(before)[1], comparable(emptied_again)[1])
        return "placed"

    def outline(self, footprint):
        cells = [replace(cell, pins=len(cell.pins)) for cell in footprint.cells]
        return replace(footprint, cells=cells, devices=())

    def test_a_count_equals_the_boots_that_succeed(self):
        most, cases = 16, [random_case(seed, boots=1) for seed in range(1000, 1250)]
        cases = [{**case, "most": most} for case in cases]
        counts = []
        for case, answers in zip(cases, novas_answers(cases), strict=True):
            layout = layout_of(answers["host"], case["host"])
            ours = schedule(case["boots"][0], layout, case["packs"])
            if ours and ours[0].order.needs and not ours[0].objections(ours[1]):
                counts.append(answers["count"])
                with self.subTest(case=case["boots"][0]):
                    counted = most_servers(layout, ours[0].order.needs)
                    self.assertEqual(counts[-1], min(most, counted))
        self.assertGreater(sum(1 < count < most for count in counts), 50)
