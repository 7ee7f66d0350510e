"""Which providers meet each single condition, in the service's own judgement.

Provider lists give this. Unlike candidates, the service never cuts them short.
"""

import difflib
from collections.abc import Callable, Collection, Iterable, Set
from functools import partial

from osc_placement.api import Client, Request, RequestGroup
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.sources.parallel import Runner


class Facts:
    def __init__(self, api: Client, unknown: Collection[str] = ()) -> None:
        """No provider has any of the ``unknown`` names, which the service would refuse to judge."""
        self._api = api
        self._unknown = unknown
        self._answers: dict[tuple[object, ...], Set[str]] = {}

    def is_unknown(self, name: str) -> bool:
        return name in self._unknown

    def taking(self, name: str, amount: int) -> Set[str]:
        """Those with room for one more such allocation, within their unit limits."""
        if name in self._unknown:
            return frozenset()
        return self._ask((name, amount), lambda: RequestGroup({name: amount}))

    def having(self, trait: str) -> Set[str]:
        if trait in self._unknown:
            return frozenset()
        return self._ask((trait,), lambda: RequestGroup(required=(trait,)))

    def having_any(self, traits: Iterable[str]) -> Set[str]:
        return frozenset().union(*map(self.having, traits))

    def in_any(self, aggregates: tuple[str, ...]) -> Set[str]:
        if not aggregates:
            return frozenset()
        return self._ask((aggregates,), lambda: RequestGroup(member_of=(aggregates,)))

    def suppliers(self, request: Request) -> set[str]:
        """Those that take any one of the request's amounts."""
        groups = request.groups.values()
        return {p for group in groups for a in group.resources.items() for p in self.taking(*a)}

    def read(self, runner: Runner, request: Request) -> None:
        """Ask side by side about every part of the request."""
        questions: dict[object, Callable[[], object]] = {}
        for group in request.groups.values():
            questions |= {pair: partial(self.taking, *pair) for pair in group.resources.items()}
            for uuids in (*group.member_of, group.not_member_of):
                questions[uuids] = partial(self.in_any, uuids)
        questions |= {trait: partial(self.having, trait) for trait in traits_of(request)}
        runner.read("Asking the service", questions, lambda key: questions[key]())

    def _ask(self, key: tuple[object, ...], condition: Callable[[], RequestGroup]) -> Set[str]:
        if key not in self._answers:
            self._answers[key] = {found.uuid for found in self._api.providers.list(condition())}
        return self._answers[key]


def traits_of(request: Request) -> list[str]:
    traits = [*request.root_required, *request.root_forbidden]
    for group in request.groups.values():
        traits += [*group.required, *group.forbidden, *(t for some in group.any_of for t in some)]
    return list(dict.fromkeys(traits))


def classes_of(request: Request) -> list[str]:
    return list(dict.fromkeys(name for g in request.groups.values() for name in g.resources))


def unknown_names(api: Client, request: Request) -> dict[str, list[str]]:
    """Each name that the service doesn't know, with the closest that it does."""
    traits = [trait.lstrip("!") for trait in (*traits_of(request), DISABLED_TRAIT)]
    guesses = {}
    for names, known in (
        (classes_of(request), api.resource_classes.list()),
        (traits, api.traits.list()),
    ):
        for name in set(names).difference(known):
            prefixed = [found for found in known if found == f"CUSTOM_{name}"]
            guesses[name] = prefixed or difflib.get_close_matches(name, known, cutoff=0.75)
    return guesses
