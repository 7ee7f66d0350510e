"""The loop that carries a plan out: follow the moves, plan again if need be, and start more.

It has one thread, and sends one request at a time. It is Nova that works side by side.
"""

import functools
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.api import HTTPError, NotFound, PlacementError, Unauthorized
from osc_placement.execution import changes, lagging, timetable
from osc_placement.execution.bystanders import departure_in
from osc_placement.execution.controls import (
    Agenda,
    Clock,
    Controls,
    Goal,
    Look,
    may_have_been_made,
    may_pass,
)
from osc_placement.execution.ledger import Ledger
from osc_placement.execution.patience import Patience
from osc_placement.execution.timetable import Limits, Route
from osc_placement.execution.tracking import Ending, EndingKind, Tracker
from osc_placement.execution.transfers import Event, Listener, MoveResult, Transfer
from osc_placement.execution.waiting import BusyServers, why_waiting
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Words, readable, sentence
from osc_placement.model.records import Server

_MOST_SENDS = 5
# A run may make this many new plans, and one more for every so many moves of its first.
_NEW_PLANS, _MOVES_FOR_A_PLAN = 10, 10

#: Tells why a move that has failed might succeed under a new plan. None if it would not.
_FindCause = Callable[[], Words | None]


class RunReport(NamedTuple):
    """How a run has ended."""

    transfers: Collection[Transfer]
    #: Why it left work undone. It is empty if the goal was read back last of all.
    stopped: str
    is_interrupted: bool
    #: Whether it ended at once, by Ctrl-C or a failing service, and not by its own decision.
    is_cut_short: bool

    @property
    def has_failed_or_running_moves(self) -> bool:
        return any(one.result in (MoveResult.FAILED, MoveResult.RUNNING) for one in self.transfers)


@dataclass
class _UnderWay:
    """A move that occupies its route."""

    tracker: Tracker
    route: Route
    find_cause: _FindCause
    #: The run no longer waits for one that is late, but it still counts against the limits.
    is_late: bool = False


class Run:
    """Carries out one agenda, and those that follow from it."""

    def __init__(
        self, goal: Goal, controls: Controls, limits: Limits, listener: Listener, clock: Clock
    ) -> None:
        self._goal, self._controls, self._limits, self._clock = goal, controls, limits, clock
        self._ledger = Ledger(listener)
        self._busy = BusyServers(controls, clock, limits.move_timeout)
        #: The moves of the present plan that have not ended, in its order.
        self._to_do: dict[str, Route] = {}
        self._under_way: dict[str, _UnderWay] = {}
        #: The servers that have moved or failed. No later plan moves them.
        self._finished: set[str] = set()
        self._sends: Counter[str] = Counter()
        self._is_prepared = self._is_outdated = False
        self._new_plans = 0
        self._paused_until = 0.0
        #: Why no more moves start. It is empty while they do.
        self._stopped = ""

    def carry_out(self, agenda: Agenda) -> RunReport:
        self._most_new_plans = _NEW_PLANS + len(agenda.moves) // _MOVES_FOR_A_PLAN
        self._ledger.enter_first_plan(agenda)
        cause: BaseException | None = None
        try:
            self._take_up(agenda)
            self._loop()
        except KeyboardInterrupt as interruption:
            self._stopped, cause = "It was interrupted.", interruption
        except PlacementError as error:
            self._stopped, cause = sentence(error), error
        return RunReport(
            transfers=self._ledger.transfers.values(),
            stopped=self._stopped,
            is_interrupted=isinstance(cause, KeyboardInterrupt),
            is_cut_short=cause is not None,
        )

    def _loop(self) -> None:
        """A step that fails stays due, and so the next turn repeats it."""
        patience, has_more = Patience(self._ledger, self._clock), True
        while has_more:
            try:
                self._take_a_turn()
                has_more = self._wait_for_next_turn() or self._wants_another_plan()
                patience.note_success()
            except PlacementError as error:
                patience.pause_after(error)

    def _take_a_turn(self) -> None:
        if not self._is_prepared:
            self._goal.prepare(self._ledger.tell)
            self._is_prepared = True
        self._follow_moves()
        if not self._stopped:
            self._watch_busy_servers()
        if self._may_plan_again and not self._stopped:
            self._plan_again()
        while self._may_start_moves and (route := self._next_route()):
            self._try_to_start(route)

    def _wait_for_next_turn(self) -> bool:
        """False if there is nothing left to wait for."""
        moves = self._under_way.values()
        awaited = [move.tracker.due for move in moves if not move.is_late]
        if not self._stopped:
            if self._may_plan_again:
                return True
            awaited += self._busy.next_looks
            if self._next_route() and not self._is_outdated:
                awaited.append(self._paused_until)
        if not awaited:
            return False
        due = min(awaited + [move.tracker.due for move in moves])
        self._clock.sleep(max(0.0, due - self._clock.monotonic()))
        return True

    # Plans

    def _take_up(self, agenda: Agenda) -> None:
        self._agenda, self._is_outdated = agenda, False
        self._pool_room = timetable.room_on_pools(agenda.fleet)
        self._planned = {move.mover.server.uuid: move for move in agenda.moves if move.mover.server}
        self._to_do = {
            uuid: timetable.route_of(self._ledger.transfers[uuid], agenda.fleet)
            for uuid in self._planned
        }
        for look in agenda.under_way:
            self._adopt_if_leaving(look)
        self._busy.keep_only({server.uuid for server in agenda.busy})
        for server in agenda.busy:
            self._wait_for(server)
        if agenda.blocker:
            self._stop(readable(agenda.blocker))

    @property
    def _may_plan_again(self) -> bool:
        is_at_rest = all(move.is_late for move in self._under_way.values())
        return self._is_outdated and (is_at_rest or not self._goal.chooses_servers)

    def _plan_again(self) -> None:
        if self._new_plans >= self._most_new_plans:
            self._stop(f"The cloud keeps changing: {self._new_plans} new plans were not enough.")
            return
        agenda = self._goal.plan(self._finished | self._under_way.keys())
        self._new_plans += 1
        title = f"New plan {self._new_plans} of at most {self._most_new_plans}"
        self._ledger.enter_new_plan(agenda, title)
        self._take_up(agenda)

    def _wants_another_plan(self) -> bool:
        if self._to_do:
            self._stop("The moves that are late leave no room within the limits.")
        if self._stopped:
            return False
        if change := self._goal.read_back(self._finished | self._under_way.keys()):
            self._outdate(change)
        return self._is_outdated

    def _outdate(self, change: Words) -> None:
        self._is_outdated = True
        self._ledger.tell(readable(change) + ("" if self._stopped else " Planning again."))

    def _stop(self, why: str) -> None:
        if not self._stopped:
            self._stopped = why
            self._ledger.tell(f"{why} No more moves will start.")

    # Starting

    @property
    def _may_start_moves(self) -> bool:
        is_paused = self._clock.monotonic() < self._paused_until
        return not (self._stopped or self._is_outdated or is_paused)

    def _next_route(self) -> Route | None:
        under_way = [move.route for move in self._under_way.values()]
        waiting = [route for uuid, route in self._to_do.items() if uuid not in self._under_way]
        held_back = self._busy.uuids
        return timetable.next_route(waiting, under_way, self._limits, self._pool_room, held_back)

    def _try_to_start(self, route: Route) -> None:
        transfer, move = self._ledger.transfers[route.server], self._planned[route.server]
        check_destination = functools.partial(self._controls.objection, move, self._agenda)
        objection = check_destination()
        # The server comes last, so that the least time passes between this look and the move.
        look = self._controls.look(route.server)
        if self._adopt_if_leaving(look):
            return
        # A task on a dead host never ends, and Nova evacuates its server all the same.
        must_wait = look.moving is not None if transfer.way is Way.EVACUATE else look.is_busy
        if look.server and must_wait:
            self._wait_for(look.server)
            return
        if why := changes.why_skipped(transfer, look.server, self._agenda.fleet):
            del self._to_do[route.server]
            self._ledger.skip(transfer, why)
            self._note_missed_move()
            return
        assert look.server
        if change := changes.change_of(transfer.server, look.server) or objection:
            self._outdate(change)
        else:
            self._send(transfer, look, check_destination)

    def _send(self, transfer: Transfer, look: Look, find_cause: _FindCause) -> None:
        uuid = transfer.server.uuid
        tracker = self._track(transfer, look, find_cause)
        self._sends[uuid] += 1
        try:
            self._controls.start(uuid, transfer.way, transfer.asked_host)
        except PlacementError as error:
            if may_have_been_made(error):
                tracker.note_reply(was_accepted=False)
                self._ledger.tell(f"{transfer}. {sentence(error)} Looking whether it has begun.")
            else:
                del self._under_way[uuid]
                self._after_refusal(transfer, error, find_cause)
        else:
            tracker.note_reply(was_accepted=True)
            transfer.detail = ""
            self._ledger.tell(Event(f"{transfer}.", is_routine=True))

    def _after_refusal(
        self, transfer: Transfer, error: PlacementError, find_cause: _FindCause
    ) -> None:
        self._ledger.put_back(transfer, "")
        if isinstance(error, Unauthorized) or not isinstance(error, HTTPError):
            # That says nothing about this move.
            self._sends[transfer.server.uuid] -= 1
            raise error
        reason = f"Nova refused it: {sentence(error)}"
        # After a 404, the next look tells whether the server is deleted.
        if may_pass(error) or isinstance(error, NotFound):
            self._try_again(transfer, reason, least_pause=error.retry_after or 0.0)
        else:
            self._after_failure(transfer, reason, find_cause())

    def _try_again(self, transfer: Transfer, reason: str, *, least_pause: float = 0.0) -> None:
        """The next try looks at the server first, as each does."""
        uuid = transfer.server.uuid
        if self._sends[uuid] >= _MOST_SENDS:
            self._after_failure(transfer, f"{reason} It was sent {_MOST_SENDS} times.")
            return
        pause = max(2.0 ** (self._sends[uuid] - 1), min(least_pause, self._limits.move_timeout))
        self._paused_until = self._clock.monotonic() + pause
        self._ledger.put_back(transfer, reason)
        again = "" if self._stopped else f" Trying again in {pause:.0f} s."
        self._ledger.tell(f"The move of {transfer.server.label} did not begin. {reason}{again}")
        if uuid not in self._to_do:
            self._outdate("The present plan took it for moved.")

    def _adopt_if_leaving(self, look: Look) -> bool:
        """Follow a move that an earlier run, or somebody else, has started."""
        agenda = self._agenda
        transfer = departure_in(look, agenda.fleet, agenda.origins, self._controls.user)
        if transfer is None:
            return False
        self._track(transfer, look, lambda: "This run has not tried to move it yet.")
        self._ledger.tell(f"{transfer}. It is under way already, and will be followed.")
        return True

    def _track(self, transfer: Transfer, look: Look, find_cause: _FindCause) -> Tracker:
        older = {migration.uuid for migration in look.migrations if migration != look.moving}
        tracker = Tracker(transfer, self._controls, self._clock, older_migrations=older)
        route = timetable.route_of(transfer, self._agenda.fleet)
        self._ledger.begin(transfer)
        self._under_way[route.server] = _UnderWay(tracker, route, find_cause)
        return tracker

    # Waiting and following

    def _wait_for(self, server: Server) -> None:
        if server.uuid not in self._busy.uuids:
            self._busy.add(server)
            self._ledger.tell(why_waiting(server))

    def _watch_busy_servers(self) -> None:
        for server, look in self._busy.ended_waits():
            if look.is_busy:
                reason = f"It is still busy after {self._limits.move_timeout:.0f} s."
                self._ledger.give_up_on(server, reason)
                self._count_failure(server)
            elif server.uuid not in self._to_do:
                self._outdate(f"{server.label} is no longer busy.")

    def _follow_moves(self) -> None:
        for uuid, move in list(self._under_way.items()):
            tracker = move.tracker
            if tracker.due > self._clock.monotonic():
                continue
            if ending := tracker.poll():
                self._end(move, ending)
                del self._under_way[uuid]
            elif tracker.is_in_motion and not move.is_late:
                self._check_time(move)

    def _check_time(self, move: _UnderWay) -> None:
        transfer = move.tracker.transfer
        transfer.detail = ""
        if why := move.tracker.why_late(self._limits.move_timeout):
            move.is_late, transfer.detail = True, f"{why} It is left alone."
            self._ledger.tell(f"The move of {transfer.server.label} is late. {transfer.detail}")
            self._count_failure(transfer.server)

    def _end(self, move: _UnderWay, ending: Ending) -> None:
        transfer, fleet = move.tracker.transfer, self._agenda.fleet
        if ending.kind is EndingKind.NEVER_BEGAN:
            self._try_again(transfer, "Its reply was lost, and Nova shows no trace of it.")
        elif ending.kind is EndingKind.FAILED:
            self._end_in_failure(move, ending)
        else:
            self._finish(transfer.server)
            if ending.kind is EndingKind.ARRIVED:
                self._ledger.arrive(transfer, ending, fleet)
            else:
                self._ledger.lose(transfer, ending)

    def _end_in_failure(self, move: _UnderWay, ending: Ending) -> None:
        transfer, fleet = move.tracker.transfer, self._agenda.fleet
        assert ending.server
        may_retry = changes.is_unharmed(transfer, ending.server) and not move.is_late
        cause = move.find_cause() if may_retry else None
        got_no_host = not (ending.migration and ending.migration.dest_node)
        may_be_lag = may_retry and got_no_host and not cause
        transfers = self._ledger.transfers.values()
        if may_be_lag and (lag := lagging.why_lagging(transfer, transfers, fleet)):
            self._try_again(transfer, f"{ending.reason} {lag}", least_pause=lagging.PAUSE)
            return
        reason = f"{ending.reason} {changes.whereabouts(transfer, ending.server, fleet)}"
        self._after_failure(transfer, reason, cause)
        self._ledger.note_where(transfer, ending.server, fleet)

    def _after_failure(self, transfer: Transfer, reason: str, cause: Words | None = None) -> None:
        """With a ``cause`` that a new plan would mend, it counts as a change of the cloud."""
        self._ledger.fail(transfer, reason)
        if cause:
            self._outdate(cause)
        else:
            self._count_failure(transfer.server)

    def _count_failure(self, server: Server) -> None:
        self._finish(server)
        if not self._limits.keep_going:
            self._stop("There was a failure, and --keep-going was not given.")
        self._note_missed_move()

    def _note_missed_move(self) -> None:
        if self._goal.chooses_servers and self._to_do and not (self._stopped or self._is_outdated):
            self._outdate("The other moves may have counted on that one.")

    def _finish(self, server: Server) -> None:
        self._to_do.pop(server.uuid, None)
        self._finished.add(server.uuid)
