"""The command ``placement audit``."""

import argparse
import dataclasses
import functools
import itertools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from osc_placement.api import InvalidInput, Since
from osc_placement.api.text import printable
from osc_placement.asking import contexts
from osc_placement.audit import DEFAULT_MIN_AGE
from osc_placement.commands.base import (
    DRY_RUN,
    EXIT_FAILED,
    EXIT_FOUND,
    Args,
    Drawn,
    Lister,
    Parser,
    Table,
)
from osc_placement.commands.fleet.plans import (
    add_yes,
    can_ask,
    check_undo_file,
    confirm,
    run_with_undo,
)
from osc_placement.commands.options import selection, values
from osc_placement.commands.output.cells import Row
from osc_placement.commands.output.pasting import pasting_of
from osc_placement.model.phrases import readable
from osc_placement.model.remedy import Remedy

if TYPE_CHECKING:
    from osc_placement.audit.auditor import Auditor
    from osc_placement.audit.findings import Finding
    from osc_placement.audit.judging import Evidence
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.model.context import Context
    from osc_placement.sources.live import LiveSource

_COLUMNS = ("kind", "severity", "name", "uuid", "consumer", "detail", "remedy")
_FIX_COLUMNS = (*_COLUMNS, "result")


class Audit(Drawn, Lister):
    """Find what has leaked or drifted between Placement, Nova and Ironic.

    Each finding has its evidence and a remedy to paste. Nova and Ironic are only read, and only
    where the cloud has them. A selected provider brings its descendants; by default all are
    audited.

    --fix removes leaked allocations, the shares that evacuated servers left behind, and those
    dead hosts that you name. Each goes only on proof, which is checked again just before the
    write. An undo file is saved first.

    --heal, in the same way, writes a server's missing claim, moves a misplaced one, mends an owner
    (with --owners), and adds a host to the Placement side of its Nova aggregate.

    Exits 0 if no error or warning is left, 3 if one is, and 1 if a source or a repair failed.
    """

    since = Since.CONSUMER_GENERATION
    uses_newest = True
    auth_required = False
    examples = ("placement audit", "placement audit --match 'cn*' -f json")

    @functools.cached_property
    def context(self) -> "Context":
        """A stored one would hide the very drift that an audit looks for."""
        from osc_placement.model.context import Context

        return Context() if self.stored_context else contexts.live(self.manager)

    def add_arguments(self, parser: Parser) -> None:
        selection.add_selection(parser)
        selection.add_snapshot(parser)
        parser.add_argument(
            "--consumer",
            metavar="<consumer>",
            action="append",
            default=[],
            help="Only the findings about this consumer, by UUID or name; repeat for several.",
        )
        parser.add_argument(
            "--baremetal-cloud",
            metavar="<cloud>",
            help="Read Ironic with the credentials of this cloud in clouds.yaml, such as "
            "system-scoped ones. By default Ironic shows a project's admin no nodes.",
        )
        parser.add_argument(
            "--owners",
            action="store_true",
            help="Also compare each consumer's project and user with its server's. "
            "Takes a request for each consumer.",
        )
        parser.add_argument(
            "--min-age",
            metavar="<seconds>",
            type=_seconds,
            default=DEFAULT_MIN_AGE,
            help="Leave younger allocations alone: none is called a leak, and none is repaired "
            f"(default: {DEFAULT_MIN_AGE}).",
        )
        parser.add_argument(
            "--fix", action="store_true", help="Show what can be repaired, ask, and repair it."
        )
        parser.add_argument(
            "--heal", action="store_true", help="Show what can be written anew, ask, and write it."
        )
        add_yes(parser, "--fix or --heal")
        parser.add_argument(
            "--dry-run",
            action="store_true",
            help="Let --fix or --heal show its plan and change nothing.",
        )
        parser.add_argument(
            "--undo-file",
            metavar="<file>",
            help="Where a repair saves the way back, for 'placement apply --allocations'. "
            "It must not exist yet (default: a dated file in the current folder).",
        )

    def take_action(self, args: Args) -> Table:
        from osc_placement.asking.audit import find_consumers, make_auditor

        self._check_options(args)
        self._repairs = args.fix or args.heal
        self.only_reads = not self._repairs
        self._settings = self.settings if args.heal else None
        if self._repairs:
            for text in args.consumer:
                values.uuid("--consumer", text)
        source, login = selection.open_source(self, args), None if args.snapshot else self.manager
        auditor = make_auditor(source, login, baremetal_cloud=args.baremetal_cloud)
        auditor.stored_context = self.stored_context
        consumers = find_consumers(self.context, args.consumer)
        evidence = auditor.read(
            selection.parse_selection(self, auditor.source, args),
            min_age=args.min_age,
            compare_owners=args.owners,
            consumers=consumers,
            baremetal_cloud=args.baremetal_cloud,
        )
        findings = auditor.report(evidence)
        for note in auditor.notes:
            self.warn(note)
        for failure in auditor.failures:
            self.log.error("%s", printable(failure))
        self._lines: dict[Finding, Remedy] = {}
        endings = self._fix(args, auditor, evidence, findings) if self._repairs else {}
        columns = _FIX_COLUMNS if self._repairs and not args.dry_run else _COLUMNS
        rows = [self._row(f, evidence, *endings.get(f, ("unchanged", ""))) for f in findings]
        left = {row[-1] for found, row in zip(findings, rows, strict=True) if found.is_problem}
        if auditor.failures or "failed" in left:
            self.exit_code = EXIT_FAILED
        elif left - {"changed", "resolved"}:
            self.exit_code = EXIT_FOUND
        return columns, [row[: len(columns)] for row in rows]

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.findings import draw_findings

        rows = [dict(zip(columns, row, strict=True)) for row in data]
        draw_findings(canvas, rows, whole=self.exit_code != EXIT_FAILED)

    def _check_options(self, args: Args) -> None:
        selection.check_selection(self, args, required=False)
        repairs = "--fix" if args.fix else "--heal" if args.heal else None
        if not repairs and (args.yes or args.dry_run or args.undo_file is not None):
            self.usage_error("--yes, --dry-run and --undo-file need --fix or --heal")
        if args.snapshot is not None and (repairs or args.owners or args.baremetal_cloud):
            self.usage_error(
                "--fix, --heal, --owners and --baremetal-cloud need a cloud, not --snapshot"
            )
        values.not_empty("--baremetal-cloud", args.baremetal_cloud)
        check_undo_file(args)
        if not repairs or args.dry_run:
            return
        self.check_columns(args, _FIX_COLUMNS)
        # These would show later anyway, but only after the whole cloud had been read.
        if not (args.yes or can_ask(self)):
            raise InvalidInput(
                f"Nothing was changed: {repairs} needs a terminal to ask on, or --yes."
            )

    def _fix(
        self, args: Args, auditor: "Auditor", evidence: "Evidence", findings: Sequence["Finding"]
    ) -> dict["Finding", tuple[str, str]]:
        """The result of each finding that a repair concerns, and why it is so."""
        from osc_placement.audit.rechecking import Rechecker
        from osc_placement.audit.repairs import Repairs

        rechecker = Rechecker(evidence, auditor.nova, auditor.ironic)
        repairs = Repairs(findings if args.fix else (), evidence, rechecker)
        if self._settings and auditor.nova and auditor.open_context:
            from osc_placement.audit.healing import Healer
            from osc_placement.scheduler.scheduler import Scheduler

            scheduler = Scheduler(auditor.source)
            healer = Healer(repairs, evidence, rechecker, scheduler, auditor.open_context)
            healer.plan(findings, auditor.nova)
            self._lines = healer.lines
        source, lines = cast("LiveSource", auditor.source), [*map(str, repairs.descriptions)]
        self.warn_all([*repairs.plan.warnings, *repairs.read_warnings(source)])
        if args.dry_run or not lines:
            for line in lines or [
                f"There is nothing that {'--fix' if args.fix else '--heal'} can repair."
            ]:
                self.warn(line)
            if args.dry_run:
                self.warn(DRY_RUN)
            return {f: ("skipped", str(t.error)) for f, t in repairs.tasks.items() if t.error}
        confirm(self, args, lines, "Make these changes?")
        args.undo_file = args.undo_file or _dated_file()
        reports = {
            report.task: report for report in run_with_undo(self, args, source, repairs.plan)
        }
        for task, report in reports.items():
            if report.result == "failed":
                self.log.error("%s", printable(f"Could not repair {task.name}: {report.detail}"))
        endings = {
            f: (reports[t].result.value, reports[t].detail) for f, t in repairs.tasks.items()
        }
        return endings | dict.fromkeys(repairs.read_cured(source), ("resolved", ""))

    def _row(self, found: "Finding", evidence: "Evidence", result: str, why: str) -> Row:
        from osc_placement.asking.audit import audit_row

        found = dataclasses.replace(found, remedy=self._lines.get(found, found.remedy))
        worded = readable if self.is_drawn(self.parsed_args) else str
        row = audit_row(found, evidence, pasting_of(self), worded)
        if why not in row.detail:
            row = dataclasses.replace(row, detail=f"{row.detail}. {result.capitalize()}: {why}")
        return *dataclasses.astuple(row), result


def _seconds(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 10):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of seconds, 0 or more")
    return int(text)


def _dated_file() -> str:
    stem = time.strftime("placement-undo-%Y%m%d-%H%M%S")
    names = (
        f"{stem}-{count}.json" if count > 1 else f"{stem}.json" for count in itertools.count(1)
    )
    return next(name for name in names if not Path(name).exists())
