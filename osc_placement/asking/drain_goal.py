"""A drain as the goal of a run: its plans, the disabling of its hosts, and the last look."""

from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from osc_placement.asking import Warn, own_moves
from osc_placement.asking.maintenance import (
    DrainProblem,
    PlannedDrain,
    read_for_drain,
)
from osc_placement.execution.bystanders import Bystanders, find_bystanders
from osc_placement.execution.controls import Agenda, Clock, Controls, Look, Remaining
from osc_placement.execution.transfers import Event
from osc_placement.execution.waiting import BusyServers, why_waiting
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.phrases import Words, some_of
from osc_placement.model.records import Server
from osc_placement.planning.plans import Stuck
from osc_placement.scheduler.order import Caveats
from osc_placement.sources.selection import Selection

_MOST_FIRST_READS = 3


class HostsState(NamedTuple):
    """The drained hosts, as they were read back."""

    remaining: Sequence[Remaining]
    #: The services that are not disabled, so that new servers may arrive.
    enabled: Sequence[str]


class DrainGoal:
    """The hosts and the options are those of the first plan, in every later one too."""

    #: The last plan.
    planned: PlannedDrain

    def __init__(
        self, problem: DrainProblem, controls: Controls, *, reason: str, leaves_stuck: bool
    ) -> None:
        """With ``leaves_stuck``, the others go on moving when a server becomes stuck."""
        self._problem, self._controls = problem, controls
        self._reason, self._leaves_stuck = reason, leaves_stuck
        self.chooses_servers = problem.options.make_room
        #: Those of every plan so far.
        self.caveats = Caveats()
        #: What the last look at the hosts found.
        self.state: HostsState | None = None
        self._disabled: set[str] = set()
        #: The consumers that a plan has had its chance to move.
        self._known: set[str] = set()
        self._stuck_at_first: set[str] = set()
        #: Whether time has passed since the last plan, so that who is stuck may have changed.
        self._may_be_stale = False

    @property
    def hosts(self) -> list[Host]:
        return list(map(self._problem.planner.fleet.host, self._problem.hosts))

    @property
    def hosts_to_disable(self) -> list[Host]:
        """A bare-metal node shares its service with many others, and has nothing that moves."""
        return [host for host in self.hosts if host.service and not host.is_bare_metal]

    def first_plan(self, clock: Clock, timeout: float, warn: Warn) -> Agenda:
        """It only reads. A server that is moving onto the hosts has to arrive to be planned."""
        if own_moves.wait_for(self._making_room(), self._controls, clock, timeout, warn):
            self._read_again()
        bystanders = self._bystanders(set_aside=frozenset())
        for _ in range(_MOST_FIRST_READS - 1):
            if not (bystanders.in_other_moves or bystanders.outdated):
                break
            busy = BusyServers(self._controls, clock, timeout)
            for server in bystanders.in_other_moves:
                warn(why_waiting(server))
                busy.add(server)
            have_all_ended = busy.wait_for_all()
            self._read_again()
            bystanders = self._bystanders(set_aside=frozenset())
            if not have_all_ended:
                break
        if self.chooses_servers:
            bystanders.leaving += self._making_room()
            fleet = own_moves.as_if_ended(self._problem.planner.fleet, bystanders.leaving)
            self._problem = self._problem.about(fleet)
        agenda = self._agenda(bystanders.needing_no_move, bystanders, busy=())
        self._stuck_at_first = set(agenda.stuck)
        # The operator may take a while to agree.
        self._may_be_stale = True
        return agenda

    def prepare(self, tell: Callable[[Event], None]) -> None:
        for host in self.hosts_to_disable:
            if host.service and host.service not in self._disabled:
                event = self._controls.disable(host.service, self._reason)
                self._disabled.add(host.service)
                tell(event)

    def plan(self, set_aside: Set[str]) -> Agenda:
        self._read_again()
        bystanders = self._bystanders(set_aside)
        # Those that the operator has seen as stuck are not waited for.
        at_work = [*bystanders.in_other_moves, *bystanders.at_work]
        busy = [server for server in at_work if server.uuid not in self._stuck_at_first]
        busy += bystanders.outdated
        set_aside = set_aside | bystanders.needing_no_move | {server.uuid for server in busy}
        agenda = self._agenda(set_aside, bystanders, busy=busy)
        return replace(agenda, blocker=self._blocker())

    def read_back(self, set_aside: Set[str]) -> Words | None:
        remaining = [one for one in self.read_state().remaining if one.server not in set_aside]
        news = [one for one in remaining if one.consumer not in self._known]
        self._known.update(one.consumer for one in news)
        if news:
            names = some_of(one.label for one in news)
            return f"The hosts are not empty yet: they have {names}."
        # A server that goes, or a task that ends, can free one that was stuck.
        if self.planned.drain.stuck and self._may_be_stale:
            return "Only stuck servers are left, and the cloud may have changed for them."
        return None

    def read_state(self) -> HostsState:
        services = dict.fromkeys(host.service for host in self.hosts_to_disable)
        enabled = [name for name in services if name and not self._controls.is_disabled(name)]
        self.state = HostsState(self._controls.remaining(self.hosts), enabled)
        return self.state

    def _read_again(self) -> None:
        hosts, options = Selection(among=frozenset(self._problem.hosts)), self._problem.options
        self._problem = read_for_drain(self._controls.fresh_source(), hosts, options)

    def _making_room(self) -> list[Look]:
        """The moves off other hosts that an earlier run with --make-room may have started."""
        if not self.chooses_servers:
            return []
        fleet = self._problem.planner.fleet
        others = set(fleet.cloud.hosts) - set(self._problem.hosts)
        return own_moves.own_departures(fleet, others, self._controls)

    def _bystanders(self, set_aside: Set[str]) -> Bystanders:
        planner, roots = self._problem.planner, set(self._problem.hosts)
        movers = [
            mover
            for mover in planner.movers.on(roots)
            if mover.server and mover.server.uuid not in set_aside
        ]
        return find_bystanders(movers, planner.fleet, roots, self._controls)

    def _agenda(self, set_aside: Set[str], found: Bystanders, *, busy: Sequence[Server]) -> Agenda:
        self.planned = self._problem.plan(set_aside)
        drain = self.planned.drain
        self.caveats = Caveats.joined([self.caveats, drain.caveats])
        self._known.update(stuck.mover.consumer for stuck in drain.stuck)
        self._may_be_stale = bool(drain.moves or found.leaving)
        return Agenda(
            fleet=self.planned.fleet,
            rules=self._problem.planner.rules,
            moves=drain.moves,
            origins=set(self._problem.hosts) | _origins_of(found.leaving, self.planned.fleet),
            under_way=found.leaving,
            busy=busy,
            stuck={one.mover.server.uuid: one.reason for one in drain.stuck if one.mover.server},
        )

    def _blocker(self) -> Words | None:
        drain = self.planned.drain
        if drain.unseen:
            return drain.unseen[0]
        hypervisors = (host.hypervisor for host in self.hosts_to_disable)
        if enabled := [found.host for found in hypervisors if found and found.enabled]:
            return f"Somebody has enabled {some_of(enabled)} again."
        stuck = [one for one in drain.stuck if self._needs_a_move(one)]
        if stuck and not self._leaves_stuck:
            names = some_of(one.mover.label for one in stuck)
            return f"There is no whole plan any more. Stuck: {names}."
        return None

    def _needs_a_move(self, stuck: Stuck) -> bool:
        """A claim whose server has left the hosts is no reason to keep other servers back.

        A tenant's resize holds one until it is confirmed, and a deletion can leak one.
        """
        server = stuck.mover.server
        if server is None or not server.needs_a_host:
            return False
        host = self.planned.fleet.host_of(server)
        return host is None or host.uuid in self._problem.hosts


def _origins_of(looks: Sequence[Look], fleet: Fleet) -> set[str]:
    on_service = fleet.context.hypervisor_index.on_service
    services = (look.moving.source_host for look in looks if look.moving)
    return {hypervisor.uuid for service in services for hypervisor in on_service(service)}
