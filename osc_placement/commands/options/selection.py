"""The options that say what a command reads: which providers, and of which source."""

import argparse
import datetime
import os
from pathlib import Path
from typing import TYPE_CHECKING

from osc_placement.api import InvalidInput, Since, Version
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import caching, filters, names, nova_options, values, what_ifs
from osc_placement.model.topology import Topology
from osc_placement.services import endpoints
from osc_placement.sources.parallel import DEFAULT_PARALLEL
from osc_placement.sources.selection import Selection

if TYPE_CHECKING:
    from osc_placement.asking.scope import Scope
    from osc_placement.snapshots.provenance import Provenance
    from osc_placement.sources.source import Source

STANDARD_STREAM = "-"

_MOST_PARALLEL = 64


def add_parallel(parser: Parser, default: int = DEFAULT_PARALLEL) -> None:
    parser.add_argument(
        "--parallel",
        metavar="<count>",
        type=_parallel,
        default=default,
        help=f"How many requests to run side by side (default: {default}).",
    )


def _parallel(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= _MOST_PARALLEL):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {_MOST_PARALLEL}")
    return int(text)


def add_match(parser: Parser) -> None:
    parser.add_argument(
        "--match",
        metavar="<glob>",
        action="append",
        default=[],
        help="The name must match this shell pattern, such as 'rack1-*'; repeat for either.",
    )


def patterns(args: Args) -> tuple[str, ...]:
    return tuple(values.not_empty("--match", pattern) or "" for pattern in args.match)


def add_selection(parser: Parser, *, with_zone: bool = True) -> None:
    """A command whose --zone is that of a boot adds that option, and --nova-conf, itself."""
    parser.add_argument(
        "providers",
        metavar="<provider>",
        nargs="*",
        help="Name or UUID of a provider. Filters and --match narrow these down, or all of them.",
    )
    filters.add_provider_filters(parser)
    add_match(parser)
    if with_zone:
        parser.add_argument("--zone", metavar="<zone>", help="Must be in this availability zone.")
        nova_options.add_nova_conf(parser)
    parser.add_argument(
        "--with-children",
        action="store_true",
        help="Also select every provider that is nested below a selected one.",
    )
    parser.add_argument("--all", action="store_true", help="Select every provider.")
    add_parallel(parser)


def check_selection(
    command: Command, args: Args, *, required: bool, with_zone: bool = True
) -> None:
    """The usage errors, which come before any request. A write has no default selection."""
    narrowed = bool(
        args.providers or args.groups or args.match or (with_zone and args.zone is not None)
    )
    if args.all and narrowed:
        command.usage_error("--all excludes provider names, filters and --match")
    if required and not (args.all or narrowed):
        command.usage_error("select providers by name, by a filter, with --match or with --all")


def parse_selection(
    command: Command, source: "Source", args: Args, *, with_zone: bool = True
) -> Selection:
    words = (args.groups or {}).get("", filters.GroupWords())
    needed = list(words.outline().filter_needs())
    if args.with_children:
        needed.append(Since.PROVIDER_TREES)
    source.require(*needed)
    globs = patterns(args)
    names.warn_of_repeats(command, args)
    listed = Topology(source.providers if args.providers or words.in_tree else ())

    def find(text: str) -> str:
        return names.provider_in(command, listed, text).uuid

    group = words.parse(values.filter_amounts, find, names.aggregates(command))
    zone = values.not_empty("--zone", args.zone) if with_zone else None
    among = source.in_zone(zone) if zone else None
    return Selection(tuple(map(find, args.providers)), group, globs, among, args.with_children)


def add_snapshot(parser: Parser) -> None:
    """A command that takes it sets ``auth_required`` to False, and calls ``open_source``."""
    parser.add_argument(
        "--snapshot",
        metavar="<file>",
        help="Answer from this file of 'placement snapshot', with no cloud; '-' is stdin.",
    )
    caching.add_cache(parser)


def check_destination(args: Args, option: str, name: str) -> None:
    """Refuse now, and not after a long read, a file that could not or must not be written."""
    from osc_placement.snapshots import writing

    values.not_empty(option, name)
    if name == STANDARD_STREAM:
        return
    writing.check_destination(Path(name))
    inputs = {"snapshot": args.snapshot, "context": getattr(args, "context_file", None)}
    for role, path in inputs.items():
        if path and os.path.realpath(path) == os.path.realpath(name):
            raise InvalidInput(f"Cannot write {name}: it is the {role}.")


def open_source(command: Command, args: Args, *needs: Version) -> "Source":
    """The snapshot that was named, or else the service, at a version that meets ``needs``."""
    if values.not_empty("--snapshot", args.snapshot) is None:
        return command.live_source(command.connect(*needs), args.parallel)
    from osc_placement.sources.memory import MemorySource, read_snapshot

    stored = read_snapshot(args.snapshot)
    command.warn_all(stored.warnings)
    command.stored_context = stored.context
    return MemorySource(
        stored.cloud,
        stored.version,
        command.context,
        lambda: command.settings,
        provenance=stored.provenance,
    )


def provenance_of(command: Command, source: "Source") -> "Provenance":
    """A snapshot's own, or else the present time and the login's region. Call it before a read."""
    from osc_placement.snapshots.provenance import Provenance
    from osc_placement.sources.memory import MemorySource

    if isinstance(source, MemorySource):
        return source.provenance
    now = datetime.datetime.now(datetime.UTC)
    return Provenance(taken_at=now, region=endpoints.placement_region(command.manager))


def open_scope(command: Command, args: Args, *, with_zone: bool = True) -> tuple["Source", "Scope"]:
    """For a report, which takes a selection and what-ifs."""
    from osc_placement.asking.scope import Scope

    check_selection(command, args, required=False, with_zone=with_zone)
    supposed, source = what_ifs.parse(args), open_source(command, args)
    chosen = parse_selection(command, source, args, with_zone=with_zone)
    return source, Scope(source, chosen, supposed)
