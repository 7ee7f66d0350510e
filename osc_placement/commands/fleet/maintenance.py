"""The commands ``placement drain`` and ``placement failover``."""

import dataclasses
import shlex
from collections.abc import Mapping, Sequence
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
from osc_placement.commands.options import names, selection, what_ifs
from osc_placement.commands.output.cells import Shown
from osc_placement.commands.output.pasting import command_line, pasting_of
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, some_of

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.planning.plans import Mover, PlannedMove
    from osc_placement.sources.memory import MemorySource
    from osc_placement.sources.source import Source

_WITHOUT_NOVA = "There is no answer. {failure}. --placement-only judges by the claims alone."


def _add_common(parser: Parser) -> None:
    selection.add_selection(parser)
    parser.add_argument(
        "--same-zone", action="store_true", help="Keep each server in the zone that it is in."
    )
    parser.add_argument(
        "--placement-only",
        action="store_true",
        help="Judge by the claims alone, without Nova's servers, groups and filters.",
    )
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


def _refuse_beside_placement_only(command: Command, args: Args, given: Mapping[str, bool]) -> None:
    for option, is_given in {"--same-zone": args.same_zone, **given}.items():
        if is_given and args.placement_only:
            command.usage_error(f"{option} needs Nova, which --placement-only leaves out")


def _need_zones(command: Command, option: str) -> None:
    for part in ("aggregates", "hypervisors"):
        if getattr(command.context, part) is None:
            raise InvalidInput(f"{option} needs Nova: {command.context.why_unread(part)}.")


class PlanDrain(Drawn, ShowOne):
    """Plan how to empty some hosts together. It only reads.

    It gives a destination for each server, in an order that the service accepts, or it says which
    servers are stuck and why. With Nova, each destination also passes the server's own request
    and filters, and it stays in its zone where it can. --script prints a shell script that
    carries the plan out.

    Exits with 3 unless there is a whole plan.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    without_a_service = _WITHOUT_NOVA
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
            "--allow-cold",
            action="store_true",
            help="Move a running server cold, which restarts it, if Nova cannot move it live.",
        )
        parser.add_argument(
            "--script", action="store_true", help="Print a shell script that makes the moves."
        )
        parser.add_argument(
            "--partial",
            action="store_true",
            help="With --script: make the moves that are possible, though some servers are stuck.",
        )
        _add_common(parser)

    def take_action(self, args: Args) -> Record:
        from osc_placement.commands.output.answers import caveats_record
        from osc_placement.planning.drain import Planner
        from osc_placement.planning.plans import MoveRules, Purpose

        self._check_options(args)
        source = selection.open_source(self, args)
        self._hosts = _chosen_hosts(self, args, source)
        if args.same_zone:
            _need_zones(self, "--same-zone")
        asks_nova = not args.placement_only
        whole = what_ifs.suppose(self, args, source, asks_nova=asks_nova, with_servers=True)
        self._source = whole = self._with_types(source, whole)
        barred = what_ifs.excluded(args, source)
        if args.to:
            barred |= set(whole.topology.hosts) - what_ifs.hosts_matching(whole, "--to", args.to)
        for part in ("servers", "hypervisors"):
            if args.script and getattr(whole.context, part) is None:
                raise InvalidInput(f"--script needs Nova: {whole.context.why_unread(part)}.")
        known = whole.context.hypervisors or {}
        up = [known[root].host for root in self._hosts if root in known and known[root].up]
        if up and args.evacuate:
            self.warn(f"Nova evacuates only a host that is down. Still up: {some_of(up)}.")
        purpose = Purpose.EVACUATION if args.evacuate else Purpose.DRAIN
        rules = MoveRules(barred, allows_cold=args.allow_cold, keeps_zone=args.same_zone)
        planner = Planner(whole.fleet, purpose, rules)
        planner.movers.read_shares(set(self._hosts), source.runner)
        self._plan = plan = planner.plan(set(self._hosts))
        self._names = Names(whole.context, whole.topology, whole.context.aggregates or ())
        self.exit_code = 0 if plan.possible else EXIT_FOUND
        record = {
            "possible": plan.possible,
            "exact": plan.exact,
            "moves": list(map(self._move, plan.moves)),
            "stuck": [
                {**self._who(mover), "reason": self._names.within(reason), "code": code}
                for mover, reason, code in plan.stuck
            ],
            "limited_by": list(plan.limited_by),
            **caveats_record(plan.caveats),
            "zone_changes": plan.zone_changes,
        }
        return list(record), list(record.values())

    def _check_options(self, args: Args) -> None:
        selection.check_selection(self, args, required=True)
        if args.script and args.add_like:
            self.usage_error("--script cannot move servers to the supposed hosts of --add-like")
        if args.partial and not args.script:
            self.usage_error("--partial needs --script")
        if args.allow_cold and args.evacuate:
            self.usage_error("--allow-cold is for hosts that are up, and excludes --evacuate")
        given = {"--script": args.script, "--allow-cold": args.allow_cold}
        _refuse_beside_placement_only(self, args, given)

    def produce_output(self, parsed_args: Args, column_names: Sequence[str], data: Any) -> int:
        from osc_placement.commands.output.moves import of_zone_changes
        from osc_placement.commands.output.script import drain_script

        if not parsed_args.script:
            return super().produce_output(parsed_args, column_names, data)
        plan = self._plan
        if plan.unseen:
            self.warn(f"There is no script. {plan.unseen[0]}")
            return 0
        if plan.stuck:
            stuck = counted(len(plan.stuck), "consumer is", "consumers are")
            if not parsed_args.partial:
                self.warn(
                    f"There is no script, since {stuck} stuck. Leave --script out to see why, or "
                    "add --partial to move the others."
                )
                return 0
            names = some_of(one.mover.label for one in plan.stuck)
            self.warn(f"The script does not empty every host, since {stuck} stuck: {names}.")
        if plan.zone_changes:
            self.warn(of_zone_changes(plan.zone_changes))
        for sentence in plan.caveats.unjudged:
            self.warn(str(sentence))
        known = self.context.hypervisors or {}
        drained = sorted(
            {known[r].host for r in self._hosts if r in known and not known[r].bare_metal}
        )
        program = shlex.join(["openstack", *pasting_of(self).flags_for("compute")])
        self.app.stdout.write(
            drain_script(plan, drained, known, program, evacuates=parsed_args.evacuate)
        )
        return 0

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.moves import draw_drain

        draw_drain(canvas, self._plan, self._names, self._hosts)

    def _with_types(self, source: "Source", whole: "MemorySource") -> "MemorySource":
        """Without Nova, only its type tells that a consumer is another service's."""
        from osc_placement.sources.memory import MemorySource

        if isinstance(source, MemorySource) or whole.context.servers is not None:
            return whole
        cloud, trees = whole.cloud, whole.topology.trees
        holders = {who for r in self._hosts for uuid in trees[r] for who in whole.shares(uuid)}
        typed = {
            uuid: dataclasses.replace(cloud.consumers[uuid], consumer_type=found.consumer_type)
            for uuid, found in source.read_consumers(holders).items()
        }
        cloud = dataclasses.replace(cloud, consumers={**cloud.consumers, **typed})
        return MemorySource.of(whole.fleet.with_cloud(cloud), whole.version)

    def _who(self, mover: "Mover") -> dict[str, object]:
        server, host = (
            mover.server and mover.server.label,
            self._source.topology.name_of(mover.root),
        )
        return {"consumer": mover.consumer, "server": server, "from": host}

    def _move(self, move: "PlannedMove") -> dict[str, object]:
        from osc_placement.commands.output.script import move_command

        known = self._source.context.hypervisors or {}
        return {
            **self._who(move.mover),
            "to": self._source.topology.name_of(move.to),
            "allocations": self._source.cloud.in_real_terms(move.claim, move.to),
            "command": command_line(self, move_command(move, known)) if move.mover.way else None,
            "way": move.mover.way and move.mover.way.value,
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
    without_a_service = _WITHOUT_NOVA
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
        from osc_placement.planning.failover import failover
        from osc_placement.planning.plans import MoveRules

        selection.check_selection(self, args, required=False)
        _refuse_beside_placement_only(self, args, {"--by zone": args.by == "zone"})
        source = selection.open_source(self, args)
        chosen = set(_chosen_hosts(self, args, source))
        if args.by == "zone" or args.same_zone:
            _need_zones(self, "--same-zone" if args.same_zone else "--by zone")
        whole = what_ifs.suppose(
            self,
            args,
            source,
            every_aggregate=args.by == "aggregate",
            asks_nova=not args.placement_only,
            with_servers=True,
        )
        rules = MoveRules(what_ifs.excluded(args, source), keeps_zone=args.same_zone)
        from osc_placement.questions.groupings import group_hosts

        nodes = {root for root in chosen if whole.fleet.host(root).is_bare_metal}
        domains = [d for d in group_hosts(whole, args.by) if d.roots & (chosen - nodes)]
        self._found = found = failover(whole.fleet, domains, rules)
        if not found.verdicts:
            raise InvalidInput(
                f"There is no {args.by} to try: the selected hosts are bare metal, or in none."
            )
        self._names = Names(whole.context, whole.topology, whole.context.aggregates or ())
        if nodes:
            self.warn(
                f"Left out {counted(len(nodes), 'bare-metal node')}, which cannot be evacuated."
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
