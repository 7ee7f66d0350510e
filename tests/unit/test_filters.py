"""Each of Nova's filters, on the host that it is handed. The oracle tests hold them to Nova's."""

from dataclasses import replace

from osc_placement.model.moves import Move, Way
from osc_placement.model.records import Flavor, Image, Server
from osc_placement.scheduler.filters.enabled import FILTERS, filters_for
from osc_placement.scheduler.order import Caveats, Order
from tests.support.three_hosts import ThreeHosts


def order(specs=None, properties=None, hints=None, **fields):
    return Order(
        Flavor("small", 1, 1, extra_specs=specs or {}),
        image=Image("image", properties=properties or {}),
        server=Server("new", "BUILD", hints=hints),
        **fields,
    )


class FilterCase(ThreeHosts):
    def passing(self, name, asked, fleet=None):
        """The UUIDs of the hosts that the filter passes, as one word."""
        hosts = (fleet or self.fleet()).hosts
        return "".join(host.uuid for host in hosts if not FILTERS[name].objection(asked, host))

    def objection(self, name, asked, root):
        return FILTERS[name].objection(asked, self.fleet().host(root))

    def judged(self, name, asked, **settings):
        """Whether it can be judged, and what it says was not."""
        caveats = Caveats()
        can_judge = FILTERS[name].can_judge(asked, self.fleet(**settings), caveats)
        return can_judge, " ".join(map(str, caveats.unjudged))


class ComputeTest(FilterCase):
    def test_a_service_must_be_up_and_enabled(self):
        self.hypervisors["a"] = replace(self.hypervisors["a"], up=False, enabled=False)
        self.hypervisors["b"] = replace(self.hypervisors["b"], enabled=False, host="-b")
        self.assertEqual("c", self.passing("ComputeFilter", order()))
        down, disabled = (self.objection("ComputeFilter", order(), root) for root in "ab")
        self.assertEqual(("down", "disabled"), (down.code, disabled.code))
        self.assertEqual(("--", "-b", "nova-compute"), disabled.remedy.argv[-3:])
        self.assertTrue(down.is_lasting)

    def test_an_address_must_be_in_the_hints_network(self):
        name, asked = "SimpleCIDRAffinityFilter", order(hints={"build_near_host_ip": ("10.0.1.9",)})
        self.assertFalse(self.judged(name, asked)[0])
        for root, address in zip("abc", ("10.0.1.1", "10.0.2.1", "10.1.1.1"), strict=True):
            self.hypervisors[root] = replace(self.hypervisors[root], address=address)
        self.assertEqual((True, ""), self.judged(name, asked))
        self.assertEqual("a", self.passing(name, asked))
        self.assertEqual("ab", self.passing(name, order(hints={**asked.hints, "cidr": ("/16",)})))

    def test_a_filter_of_hidden_data_is_judged_only_if_nothing_is_asked_of_it(self):
        for name, asked, what in (
            ("ComputeCapabilitiesFilter", order({"capabilities:x": "1"}), "capabilities:x"),
            ("ComputeCapabilitiesFilter", order({"num_instances": "<= 3"}), "num_instances"),
            ("ImagePropertiesFilter", order(properties={"img_hv_type": "qemu"}), "img_hv_type"),
            ("JsonFilter", order(hints={"query": ("[]",)}), "query"),
        ):
            with self.subTest(what):
                self.assertEqual((True, ""), self.judged(name, order()))
                can_judge, unjudged = self.judged(name, asked)
                self.assertFalse(can_judge)
                self.assertIn(what, unjudged)


class AggregatesTest(FilterCase):
    def test_zones(self):
        self.aggregate("a", zone="az1")
        for zone, hosts in (("az1", "a"), ("nova", "bc"), (None, "abc")):
            self.assertEqual(hosts, self.passing("AvailabilityZoneFilter", order(zone=zone)))

    def test_extra_specs_with_the_filters_scope_or_with_none(self):
        self.aggregate("a", disk="ssd, nvme")
        self.aggregate("b", disk="hdd")
        for specs, hosts in (
            ({"aggregate_instance_extra_specs:disk": "nvme"}, "a"),
            ({"disk": "<or> ssd <or> hdd"}, "ab"),
            ({"hw:disk": "tape"}, "abc"),
        ):
            self.assertEqual(hosts, self.passing("AggregateInstanceExtraSpecsFilter", order(specs)))

    def test_only_a_new_nova_reads_a_longer_key_for_tenants(self):
        self.aggregate("a", filter_tenant_id="ours")
        self.aggregate("b", filter_tenant_id2="ours")
        name = "AggregateMultiTenancyIsolation"
        self.assertEqual("abc", self.passing(name, order(project="ours")))
        self.assertEqual("c", self.passing(name, order(project="theirs")))
        self.nova_version = "2.93"
        self.assertEqual("bc", self.passing(name, order(project="theirs")))
        self.nova_version = "2.96"
        self.assertIn("filter_tenant_id2 was not judged", self.judged(name, order())[1])

    def test_an_image_property_counts_only_where_both_sides_have_it(self):
        self.aggregate("a", os_distro="windows")
        self.aggregate("b", os_distro="debian")
        name = "AggregateImagePropertiesIsolation"
        self.assertEqual("bc", self.passing(name, order(properties={"os_distro": "debian"})))
        self.assertEqual("abc", self.passing(name, order()))

    def test_flavor_names(self):
        self.aggregate("a", instance_type="large")
        self.aggregate("b", instance_type="large,small")
        self.assertEqual("bc", self.passing("AggregateTypeAffinityFilter", order()))


class NeighboursTest(FilterCase):
    def setUp(self):
        super().setUp()
        self.boot("db", "a")

    def after_db_moves_to_b(self):
        return self.fleet().after([Move("db", "a", "b", {"b": {"VCPU": 1}}, Way.LIVE)])

    def test_each_sees_the_earlier_moves_of_a_plan(self):
        self.group("affinity", "db", "new")
        self.group("anti-affinity", "db", "new")
        for name, asked, before, after in (
            ("SameHostFilter", order(hints={"same_host": ("db",)}), "a", "b"),
            ("DifferentHostFilter", order(hints={"different_host": ("db",)}), "bc", "ac"),
            ("ServerGroupAffinityFilter", order(groups=self.groups), "a", "b"),
            ("ServerGroupAntiAffinityFilter", order(groups=self.groups), "bc", "ac"),
        ):
            with self.subTest(name):
                self.assertEqual(before, self.passing(name, asked))
                self.assertEqual(after, self.passing(name, asked, self.after_db_moves_to_b()))
                self.assertEqual("abc", self.passing(name, order()))

    def test_an_objection_says_whose_move_could_lift_it(self):
        self.group("affinity", "db")
        self.group("anti-affinity", "db")
        asked = order(groups=self.groups)
        apart = self.objection("ServerGroupAntiAffinityFilter", asked, "a")
        self.assertEqual(({"db"}, False), (apart.lifted_by, apart.is_lasting))
        self.assertTrue(self.objection("ServerGroupAffinityFilter", asked, "b").is_lasting)

    def test_anti_affinity_counts_a_member_that_is_arriving_but_not_the_server_itself(self):
        for uuid, host in (("building", "b"), ("new", "c")):
            self.claim(uuid, host)
            self.servers.append(Server(uuid, "BUILD"))
        self.group("anti-affinity", "db", "building", "new")
        self.assertEqual(
            "c", self.passing("ServerGroupAntiAffinityFilter", order(groups=self.groups))
        )

    def test_a_group_may_allow_several_members_on_a_host(self):
        self.group("anti-affinity", "db", "new", most_per_host=2)
        asked = order(groups=self.groups)
        self.assertEqual("abc", self.passing("ServerGroupAntiAffinityFilter", asked))

    def test_hidden_groups_and_members_are_said_to_be_unjudged(self):
        name = "ServerGroupAntiAffinityFilter"
        self.assertIn("group, if it has one", self.judged(name, order(groups=None))[1])
        self.servers.append(Server("far", "UNKNOWN", unreachable=True))
        self.group("anti-affinity", "far")
        self.assertIn("Nova did not say", self.judged(name, order(groups=self.groups))[1])


class EnabledTest(ThreeHosts):
    def enabled(self, asked, **settings):
        caveats = Caveats()
        names = [one.name for one in filters_for(asked, self.fleet(**settings), caveats)]
        return names, " ".join(map(str, [*caveats.assumed, *caveats.unjudged]))

    def test_without_nova_conf_a_filter_is_on_where_the_cloud_has_data_for_it(self):
        self.aggregate("a", instance_type="large")
        names, caveats = self.enabled(order())
        self.assertEqual("AggregateTypeAffinityFilter", names[-1])
        self.assertIn("counts as on", caveats)
        self.assertNotIn("AggregateTypeAffinityFilter", self.enabled(order(), are_given=True)[0])

    def test_an_unknown_filter_is_unjudged_and_a_slip_gets_a_hint(self):
        names, caveats = self.enabled(order(), are_given=True, filters=("ComputeFiltr",))
        self.assertEqual(["AllHostsFilter"], names)
        self.assertIn("ComputeFiltr (did you mean ComputeFilter?) was not judged", caveats)
