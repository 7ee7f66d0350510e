"""Who holds how much of a class: in bulk where summaries tell, and singly where they don't."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from osc_placement.api import Client, Inventory, Share, Usage
from osc_placement.api.errors import Gone
from osc_placement.questions.constraints import Constraint
from osc_placement.questions.facts import Facts
from osc_placement.questions.landscape import Landscape
from osc_placement.sources.summaries import COMMON_PROBE, summaries_for, usage_of

T = TypeVar("T")

_MOST_PROBES = 3
_FEW_ENOUGH_TO_READ = 6
_HALVINGS = 6


class Holdings:
    """A provider that has been deleted holds nothing."""

    def __init__(self, api: Client, land: Landscape, facts: Facts) -> None:
        self._api, self._land, self._facts = api, land, facts
        #: Usage by class, of the providers that have been seen.
        self.known: dict[str, dict[str, Usage]] = {}
        self.deleted: set[str] = set()
        self._surveyed = False
        self._inventories: dict[str, dict[str, Inventory]] = {}
        self._shares: dict[str, dict[str, Share]] = {}
        self._traits: dict[str, Collection[str]] = {}

    def read_summaries(self, classes: Iterable[str]) -> None:
        """Only the first call reads."""
        if self._surveyed:
            return
        self._surveyed = True
        known = (name for name in classes if not self._facts.is_unknown(name))
        probes = list(dict.fromkeys([*((name, 1) for name in known), COMMON_PROBE]))
        for probe in probes[:_MOST_PROBES]:
            if not self._land.providers.keys() <= self.known.keys():
                found = summaries_for(self._api, probe)
                self.known |= {uuid: dict(summary.resources) for uuid, summary in found.items()}
                self._traits |= {uuid: summary.traits for uuid, summary in found.items()}
        unseen = self._land.providers.keys() - self.known.keys()
        if len(unseen) <= _FEW_ENOUGH_TO_READ:
            for uuid in unseen:
                self.usages(uuid)

    def inventories(self, uuid: str) -> dict[str, Inventory]:
        if uuid not in self._inventories:
            self._inventories[uuid] = self._read(
                uuid, lambda: self._api.inventories.list(uuid).value
            )
        return self._inventories[uuid]

    def shares(self, uuid: str) -> dict[str, Share]:
        if uuid not in self._shares:
            self._shares[uuid] = self._read(
                uuid, lambda: self._api.allocations.on_provider(uuid).value
            )
        return self._shares[uuid]

    def traits(self, uuid: str) -> Collection[str]:
        if uuid not in self._traits:
            self._traits[uuid] = self._read(
                uuid, lambda: dict.fromkeys(self._api.provider_traits.list(uuid).value)
            )
        return self._traits[uuid]

    def reach(self, root: str) -> list[str]:
        """Every provider that the tree may use, with its pools that can't supply anything."""
        self._land.read_links_of(root)
        return self._land.reach(root)

    def cost_of(self, root: str) -> int:
        """About how many requests it takes to learn all that one tree holds."""
        unseen = [uuid for uuid in self._land.reach(root) if uuid not in self.known]
        links = 0 if self._land.knows_links_of(root) else len(self._land.trees[root]) + 1
        return 2 * len(unseen) + links + (root not in self._traits)

    def usages(self, uuid: str) -> dict[str, Usage]:
        if uuid not in self.known:
            inventories = self.inventories(uuid)
            shares = self.shares(uuid).values() if inventories else ()
            used = {name: sum(s.resources.get(name, 0) for s in shares) for name in inventories}
            self.known[uuid] = usage_of(inventories, used)
        return self.known[uuid]

    def largest_amounts(self, constraint: Constraint, hosts: Sequence[str]) -> dict[str, int]:
        """An amount short of the constraint's that each host is seen to take.

        Summaries don't show unit limits. Halving finds the hosts that they hinder least.
        """
        taken: dict[str, int] = {}
        low, high = 0, constraint.amount
        for _ in range(_HALVINGS):
            if (middle := (low + high) // 2) == low:
                break
            takers = self._facts.taking(constraint.names[0], middle)
            able = [root for root in hosts if not takers.isdisjoint(self._land.reach(root))]
            taken |= dict.fromkeys(able, middle)
            low, high = (middle, high) if able else (low, middle)
        return taken

    def _read(self, uuid: str, read: Callable[[], dict[str, T]]) -> dict[str, T]:
        try:
            return read()
        except Gone:
            self.deleted.add(uuid)
            return {}
