"""Plans the same edit for many providers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from osc_placement.api import Client, Edit, InvalidInput, PlacementError, Provider, Since
from osc_placement.api.identifiers import canonical
from osc_placement.changes import names, nova
from osc_placement.changes.parts import (
    AGGREGATES,
    INVENTORIES,
    TRAITS,
    ProviderPart,
    ProviderWriter,
)
from osc_placement.changes.plan import Change, Plan, Skip, Step, Subject, Task
from osc_placement.model.inventories import (
    InventoryMap,
    amended,
    over_capacity,
    refuse_invalid,
    refuse_unknown_classes,
)
from osc_placement.model.ownership import COMPUTE_TRAIT, ONE_TIME_USE_TRAIT
from osc_placement.model.phrases import some_of, suggestion
from osc_placement.sources.live import LiveSource

T = TypeVar("T")
Members = frozenset[str]


class EditPlanner:
    """Plans one edit of ``providers``."""

    def __init__(self, source: LiveSource, providers: Sequence[Provider]) -> None:
        self._source, self._api, self._runner = source, source.api, source.runner
        self._providers = providers
        self._plan = Plan()

    def add_traits(self, traits: Members, *, create: bool) -> Plan:
        known = self._api.traits.list()
        missing = sorted(traits.difference(known))
        for name in missing:
            if not names.is_custom(name):
                hint = suggestion(name, known) or "; one of your own must begin with CUSTOM_"
                raise InvalidInput(f"No such trait {name}{hint}.")
            if not create:
                hint = suggestion(name, known)
                raise InvalidInput(f"No such trait {name}{hint}; --create defines it.")
        definitions = [names.definition(self._plan, Subject.TRAIT, name) for name in missing]
        self._plan.add_stage("Defining traits", definitions)
        return self._edit(TRAITS, lambda _, now: now | traits, needs=definitions)

    def remove_traits(self, traits: Members) -> Plan:
        known = self._api.traits.list()
        for name in sorted(traits.difference(known)):
            self._plan.warnings.append(f"there is no trait {name}{suggestion(name, known)}")
        return self._edit(TRAITS, lambda _, now: now - traits)

    def add_aggregates(self, aggregates: Members) -> Plan:
        return self._edit_aggregates(aggregates, lambda now: now | aggregates)

    def remove_aggregates(self, aggregates: Members) -> Plan:
        return self._edit_aggregates(aggregates, lambda now: now - aggregates)

    def _edit_aggregates(self, given: Members, change: Callable[[Members], Members]) -> Plan:
        uuids = set(map(canonical, given))
        namesakes: set[str] = set()

        def noting_spellings(_: Task, now: Members) -> Members:
            namesakes.update(held for held in now - given if canonical(held) in uuids)
            return change(now)

        plan = self._edit(AGGREGATES, noting_spellings)
        if namesakes:
            plan.warnings.append(
                f"a provider is in {some_of(namesakes)}; to Placement your spelling of that UUID "
                "is another aggregate"
            )
        return plan

    def update_inventories(self, given: Mapping[str, Mapping[str, float]], *, force: bool) -> Plan:
        refuse_unknown_classes(given, names.known_classes(self._api))

        def change(task: Task, now: InventoryMap) -> InventoryMap:
            lacking = [name for name in given if name not in now and "total" not in given[name]]
            task.note = f"no {', '.join(lacking)} inventory" if lacking else ""
            if len(lacking) == len(given):
                raise Skip(task.note)
            new = {name: amended(now.get(name), given[name]) for name in given.keys() - lacking}
            refuse_invalid(
                self._api.version, {n: new[n] for n in sorted(new) if new[n] != now.get(n)}
            )
            if self._frees_a_device(task, now, new):
                if not force and any(self._api.usages.of_provider(task.uuid or "").value.values()):
                    raise Skip("a one-time-use device in use; --force frees it unwiped")
                freed.add(task.name)
            if excess := self._pushed_over(task, now, new):
                if not force:
                    raise InvalidInput(f"Refused without --force: {excess}.")
                task.note = "; ".join(filter(None, (task.note, excess)))
                forced.add(task.name)
            if any(not found.allows(found.round_up(1)) for found in new.values()):
                unusable.add(task.name)
            return {**now, **new}

        forced: set[str] = set()
        unusable: set[str] = set()
        freed: set[str] = set()
        plan = self._edit(INVENTORIES, change)
        if forced:
            plan.warnings.append(f"this leaves usage above capacity on {some_of(forced)}")
        if freed:
            plan.warnings.append(
                f"this offers the one-time-use device {some_of(freed)} again, wiped or not"
            )
        if unusable:
            plan.warnings.append(f"no amount meets the unit limits on {some_of(unusable)}")
        return plan

    def _frees_a_device(self, task: Task, old: InventoryMap, new: InventoryMap) -> bool:
        """Only its reservation keeps a one-time-use device from the next tenant."""
        held_back = (name for name in new if name in old and old[name].reserved >= old[name].total)
        if not any(new[name].capacity > 0 for name in held_back):
            return False
        api = self._api.at(max(self._api.version, Since.TRAITS))
        return ONE_TIME_USE_TRAIT in api.provider_traits.list(task.uuid or "").value

    def _pushed_over(self, task: Task, old: InventoryMap, new: InventoryMap) -> str:
        """Usage is read after the inventory, so a claim that it misses fails our write's guard."""
        shrunk = {
            name: new[name]
            for name in sorted(new)
            if name in old and new[name].capacity < old[name].capacity
        }
        usages = self._api.usages.of_provider(task.uuid or "").value if shrunk else {}
        return "; ".join(over_capacity(shrunk, usages))

    def _edit(
        self, part: ProviderPart[T], change: Callable[[Task, T], T], needs: Collection[Step] = ()
    ) -> Plan:
        def foresee(task: Task) -> Step | None:
            try:
                return self._step(task, part, lambda now: change(task, now), [*needs])
            except PlacementError as error:
                task.error = error
                return None

        plan = self._plan
        tasks = [
            plan.add_task(Task(Subject.PROVIDER, p.name, uuid=p.uuid)) for p in self._providers
        ]
        steps = self._runner.read(f"Reading {part.key}", tasks, foresee).values()
        plan.add_stage(f"Writing {part.key}", filter(None, steps))
        if any(steps) and part is not AGGREGATES:
            by_uuid = {provider.uuid: provider for provider in self._providers}
            plan.warnings += nova.undo_warnings(tasks, by_uuid, self._source.marked(COMPUTE_TRAIT))
        return plan

    def _step(
        self, task: Task, part: ProviderPart[T], change: Callable[[T], T], needs: Sequence[Step]
    ) -> Step | None:
        stored = part.read(self._api, task.uuid or "")
        planned = Edit(stored.value, change(stored.value))
        task.changes = part.compare(planned.before, planned.after)
        writer = ProviderWriter(task.uuid or "", stored.generation)

        def write(api: Client) -> list[Change]:
            done = writer.edit(api, part, planned, change)
            return part.compare(done.before, done.after)

        return Step(task, write, needs) if planned.changed else None
