"""explain --server and names, where the real Nova sees more than Placement does."""

import json
import shlex
import tempfile
import urllib.parse
from pathlib import Path

from tests.integration.scheduler_case import SchedulerCase, without_suffixes
from tests.integration.services.keystone import Keystone
from tests.integration.services.nova import MEMBER_PROJECT, Nova
from tests.support.case import CommandCase

CARD = {"name": "card", "vendor_id": "10de", "product_id": "20b5", "device_type": "type-PCI"}


class CausesTest(SchedulerCase):
    def failed(self, flavor=None, **options):
        return self.boot(None, flavor, wait="ERROR", **options)

    def paste(self, remedy):
        self.ok("", *shlex.split(remedy.partition(": placement ")[2]))

    def test_a_host_that_is_in_its_zone_only_in_nova(self):
        self.aggregate("east", ["cn1"], availability_zone="az1")
        self.put("cn1", "aggregates", [])
        answer = self.explain("--server", self.failed(zone="az1"), "--provider", "cn1")
        self.assertIn("No host of 2 is in aggregate east.", answer["summary"])
        self.assertIn("Nova has cn1 in aggregate east, but Placement does not", answer["summary"])
        self.paste(answer["nearest"][0]["reasons"][0]["remedy"])
        self.boot(zone="az1")

    def test_the_only_free_hosts_are_isolated(self):
        self.aggregate("licensed", ["cn1", "cn2"], **{"trait:CUSTOM_LICENSED": "required"})
        self.configure(scheduler={"enable_isolated_aggregate_filtering": True})
        answer = self.explain("--server", self.failed())
        self.assertEqual(0, answer["usable"])
        self.assertIn("member_of=!licensed is from an isolated aggregate", answer["summary"])
        self.assertIn("enable_isolated_aggregate_filtering counts as on", str(answer["assumed"]))
        bare = self.explain("--flavor", "small")
        self.assertEqual(2, bare["matching"])
        self.assertIn("aggregate licensed", bare["unjudged"][0])
        self.assertIn("Nova may still take none", bare["summary"])

    def test_a_wiped_owner_trait(self):
        for host in self.hosts:
            self.set_trait(host, "OWNER_NOVA", present=False)
        answer = self.explain("--server", self.failed())
        self.assertEqual(["OWNER_NOVA"], answer["blocking"])
        rows = self.json("audit", exit=3)
        self.assertEqual(["missing_trait"] * 2, [row["kind"] for row in rows])
        self.paste(answer["nearest"][0]["reasons"][0]["remedy"])
        self.boot()

    def test_a_down_host_is_left_out_and_said(self):
        self.set_state("cn1", down=True)
        answer = self.json("fit --flavor small")
        self.assertEqual(["cn2"], [host["name"] for host in answer["hosts"]])
        self.assertIn("ComputeFilter leaves out 1 host with room.", answer["assumed"])
        self.assertEqual(2, len(self.json("fit --flavor small --placement-only")["hosts"]))
        self.assertEqual(
            [("host_down", "info")], [(r["kind"], r["severity"]) for r in self.json("audit")]
        )

    def test_a_refused_move_of_a_server_whose_flavor_is_deleted(self):
        flavor, hints = self.nova.create_flavor("gone"), {"group": self.group("anti-affinity")}
        mover = self.boot("cn1", flavor, hints=hints, name="db (a)+")
        self.boot("cn2", hints=hints, name="other")
        self.nova.api("DELETE", f"/flavors/{flavor}")

        def try_to_move():
            self.nova.live_migrate(mover, wait=False)
            self.nova.wait_for_migration(mover, "error")

        (query,) = self.queries_during(try_to_move)
        answer = self.explain("--server", "db (a)+")
        self.assertEqual((1, 1, 0), (answer["hosts"], answer["matching"], answer["usable"]))
        self.assertEqual(query, answer["query"])
        self.assertIn(
            "The nearest is cn2: it has other of the server's anti-aff", answer["summary"]
        )
        rows = self.json("allocation candidate list --long --server", mover)
        self.assertEqual(["cn2"], [row["name"] for row in rows])

    def test_a_pci_alias(self):
        self.http("PUT", "/resource_classes/CUSTOM_PCI_10DE_20B5")
        for number in range(2):
            self.provider(f"card{number}", "cn1", ["OWNER_NOVA"], CUSTOM_PCI_10DE_20B5=1)
        conf = self.configure(pci={"alias": [CARD]}, filter_scheduler={"pci_in_placement": True})
        self.nova.create_flavor("one", extra_specs={"pci_passthrough:alias": "card:1"})
        known, unknown = self.json("fit --flavor one", conf), self.json("fit --flavor one")
        self.assertEqual((2, True, []), (known["fits"], known["exact"], known["unjudged"]))
        self.assertFalse(unknown["exact"])
        self.assertIn("The PCI alias card:1 was not judged", unknown["unjudged"][0])
        two = self.nova.create_flavor("two", extra_specs={"pci_passthrough:alias": "card:2"})
        _, answer, queries = self.explained_boot([conf], two)
        self.assertEqual(without_suffixes(queries[0]), without_suffixes(answer["query"]))

    def test_pinned_cpus_fall_back(self):
        image = self.image("pinned", properties={"hw_cpu_policy": "dedicated"})
        _, answer, (first, second) = self.explained_boot([], self.small, image=image)
        self.assertEqual((first, 0, 2), (answer["query"], answer["matching"], answer["usable"]))
        self.assertIn("VCPU", second)
        self.assertIn("from PCPU to VCPU, for which Placement offers 2 hosts", answer["summary"])
        self.assertIn("NUMA", answer["unjudged"][0])

    def test_what_an_image_and_a_vtpm_add(self):
        properties = {
            "hw_tpm_version": "2.0",
            "hw_firmware_type": "uefi",
            "os_secure_boot": "required",
        }
        image = self.image("guarded", properties={**properties, "hw_sound_model": "virtio"})
        _, answer, queries = self.explained_boot([], self.small, image=image)
        self.assertEqual([answer["query"]], queries)
        self.assertIn("TPM_SECRET_SECURITY_USER", answer["query"])

    def test_without_glance_only_the_image_is_unjudged(self):
        server = self.boot("cn1")
        del self.env["OS_IMAGE_ENDPOINT_OVERRIDE"]
        answer = self.explain("--server", server)
        self.assertEqual(1, answer["usable"])
        self.assertRegex(
            str(answer["unjudged"]), r"^\[.What the image asks for .* no image endpoint"
        )
        self.assertIn("Nova may still take none", answer["summary"])

    def test_a_forbidden_list_leaves_only_its_part_unjudged(self):
        server = self.boot("cn1")
        with self.nova.policy({"os_compute_api:os-hypervisors:list-detail": "!"}):
            answer = self.explain("--server", server)
        self.assertEqual((1, None), (answer["matching"], answer["usable"]))
        self.assertIn("Nova's filters were not judged", answer["unjudged"][0])

    def test_it_never_lists_all_servers(self):
        server, before = self.boot("cn1", name="lone"), len(self.nova.requests())
        self.explain("--server", "lone")
        self.explain("--server", server)
        lists = [s for s in self.nova.requests()[before:] if s["path"].endswith("servers/detail")]
        self.assertEqual([["^lone$"]], [urllib.parse.parse_qs(s["query"])["name"] for s in lists])

    def test_unknown_and_ambiguous_names(self):
        self.aggregate("east", ["cn1"], availability_zone="az1")
        for name in ("twin", "twin", "web-01"):
            self.boot(name=name)
        for line, told in (
            ("explain --server twin", "More than one server is named 'twin'"),
            ("explain --server web-1", "Did you mean 'web-01'?"),
            ("fit --flavor small --zone az11", "Did you mean 'az1'?"),
            ("fit --flavor small --image plane", "Did you mean 'plain'?"),
            ("capacity --member-of easy", "Did you mean 'east'?"),
            ("resource provider list --member-of az1", "is a zone, not an aggregate"),
        ):
            with self.subTest(line):
                self.assertIn(told, self.fails(line))

    def test_a_migration_shows_as_its_servers(self):
        server = self.boot("cn1", name="mover")
        self.nova.migrate(server)
        rows = self.json("resource provider allocation list --names")
        expected = [
            ("cn1", "migration of mover", "VERIFY_RESIZE"),
            ("cn2", "mover", "VERIFY_RESIZE"),
        ]
        self.assertEqual(expected, [(row["name"], row["server"], row["status"]) for row in rows])
        self.nova.confirm(server)

    def test_a_snapshot_answers_as_the_cloud_does_and_keeps_no_secret(self):
        self.aggregate("east", ["cn1"], availability_zone="az1", filter_tenant_id=MEMBER_PROJECT)
        token = self.nova.member_token
        options = {
            "zone": "az1",
            "token": token,
            "hints": {"group": self.group("anti-affinity", token)},
        }
        private = {"metadata": {"password": "sesame"}, "user_data": "c2VzYW1l"}
        self.boot(**options, **private)
        server = self.failed(**options)
        self.boot(hints={"build_near_host_ip": "192.0.2.7"})
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "cloud.json")
        self.assertIn("the context has no projects", self.ok(f"snapshot --context {path}").stderr)
        for secret in ("sesame", "c2VzYW1l", "192.0.2.7", "address"):
            self.assertNotIn(secret, path.read_text())
        self.assertEqual(3, json.loads(path.read_text())["format"])
        for line in (
            f"explain --server {server}",
            "fit --flavor small --zone az1",
            "aggregate list",
        ):
            live = self.cli(f"{line} -f json")
            stored = self.cli(
                f"{line} -f json --snapshot {path}", env=dict.fromkeys(["OS_TOKEN"], "")
            )
            answer = live.json()
            if line.startswith("explain"):
                # A snapshot has no actions.
                self.assertEqual("create", answer["failed_action"]["action"])
                answer["failed_action"] = None
            self.assertEqual((live.exit, answer), (stored.exit, stored.json()))
        self.assertEqual([], self.json(f"diff {path} --allocations --prune"))


class ProjectNamesTest(CommandCase):
    def test_a_project_goes_by_its_name_in_keystone(self):
        keystone = self.enterContext(Keystone())
        nova = self.enterContext(Nova(["cn1"], keystone=keystone))
        self.env = nova.env
        token = self.json("token issue")
        nova.boot(nova.create_flavor("small"), token=token["id"], name="first")
        name = self.env["OS_PROJECT_NAME"]
        by_id = self.json("resource usage show", token["project_id"])
        self.assertEqual(3, len(by_id))
        self.assertEqual(by_id, self.json("resource usage show", name))
        self.assertIn(f"Did you mean {name!r}?", self.fails("resource usage show", f"{name}n"))
        (row,) = self.json("resource provider allocation list --names --project-id", name)
        self.assertEqual(("first", "ACTIVE", name), (row["server"], row["status"], row["project"]))

    def test_a_project_beyond_keystones_first_page_has_its_name(self):
        keystone = self.enterContext(Keystone())
        self.env = keystone.env
        for number in range(1005):
            keystone.api("POST", "/projects", {"project": {"name": f"p{number}"}})
        first_page = {found["name"] for found in keystone.api("GET", "/projects")["projects"]}
        beyond = {f"p{number}" for number in range(1005)} - first_page
        self.assertEqual([], self.json("resource usage show", min(beyond)))
