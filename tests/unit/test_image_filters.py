"""The filters of images and of capabilities, what a snapshot keeps for them, and ignoring one."""

import json
from dataclasses import replace

from osc_placement.api import InvalidInput
from osc_placement.model.context import Records
from osc_placement.model.records import Flavor, Image, Server
from osc_placement.model.settings import DEFAULT_FILTERS, Settings
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.scheduler.filters.enabled import FILTERS, filters_for, ignoring
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.snapshots.context import dump_context, needs_format_3
from tests.support.three_hosts import ThreeHosts

SMALL = Flavor("small", 1, 1)


def with_image(image_id="i", **properties):
    return Order(SMALL, image=Image(image_id, properties=properties))


class VerdictCase(ThreeHosts):
    name = ""

    def change(self, root, **fields):
        self.hypervisors[root] = replace(self.hypervisors[root], **fields)

    def judge(self, order, **settings):
        """The hosts that pass, as one word, and the sentences on what was not judged."""
        fleet, self.caveats = self.fleet(**settings), Caveats()
        one = FILTERS[self.name]
        is_judged = one.can_judge(order, fleet, self.caveats)
        passing = (h.uuid for h in fleet.hosts if not (is_judged and one.objection(order, h)))
        return "".join(passing), " ".join(map(str, self.caveats.unjudged))

    def targets(self, roots, **settings):
        plan = Planner(self.fleet(**settings), Purpose.DRAIN, MoveRules()).plan(set(roots))
        return {move.consumer: move.to for move in plan.moves}


class ImagePropertiesTest(VerdictCase):
    name = "ImagePropertiesFilter"

    def setUp(self):
        super().setUp()
        self.change("a", driver="QEMU", version=8002000, architecture="x86_64")
        self.change("b", driver="QEMU", version=6002000, architecture="aarch64")
        self.change("c", driver="VMware vCenter Server", version=7000003)

    def test_type_mode_architecture_and_version(self):
        for properties, hosts in (
            ({}, "abc"),
            ({"img_hv_type": "QEMU"}, "ab"),
            ({"img_hv_type": "vmware"}, "c"),
            ({"hw_vm_mode": "hv"}, "abc"),
            ({"hw_vm_mode": "exe"}, ""),
            ({"hw_architecture": "amd64"}, "ac"),
            ({"hw_architecture": "i386"}, "ac"),
            ({"hw_architecture": "aarch64", "img_hv_type": "qemu"}, "b"),
            ({"img_hv_requested_version": ">=99"}, "abc"),
            ({"hw_vm_mode": "hvm", "img_hv_requested_version": ">=7, <8.2"}, "c"),
            ({"hw_vm_mode": "hvm", "img_hv_requested_version": "==6.2"}, "b"),
            ({"hw_vm_mode": "hvm", "img_hv_requested_version": "6.2"}, ""),
        ):
            with self.subTest(properties):
                self.assertEqual((hosts, ""), self.judge(with_image(**properties)))

    def test_the_default_architecture_holds_unless_the_image_names_one(self):
        for order, hosts in ((Order(SMALL), "b"), (with_image(hw_architecture="x86_64"), "ac")):
            self.assertEqual((hosts, ""), self.judge(order, default_architecture="aarch64"))
            self.assertIn("have no emulator", str(self.caveats.assumed))

    def test_a_trait_tells_the_architecture_where_the_hypervisor_does_not(self):
        self.change("b", architecture=None)
        hosts, unjudged = self.judge(with_image(hw_architecture="x86_64"))
        self.assertEqual("abc", hosts)
        self.assertIn("hw_architecture=x86_64 was not judged on every host", unjudged)
        self.states[1] = replace(self.states[1], traits=frozenset(["HW_ARCH_AARCH64"]))
        self.assertEqual(("ac", ""), self.judge(with_image(hw_architecture="x86_64")))

    def test_what_no_hypervisor_shows_stays_unjudged(self):
        for key, properties, hosts in (
            ("img_hv_type", {"img_hv_type": "kvm"}, "ab"),
            ("hw_maxphysaddr_bits", {"img_hv_type": "vmware", "hw_maxphysaddr_bits": "42"}, "c"),
        ):
            passing, unjudged = self.judge(with_image(**properties))
            self.assertEqual(hosts, passing)
            self.assertIn(key, unjudged)

    def test_a_bare_metal_nodes_architecture_matters_only_to_its_own_flavors(self):
        self.change("c", driver="ironic", bare_metal=True)
        self.assertEqual("", self.judge(Order(SMALL), default_architecture="x86_64")[1])
        metal = Order(replace(SMALL, extra_specs={"resources:CUSTOM_NODE": "1"}))
        self.assertIn("not judged", self.judge(metal, default_architecture="x86_64")[1])

    def test_a_server_with_a_hidden_image_keeps_to_its_own_architecture(self):
        self.change("c", driver="QEMU", version=9000000, architecture="x86_64")
        self.boot("intel", "a")
        self.boot("arm", "b")
        self.assertEqual({"intel": "c"}, self.targets("ab", default_architecture="x86_64"))


class CapabilitiesTest(VerdictCase):
    name = "ComputeCapabilitiesFilter"

    def setUp(self):
        super().setUp()
        intel = {"vendor": "Intel", "features": ["aes", "avx2"], "topology": {"cores": 8}}
        amd = {"vendor": "AMD", "features": ["aes"], "maxphysaddr": {"bits": 48}}
        for number, (root, cpu) in enumerate(zip("abc", (intel, amd, {}), strict=True), start=1):
            shown = {"cpu_info": json.dumps(cpu), "vcpus_total": str(8 * number)}
            shown["free_ram_mb"] = str(number)
            self.change(root, driver="QEMU", version=number, capabilities=shown)

    def with_specs(self, specs):
        return self.judge(Order(replace(SMALL, extra_specs=specs)))

    def test_the_fields_that_a_hypervisor_shows(self):
        for specs, hosts in (
            ({"capabilities:cpu_info:vendor": "Intel"}, "a"),
            ({"capabilities:cpu_info:vendor": "s!= Intel"}, "b"),
            ({"capabilities:cpu_info:features": "<all-in> aes avx2"}, "a"),
            ({"capabilities:cpu_info:topology:cores": ">= 8"}, "a"),
            ({"capabilities:cpu_info:vendor:name": "Intel"}, ""),
            ({"cpu_info": "<in> AMD"}, "b"),
            ({"hw:maxphysaddr_bits": "46"}, "b"),
            ({"vcpus_total": "= 16", "capabilities:hypervisor_version": "<= 2"}, "b"),
            ({"hypervisor_type": "qemu"}, ""),
            ({"capabilities:host": "<or> a <or> c"}, "ac"),
            ({"other:host": "a", "colour": "red"}, "abc"),
        ):
            with self.subTest(specs):
                self.assertEqual((hosts, ""), self.with_specs(specs))

    def test_a_hidden_field_is_unjudged_and_the_others_are_still_judged(self):
        hosts, unjudged = self.with_specs({"capabilities:boot_mode": "uefi", "host": "b"})
        self.assertEqual("b", hosts)
        self.assertIn("The extra spec capabilities:boot_mode was not judged", unjudged)

    def test_a_field_that_servers_change_holds_only_for_now(self):
        hosts, unjudged = self.with_specs({"free_ram_mb": ">= 2"})
        self.assertEqual("bc", hosts)
        self.assertIn("only as the hosts are now", unjudged)

    def test_a_nova_that_may_not_read_the_address_bits_leaves_them_unjudged(self):
        self.nova_version = "2.93"
        hosts, unjudged = self.with_specs({"hw:maxphysaddr_bits": "46"})
        self.assertEqual(("abc", True), (hosts, "hw:maxphysaddr_bits" in unjudged))

    def test_a_snapshot_keeps_only_lasting_fields_that_some_flavor_tests(self):
        self.change("a", address="192.0.2.1")
        hypervisors = [self.hypervisors["a"]]
        plain = dump_context(Records(hypervisors=hypervisors, flavors=[SMALL]))
        self.assertNotIn("capabilities", plain["hypervisors"][0])
        self.assertFalse(needs_format_3(plain))
        specs = {"vcpus_total": "8", "free_ram_mb": "1", "host_ip": "<in> 192"}
        servers = [Server("s", "ACTIVE", flavor=replace(SMALL, extra_specs=specs))]
        stored = dump_context(Records(hypervisors=hypervisors, servers=servers))
        self.assertEqual({"vcpus_total": "8"}, stored["hypervisors"][0]["capabilities"])
        self.assertNotIn("192.0.2.1", str(stored))
        self.assertTrue(needs_format_3(stored))


class IsolatedHostsTest(VerdictCase):
    name = "IsolatedHostsFilter"
    lists = {"isolated_images": frozenset(["secret"]), "isolated_hosts": frozenset("ab")}

    def test_each_kind_of_image_with_and_without_the_restriction(self):
        for order, restricts, hosts in (
            (with_image("secret"), True, "ab"),
            (with_image("secret"), False, "ab"),
            (replace(with_image("secret"), from_volume=True), True, "ab"),
            (with_image("plain"), True, "c"),
            (with_image("plain"), False, "abc"),
            (Order(SMALL), True, "c"),
        ):
            found = self.judge(order, **self.lists, restricts_isolated_hosts=restricts)
            self.assertEqual((hosts, ""), found)
        self.assertIn("--image names one", str(self.caveats.assumed))

    def test_with_no_isolated_image_the_isolated_hosts_take_nothing(self):
        self.assertEqual(("c", ""), self.judge(Order(SMALL), isolated_hosts=frozenset("ab")))

    def test_a_server_on_a_volume_goes_by_its_host_and_is_unjudged_without_one(self):
        self.boot("inside", "a")
        self.boot("outside", "c")
        self.assertEqual({"inside": "b"}, self.targets("ac", filters=(self.name,), **self.lists))
        hosts, unjudged = self.judge(Order(SMALL, server=Server("new", "ERROR")), **self.lists)
        self.assertEqual(("abc", True), (hosts, "was not judged" in unjudged))


class IgnoringTest(ThreeHosts):
    site = Settings(are_given=True, filters=(*DEFAULT_FILTERS, "SiteFilter", "NUMATopologyFilter"))

    def caveats_of(self, *ignored):
        caveats, settings = Caveats(), vars(ignoring(self.site, ignored))
        filters_for(Order(SMALL), self.fleet(**settings), caveats)
        return " ".join(map(str, caveats.assumed)), " ".join(map(str, caveats.unjudged))

    def test_a_filter_moves_from_unjudged_to_assumed(self):
        self.assertIn("--ignore-filter SiteFilter", self.caveats_of()[1])
        expected = "SiteFilter passes every host, as --ignore-filter says.", ""
        self.assertEqual(expected, self.caveats_of("SiteFilter", "SiteFilter"))

    def test_refusals(self):
        for settings, name, words in (
            (self.site, " ", "it is empty"),
            (self.site, "sitefilter", "does not enable it .did you mean 'SiteFilter'"),
            (self.site, "AggregateIoOpsFilter", "does not enable it"),
            (self.site, "ComputeFilter", "down or disabled"),
            (self.site, "ServerGroupAffinityFilter", "checks a server's group"),
            (self.site, "NUMATopologyFilter", "same check"),
            (Settings(), "IoOpsFilter", "no --nova-conf enables it"),
        ):
            with self.subTest(name), self.assertRaisesRegex(InvalidInput, words):
                ignoring(settings, [name])

    def test_without_nova_conf_a_filter_that_could_be_guessed_can_be_ignored(self):
        names = ("AggregateIoOpsFilter", "AggregateTypeAffinityFilter", "ImagePropertiesFilter")
        self.assertEqual(names, ignoring(Settings(), names).ignored_filters)
