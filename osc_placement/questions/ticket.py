"""What can refuse a boot or a resize though a host would take one server: its size, and quota."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from osc_placement.api import Request
from osc_placement.model.history import History
from osc_placement.model.phrases import Phrase, Words, listed
from osc_placement.model.quotas import Quota
from osc_placement.questions.fit import Fit, fit
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class Ticket:
    """What an explanation weighs beside the request."""

    #: How many servers are asked for at once. None for one, which needs no count.
    batch: int | None = None
    #: Whether that is the user's number, and not that of a server's own batch.
    is_count_given: bool = False
    quota: Quota | None = None
    #: Whether the quota can refuse it. It cannot refuse a server as it is.
    is_charged: bool = False
    history: History = field(default_factory=History)


class Weighed(NamedTuple):
    """What the ticket adds to the verdict on hosts."""

    #: How many of the batch fit. None if there is no batch.
    fits: int | None
    #: Sentences on what refuses it, beside a lack of hosts.
    obstacles: list[Words]
    remarks: list[Words]


def weigh(
    ticket: Ticket, source: Source, request: Request, nova: Scheduling | None, *, has_host: bool
) -> Weighed:
    asked, quota = ticket.batch or 1, ticket.quota
    obstacles, remarks = list[Words](), list[Words]()
    if nova and quota and quota.allows < asked:
        if ticket.is_charged:
            obstacles.append(_refusal_by(quota, asked))
        else:
            remarks += _of_a_server_as_it_is(quota, nova)
    if ticket.batch is None:
        return Weighed(None, obstacles, remarks)
    if nova and asked > 1:
        _note_named_attachments(nova)
    if not has_host:
        remarks.insert(0, Phrase("{asked:#was/were} asked for, and none fits.", asked=asked))
        return Weighed(0, obstacles, remarks)
    found = fit(source, request, nova)
    if found.fits < asked:
        obstacles += _shortfall(found, asked)
    elif asked > 1:
        text = "{asked} were asked for at once, and there is room for {fits}."
        remarks.insert(0, Phrase(text, asked=asked, fits=found.fits))
        if nova and nova.starts_an_affinity_group(source.fleet):
            _note_small_hosts(source, request, nova, asked)
    return Weighed(found.fits, obstacles, remarks)


def allowance(quota: Quota) -> Phrase:
    """As in "2 more (cores: 16 of 20 are used, and each needs 2)"."""
    text = "{name}: {limit.used} of {limit.most} are used, and each needs {need}"
    limits = [
        str(Phrase(text, name=name, limit=limit, need=quota.needs[name]))
        for name, limit in quota.limits.items()
    ]
    return Phrase("{count} more ({limits})", count=quota.allows or "no", limits="; ".join(limits))


def _of_a_server_as_it_is(quota: Quota, nova: Scheduling) -> Iterator[Words]:
    server, more = nova.order.server, allowance(quota)
    assert server
    # A shelved server is still one of the project's servers, but Placement no longer counts it.
    if server.offloaded and set(quota.limited_by) - {"instances", "servers"}:
        text = "The project's quota allows {more}. Under unified limits or "
        text += "count_usage_from_placement, Nova then refuses to unshelve it."
        nova.caveats.unjudged.append(Phrase(text, more=more))
    elif server.status == "ERROR" and not server.host:
        text = "Delete the failed servers before you boot again: with them, the project's quota "
        yield Phrase(text + "allows {more}.", more=more)
    else:
        yield Phrase("For new servers like it, the project's quota allows {more}.", more=more)


def _note_named_attachments(nova: Scheduling) -> None:
    order = nova.order
    if order.ports or (order.has_boot_volume and not order.server):
        text = "Each server has ports and a volume of its own, like those that were named. "
        nova.caveats.assumed.append(text + "Nova refuses one port or volume for a whole batch.")


def _refusal_by(quota: Quota, asked: int) -> Phrase:
    text = "Nova refuses before it looks for a host: the project's quota allows {more}"
    if asked > 1:
        text += ", and {asked} were asked for"
    is_unified = any(name == "servers" or ":" in name for name in quota.limited_by)
    command = "openstack limit list" if is_unified else "openstack quota show --usage"
    text += ". Raise the limit, or use less; '{command}' shows it."
    return Phrase(text, more=allowance(quota), asked=asked, command=command)


def _note_small_hosts(source: Source, request: Request, nova: Scheduling, asked: int) -> None:
    """A batch in a new affinity group goes to the host that Nova picks for its first server."""
    without_group = replace(nova, order=replace(nova.order, groups=()))
    if any(host.fits < asked for host in fit(source, request, without_group).hosts):
        text = "Nova puts the whole batch on the host that it picks first, which may be too small."
        nova.caveats.unjudged.append(text)


def _shortfall(found: Fit, asked: int) -> Iterator[Words]:
    text = "{asked} were asked for at once, and only {fits:#fits/fit}. The limit is {limits}."
    yield Phrase(text, asked=asked, fits=found.fits, limits=listed(found.limited_by or [""]))
    yield from found.cap_remarks
    if found.exact or found.unjudged:
        yield "Nova then boots none of them, even with a lower minimum count."
    else:
        yield "More may fit: there are too many ways to combine providers to try them all."
