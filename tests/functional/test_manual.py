"""The manual and the help texts, run on the demo cloud."""

import re
import shlex
import subprocess
import sys
import tempfile

from tests.support.case import ServiceCase
from tests.support.catalogue import ROOT, command_classes

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# 3 means that a command ran well and found something.
_TRAP = "trap 'code=$?; [ $code = 3 ] || { echo \"failed: $BASH_COMMAND\" >&2; exit 1; }' ERR\n"


def blocks(page, opening):
    return re.findall(rf"^{opening}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


class ManualTest(ServiceCase):
    sandbox_args = ("--demo",)

    def run_in_a_new_folder(self, *argv):
        self.sandbox.reset()
        with tempfile.TemporaryDirectory() as folder:
            options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
            result = subprocess.run(argv, cwd=folder, env=self.env, timeout=600, **options)
        self.assertEqual(0, result.returncode, result.stdout + result.stderr)
        return result.stdout

    def test_each_pages_commands_run(self):
        scripts = {page.name: "".join(blocks(page, "```sh")) for page in PAGES}
        self.assertIn("explain", scripts["no-candidates.md"])
        for name, script in scripts.items():
            if script:
                with self.subTest(name):
                    self.run_in_a_new_folder("bash", "-c", f"{_TRAP}{script}\ntrue")

    def test_checked_samples_are_todays_output(self):
        samples = [s for page in PAGES for s in blocks(page, "<!-- checked -->\n```console")]
        self.assertGreater(len(samples), 3)
        self.program = "placement"
        for sample in samples:
            line, _, output = sample.partition("\n")
            with self.subTest(line):
                self.assertEqual(output, self.cli(line.removeprefix("$ placement ")).stdout)

    def test_the_librarys_example_runs(self):
        (script,) = blocks(ROOT / "docs" / "library.md", "```python")
        output = self.run_in_a_new_folder(sys.executable, "-c", script)
        self.assertRegex(output, "(?=.*'VCPU': 2)(?=.*'DISK_GB': 20)")

    def test_the_demo_runs(self):
        output = self.run_in_a_new_folder("sh", ROOT / "docs" / "demo.sh")
        for expected in ("| cn1 ", "MEMORY_MB=2048", "── gpu1_numa0", "No host meets"):
            self.assertIn(expected, output)

    def test_each_example_in_the_help_runs(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        for name in ("cloud.json", "cloud.yaml", "before.json", "after.json"):
            self.ok("placement snapshot", name, cwd=folder)
        for command_class in command_classes().values():
            self.sandbox.reset()
            for example in command_class.examples:
                with self.subTest(example):
                    words = shlex.split(example.replace("\\\n", ""))
                    result = self.cli("", *words, cwd=folder)
                    self.assertIn(result.exit, (0, 3), result.stderr)

    def test_links_lead_somewhere_and_the_readme_reaches_every_page(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name}: {link}")
                self.assertTrue(not anchor or anchor in anchors(target), f"{page.name}: {link}")
            if page != PAGES[0]:
                self.assertIn(f"(docs/{page.name})", PAGES[0].read_text())
