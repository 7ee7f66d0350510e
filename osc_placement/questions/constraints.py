"""A request taken apart into constraints, and which hosts meet any set of them."""

import dataclasses
import enum
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from osc_placement.api import Request, RequestGroup
from osc_placement.api.request import UNNUMBERED
from osc_placement.questions.facts import Facts
from osc_placement.questions.landscape import Landscape
from osc_placement.questions.matching import Matcher


class Kind(enum.Enum):
    RESOURCE = enum.auto()
    REQUIRED = enum.auto()
    FORBIDDEN = enum.auto()
    MEMBER_OF = enum.auto()
    NOT_MEMBER_OF = enum.auto()
    IN_TREE = enum.auto()


@dataclass(frozen=True)
class Constraint:
    label: str
    kind: Kind
    #: None for a trait of the root.
    group: str | None
    #: The class, or the traits or aggregates of which one will do, or the tree's provider.
    names: tuple[str, ...]
    amount: int = 0


def constraints_of(request: Request, land: Landscape) -> list[Constraint]:
    found = [c for name, group in request.groups.items() for c in _of_group(name, group, land)]
    for kind, mark, traits in (
        (Kind.REQUIRED, "", request.root_required),
        (Kind.FORBIDDEN, "!", request.root_forbidden),
    ):
        for trait in traits:
            taken = any(other.label == mark + trait for other in found)
            found.append(Constraint("root:" * taken + mark + trait, kind, None, (trait,)))
    return list(dict.fromkeys(found))


def _of_group(name: str, group: RequestGroup, land: Landscape) -> Iterator[Constraint]:
    def made(label: str, kind: Kind, *names: str, amount: int = 0) -> Constraint:
        return Constraint(f"{name}:{label}" if name else label, kind, name, names, amount)

    for key, amount in group.resources.items():
        yield made(f"{key}={amount}", Kind.RESOURCE, key, amount=amount)
    yield from (made(trait, Kind.REQUIRED, trait) for trait in group.required)
    yield from (made(f"in:{','.join(some)}", Kind.REQUIRED, *some) for some in group.any_of)
    yield from (made(f"!{trait}", Kind.FORBIDDEN, trait) for trait in group.forbidden)
    for some in group.member_of:
        yield made(f"member_of={','.join(some)}", Kind.MEMBER_OF, *some)
    for uuid in group.not_member_of:
        yield made(f"member_of=!{uuid}", Kind.NOT_MEMBER_OF, uuid)
    if tree := group.in_tree:
        shown = land.name(tree) if tree in land.providers else tree
        yield made(f"in_tree={shown}", Kind.IN_TREE, tree)


def request_of(constraints: Collection[Constraint], whole: Request) -> Request:
    """The part of ``whole`` that these make up. Its rules between groups stay in force."""
    parts: dict[tuple[str | None, Kind], list[Constraint]] = defaultdict(list)
    for constraint in constraints:
        parts[constraint.group, constraint.kind].append(constraint)

    def single(group: str | None, kind: Kind) -> tuple[str, ...]:
        return tuple(c.names[0] for c in parts[group, kind] if len(c.names) == 1)

    groups = {
        name: RequestGroup(
            resources={c.names[0]: c.amount for c in parts[name, Kind.RESOURCE]},
            required=single(name, Kind.REQUIRED),
            any_of=tuple(c.names for c in parts[name, Kind.REQUIRED] if len(c.names) > 1),
            forbidden=single(name, Kind.FORBIDDEN),
            member_of=tuple(c.names for c in parts[name, Kind.MEMBER_OF]),
            not_member_of=single(name, Kind.NOT_MEMBER_OF),
            in_tree=next(iter(single(name, Kind.IN_TREE)), None),
        )
        for name in whole.groups
        if any(constraint.group == name for constraint in constraints)
    }
    subtrees = (tuple(name for name in names if name in groups) for names in whole.same_subtree)
    return dataclasses.replace(
        whole,
        groups=groups,
        root_required=single(None, Kind.REQUIRED),
        root_forbidden=single(None, Kind.FORBIDDEN),
        same_subtree=tuple(filter(None, subtrees)),
    )


class Judge:
    """Tells whether a host meets some of a request's constraints together."""

    def __init__(
        self, land: Landscape, facts: Facts, request: Request, unknown_names: Collection[str] = ()
    ) -> None:
        self.land, self.facts, self.request = land, facts, request
        self.constraints = constraints_of(request, land)
        #: The service refuses any request with one of these, so no host meets them.
        self.refused = [c for c in self.constraints if any(n in unknown_names for n in c.names)]

    def test(self, some: Collection[Constraint], *, lenient: bool = False) -> Callable[[str], bool]:
        if any(constraint in self.refused for constraint in some):
            return lambda _root: False
        # With no resource there is no supplier to judge, and the service can't be asked.
        has_supplier = any(c.group == UNNUMBERED and c.kind is Kind.RESOURCE for c in some)
        loose = [] if has_supplier else [c for c in some if c.group == UNNUMBERED]
        part = request_of([c for c in some if c not in loose], self.request)
        tests = [self._loose_test(constraint) for constraint in loose]
        tests.append(Matcher(self.land, self.facts, part, lenient=lenient).matches)
        return tests[0] if len(tests) == 1 else lambda root: all(test(root) for test in tests)

    def smallest_conflict(
        self, some: Sequence[Constraint], hosts: Sequence[str]
    ) -> list[Constraint]:
        """Of constraints that none of ``hosts`` meets together, a set from which none can go."""
        for constraint in (*self.refused, *some):
            if constraint in some and not any(map(self.test([constraint]), hosts)):
                return [constraint]
        kept = list(some)
        # Dropping a class drops its supplier's traits too, which can fake a conflict. So the
        # lenient pass goes first, and each repeats until nothing more can go.
        for lenient in (True, False):
            size = 0
            while size != len(kept):
                size = len(kept)
                for constraint in kept[::-1]:
                    rest = [other for other in kept if other != constraint]
                    if rest and not any(map(self.test(rest, lenient=lenient), hosts)):
                        kept = rest
        return kept

    def _loose_test(self, constraint: Constraint) -> Callable[[str], bool]:
        land, facts, names = self.land, self.facts, constraint.names
        if constraint.kind is Kind.IN_TREE:
            return lambda root: land.root_of.get(names[0]) == root
        is_trait = constraint.kind in (Kind.REQUIRED, Kind.FORBIDDEN)
        holders = facts.having_any(names) if is_trait else facts.in_any(names)
        if constraint.kind is Kind.REQUIRED:
            return lambda root: not holders.isdisjoint(land.reach(root))
        if constraint.kind is Kind.MEMBER_OF:
            return lambda root: not holders.isdisjoint(land.trees[root])
        amounts = self.request.groups[UNNUMBERED].resources.items()
        takers = [facts.taking(name, amount) for name, amount in amounts]

        def avoids(root: str) -> bool:
            """Each class can come from a provider without it; the root stands in for none."""
            if not is_trait and root in holders:
                return False
            suppliers = ([p for p in land.trees[root] if p in able] or [root] for able in takers)
            return not any(all(uuid in holders for uuid in some) for some in suppliers)

        return avoids
