"""Follows one move until it has ended, and confirms it if it is a cold migration of ours.

A reply proves little: Nova does the work later, and a reply can be lost. So the only evidence is
the migration's record, and the server.
"""

import enum
from collections.abc import Set
from typing import NamedTuple

from osc_placement.api import PlacementError
from osc_placement.execution.controls import (
    KINDS,
    Clock,
    Controls,
    Look,
    may_have_been_made,
    may_pass,
)
from osc_placement.execution.transfers import NOUNS, Transfer
from osc_placement.model.moves import Way
from osc_placement.model.phrases import sentence
from osc_placement.model.records import Migration, Server
from osc_placement.model.topology import Claim

# All times are in seconds.
_SHORTEST_POLL, _LONGEST_POLL = 0.5, 5.0
# How long a request may take to leave a trace. Nova refuses a second migration while the first
# runs, but it accepts a second evacuation.
_TIME_TO_SHOW = {Way.LIVE: 5.0, Way.COLD: 5.0, Way.EVACUATE: 20.0}
# Nova ends the migration's record first. It frees the source and records an error afterwards.
_TIME_TO_TIDY, _TIME_TO_RECORD = 30.0, 3.0
_TIME_BETWEEN_HOST_CHECKS = 30.0
_MOST_CONFIRMATIONS = 5


class EndingKind(enum.Enum):
    """How a move has ended."""

    ARRIVED = enum.auto()
    FAILED = enum.auto()
    DELETED = enum.auto()
    #: Its reply was lost, and Nova shows no trace of it. It may be sent again.
    NEVER_BEGAN = enum.auto()


class Ending(NamedTuple):
    """The end of a move, with the server as it is then."""

    kind: EndingKind
    server: Server | None = None
    #: Its record, if it has arrived. After a deletion, one that still holds a claim.
    migration: Migration | None = None
    #: For one that has arrived.
    claim: Claim = {}
    #: For one that has failed.
    reason: str = ""


def poll_interval(age: float) -> float:
    """A tenth of the wait so far, so that looking late adds no more than a tenth to a move."""
    return min(max(age / 10, _SHORTEST_POLL), _LONGEST_POLL)


class Tracker:
    """One move that has been sent, by this run or by an earlier one."""

    def __init__(
        self,
        transfer: Transfer,
        controls: Controls,
        clock: Clock,
        *,
        older_migrations: Set[str | None],
    ) -> None:
        """``older_migrations`` has the UUIDs of the server's records that are not this move's."""
        self.transfer = transfer
        self._controls, self._clock, self._older = controls, clock, older_migrations
        self._began = self._hosts_checked = self.due = clock.monotonic()
        #: When its present stage began. Each stage is polled quickly at first.
        self._stage_began = self._began
        #: Whether the last look showed Nova at work on it.
        self.is_in_motion = False
        self._was_accepted = False
        self._last_record: Migration | None = None
        self._quiet_since: float | None = None
        self._confirmations = 0
        self._confirm_after = 0.0

    def note_reply(self, *, was_accepted: bool) -> None:
        self._was_accepted = was_accepted
        self._began = self._stage_began = self._clock.monotonic()
        self.due = self._began + poll_interval(0)

    def poll(self) -> Ending | None:
        """None while the move goes on."""
        if ending := self._judge(self._controls.look(self.transfer.server.uuid)):
            return ending
        now = self._clock.monotonic()
        self.due = now + poll_interval(now - self._stage_began)
        return None

    def why_late(self, timeout: float) -> str | None:
        """Why there is no use in waiting for a move that is in motion."""
        now, transfer = self._clock.monotonic(), self.transfer
        if now - self._began >= timeout:
            return f"It has not ended after {timeout:.0f} s."
        if now - self._hosts_checked < _TIME_BETWEEN_HOST_CHECKS:
            return None
        self._hosts_checked = now
        needed = [] if transfer.way is Way.EVACUATE else [transfer.origin]
        if transfer.to and not transfer.is_forecast:
            needed.append(transfer.to)
        for place in needed:
            if place.root and self._controls.is_down(place.root):
                return f"{place.name} has gone down, so the move may never end."
        return None

    def _judge(self, look: Look) -> Ending | None:
        if (server := look.server) is None:
            return self._after_deletion()
        migration = self._last_record = self._record_in(look)
        self.is_in_motion = self._shows_motion(look, server, migration)
        if self.is_in_motion:
            self._quiet_since = None
            if migration and migration.status == "finished" and server.awaits_confirmation:
                return self._confirm(server, migration)
            return None

        quiet_for = self._quiet_for()
        if migration is None:
            return self._without_a_record(server, quiet_for)
        if quiet_for < _TIME_TO_TIDY and self._is_tidying(look, server, migration):
            return None
        if migration.status == "reverted":
            return Ending(EndingKind.FAILED, server, reason="Somebody has reverted its migration.")
        has_left = server.host != self.transfer.origin.service
        if has_left and server.status != "ERROR" and (migration.succeeded or migration.active):
            claim = self._controls.claim_of(server.uuid)
            return Ending(EndingKind.ARRIVED, server, migration, claim)
        return self._failure(server, migration, may_wait=quiet_for < _TIME_TO_RECORD)

    def _quiet_for(self) -> float:
        """How long ago a look first showed no motion."""
        now = self._clock.monotonic()
        if self._quiet_since is None:
            self._quiet_since = self._stage_began = now
        return now - self._quiet_since

    def _after_deletion(self) -> Ending | None:
        """Nova hides a deleted server's migrations, and can leak the claim of its last one."""
        self.is_in_motion = False
        holder = self._last_record.uuid if self._last_record else None
        if not (holder and self._controls.claim_of(holder)):
            return Ending(EndingKind.DELETED)
        if self._quiet_for() < _TIME_TO_RECORD:
            return None
        return Ending(EndingKind.DELETED, migration=self._last_record)

    def _record_in(self, look: Look) -> Migration | None:
        kind = KINDS[self.transfer.way]
        new = [one for one in look.migrations if one.kind == kind and one.uuid not in self._older]
        if self.transfer.is_adopted:
            return new[-1] if new else None
        # Somebody else may have moved the server between our last look and our request.
        user = self._controls.user
        return next((one for one in new if user is None or one.started_by in (None, user)), None)

    def _shows_motion(self, look: Look, server: Server, migration: Migration | None) -> bool:
        if migration is None:
            # Nova sets the task before it makes the record.
            return server.task not in (None, self.transfer.server.task)
        has_given_up = server.status == "ERROR" and server.task is None
        return migration.active and look.moving is not None and not has_given_up

    def _is_tidying(self, look: Look, server: Server, migration: Migration) -> bool:
        if migration.active:
            return server.status != "ERROR"
        is_newest = migration == look.migrations[0]
        if is_newest and (server.awaits_confirmation or (server.task and not migration.succeeded)):
            return True
        # A later move may need the room that the migration holds. An evacuation holds none.
        if migration.uuid is None or self.transfer.way is Way.EVACUATE:
            return False
        return bool(self._controls.claim_of(migration.uuid))

    def _without_a_record(self, server: Server, quiet_for: float) -> Ending | None:
        if quiet_for < _TIME_TO_SHOW[self.transfer.way]:
            return None
        if self._was_accepted:
            return self._failure(server, None, may_wait=False)
        return Ending(EndingKind.NEVER_BEGAN, server)

    def _failure(
        self, server: Server, migration: Migration | None, *, may_wait: bool
    ) -> Ending | None:
        recorded = self._controls.failure_reason(server.uuid, self.transfer.way)
        if recorded is None and may_wait:
            return None
        noun = NOUNS[self.transfer.way]
        if migration is None:
            status = f"Nova dropped the {noun}, and has no record of it."
        else:
            status = f"Its {noun} {migration.uuid} has the status {migration.status}."
        reason = f"{recorded or 'Nova has recorded no reason.'} {status}"
        return Ending(EndingKind.FAILED, server, reason=reason)

    def _confirm(self, server: Server, migration: Migration) -> Ending | None:
        if not self._is_ours(migration):
            reason = (
                "Its cold migration is not known to be this run's, so it was not confirmed. "
                f"'openstack server resize confirm {server.uuid}' does that."
            )
            return Ending(EndingKind.FAILED, server, reason=reason)
        if self._clock.monotonic() < self._confirm_after:
            return None
        self._confirmations += 1
        try:
            self._controls.confirm(server.uuid)
        except PlacementError as error:
            if self._is_final(error):
                reason = f"Its cold migration could not be confirmed: {sentence(error)}"
                return Ending(EndingKind.FAILED, server, reason=reason)
        # Only a later look tells whether another confirmation is needed.
        self._stage_began = self._clock.monotonic()
        self._confirm_after = self._stage_began + _TIME_TO_SHOW[Way.COLD]
        return None

    def _is_final(self, error: PlacementError) -> bool:
        """Even a 400 gets a second look: Nova gives one if the migration was confirmed just now."""
        if self._confirmations >= _MOST_CONFIRMATIONS:
            return True
        return self._confirmations > 1 and not (may_pass(error) or may_have_been_made(error))

    def _is_ours(self, migration: Migration) -> bool:
        if migration.source_host != self.transfer.origin.service:
            return False
        if migration.started_by and self._controls.user:
            return migration.started_by == self._controls.user
        return self._was_accepted
