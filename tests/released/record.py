"""Writes a release's folder with the installed code: ``python -m tests.released.record NAME``."""

import argparse
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from cliff.display import DisplayCommandBase

from tests.released import HERE, interface
from tests.released.outputs import KeptCloudCase
from tests.support.catalogue import command_classes
from tests.support.sandbox import DATABASE_SERVER, clean_environment
from tests.support.snapshots import AGGREGATES, numbered

# MariaDB stores each of these as it is, and tells them all apart.
ODD_NAMES = (
    *("", "no", "010", "null", " a: b #c '\"\\", "Ünï 主机\ntwo\x85\x1b[31m."),
    "00000000-0000-4000-8000-000000000001",
)
SMALL = {"VCPU": 1, "MEMORY_MB": 64, "DISK_GB": 1}
USERS_OPTIONS = "\n[placement]\nmax_allocation_candidates = 500\n"
_WIDTH = 120


class Recorder(KeptCloudCase):
    """A test case only for its helpers."""

    def record(self, release):
        self.record_cloud(release)
        self.record_context(release)
        self.record_repair(release)
        self.record_edit(release)
        self.record_sandbox(release)
        _write(release / "outputs.json", self.outputs(release))
        _write(release / "interface.json", interface.describe())

    def in_sandbox(self, *words):
        subprocess.run(["placement-sandbox", *words], check=True, env=clean_environment())

    def record_cloud(self, release):
        """The demo cloud, and what it lacks."""
        demo = self.folder / "demo.json"
        self.in_sandbox("--demo", "--", "placement", "snapshot", demo)
        self.load(demo)
        parent = None
        for number, name in enumerate(ODD_NAMES):
            uuid = self.provider(name, uuid=numbered(number, "0d"), parent=parent)
            parent = uuid if number % 4 < 3 else None
        full = self.provider(
            "over-full",
            uuid=numbered(1, "f0"),
            traits=["CUSTOM_0"],
            aggregates=AGGREGATES,
            VCPU=100,
            CUSTOM_FPGA=100,
        )
        owners = ("INSTANCE", "ops", "me"), ("MIGRATION", "ops", "1e3"), (None, "prøject", "null")
        for number, (kind, project, user) in enumerate(owners):
            held = {full: {"VCPU": 5, "CUSTOM_FPGA": 1}}
            uuid = numbered(number, "5f")
            self.claim(held, uuid=uuid, project=project, user=user, consumer_type=kind)
        # Ratios of six digits at most, which MariaDB gives back unchanged.
        limits = {"reserved": 1, "min_unit": 2, "max_unit": 4, "step_size": 2}
        tight = {"total": 8, "allocation_ratio": 1.15, **limits}
        tiny = {"total": 2**31 - 1, "allocation_ratio": 1e-05}
        self.put(full, "inventories", {"VCPU": tight, "CUSTOM_FPGA": tiny})
        for name in ("cloud.json", "cloud.yaml"):
            self.ok("snapshot", release / name)

    def record_context(self, release):
        """The demo cloud with its context, and each key that the demo leaves out."""
        demo = self.folder / "demo-context.json"
        self.in_sandbox("--demo", "--", "placement", "snapshot", "--context", demo)
        document = json.loads(demo.read_text())
        context = document["context"]
        servers = {server["name"]: server for server in context["servers"]}
        (group,) = context["groups"]
        context["flavors"][0].update(ephemeral_gb=10, swap_mb=512)
        context["hypervisors"][0].update(version=8002000)
        next(found for found in context["hypervisors"] if found["name"] == "cn5").update(up=False)
        context["groups"].append({**group, "uuid": numbered(2, "9a"), "members": []})
        context["groups"][-1].update(name="pairs", most_per_host=2)
        servers["web-1"].update(groups=[group["uuid"]], hints={"group": [group["uuid"]]})
        servers["db-1"].update(has_volumes=True, zone="az1", zone_is_sure=False)
        servers["db-2"].update(image_properties={"hw_disk_bus": "scsi"}, task="image_uploading")
        context["servers"].append(
            {"uuid": numbered(1, "5d"), "status": "UNKNOWN", "unreachable": True}
        )
        move = {"uuid": numbered(1, "31"), "server": numbered(1, "5d"), "status": "running"}
        context["migrations"] = [{**move, "kind": "live-migration"}]
        demo.write_text(json.dumps(document))
        self.load(demo)
        for name in ("context.json", "context.yaml"):
            self.ok("snapshot --context", release / name, env={"PLACEMENT_CONTEXT": str(demo)})

    def record_edit(self, release):
        """An apply whose undo file has guards, and things to delete."""
        self.load(release / "before-repair.json")
        changed = {"inventories": {"VCPU": {"total": 96}}, "traits": ["CUSTOM_BURN_IN"]}
        providers = [
            {"name": "host1", **changed, "aggregates": [AGGREGATES[1]]},
            {"name": "host3", "uuid": numbered(5, "c1"), "inventories": {"CUSTOM_NEW": 4}},
        ]
        claim = {"project_id": "p", "user_id": "u", "allocations": {"host2": SMALL}}
        consumers = [{"uuid": numbered(9, "51"), **claim}]
        edit = self.folder / "edit.json"
        edit.write_text(json.dumps({"format": 1, "providers": providers, "consumers": consumers}))
        undo = release / "undo-edit.json"
        self.apply(edit, "--merge", "--allocations", "--undo-file", undo)
        self.assertEqual(2, json.loads(undo.read_text())["format"])
        self.ok("snapshot", release / "after-edit.json")

    def record_repair(self, release):
        """A leak, a stale share on a host that stays, and a dead host with a child."""
        self.sandbox.reset()
        hosts = {
            name: self.provider(
                name,
                uuid=numbered(number, "c1"),
                traits=["COMPUTE_NODE"],
                VCPU={"total": 64, "allocation_ratio": 1.5},
                MEMORY_MB={"total": 4096, "reserved": 512},
                DISK_GB=64,
            )
            for number, name in enumerate(("host1", "host2", "dead"), 1)
        }
        host1, host2, dead = hosts["host1"], hosts["host2"], hosts.pop("dead")
        self.put(dead, "aggregates", [AGGREGATES[0]])
        child = self.provider(
            "dead_fpga", uuid=numbered(4, "c1"), parent=dead, traits=["CUSTOM_FAST"], CUSTOM_FPGA=2
        )
        healthy, moved, evacuated, leak = (numbered(number, "51") for number in range(1, 5))
        self.claim({host1: SMALL}, uuid=healthy)
        self.claim({host2: SMALL, host1: SMALL}, uuid=moved)
        on_dead = {dead: SMALL, child: {"CUSTOM_FPGA": 1}}
        self.claim({host2: SMALL, **on_dead}, uuid=evacuated, consumer_type="INSTANCE")
        self.claim({host1: SMALL}, uuid=leak, project="gone", consumer_type="INSTANCE")
        servers = {healthy: "host1", moved: "host2", evacuated: "host2"}
        _write(release / "nova.json", {"hypervisors": hosts, "servers": servers})

        self.ok("snapshot", release / "before-repair.json")
        fix = "audit host1 host2 dead --min-age 0 --fix --yes --undo-file"
        rows = self.json(fix, release / "undo.json", env=self.nova(release))
        repaired = {row["kind"] for row in rows if row["result"] == "changed"}
        self.assertEqual({"leaked_allocation", "stale_share", "stale_provider"}, repaired)
        self.ok("snapshot", release / "after-repair.json")

    def record_sandbox(self, release):
        lab = (self.folder / "lab").resolve()
        self.in_sandbox("--data", lab, "--load", release / "cloud.json", "--", "true")
        with (lab / "placement.conf").open("a") as config:
            config.write(USERS_OPTIONS)
        # A folder may be moved, so the path that it was made at need not be the recorder's.
        paths = {str(lab): "/nonexistent/lab", sys.prefix: "/nonexistent/venv"}
        with tarfile.open(release / "sandbox.tar.xz", "w:xz") as archive:
            for path in sorted(lab.iterdir()):
                content = path.read_bytes()
                if path.suffix != ".db":
                    for real, neutral in paths.items():
                        content = content.replace(real.encode(), neutral.encode())
                member = tarfile.TarInfo(path.name)
                member.size, member.mode = len(content), path.stat().st_mode & 0o777
                archive.addfile(member, io.BytesIO(content))

    def outputs(self, release):
        found = {
            cloud: {line: outcome for line, outcome, _ in self.run_lines(release, cloud, lines)}
            for cloud, lines in _invocations().items()
        }
        outcomes = [pair for lines in found.values() for pair in lines.items()]
        missing = [name for name, c in command_classes().items() if not _covers(outcomes, name, c)]
        self.assertEqual([], missing, "Each needs a line in invocations.txt that shows its keys.")
        return found


def _invocations():
    sections = {}
    for line in (HERE / "invocations.txt").read_text().splitlines():
        if line.startswith("["):
            lines = sections[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            lines.append(line)
    return sections


def _covers(outcomes, name, command_class):
    prints = issubclass(command_class, DisplayCommandBase)
    words = name.removeprefix("placement ").split()
    return any(
        shlex.split(line)[1 : len(words) + 1] == words
        and outcome["exit"] in (0, 3)
        and (len(outcome["prints"]) > 1 or not prints)
        for line, outcome in outcomes
    )


def _write(path, value):
    path.write_text(_json(value) + "\n")


def _json(value, indent=""):
    """What fits on a line stays on one, so that a record can be read and searched."""
    text, inner = json.dumps(value), indent + " "
    if len(text) <= _WIDTH or not isinstance(value, dict | list):
        return text
    if isinstance(value, dict):
        parts = [f"{json.dumps(key)}: {_json(part, inner)}" for key, part in value.items()]
    else:
        parts = [_json(part, inner) for part in value]
    body = ",\n".join(inner + part for part in parts)
    return f"{text[0]}\n{body}\n{indent}{text[-1]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="the release's commit or version")
    name = parser.parse_args().name
    if not re.fullmatch(r"[0-9A-Za-z][\w.-]*", name):
        parser.error(f"{name!r} is not a folder's name")
    if (HERE / name).exists():
        parser.error(f"{name} is recorded already, and a record is never rewritten")
    if DATABASE_SERVER:
        parser.error("record on SQLite: unset PLACEMENT_TEST_DATABASE")
    recorder = Recorder()
    # Half a record must not be left where the tests would take it for a release.
    with tempfile.TemporaryDirectory() as draft:
        try:
            recorder.setUp()
            recorder.record(Path(draft))
        finally:
            recorder.doCleanups()
        (HERE / name).mkdir()
        for path in Path(draft).iterdir():
            shutil.copyfile(path, HERE / name / path.name)


if __name__ == "__main__":
    main()
