"""The commands ``placement drain`` and ``placement failover``."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import InvalidInput, Since
from osc_placement.commands.base import (
    EXIT_FOUND,
    Args,
    Command,
    Drawn,
    Lister,
    Parser,
    Record,
    ShowOne,
    Table,
)
from osc_placement.commands.options import names, nova_options, selection, what_ifs
from osc_placement.commands.output.cells import Shown
from osc_placement.commands.output.naming import Names
from osc_placement.commands.output.pasting import command_line, openstack_line
from osc_placement.model.phrases import counted, some_of

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.questions.moves.drain import Move
    from osc_placement.questions.moves.movers import Mover
    from osc_placement.sources.memory import MemorySource
    from osc_placement.sources.source import Source


def _add_common(parser: Parser) -> None:
    selection.add_selection(parser)
    what_ifs.add_what_ifs(parser)
    selection.add_snapshot(parser)
    names.add_context(parser)


def _chosen_hosts(command: Command, args: Args, source: "Source") -> list[str]:
    """A child stands for its host."""
    chosen = selection.parse_selection(command, source, args)
    topology, hosts = source.topology, set(source.hosts)
    roots = dict.fromkeys(topology.root_of(provider.uuid) for provider in source.select(chosen))
    if not (found := [root for root in roots if root in hosts]):
        raise InvalidInput("No host matches the selection." if hosts else "There is no host.")
    return found


class PlanDrain(Drawn, ShowOne):
    """Plan how to empty some hosts together. It only reads.

    It gives a destination for each server, in an order that the service accepts, or it says which
    servers are stuck and why. With Nova, each destination also passes the server's own request
    and filters. --script prints a shell script that carries the plan out.

    Exits with 3 unless there is a whole plan.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = ("placement drain cn3", "placement drain cn4 --add-like cn4=1")

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--to",
            metavar="<glob>",
            action="append",
            default=[],
            help="Move only to hosts whose names match; repeat for either.",
        )
        parser.add_argument(
            "--evacuate", action="store_true", help="The hosts are down: evacuate their servers."
        )
        parser.add_argument(
            "--script", action="store_true", help="Print a shell script that makes the moves."
        )
        _add_common(parser)

    def take_action(self, args: Args) -> Record:
        from osc_placement.commands.output.answers import caveats_record
        from osc_placement.questions.moves.drain import Planner
        from osc_placement.questions.moves.movers import Occasion

        selection.check_selection(self, args, required=True)
        if args.script and args.add_like:
            self.usage_error("--script cannot move servers to the supposed hosts of --add-like")
        settings, source = nova_options.settings(args), selection.open_source(self, args)
        self._hosts = _chosen_hosts(self, args, source)
        self._source = whole = self._with_types(
            source, what_ifs.suppose(self, args, source, with_servers=True)
        )
        barred = what_ifs.excluded(args, source)
        if args.to:
            barred |= set(whole.topology.hosts) - what_ifs.hosts_matching(whole, "--to", args.to)
        planner = Planner(
            whole, settings, Occasion.EVACUATION if args.evacuate else Occasion.DRAIN, barred
        )
        if args.script and not planner.movers.has_nova:
            raise InvalidInput(f"--script needs Nova: {self.context.why_unread('servers')}.")
        known = whole.context.hypervisors or {}
        up = [known[root].host for root in self._hosts if root in known and known[root].up]
        if up and args.evacuate:
            self.warn(f"Nova evacuates only a host that is down. Still up: {some_of(up)}.")
        self._plan = plan = planner.plan(set(self._hosts))
        self._names = Names(whole.context, whole.topology, whole.context.aggregates or ())
        self.exit_code = 0 if plan.possible else EXIT_FOUND
        stuck = [{**self._who(m), "reason": self._names.within(why)} for m, why in plan.stuck]
        record = {
            "possible": plan.possible,
            "exact": plan.exact,
            "moves": list(map(self._move, plan.moves)),
            "stuck": stuck,
            "limited_by": list(plan.limited_by),
            **caveats_record(plan.caveats),
        }
        return list(record), list(record.values())

    def produce_output(self, parsed_args: Args, column_names: Sequence[str], data: Any) -> int:
        from osc_placement.commands.output.script import drain_script

        if not parsed_args.script:
            return super().produce_output(parsed_args, column_names, data)
        if not self._plan.possible:
            stuck = counted(len(self._plan.stuck), "consumer is", "consumers are")
            self.warn(f"There is no script, since {stuck} stuck. Leave --script out to see why.")
            return 0
        for sentence in self._plan.caveats.unjudged:
            self.warn(str(sentence))
        known = self.context.hypervisors or {}
        drained = sorted(
            {known[r].host for r in self._hosts if r in known and not known[r].bare_metal}
        )
        moves, program = self._plan.moves, openstack_line(self, "compute")
        self.app.stdout.write(
            drain_script(moves, drained, known, program, evacuates=parsed_args.evacuate)
        )
        return 0

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.moves import draw_drain

        draw_drain(canvas, self._plan, self._names, self._hosts)

    def _with_types(self, source: "Source", whole: "MemorySource") -> "MemorySource":
        """Without Nova, only its type tells that a consumer is another service's."""
        from osc_placement.sources.memory import MemorySource

        if isinstance(source, MemorySource) or self.context.servers is not None:
            return whole
        cloud, trees = whole.cloud, whole.topology.trees
        holders = {who for r in self._hosts for uuid in trees[r] for who in whole.shares(uuid)}
        typed = {
            uuid: dataclasses.replace(cloud.consumers[uuid], consumer_type=found.consumer_type)
            for uuid, found in source.read_consumers(holders).items()
        }
        cloud = dataclasses.replace(cloud, consumers={**cloud.consumers, **typed})
        return MemorySource(cloud, whole.version, whole.context)

    def _who(self, mover: "Mover") -> dict[str, object]:
        server, host = (
            mover.server and mover.server.label,
            self._source.topology.name_of(mover.root),
        )
        return {"consumer": mover.consumer, "server": server, "from": host}

    def _move(self, move: "Move") -> dict[str, object]:
        from osc_placement.commands.output.script import move_command

        known = self._source.context.hypervisors or {}
        return {
            **self._who(move.mover),
            "to": self._source.topology.name_of(move.to),
            "allocations": move.claim,
            "command": command_line(self, move_command(move, known)) if move.mover.way else None,
        }


class CheckFailover(Drawn, Lister):
    """Check that the servers of each host, aggregate or zone would fit on the rest.

    It evacuates each in turn, on paper, and lists the worst first. A selection chooses which to
    try; by default all are. Bare-metal nodes are left out. It only reads.

    Exits with 3 unless the cloud survives each loss.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = ("placement failover", "placement failover cn4 --add-like cn4=1")

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--by",
            choices=["host", "aggregate", "zone"],
            default="host",
            help="What fails at one time (default: host).",
        )
        _add_common(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.questions.moves.failover import failover

        selection.check_selection(self, args, required=False)
        settings, source = nova_options.settings(args), selection.open_source(self, args)
        chosen = set(_chosen_hosts(self, args, source))
        for part in ("aggregates", "hypervisors") if args.by == "zone" else ():
            if getattr(self.context, part) is None:
                raise InvalidInput(f"--by zone needs Nova: {self.context.why_unread(part)}.")
        whole = what_ifs.suppose(
            self, args, source, every_aggregate=args.by == "aggregate", with_servers=True
        )
        barred = what_ifs.excluded(args, source)
        self._found = found = failover(whole, settings, args.by, chosen, barred)
        if not found.verdicts:
            raise InvalidInput(
                f"There is no {args.by} to try: the selected hosts are bare metal, or in none."
            )
        self._names = Names(whole.context, whole.topology, whole.context.aggregates or ())
        if found.nodes:
            self.warn(
                f"Left out {counted(found.nodes, 'bare-metal node')}, which cannot be evacuated."
            )
        for sentence in () if self.is_drawn(args) else found.caveats.assumed:
            self.warn(f"Assumed: {sentence}")
        self.exit_code = 0 if all(verdict.survives for verdict in found.verdicts) else EXIT_FOUND
        return ("name", "uuid", "servers", "survives", "stuck", "limited_by", "detail"), [
            (
                *v.domain[:2],
                v.servers,
                v.survives,
                v.stuck,
                Shown.words(v.limited_by),
                self._names.within(v.detail),
            )
            for v in found.verdicts
        ]

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.moves import draw_failover

        draw_failover(canvas, self._found, self._names, args.by)
