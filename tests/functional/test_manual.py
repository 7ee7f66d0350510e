"""The manual and the help texts, run on the demo cloud."""

import re
import shlex
import subprocess
import sys
import tempfile

from tests.support.case import ServiceCase, on_the_default_service_only
from tests.support.catalogue import ROOT, command_classes

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
_TRAP = "trap 'echo \"unexpected exit code: $BASH_COMMAND\" >&2; exit 1' ERR\n"
#: The examples in the help that find something, and so exit 3. Every other must exit 0.
_FINDING = (
    "placement explain --resource VCPU=48 --resource MEMORY_MB=65536",
    "placement audit",
    "placement failover",
    "placement waves",
    "placement failover --aggregate 'rack*'",
    "placement audit --match 'cn*' -f json",
)


def checking_exit_codes(script):
    """A command must exit 0, unless its line ends in a comment such as ``# exits 3``."""
    check = r"code=0; \1 || code=$?; test $code = \2"
    return _TRAP + re.sub(r"^(.*?) +# exits (\d)$", check, script.replace("\\\n", ""), flags=re.M)


def blocks(page, opening):
    return re.findall(rf"^{opening}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@on_the_default_service_only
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
                    self.run_in_a_new_folder("bash", "-c", checking_exit_codes(script))

    def test_checked_samples_are_todays_output(self):
        opening = r"<!-- checked; exits (\d) -->\n```console"
        samples = {page: blocks(page, opening) for page in PAGES}
        marks = sum(page.read_text().count("\n<!-- checked") for page in PAGES)
        self.assertEqual(marks, sum(map(len, samples.values())))
        self.assertGreater(marks, 3)
        self.program = "placement"
        for page in filter(samples.get, PAGES):
            # A page's samples may build on each other.
            self.sandbox.reset()
            folder = self.enterContext(tempfile.TemporaryDirectory())
            for code, sample in samples[page]:
                line, _, output = sample.partition("\n")
                with self.subTest(line, page=page.name):
                    result = self.cli(line.removeprefix("$ placement "), cwd=folder)
                    self.assertEqual((int(code), output), result[:2])

    def test_the_librarys_example_runs(self):
        (script,) = blocks(ROOT / "docs" / "library.md", "```python")
        output = self.run_in_a_new_folder(sys.executable, "-c", script)
        self.assertRegex(output, "(?=.*'VCPU': 2)(?=.*'DISK_GB': 20)")

    def test_the_questions_in_python_print_what_their_page_says(self):
        page = ROOT / "docs" / "python-questions.md"
        (script,), (output,) = blocks(page, "```python"), blocks(page, "```text")
        python = shlex.join([sys.executable, "-c", script])
        shell = f"placement snapshot --context cloud.json && {python}"
        self.assertEqual(output, self.run_in_a_new_folder("sh", "-c", shell))

    def test_an_unexpected_exit_code_fails_a_page(self):
        for script, code in (
            ("false\ntrue", 1),
            ("true  # exits 3", 1),
            ("(exit 3)  # exits 3", 0),
        ):
            done = subprocess.run(["bash", "-c", checking_exit_codes(script)], capture_output=True)
            self.assertEqual(code, done.returncode, script)

    def test_the_demo_runs(self):
        output = self.run_in_a_new_folder("sh", ROOT / "docs" / "demo.sh")
        for expected in (
            "| cn1 ",
            "MEMORY_MB=2048",
            "── _numa0",
            "filters leave none",
            "can be emptied",
        ):
            self.assertIn(expected, " ".join(output.split()))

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
                    self.assertEqual(3 * (example in _FINDING), result.exit, result.stderr)

    def test_links_lead_somewhere_and_the_readme_reaches_every_page(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name}: {link}")
                self.assertTrue(not anchor or anchor in anchors(target), f"{page.name}: {link}")
            if page != PAGES[0]:
                self.assertIn(f"({page.relative_to(ROOT)})", PAGES[0].read_text())
