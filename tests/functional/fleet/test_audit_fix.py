"""placement audit --fix under faults that a real Nova cannot be made to have, on cue."""

import datetime
import email.utils
import json
import os
import pty
import subprocess

from tests.support.audit import AuditCase, kinds, results
from tests.support.case import ServiceCase, new_uuid, on_the_default_service_only
from tests.support.fake_nova import FakeNova
from tests.support.proxy import RESET, Proxy, Reply
from tests.support.sandbox import service_release

SMALL = {"VCPU": 1, "MEMORY_MB": 64, "DISK_GB": 1}
LEAK, SHARE, STALE = "leaked_allocation", "stale_share", "stale_provider"


class DamagedCloudCase(AuditCase, ServiceCase):
    """cn1 has a server and a leak. Another was evacuated from 'dead' to cn2."""

    program = "placement"

    def setUp(self):
        super().setUp()
        self.nova = self.enterContext(FakeNova())
        self.env = self.env | self.nova.variables
        self.cn1, self.cn2, self.dead = map(self.host, ("cn1", "cn2", "dead"))
        self.nova.hypervisors.pop()
        self.server, self.evacuated = (
            self.boot("cn1", self.cn1),
            self.boot("cn2", self.cn2, self.dead),
        )
        self.leak = self.claim({self.cn1: SMALL})

    def host(self, name):
        uuid = self.provider(name, traits=["COMPUTE_NODE"], VCPU=64, MEMORY_MB=4096, DISK_GB=64)
        self.nova.add_hypervisor(name, uuid)
        return uuid

    def boot(self, host, *providers):
        return self.nova.add_server(self.claim(dict.fromkeys(providers, SMALL)), host)["id"]

    def rewrite(self, consumer, allocations):
        body = self.http("GET", f"/allocations/{consumer}", version="1.28")
        body["allocations"] = {key: {"resources": share} for key, share in allocations.items()}
        self.http("PUT", f"/allocations/{consumer}", body, version="1.28")


@on_the_default_service_only
class NovaFaultTest(DamagedCloudCase):
    def assert_nothing_is_judged(self, message):
        before = self.state()
        self.assert_fix_finds_nothing("cn1", "cn2", "dead", exit=1)
        self.assertIn(message, self.stderr)
        self.assertNotIn("Traceback", self.stderr)
        self.assertEqual(before, self.state())

    def answer(self, route, reply, *, marker=False):
        def intercept(seen):
            if route in seen.path and (not marker or "marker=" in seen.target):
                return reply(seen) if callable(reply) else reply
            return None

        self.nova.intercept = intercept

    def test_a_later_page_that_fails(self):
        self.nova.add_migration(new_uuid(), self.server, "confirmed", "cn1")
        cut = Reply(200, b'{"servers": [', {"Content-Type": "application/json"})
        for route in ("servers/detail", "os-hypervisors/detail", "os-migrations"):
            for reply in (Reply(500), Reply(404), Reply(400), cut, Reply.of_json(200, {})):
                with self.subTest(route=route, reply=reply):
                    self.answer(route, reply, marker=True)
                    self.assert_nothing_is_judged("Nova failed")

    def test_pages_that_go_in_a_circle(self):
        self.answer(
            "servers/detail", lambda seen: self.nova.answer(seen._replace(target=seen.path))
        )
        self.assert_nothing_is_judged("go in a circle")

    def test_a_404_that_is_not_novas(self):
        page = Reply(404, b"<h1>Not Found</h1>", {"Content-Type": "text/html"})
        for route in (f"servers/{self.leak}", f"os-hypervisors/{self.dead}"):
            for reply in (page, Reply.of_json(404, {"message": "no Route matched"})):
                with self.subTest(route=route, reply=reply):
                    self.answer(route, reply)
                    self.assert_nothing_is_judged("may not be Nova's own")

    def test_a_lookup_that_is_refused(self):
        for status in (401, 403, 500):
            self.answer(f"servers/{self.leak}", Reply(status))
            self.assert_nothing_is_judged(f"HTTP {status}")

    def test_an_empty_hypervisor_list(self):
        self.nova.hypervisors.clear()
        self.assert_nothing_is_judged("Nova lists no hypervisor")

    def test_a_search_for_new_hosts_that_fails(self):
        def intercept(seen):
            if seen.path.endswith("os-services"):
                return Reply.of_json(200, {"services": [{"host": "dead"}]})
            return reply if ("marker", self.dead) in seen.query else None

        self.nova.intercept = intercept
        for reply in (Reply(500), Reply(400), Reply.of_json(200, {})):
            with self.subTest(reply):
                self.assert_nothing_is_judged("Nova failed")
        self.answer("os-services", Reply(500))
        self.assert_nothing_is_judged("Nova failed")

    def test_a_nova_whose_only_host_is_not_mapped(self):
        def intercept(seen):
            if seen.path.endswith("os-services"):
                return Reply.of_json(200, {"services": [{"host": "new"}]})
            return Reply.of_json(200, {"hypervisors": []}) if new in seen.query else None

        new = "marker", self.host("new")
        self.nova.hypervisors.clear()
        self.nova.servers.clear()
        self.nova.intercept = intercept
        self.assertEqual([("unmapped_host", "new", None)], kinds(self.fix("new", exit=3)))

    def test_a_host_that_is_mapped_after_the_plan(self):
        host = self.host("back")
        hypervisor = self.nova.hypervisors.pop()
        self.nova.intercept = self.after_the_plan(lambda: self.nova.hypervisors.append(hypervisor))
        self.assertEqual({(STALE, "back"): "resolved"}, results(self.fix("back")))
        self.http("GET", f"/resource_providers/{host}")

    def test_another_regions_nova(self):
        self.nova.hypervisors.clear()
        self.nova.add_hypervisor("elsewhere", new_uuid())
        self.assert_nothing_is_judged("none of Nova's hypervisors is in this Placement")

    def test_the_outline_of_a_server_in_a_down_cell(self):
        self.nova.servers.append({"id": new_uuid(), "status": "UNKNOWN"})
        self.assert_nothing_is_judged("is down")

    def test_a_nova_that_is_too_old(self):
        refusal = {"computeFault": {"message": "Minimum is 2.1 and maximum is 2.60."}}
        self.answer("", Reply.of_json(406, refusal))
        self.assert_nothing_is_judged("Nova is too old: version 2.61")
        older = {"X-OpenStack-Nova-API-Version": "2.1"}
        self.answer("", lambda seen: self.nova.answer(seen)._replace(headers=older))
        self.assert_nothing_is_judged("It answered at 2.1")

    def test_migrations_without_uuids(self):
        old = {"migrations": [{"id": 1, "instance_uuid": self.server, "status": "finished"}]}
        self.answer("os-migrations", Reply.of_json(200, old))
        self.assert_nothing_is_judged("'uuid' is missing")

    def test_a_move_whose_migration_is_not_listed(self):
        self.nova.servers[0]["status"] = "VERIFY_RESIZE"
        self.assert_fix_finds_nothing("cn1", exit=1)
        self.assertIn(f"Nova lists no migration for server {self.server}", self.stderr)

    def test_placements_own_findings_outlive_a_failed_nova(self):
        self.provider("bare")
        self.answer("", Reply(500))
        self.assertEqual([("no_inventory", "bare", None)], kinds(self.audit(exit=1)))

    def test_a_link_to_another_origin_is_not_followed(self):
        elsewhere = self.enterContext(Proxy(None, lambda _: Reply(500)))
        self.nova.link_origin = elsewhere.url
        self.boot("cn2", self.cn2)
        self.assertEqual([LEAK, STALE, SHARE], [kind for kind, *_ in kinds(self.audit())])
        self.assertEqual([], elsewhere.seen)

    def test_an_ironic_that_is_too_old_or_down_keeps_nodes_from_being_stale(self):
        node = new_uuid()
        self.provider(node, uuid=node, traits=["COMPUTE_NODE"], CUSTOM_GOLD=1)
        for reply in (Reply(406), Reply(500), Reply.of_json(200, {"nodes": [{"uuid": node}]})):
            with self.subTest(reply), Proxy(None, lambda _, reply=reply: reply) as ironic:
                env = {"OS_BAREMETAL_ENDPOINT_OVERRIDE": ironic.url}
                self.assert_fix_finds_nothing(node, exit=1, env=env)
                self.assertIn("Ironic failed", self.stderr)


class RaceTest(DamagedCloudCase):
    def test_a_server_and_a_host_that_appear_between_the_reads(self):
        self.fix("cn1", "dead")
        pending = [lambda: self.boot("cn3", self.host("cn3"))]
        self.nova.intercept = lambda _: pending and pending.pop()() and None
        self.assertEqual([], self.audit(exit=0))
        self.assertEqual([], pending)

    def test_a_server_that_moves_between_the_reads(self):
        def move(_seen):
            self.nova.intercept = None
            self.rewrite(self.server, {self.cn2: SMALL})
            self.nova.servers[0] = self.nova.add_server(self.server, "cn2")

        self.fix("cn1", "dead")
        self.nova.intercept = move
        self.nova.page_size = 100
        self.assertEqual([], self.audit(exit=0))

    def test_a_leak_that_turns_out_a_server_after_the_plan(self):
        self.nova.intercept = self.after_the_plan(lambda: self.nova.add_server(self.leak, "cn1"))
        self.assertEqual({(LEAK, self.leak): "resolved"}, results(self.fix("cn1")))
        self.assertEqual({self.cn1: SMALL}, self.held(self.leak))

    def test_a_leak_that_turns_out_a_migration_after_the_plan(self):
        self.nova.intercept = self.after_the_plan(
            lambda: self.nova.add_migration(self.leak, self.server, "finished", "cn1")
        )
        self.fix("cn1")
        self.assertEqual({self.cn1: SMALL}, self.held(self.leak))

    def test_a_server_that_is_back_on_its_first_host_after_the_plan(self):
        back = dict.fromkeys(
            ("OS-EXT-SRV-ATTR:host", "OS-EXT-SRV-ATTR:hypervisor_hostname"), "dead"
        )
        self.nova.intercept = self.after_the_plan(lambda: self.nova.servers[1].update(back))
        before = self.state()
        self.assertEqual({"skipped"}, set(results(self.fix("dead", exit=3)).values()))
        self.assertEqual(before, self.state())

    def test_a_claim_that_comes_just_before_the_write_wins(self):
        def intercept(seen):
            if seen.method == "PUT" and len(proxy.writes) == 1:
                self.rewrite(self.leak, {self.cn2: SMALL})

        proxy = self.through_proxy(intercept)
        self.assertEqual({(LEAK, self.leak): "skipped"}, results(self.fix("cn1", exit=3)))
        self.assertEqual({self.cn2: SMALL}, self.held(self.leak))
        self.assertEqual([1], [seen.json()["consumer_generation"] for seen in proxy.writes])

    def test_a_provider_that_is_claimed_or_extended_after_the_plan_stays(self):
        self.rewrite(self.evacuated, {self.cn2: SMALL})
        events = (
            lambda: self.provider("gpu", parent=self.dead),
            lambda: self.claim({self.dead: SMALL}),
        )
        for event in events:
            self.nova.intercept = self.after_the_plan(event)
            self.assertEqual({(STALE, "dead"): "skipped"}, results(self.fix("dead", exit=3)))


class RepairTest(DamagedCloudCase):
    def test_only_the_selected_damage_is_repaired(self):
        third = self.host("cn3")
        self.rewrite(self.evacuated, dict.fromkeys((self.cn2, self.dead, third), SMALL))
        self.assert_fix_finds_nothing("cn2")
        self.assertEqual({(SHARE, self.evacuated): "changed"}, results(self.fix("cn3")))
        self.assertEqual({self.cn2: SMALL, self.dead: SMALL}, self.held(self.evacuated))
        self.assertEqual({self.cn1: SMALL}, self.held(self.leak))

    def test_a_stale_share_takes_the_whole_tree_and_keeps_pool_owner_and_type(self):
        gpu = self.provider("gpu", parent=self.dead, VGPU=1)
        pool = self.provider("pool", traits=["MISC_SHARES_VIA_AGGREGATE"], DISK_GB=9)
        diskless = {"VCPU": 1, "MEMORY_MB": 64}
        kept = {self.cn2: diskless, pool: {"DISK_GB": 1}}
        stale = {self.dead: diskless, gpu: {"VGPU": 1}}
        server = self.claim(kept | stale, project="web", consumer_type="INSTANCE")
        self.nova.add_server(server, "cn2")
        self.fix("dead")
        self.assertEqual(kept, self.held(server))
        after = self.http("GET", f"/allocations/{server}")
        self.assertEqual(("web", "INSTANCE"), (after["project_id"], after["consumer_type"]))

    def test_a_host_that_nova_does_not_know_is_touched_only_when_named(self):
        buried = self.claim({self.dead: SMALL})
        found = results(self.fix(exit=3))
        self.assertEqual(("skipped", "skipped"), (found[LEAK, buried], found[STALE, "dead"]))
        self.assertEqual({self.dead: SMALL}, self.held(buried))

    def test_a_named_host_stays_while_anything_live_is_on_it(self):
        foreign = self.claim({self.dead: SMALL}, consumer_type="RESERVATION")
        for version in (None, "1.29"):
            rows = self.fix("dead", exit=3, version=version)
            self.assertEqual("skipped", results(rows)[STALE, "dead"])
            self.assertEqual({self.dead: SMALL}, self.held(foreign))
        self.http("DELETE", f"/allocations/{foreign}")
        self.nova.add_server(new_uuid(), "dead")
        self.assertEqual("skipped", results(self.fix("dead", exit=3))[STALE, "dead"])

    def test_young_allocations_are_left_whichever_clock_is_wrong(self):
        def shifting(headers, hours):
            def intercept(seen):
                reply = proxy.forward(seen)
                moment = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=hours)
                stamp = email.utils.format_datetime(moment, usegmt=True)
                kept = {k: v for k, v in reply.headers.items() if k.title() not in headers}
                return reply._replace(headers=kept | dict.fromkeys(headers, stamp))

            proxy.intercept = intercept

        proxy = self.through_proxy()
        for headers, hours in (([], 0), (["Date", "Last-Modified"], -5), (["Date"], 5)):
            shifting(headers, hours)
            rows = self.fix("cn1", "dead", min_age=None, exit=3)
            self.assertEqual({"skipped"}, set(results(rows).values()))
            self.assertIn("Passed over 1 possible leak younger than --min-age", self.stderr)
        self.assertEqual([], proxy.writes)
        shifting(["Last-Modified"], -2)
        self.assertEqual({"changed"}, set(results(self.fix("cn1", "dead", min_age=None)).values()))

    def test_a_failed_repair_is_reported_and_the_others_go_on(self):
        self.through_proxy(
            lambda seen: Reply(500) if seen.method == "PUT" and self.leak in seen.path else None
        )
        found = results(self.fix("cn1", "dead", exit=1))
        self.assertEqual("failed", found.pop((LEAK, self.leak)))
        self.assertEqual({(SHARE, self.evacuated): "changed", (STALE, "dead"): "changed"}, found)
        self.assertIn(f"Could not repair {self.leak}", self.stderr)

    def test_a_nova_that_fails_after_the_plan_fails_every_repair(self):
        self.nova.intercept = lambda _: Reply(500) if self.undo_file.exists() else None
        before = self.state()
        self.assertEqual({"failed"}, set(results(self.fix("cn1", "dead", exit=1)).values()))
        self.assertEqual(before, self.state())

    def test_a_write_whose_reply_is_lost_is_found_to_have_been_made(self):
        proxy = self.through_proxy(
            lambda seen: seen.method == "PUT" and proxy.forward(seen) and RESET
        )
        self.assertEqual({(LEAK, self.leak): "changed"}, results(self.fix("cn1")))
        self.assertEqual(1, len(proxy.writes))

    def test_shares_that_the_service_will_not_take_again_all_stay(self):
        path = f"/resource_providers/{self.cn2}/inventories/MEMORY_MB"
        self.http("PUT", path, self.http("GET", path) | {"max_unit": 32})
        found = results(self.fix("dead", exit=1))
        self.assertEqual({(SHARE, self.evacuated): "failed", (STALE, "dead"): "skipped"}, found)
        self.assertEqual({self.cn2: SMALL, self.dead: SMALL}, self.held(self.evacuated))

    def test_a_stale_share_goes_though_the_servers_own_host_is_over_full(self):
        path = f"/resource_providers/{self.cn2}/inventories/MEMORY_MB"
        self.http("PUT", path, self.http("GET", path) | {"total": 32})
        planned = self.cli("placement audit --fix --dry-run --min-age 0 dead").stderr
        self.assertIn("MEMORY_MB on cn2 is over-full, so this may fail", planned)
        if service_release() >= 14:
            self.assertEqual("changed", results(self.fix("dead"))[SHARE, self.evacuated])
            self.assertEqual({self.cn2: SMALL}, self.held(self.evacuated))
        else:
            refused = self.cli("placement audit --fix --yes --min-age 0 dead", cwd=self.folder)
            self.assertIn("That share does not grow, but Placement before 14", refused.stderr)
            self.assertEqual({self.cn2: SMALL, self.dead: SMALL}, self.held(self.evacuated))

    def test_overbooking_that_a_leak_caused_goes_with_it(self):
        path = f"/resource_providers/{self.cn1}/inventories/VCPU"
        self.http("PUT", path, self.http("GET", path) | {"total": 1})
        expected = {("over_capacity", "cn1"): "resolved", (LEAK, self.leak): "changed"}
        self.assertEqual(expected, results(self.fix("cn1")))
        self.undo()
        self.assertEqual({self.cn1: SMALL}, self.held(self.leak))
        self.assertEqual(1, self.part(self.cn1, "inventories")["VCPU"]["total"])

    def test_a_claim_stays_while_ironic_has_its_instance_on_the_node(self):
        uuid = new_uuid()
        self.provider(uuid, uuid=uuid, traits=["COMPUTE_NODE"], CUSTOM_GOLD=1)
        self.nova.add_hypervisor(uuid, uuid)
        instance = self.claim({uuid: {"CUSTOM_GOLD": 1}})
        node = {"uuid": uuid, "name": None, "resource_class": "gold", "traits": []}
        node |= {"provision_state": "active", "power_state": "power on", "maintenance": False}
        reply = Reply.of_json(200, {"nodes": [node | {"instance_uuid": instance}]})
        ironic = self.enterContext(Proxy(None, lambda _: reply))
        self.env["OS_BAREMETAL_ENDPOINT_OVERRIDE"] = ironic.url
        self.assertEqual({(LEAK, instance): "skipped"}, results(self.fix(uuid, exit=3)))
        ironic.intercept = lambda _: Reply(500)
        self.assert_fix_finds_nothing(uuid, exit=1)

    def test_the_undo_file_is_whole_before_the_first_write(self):
        saved = []
        self.through_proxy(
            lambda seen: None if seen.method == "GET" else saved.append(self.undo_file.read_text())
        )
        self.fix("cn1", "dead")
        document = json.loads(saved[0])
        self.assertEqual(["dead"], [provider["name"] for provider in document["providers"]])
        self.assertEqual({self.leak, self.evacuated}, {c["uuid"] for c in document["consumers"]})

    def test_the_default_undo_file_is_new_each_time(self):
        self.audit("cn1", "--fix", "--yes", exit=0)
        self.audit("dead", "--fix", "--yes", exit=0)
        names = [path.name for path in self.folder.iterdir()]
        self.assertEqual(2, len(names))
        self.assertIn(self.stderr.split("placement apply --allocations ")[1].strip(), names)

    def test_undo_puts_back_all_but_a_consumer_that_has_changed_since(self):
        self.fix("cn1", "dead")
        self.rewrite(self.evacuated, {self.cn1: SMALL})
        shown = self.cli("placement apply --allocations", self.undo_file)
        self.assertRegex(shown.stdout, rf"{self.evacuated}.*skipped")
        self.assertEqual({self.cn1: SMALL}, self.held(self.evacuated))
        self.assertEqual({self.cn1: SMALL}, self.held(self.leak))
        self.assertEqual(["COMPUTE_NODE"], self.part(self.dead, "traits"))

    def test_a_dry_run_shows_the_plan_and_writes_nothing(self):
        before = self.state()
        self.audit("cn1", "dead", "--fix", "--dry-run")
        self.assertIn(f"Take from {self.leak} (leaked_allocation): DISK_GB=1 ", self.stderr)
        self.assertIn(f"Delete provider dead ({self.dead})", self.stderr)
        self.assertEqual((before, []), (self.state(), list(self.folder.iterdir())))

    def test_on_a_terminal_it_shows_the_plan_and_asks(self):
        for answer, code, left in (("n", 1, {self.cn1: SMALL}), ("y", 0, {})):
            keyboard, terminal = pty.openpty()
            os.write(keyboard, f"{answer}\n".encode())
            command = ["placement", "audit", "cn1", "--fix", "--min-age", "0"]
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
            ended = subprocess.run(command, env=self.env, cwd=self.folder, timeout=60, **streams)
            shown = os.read(keyboard, 1 << 16).decode()
            os.close(keyboard)
            os.close(terminal)
            self.assertRegex(shown, rf"Take from {self.leak}.*\s+Make these changes\? \[y/N\]")
            self.assertEqual((code, left), (ended.returncode, self.held(self.leak)))


class CostTest(DamagedCloudCase):
    def test_healthy_servers_cost_no_request_unless_owners_are_compared(self):
        def count(*words):
            proxy.seen.clear()
            self.nova.proxy.seen.clear()
            self.audit(*words)
            return len(proxy.seen), len(self.nova.proxy.seen)

        proxy, self.nova.page_size = self.through_proxy(), 100
        ours, novas = count()
        for _ in range(10):
            self.boot("cn1", self.cn1)
        self.assertEqual((ours, novas), count())
        self.assertEqual((ours + 12, novas), count("--owners"))

    def test_progress_shows_on_a_terminal_only(self):
        self.through_proxy(delay=0.25)
        self.assertIn("Reading providers", self.cli("placement audit", terminal=True).stderr)
        self.assertNotIn("Reading", self.cli("placement audit").stderr)


class OldPlacementTest(DamagedCloudCase):
    sandbox_options = {"max_version": "1.29"}

    def test_repairs_need_no_consumer_types(self):
        self.assertEqual({"changed"}, set(results(self.fix("cn1", "dead")).values()))
        self.assertEqual([], self.audit(exit=0))
