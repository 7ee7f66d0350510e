"""Waves: the maintenance of many hosts, as drains to run one after the other."""

from collections.abc import Sequence
from dataclasses import dataclass

from osc_placement.api import InvalidInput
from osc_placement.asking import Warn
from osc_placement.asking.consumer_details import with_details_on
from osc_placement.asking.database_urls import DatabaseUrl, for_pasting
from osc_placement.asking.hosts import hosts_matching, selected_hosts
from osc_placement.asking.maintenance import MoveOptions, move_result, stuck_result
from osc_placement.asking.pasting import Pasting
from osc_placement.asking.results import PlanWave, WavePlan
from osc_placement.asking.what_ifs import Supposition
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted
from osc_placement.model.remedy import Options, Remedy, option_words, ours
from osc_placement.planning import doubts
from osc_placement.planning.plans import MoveRules
from osc_placement.planning.waves.plan import Waves, plan_waves
from osc_placement.planning.waves.scheduling import Wave
from osc_placement.scheduler.filters.enabled import overruled
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class WaveOptions(MoveOptions):
    """``done`` has patterns for the names of the hosts that are serviced already."""

    max_hosts: int | None = None
    done: Sequence[str] = ()
    allow_cold: bool = False
    #: Where Nova's options and layouts were read from. Each wave's drain must read them too.
    nova_conf: Sequence[str] = ()
    nova_db: Sequence[DatabaseUrl] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.allow_cold and self.placement_only:
            raise InvalidInput("--allow-cold needs Nova, which --placement-only leaves out.")


@dataclass(frozen=True)
class PlannedWaves:
    """A plan, with the fleet that it starts from."""

    plan: Waves
    fleet: Fleet
    options: WaveOptions

    def result(self, pasting: Pasting) -> WavePlan:
        plan, names = self.plan, Names.in_fleet(self.fleet)
        moves = [move for wave in plan.waves for move in wave.drain.moves]
        return WavePlan(
            possible=plan.possible,
            exact=plan.exact,
            bound=plan.bound,
            waves=tuple(self._wave(wave, pasting) for wave in plan.waves),
            stuck=tuple(stuck_result(one, self.fleet, names) for one in plan.stuck),
            assumed=tuple(map(str, plan.caveats.assumed)),
            unjudged=tuple(map(str, plan.caveats.unjudged)),
            zone_changes=doubts.zone_changes(moves, self.fleet),
        )

    def command_for(self, wave: Wave) -> Remedy | None:
        """None where the plan counts on hosts, values or filters that the cloud has not."""
        options, topology = self.options, self.fleet.topology
        ignored = self.fleet.settings.ignored_filters
        if options.what_ifs.add_like or options.what_ifs.suppose or overruled(ignored):
            return None
        given: Options = {
            "--to": [topology.name_of(root) for root in wave.to],
            "--shared-disk": options.what_ifs.shared_disk,
            "--nova-conf": options.nova_conf,
            "--nova-db": for_pasting(options.nova_db),
            "--ignore-filter": ignored,
            "--allow-cold": options.allow_cold,
            "--same-zone": options.same_zone,
            "--placement-only": options.placement_only,
            "--execute": not options.placement_only,
        }
        return ours("drain", *(topology[root] for root in wave.hosts), *option_words(given))

    def _wave(self, wave: Wave, pasting: Pasting) -> PlanWave:
        command = self.command_for(wave)
        return PlanWave(
            hosts=tuple(map(self.fleet.topology.name_of, wave.hosts)),
            moves=tuple(move_result(move, self.fleet, pasting) for move in wave.drain.moves),
            command=pasting.line(command) if command else None,
        )


def plan_maintenance(
    source: Source, selection: Selection, options: WaveOptions, warn: Warn
) -> PlannedWaves:
    """Supposed hosts are new, so they take servers and need no service."""
    selected = set(selected_hosts(source, selection))
    selected -= hosts_matching(source, "--done", options.done)
    if options.same_zone:
        source.context.require("--same-zone", Context.aggregates, Context.hypervisors)
    supposition = Supposition(source, options.what_ifs)
    fleet = supposition.read_whole(asks_nova=not options.placement_only, with_servers=True).fleet
    if nodes := {root for root in selected if fleet.host(root).is_bare_metal}:
        warn(f"Left out {counted(len(nodes), 'bare-metal node')}, whose servers cannot move.")
    fleet = with_details_on(selected - nodes, fleet, source)
    rules = MoveRules(
        supposition.excluded, allows_cold=options.allow_cold, keeps_zone=options.same_zone
    )
    plan = plan_waves(fleet, selected - nodes, rules, options.max_hosts, source.runner)
    return PlannedWaves(plan, fleet, options)
