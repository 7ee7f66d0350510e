"""The commands ``placement metrics`` and ``placement report``."""

import dataclasses
import datetime
import os
import re
from collections.abc import Iterable, Set
from pathlib import Path
from typing import TYPE_CHECKING

from osc_placement.api import Since
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import names, nova_options, selection, what_ifs
from osc_placement.commands.options.selection import STANDARD_STREAM
from osc_placement.model.phrases import refusal

if TYPE_CHECKING:
    from osc_placement.snapshots.provenance import Provenance

_LABEL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")
# Python puts these in place of an argument's bytes that it cannot decode.
_NOT_TEXT = re.compile(r"[\ud800-\udfff]")


class _Export(Command):
    """Reads the whole cloud once, and writes one file that appears whole or not at all."""

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True

    def add_arguments(self, parser: Parser) -> None:
        selection.add_selection(parser)
        nova_options.add_filter_options(parser)
        what_ifs.add_what_ifs(parser)
        selection.add_snapshot(parser)
        names.add_context(parser)

    def moment(self, args: Args, provenance: "Provenance") -> datetime.datetime:
        """When the figures are from. A snapshot that does not say is as old as its file."""
        if provenance.taken_at:
            return provenance.taken_at
        if args.snapshot == STANDARD_STREAM:
            return datetime.datetime.now(datetime.UTC)
        return datetime.datetime.fromtimestamp(os.stat(args.snapshot).st_mtime, datetime.UTC)

    def write(self, destination: str | None, text: str, mode: int) -> None:
        from osc_placement.snapshots.writing import save_text

        if destination is None or destination == STANDARD_STREAM:
            # Both formats are UTF-8, whatever the locale is.
            self.app.stdout.buffer.write(text.encode())
        else:
            save_text(Path(destination), text, mode)


class WriteMetrics(_Export):
    """Print capacity, usage and headroom in Prometheus's text format.

    Run it from cron, with --output in the folder of the node exporter's text-file collector. A
    run that fails leaves the old file as it is, and its time stamp then shows its age.
    """

    without_a_service = "No metrics were written. {failure}."
    examples = (
        "placement metrics --failover --audit --output placement.prom",
        "placement metrics --projects --label region=east --output east.prom",
    )

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--output", metavar="<file>", help="Write this file, which anyone may read."
        )
        parser.add_argument(
            "--failover", action="store_true", help="Add the results of 'placement failover'."
        )
        parser.add_argument(
            "--audit", action="store_true", help="Add the counts of 'placement audit'."
        )
        parser.add_argument(
            "--servers",
            action="store_true",
            help="Read Nova's servers, to count them by host and status. They are counted "
            "anyway with --failover, or from a file that has them.",
        )
        parser.add_argument("--projects", action="store_true", help="Add what each project uses.")
        parser.add_argument(
            "--label",
            metavar="<name>=<value>",
            action="append",
            default=[],
            help="Add this label to every series, such as region=east. Repeatable.",
        )
        super().add_arguments(parser)

    def take_action(self, args: Args) -> None:
        from osc_placement.asking.audit import make_auditor
        from osc_placement.asking.overview import Overview
        from osc_placement.audit import DEFAULT_MIN_AGE
        from osc_placement.commands.output.metrics import OWN_LABELS, Metrics

        metrics = Metrics(_parse_labels(args.label, OWN_LABELS))
        if args.output is not None:
            selection.check_destination(args, "--output", args.output)
        source, scope = selection.open_scope(self, args)
        moment = self.moment(args, selection.provenance_of(self, source))
        with_servers = args.servers or args.failover
        overview = Overview(
            source, scope, self.warn, every_aggregate=True, with_servers=with_servers
        )
        metrics.add_capacity(overview.counted, overview.sums)
        metrics.add_headroom(overview.rooms)
        fleet = overview.counted.fleet
        # Asking a live Nova whether it shows its servers would list them all.
        if (with_servers or not fleet.context.is_live) and fleet.knows_servers:
            metrics.add_servers(fleet, with_hostless=scope.is_everything)
        elif args.servers:
            part = "hypervisors" if fleet.context.hypervisors is None else "servers"
            self.warn(f"No servers were counted: {fleet.context.why_unread(part)}.")
        if args.projects:
            metrics.add_projects(overview.projects)
        if args.failover:
            metrics.add_failover(overview.failover)
        if args.audit:
            auditor = make_auditor(source, None if args.snapshot else self.manager)
            evidence = auditor.read(scope.selection, min_age=DEFAULT_MIN_AGE, compare_owners=False)
            metrics.add_audit(auditor.report(evidence), is_whole=not auditor.failures)
            for failure in auditor.failures:
                self.warn(failure)
        metrics.add_time(moment.timestamp())
        for sentence in overview.unread():
            self.remark(sentence)
        self.write(args.output, metrics.text(), 0o644)


class WriteReport(_Export):
    """Write a capacity report as one HTML page.

    It opens with what needs attention. Then come usage by zone, a heat map of the hosts, how many
    more of each flavor fit, the largest projects, stranded room and failover. The page needs no
    other file, and makes no request.
    """

    without_a_service = "No report was written. {failure}."
    examples = ("placement report report.html",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("file", metavar="<file>", help="The page to write; '-' is stdout.")
        super().add_arguments(parser)

    def take_action(self, args: Args) -> None:
        from osc_placement.asking.overview import Overview
        from osc_placement.commands.output.page import render

        selection.check_destination(args, "<file>", args.file)
        source, scope = selection.open_scope(self, args)
        provenance = selection.provenance_of(self, source)
        moment = self.moment(args, provenance)
        overview = Overview(source, scope, self.warn, every_aggregate=False, with_servers=True)
        figures = overview.page()
        if self.context_file:
            notes = [*figures.notes, "Nova's side is from a file, not from Nova."]
            figures = dataclasses.replace(figures, notes=notes)
        for sentence in overview.unread():
            self.warn(sentence)
        self.write(args.file, render(figures, _origin(args.snapshot, provenance), moment), 0o600)
        if args.file != STANDARD_STREAM:
            self.remark(f"Saved {args.file}.")


def _parse_labels(arguments: Iterable[str], taken: Set[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for given in arguments:
        name, equals, value = given.partition("=")
        if not equals:
            raise refusal("--label", given, "write it as <name>=<value>")
        if not _LABEL_NAME.fullmatch(name):
            why = "a name has only a-z, A-Z, 0-9 and _, and does not begin with a digit"
            raise refusal("--label", given, why)
        if name.startswith("__"):
            raise refusal("--label", given, "Prometheus reserves the names that begin with __")
        if name in taken:
            raise refusal("--label", given, f"some gauges already have the label {name}")
        if name in labels:
            raise refusal("--label", given, f"{name} is given twice")
        if not value:
            raise refusal("--label", given, "Prometheus drops a label whose value is empty")
        if _NOT_TEXT.search(value):
            raise refusal("--label", given, "the value is not valid UTF-8")
        labels[name] = value
    return labels


def _origin(snapshot: str | None, provenance: "Provenance") -> str:
    """The words between "From" and the time, as in "the live cloud of region east, read"."""
    if snapshot is None:
        source, verb = "the live cloud", "read"
    elif snapshot == STANDARD_STREAM:
        source, verb = "a snapshot", "taken" if provenance.taken_at else "read from stdin"
    else:
        source = f"the snapshot {Path(snapshot).name}"
        verb = "taken" if provenance.taken_at else "last changed"
    if provenance.region:
        source += f" of region {provenance.region}"
    return f"{source}, {verb}"
