"""The options that suppose another cloud. They change only the copy in memory."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from osc_placement.api import InvalidInput
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import names, values
from osc_placement.model.phrases import refusal
from osc_placement.sources.selection import matching

if TYPE_CHECKING:
    from osc_placement.model.cloud import Cloud
    from osc_placement.sources.memory import MemorySource
    from osc_placement.sources.source import Source

_MOST_COPIES = 10_000
_ALL = "all"


def add_shared_disk(parser: Parser) -> None:
    parser.add_argument(
        "--shared-disk",
        metavar=f"<aggregate>|{_ALL}",
        action="append",
        default=[],
        help="Suppose that these hosts each report one and the same disk, as Nova does on Ceph, "
        "so that it counts once; repeat for several disks.",
    )


def add_what_ifs(parser: Parser) -> None:
    parser.add_argument(
        "--exclude",
        metavar="<glob>",
        action="append",
        default=[],
        help="Suppose that the hosts whose names match take nothing more; repeatable.",
    )
    parser.add_argument(
        "--add-like",
        metavar="<host>=<count>",
        action="append",
        default=[],
        help="Suppose so many more empty hosts like this one; repeatable.",
    )
    add_shared_disk(parser)


def are_given(args: Args) -> bool:
    return any(getattr(args, key, None) for key in ("exclude", "add_like", "shared_disk"))


def suppose(
    command: Command,
    args: Args,
    source: "Source",
    *,
    every_aggregate: bool = False,
    asks_nova: bool = True,
    with_servers: bool = False,
) -> "MemorySource":
    """The whole cloud, with --add-like and --shared-disk."""
    from osc_placement.model.context import LeftOut
    from osc_placement.sources.memory import MemorySource
    from osc_placement.sources.whole import read_whole

    copies = [_copies(command, source, value) for value in getattr(args, "add_like", ())]
    disks = [_sharing(command, source, value) for value in args.shared_disk]
    context = command.context if asks_nova else LeftOut()
    whole = read_whole(source, context, every_aggregate=every_aggregate, with_servers=with_servers)
    cloud = whole.cloud
    for root, count in copies:
        before, cloud = cloud, cloud.with_copies(root, count)
        new = [cloud.topology[uuid] for uuid in cloud.topology.hosts if uuid not in before.topology]
        context = context.with_copies(root, new)
        disks = [roots | {p.uuid for p in new} if root in roots else roots for roots in disks]
    for value, roots in zip(args.shared_disk, disks, strict=True):
        cloud = _sharing_a_disk(cloud, value, roots)
    return (
        MemorySource(cloud, whole.version, context, lambda: command.settings)
        if copies or disks
        else whole
    )


def excluded(args: Args, source: "Source") -> frozenset[str]:
    """``source`` is the real cloud, since a copy's name matches whatever its model's does."""
    return hosts_matching(source, "--exclude", args.exclude)


def without(hosts: frozenset[str], whole: "MemorySource") -> "MemorySource":
    from osc_placement.sources.memory import MemorySource

    if not hosts:
        return whole
    return MemorySource.of(whole.fleet.without(hosts), whole.version)


def hosts_matching(source: "Source", option: str, patterns: Sequence[str]) -> frozenset[str]:
    """A pattern that matches no host is refused, since it is likely a slip."""
    hosts, found = [source.topology[root] for root in source.topology.hosts], set[str]()
    for pattern in patterns:
        if not (matches := matching(hosts, [pattern]) or source.topology.with_short_name(pattern)):
            raise refusal(option, pattern, "no host's name matches it")
        found.update(host.uuid for host in matches)
    return frozenset(found)


def _copies(command: Command, source: "Source", value: str) -> tuple[str, int]:
    name, equals, text = value.rpartition("=")
    if not (name and equals):
        raise refusal("--add-like", value, "write it as <host>=<count>")
    if not 1 <= (count := values.whole_number("--add-like", value, text)) <= _MOST_COPIES:
        raise refusal("--add-like", value, f"the count must be from 1 to {_MOST_COPIES:,}")
    if (
        host := names.provider_in(command, source.topology, name)
    ).uuid not in source.topology.hosts:
        raise refusal("--add-like", value, f"{host.name} is a pool or a child, not a host")
    return host.uuid, count


def _sharing(command: Command, source: "Source", value: str) -> set[str]:
    if values.not_empty("--shared-disk", value) == _ALL:
        return set(source.topology.hosts)
    uuid = names.aggregates(command)(value)
    values.uuid("--shared-disk", uuid)
    return set(map(source.topology.root_of, source.in_any((uuid,)))) & set(source.topology.hosts)


def _sharing_a_disk(cloud: "Cloud", value: str, roots: set[str]) -> "Cloud":
    from osc_placement.model.shared_disk import with_shared_disk

    if any(roots & disks.keys() for disks in cloud.stand_ins.values()):
        raise refusal("--shared-disk", value, "one of its hosts already shares another disk")
    if (shared := with_shared_disk(cloud, roots, f"shared disk ({value})")) is cloud:
        raise InvalidInput(f"No host of --shared-disk {value!r} reports a disk of its own.")
    return shared
