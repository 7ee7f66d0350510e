"""Turns a file's bytes into plain data, and a place in that data into a line of the file."""

import contextlib
import json
import os
import re
import sys
import unicodedata
import zlib
from types import ModuleType

from osc_placement.api import InvalidInput
from osc_placement.snapshots import Malformed, Place, json_text, yaml_text

STANDARD_INPUT = "-"
# 10,000 hosts of pinned servers, with their layouts, take about 300.
MOST_MEBIBYTES = 512
_MOST_BYTES = MOST_MEBIBYTES << 20


class FileText:
    """A file's content. ``name`` is how messages call it."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        if len(content) > _MOST_BYTES:
            raise _too_large(name)
        # It is kept for long, only to find the line of an error.
        self._packed = zlib.compress(content, level=1)
        self._syntax: ModuleType = json_text

    @classmethod
    def of_file(cls, name: str) -> "FileText":
        try:
            if name == STANDARD_INPUT:
                return cls("stdin", sys.stdin.buffer.read(_MOST_BYTES + 1))
            if os.stat(name).st_size > _MOST_BYTES:
                raise _too_large(name)
            with open(name, "rb") as stream:
                return cls(name, stream.read(_MOST_BYTES + 1))
        except OSError as error:
            raise InvalidInput(f"Cannot read {name or repr('')}: {error.strerror}.") from error

    def parse(self) -> object:
        """JSON or YAML, whichever it is: a redirected snapshot is JSON under any name."""
        faults = []
        text = self._text()
        for syntax in self._likely_syntaxes(text):
            self._syntax = syntax
            try:
                return syntax.parse(text)
            except Malformed as fault:
                faults.append(fault)
        # The reader that came further is the one for the language that was meant.
        worst = max(faults, key=lambda fault: (fault.line or 0, fault.column or 0))
        where = f", line {worst.line}" if worst.line else ""
        where += f", column {worst.column}" if worst.column else ""
        raise InvalidInput(f"{self.name}{where}: {worst}{_pasting_hint(text, worst.line)}.")

    def refusal(self, place: Place, why: str) -> InvalidInput:
        line = self._line_of(place)
        where = [self.name, f"line {line}" if line else "", _dotted(place)]
        return InvalidInput(f"{', '.join(filter(None, where))}: {why}.")

    def _likely_syntaxes(self, text: str) -> list[ModuleType]:
        if self.name.lower().endswith(".json") and re.match(r"\s*[{\[/]", text):
            return [json_text]
        if re.match(r"(?:\s|#[^\n]*+)*+[{\[/]", text):
            return [json_text, yaml_text]
        return [yaml_text]

    def _text(self) -> str:
        content = zlib.decompress(self._packed)
        encoding = json.detect_encoding(content)
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
            why = f"this is not {encoding.upper().removesuffix('-SIG')} text. Save it as UTF-8."
            raise InvalidInput(f"{self.name}, line {line}: {why}") from None
        # DOS tools end a file with Ctrl-Z.
        text = text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
        # Pasted from a ticket with its Markdown fence. The first line stays, so that all count.
        fenced = re.fullmatch(r"(\s*+)```\w*(\n.*\n)```\s*", text, re.DOTALL)
        return fenced[1] + fenced[2] if fenced else text

    def _line_of(self, place: Place) -> int | None:
        """Where a value came through an alias, this is the alias's line."""
        if not place:
            return None
        best = None
        with contextlib.suppress(Malformed):
            for found, line in self._syntax.places(self._text()):
                if found == place:
                    return int(line)
                if found == place[: len(found)]:
                    best = line
        return best


def _pasting_hint(text: str, line: int | None) -> str:
    """Word processors and web pages swap in characters that look the same."""
    nearby = "".join(text.split("\n", line)[max(0, line - 2) : line]) if line else ""
    found = re.search("[\xa0\u200b\u2018\u2019\u201c\u201d]", nearby)
    return f"; there is a {unicodedata.name(found[0]).lower()} nearby" if found else ""


def _too_large(name: str) -> InvalidInput:
    return InvalidInput(f"{name} is larger than the limit of {MOST_MEBIBYTES} MiB.")


def _dotted(place: Place) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in place)
    return "".join(steps).removeprefix(".")
