"""The one way to a cloud's facts, which a live service and a snapshot both offer."""

import abc
import contextlib
import datetime
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from functools import cached_property, partial

from osc_placement.api import (
    BadRequest,
    Candidate,
    Consumer,
    InvalidInput,
    Provider,
    ProviderSummary,
    Request,
    RequestGroup,
    Share,
    UnsupportedVersion,
    Usage,
    Version,
)
from osc_placement.api.models import DISABLED_TRAIT, SHARING_TRAIT
from osc_placement.model import lookup
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.inventories import InventoryMap
from osc_placement.model.phrases import closest, either
from osc_placement.model.settings import Settings
from osc_placement.model.topology import Topology
from osc_placement.sources.parallel import Runner
from osc_placement.sources.selection import Selection, matching
from osc_placement.sources.summaries import Probe

#: By UUID.
States = Mapping[str, ProviderState]

#: A request that would make the service build more than this is not sent.
MOST_CANDIDATES_A_HOST = 20


class Source(abc.ABC):
    """Facts about one cloud, for one command. Providers go by UUID.

    A method whose name begins with ``read_`` or ``list_`` asks anew. The others remember.
    """

    #: What a message calls it.
    name: str
    version: Version
    #: Usage by class, of the providers that have been seen so far.
    known_usage: Mapping[str, Mapping[str, Usage]]
    #: The pools that each tree can draw on, by its root, as far as they have been read.
    links: Mapping[str, list[str]]
    #: The providers that turned out to be deleted.
    gone: Set[str] = frozenset()
    #: Whether an answer can be out of date.
    can_change = True
    #: The pools that are only supposed. Each is in whatever aggregate its host is in.
    stand_ins: Collection[str] = ()
    #: Whether a standard trait or class that it doesn't list is sure not to exist.
    knows_standard_names = True

    def __init__(
        self, runner: Runner, context: Context | None, read_settings: Callable[[], Settings]
    ) -> None:
        self.runner = runner
        #: The other services' side.
        self.context = context or Context()
        self._read_settings = read_settings
        self._answers: dict[tuple[object, ...], Set[str]] = {}
        self._unknown: set[str] = set()

    @property
    @abc.abstractmethod
    def hosts(self) -> Sequence[str]:
        """The roots that servers could run on: not pools, and not Neutron's segments."""

    @property
    @abc.abstractmethod
    def fleet(self) -> Fleet:
        """A live service's has the providers, but not their states. ``read_whole`` reads those."""

    @abc.abstractmethod
    def list_providers(self, filters: RequestGroup | None = None) -> Sequence[Provider]: ...
    @abc.abstractmethod
    def list_traits(self, prefix: str = "") -> frozenset[str]: ...
    @abc.abstractmethod
    def list_classes(self) -> frozenset[str]: ...

    # These four leave out a provider that is deleted meanwhile.
    @abc.abstractmethod
    def read_states(self, providers: Iterable[Provider]) -> dict[str, ProviderState]: ...
    @abc.abstractmethod
    def read_shares(self, uuids: Iterable[str]) -> dict[str, Mapping[str, Share]]: ...
    @abc.abstractmethod
    def read_consumers(self, uuids: Iterable[str]) -> dict[str, Consumer]: ...
    @abc.abstractmethod
    def read_summaries(
        self,
        uuids: Sequence[str],
        probe: Probe | None = None,
        *,
        classes: Sequence[str] = (),
        with_traits: bool = False,
    ) -> dict[str, ProviderSummary]:
        """``probe`` is an amount that their trees have room for. Only ``classes`` must show."""

    # One part of one provider. A deleted provider has nothing.
    @abc.abstractmethod
    def inventories(self, uuid: str) -> InventoryMap: ...
    @abc.abstractmethod
    def usages(self, uuid: str) -> Mapping[str, Usage]: ...
    @abc.abstractmethod
    def shares(self, uuid: str) -> Mapping[str, Share]: ...
    @abc.abstractmethod
    def traits(self, uuid: str) -> Collection[str]: ...
    @abc.abstractmethod
    def aggregates(self, uuid: str) -> Collection[str]: ...

    # A source that has everything at hand needs none of the following.

    def require(self, *versions: Version) -> None:  # noqa: B027
        """Refuse unless the service has these microversions."""

    def read_usage(self, classes: Iterable[str]) -> None:  # noqa: B027
        """Fill ``known_usage`` as far as a few bulk requests for these classes can."""

    def recall_inventories(self, uuids: Iterable[str], classes: Collection[str]) -> None:  # noqa: B027
        """Take from the cache what it has of these providers, before their inventories are read.

        The caller must look at no other custom classes than those among ``classes``.
        """

    def read_links(self, pools: Collection[str] = (), roots: Collection[str] = ()) -> None:  # noqa: B027
        """Complete ``links`` for these pools, and for these trees."""

    def read_links_for(self, request: Request, *, of_every_host: bool = True) -> None:  # noqa: B027
        """Link the pools that can supply it: to every host, or to those that may match."""

    def with_traits(self, states: States, names: Collection[str] | None = None) -> States:
        """The states with at least these of their traits, or with all."""
        return states

    def with_aggregates(self, states: States, uuids: Collection[str] | None = None) -> States:
        """The states with at least these of their aggregates, or with all."""
        return states

    def refuse_invalid(self, request: Request) -> None:
        """Refuse what the service would, though no question about one part of it would fail."""
        if fault := request.fault():
            raise InvalidInput(fault)

    def list_candidates(self, request: Request) -> Sequence[Candidate] | None:
        """The service's own answer, or None where there is no service to ask."""
        return None

    def read_clock(self) -> datetime.datetime:
        return datetime.datetime.now(datetime.UTC)

    def ignores_case(self) -> bool:
        """Whether two names that differ only in case clash."""
        return False

    @cached_property
    def providers(self) -> Sequence[Provider]:
        return self.list_providers()

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.providers, self.having(SHARING_TRAIT))

    @cached_property
    def settings(self) -> Settings:
        """Nova's options. A question that has no use for them never opens their files."""
        return self._read_settings()

    @cached_property
    def known_traits(self) -> frozenset[str]:
        return self.list_traits()

    def find(self, name_or_uuid: str) -> Provider:
        return self.topology.find(name_or_uuid)

    def select(self, selection: Selection) -> list[Provider]:
        """The selected providers, by name."""
        filtered = selection.filters != RequestGroup()
        chosen = self.list_providers(selection.filters) if filtered else self.providers
        if selection.named:
            wanted = {found.uuid for found in map(Topology(self.providers).find, selection.named)}
            chosen = [provider for provider in chosen if provider.uuid in wanted]
        if selection.among is not None:
            chosen = [provider for provider in chosen if provider.uuid in selection.among]
        chosen = sorted(matching(chosen, selection.patterns), key=lambda provider: provider.name)
        if selection.with_children:
            trees = Topology(self.providers)
            return [trees[uuid] for uuid in trees.with_descendants(p.uuid for p in chosen)]
        return chosen

    def in_zone(self, zone: str) -> frozenset[str]:
        """Nova says where its hypervisors are, and Placement where any other provider is."""
        aggregates = lookup.zone_aggregates(self.context, self.settings, zone)
        members = self.in_any(tuple(found.uuid for found in aggregates))
        known = self.context.hypervisors or {}
        # The providers play no part in this, and listing them would cost requests.
        novas_side = Fleet(Cloud(), self.context, self.settings)
        hypervisors = {uuid for uuid in known if novas_side.host(uuid).zone == zone}
        return frozenset(members - known.keys()) | hypervisors

    def reach(self, root: str) -> list[str]:
        """Every provider that a candidate on this tree may use."""
        return self.topology.trees[root] + self.links.get(root, [])

    def taking(self, name: str, amount: int) -> Set[str]:
        """The providers with room for one more such share, within their unit limits."""
        return self._ask((name, amount), lambda: RequestGroup({name: amount}))

    def having(self, trait: str) -> Set[str]:
        return self._ask((trait,), lambda: RequestGroup(required=(trait,)))

    def having_any(self, traits: Iterable[str]) -> Set[str]:
        return frozenset().union(*map(self.having, traits))

    def in_any(self, aggregates: tuple[str, ...]) -> Set[str]:
        return self._ask((aggregates,), lambda: RequestGroup(member_of=(aggregates,)))

    def marked(self, trait: str) -> Set[str]:
        """The providers that have a standard trait, which an old service may not know."""
        with contextlib.suppress(BadRequest, UnsupportedVersion, InvalidInput):
            return self.having(trait)
        return frozenset()

    def suppliers(self, request: Request) -> set[str]:
        """The providers that take any one of the request's amounts."""
        groups = request.groups.values()
        return {p for group in groups for a in group.resources.items() for p in self.taking(*a)}

    def read_conditions(self, request: Request) -> None:
        """Ask, side by side, which providers meet each single part of the request."""
        if not classes_of(request):
            raise InvalidInput("A request needs at least one resource.")
        self.refuse_invalid(request)
        questions: dict[object, Callable[[], object]] = {}
        for group in request.groups.values():
            questions |= {pair: partial(self.taking, *pair) for pair in group.resources.items()}
            for uuids in (*group.member_of, group.not_member_of):
                questions[uuids] = partial(self.in_any, uuids)
        questions |= {trait: partial(self.having, trait) for trait in traits_of(request)}
        if self.can_change:
            self._answers.clear()
        try:
            self.runner.read("Asking the service", questions, lambda key: questions[key]())
        except BadRequest as refusal:
            for name, guesses in self.unknown_names(request).items():
                if guesses and name in refusal.message:
                    refusal.message += f" Did you mean {either(guesses)}?"
            raise

    def unknown_names(self, request: Request) -> dict[str, list[str]]:
        """Each name that is not defined, with the closest that are. From now on nobody has it."""
        traits = [*traits_of(request), DISABLED_TRAIT]
        sides = (classes_of(request), self.list_classes()), (traits, self.list_traits())
        guesses = {name: guess(name, known) for names, known in sides for name in {*names} - known}
        self._unknown.update(guesses)
        return guesses

    def _ask(self, key: tuple[object, ...], condition: Callable[[], RequestGroup]) -> Set[str]:
        if not key[0] or key[0] in self._unknown:
            return frozenset()
        if key not in self._answers:
            self._answers[key] = {found.uuid for found in self.list_providers(condition())}
        return self._answers[key]


def guess(name: str, known: Collection[str]) -> list[str]:
    """The traits or classes that an unknown name may have been meant as."""
    return [f"CUSTOM_{name}"] if f"CUSTOM_{name}" in known else closest(name, known, most=3)


def traits_of(request: Request) -> list[str]:
    traits = [*request.root_required, *request.root_forbidden]
    for group in request.groups.values():
        traits += [*group.required, *group.forbidden, *(t for some in group.any_of for t in some)]
    return list(dict.fromkeys(traits))


def classes_of(request: Request) -> list[str]:
    return list(dict.fromkeys(name for g in request.groups.values() for name in g.resources))
