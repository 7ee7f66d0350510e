"""Names, servers and zones on the demo cloud, whose Nova is a stored context."""

import json
import shlex
import subprocess
import tempfile
from pathlib import Path

from osc_placement.sandbox.demo import RACK_1, RACK_2, STORAGE, fixed_uuid
from tests.support.case import ServiceCase, new_uuid, on_the_default_service_only
from tests.support.sandbox import clean_environment

NODE = fixed_uuid("b3", 1)


class DemoCase(ServiceCase):
    program = "placement"
    sandbox_args = ("--demo",)

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def names(self, line, *words, key="name", **options):
        return sorted({row[key] for row in self.json(line, *words, **options)})

    def edit_context(self, change):
        stored = json.loads(Path(self.env["PLACEMENT_CONTEXT"]).read_text())
        change(stored["context"])
        (path := self.folder / "context.json").write_text(json.dumps(stored))
        self.env = {**self.env, "PLACEMENT_CONTEXT": str(path)}


class ServerTest(DemoCase):
    def test_all_providers_are_listed_only_once(self):
        proxy = self.through_proxy()
        for line in ("explain --server web-1", "fit --flavor m1.small"):
            del proxy.seen[:]
            self.ok(line)
            self.assertEqual(1, [seen.target for seen in proxy.seen].count("/resource_providers"))

    def test_nova_29_and_30_differ_on_a_longer_tenant_key(self):
        for version, count in (("2.95", 0), ("2.96", 1), ("2.100", 0)):

            def change(context, version=version):
                context["nova_version"] = version
                context["aggregates"][0]["metadata"] = {"filter_tenant_id2": "web"}

            self.edit_context(change)
            unjudged = self.cli("explain --server web-1 -f json").json()["unjudged"]
            self.assertEqual(count, sum("filter_tenant_id2" in text for text in unjudged))

    def test_a_servers_own_host_is_down_or_bare_metal(self):
        def stop_cn3(context):
            next(found for found in context["hypervisors"] if found["name"] == "cn3")["up"] = False

        self.edit_context(stop_cn3)
        self.assertIn("cn3, which is down", self.json("explain --server cache-1")["summary"])
        (held,) = self.json("resource provider allocation list --match 'b3*'")
        answer = self.json("explain --server", held["consumer"])
        self.assertIn("Bare metal cannot be moved", answer["summary"])

    def test_the_server_that_failed(self):
        answer = self.json("explain --server web-3", exit=3)
        self.assertEqual((2, 0, []), (answer["matching"], answer["usable"], answer["unjudged"]))
        self.assertIn({"filter": "ServerGroupAntiAffinityFilter", "hosts": 0}, answer["filters"])
        self.assertIn(f"member_of=in%3A{STORAGE}", answer["query"])
        self.assertIn("The nearest is cn1: it has web-1 of the server's anti", answer["summary"])
        only = self.json("explain --server web-3 --placement-only")
        self.assertEqual((2, None, []), (only["matching"], only["usable"], only["filters"]))

    def test_a_placed_server_is_never_offered_its_own_host(self):
        answer = self.json("explain --server train-1", exit=3)
        self.assertEqual((10, ["VGPU=1"]), (answer["hosts"], answer["blocking"]))
        self.assertEqual([], self.json("allocation candidate list --server train-1"))
        self.assertIn("own host", self.fails("explain --server train-1 --provider gpu1"))

    def test_a_placed_server_needs_the_bandwidth_that_it_holds_where_ports_are_unknown(self):
        rate, server = "NET_BW_EGR_KILOBIT_PER_SEC", fixed_uuid("5e", 1)
        hosts = [fixed_uuid("c0", number) for number in (1, 3, 8)]
        bridges = [
            self.provider(f"br{n}", parent=host, traits=[f"CUSTOM_PHYSNET_{net}"], **{rate: 100})
            for n, (host, net) in enumerate(zip(hosts, "AAB", strict=True))
        ]
        held = {**self.held(server), bridges[0]: {rate: 60}}
        self.http("DELETE", f"/allocations/{server}")
        self.claim(held, uuid=server)
        self.edit_context(lambda context: context.pop("ports"))
        self.assertEqual(
            ["br1", "cn3"], self.names("allocation candidate list --long --server web-1")
        )

    def test_options_that_do_not_go_together(self):
        for words in (
            "--server web-1 --flavor m1.medium --project web",
            "--resource VCPU=1 --image x",
            "--resource VCPU=1 --port uplink",
            "--flavor m1.small --image gold-appliance --volume gold-disk",
            "--flavor m1.small --count 0",
        ):
            self.assertEqual(2, self.cli(f"explain {words}").exit)

    def test_the_last_of_two_flavors_counts_with_a_warning(self):
        result = self.ok("fit --flavor m1.small --flavor m1.large -f json")
        self.assertEqual("m1.large", result.json()["flavor"])
        self.assertIn("only the last --flavor counts", result.stderr)

    def test_names_from_nova_stay_text(self):
        odd = "x'; touch owned \x1b[2J{0}$(id)"

        def rename(context):
            for entry in (*context["groups"], *context["servers"][:2], *context["aggregates"]):
                entry["name"] = odd
            (gpu1,) = (found for found in context["hypervisors"] if found["name"] == "gpu1")
            gpu1.update(host=odd, up=False)

        self.edit_context(rename)
        for line in ("explain --server web-3", "resource provider allocation list --names"):
            shown = self.cli(line, terminal=True).stdout
            self.assertIn("touch owned", shown)
            self.assertNotIn("\x1b[2J", shown)
        (host,) = self.json("explain --flavor m1.small --provider gpu1")["nearest"]
        line = host["reasons"][0]["remedy"].partition("To see its state: ")[2]
        self.assertEqual(f"--host={odd}", shlex.split(line)[-1])


class NameTest(DemoCase):
    def test_aggregates_and_zones(self):
        self.assertEqual(["cn1", "cn2"], self.names("resource provider list --member-of rack1"))
        self.assertEqual(["ceph-pool", "cn1", "cn2"], self.names("capacity --zone az1"))
        self.assertEqual([NODE, fixed_uuid("b3", 2)], self.names("capacity --zone nova"))
        hosts = self.json("fit --resource VCPU=1 --zone az1")["hosts"]
        self.assertEqual({"cn1", "cn2"}, {host["name"] for host in hosts})
        self.ok("resource provider aggregate add --zone az2 --aggregate rack1")
        self.assertEqual({RACK_1, RACK_2}, set(self.part(fixed_uuid("c0", 3), "aggregates")))

    def test_the_list_has_those_that_only_placement_has(self):
        self.provider("other", aggregates=[own := new_uuid()])
        rows = [list(row.values()) for row in self.json("aggregate list")]
        self.assertEqual([[STORAGE, "ceph", "az1", 2, 3], [own, None, None, None, 1]], rows[::3])

    def test_a_class_that_only_children_have(self):
        line = "capacity --member-of rack2 --resource-class VGPU"
        self.assertIn("add --with-children", self.ok(line).stderr)
        self.assertEqual(["gpu1_gpu0", "gpu1_gpu1"], self.names(f"{line} --with-children"))

    def test_match(self):
        self.assertEqual(["cn-new"], self.names("resource provider list --match 'cn-*'"))
        self.assertEqual(5, len(self.names("resource provider tree --match '*_gpu1'")))

    def test_a_read_takes_a_short_name_and_a_write_gives_the_full_one(self):
        for name in ("one.example.org", "two.example.org", "two.example.net"):
            self.provider(name, VCPU=1)
        before = self.state()
        for short, full in (("one", "one.example.org"), ("metal1", NODE)):
            self.assertEqual(full, self.json("resource provider show", short)["name"])
            self.assertEqual([full], self.names("capacity", short))
            for line in (
                "resource provider delete",
                "resource provider trait add --trait CUSTOM_GOLD",
            ):
                self.assertIn(f"full name: {full}.", self.fails(line, short))
        self.assertIn("two.example.net, two.example.org", self.fails("resource provider tree two"))
        self.assertEqual(before, self.state())

    def test_an_unknown_name_is_never_an_empty_answer(self):
        for line, meant in (
            ("resource usage show analytic", "analytics"),
            ("resource provider allocation list --project-id analytic", "analytics"),
            ("resource provider allocation show cache1", "cache-1"),
            ("resource provider inventory set rack --aggregate --resource VCPU=1", "rack1"),
            ("capacity --zone az", "az1"),
        ):
            with self.subTest(line):
                self.assertIn(repr(meant), self.fails(line))

    def test_a_project_that_only_placement_knows_still_works(self):
        self.claim({fixed_uuid("c0", 1): {"VCPU": 1}}, project="unlisted")
        self.assertEqual(["VCPU"], self.names("resource usage show unlisted", key="resource_class"))

    def test_a_uuid_reads_no_context(self):
        self.env = {**self.env, "PLACEMENT_CONTEXT": str(self.folder / "absent")}
        self.assertEqual("", self.ok(f"capacity --member-of {RACK_1}").stderr)
        self.assertIn("Cannot read", self.fails("capacity --member-of rack1"))

    def test_names_are_shown(self):
        rows = self.json("resource provider allocation list cn3 --names")
        self.assertEqual([["cache-1", "ACTIVE", "web"]], [list(row.values())[4:] for row in rows])
        self.assertIn("metal1", self.ok("resource provider tree").stdout)
        summary = self.json("explain --resource VGPU=1 --member-of rack1", exit=3)["summary"]
        self.assertIn("member_of=rack1", summary)


class ContextFileTest(DemoCase):
    def test_it_says_that_a_file_stood_in(self):
        self.assertIn("from the file $PLACEMENT_CONTEXT", self.ok("fit --flavor m1.small").stderr)

    def test_a_snapshot_has_its_own_and_the_option_outranks_it(self):
        plain, whole = self.folder / "plain.json", self.folder / "whole.yaml"
        self.ok(f"snapshot {plain}")
        self.ok(f"snapshot {whole} --context")
        self.assertEqual(1, json.loads(plain.read_text())["format"])
        line = "explain --server web-3 --snapshot"
        self.assertIn("snapshot --context' stores", self.fails(line, plain))
        live = self.json("explain --server web-3", exit=3)
        self.assertEqual(live, self.json(line, whole, exit=3))
        self.edit_context(lambda context: context.update(groups=[]))
        self.assertEqual(live, self.json(line, whole, exit=3))
        self.assertEqual(
            2, self.json(line, whole, "--context", self.env["PLACEMENT_CONTEXT"])["usable"]
        )
        self.assertIn("has no context", self.fails("fit --flavor m1.small --context", plain))

    def test_a_slip_in_it_names_its_place(self):
        self.edit_context(lambda context: context["flavors"][0].update(vcpus="two"))
        self.assertIn("context.flavors[0].vcpus: it must be a number", self.fails("fit --flavor x"))

    def test_the_audit_never_uses_it(self):
        self.assertIn("Nova was not consulted", self.cli("audit").stderr)

    @on_the_default_service_only
    def test_a_rehearsal_has_the_files_context_and_no_other(self):
        for words, code in ((["--context"], 3), ([], 1)):
            self.ok("snapshot", path := self.folder / "cloud.json", *words)
            argv = [
                "placement-sandbox",
                "--load",
                path,
                "--",
                "placement",
                "explain",
                "--server=web-3",
            ]
            env = {**clean_environment(), "PLACEMENT_CONTEXT": self.env["PLACEMENT_CONTEXT"]}
            done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=120)
            self.assertEqual(code, done.returncode, done.stderr)
