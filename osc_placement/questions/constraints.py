"""A request taken apart into constraints, and which hosts meet any set of them.

Any set of constraints makes a smaller request. So the cause of a failure can be found by leaving
constraints out, one at a time, and asking whether a host then matches.
"""

import dataclasses
import enum
import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from osc_placement.api import Request, RequestGroup
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.ownership import ADDRESSES
from osc_placement.model.topology import Topology
from osc_placement.questions.matching import Matcher, like_groups
from osc_placement.sources.source import Source, classes_of


class ConstraintKind(enum.Enum):
    """The kinds of constraint."""

    RESOURCE = enum.auto()
    REQUIRED = enum.auto()
    FORBIDDEN = enum.auto()
    MEMBER_OF = enum.auto()
    NOT_MEMBER_OF = enum.auto()
    IN_TREE = enum.auto()


@dataclass(frozen=True)
class Constraint:
    """One single thing that a request asks for."""

    label: str
    kind: ConstraintKind
    #: None for a trait of the root.
    group: str | None
    #: The class, or the traits or aggregates of which one will do, or the tree's provider.
    names: tuple[str, ...]
    amount: int = 0


def constraints_of(request: Request, topology: Topology) -> list[Constraint]:
    found = [c for name, group in request.groups.items() for c in _of_group(name, group, topology)]
    for kind, mark, traits in (
        (ConstraintKind.REQUIRED, "", request.root_required),
        (ConstraintKind.FORBIDDEN, "!", request.root_forbidden),
    ):
        for trait in traits:
            label = mark + trait
            if any(other.label == label for other in found):
                label = f"root:{label}"
            found.append(Constraint(label, kind, None, (trait,)))
    return list(dict.fromkeys(found))


def _of_group(name: str, group: RequestGroup, topology: Topology) -> Iterator[Constraint]:
    def made(label: str, kind: ConstraintKind, *names: str, amount: int = 0) -> Constraint:
        return Constraint(f"{name}:{label}" if name else label, kind, name, names, amount)

    for key, amount in group.resources.items():
        yield made(f"{key}={amount}", ConstraintKind.RESOURCE, key, amount=amount)
    for trait in group.required:
        yield made(trait, ConstraintKind.REQUIRED, trait)
    for some in group.any_of:
        yield made(f"in:{','.join(some)}", ConstraintKind.REQUIRED, *some)
    for trait in group.forbidden:
        yield made(f"!{trait}", ConstraintKind.FORBIDDEN, trait)
    for some in group.member_of:
        yield made(f"member_of={','.join(some)}", ConstraintKind.MEMBER_OF, *some)
    for uuid in group.not_member_of:
        yield made(f"member_of=!{uuid}", ConstraintKind.NOT_MEMBER_OF, uuid)
    if tree := group.in_tree:
        shown = topology.name_of(tree)
        yield made(f"in_tree={shown}", ConstraintKind.IN_TREE, tree)


def request_of(constraints: Collection[Constraint], whole: Request) -> Request:
    """The part of ``whole`` that these make up. Its rules between groups stay in force."""
    parts: dict[tuple[str | None, ConstraintKind], list[Constraint]] = defaultdict(list)
    for constraint in constraints:
        parts[constraint.group, constraint.kind].append(constraint)

    def single(group: str | None, kind: ConstraintKind) -> tuple[str, ...]:
        return tuple(c.names[0] for c in parts[group, kind] if len(c.names) == 1)

    groups = {
        name: RequestGroup(
            resources={c.names[0]: c.amount for c in parts[name, ConstraintKind.RESOURCE]},
            required=single(name, ConstraintKind.REQUIRED),
            any_of=tuple(c.names for c in parts[name, ConstraintKind.REQUIRED] if len(c.names) > 1),
            forbidden=single(name, ConstraintKind.FORBIDDEN),
            member_of=tuple(c.names for c in parts[name, ConstraintKind.MEMBER_OF]),
            not_member_of=single(name, ConstraintKind.NOT_MEMBER_OF),
            in_tree=next(iter(single(name, ConstraintKind.IN_TREE)), None),
        )
        for name in whole.groups
        if any(constraint.group == name for constraint in constraints)
    }
    subtrees = (tuple(name for name in names if name in groups) for names in whole.same_subtree)
    return dataclasses.replace(
        whole,
        groups=groups,
        root_required=single(None, ConstraintKind.REQUIRED),
        root_forbidden=single(None, ConstraintKind.FORBIDDEN),
        same_subtree=tuple(filter(None, subtrees)),
    )


class Judge:
    """Tells whether a host meets some of a request's constraints together."""

    def __init__(
        self,
        source: Source,
        request: Request,
        unknown_names: Collection[str] = (),
        own_host: str | None = None,
    ) -> None:
        # To a request for addresses, a segment is what a host is to any other.
        roots = source.topology.hosts if ADDRESSES in classes_of(request) else source.hosts
        self.hosts = [root for root in roots if root != own_host]
        self.source, self.topology, self.request = source, source.topology, request
        self.constraints = constraints_of(request, self.topology)
        #: The service refuses any request with one of these, so no host meets them.
        self.refused = [c for c in self.constraints if any(n in unknown_names for n in c.names)]
        self._matchers: dict[str, tuple[Matcher, Callable[[str], bool]]] = {}

    @property
    def gave_up(self) -> bool:
        """Whether any host has failed a test only because the search reached its limit."""
        return any(matcher.undecided for matcher, _ in self._matchers.values())

    def test(self, some: Collection[Constraint], *, lenient: bool = False) -> Callable[[str], bool]:
        """A function that tells whether a host meets all of these. ``Matcher`` has ``lenient``."""
        if any(constraint in self.refused for constraint in some):
            return lambda _root: False
        # The unnumbered group's traits and aggregates apply to the providers of its resources.
        # If none of its resources is left, each of those constraints gets a test of its own.
        has_supplier = any(
            c.group == UNNUMBERED and c.kind is ConstraintKind.RESOURCE for c in some
        )
        loose = [] if has_supplier else [c for c in some if c.group == UNNUMBERED]
        part = request_of([c for c in some if c not in loose], self.request)
        tests = [self._loose_test(constraint) for constraint in loose]
        tests.append(self._matcher(part, lenient)[1])
        return tests[0] if len(tests) == 1 else lambda root: all(test(root) for test in tests)

    def has_clash(self, root: str, missed: Collection[Constraint]) -> bool:
        """Whether the host also fails those constraints together that it meets one by one."""
        rest = [constraint for constraint in self.constraints if constraint not in missed]
        return bool(rest) and not self.test(rest, lenient=bool(missed))(root)

    def lack_of_providers(self, root: str, missed: Collection[Constraint]) -> float:
        """How large a clash is: the share of like groups that lack a provider, or else 1."""
        rest = [constraint for constraint in self.constraints if constraint not in missed]
        matcher, _ = self._matcher(request_of(rest, self.request), lenient=True)
        served_shares = [
            len(providers) / slot.groups
            for providers, slot in zip(matcher.choices(root) or (), matcher.slots, strict=False)
            if len(providers) < slot.groups
        ]
        return 1 - min(served_shares, default=0)

    def _matcher(self, part: Request, lenient: bool) -> tuple[Matcher, Callable[[str], bool]]:
        """Parts that differ only in the names of their like groups share one matcher."""
        rules = part.groups.get(UNNUMBERED), part.root_required, part.root_forbidden
        key = repr((like_groups(part), rules, lenient))
        if key not in self._matchers:
            matcher = Matcher(self.source, part, lenient=lenient)
            self._matchers[key] = matcher, functools.cache(matcher.matches)
        return self._matchers[key]

    def smallest_conflict(
        self, some: Sequence[Constraint], hosts: Sequence[str]
    ) -> list[Constraint]:
        """None of ``hosts`` meets ``some``. This subset still fails, and cannot shrink."""
        for constraint in (*self.refused, *some):
            if constraint in some and not any(map(self.test([constraint]), hosts)):
                return [constraint]
        # Dropping a class drops its supplier's traits too, which can fake a conflict. So the
        # lenient pass goes first.
        kept = self._shrink(list(some), hosts, lenient=True)
        return self._shrink(kept, hosts, lenient=False)

    def _shrink(
        self, conflict: list[Constraint], hosts: Sequence[str], *, lenient: bool
    ) -> list[Constraint]:
        """Drop each constraint without which no host matches either, until none is left to drop."""
        while True:
            size = len(conflict)
            for constraint in conflict[::-1]:
                rest = [other for other in conflict if other != constraint]
                if rest and not any(map(self.test(rest, lenient=lenient), hosts)):
                    conflict = rest
            if len(conflict) == size:
                return conflict

    def _loose_test(self, constraint: Constraint) -> Callable[[str], bool]:
        """The test of one of the unnumbered group's constraints, apart from its resources."""
        topology, source, names = self.topology, self.source, constraint.names
        if constraint.kind is ConstraintKind.IN_TREE:
            return lambda root: topology.root_of(names[0]) == root
        is_trait = constraint.kind in (ConstraintKind.REQUIRED, ConstraintKind.FORBIDDEN)
        holders = source.having_any(names) if is_trait else source.in_any(names)
        if constraint.kind is ConstraintKind.REQUIRED:
            return lambda root: not holders.isdisjoint(source.reach(root))
        if constraint.kind is ConstraintKind.MEMBER_OF:
            return lambda root: not holders.isdisjoint(topology.trees[root])
        amounts = self.request.groups[UNNUMBERED].resources.items()
        takers = [source.taking(name, amount) for name, amount in amounts]

        def avoids(root: str) -> bool:
            """Whether each class can come from a provider without the trait or aggregate."""
            if not is_trait and root in holders:
                return False
            for able in takers:
                # Where no provider has room for the class, the root is judged in its place.
                suppliers = [uuid for uuid in topology.trees[root] if uuid in able] or [root]
                if all(uuid in holders for uuid in suppliers):
                    return False
            return True

        return avoids
