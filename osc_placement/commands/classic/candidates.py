"""The command allocation candidate list."""

from dataclasses import replace
from typing import TYPE_CHECKING

from osc_placement.api import Candidate, Candidates, Client, ProviderSummary, RequestGroup, Since
from osc_placement.commands.base import Args, Lister, Parser, Table, needs
from osc_placement.commands.options import nova_options, request_options, values
from osc_placement.commands.output.cells import Row, Shown

if TYPE_CHECKING:
    from osc_placement.scheduler.scheduling import Scheduling


class ListCandidates(Lister):
    """List the ways in which a request for resources could be met.

    Rows with the same number make up one candidate: an amount from each of one or more
    providers. Nothing is claimed. When there is none, 'placement explain' says why.
    """

    since = Since.CANDIDATES
    only_reads = True
    examples = (
        "allocation candidate list --resource VCPU=2 --resource MEMORY_MB=2048",
        "allocation candidate list --resource MEMORY_MB=2048 --group _gpu --resource VGPU=1 --long",
    )

    def add_arguments(self, parser: Parser) -> None:
        request_options.add_request_options(parser, classic=True)
        nova_options.add_server(parser)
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
        api, request, nova = request_options.read_request(self, args, own_needs=own_needs)
        limit = None if args.limit is None else values.whole_number("--limit", args.limit)
        found = api.candidates.list(request, limit=limit)
        if nova:
            found = self._as_nova_sees(found, nova, api, limit)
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

    def _as_nova_sees(
        self, found: Candidates, nova: "Scheduling", api: Client, limit: int | None
    ) -> Candidates:
        """With the answer to Nova's second request for pinned CPUs, and without its own host."""
        candidates, summaries = list(found.candidates), dict(found.summaries)
        if nova.fallback and (more := api.candidates.list(nova.fallback, limit=limit)).candidates:
            self.warn("Nova falls back from PCPU to VCPU, so those candidates are listed too.")
            candidates, summaries = [*candidates, *more.candidates], {**summaries, **more.summaries}
        if nova.left_out:
            own = {p.uuid for p in api.providers.list(RequestGroup(in_tree=nova.left_out))}
            candidates = [c for c in candidates if own.isdisjoint(c.allocations)]
        if nova.other_specs:
            self.warn(
                f"Placement cannot judge these extra specs of flavor {nova.order.flavor.name!r}, "
                f"so Nova may accept fewer hosts: {', '.join(nova.other_specs)}"
            )
        for sentence in filter(None, [*nova.caveats.unjudged, nova.refusal]):
            self.warn(str(sentence))
        return replace(
            found, candidates=[] if nova.refusal else candidates[:limit], summaries=summaries
        )


def _usage(summary: ProviderSummary) -> str:
    return ",".join(f"{name}={use.used}/{use.capacity}" for name, use in summary.resources.items())


def _groups(candidate: Candidate, uuid: str) -> Shown:
    served = sorted(name for name, providers in candidate.mappings.items() if uuid in providers)
    return Shown(served, ",".join(name or "''" for name in served))
