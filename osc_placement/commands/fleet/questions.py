"""allocation candidate explain, and placement fit"""

import argparse
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands import endpoints
from osc_placement.commands.base import EXIT_FOUND, Args, Drawn, Parser, Record, ShowOne
from osc_placement.commands.options import request_options, selection
from osc_placement.commands.output.pasting import on_same_cloud, program_words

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


class Explain(Drawn, ShowOne):
    """Say why a request has no allocation candidates, and what would mend it.

    It takes a request as 'allocation candidate list' does. It counts the hosts that meet each
    constraint, names a set of constraints that no host meets together, and gives reasons and
    remedies for the hosts that come nearest. It changes nothing.

    Exits with 3 when no host matches.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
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
        selection.add_parallel(parser)

    def take_action(self, args: Args) -> Record:
        from osc_placement.questions.advice import Peers
        from osc_placement.questions.explain import explain

        api, request = request_options.read_request(self, args)
        found = explain(
            api,
            self.runner(api, args.parallel),
            request,
            providers=args.provider,
            nearest=args.nearest,
            program=program_words(self),
            peers=Peers(
                lambda: endpoints.find_nova(self.manager), lambda line: on_same_cloud(self, line)
            ),
        )
        self._verdict = found.verdict
        self.exit_code = 0 if found.matching else EXIT_FOUND
        answer = {
            "hosts": found.hosts,
            "matching": found.matching,
            "summary": found.summary,
            "constraints": [dataclasses.asdict(tally) for tally in found.constraints],
            "blocking": found.blocking,
            "nearest": [
                {"name": host.name, "uuid": host.uuid, "reasons": [*map(dataclasses.asdict, why)]}
                for host, why in found.nearest
            ],
        }
        return list(answer), list(answer.values())

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.answers import draw_explanation

        draw_explanation(canvas, dict(zip(columns, data, strict=True)), self._verdict)


class Fit(Drawn, ShowOne):
    """Count how many more times a request can be placed.

    It takes a request as 'allocation candidate list' does. The answer is a number of claims that
    the service would accept together, so a shared pool counts once. Disabled hosts count too,
    unless --flavor or --root-forbidden COMPUTE_STATUS_DISABLED rules them out. It claims nothing.

    Exits with 3 when none fits.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    examples = ("placement fit --resource VCPU=4 --resource MEMORY_MB=8192 --resource DISK_GB=100",)

    def add_arguments(self, parser: Parser) -> None:
        _add_request(parser)
        selection.add_parallel(parser)

    def take_action(self, args: Args) -> Record:
        from osc_placement.questions.fit import fit

        api, request = request_options.read_request(self, args)
        found = fit(api, self.runner(api, args.parallel), request)
        self._explain_line = "" if found.fits else request_options.explain_line(self, api, args)
        self.exit_code = 0 if found.fits else EXIT_FOUND
        hosts = [{"name": host.name, "uuid": host.uuid, "fits": n} for host, n in found.hosts]
        columns = ("fits", "exact", "limited_by", "hosts")
        return columns, (found.fits, found.exact, found.limited_by, hosts)

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.answers import draw_fit

        draw_fit(canvas, dict(zip(columns, data, strict=True)), self._explain_line)
