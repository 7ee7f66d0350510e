"""The command allocation candidate list."""

from osc_placement.api import Candidate, ProviderSummary, Since
from osc_placement.commands.base import Args, Lister, Parser, Table, needs
from osc_placement.commands.options import request_options, values
from osc_placement.commands.output.cells import Row, Shown


class ListCandidates(Lister):
    """List the ways in which a request for resources could be met.

    Rows with the same number make up one candidate: an amount from each of one or more
    providers. Nothing is claimed. When there is none, 'allocation candidate explain' says why.
    """

    since = Since.CANDIDATES
    examples = (
        "allocation candidate list --resource VCPU=2 --resource MEMORY_MB=2048",
        "allocation candidate list --resource MEMORY_MB=2048 --group _gpu --resource VGPU=1 --long",
    )

    def add_arguments(self, parser: Parser) -> None:
        request_options.add_request_options(parser, classic=True)
        parser.add_argument(
            "--limit",
            metavar="<limit>",
            help=f"Ask for at most this many candidates. {needs(Since.CANDIDATE_LIMIT)}",
        )
        parser.add_argument(
            "--mappings",
            action="store_true",
            help=(
                "Add the column 'groups': those that the row's provider serves, the unnumbered "
                f"one being ''. {needs(Since.MAPPINGS)}"
            ),
        )
        parser.add_argument(
            "--long", action="store_true", help="Add the column 'name': the provider's name."
        )

    def take_action(self, args: Args) -> Table:
        used = ((args.limit is not None, Since.CANDIDATE_LIMIT), (args.mappings, Since.MAPPINGS))
        own_needs = [version for given, version in used if given]
        api, request = request_options.read_request(self, args, own_needs=own_needs)
        limit = None if args.limit is None else values.whole_number("--limit", args.limit)
        found = api.candidates.list(request, limit=limit)
        if not found.candidates and self.on_terminal:
            self.warn(
                "No allocation candidates. To see why: " + request_options.explain_line(self, args)
            )
        has_traits = api.supports(Since.CANDIDATES_BY_TRAIT)
        names = {rp.uuid: rp.name for rp in api.providers.list()} if args.long else {}
        columns = ["#", "allocation", "resource provider", "inventory used/capacity"]
        optional = (("traits", has_traits), ("groups", args.mappings), ("name", args.long))
        columns += [name for name, wanted in optional if wanted]
        rows: list[Row] = []
        for number, candidate in enumerate(found.candidates, start=1):
            for uuid, amounts in candidate.allocations.items():
                summary = found.summaries[uuid]
                taken = ",".join(f"{name}={amount}" for name, amount in amounts.items())
                row: list[object] = [number, taken, uuid, _usage(summary)]
                if has_traits:
                    row.append(",".join(summary.traits))
                if args.mappings:
                    row.append(_groups(candidate, uuid))
                if args.long:
                    row.append(names.get(uuid))
                rows.append(row)
        return columns, rows


def _usage(summary: ProviderSummary) -> str:
    return ",".join(f"{name}={use.used}/{use.capacity}" for name, use in summary.resources.items())


def _groups(candidate: Candidate, uuid: str) -> Shown:
    served = sorted(name for name, providers in candidate.mappings.items() if uuid in providers)
    return Shown(served, ",".join(name or "''" for name in served))
