"""The one model of a request for resources, and its query string."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from osc_placement.api.errors import InvalidInput
from osc_placement.api.identifiers import canonical
from osc_placement.api.models import Amounts
from osc_placement.api.versions import Since, Version

UNNUMBERED = ""
GROUP_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_GROUP_NUMBER = re.compile(r"[1-9][0-9]*")


def group_needs(name: str) -> Version:
    if name == UNNUMBERED:
        return Since.CANDIDATES
    return Since.NUMBERED_GROUPS if _GROUP_NUMBER.fullmatch(name) else Since.NAMED_GROUPS


@dataclass(frozen=True)
class RequestGroup:
    """One group of a request; also the filter of a provider list. Every part must hold."""

    resources: Amounts = field(default_factory=dict)
    required: tuple[str, ...] = ()
    #: At least one trait of each inner tuple.
    any_of: tuple[tuple[str, ...], ...] = ()
    forbidden: tuple[str, ...] = ()
    #: At least one aggregate of each inner tuple.
    member_of: tuple[tuple[str, ...], ...] = ()
    not_member_of: tuple[str, ...] = ()
    #: The UUID of any provider of the tree.
    in_tree: str | None = None

    def __post_init__(self) -> None:
        # A bare string would be read letter by letter.
        lists = (self.required, self.forbidden, self.not_member_of, *self.any_of, *self.member_of)
        if any(isinstance(names, str) for names in lists):
            raise InvalidInput(
                "Traits and aggregates go in tuples: required=('A',), member_of=(('a', 'b'),)."
            )

    def query(self, suffix: str = UNNUMBERED) -> list[tuple[str, str]]:
        resources = ",".join(f"{name}:{amount}" for name, amount in self.resources.items())
        pairs = [
            ("resources", resources),
            *(("required", "in:" + ",".join(traits)) for traits in self.any_of),
            ("required", _traits(self.required, self.forbidden)),
            *(("member_of", "in:" + ",".join(uuids)) for uuids in self.member_of),
            ("member_of", "!in:" + ",".join(self.not_member_of) if self.not_member_of else ""),
            ("in_tree", canonical(self.in_tree or "")),
        ]
        return [(key + suffix, value) for key, value in pairs if value]

    def filter_needs(self) -> Iterator[Version]:
        """The microversions that its parts need in a provider list."""
        return _used(
            (self.resources, Since.PROVIDERS_BY_RESOURCES),
            (self.in_tree, Since.PROVIDER_TREES),
            (self.required or self.any_of, Since.PROVIDERS_BY_TRAIT),
            (self.any_of, Since.ANY_TRAITS),
            (self.forbidden, Since.FORBIDDEN_TRAITS),
            (self.member_of, Since.PROVIDERS_BY_AGGREGATE),
            (self.not_member_of, Since.FORBIDDEN_AGGREGATES),
        )

    def candidate_needs(self) -> Iterator[Version]:
        """The microversions that its parts need in a request for candidates."""
        return _used(
            (self.required or self.any_of, Since.CANDIDATES_BY_TRAIT),
            (self.any_of, Since.ANY_TRAITS),
            (self.forbidden, Since.FORBIDDEN_TRAITS),
            (self.member_of, Since.CANDIDATES_BY_AGGREGATE),
            (self.in_tree, Since.CANDIDATES_IN_TREE),
            (self.not_member_of, Since.FORBIDDEN_AGGREGATES),
            (not self.resources, Since.SAME_SUBTREE),
        )


@dataclass(frozen=True)
class Request:
    """What a consumer needs. ``groups`` are by suffix; the unnumbered group's is ""."""

    groups: Mapping[str, RequestGroup]
    #: "none" lets named groups share a provider; "isolate" does not.
    group_policy: str = "none"
    root_required: tuple[str, ...] = ()
    root_forbidden: tuple[str, ...] = ()
    #: In each inner tuple, one group's provider must be an ancestor of the others', or the same.
    same_subtree: tuple[tuple[str, ...], ...] = ()

    def query(self) -> list[tuple[str, str]]:
        pairs = [pair for name, group in self.groups.items() for pair in group.query(name)]
        if any(self.groups):
            pairs.append(("group_policy", self.group_policy))
        if self.root_required or self.root_forbidden:
            pairs.append(("root_required", _traits(self.root_required, self.root_forbidden)))
        pairs += [("same_subtree", ",".join(names)) for names in self.same_subtree]
        return pairs

    def fault(self) -> str | None:
        """Why the service would refuse it, whatever the cloud has."""
        root = RequestGroup(required=self.root_required, forbidden=self.root_forbidden)
        for group in (*self.groups.values(), root):
            for some in group.any_of:
                if any(name.startswith("!") for name in some):
                    return f"The choice of traits {','.join(some)} cannot have a forbidden one."
            for some in (*((name,) for name in group.required), *group.any_of):
                if set(some) <= set(group.forbidden):
                    return f"The trait {' or '.join(some)} is both required and forbidden."
        in_subtrees = {name for names in self.same_subtree for name in names}
        for name in in_subtrees - (self.groups.keys() - {UNNUMBERED}):
            return f"same_subtree has {name!r}, which is no named group."
        for name in self.groups.keys() - in_subtrees:
            if not self.groups[name].resources:
                return f"Group {name!r} needs a resource, or a place in same_subtree."
        return None

    def needs(self) -> Iterator[Version]:
        """The microversions that its parts need."""
        yield Since.CANDIDATES
        for name, group in self.groups.items():
            yield group_needs(name)
            yield from group.candidate_needs()
        yield from _used(
            (self.root_required or self.root_forbidden, Since.ROOT_TRAITS),
            (self.same_subtree, Since.SAME_SUBTREE),
        )


def _traits(required: tuple[str, ...], forbidden: tuple[str, ...]) -> str:
    return ",".join([*required, *(f"!{trait}" for trait in forbidden)])


def _used(*parts: tuple[object, Version]) -> Iterator[Version]:
    return (version for value, version in parts if value)
