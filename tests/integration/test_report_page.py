"""The report in headless Chromium."""

import html
import json
import re
import subprocess
import tempfile
from pathlib import Path

from osc_placement.sandbox import fleet
from tests.functional.fleet.test_exports import ODD
from tests.integration.services.locations import system_program
from tests.support.case import CommandCase
from tests.support.full_fleets import save_with_context
from tests.support.sandbox import clean_environment

# A frame can be narrower than the browser's window, and can have its scripts turned off.
FRAME = """<!doctype html><meta charset=utf-8><pre></pre>
<iframe {attributes} srcdoc="{page}"></iframe>
<script>onload = () => {{
  const view = frames[0], page = view.document;
  document.querySelector("pre").textContent = JSON.stringify((() => {{ {probe} }})());
}}</script>"""
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class PageTest(CommandCase):
    program = "placement"

    def setUp(self):
        self.env = clean_environment()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        snapshot = save_with_context(fleet.build(120), self.folder)
        snapshot.write_text(snapshot.read_text().replace('"team-01"', json.dumps(ODD)))
        self.page = self.folder / "report.html"
        self.ok("report", self.page, "--snapshot", snapshot)

    def chromium(self, path, *options):
        # Chromium's own sandbox does not start for root, which CI often is.
        start = "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={self.folder}/data"
        command = [system_program("chromium"), *start, *OFFLINE, *options, path.as_uri()]
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=120
        ).stdout

    def ask(self, probe, attributes="width=1100"):
        page = html.escape(self.page.read_text())
        (frame := self.folder / "frame.html").write_text(
            FRAME.format(attributes=attributes, page=page, probe=probe)
        )
        answer = re.search("<pre>(.*?)</pre>", self.chromium(frame, "--dump-dom"), re.DOTALL)
        return json.loads(html.unescape(answer[1]))

    def test_it_reads_the_same_without_scripts_and_asks_for_nothing(self):
        probe = """return [
            page.body.innerText.replace(/\\s+/g, " "), page.querySelectorAll("button").length > 0,
            [...page.querySelectorAll("[src], [href]")].map(found => found.href || found.src),
            view.performance.getEntriesByType("resource")]"""
        text, *rest = self.ask(probe)
        self.assertEqual([True, ["data:,"], []], rest)
        self.assertEqual([text, False], self.ask(probe, "sandbox=allow-same-origin width=1100")[:2])
        self.assertIn(ODD, text)
        self.assertNotRegex(self.page.read_text(), r"url\(|@import|https?:")

    def test_it_fits_a_phone(self):
        probe = """page.querySelector("details").open = true;
            return [page.documentElement.scrollWidth, page.documentElement.clientWidth]"""
        self.assertLessEqual(*self.ask(probe, "width=360 height=640"))

    def test_a_click_sorts_by_the_amount_and_not_by_its_text(self):
        probe = """const table = [...page.querySelectorAll("table")].find(
              found => found.tHead.innerText.startsWith("Project"));
            const heading = [...table.tHead.rows[0].cells].find(cell => cell.innerText == "memory");
            return [1, 2].map(() => (heading.click(),
              [...table.tBodies[0].rows].map(row => +row.cells[heading.cellIndex].dataset.v)))"""
        down, up = self.ask(probe)
        self.assertEqual((sorted(down, reverse=True), sorted(down)), (down, up))
        self.assertGreater(len(set(down)), 5)

    def test_each_square_of_the_heat_map_has_its_number(self):
        squares = self.ask('return [...page.querySelectorAll(".map span")].map(s => s.innerText)')
        self.assertEqual(108, sum(bool(re.fullmatch(r"\d+|\xd7", text)) for text in squares))

    def test_it_prints_on_a_few_pages(self):
        self.chromium(self.page, f"--print-to-pdf={(pdf := self.folder / 'report.pdf')}")
        self.assertIn(len(re.findall(rb"/Type /Page\b", pdf.read_bytes())), range(2, 8))
