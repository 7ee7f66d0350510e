"""No failure of another service makes an answer better than the healthy one."""

import json
import os
import re

from tests.integration.scheduler_case import SchedulerCase
from tests.integration.services.ironic import Ironic
from tests.integration.services.nova import MEMBER_PROJECT
from tests.support.proxy import SILENCE, Proxy, Reply

# "Retry-After: 0" spares the client its pauses.
FAULTS = {
    "401": Reply.of_json(401, {"error": {"message": "Who are you?"}}),
    "429": Reply(429, b"Slow down.", {"Retry-After": "0"}),
    "500": Reply.of_json(500, {"computeFault": {"code": 500, "message": "Unexpected."}}),
    "not JSON": Reply(200, b"<html>Maintenance</html>", {"Content-Type": "text/html"}),
    "half of the JSON": Reply(200, b'{"servers": [', {"Content-Type": "application/json"}),
}
# These two take seconds, so each command meets them on one request, and each on another.
SLOW_FAULTS = {"cut": Reply(200, b'{"servers": []}', cut_at=5), "time-out": SILENCE}
if os.environ.get("PLACEMENT_TEST_EVERY_FAULT"):
    FAULTS |= SLOW_FAULTS
SEES_ALL_BUT_GROUPS = {
    f"os_compute_api:{rule}": "@"
    for rule in (
        "servers:detail:get_all_tenants",
        "os-extended-server-attributes",
        "os-hypervisors:list-detail",
        "os-aggregates:index",
        "os-migrations:index",
        "os-server-groups:index:all_projects",
    )
}


def steady(text):
    return re.sub(r"(timestamp_seconds|taken_at.:) \S+|[0-9]{4}-.{5} .{5}", r"\1", text)


class FailingTest(SchedulerCase):
    """Each of two hosts has a member of one anti-affinity group, so neither can be emptied."""

    def setUp(self):
        super().setUp()
        self.aggregate("east", self.hosts, availability_zone="az1")
        hints = {"group": self.group("anti-affinity")}
        self.servers = [self.boot(host, hints=hints, name=f"on-{host}") for host in self.hosts]

    def through_proxies(self):
        """Returns the requests so far, and the fault for each request that is to fail."""
        sent, faults = [], {}

        def intercept(seen):
            sent.append(seen.target)
            return faults.get(seen.target)

        def keystone(seen):
            projects = {"projects": [{"id": MEMBER_PROJECT, "name": "web"}]}
            return intercept(seen) or Reply.of_json(200, projects)

        self.through_nova_proxy(intercept)
        for variable in ("OS_IMAGE_ENDPOINT_OVERRIDE", "OS_BAREMETAL_ENDPOINT_OVERRIDE"):
            if url := self.env.get(variable):
                self.env[variable] = self.enterContext(Proxy(url, intercept)).url
        self.env["OS_IDENTITY_ENDPOINT_OVERRIDE"] = self.enterContext(Proxy(None, keystone)).url
        return sent, faults

    def trials(self, lines):
        """Fail each request of each line in turn, in each way.

        Yields what failed, the line's healthy result, and its result then.
        """
        sent, faults = self.through_proxies()
        for number, line in enumerate(lines):
            del sent[:]
            healthy = self.cli(line)
            self.assertIn(healthy.exit, (0, 3), healthy.stderr)
            targets = list(dict.fromkeys(sent))
            self.assertTrue(targets, line)
            pairs = [(target, name) for target in targets for name in FAULTS]
            pairs += [(targets[(number + n) % len(targets)], s) for n, s in enumerate(SLOW_FAULTS)]
            for target, name in pairs:
                faults[target] = (FAULTS | SLOW_FAULTS)[name]
                found = self.cli(line, env={"OS_API_TIMEOUT": "2"} if name == "time-out" else {})
                faults.clear()
                yield {"line": line, "request": target, "fault": name}, healthy, found

    def sweep(self, *lines, names_only=(), extras=()):
        """Each gives one line of error, or its healthy answer. Only ``names_only`` may be lost.

        No verdict rests on the ``extras``. If one of them fails, ``assumed`` may say so.
        """
        for trial, healthy, found in self.trials(lines):
            with self.subTest(**trial):
                if found.exit == 1:
                    self.assertEqual("", found.stdout)
                    self.assertRegex(found.stderr, r"\A.*(Nova|Glance|Keystone|Ironic).*\n\Z")
                    continue
                self.assertEqual(healthy.exit, found.exit, found.stderr)
                if any(part in trial["request"] for part in extras):
                    answer = found.json()
                    answer["assumed"] = [s for s in answer["assumed"] if "Nova failed" not in s]
                    self.assertEqual(healthy.json(), answer)
                elif not any(part in trial["request"] for part in names_only):
                    self.assertEqual(steady(healthy.stdout), steady(found.stdout))

    def test_the_audit_repairs_no_more_and_ironic_fails_like_the_others(self):
        self.env |= self.enterContext(Ironic()).variables
        self.plant(cn2={"VCPU": 1})
        self.http("DELETE", f"/allocations/{self.servers[0]}")
        line = "audit --fix --heal --dry-run --min-age 0 -f value -c kind"
        for trial, healthy, found in self.trials([line]):
            with self.subTest(**trial):
                planned, at_most = (
                    re.findall("(?m)^(?:Give|Take) .*", r.stderr) for r in (found, healthy)
                )
                self.assertEqual(2, len(at_most), healthy.stderr)
                self.assertLessEqual(set(planned), set(at_most))
                if found.exit != 1:
                    self.assertEqual(healthy[:2], found[:2])
        self.sweep("snapshot - --context")

    def test_drain_and_failover(self):
        self.plant(cn2={"VCPU": 1})
        self.sweep(
            "drain cn1 -f json", "drain cn1 --script --partial", "failover --by zone -f json"
        )

    def test_explain_and_fit(self):
        self.aggregate("kept", self.hosts, filter_tenant_id=MEMBER_PROJECT)
        self.sweep(
            "explain --server on-cn1 -f json",
            "fit --flavor small --image plain --project web --zone az1 -f json",
            "allocation candidate list --flavor small --zone az1 -f value -c allocation",
            extras=("os-instance-actions", "os-quota-sets"),
        )

    def test_sums_and_exports(self):
        self.set_state("cn2", down=True)
        self.sweep(
            "headroom --by zone -f json",
            "capacity --by zone -f json",
            "capacity --zone az1 -f json",
            "metrics --failover",
        )

    def test_what_shows_names_can_do_without_them(self):
        self.sweep("report -", "usage -f json", names_only=["/v3/projects"])
        lines = ("resource provider allocation list --names -f json", "aggregate list -f json")
        with Proxy(None, lambda _: FAULTS["500"]) as failing:
            self.env["OS_COMPUTE_ENDPOINT_OVERRIDE"] = f"{failing.url}/v2.1"
            for line in lines:
                self.assertIn("not shown: Nova failed", self.ok(line).stderr)
            self.json("explain --resource VCPU=999", exit=3)
            self.json("fit --resource VCPU=1 --exclude cn1")

    def test_a_cell_that_is_down_leaves_no_answer_and_the_old_file(self):
        path = self.folder / "cloud.json"
        self.ok("snapshot --context", path)
        before = path.read_bytes()
        with self.nova.cell_down("cell1"):
            for line in (
                "failover",
                "drain cn1",
                "metrics --failover",
                f"snapshot --context {path}",
            ):
                self.assertIn("Nova failed", self.fails(line))
            plan = self.json("drain cn1 --placement-only")
        self.assertEqual(before, path.read_bytes())
        self.assertIn("--placement-only leaves it out", plan["assumed"][0])

    def test_a_cell_that_goes_down_after_its_hypervisors_were_listed(self):
        outage, begun = self.nova.cell_down("cell1"), []

        def cut(seen):
            if seen.path.endswith("/servers/detail") and not begun:
                begun.append(outage.__enter__())
                self.addCleanup(outage.__exit__, None, None, None)

        self.through_nova_proxy(cut)
        self.assertIn("Nova failed", self.fails("failover"))

    def test_a_user_who_sees_every_server_but_not_every_group_gets_no_yes(self):
        self.assertIs(False, self.json("drain cn1", exit=3)["possible"])
        self.env = {**self.env, "OS_TOKEN": self.nova.member_token}
        del self.env["OS_IMAGE_ENDPOINT_OVERRIDE"]
        path = self.folder / "cloud.json"
        with self.nova.policy(SEES_ALL_BUT_GROUPS):
            plan = self.json("drain cn1", exit=3)
            self.assertEqual([None] * 2, [row["survives"] for row in self.json("failover", exit=3)])
            self.assertEqual((3, ""), self.cli("drain cn1 --script --partial")[:2])
            self.assertIn('survives{host="cn1"} NaN', self.ok("metrics --failover").stdout)
            self.ok("snapshot --context", path)
        self.assertEqual((None, False), (plan["possible"], plan["exact"]))
        self.assertIn("only for an administrator", plan["unjudged"][0])
        self.assertNotIn("groups", json.loads(path.read_text())["context"])
        self.assertIsNone(self.json("drain cn1 --snapshot", path, exit=3)["possible"])

    def test_a_user_who_sees_nothing_of_nova_gets_no_yes(self):
        self.env = {**self.env, "OS_TOKEN": self.nova.member_token}
        self.assertIsNone(self.json("drain cn1", exit=3)["possible"])
