"""The filters that judge a host by where other servers are: those of a group, or of a hint.

A plan's earlier moves can change their answers.
"""

from collections.abc import Iterable

from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import AFFINITY, ANTI_AFFINITY, ServerGroup
from osc_placement.model.remedy import Remedy, openstack
from osc_placement.model.settings import Settings
from osc_placement.scheduler.filters.base import HostFilter, Objection
from osc_placement.scheduler.order import Caveats, Order

_KEEPS_ITS_HINTS = Remedy("A server keeps its hints for life; only a new one can have others.")
_MAKE_ROOM = "Make room on a host that the group allows. To see the group"
_NEVER_MOVED = "Nova moves no member of such a group. To see the group"


class _HintFilter(HostFilter):
    """Reads a hint that names other servers."""

    hint: str

    def named(self, order: Order) -> frozenset[str]:
        return frozenset(order.hints.get(self.hint, ()))

    def evidence(self, order: Order, context: Context) -> Words | None:
        return f"the server has the hint {self.hint}" if self.hint in order.hints else None

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        _note_if_hidden(self.named(order), fleet, caveats)
        return True


class SameHostFilter(_HintFilter):
    """The host must have one of the named servers."""

    hint = "same_host"

    def objection(self, order: Order, host: Host) -> Objection | None:
        named = self.named(order)
        if not named or host.service in host.fleet.whereabouts(named).recorded:
            return None
        detail = Phrase("it has no server that the hint {hint} names", hint=self.hint)
        return Objection("hint", detail, _KEEPS_ITS_HINTS, lifted_by=named)


class DifferentHostFilter(_HintFilter):
    """The host must have none of the named servers."""

    hint = "different_host"

    def objection(self, order: Order, host: Host) -> Objection | None:
        here = host.fleet.whereabouts(self.named(order)).recorded.get(host.service or "")
        if not here:
            return None
        text = "it has {here}, which the hint {hint} names"
        detail = Phrase(text, here=some_of(here.values()), hint=self.hint)
        return Objection("hint", detail, _KEEPS_ITS_HINTS, lifted_by=frozenset(here))


class _GroupFilter(HostFilter):
    """Reads the server's group of one policy."""

    policy: str

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        if order.groups is None:
            text = "The server's {policy} group, if it has one, was not judged: {why}."
            why = fleet.context.why_unread("groups")
            caveats.unjudged.append(Phrase(text, policy=self.policy, why=why))
        elif group := order.group(self.policy):
            _note_if_hidden(group.members, fleet, caveats)
        return True


class ServerGroupAffinityFilter(_GroupFilter):
    """The host must have a member of the group, unless no member has a host yet.

    The objection is lasting: the other members could not move to the host either.
    """

    policy = AFFINITY

    def objection(self, order: Order, host: Host) -> Objection | None:
        if (group := order.group(AFFINITY)) is None:
            return None
        services = host.fleet.whereabouts(group.members).recorded
        if not services or host.service in services:
            return None
        text = "the server's {group.policy} group {group.name} is on {hosts}"
        advice = _NEVER_MOVED if order.server and order.server.host else _MAKE_ROOM
        remedy = openstack("server group show", group.uuid, advice=advice)
        return Objection("group", Phrase(text, group=group, hosts=some_of(services)), remedy)

    def remark_on_cap(self) -> Words:
        return (
            f"{self.name} keeps them all on one host, so only the roomiest host counts. "
            "Nova may start on another."
        )


class ServerGroupAntiAffinityFilter(_GroupFilter):
    """The host must have fewer members of the group than the group allows on one host."""

    policy = ANTI_AFFINITY

    def objection(self, order: Order, host: Host) -> Objection | None:
        if (group := order.group(ANTI_AFFINITY)) is None:
            return None
        others = _other_members(order, group, host)
        if len(others) < group.most_per_host:
            return None
        text = "it has {here} of the server's {group.policy} group {group.name}"
        detail = Phrase(text, here=some_of(others.values()), group=group)
        remedy = openstack("server group show", group.uuid, advice=_MAKE_ROOM)
        return Objection("group", detail, remedy, lifted_by=frozenset(others))

    def most_more(self, order: Order, host: Host) -> int | None:
        if (group := order.group(ANTI_AFFINITY)) is None:
            return None
        return max(0, group.most_per_host - len(_other_members(order, group, host)))


def _other_members(order: Order, group: ServerGroup, host: Host) -> dict[str, str]:
    members = host.members_of(group)
    if order.server:
        members.pop(order.server.uuid, None)
    return members


#: The name of each hard policy's filter.
GROUP_FILTERS = {
    AFFINITY: ServerGroupAffinityFilter.__name__,
    ANTI_AFFINITY: ServerGroupAntiAffinityFilter.__name__,
}


def unsupported_policy(groups: Iterable[ServerGroup], settings: Settings) -> Phrase | None:
    """Nova schedules no member of a group whose filter is off."""
    for group in groups:
        if (name := GROUP_FILTERS.get(group.policy)) and name not in settings.filters:
            text = "Nova refuses each member of {group.policy} group {group.name}, since nova.conf "
            return Phrase(text + "does not enable {name}.", group=group, name=name)
    return None


def _note_if_hidden(servers: frozenset[str], fleet: Fleet, caveats: Caveats) -> None:
    if not fleet.whereabouts(servers).is_whole:
        text = "Where the servers of its group or hints are was not judged: Nova did not say."
        caveats.unjudged.append(text)
