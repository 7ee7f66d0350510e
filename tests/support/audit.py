"""What the audit's tests share, whichever services they run against."""

import shlex
import tempfile
from pathlib import Path

from tests.support.case import CommandCase


def kinds(rows):
    """Sorted ``(kind, name, consumer)`` of the errors and warnings."""
    problems = (row for row in rows if row["severity"] != "info")
    return sorted(((row["kind"], row["name"], row["consumer"]) for row in problems), key=str)


def results(rows):
    """Each row's result, by its kind and its consumer or else its name."""
    return {(row["kind"], row["consumer"] or row["name"]): row["result"] for row in rows}


class AuditCase(CommandCase):
    """Commands run in ``self.folder``. Whatever a test plants is old enough, unless it says so."""

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.undo_file = self.folder / "undo.json"

    def cli(self, line, *words, **options):
        return super().cli(line, *words, **{"cwd": self.folder, **options})

    def audit(self, *words, exit=3, min_age=0, **options):
        """The rows. ``self.stderr`` has the rest."""
        age = [] if min_age is None else ["--min-age", min_age]
        result = self.cli("placement audit -f json", *age, *words, **options)
        self.stderr = result.stderr
        self.assertEqual(exit, result.exit, result.stderr + result.stdout)
        return result.json()

    def fix(self, *words, exit=0, **options):
        self.undo_file.unlink(missing_ok=True)
        words = ("--fix", "--yes", "--undo-file", self.undo_file, *words)
        return self.audit(*words, exit=exit, **options)

    def undo(self, **options):
        return self.json("placement apply --allocations", self.undo_file, **options)

    def assert_fix_finds_nothing(self, *words, exit=0, **options):
        """Returns the rows, which can only be notes."""
        rows = self.fix(*words, exit=exit, **options)
        self.assertEqual([], kinds(rows))
        self.assertFalse(self.undo_file.exists())
        return rows

    def paste(self, row, **variables):
        """Run a finding's remedy."""
        program, *words = shlex.split(row["remedy"])
        self.assertEqual("openstack", program)
        return self.ok("", *(variables.get(word.removeprefix("$"), word) for word in words))

    def after_the_plan(self, event):
        """An interceptor that calls ``event`` once, when the plan is saved but not yet begun."""
        pending = [event]

        def intercept(_seen):
            if self.undo_file.exists() and pending:
                pending.pop()()

        return intercept
