"""The options that describe one request group, for provider lists and for requests."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from osc_placement.api import RequestGroup, Since, Version
from osc_placement.commands.base import Args, Command, Parser, needs
from osc_placement.commands.options import values

_ANY = "in:"


@dataclass
class GroupWords:
    """One group's option values as they were typed."""

    resource: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)
    member_of: list[str] = field(default_factory=list)
    not_member_of: list[str] = field(default_factory=list)
    aggregate_uuid: list[str] = field(default_factory=list)
    in_tree: list[str] = field(default_factory=list)

    def outline(self) -> RequestGroup:
        """A group with the same parts but unchecked values, since version checks come first."""
        return RequestGroup(
            resources=dict.fromkeys(self.resource, 1),
            required=tuple(self.required),
            any_of=tuple((value,) for value in self.required if _is_choice(value)),
            forbidden=tuple(self.forbidden),
            member_of=self._member_of(),
            not_member_of=tuple(self.not_member_of),
            in_tree=repr(self.in_tree) if self.in_tree else None,
        )

    def parse(
        self,
        amounts: Callable[[Sequence[str]], dict[str, int]],
        resolve: Callable[[str], str],
        aggregate: Callable[[str], str] = str,
        *,
        can_forbid: bool = True,
    ) -> RequestGroup:
        """``resolve`` and ``aggregate`` give the UUID for a provider's and an aggregate's name.

        Without ``can_forbid``, ``--required !T`` is left for the service to refuse.
        """
        resources = amounts(self.resource)
        required: list[str] = []
        any_of: list[tuple[str, ...]] = []
        forbidden: list[str] = []
        for value in self.required:
            if _is_choice(value):
                any_of.append(values.trait_names("--required", value, value.removeprefix(_ANY)))
            else:
                (name,) = values.trait_names("--required", value)
                if name.startswith("!") and can_forbid:
                    forbidden.append(name.lstrip("!"))
                else:
                    required.append(name)
        for value in self.forbidden:
            forbidden += [name.lstrip("!") for name in values.trait_names("--forbidden", value)]
        for value in self.not_member_of:
            values.not_empty("--not-member-of", value)
        tree = values.not_empty("--in-tree", self.in_tree[-1] if self.in_tree else None)
        return RequestGroup(
            resources=resources,
            required=tuple(dict.fromkeys(required)),
            any_of=tuple(dict.fromkeys(any_of)),
            forbidden=tuple(dict.fromkeys(forbidden)),
            member_of=tuple(tuple(map(aggregate, some)) for some in self._member_of()),
            not_member_of=tuple(
                aggregate(text) for value in self.not_member_of for text in value.split(",")
            ),
            in_tree=tree and resolve(tree),
        )

    def _member_of(self) -> tuple[tuple[str, ...], ...]:
        choices = [",".join(self.aggregate_uuid)] if self.aggregate_uuid else self.member_of
        return tuple(tuple(value.split(",")) for value in choices)


def _is_choice(value: str) -> bool:
    return "," in value or value.startswith(_ANY)


class _AddToGroup(argparse.Action):
    """Gives an option's value to the group that was started last."""

    def __call__(
        self, parser: Parser, namespace: Args, value: Any, option_string: str | None = None
    ) -> None:
        name = self.option_strings[0][2:].replace("-", "_")
        getattr(words_of_group(namespace, namespace.current_group), name).append(value)


def words_of_group(args: Args, name: str = "") -> GroupWords:
    """The words of one group, which is made on first use."""
    if args.groups is None:
        args.groups = {}
    words: GroupWords = args.groups.setdefault(name, GroupWords())
    return words


def add_group_option(
    parser: argparse._ActionsContainer, option: str, metavar: str, text: str
) -> None:
    parser.add_argument(
        option, metavar=metavar, action=_AddToGroup, default=argparse.SUPPRESS, help=text
    )


def add_filters(
    parser: Parser, *, traits: Version, aggregates: Version, trees: Version, classic: bool
) -> None:
    """All of a group's options but --resource. The versions differ between the two routes."""
    parser.set_defaults(groups=None, current_group="")
    add_group_option(
        parser,
        "--required",
        "<trait>",
        f"Must have this trait; repeat for several. {needs(traits)} "
        f"'A,B' means A or B, from {Since.ANY_TRAITS}.",
    )
    add_group_option(
        parser,
        "--forbidden",
        "<trait>",
        f"Must not have this trait; repeat for several. {needs(Since.FORBIDDEN_TRAITS)}",
    )
    membership = parser.add_mutually_exclusive_group() if classic else parser
    add_group_option(
        membership,
        "--member-of",
        "<aggregate>",
        f"Must be in this aggregate, by name or UUID; 'A,B' means A or B. {needs(aggregates)} "
        f"Repeat it for A and B, from {Since.REPEATED_MEMBER_OF}.",
    )
    if classic:
        add_group_option(membership, "--aggregate-uuid", "<aggregate>", argparse.SUPPRESS)
    add_group_option(
        parser,
        "--not-member-of",
        "<aggregate>",
        f"Must not be in this aggregate; repeat for several. {needs(Since.FORBIDDEN_AGGREGATES)}",
    )
    add_group_option(
        parser,
        "--in-tree",
        "<provider>",
        f"Must be in the same tree as this provider, by name or UUID. {needs(trees)}",
    )


def add_provider_filters(parser: Parser, *, classic: bool = False) -> None:
    add_filters(
        parser,
        traits=Since.PROVIDERS_BY_TRAIT,
        aggregates=Since.PROVIDERS_BY_AGGREGATE,
        trees=Since.PROVIDER_TREES,
        classic=classic,
    )


def warn_if_deprecated(command: Command, args: Args) -> None:
    if any(words.aggregate_uuid for words in (args.groups or {}).values()):
        command.deprecated_option_warning("--aggregate-uuid", "--member-of")
