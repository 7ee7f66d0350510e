"""Opens a page in headless Chromium: on a desktop, on a phone, without scripts and on paper."""

import functools
import html
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from tests.integration.services.locations import system_program

# A frame can be narrower than the browser's window, and can have its scripts turned off.
SCREENS = {
    "desktop": "width=1280 height=720",
    "phone": "width=390 height=844",
    "no scripts": "width=1280 height=720 sandbox=allow-same-origin",
}
_PROBES = Path(__file__).with_name("browser.js")
_PLACED_WORD = re.compile(r'<word xMin="([\d.]+)".*? yMax="([\d.]+)">(.*?)</word>')
_OPTIONS = (
    "--headless",
    # Chromium's own sandbox does not start for root, which CI often is.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--no-pdf-header-footer",
)


def one_line(text):
    return " ".join(text.split())


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


class Page:
    """A report's file. What is cached takes one run of the browser, however often it is used."""

    def __init__(self, path):
        self.source, self._folder = path.read_text(), path.parent

    def ask(self, probe, screens=("desktop", "phone")):
        """By screen, what a function's body returns. It gets ``page``, a Reader of browser.js."""
        source = html.escape(self.source)
        frames = "".join(
            f'<iframe title="{name}" {SCREENS[name]} srcdoc="{source}"></iframe>'
            for name in screens
        )
        script = f"{_PROBES.read_text()}\nonload = () => answer(page => {{ {probe} }});"
        outer = f"<!doctype html><meta charset=utf-8><pre></pre>{frames}<script>{script}</script>"
        answer = re.search("<pre>(.*?)</pre>", self._chromium(outer, "--dump-dom"), re.DOTALL)
        return json.loads(html.unescape(answer[1]))

    @functools.cached_property
    def surveys(self):
        return self.ask("return page.survey()", SCREENS)

    @functools.cached_property
    def sheets(self):
        """The text of each printed page."""
        return self._printed(self.source)

    @functools.cached_property
    def opened_sheets(self):
        """The same, with every "Show all" ticked."""
        return self._printed(self.source.replace("type=checkbox", "type=checkbox checked"))

    @property
    def texts(self):
        """All that can be read at first, on each screen and on paper."""
        on_screens = {name: survey["text"] for name, survey in self.surveys.items()}
        return {**on_screens, "paper": one_line(" ".join(self.sheets))}

    def printed_lines(self):
        """The words of each line on paper, from left to right."""
        lines = defaultdict(list)
        for number, sheet in enumerate(self._pdf_text(self.source, "-bbox").split("<page")):
            for left, bottom, word in _PLACED_WORD.findall(sheet):
                lines[number, round(float(bottom))].append((float(left), html.unescape(word)))
        return [[word for _, word in sorted(line)] for line in lines.values()]

    def _printed(self, source):
        # With -raw, a cell that wraps stays in one piece.
        return self._pdf_text(source, "-raw").split("\f")[:-1]

    def _pdf_text(self, source, option):
        pdf = self._folder / "report.pdf"
        self._chromium(source, f"--print-to-pdf={pdf}")
        return _output(system_program("pdftotext"), option, pdf, "-")

    def _chromium(self, source, option):
        (path := self._folder / "shown.html").write_text(source)
        profile = f"--user-data-dir={self._folder}/chromium"
        return _output(system_program("chromium"), *_OPTIONS, profile, option, path.as_uri())
