"""The command ``placement aggregate list``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands.base import Args, Drawn, Lister, Parser, Table
from osc_placement.commands.options import names, selection
from osc_placement.commands.output.cells import blank_in_a_table, plain
from osc_placement.model.failures import if_available

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas


class ListAllAggregates(Drawn, Lister):
    """List Nova's host aggregates, and those that only Placement has.

    'hosts' is how many hosts Nova has in each, and 'providers' how many providers Placement has.
    Placement lists no aggregates, so finding its own takes a request for each provider.
    """

    since = Since.PROVIDERS_BY_AGGREGATE
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = ("placement aggregate list",)

    def add_arguments(self, parser: Parser) -> None:
        selection.add_snapshot(parser)
        names.add_context(parser)
        selection.add_parallel(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.model.cloud import members_by_aggregate
        from osc_placement.sources.reader import ONLY_AGGREGATES, read_cloud

        cloud = read_cloud(selection.open_source(self, args), ONLY_AGGREGATES)
        members = members_by_aggregate(cloud.states)
        if (known := if_available(lambda: self.context.aggregates)) is None:
            self.warn(f"Nova's aggregates are not shown: {self.context.why_unread('aggregates')}.")
        novas = sorted((known or {}).values(), key=lambda found: (found.name, found.uuid))
        rows = [
            *((a.uuid, a.name, a.zone, len(a.hosts), len(members.get(a.uuid, ()))) for a in novas),
            *(
                (u, None, None, None, len(members[u]))
                for u in sorted(members)
                if u not in (known or ())
            ),
        ]
        return ("uuid", "name", "zone", "hosts", "providers"), list(map(blank_in_a_table, rows))

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        rows = [
            ["" if cell is None else cell for cell in map(plain, row)]
            for row in self.sorted_rows(args, columns, data)
        ]
        canvas.columns([canvas.heading(*columns), *rows], right=(3, 4), clipped=[1, 2])
