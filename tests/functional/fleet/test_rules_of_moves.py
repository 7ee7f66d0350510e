"""What a plan says of ways, zones and hosts, and how it reads a context and nova.conf."""

import json
import re
from pathlib import Path

from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support.case import new_uuid, on_the_default_service_only


def named(context, part, name):
    return next(found for found in context[part] if found["name"] == name)


@on_the_default_service_only
class PlanTest(DemoCase):
    def test_a_server_with_a_device_moves_only_cold_and_only_if_allowed(self):
        def give_it_a_card(context):
            del context["layouts"]
            specs = {"pci_passthrough:alias": "card:1"}
            named(context, "servers", "cache-1")["flavor"]["extra_specs"] = specs

        self.edit_context(give_it_a_card)
        (conf := self.folder / "nova.conf").write_text('[pci]\nalias = {"name": "card"}')
        plan = self.json("drain cn3 --nova-conf", conf, exit=3)
        self.assertEqual((False, "needs_cold"), (plan["possible"], plan["stuck"][0]["code"]))
        (move,) = self.json("drain cn3 --allow-cold --nova-conf", conf)["moves"]
        self.assertEqual("cold", move["way"])
        self.assertNotIn("--live", move["command"])
        self.assertIn("cold, restarts it", self.ok("drain cn3 --allow-cold").stdout)

    def test_a_change_of_zone_is_counted_drawn_and_can_be_forbidden(self):
        def make_cn3_a_zone(context):
            named(context, "aggregates", "rack2")["hosts"].remove("cn3")
            own = {"uuid": new_uuid(), "name": "lone", "zone": "az3", "hosts": ["cn3"]}
            context["aggregates"].append(own)

        self.assertEqual(0, self.json("drain cn3 --same-zone")["zone_changes"])
        self.edit_context(make_cn3_a_zone)
        self.assertEqual(1, self.json("drain cn3")["zone_changes"])
        self.assertIn("1 server changes zone.", self.ok("drain cn3").stdout)
        self.assertEqual("zone", self.json("drain cn3 --same-zone", exit=3)["stuck"][0]["code"])
        self.assertTrue(self.json("failover cn3")[0]["survives"])
        self.assertEqual(["zone"], self.json("failover cn3 --same-zone", exit=3)[0]["limited_by"])

    def test_no_member_of_a_group_moves_while_its_filter_is_off(self):
        conf = self.folder / "nova.conf"
        conf.write_text("[filter_scheduler]\nenabled_filters = ComputeFilter")
        (stuck,) = self.json("drain cn2 --nova-conf", conf, exit=3)["stuck"]
        self.assertIn("does not enable ServerGroupAntiAffinityFilter", stuck["reason"])
        answer = self.json("explain --server web-2 --nova-conf", conf, exit=3)
        self.assertIn(stuck["reason"], answer["summary"])

    def test_explain_gives_no_all_clear_if_every_other_hypervisor_is_older(self):
        self.edit_context(lambda context: named(context, "hypervisors", "cn3").update(version=9))
        summary = self.json("explain --server cache-1")["summary"]
        self.assertIn("a live migration refuses", summary)
        self.assertNotIn("nothing that can be seen", summary)

    def test_the_limit_on_candidates_counts_where_nova_picks_the_host(self):
        def stop_a_host(context):
            context["groups"] = []
            named(context, "hypervisors", "gpu1")["up"] = False

        self.edit_context(stop_a_host)
        (conf := self.folder / "nova.conf").write_text("[scheduler]\nmax_placement_results = 1")
        self.assertNotIn("max_placement_results", str(self.json("drain cn2")))
        self.assertIn("max_placement_results", str(self.json("drain cn2 --nova-conf", conf)))

    def test_options_that_do_not_go_together(self):
        for words, told in (
            ("drain cn3 --partial", "--partial needs --script"),
            ("drain cn3 --placement-only --script", "--script needs Nova"),
            ("drain cn3 --evacuate --allow-cold", "excludes --evacuate"),
            ("failover --placement-only --same-zone", "--same-zone needs Nova"),
        ):
            result = self.cli(words)
            self.assertEqual(2, result.exit)
            self.assertIn(told, result.stderr)

    def test_a_segment_is_no_host(self):
        lines = ("explain --resource VCPU=999 -f json", "failover -f json")
        before = [self.cli(line).stdout for line in lines]
        aggregate = new_uuid()
        self.provider("segment-7", aggregates=[aggregate], IPV4_ADDRESS=250)
        self.provider(f"Neutron segment {aggregate}", IPV4_ADDRESS={"total": 4, "reserved": 4})
        self.ok("snapshot --context", path := self.folder / "cloud.json")
        for words in ([], ["--snapshot", path]):
            self.assertEqual(before, [self.cli(line, *words).stdout for line in lines])
            self.assertIn("No host matches", self.fails("drain segment-7", *words))
            metrics = self.ok("metrics --failover", *words).stdout
            self.assertEqual(
                {"capacity", "used"}, {*re.findall("placement_(.*){.*segment", metrics)}
            )
        self.assertEqual(1, self.json("explain --resource IPV4_ADDRESS=1")["matching"])
        self.assertIn("IPV4_ADDRESS", self.names("capacity --by aggregate", key="resource_class"))

    def test_the_default_zone_has_one_name_in_every_command(self):
        (conf := self.folder / "nova.conf").write_text(
            "[DEFAULT]\ndefault_availability_zone = main"
        )
        (other := self.folder / "other.conf").write_text("[scheduler]")
        layered = f"--nova-conf {conf} --nova-conf {other}"
        for line in ("headroom --by zone", "capacity --by zone"):
            self.assertIn("main", {row["name"] for row in self.json(f"{line} {layered}")})
        self.assertEqual(2, len(self.names(f"capacity --zone main {layered}")))
        self.assertTrue(self.json(f"headroom --zone main --by zone {layered}"))
        self.assertNotIn('"nova"', self.ok(f"metrics {layered}").stdout)
        self.env = {**self.env, "PLACEMENT_NOVA_CONF": str(conf)}
        self.assertEqual(1, len(self.json("resource provider allocation list --zone main")))
        self.assertIn("No zone has the name 'nova'", self.fails("capacity --zone nova"))


@on_the_default_service_only
class ContextTest(DemoCase):
    """web-2 cannot leave cn2 for cn1, where another member of its group is."""

    def test_uuids_in_upper_case_give_the_clean_result(self):
        clean = self.json("drain cn2", exit=3)
        text = Path(self.env["PLACEMENT_CONTEXT"]).read_text()
        shouted = json.loads(re.sub("[0-9a-f-]{36}", lambda found: found[0].upper(), text))
        stored = self.env
        for part in ("groups", "servers", "hypervisors", "aggregates", "images"):
            with self.subTest(part):
                self.env = stored
                self.edit_context(
                    lambda now, part=part: now.update({part: shouted["context"][part]})
                )
                self.assertEqual(clean, self.json("drain cn2", exit=3))

    def test_a_member_with_only_its_node_still_counts(self):
        self.edit_context(lambda context: named(context, "servers", "web-1").pop("host"))
        self.assertEqual("group", self.json("drain cn2", exit=3)["stuck"][0]["code"])

    def test_a_slip_that_would_drop_a_group_is_named(self):
        def name_the_group_only_in_the_server(context):
            context["groups"][0]["members"] = []
            context["servers"][0]["groups"] = [context["groups"][0]["uuid"]]

        stored = self.env
        for change, told in (
            (lambda c: c["groups"][0].update(policy="anti_affinity"), "groups[0].policy"),
            (lambda c: c["groups"][0].update(members=["web-1"]), "'web-1' is not a UUID"),
            (lambda c: c["servers"].append(c["servers"][0]), "is listed twice"),
            (name_the_group_only_in_the_server, "among its members"),
            (lambda c: c["servers"][0].update(hints={"same_host": ["db-1"]}), "hints.same_host"),
        ):
            with self.subTest(told):
                self.env = stored
                self.edit_context(change)
                self.assertIn(told, self.fails("drain cn2"))
