"""The commands ``allocation candidate explain`` and ``placement fit``."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands import endpoints
from osc_placement.commands.base import EXIT_FOUND, Args, Drawn, Parser, Record, ShowOne
from osc_placement.commands.options import request_options, selection

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of hosts")
    return int(text)


def _add_request(parser: Parser) -> None:
    request_options.add_request_options(parser)
    parser.add_argument(
        "--limit",
        metavar="<limit>",
        help="Ignored, so that a candidate list's options can be kept.",
    )
    selection.add_snapshot(parser)
    selection.add_parallel(parser)


class Explain(Drawn, ShowOne):
    """Say why a request has no allocation candidates, and what would mend it.

    It takes a request as 'allocation candidate list' does. It counts the hosts that meet each
    constraint, names a set of constraints that no host meets together, and gives reasons and
    remedies for the hosts that come nearest. It changes nothing.

    Exits with 3 when no host matches.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    examples = (
        "allocation candidate explain --resource VCPU=48 --resource MEMORY_MB=65536",
        "allocation candidate explain --resource VCPU=2 --provider cn4",
    )

    def add_arguments(self, parser: Parser) -> None:
        _add_request(parser)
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
        from osc_placement.commands.output.answers import explanation_record
        from osc_placement.questions.explain import explain
        from osc_placement.services.hypervisors import NovaContext

        source, request = request_options.read_question(self, args)
        nova = None if args.snapshot else NovaContext(lambda: endpoints.find_nova(self.manager))
        found = explain(
            source, request, providers=args.provider, nearest=args.nearest, context=nova
        )
        self._found, self.exit_code = found, 0 if found.matching else EXIT_FOUND
        answer = explanation_record(self, found, is_named=bool(args.provider))
        return list(answer), list(answer.values())

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.answers import draw_explanation

        draw_explanation(canvas, self, self._found)


class CountFits(Drawn, ShowOne):
    """Count how many more times a request can be placed.

    It takes a request as 'allocation candidate list' does. The answer is a number of claims that
    the service would accept together, so a shared pool counts once. Disabled hosts count too,
    unless --flavor or --root-forbidden COMPUTE_STATUS_DISABLED rules them out. It claims nothing.

    Exits with 3 when none fits.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    examples = ("placement fit --resource VCPU=4 --resource MEMORY_MB=8192 --resource DISK_GB=100",)

    def add_arguments(self, parser: Parser) -> None:
        _add_request(parser)

    def take_action(self, args: Args) -> Record:
        from osc_placement.questions.fit import fit

        self._found = found = fit(*request_options.read_question(self, args))
        self.exit_code = 0 if found.fits else EXIT_FOUND
        if found.service_may_find_fewer:
            self.warn_all(["the service may find fewer, since it mishandles this mix of groups"])
        if found.overload:
            self.warn(str(found.overload))
        hosts = [{"name": host.name, "uuid": host.uuid, "fits": n} for host, n in found.hosts]
        columns = ("fits", "exact", "limited_by", "hosts")
        return columns, (found.fits, found.exact, list(found.limited_by), hosts)

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.answers import draw_fit

        draw_fit(canvas, self._found, request_options.explain_line(self, args))
