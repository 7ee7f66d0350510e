"""The commands ``resource provider allocation list`` and ``move``."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from osc_placement.api import Consumer, InvalidInput, Since
from osc_placement.api.allocations import UNTYPED
from osc_placement.commands.base import DRY_RUN, Args, Lister, Parser, Table, needs
from osc_placement.commands.classic.allocations import (
    EXAMPLE_CONSUMER,
    allocation_columns,
    allocation_table,
)
from osc_placement.commands.fleet.plans import (
    WideLister,
    add_dry_run,
    add_undo_file,
    check_undo_file,
    run_with_undo,
)
from osc_placement.commands.options import names, values
from osc_placement.commands.options.selection import (
    add_selection,
    add_snapshot,
    check_selection,
    open_source,
    parse_selection,
)
from osc_placement.commands.output.cells import Shown, blank_in_a_table, plain
from osc_placement.model.failures import if_available
from osc_placement.model.phrases import Phrase, readable
from osc_placement.model.topology import Topology
from osc_placement.services import endpoints

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.sources.source import Source


class ListAllocations(WideLister):
    """List what each consumer holds on the selected providers, by default on all.

    There is a row for each consumer and provider; 'name' and 'uuid' are the provider's.
    """

    uses_newest = True
    auth_required = False
    only_reads = True
    examples = (
        "resource provider allocation list cn1 --names",
        "resource provider allocation list --project-id analytics --long",
    )

    def add_arguments(self, parser: Parser) -> None:
        owners = f"It costs a request for each consumer. {needs(Since.CONSUMER_OWNER_IN_REPLY)}"
        parser.add_argument(
            "--long", action="store_true", help=f"Add the project, user and type. {owners}"
        )
        parser.add_argument(
            "--project-id",
            metavar="<project>",
            help=f"Only this project's consumers, by its name or ID. {owners}",
        )
        parser.add_argument(
            "--names", action="store_true", help="Add each server's name, status and project."
        )
        add_selection(parser)
        add_snapshot(parser)
        names.add_context(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.sources.reader import ONLY_SHARES, read_cloud, read_owners

        check_selection(self, args, required=False)
        project = values.not_empty("--project-id", args.project_id)
        with_owners = args.long or project is not None
        needed = [Since.CONSUMER_OWNER_IN_REPLY] if with_owners else []
        source = open_source(self, args, *needed)
        chosen = {p.uuid: p.name for p in source.select(parse_selection(self, source, args))}
        cloud = read_cloud(source, ONLY_SHARES, chosen)
        rows: list[tuple[Any, ...]] = [
            (consumer, name, uuid, _amounts(share.resources))
            for uuid, name in chosen.items()
            if uuid in cloud.states
            for consumer, share in sorted(cloud.states[uuid].shares.items())
        ]
        columns, self._topology = (
            ["consumer", "name", "uuid", "resources"],
            Topology(source.providers),
        )
        if with_owners:
            rows = self._with_owners(source, read_owners(source, cloud), rows, project, args.long)
        if args.long:
            columns += ["project_id", "user_id", "consumer_type"]
        if args.names:
            rows = self._with_names(rows)
            columns += ["server", "status", "project"]
        return columns, rows

    def _with_owners(
        self,
        source: "Source",
        consumers: Mapping[str, Consumer],
        rows: Sequence[tuple[Any, ...]],
        project: str | None,
        shown: bool,
    ) -> list[tuple[Any, ...]]:
        in_use = {found.project_id for found in consumers.values()}
        project = project and names.project(self, project, in_use.__contains__)
        untyped = UNTYPED if source.version >= Since.CONSUMER_TYPES else None
        owned = []
        for row in rows:
            # One that was deleted or moved between the two reads is left out.
            found = consumers.get(row[0])
            if found and row[2] in found.allocations and project in (None, found.project_id):
                owner = (found.project_id, found.user_id, found.consumer_type or untyped)
                owned.append((*row, *owner) if shown else row)
        return owned

    def _with_names(self, rows: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        from osc_placement.model.naming import servers_of

        context, topology = self.context, self._topology
        # A host tells more than a pool, so those come last and win.
        last = sorted(rows, key=lambda row: list(row[3].machine_readable()) != ["DISK_GB"])
        servers = servers_of(context, {row[0]: topology.root_of(row[2]) for row in last})
        if servers is None and rows:
            self.warn(f"Servers' names are not shown: {context.why_unread('servers')}.")
        projects = (if_available(lambda: context.projects) or {}) if servers else {}
        told = {
            uuid: (label, server.status, projects.get(server.project_id or "", server.project_id))
            for uuid, (label, server) in (servers or {}).items()
        }
        return [(*row, *blank_in_a_table(told.get(row[0], [None] * 3))) for row in rows]

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.model.naming import Names

        name_of = Names(self.context, self._topology).of
        words = [column.removesuffix("_id").removeprefix("consumer_") for column in columns[4:]]
        for uuid, rows in itertools.groupby(data, lambda row: row[2]):
            canvas.line(canvas.text(name_of(uuid), "bold"))
            for consumer, _, _, resources, *more in rows:
                held = readable(Phrase("{held}", held=resources.machine_readable()))
                canvas.paragraph(f"{consumer}  {held}", "  ", hanging="  ")
                told = dict(pair for pair in zip(words, map(plain, more), strict=True) if pair[1])
                if told:
                    text = ", ".join(f"{key} {value}" for key, value in told.items())
                    canvas.paragraph(text, "    ", "dim")
        if not data:
            self.remark("No allocations.")


def _amounts(amounts: Mapping[str, int]) -> Shown:
    ordered = dict(sorted(amounts.items()))
    return Shown(ordered, " ".join(f"{name}={amount}" for name, amount in ordered.items()))


class MoveAllocations(Lister):
    """Move what a consumer holds from one host to another, in one guarded write.

    Its share on the whole tree of --from goes to the tree of --to. Its owner, its type and its
    shares on sharing providers stay. Where several providers of the target have a class, name
    the child to use with --to; the move is refused as long as that is ambiguous.

    This corrects Placement's record. It does not migrate a server.
    """

    since = Since.CONSUMER_GENERATION
    uses_newest = True
    examples = (f"resource provider allocation move {EXAMPLE_CONSUMER} --from cn1 --to cn2",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "consumer", metavar="<consumer>", help="UUID of the consumer, such as a server's."
        )
        for option, dest, verb in (("--from", "source", "leaves"), ("--to", "target", "goes to")):
            text = f"Name or UUID of the provider that it {verb}."
            parser.add_argument(option, dest=dest, metavar="<provider>", required=True, help=text)
        parser.add_argument(
            "--ask-nova",
            action="store_true",
            help="Refuse unless Nova has the server at rest on the host of --to.",
        )
        add_dry_run(parser)
        add_undo_file(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.changes.move import ClaimMove
        from osc_placement.changes.plan import Result
        from osc_placement.snapshots.writing import in_order

        api = self.connect()
        values.uuid("<consumer>", args.consumer)
        self.check_columns(args, allocation_columns(api))
        check_undo_file(args)
        live = self.live_source(api)
        source, target = live.find(args.source), live.find(args.target)
        move = ClaimMove(live, source, target)
        plan, moved = move.plan(args.consumer)
        if plan.stages and args.ask_nova:
            move.insist_on_nova(endpoints.find_nova(self.manager), moved.uuid)
        elif plan.stages and move.leaves_a_nova_host:
            plan.warnings += move.against_nova(
                lambda: endpoints.find_nova(self.manager), moved.uuid
            )
        self.warn_all(plan.warnings)
        (report,) = run_with_undo(self, args, live, plan)
        if report.result is Result.FAILED:
            raise InvalidInput(report.detail)
        if report.result is Result.UNCHANGED:
            self.warn(f"Nothing to move: it is already on {target.name}.")
        if args.dry_run:
            self.warn(DRY_RUN)
        else:
            moved = api.allocations.verbatim.get(moved.uuid)
        return allocation_table(api, replace(moved, allocations=in_order(moved.allocations)))
