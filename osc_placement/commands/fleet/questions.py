"""The commands ``placement explain`` and ``placement fit``."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands.base import EXIT_FOUND, Args, Drawn, Parser, Record, ShowOne
from osc_placement.commands.options import nova_options, request_options, selection, what_ifs

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of hosts")
    return int(text)


def _batch(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 999999999")
    return int(text)


def _add_request(parser: Parser) -> None:
    request_options.add_request_options(parser)
    nova_options.add_attachments(parser)
    parser.add_argument(
        "--limit",
        metavar="<limit>",
        help="Ignored, so that a candidate list's options can be kept.",
    )
    nova_options.add_placement_only(parser)
    nova_options.add_filter_options(parser)
    what_ifs.add_what_ifs(parser)
    selection.add_snapshot(parser)
    selection.add_parallel(parser)


class Explain(Drawn, ShowOne):
    """Say why a server, a flavor or a request has no host, and what would mend it.

    It takes a request as 'allocation candidate list' does. For a server or a flavor it rebuilds
    Nova's request, and applies those of Nova's filters that can be judged. It counts the hosts
    that meet each constraint, names a set of constraints that no host meets together, and gives
    reasons and remedies for the hosts that come nearest. It changes nothing.

    For a server it begins with Nova's fault and the newest action that failed. One without a host
    is asked about with its whole batch, and one that has a host about a move or a resize.

    Exits with 3 when no host is left, when a batch does not fit, or when the project's quota
    refuses a boot or a resize.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = (
        "placement explain --server web-1",
        "placement explain --server web-1 --flavor m1.medium",
        "placement explain --flavor m1.medium --count 8",
        "placement explain --resource VCPU=48 --resource MEMORY_MB=65536",
        "placement explain --resource VCPU=2 --provider cn4",
    )

    def add_arguments(self, parser: Parser) -> None:
        nova_options.add_server(parser)
        _add_request(parser)
        parser.add_argument(
            "--count",
            metavar="<count>",
            type=_batch,
            help="Ask for this many at once (default: 1, or the size of the server's batch).",
        )
        parser.add_argument(
            "--provider",
            metavar="<provider>",
            action="append",
            default=[],
            help="Give the reasons for this host, by name or UUID; repeat for several.",
        )
        parser.add_argument(
            "--nearest",
            metavar="<count>",
            type=_count,
            help="How many of the nearest hosts to show (default: 5, or none if a host matches).",
        )

    def take_action(self, args: Args) -> Record:
        from osc_placement.commands.output.answers import Answer

        question = request_options.read_question(self, args)
        found = question.explain(args.provider, args.nearest, args.count)
        self.exit_code = 0 if found.possible else EXIT_FOUND
        self._answer = Answer(self, found, question.names(self.context))
        record = self._answer.record(is_named=bool(args.provider))
        return list(record), list(record.values())

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        self._answer.draw(canvas)


class CountFits(Drawn, ShowOne):
    """Count how many more times a request can be placed.

    It takes a request as 'allocation candidate list' does. The answer is a number of claims that
    the service would accept together, so a shared pool counts once. Disabled hosts count too,
    unless --flavor or --root-forbidden COMPUTE_STATUS_DISABLED rules them out. With a flavor, so
    do those of Nova's filters that can be judged. It claims nothing.

    Exits with 3 when none fits.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = (
        "placement fit --flavor m1.medium --zone az2",
        "placement fit --resource VCPU=4 --resource MEMORY_MB=8192 --resource DISK_GB=100",
    )

    def add_arguments(self, parser: Parser) -> None:
        _add_request(parser)

    def take_action(self, args: Args) -> Record:
        from osc_placement.commands.output.fits import fit_record

        self._question = request_options.read_question(self, args)
        self._found = found = self._question.fit()
        self.exit_code = 0 if found.fits else EXIT_FOUND
        if found.service_may_find_fewer:
            self.warn_all(["the service may find fewer, since it mishandles this mix of groups"])
        if found.overload:
            self.warn(str(found.overload))
        record = fit_record(found)
        return list(record), list(record.values())

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.fits import draw_fit

        named = self._question.names(self.context)
        draw_fit(canvas, self._found, named, request_options.explain_line(self, args))
