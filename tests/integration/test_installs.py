"""A wheel, an sdist and a git URL each install outside the checkout, and run the main job."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.support.catalogue import ROOT, declared_entry_points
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

    def test_each_kind_of_install_runs_and_the_first_replaces_the_reference(self):
        source = self.copy_of_the_working_tree()
        self.call(sys.executable, "-m", "build", "--outdir", "dist", source)
        (wheel,), (sdist,) = (self.folder.glob(f"dist/*.{end}") for end in ("whl", "tar.gz"))
        self.call(sys.executable, "-m", "venv", self.bin.parent)
        pip = (self.bin / "python", "-m", "pip", "--quiet")
        install = (*pip, "install", "--constraint", ROOT / "constraints.txt")
        self.call(*install, "osc-placement==4.9.1")
        # The first install has brought the extra, which older pips refuse on a local git URL.
        git = f"git+{source.as_uri()}"
        for target in (f"{wheel}[sandbox]", f"{sdist}[sandbox]", git):
            with self.subTest(target):
                self.call(*install, target)
                installed = json.loads(self.call(self.bin / "python", "-c", _ENTRY_POINTS))
                self.assertEqual(["5.0.0", declared_entry_points()], installed)
                sandbox = self.bin / "placement-sandbox"
                output = self.call(sandbox, "--demo", "--", "sh", "-c", _MAIN_JOB)
                self.assertIn("ceph-pool\n", output)
                self.assertIn("MEMORY_MB=2048", output)
                self.call(*pip, "uninstall", "--yes", "osc-placement")
                self.assertEqual([], list(self.bin.parent.rglob("osc_placement*")))
