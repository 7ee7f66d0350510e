"""The commands ``placement metrics`` and ``placement report``."""

import datetime
import os
from pathlib import Path
from typing import TYPE_CHECKING

from osc_placement.api import InvalidInput, Since
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.fleet.audit import make_auditor
from osc_placement.commands.fleet.reports import project_usage, usable_flavors
from osc_placement.commands.options import names, nova_options, selection, values, what_ifs

if TYPE_CHECKING:
    from osc_placement.planning.failover import Failover
    from osc_placement.reports.headroom import FlavorRoom
    from osc_placement.sources.source import Source

_STANDARD_STREAM = "-"


class _Export(Command):
    """Reads the whole cloud once, and writes one file that appears whole or not at all."""

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True

    def add_arguments(self, parser: Parser) -> None:
        what_ifs.add_shared_disk(parser)
        nova_options.add_nova_conf(parser)
        selection.add_snapshot(parser)
        names.add_context(parser)
        selection.add_parallel(parser)

    def read(
        self, args: Args, destination: str | None, *, every_aggregate: bool, with_servers: bool
    ) -> "Source":
        from osc_placement.snapshots.writing import check_destination

        if destination not in (None, _STANDARD_STREAM):
            check_destination(Path(destination or ""))
            if args.snapshot and os.path.realpath(args.snapshot) == os.path.realpath(
                destination or ""
            ):
                raise InvalidInput(f"Cannot write {destination}: it is the snapshot.")
        source = selection.open_source(self, args)
        self.moment = datetime.datetime.now(datetime.UTC)
        if args.snapshot not in (None, _STANDARD_STREAM):
            self.moment = datetime.datetime.fromtimestamp(
                os.stat(args.snapshot).st_mtime, datetime.UTC
            )
        self.whole = what_ifs.suppose(
            self, args, source, every_aggregate=every_aggregate, with_servers=with_servers
        )
        return source

    def rooms(self) -> list["FlavorRoom"]:
        from osc_placement.reports.headroom import of_orders
        from osc_placement.scheduler.order import Order
        from osc_placement.scheduler.scheduler import Scheduler

        scheduler = Scheduler(self.whole)
        return list(of_orders(self.whole, scheduler, map(Order, usable_flavors(self)), "zone"))

    def failover(self) -> "Failover":
        from osc_placement.planning.failover import failover
        from osc_placement.questions.groupings import group_hosts

        return failover(self.whole.fleet, group_hosts(self.whole, "host"))

    def unread(self) -> list[str]:
        """A sentence on what Nova did not give, if anything."""
        parts = ("hypervisors", "aggregates", "flavors")
        lacking = [part for part in parts if getattr(self.context, part) is None]
        text = "Nova's {} are not known, so zones, flavors or hosts' states are missing: {}."
        return [text.format(part, self.context.why_unread(part)) for part in lacking[:1]]

    def write(self, destination: str | None, text: str, mode: int) -> None:
        from osc_placement.snapshots.writing import save_text

        if destination is None or destination == _STANDARD_STREAM:
            self.app.stdout.write(text)
        else:
            save_text(Path(destination), text, mode)


class WriteMetrics(_Export):
    """Print capacity, usage and headroom in Prometheus's text format.

    Run it from cron, with --output in the folder of the node exporter's text-file collector. A
    run that fails leaves the old file as it is, and its time stamp then shows its age.
    """

    without_a_service = "No metrics were written. {failure}."
    examples = ("placement metrics --failover --audit --output placement.prom",)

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
        super().add_arguments(parser)

    def take_action(self, args: Args) -> None:
        from osc_placement.audit import DEFAULT_MIN_AGE
        from osc_placement.commands.output.metrics import Metrics
        from osc_placement.reports.sums import Sums
        from osc_placement.sources.selection import Selection

        output = values.not_empty("--output", args.output)
        source = self.read(args, output, every_aggregate=True, with_servers=args.failover)
        metrics = Metrics()
        metrics.add_capacity(self.whole, Sums(self.whole))
        metrics.add_headroom(self.rooms())
        if args.failover:
            metrics.add_failover(self.failover())
        if args.audit:
            auditor = make_auditor(self, source, args)
            evidence = auditor.read(Selection(), min_age=DEFAULT_MIN_AGE, compare_owners=False)
            metrics.add_audit(auditor.report(evidence), is_whole=not auditor.failures)
            for failure in auditor.failures:
                self.warn(failure)
        metrics.add_time(self.moment.timestamp())
        for sentence in self.unread():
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
        from osc_placement.commands.output.page import Report, render
        from osc_placement.scheduler.order import Caveats

        file = values.not_empty("<file>", args.file)
        source = self.read(args, file, every_aggregate=False, with_servers=True)
        rooms, failover = self.rooms(), self.failover()
        caveats = Caveats.joined([*(room.caveats for room in rooms), failover.caveats])
        notes = [*self.unread(), *map(str, (*caveats.unjudged, *caveats.assumed))]
        notes += [
            f"The hosts of {which} share one disk, which counts once." for which in args.shared_disk
        ]
        if not args.shared_disk:
            notes.append("Each host has the disk that it reports. On Ceph, use --shared-disk.")
        if self.context_file:
            notes.append("Nova's side is from a file, not from Nova.")
        origin = (
            f"the snapshot {Path(args.snapshot).name}, last changed"
            if args.snapshot
            else "the live cloud, read"
        )
        projects = project_usage(self, source, self.whole)
        page = render(Report(self.whole, rooms, projects, failover, origin, self.moment, notes))
        for sentence in self.unread():
            self.warn(sentence)
        self.write(args.file, page, 0o600)
        if args.file != _STANDARD_STREAM:
            self.remark(f"Saved {args.file}.")
