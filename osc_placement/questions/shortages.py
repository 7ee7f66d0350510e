"""Why a host does not take an amount of a class.

The service only says that it does not. Bulk answers about usage settle the cause for most
providers, and the inventories of the others are read one by one, unless the cache has them.
"""

import enum
import functools
from collections.abc import Iterable
from typing import NamedTuple

from osc_placement.questions.constraints import Constraint
from osc_placement.sources.source import Source


class ShortageCause(enum.IntEnum):
    """What keeps one provider from taking an amount. Of several, a host gets the first listed."""

    FULL = enum.auto()
    #: Wholly reserved while a server has it, as a deployed node is.
    IN_USE = enum.auto()
    #: Even when it is empty.
    TOO_SMALL = enum.auto()
    UNIT_LIMITS = enum.auto()
    RESERVED = enum.auto()
    NO_INVENTORY = enum.auto()


class Shortage(NamedTuple):
    """A host's cause, and those of its providers and pools that have that cause."""

    cause: ShortageCause
    providers: list[str]


class Shortages:
    """Judges hosts that are known not to take an amount. ``classes`` are those of the request."""

    def __init__(self, source: Source, classes: Iterable[str]) -> None:
        self._source, self._classes = source, list(classes)
        self._causes: dict[tuple[str, int], dict[str, ShortageCause]] = {}
        self._read_usage = functools.cache(lambda: source.read_usage(self._classes))

    def link_pools(self, wanted: Constraint) -> None:
        """Read what bulk answers tell, and find the hosts of each pool that has too little."""
        self._read_usage()
        source = self._source
        pools = source.topology.pools - source.taking(wanted.names[0], wanted.amount)
        causes = self._judge(wanted, sorted(pools))
        source.read_links(
            [pool for pool in pools if causes[pool] is not ShortageCause.NO_INVENTORY]
        )

    def on(self, wanted: Constraint, roots: Iterable[str]) -> dict[str, Shortage]:
        """The trees must be linked to their pools by now."""
        reaches = {root: self._source.reach(root) for root in roots}
        causes = self._judge(wanted, (uuid for reach in reaches.values() for uuid in reach))
        first = {root: min(causes[uuid] for uuid in reach) for root, reach in reaches.items()}
        return {
            root: Shortage(cause, [uuid for uuid in reaches[root] if causes[uuid] is cause])
            for root, cause in first.items()
        }

    def recall_inventories(self, uuids: Iterable[str]) -> None:
        """Call it before reading their inventories, so that the cache can spare the requests."""
        self._source.recall_inventories(uuids, self._classes)

    def is_full(self, wanted: Constraint, root: str) -> bool:
        may_be_full = any(self._may_be_full(wanted, uuid) for uuid in self._source.reach(root))
        return may_be_full and self.on(wanted, [root])[root].cause is ShortageCause.FULL

    def _may_be_full(self, wanted: Constraint, uuid: str) -> bool:
        """By the bulk answers alone, so that it takes no request."""
        if (usages := self._source.known_usage.get(uuid)) is None:
            return True
        usage = usages.get(wanted.names[0])
        return usage is not None and usage.capacity >= wanted.amount

    def _judge(self, wanted: Constraint, uuids: Iterable[str]) -> dict[str, ShortageCause]:
        name, amount = wanted.names[0], wanted.amount
        causes = self._causes.setdefault((name, amount), {})
        unclear: dict[str, None] = {}
        for uuid in (uuid for uuid in uuids if uuid not in causes):
            usages = self._source.known_usage.get(uuid)
            if usages is not None and name not in usages:
                causes[uuid] = ShortageCause.NO_INVENTORY
            elif usages is not None and usages[name].free > amount:
                causes[uuid] = ShortageCause.UNIT_LIMITS
            else:
                unclear[uuid] = None
        self.recall_inventories(unclear)
        read = functools.partial(self._read_cause, name, amount)
        causes |= self._source.runner.read("Reading inventories", unclear, read)
        return causes

    def _read_cause(self, name: str, amount: int, uuid: str) -> ShortageCause:
        if (inventory := self._source.inventories(uuid).get(name)) is None:
            return ShortageCause.NO_INVENTORY
        if inventory.reserved >= inventory.total:
            usage = self._source.usages(uuid).get(name)
            is_in_use = usage is not None and usage.used >= inventory.total
            return ShortageCause.IN_USE if is_in_use else ShortageCause.RESERVED
        # Freeing room is no use while a unit limit stands in the way.
        if not inventory.allows(amount):
            return ShortageCause.UNIT_LIMITS
        return ShortageCause.TOO_SMALL if inventory.capacity < amount else ShortageCause.FULL
