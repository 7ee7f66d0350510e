"""The filters that count a host's servers, or the I/O operations among them.

Nova's scheduler reads both numbers from statistics that each host reports, and that its API does
not show in full. So they are counted from the list of all servers, by the same rules.
"""

import abc
from collections.abc import Sequence

from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import Server
from osc_placement.model.remedy import Remedy, openstack
from osc_placement.model.settings import Settings
from osc_placement.scheduler.filters.base import HostFilter, Objection
from osc_placement.scheduler.order import Caveats, Order, Routine
from osc_placement.scheduler.request_filters import marked

# Beside a build, these are the tasks that Nova counts as I/O. A live migration is not among them.
_IO_TASKS = frozenset(
    {
        *("image_backup", "image_snapshot", "rebuilding", "rescuing"),
        *("resize_migrating", "resize_prep", "unshelving"),
    }
)

_ARE_CURRENT = Routine(
    "Nova's own counts are current. For about a minute, they may still have a build that has ended "
    "or a server that has left.",
    in_short="Nova's counts are current",
)


class CountingFilter(HostFilter):
    """The host must have fewer of something than a limit."""

    #: The limit's name, both in nova.conf and in an aggregate's metadata.
    option: str
    reads_aggregates = False

    @property
    def can_be_guessed(self) -> bool:
        return self.reads_aggregates

    @abc.abstractmethod
    def configured_limit(self, settings: Settings) -> int: ...

    @abc.abstractmethod
    def counted(self, host: Host) -> Sequence[Server]:
        """The servers that count towards the host's limit."""

    def limit_of(self, host: Host) -> int:
        """The lowest value of the host's aggregates outranks nova.conf, even if it is higher."""
        configured = self.configured_limit(host.fleet.settings)
        if not self.reads_aggregates:
            return configured
        values = [one.metadata.get(self.option) for one in host.aggregates]
        try:
            limits = [int(value) for value in values if value is not None]
        except ValueError:
            # One bad value makes Nova drop those of the host's other aggregates too.
            return configured
        return max(0, min(limits, default=configured))

    def most_more(self, order: Order, host: Host) -> int:
        return max(0, self.limit_of(host) - len(self._in_the_way(order, host)))

    def _in_the_way(self, order: Order, host: Host) -> Sequence[Server]:
        """A server that is on its way to the host does not keep itself out."""
        counted, own = self.counted(host), order.server
        if own and any(server.uuid == own.uuid for server in host.arriving):
            return [server for server in counted if server.uuid != own.uuid]
        return counted

    def marked_aggregates(self, context: Context) -> Words | None:
        if not self.reads_aggregates:
            return None
        every = (context.aggregates or {}).values()
        return marked([found for found in every if self.option in found.metadata], self.option)

    def evidence(self, order: Order, context: Context) -> Words | None:
        return self.marked_aggregates(context)

    def hidden_part(self, context: Context) -> str | None:
        """A part of the context that it needs and cannot see. This has the servers listed."""
        if self.reads_aggregates and context.aggregates is None:
            return "aggregates"
        return "servers" if context.servers is None else None

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        if part := self.hidden_part(fleet.context):
            text = "{name} was not judged, since it needs Nova's {part}: {why}."
            why = fleet.context.why_unread(part)
            caveats.unjudged.append(Phrase(text, name=self.name, part=part, why=why))
        else:
            caveats.assumed.append(_ARE_CURRENT)
        return part is None


class NumInstancesFilter(CountingFilter):
    """The host must have fewer servers than nova.conf allows, whatever their states."""

    option = "max_instances_per_host"

    def configured_limit(self, settings: Settings) -> int:
        return settings.most_servers

    def counted(self, host: Host) -> Sequence[Server]:
        return [*host.servers, *host.arriving]

    def objection(self, order: Order, host: Host) -> Objection | None:
        servers, limit = self._in_the_way(order, host), self.limit_of(host)
        if len(servers) < limit:
            return None
        text = "it has {count:#server}, and its {option} is {limit}"
        detail = Phrase(text, count=len(servers), option=self.option, limit=limit)
        advice = f"Move servers off it, or raise {self.option}. To see them"
        remedy = _list_servers_of(host, advice)
        lifted_by = frozenset(server.uuid for server in servers) if limit else frozenset()
        return Objection("servers", detail, remedy, lifted_by)


class AggregateNumInstancesFilter(NumInstancesFilter):
    """The same, with a limit that the host's aggregates can set."""

    reads_aggregates = True


class IoOpsFilter(CountingFilter):
    """The host must have fewer builds and other I/O operations under way than nova.conf allows."""

    option = "max_io_ops_per_host"

    def configured_limit(self, settings: Settings) -> int:
        return settings.most_io_operations

    def counted(self, host: Host) -> Sequence[Server]:
        # A move's task counts on the host that the server is leaving.
        leaving_others = {server.uuid for server in host.arriving if server.host}
        return [
            server
            for server in host.busy_servers
            if server.status == "BUILD" or server.task in _IO_TASKS
            if server.uuid not in leaving_others
        ]

    def objection(self, order: Order, host: Host) -> Objection | None:
        busy, limit = self._in_the_way(order, host), self.limit_of(host)
        if len(busy) < limit:
            return None
        if not limit:
            detail = Phrase("its {option} is 0", option=self.option)
            return Objection("io", detail, Remedy(f"Raise {self.option}."))
        text = "it has {count:#I/O operation} under way ({names}), and its {option} is {limit}"
        names = some_of(server.label for server in busy)
        detail = Phrase(text, count=len(busy), names=names, option=self.option, limit=limit)
        return Objection("io", detail, _list_servers_of(host, "Let those end. To see their tasks"))

    def remark_on_cap(self) -> Words:
        return (
            f"{self.name} limits the boots that a host takes at once. More fit once those are "
            f"built, and --ignore-filter {self.name} shows that room."
        )


class AggregateIoOpsFilter(IoOpsFilter):
    """The same, with a limit that the host's aggregates can set."""

    reads_aggregates = True


def _list_servers_of(host: Host, advice: str) -> Remedy:
    return openstack("server list --all-projects --long", f"--host={host.service}", advice=advice)
