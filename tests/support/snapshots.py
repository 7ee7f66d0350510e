"""Seeded clouds of awkward content, built and read back over plain HTTP."""

import json
import os
import pty
import random
import subprocess
import tempfile
import uuid as uuids
from pathlib import Path

from osc_placement.changes.consumers import compare_consumers
from osc_placement.changes.plan import Change, Plan, Subject, Task
from osc_placement.changes.running import preview
from osc_placement.changes.undo_file import Undo
from osc_placement.snapshots.writing import provider_entry
from tests.support.case import ServiceCase
from tests.support.sandbox import DATABASE_SERVER

#: No two of them differ only in ways that MySQL overlooks.
PORTABLE_NAMES = (
    *("", " lead", "no", "010", "null", "~", "1e3", "1:30", "2026-01-01", "<<", "=", "- a", "a: b"),
    *("#x", "*x", "&x", "!x", "{x}", "'", '"', "\\", "a/b", "..", "a.b", "%2F", "$(x)", "=1+1"),
    *("tab\t.", "two\nlines", "cr\r.", "nel\x85.", "ls\u2028.", "bom\ufeff.", "\x1b[31m", "\x7f."),
    *("Ünï", "主机", "x" * 200, "00000000-0000-4000-8000-000000000001"),
)
# The service's MySQL tables cannot hold an emoji.
AWKWARD_NAMES = PORTABLE_NAMES if DATABASE_SERVER else (*PORTABLE_NAMES, "rocket🚀")
CLASSES = ("VCPU", "MEMORY_MB", "DISK_GB", "CUSTOM_FPGA")
TRAITS = ("HW_CPU_X86_AVX", "MISC_SHARES_VIA_AGGREGATE", "CUSTOM_GOLD", "CUSTOM_0")
AGGREGATES = (
    "a6000000-0000-4000-8000-00000000000a",
    "A6000000-0000-4000-8000-00000000000B",
    "60000000000040008000000000000001",
)
RATIOS = (1.0, 16.0, 1.15, 0.1, 1 / 3, 1.23456789, 0.0, 1e-05)


def numbered(number, prefix="00"):
    return f"{prefix}000000-0000-4000-8000-{number:012d}"


class SnapshotCase(ServiceCase):
    program = "placement"

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, **sections):
        path = self.folder / f"{uuids.uuid4().hex}.json"
        path.write_text(json.dumps({"format": 1, **sections}))
        return path

    def snapshot(self, name="cloud.json"):
        self.ok("placement snapshot", self.folder / name)
        return self.folder / name

    def apply(self, path, *options, exit=0):
        result = self.cli("placement apply -f json", path, *options)
        self.assertEqual(exit, result.exit, result.stderr + result.stdout)
        return result.json()

    def answering(self, answer, *words):
        """Run ``placement`` on a terminal, and type this. Returns the exit code and the screen."""
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, f"{answer}\n".encode())
        streams = {"stdin": terminal, "stdout": subprocess.DEVNULL, "stderr": terminal}
        ended = subprocess.run(["placement", *words], env=self.env, timeout=60, **streams)
        os.write(terminal, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(keyboard, 1 << 16)
        return ended.returncode, shown.decode()

    def paste(self, line):
        """Run a command line that the product printed, as a shell would."""
        options = {"env": self.env, "cwd": self.folder, "capture_output": True, "text": True}
        ended = subprocess.run(["sh", "-c", line], timeout=120, **options)
        self.assertEqual(0, ended.returncode, f"{line}\n{ended.stderr}")

    def provider(self, name, **options):
        uuid = super().provider(name or "unnamed", **options)
        if not name:
            self.http("PUT", f"/resource_providers/{uuid}", {"name": ""})
        return uuid

    def put(self, provider, key, value):
        """Replace a provider's inventories, traits or aggregates."""
        path = f"/resource_providers/{provider}/{key}"
        generation = self.http("GET", path)["resource_provider_generation"]
        self.http("PUT", path, {key: value, "resource_provider_generation": generation})

    def reclaim(self, consumer, allocations):
        body = self.http("GET", f"/allocations/{consumer}", version="1.28")
        body["allocations"] = {key: {"resources": share} for key, share in allocations.items()}
        self.http("PUT", f"/allocations/{consumer}", body, version="1.28")

    def content(self):
        """All that the service stores, less generations."""
        state = self.state()
        consumers = {}
        for entry in state["providers"].values():
            found, _, shares, *_ = entry
            entry[0] = found["name"], found["parent_provider_uuid"], found["root_provider_uuid"]
            entry[2] = {uuid: share["resources"] for uuid, share in shares.items()}
            for uuid in shares.keys() - consumers.keys():
                body = self.http("GET", f"/allocations/{uuid}")
                consumers[uuid] = [body.get(k) for k in ("project_id", "user_id", "consumer_type")]
        classes = sorted(found["name"] for found in state["classes"])
        return {**state, "classes": classes, "consumers": consumers}

    def before_first_write(self, act, method="PUT", ending=""):
        """Let another writer do ``act`` just before the first such request arrives."""
        pending = [act]

        def intercept(seen):
            if seen.method == method and seen.path.endswith(ending) and pending:
                pending.pop()()

        return self.through_proxy(intercept)

    def build_cloud(self, seed, *, size=7, names=AWKWARD_NAMES):
        """Clouds of different seeds draw on the same UUIDs, so that they overlap."""
        rng = random.Random(seed)
        self.http("PUT", f"/traits/CUSTOM_UNUSED_{seed}")
        self.http("PUT", f"/resource_classes/CUSTOM_UNUSED_{seed}")
        classes = {}
        for number, name in zip(
            rng.sample(range(size + 2), size), rng.sample(names, size), strict=True
        ):
            own = rng.sample(CLASSES, rng.randint(0 if classes else 1, 3))
            uuid = self.provider(
                name,
                uuid=numbered(number),
                parent=rng.choice([None, *list(classes)[-2:], *list(classes)[-1:]]),
                traits=rng.sample(TRAITS, rng.randint(0, 2)),
                aggregates=rng.sample(AGGREGATES, rng.randint(0, 2)),
                **dict.fromkeys(own, 1000),
            )
            classes[uuid] = own
        usable = [uuid for uuid in classes if classes[uuid]]
        for number in rng.sample(range(size), size - 2):
            self.claim(
                {
                    uuid: {name: rng.randint(1, 9) for name in classes[uuid][: rng.randint(1, 3)]}
                    for uuid in rng.sample(usable, min(len(usable), rng.randint(1, 2)))
                },
                uuid=numbered(number, "5e"),
                project=rng.choice(["010", "No", "A" * 32, "prøject"]),
                user=rng.choice(["null", "1e3", "u\x85."]),
                consumer_type=rng.choice([None, "INSTANCE", "MIGRATION"]),
            )
        # Only now, so that providers end up over-full and allocations break the unit limits.
        for uuid in usable:
            self.put(uuid, "inventories", {name: _inventory(rng) for name in classes[uuid]})


def _inventory(rng):
    total = rng.choice([1, 4, 100, 2**31 - 1])
    return {
        "total": total,
        "reserved": rng.choice([0, 0, 1, total]),
        "min_unit": rng.choice([1, 1, 5]),
        "max_unit": rng.choice([2, 2**31 - 1]),
        "step_size": rng.choice([1, 1, 4]),
        "allocation_ratio": rng.choice(RATIOS),
    }


def undo_of(deleted, *edits):
    """The undo of a repair that deletes a provider, given as its state, and edits consumers."""
    tasks = [Task(Subject.PROVIDER, "", [Change(None, provider_entry(deleted), None)])]
    tasks += [Task(Subject.CONSUMER, "", compare_consumers(e.before, e.after, str)) for e in edits]
    return Undo(preview(Plan(tasks)))
