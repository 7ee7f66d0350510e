"""The options that describe a request, shared by candidate list, explain and fit."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Client, InvalidInput, Request, Since, Version
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.request import GROUP_NAME, UNNUMBERED, group_needs
from osc_placement.api.versions import DEFAULT
from osc_placement.commands.base import Args, Command, Parser, needs
from osc_placement.commands.options import filters, names, nova_options, values, what_ifs
from osc_placement.commands.options.selection import open_source
from osc_placement.commands.output.pasting import command_line, passed_on
from osc_placement.model.phrases import refusal
from osc_placement.model.remedy import ours, with_value
from osc_placement.model.topology import Topology
from osc_placement.scheduler.combining import combine

if TYPE_CHECKING:
    from osc_placement.asking.requests import Question
    from osc_placement.scheduler.scheduling import Scheduling
    from osc_placement.sources.source import Source


# The options that a line for explain repeats, with their names in the parsed arguments.
_PASSED_ON = {
    "--snapshot": "snapshot",
    "--context": "context_file",
    "--server": "server",
    "--flavor": "flavor",
    "--image": "image",
    "--project": "project",
    "--zone": "zone",
    "--port": "port",
    "--network": "network",
    "--volume": "volume",
    "--nova-conf": "nova_conf",
    "--nova-db": "nova_db",
    "--ignore-filter": "ignore_filter",
    "--placement-only": "placement_only",
    "--boot-from-volume": "boot_from_volume",
    "--exclude": "exclude",
    "--add-like": "add_like",
    "--shared-disk": "shared_disk",
    "--suppose": "suppose",
}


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
    command: Command,
    args: Args,
    *,
    own_needs: Sequence[Version] = (),
    with_filters: bool = False,
    source: "Source | None" = None,
) -> tuple[Client, Request, "Scheduling | None"]:
    """The request, and a client whose version can send it.

    ``own_needs`` are the versions that the command's other options need. A command that goes on to
    read from a ``source`` gives it here, so that nothing is read twice.
    """
    api = command.connect()
    groups: dict[str, filters.GroupWords] = args.groups or {}
    base, nova = Request({}), None
    asks_as_nova = nova_options.asks_as_nova(command, args)
    if asks_as_nova or args.zone:
        reader = api.raised_to(Since.ROOT_TRAITS) if asks_as_nova else api
        source = source or command.live_source(reader)
        base, nova = nova_options.base_request(command, args, source, with_filters=with_filters)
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
    return api, combine(base, given), nova and nova.with_additions(given)


def read_question(command: Command, args: Args) -> "Question":
    """For explain and fit, which also take a snapshot and what-ifs."""
    from osc_placement.asking.requests import Question

    supposed, with_filters = what_ifs.parse(args), not args.placement_only
    if args.snapshot is None:
        live = command.live_source(command.connect(), args.parallel)
        _, request, nova = read_request(command, args, with_filters=with_filters, source=live)
        return Question(live, request, nova).supposing(supposed)
    nova_options.asks_as_nova(command, args)
    source = open_source(command, args)
    base, nova = nova_options.base_request(command, args, source, with_filters=with_filters)
    _outline(args, base)
    find = _tree_finder(lambda name: names.provider_in(command, source.topology, name).uuid)
    given = _parse_request(args, find, names.aggregates(command))
    names.warn_of_repeats(command, args)
    question = Question(source, combine(base, given), nova and nova.with_additions(given))
    return question.supposing(supposed)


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
    words = passed_on(args, _PASSED_ON)
    for option, value in _options(_parse_request(args, str)):
        words += with_value(option, value)
    return command_line(command, ours("explain", *words))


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
