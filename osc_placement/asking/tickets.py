"""Gathers what an explanation weighs beside the request: a batch, the quota, and what happened."""

from osc_placement.api import InvalidInput
from osc_placement.asking.quotas import read_quota
from osc_placement.model.context import Context
from osc_placement.model.failures import ServiceFailed
from osc_placement.model.history import History
from osc_placement.model.phrases import Phrase
from osc_placement.model.records import Server
from osc_placement.questions.ticket import Ticket
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.source import Source


def ticket_of(source: Source, nova: Scheduling | None, count: int | None) -> Ticket:
    """``count`` is the size of the batch, if the user gave it."""
    if nova is None:
        return Ticket(batch=count)
    order, server = nova.order, nova.order.server
    if count is not None and server and server.host:
        raise InvalidInput(f"--count is for boots, and server {server.label} has a host.")
    is_charged = server is None or order.resized_from is not None
    quota = None
    if nova.judges_nova:
        quota = read_quota(source, order, nova.caveats, decides=is_charged)
    if server is None:
        return Ticket(batch=count, quota=quota, is_charged=True)
    return Ticket(
        batch=count or _size_of_batch(source.context, server, nova),
        is_count_given=count is not None,
        quota=quota,
        is_charged=is_charged,
        history=_history(source.context, server, nova),
    )


def _size_of_batch(context: Context, server: Server, nova: Scheduling) -> int | None:
    """None for a server that was booted alone, and for one that the scheduler has placed."""
    was_refused = server.status == "ERROR" and server.found_no_host is not False
    is_waiting = server.status == "BUILD" and not nova.order.held
    if not (server.reservation and (was_refused or is_waiting)):
        return None
    if (batch := context.batch_of(server)) is None:
        text = "Whether it was booted in a batch was not judged: {why}. --count gives the size."
        nova.caveats.unjudged.append(Phrase(text, why=context.why_unread("batch")))
        return None
    size = len({other.uuid for other in batch if not other.offloaded} | {server.uuid})
    return size if size > 1 else None


def _history(context: Context, server: Server, nova: Scheduling) -> History:
    """The verdict does not depend on it, so it may be lacking."""
    try:
        history = context.history_of(server)
    except ServiceFailed:
        history = History()
    if context.is_live and context.is_unread("actions"):
        text = "The server is taken to have no failed action. Its actions were not read: {why}."
        nova.caveats.assumed.append(Phrase(text, why=context.why_unread("actions")))
    return history
