"""Each kind of package, and each of the README's ways, installs and runs the main job."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.support.case import shared_sandbox
from tests.support.catalogue import ROOT, declared_entry_points
from tests.support.environments import CONSTRAINTS, Environment
from tests.support.sandbox import clean_environment

_ENTRY_POINTS = """
import importlib.metadata, json
found = importlib.metadata.distribution("osc-placement")
groups = {}
for point in found.entry_points:
    groups.setdefault(point.group, {})[point.name] = point.value
print(json.dumps([found.version, groups]))
"""
_MAIN_JOB = """
openstack resource provider list -f value -c name &&
placement allocation candidate list --resource VCPU=2 --resource MEMORY_MB=2048 -f value
"""


def readme_way(purpose):
    """The command lines in that row of the README's table."""
    row = re.search(rf"^\| {purpose}.*? \| (.*) \|$", (ROOT / "README.md").read_text(), re.M)
    return re.findall("`(.*?)`", row[1])


class InstallTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.bin = self.folder / "venv" / "bin"
        self.env = clean_environment()
        self.env["PATH"] = f"{self.bin}:{self.env['PATH']}"

    def call(self, *argv, cwd=None):
        result = subprocess.run(
            argv, cwd=cwd or self.folder, env=self.env, capture_output=True, text=True
        )
        self.assertEqual(0, result.returncode, result.stdout + result.stderr)
        return result.stdout

    def copy_of_the_working_tree(self):
        source = self.folder / "source"
        listed = self.call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
        for name in (name for name in listed.split("\0") if (ROOT / name).is_file()):
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
        author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for words in (("init",), ("add", "."), (*author, "commit", "--no-gpg-sign", "-m", "Copy")):
            self.call("git", *words, cwd=source)
        return source

    def install_reference(self, *extra):
        environment = Environment(self.bin.parent)
        packages = ("pip", "python-openstackclient", "osc-placement==4.9.1", *extra)
        environment.install("--constraint", CONSTRAINTS, *packages)

    def installed(self):
        return json.loads(self.call(self.bin / "python", "-c", _ENTRY_POINTS))

    def test_each_kind_of_package_runs_and_the_first_replaces_the_reference(self):
        source = self.copy_of_the_working_tree()
        self.call(sys.executable, "-m", "build", "--installer=uv", "--outdir", "dist", source)
        (wheel,), (sdist,) = (self.folder.glob(f"dist/*.{end}") for end in ("whl", "tar.gz"))
        self.install_reference("openstack-placement")
        pip = (self.bin / "python", "-m", "pip", "--quiet")
        # The first install has brought the extra, which older pips refuse on a local git URL.
        git = f"git+{source.as_uri()}"
        for target in (f"{wheel}[sandbox]", f"{sdist}[sandbox]", git):
            with self.subTest(target):
                self.call(*pip, "install", "--constraint", CONSTRAINTS, target)
                self.assertEqual(["5.0.0", declared_entry_points()], self.installed())
                sandbox = self.bin / "placement-sandbox"
                output = self.call(sandbox, "--demo", "--", "sh", "-c", _MAIN_JOB)
                self.assertIn("ceph-pool\n", output)
                self.assertIn("MEMORY_MB=2048", output)
                self.call(*pip, "uninstall", "--yes", "osc-placement")
                self.assertEqual([], list(self.bin.parent.rglob("osc_placement*")))

    def test_the_readmes_ways_beside_openstack_and_the_way_back(self):
        source = self.copy_of_the_working_tree()
        pins = "cliff===4.17.0\nosc-placement===4.9.1\n"
        (source / "upper-constraints.txt").write_text(pins)
        self.install_reference()
        self.env |= shared_sandbox("--demo").variables
        reference = self.installed()
        for purpose in ("where your", "the same"):
            self.call("sh", "-c", *readme_way(purpose), cwd=source)
            self.assertEqual(["5.0.0", declared_entry_points()], self.installed())
            self.call("sh", "-c", *readme_way("the reference"), cwd=source)
            self.assertEqual(reference, self.installed())
        self.assertFalse((self.bin / "placement").exists())
        self.assertIn("ceph-pool", self.call("openstack", "resource", "provider", "list"))

    def test_the_readmes_isolated_ways(self):
        source = self.copy_of_the_working_tree()
        self.env |= shared_sandbox("--demo").variables
        for line in readme_way("only the"):
            home = self.folder / line.split()[0]
            self.env |= dict.fromkeys(("UV_TOOL_DIR", "PIPX_HOME", "PIPX_MAN_DIR"), f"{home}/tools")
            self.env |= dict.fromkeys(("UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"), f"{home}/bin")
            self.call("sh", "-c", line, cwd=source)
            self.assertIn("ceph-pool", self.call(home / "bin" / "placement", "capacity"))
