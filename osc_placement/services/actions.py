"""What Nova has recorded of the actions on a server, and of why they failed."""

import datetime
from collections.abc import Collection, Sequence
from typing import NamedTuple

from osc_placement.api import Version
from osc_placement.api.identifiers import path
from osc_placement.api.replies import field, optional
from osc_placement.model.history import FailedAction, History
from osc_placement.model.records import Migration, Server
from osc_placement.services.nova import Nova
from osc_placement.services.servers import latest_migrations
from osc_placement.services.service import moment_in

#: From this version an event has its host and the error's message.
WITH_EVENT_DETAILS = Version(2, 84)

_ACTIONS = "os-instance-actions"
_LATEST_ACTIONS = "20"
_MOVES = ("migrate", "resize", "live-migration", "evacuate")


class FailedStep(NamedTuple):
    """An event of an action that ended in an error."""

    name: str
    host: str | None
    message: str | None
    traceback: str | None = None


class Action(NamedTuple):
    """One request to do something to a server."""

    request_id: str
    started: datetime.datetime | None
    #: The newest first. A list of actions has no steps, and no hosts.
    failed_steps: list[FailedStep]
    name: str = ""
    #: Whether Nova marks it as failed, which it does only where a step has failed.
    is_marked: bool = False
    #: The compute hosts that worked on it, in that order.
    hosts: tuple[str, ...] = ()


class Fault(NamedTuple):
    """Why a server is in ERROR."""

    message: str
    created: datetime.datetime | None
    traceback: str | None = None


def newest_action(nova: Nova, server: str, names: Collection[str]) -> Action | None:
    """The newest that has one of these names, among the server's last few."""
    wanted = [action for action in _latest_actions(nova, server) if action.name in names]
    return _with_steps(nova, server, wanted[0]) if wanted else None


def fault_of(nova: Nova, server: str) -> Fault | None:
    def fault(body: object) -> Fault | None:
        if not (shown := optional(field(body, "server", dict), "fault", dict)):
            return None
        message, traceback = field(shown, "message", str), optional(shown, "details", str)
        return Fault(message, moment_in(shown, "created"), traceback)

    return nova.find(path("servers", server), fault)


def history_of(nova: Nova, server: Server) -> History:
    """Nova marks neither a build that gave up on its hosts, nor every move that failed."""
    fault = fault_of(nova, server.uuid) if server.fault is not None else None
    traceback = fault.traceback if fault else None
    listed = _latest_actions(nova, server.uuid)
    failed_moves = _failed_moves(nova, server.uuid, listed)
    was_shelved = any(action.name == "shelve" for action in listed)
    never_ran = server.status == "ERROR" and server.host is None and not was_shelved
    for action in listed:
        move = failed_moves.get(action.request_id)
        if action.is_marked or move or (never_ran and action.name == "create"):
            action = _with_steps(nova, server.uuid, action) or action
            tracebacks = (step.traceback for step in action.failed_steps if step.traceback)
            return History(_as_failed(action, move), traceback or next(tracebacks, None))
    return History(traceback=traceback)


def _failed_moves(nova: Nova, server: str, listed: Sequence[Action]) -> dict[str, Migration]:
    """By the ID of the request that began each."""
    actions = [action for action in listed if action.name in _MOVES]
    moves = {}
    for move in latest_migrations(nova, server) if actions else ():
        if move.status not in ("error", "failed") or move.changed is None:
            continue
        earlier = [one for one in actions if one.started and one.started <= move.changed]
        if earlier:
            moves[earlier[0].request_id] = move
    return moves


def _as_failed(action: Action, move: Migration | None) -> FailedAction:
    messages = [step.message for step in action.failed_steps if step.message]
    if move:
        messages.append(f"Its migration has the status {move.status}.")
    started = action.started and action.started.astimezone(datetime.UTC)
    return FailedAction(
        action=action.name,
        time=f"{started:%Y-%m-%dT%H:%M:%SZ}" if started else None,
        hosts=action.hosts,
        message=messages[0] if messages else None,
        request_id=action.request_id,
    )


def _latest_actions(nova: Nova, server: str) -> list[Action]:
    """The newest first."""

    def actions(body: object) -> list[Action]:
        return [_action(item) for item in field(body, "instanceActions", list)]

    query = {"limit": _LATEST_ACTIONS}
    return nova.find(path("servers", server, _ACTIONS), actions, query=query) or []


def _with_steps(nova: Nova, server: str, action: Action) -> Action | None:
    route = path("servers", server, _ACTIONS, action.request_id)
    return nova.find(route, lambda body: _action(field(body, "instanceAction", dict)))


def _action(body: object) -> Action:
    events = optional(body, "events", list) or []
    failed_steps = [
        FailedStep(
            name=field(event, "event", str),
            host=optional(event, "host", str),
            message=optional(event, "details", str),
            traceback=optional(event, "traceback", str),
        )
        for event in events
        if optional(event, "result", str) == "Error"
    ]
    # The other events are the conductor's, whose host is no compute host.
    on_computes = [event for event in events if field(event, "event", str).startswith("compute_")]
    hosts = (optional(event, "host", str) for event in reversed(on_computes))
    return Action(
        request_id=field(body, "request_id", str),
        started=moment_in(body, "start_time"),
        failed_steps=failed_steps,
        name=optional(body, "action", str) or "",
        is_marked=optional(body, "message", str) == "Error",
        hosts=tuple(dict.fromkeys(filter(None, hosts))),
    )
