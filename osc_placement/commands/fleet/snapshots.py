"""The commands ``placement snapshot``, ``diff`` and ``apply``."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands.base import EXIT_FOUND, Args, Command, Parser, Table
from osc_placement.commands.fleet.plans import (
    PlanCommand,
    add_dry_run,
    add_undo_file,
    add_yes,
    can_ask,
    check_undo_file,
    confirm,
)
from osc_placement.commands.options import caching, nova_options, values
from osc_placement.commands.options.selection import STANDARD_STREAM, add_parallel, provenance_of
from osc_placement.commands.output.pasting import command_line, worded
from osc_placement.model.phrases import either, listed

if TYPE_CHECKING:
    from osc_placement.changes.apply.wanted import Options
    from osc_placement.changes.plan import Plan, Task
    from osc_placement.changes.running import Report
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.model.context import Records
    from osc_placement.snapshots.document import Document

_MOST_OTHER_CHANGES = 20


class Snapshot(Command):
    """Save all that the service stores to a file.

    Equal states give equal bytes, apart from the time that --context stores. The file appears
    whole or not at all, and only you can read it. On a busy service whatever moves meanwhile is
    read again: the result can always be restored, but need not show one single moment.
    """

    since = Since.CONSUMER_GENERATION
    uses_newest = True
    without_a_service = "No snapshot was written. {failure}. Only --context needs that service."
    examples = ("placement snapshot cloud.json", "placement snapshot cloud.yaml --context")

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "file",
            metavar="<file>",
            help="Written as JSON, or as YAML if the name ends in .yaml or .yml; '-' is stdout.",
        )
        parser.add_argument(
            "--context",
            action="store_true",
            help="Also save what the other services know: flavors, zones, hosts' states, groups, "
            "names, and the scheduling fields of servers, images, ports and volumes. With "
            "--nova-db it saves hosts' layouts too, but not the URL. "
            "The file then also says when it was taken, and from which region.",
        )
        nova_options.add_nova_db(parser)
        caching.add_cache(parser)
        add_parallel(parser)

    @property
    def reads_layouts(self) -> bool:
        return bool(self.parsed_args.context)

    def take_action(self, args: Args) -> None:
        from osc_placement.snapshots import writing
        from osc_placement.sources.capture import capture

        values.not_empty("<file>", args.file)
        if args.nova_db and not args.context:
            self.usage_error("--nova-db needs --context")
        if args.file != STANDARD_STREAM:
            writing.check_destination(Path(args.file))
        source = self.live_source(self.connect(), args.parallel)
        provenance = provenance_of(self, source)
        cloud, warnings = capture(source, self.context if args.context else None)
        self.warn_all(warnings)
        records = self._records() if args.context else None
        with_types = source.version >= Since.CONSUMER_TYPES
        document = writing.dump(
            cloud, with_types=with_types, context=records, provenance=provenance
        )
        if args.file == STANDARD_STREAM:
            writing.write_json(document, self.app.stdout)
        else:
            writing.save(Path(args.file), document, overwrite=True)
            counts = f"providers: {len(cloud.states):,}, consumers: {len(cloud.consumers):,}"
            self.remark(f"Saved {args.file} ({counts}).")

    def _records(self) -> "Records":
        from osc_placement.model.context import PARTS

        context, lacking = self.context, defaultdict(list)
        for part in (part for part in PARTS if getattr(context.records, part) is None):
            lacking[context.why_unread(part)].append(part)
        self.warn_all(
            f"the context has no {either(parts)}: {why}" for why, parts in lacking.items()
        )
        return context.records


class _FileCommand(PlanCommand):
    """What diff and apply share: a file, and how it is to be taken."""

    since = Since.CONSUMER_GENERATION
    uses_newest = True

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "file",
            metavar="<file>",
            help="A snapshot, or a file of your own in its format, JSON or YAML; '-' is stdin.",
        )
        parser.add_argument(
            "--allocations", action="store_true", help="Take in consumers too, not only providers."
        )
        removal = parser.add_mutually_exclusive_group()
        removal.add_argument(
            "--merge",
            action="store_true",
            help="Set and add what the file states, and remove nothing: no class, trait, "
            "aggregate or share. Use it for a file that you wrote.",
        )
        removal.add_argument(
            "--prune",
            action="store_true",
            help=(
                "Also delete the providers, custom names and (with --allocations) consumers "
                "that the file lacks. A section that it leaves out altogether is left alone."
            ),
        )
        add_parallel(parser)

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.changes import draw_differences

        draw_differences(canvas, data)

    def read(self, name: str) -> "Document":
        from osc_placement.snapshots.document import read_document
        from osc_placement.snapshots.text import FileText

        return read_document(FileText.of_file(name))

    def options(self, args: Args, document: "Document") -> "Options":
        from osc_placement.changes.apply.planner import check_options
        from osc_placement.changes.apply.wanted import Options

        options = Options(allocations=args.allocations, prune=args.prune, merge=args.merge)
        check_options(document, options)
        if document.consumers and not args.allocations:
            if document.is_undo:
                self.warn_all(["only --allocations puts this undo file's consumers back"])
            elif not document.providers:
                self.warn_all(["this file's consumers are left out without --allocations"])
        return options


class Diff(_FileCommand):
    """Show what 'placement apply' would do with the same file and options.

    With a second file, that stands in for the service, and no credentials are needed: the
    rows lead from <other> to <file>. Consumers are compared only with --allocations, and a
    snapshot's context never is.

    Exits 3 if there are any differences.
    """

    auth_required = False
    examples = (
        "placement snapshot cloud.json",
        "placement diff cloud.json --allocations --prune",
    )

    def add_arguments(self, parser: Parser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "other",
            metavar="<other>",
            nargs="?",
            help="A snapshot to compare with, instead of the service.",
        )

    def take_action(self, args: Args) -> Table:
        from osc_placement.changes.running import preview
        from osc_placement.commands.output.changes import DIFF_COLUMNS, diff_row

        if args.file == args.other == STANDARD_STREAM:
            self.usage_error("only one of the two files can be '-'")
        plan = self._plan(args)
        self.warn_all([*plan.doubts, *plan.warnings] if args.other is None else ())
        self.warn_all([f"apply would refuse: {obstacle}" for obstacle in plan.obstacles])
        skipped = [task for task in plan.tasks if task.error]
        self.warn_all([f"apply would skip {_subject(task)}: {task.error}" for task in skipped])
        rows = [
            diff_row(report.task, change, args.formatter)
            for report in preview(plan)
            if not report.task.error
            for change in report.changes
        ]
        if rows or plan.obstacles:
            self.exit_code = EXIT_FOUND
        else:
            self.remark("Nothing else differs." if skipped else "No differences.")
        return DIFF_COLUMNS, rows

    def _tell_what_is_ignored(self, args: Args, document: "Document") -> None:
        """Without this, an empty diff would suggest that the two sides are alike in everything."""
        ignored = []
        if _leaves_out_consumers(args, document):
            ignored.append("consumers (--allocations takes them in)")
        if document.context is not None:
            ignored.append("the context, which is Nova's side")
        if ignored:
            self.warn(f"Not compared: {listed(ignored)}.")

    def _plan(self, args: Args) -> "Plan":
        from osc_placement.changes.apply.planner import plan_apply
        from osc_placement.changes.apply.reading import stand_in

        document = self.read(args.file)
        options = self.options(args, document)
        if args.other is None:
            plan = plan_apply(self.live_source(self.connect(), args.parallel), document, options)
        else:
            plan = plan_apply(stand_in(self.read(args.other), document), document, options)
        self._tell_what_is_ignored(args, document)
        return plan


class Apply(_FileCommand):
    """Make the service agree with a file.

    A key that the file leaves out leaves things as they are. But a provider's inventories,
    traits and aggregates are whole sets: where one is given, what it lacks is removed, unless
    you add --merge. On a terminal it asks before it removes any, or if the file looks wrong for
    this cloud. Elsewhere it warns.

    An undo file reverts only what its command changed, and skips a value that has changed since.

    The whole file is checked before the first write. A run that fails or is cut short can be run
    again, and does the rest.
    """

    examples = (
        "placement snapshot cloud.json",
        "placement apply cloud.json --allocations --dry-run",
    )

    def add_arguments(self, parser: Parser) -> None:
        super().add_arguments(parser)
        add_dry_run(parser)
        add_undo_file(parser)
        add_yes(parser, "it")

    def take_action(self, args: Args) -> Table:
        from osc_placement.changes.apply.planner import plan_apply
        from osc_placement.changes.running import refuse_obstacles
        from osc_placement.commands.output.changes import APPLY_COLUMNS, apply_rows

        self.check_columns(args, APPLY_COLUMNS)
        check_undo_file(args)
        document = self.read(args.file)
        options = self.options(args, document)
        if _leaves_out_consumers(args, document):
            self.remark("Consumers are left out; --allocations takes them in.")
        source = self.live_source(self.connect(), args.parallel)
        plan = plan_apply(source, document, options)
        refuse_obstacles(plan)
        reports = map(self._with_remedy, self.carry_out(args, source, plan))
        return APPLY_COLUMNS, [row for done in reports for row in apply_rows(done, args.formatter)]

    def _with_remedy(self, report: "Report") -> "Report":
        if report.remedy is None:
            return report
        # A terminal's rows are wrapped, which would break the line.
        self.remark(f"To restore {report.task.object}: {command_line(self, report.remedy)}")
        return replace(report, detail=f"{report.detail} {worded(self, report.remedy)}")

    def tell(self, args: Args, plan: "Plan") -> None:
        doomed = _deletions(plan) if args.prune else []
        # A script that has no terminal is never held up by a doubt.
        if args.dry_run or args.yes or not (doomed or (plan.doubts and can_ask(self))):
            super().tell(args, plan)
            return
        lines = [*doomed, *(_other_changes(plan) if doomed else ())]
        lines += self.warning_lines([*plan.doubts, *plan.warnings])
        question = f"Delete {'this' if len(doomed) == 1 else 'these'}?" if doomed else "Go ahead?"
        confirm(self, args, lines, question)


def _leaves_out_consumers(args: Args, document: "Document") -> bool:
    """Whether a snapshot's consumers are ignored. ``options`` warns of other kinds of file."""
    is_snapshot = bool(document.providers) and not document.is_undo
    return is_snapshot and bool(document.consumers) and not args.allocations


def _subject(task: "Task") -> str:
    fields = ", ".join(change.field for change in task.changes if change.field)
    return f"{task.object} ({fields})" if fields else task.object


def _deletions(plan: "Plan") -> list[str]:
    doomed = (task for task in plan.tasks if any(c.action == "delete" for c in task.changes))
    return [f"  delete {task.object}" for task in doomed]


def _other_changes(plan: "Plan") -> list[str]:
    others = [
        f"  and {change.action} {task.object} {change.field or ''}"
        for task in plan.tasks
        for change in task.changes
        if change.action != "delete"
    ]
    if len(others) > _MOST_OTHER_CHANGES:
        return [f"  and make {len(others):,} other changes, which --dry-run lists"]
    return others
