"""What Nova has recorded of the actions on a server, and of why they failed."""

import datetime
from collections.abc import Collection
from typing import NamedTuple

from osc_placement.api import Version
from osc_placement.api.identifiers import path
from osc_placement.api.replies import field, optional
from osc_placement.services.nova import Nova
from osc_placement.services.service import moment_in

#: From this version an event has its host and the error's message.
WITH_EVENT_DETAILS = Version(2, 84)

_ACTIONS = "os-instance-actions"
_LATEST_ACTIONS = "20"


class FailedStep(NamedTuple):
    """An event of an action that ended in an error. Its traceback is not kept."""

    name: str
    host: str | None
    message: str | None


class Action(NamedTuple):
    """One request to do something to a server."""

    request_id: str
    started: datetime.datetime | None
    #: The newest first.
    failed_steps: list[FailedStep]


class Fault(NamedTuple):
    """Why a server is in ERROR."""

    message: str
    created: datetime.datetime | None


def newest_action(nova: Nova, server: str, names: Collection[str]) -> Action | None:
    """The newest that has one of these names, among the server's last few."""

    def request_ids(body: object) -> list[str]:
        listed = field(body, "instanceActions", list)
        wanted = [one for one in listed if optional(one, "action", str) in names]
        return [field(one, "request_id", str) for one in wanted]

    query = {"limit": _LATEST_ACTIONS}
    found = nova.find(path("servers", server, _ACTIONS), request_ids, query=query)
    return nova.find(path("servers", server, _ACTIONS, found[0]), _action) if found else None


def fault_of(nova: Nova, server: str) -> Fault | None:
    def fault(body: object) -> Fault | None:
        shown = optional(field(body, "server", dict), "fault", dict)
        return Fault(field(shown, "message", str), moment_in(shown, "created")) if shown else None

    return nova.find(path("servers", server), fault)


def _action(body: object) -> Action:
    action = field(body, "instanceAction", dict)
    failed_steps = [
        FailedStep(
            name=field(event, "event", str),
            host=optional(event, "host", str),
            message=optional(event, "details", str),
        )
        for event in optional(action, "events", list) or ()
        if optional(event, "result", str) == "Error"
    ]
    return Action(field(action, "request_id", str), moment_in(action, "start_time"), failed_steps)
