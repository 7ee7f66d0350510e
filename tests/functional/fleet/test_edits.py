"""trait add and remove, aggregate add and remove, inventory update"""

import subprocess
import sys

from tests.support.case import needs_one_time_use
from tests.support.proxy import RESET, SILENCE, Reply
from tests.support.snapshots import SnapshotCase, numbered

RP = "resource provider"
RACK, OTHER_RACK = numbered(1, "a6"), numbered(2, "a6")

# Until its stdin closes, it adds traits and claims, and prints each one that was accepted.
_RIVAL = """
import itertools, select, sys, uuid, requests
url, token, *hosts = sys.argv[1:]
http = requests.Session()
http.trust_env = False
http.headers.update({"X-Auth-Token": token, "OpenStack-API-Version": "placement 1.28"})
for number, host in enumerate(itertools.cycle(hosts)):
    if select.select([sys.stdin], [], [], 0)[0]:
        break
    trait, path = f"CUSTOM_RIVAL_{number}", f"{url}/resource_providers/{host}/traits"
    http.put(f"{url}/traits/{trait}")
    body = http.get(path).json()
    if http.put(path, json={**body, "traits": [*body["traits"], trait]}).ok:
        print(host, trait, flush=True)
    claim = {"project_id": "p", "user_id": "u", "consumer_generation": None}
    claim["allocations"] = {host: {"resources": {"VCPU": 1}}}
    if http.put(f"{url}/allocations/{uuid.uuid4()}", json=claim).ok:
        print(host, "claim", flush=True)
"""


def results(rows):
    return {row["name"]: row["result"] for row in rows}


class EditCase(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.cn1 = self.provider("cn1", traits=["CUSTOM_A"], aggregates=[RACK], VCPU=8, DISK_GB=9)
        self.cn2 = self.provider("cn2", aggregates=[RACK], VCPU={"total": 8, "reserved": 1})
        self.pool = self.provider("pool", DISK_GB=100)

    def edit(self, line, exit=0):
        """Run it, and see that the dry run foretold it and that a second run writes nothing."""
        state = self.state()
        rehearsed = self.json(f"{RP} {line} --dry-run", exit=exit)
        self.assertEqual(state, self.state())
        rows = self.json(f"{RP} {line}", exit=exit)
        self.assertEqual(rehearsed, rows)
        state = self.state()
        self.assertNotIn("changed", results(self.json(f"{RP} {line}", exit=exit)).values())
        self.assertEqual(state, self.state())
        return rows


class SetEditTest(EditCase):
    def test_trait_add_and_remove_keep_the_others(self):
        rows = self.edit("trait add --match 'cn*' --trait CUSTOM_B --create")
        row = {"name": "cn1", "uuid": self.cn1, "result": "changed", "detail": "added CUSTOM_B"}
        self.assertEqual((row, 2), (rows[0], len(rows)))
        rows = self.edit("trait remove --all --trait CUSTOM_A")
        self.assertEqual({"cn1": "changed", "cn2": "unchanged", "pool": "unchanged"}, results(rows))
        self.assertEqual(["CUSTOM_B"], self.part(self.cn1, "traits"))

    def test_aggregate_add_and_remove_keep_the_others(self):
        self.edit(f"aggregate add --required CUSTOM_A --aggregate {OTHER_RACK.upper()}")
        self.edit(f"aggregate remove cn1 {self.cn2} --aggregate {RACK}")
        found = [self.part(uuid, "aggregates") for uuid in (self.cn1, self.cn2)]
        self.assertEqual([[OTHER_RACK.upper()], []], found)

    def test_a_terminal_gets_a_line_a_provider_and_a_sum(self):
        line = f"{RP} trait add cn1 pool --trait CUSTOM_A"
        shown = self.ok(line, terminal=True, env={"NO_COLOR": "1"})
        self.assertEqual("cn1   unchanged\npool  changed    added CUSTOM_A\n", shown.stdout)
        self.assertIn("1 changed, 1 unchanged.", shown.stderr)

    def test_bad_input_changes_nothing(self):
        state = self.state()
        for line, message in [
            ("trait add cn1 --trait CUSTOM_NEW", "--create defines it"),
            ("trait add cn1 --trait GOLD --create", "must begin with CUSTOM_"),
            ("trait add cn1 --trait custom_a", "'CUSTOM_A'"),
            ("trait add cn1 cn22 --trait CUSTOM_NEW --create", "Did you mean 'cn2'"),
            ("trait add --match 'x*' --trait CUSTOM_NEW --create", "matches the selection"),
            ("aggregate add cn1 --aggregate rack1", "not a UUID"),
            ("inventory update cn1 --resource CUSTOM_NONE:total=1", "No such resource class"),
            ("inventory update cn1 --resource VCPU:allocation_ratio=nan", "finite"),
            ("inventory update --all --resource VCPU:allocation_ratio=-1", "negative"),
            ("inventory update --all --resource VCPU:step_size=0", "must be between 1 and"),
        ]:
            with self.subTest(line):
                self.assertIn(message, self.fails(f"{RP} {line}"))
        self.assertEqual(2, self.cli(f"{RP} trait add --trait CUSTOM_A").exit)
        self.assertEqual(state, self.state())

    def test_one_failure_does_not_stop_the_others(self):
        for method, trait in (("GET", "HW_CPU_X86_AVX"), ("PUT", "HW_CPU_X86_SSE")):
            self.through_proxy(
                lambda seen, m=method: (
                    Reply(500) if seen.method == m and self.cn1 in seen.path else None
                )
            )
            rows = self.json(f"{RP} trait add --all --trait {trait}", exit=1)
            self.assertEqual({"cn1": "failed", "cn2": "changed", "pool": "changed"}, results(rows))

    def test_a_write_that_the_database_rolled_back_is_redone(self):
        detail = "(1213, 'Deadlock found when trying to get lock; try restarting transaction')"
        replies = [Reply.of_json(500, {"errors": [{"detail": detail}]})]
        self.through_proxy(lambda seen: replies.pop() if seen.body and replies else None)
        self.ok(f"{RP} aggregate add pool --aggregate {RACK}")
        self.assertEqual(([RACK], []), (self.part(self.pool, "aggregates"), replies))

    def test_nothing_is_lost_to_a_second_process(self):
        hosts = [self.provider(f"busy{n}", VCPU=10_000) for n in range(3)]
        argv = [sys.executable, "-c", _RIVAL, self.sandbox.url, self.sandbox.token, *hosts]
        ours = {f"CUSTOM_OURS_{n}" for n in range(4)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(argv, **pipes) as rival:
            accepted = [rival.stdout.readline()]
            for trait in ours:
                self.ok(f"{RP} trait add --match 'busy*' --create --trait {trait}")
            self.ok(f"{RP} inventory update --match 'busy*' --resource VCPU:reserved=5")
            rival.stdin.close()
            accepted += rival.stdout.readlines()
        for host in hosts:
            theirs = [line.split()[1] for line in accepted if line.startswith(host)]
            self.assertEqual(ours | set(theirs) - {"claim"}, set(self.part(host, "traits")))
            self.assertEqual(theirs.count("claim"), self.part(host, "usages")["VCPU"])
            self.assertEqual(5, self.part(host, "inventories")["VCPU"]["reserved"])

    def test_a_write_between_plan_and_write_is_kept(self):
        self.before_first_write(lambda: self.put(self.cn1, "traits", ["HW_CPU_X86_SSE"]))
        self.ok(f"{RP} trait add cn1 --trait HW_CPU_X86_AVX")
        self.assertCountEqual(["HW_CPU_X86_AVX", "HW_CPU_X86_SSE"], self.part(self.cn1, "traits"))


class InventoryUpdateTest(EditCase):
    def test_changes_only_those_fields_and_skips_who_lacks_the_class(self):
        content = self.content()
        rows = self.edit("inventory update --all --resource VCPU:allocation_ratio=1.23456789")
        self.assertEqual({"cn1": "changed", "cn2": "changed", "pool": "skipped"}, results(rows))
        self.assertEqual("VCPU:allocation_ratio 1.0 -> 1.23456789", rows[0]["detail"])
        self.ok(f"{RP} inventory update --all --resource VCPU:allocation_ratio=1")
        self.assertEqual(content, self.content())

    def test_a_total_adds_the_class(self):
        self.edit("inventory update cn2 --resource DISK_GB:total=5 --resource DISK_GB:reserved=1")
        self.assertEqual(1, self.part(self.cn2, "inventories")["DISK_GB"]["reserved"])

    def test_with_children_reaches_nested_providers(self):
        self.provider("gpu", parent=self.provider("numa", parent=self.cn1), VGPU=4)
        rows = self.edit("inventory update cn1 --with-children --resource VGPU:max_unit=1")
        self.assertEqual({"cn1": "skipped", "numa": "skipped", "gpu": "changed"}, results(rows))

    def test_usage_goes_over_capacity_only_with_force(self):
        self.claim({self.cn1: {"VCPU": 6}})
        line = f"inventory update --member-of {RACK} --resource VCPU:total=4"
        self.assertEqual({"cn1": "failed", "cn2": "changed"}, results(self.edit(line, exit=1)))
        self.assertIn("above capacity on cn1", self.ok(f"{RP} {line} --force").stderr)
        # Easing an over-full provider needs no force.
        self.ok(f"{RP} inventory update cn1 --resource VCPU:total=5")

    def test_a_claim_between_plan_and_write_counts(self):
        self.before_first_write(lambda: self.claim({self.cn1: {"VCPU": 6}}))
        (row,) = self.json(f"{RP} inventory update cn1 --resource VCPU:total=4", exit=1)
        self.assertIn("usage 6 is above its capacity of 4", row["detail"])
        self.assertEqual(8, self.part(self.cn1, "inventories")["VCPU"]["total"])

    def test_an_impossible_inventory_fails_in_the_dry_run_too(self):
        (row,) = self.edit("inventory update cn1 --resource VCPU:reserved=9", exit=1)
        self.assertIn("capacity of -1", row["detail"])

    def test_a_ratio_costs_one_read_and_one_write_a_provider(self):
        proxy = self.through_proxy()
        self.ok(f"{RP} inventory update cn1 --resource VCPU:allocation_ratio=4")
        self.assertEqual(["GET", "PUT"], [s.method for s in proxy.seen if self.cn1 in s.path])


class NovaWarningTest(SnapshotCase):
    def test_warns_only_of_what_nova_compute_undoes(self):
        host = self.provider("cn1", traits=["COMPUTE_NODE", "CUSTOM_A", "HW_CPU_X86_AVX"], VCPU=8)
        self.provider("child", parent=host, VCPU=8)
        self.provider("pool", DISK_GB=8)
        self.provider(numbered(1), uuid=numbered(1), traits=["COMPUTE_NODE"])
        for line, warning in [
            ("inventory update cn1 --resource VCPU:reserved=1", "set it in nova.conf"),
            ("inventory update cn1 --resource VCPU:allocation_ratio=2", "unless nova.conf"),
            ("inventory update cn1 --resource VGPU:total=2", "classes that it knows"),
            ("trait add cn1 --trait COMPUTE_STATUS_DISABLED", "COMPUTE_* traits on cn1"),
            (f"trait add {numbered(1)} --trait CUSTOM_A", "set them in Ironic"),
            ("trait remove cn1 --trait HW_CPU_X86_AVX", "HW_CPU_* traits on cn1: libvirt"),
            ("trait remove cn1 --trait CUSTOM_A", None),
            ("trait add pool --trait HW_CPU_X86_AVX", None),
            ("inventory update child --resource VCPU:reserved=1", None),
            ("inventory update pool --resource DISK_GB:reserved=1", None),
        ]:
            with self.subTest(line):
                stderr = self.ok(f"{RP} {line} --dry-run").stderr
                self.assertIn(warning, stderr) if warning else self.assertNotIn("Warning", stderr)

    def test_renaming_a_nova_host_warns_on_a_terminal(self):
        self.provider("cn1", traits=["COMPUTE_NODE"])
        self.provider("pool")
        warned = self.ok(f"{RP} set cn1 --name x", terminal=True).stderr
        self.assertIn("nova-compute finds cn1 by its old name", warned)
        self.assertEqual("", self.ok(f"{RP} set x --name y").stderr)
        self.assertEqual("", self.ok(f"{RP} set pool --name z", terminal=True).stderr)


class DryRunTest(EditCase):
    def test_each_says_that_nothing_was_written(self):
        server = self.claim({self.cn1: {"VCPU": 1}})
        path = self.file(providers=[{"name": "new"}])
        state = self.state()
        for line, terminal in [
            (f"{RP} trait add cn2 --trait CUSTOM_A", False),
            (f"{RP} aggregate remove cn1 --aggregate {RACK}", False),
            (f"{RP} inventory update cn1 --resource VCPU:reserved=1", False),
            (f"{RP} allocation move {server} --from cn1 --to cn2", False),
            (f"placement apply {path}", False),
            # Its output off a terminal is held to that of the upstream plugin.
            (f"{RP} inventory set cn1 --amend --resource VCPU=9", True),
        ]:
            with self.subTest(line):
                said = self.ok(line, "--dry-run", terminal=terminal).stderr
                self.assertIn("Dry run: nothing was written.", said)
        self.assertEqual(state, self.state())


class OneTimeUseTest(SnapshotCase):
    @needs_one_time_use
    def test_a_reset_skips_a_device_in_use_unless_forced(self):
        def device(name, *traits, in_use):
            uuid = self.provider(name, traits=traits, PGPU=1)
            if in_use:
                self.claim({uuid: {"PGPU": 1}})
            self.put(uuid, "inventories", {"PGPU": {"total": 1, "reserved": 1}})
            return uuid

        busy = device("busy", "HW_PCI_ONE_TIME_USE", in_use=True)
        device("idle", "HW_PCI_ONE_TIME_USE", in_use=False)
        device("plain", in_use=True)
        line = f"{RP} inventory update --all --resource PGPU:reserved=0 -f json"
        done = self.ok(line)
        wanted = {"busy": "skipped", "idle": "changed", "plain": "changed"}
        self.assertEqual(wanted, results(done.json()))
        self.assertIn("one-time-use device idle again", done.stderr)
        self.assertEqual(1, self.part(busy, "inventories")["PGPU"]["reserved"])
        self.assertIn("one-time-use device busy again", self.ok(line, "--force").stderr)
        self.assertEqual(0, self.part(busy, "inventories")["PGPU"]["reserved"])


class NoAnswerTest(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.hosts = [self.provider(f"cn{number:02d}") for number in range(12)]
        self.line = f"{RP} aggregate add --all --aggregate {RACK} -f json"

    def test_it_stops_after_a_few_and_lists_the_rest_as_skipped(self):
        direct = self.env
        proxy = self.through_proxy(lambda seen: SILENCE if seen.method == "PUT" else None)
        ended = self.cli(self.line, "--parallel=2", env={"OS_API_TIMEOUT": "1.5"})
        tried = {seen.path.split("/")[2] for seen in proxy.writes}
        self.assertIn(len(tried), (3, 4))
        wanted = {uuid: "failed" if uuid in tried else "skipped" for uuid in self.hosts}
        self.assertEqual(wanted, {row["uuid"]: row["result"] for row in ended.json()})
        self.assertEqual("not started: 3 writes in a row got no answer", ended.json()[-1]["detail"])
        self.assertEqual(1, ended.exit)
        self.assertIn("Run the same command again", ended.stderr)
        self.env = direct
        self.assertEqual({"changed"}, set(results(self.ok(self.line).json()).values()))

    def test_scattered_silences_and_plain_refusals_stop_nothing(self):
        replies = dict.fromkeys(self.hosts[:4], Reply(403)) | dict.fromkeys(self.hosts[4::3], RESET)
        self.through_proxy(lambda s: replies.get(s.path.split("/")[2]) if s.body else None)
        rows = self.cli(self.line, "--parallel=1").json()
        wanted = {uuid: "failed" if uuid in replies else "changed" for uuid in self.hosts}
        self.assertEqual(wanted, {row["uuid"]: row["result"] for row in rows})
