"""The options that describe a request, shared by candidate list, explain and fit."""

import argparse
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from osc_placement.api import Client, InvalidInput, Request, Since, Version
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.request import GROUP_NAME, UNNUMBERED, group_needs
from osc_placement.api.versions import DEFAULT
from osc_placement.commands.base import Args, Command, Parser, needs
from osc_placement.commands.options import filters, names, nova_options, values
from osc_placement.commands.options.selection import open_source
from osc_placement.commands.output.pasting import command_line
from osc_placement.model.phrases import refusal
from osc_placement.model.remedy import ours
from osc_placement.model.topology import Topology
from osc_placement.scheduler.combining import combine

if TYPE_CHECKING:
    from osc_placement.scheduler.scheduling import Scheduling
    from osc_placement.sources.source import Source


class Question(NamedTuple):
    """A request, and the source to put it to: a snapshot, or the service."""

    source: "Source"
    request: Request
    #: With a flavor or a server, the rest of what Nova does.
    nova: "Scheduling | None"


class _StartGroup(argparse.Action):
    """Makes the options that follow belong to a group."""

    def __call__(
        self, parser: Parser, namespace: Args, value: Any, option_string: str | None = None
    ) -> None:
        namespace.current_group = value
        filters.words_of_group(namespace, value)


def add_request_options(parser: Parser, *, classic: bool = False) -> None:
    filters.add_group_option(
        parser,
        "--resource",
        "<resource_class>=<value>",
        "An amount that is needed, such as VCPU=4; repeat for several classes.",
    )
    nova_options.add_flavor(parser)
    nova_options.add_boot_options(parser)
    filters.add_filters(
        parser,
        traits=Since.CANDIDATES_BY_TRAIT,
        aggregates=Since.CANDIDATES_BY_AGGREGATE,
        trees=Since.CANDIDATES_IN_TREE,
        classic=classic,
    )
    parser.add_argument(
        "--group",
        metavar="<group>",
        action=_StartGroup,
        default=argparse.SUPPRESS,
        help=(
            "Start a group that one provider must serve. The resources, traits, aggregates and "
            f"tree that follow belong to it. {needs(Since.NUMBERED_GROUPS)} "
            f"A name such as _gpu in place of a number needs {Since.NAMED_GROUPS}."
        ),
    )
    parser.add_argument(
        "--group-policy",
        choices=["none", "isolate"],
        help="Whether groups may share a provider (none, the default) or not (isolate).",
    )
    for option, rule in (("--root-required", "must"), ("--root-forbidden", "must not")):
        parser.add_argument(
            option,
            metavar="<trait>",
            action="append",
            default=[],
            help=f"The tree's root {rule} have this trait; repeatable. {needs(Since.ROOT_TRAITS)}",
        )
    parser.add_argument(
        "--same-subtree",
        metavar="<group>,<group>",
        action="append",
        default=[],
        help=(
            "One of these groups' providers must be an ancestor of the others, or the same. "
            f"Such a group may go without resources. {needs(Since.SAME_SUBTREE)}"
        ),
    )


def read_request(
    command: Command, args: Args, *, own_needs: Sequence[Version] = (), with_filters: bool = False
) -> tuple[Client, Request, "Scheduling | None"]:
    """The request, and a client whose version can send it.

    ``own_needs`` are the versions that the command's other options need.
    """
    api, nova = command.connect(), None
    groups: dict[str, filters.GroupWords] = args.groups or {}
    if nova_options.is_novas(command, args):
        source = command.live_source(api.raised_to(Since.ROOT_TRAITS))
        nova = nova_options.schedule(command, args, source, with_filters=with_filters)
    base = nova.request if nova else nova_options.zone_request(command, args)
    needed = [*own_needs, *_outline(args, base).needs()]
    api = command.connect() if all(map(_is_classic, needed)) else command.connect(*needed)
    # Scripts may rely on which of several faults is told.
    api.require(*own_needs, *map(group_needs, groups))
    for words in groups.values():
        values.check_amounts_form(words.resource)
    api.require(*needed)

    def find(name: str) -> str:
        found = api.providers.named(name)
        return (found or names.provider_in(command, Topology(api.providers.list()), name)).uuid

    can_forbid = api.supports(Since.FORBIDDEN_TRAITS)
    given = _parse_request(args, _tree_finder(find), names.aggregates(command), can_forbid)
    filters.warn_if_deprecated(command, args)
    names.warn_of_repeats(command, args)
    return api, combine(base, given), _with_options(nova, given)


def read_question(command: Command, args: Args) -> Question:
    with_filters = not args.placement_only
    if args.snapshot is None:
        api, request, nova = read_request(command, args, with_filters=with_filters)
        return Question(command.live_source(api, args.parallel), request, nova)
    is_novas, source, nova = nova_options.is_novas(command, args), open_source(command, args), None
    if is_novas:
        nova = nova_options.schedule(command, args, source, with_filters=with_filters)
    base = nova.request if nova else nova_options.zone_request(command, args)
    _outline(args, base)
    find = _tree_finder(lambda name: names.provider_in(command, source.topology, name).uuid)
    given = _parse_request(args, find, names.aggregates(command))
    names.warn_of_repeats(command, args)
    return Question(source, combine(base, given), _with_options(nova, given))


def _with_options(nova: "Scheduling | None", given: Request) -> "Scheduling | None":
    if nova is None or nova.fallback is None:
        return nova
    return dataclasses.replace(nova, fallback=combine(nova.fallback, given))


def _tree_finder(find: Callable[[str], str]) -> Callable[[str], str]:
    """An unknown name is refused. An unknown UUID matches nothing, as it does in the service."""
    return lambda name_or_uuid: as_uuid(name_or_uuid) or find(name_or_uuid)


def _outline(args: Args, flavor: Request) -> Request:
    """The request with unchecked values, once its groups are known to make sense."""
    groups: dict[str, filters.GroupWords] = args.groups or {}
    has_amounts = any(group.resources for group in flavor.groups.values())
    if not has_amounts and not any(words.resource for words in groups.values()):
        raise InvalidInput("At least one --resource must be specified.")
    given = Request(
        {name: words.outline() for name, words in groups.items()},
        root_required=tuple(args.root_required),
        root_forbidden=tuple(args.root_forbidden),
        same_subtree=_subtrees(args),
    )
    _check_groups(outline := combine(flavor, given))
    return outline


def _is_classic(version: Version) -> bool:
    """Whether only options of the classic command need it, which never raise the version."""
    return version <= DEFAULT or version == Since.ANY_TRAITS


def _check_groups(outline: Request) -> None:
    groups, subtrees = outline.groups, outline.same_subtree
    for name, group in groups.items():
        if name != UNNUMBERED and not GROUP_NAME.fullmatch(name):
            raise refusal("--group", name, "use up to 64 letters, digits, '_' and '-'")
        if not group.resources and not any(name and name in some for some in subtrees):
            raise InvalidInput(
                f"Group {name!r} needs a --resource, or a mention in --same-subtree."
                if name
                else "The options before the first --group need a --resource of their own."
            )
    for some in subtrees:
        if strangers := [name for name in some if not name or name not in groups]:
            why = f"no --group is named {strangers[0]!r}"
            raise refusal("--same-subtree", ",".join(some), why)


def _parse_request(
    args: Args,
    resolve: Callable[[str], str],
    aggregate: Callable[[str], str] = str,
    can_forbid: bool = True,
) -> Request:
    for value in args.root_required:
        if "," in value:
            why = "the service has no 'A or B' for roots; repeat the option for 'A and B'"
            raise refusal("--root-required", value, why)
    return Request(
        {
            name: words.parse(values.requested_amounts, resolve, aggregate, can_forbid=can_forbid)
            for name, words in (args.groups or {}).items()
        },
        group_policy=args.group_policy or "none",
        root_required=_traits("--root-required", args.root_required),
        root_forbidden=_traits("--root-forbidden", args.root_forbidden),
        same_subtree=_subtrees(args),
    )


def explain_line(command: Command, args: Args) -> str:
    """The command to paste that explains the same request, of the same source."""

    def given(option: str, value: str | None) -> list[str]:
        return [] if not value else [f"{option}={value}"] if value[0] == "-" else [option, value]

    keys = ("snapshot", "context_file", "server", "flavor", "image", "project", "zone")
    options = (f"--{key.removesuffix('_file').replace('_', '-')}" for key in keys)
    pairs = zip(options, (getattr(args, key, None) for key in keys), strict=True)
    words = [word for pair in pairs for word in given(*pair)]
    words += [word for path in args.nova_conf for word in given("--nova-conf", path)]
    words += ["--placement-only"] * getattr(args, "placement_only", False)
    words += ["--boot-from-volume"] * args.boot_from_volume
    words += [word for pair in _options(_parse_request(args, str)) for word in given(*pair)]
    return command_line(command, ours("allocation candidate explain", *words))


def _options(request: Request) -> Iterator[tuple[str, str]]:
    for name, group in sorted(request.groups.items(), key=lambda item: item[0] != UNNUMBERED):
        if name != UNNUMBERED:
            yield "--group", name
        yield from (("--resource", f"{key}={amount}") for key, amount in group.resources.items())
        yield from (("--required", trait) for trait in group.required)
        yield from (("--required", ",".join(traits)) for traits in group.any_of)
        yield from (("--forbidden", trait) for trait in group.forbidden)
        yield from (("--member-of", ",".join(uuids)) for uuids in group.member_of)
        yield from (("--not-member-of", uuid) for uuid in group.not_member_of)
        if group.in_tree:
            yield "--in-tree", group.in_tree
    if request.group_policy != "none":
        yield "--group-policy", request.group_policy
    yield from (("--root-required", trait) for trait in request.root_required)
    yield from (("--root-forbidden", trait) for trait in request.root_forbidden)
    yield from (("--same-subtree", ",".join(some)) for some in request.same_subtree)


def _subtrees(args: Args) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(name.strip() for name in value.split(",")) for value in args.same_subtree)


def _traits(option: str, given: list[str]) -> tuple[str, ...]:
    found = tuple(dict.fromkeys(n for value in given for n in values.trait_names(option, value)))
    if negated := [name for name in found if name.startswith("!")]:
        raise refusal(option, negated[0], "leave the '!' out; --root-forbidden forbids")
    return found
