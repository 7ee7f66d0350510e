"""Puts the parts of an apply in order. Each prefix of it can be planned again, and converges."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from osc_placement.api import Edit, InvalidInput
from osc_placement.changes import checks as checks
from osc_placement.changes import names, nova
from osc_placement.changes.apply.consumers import Holdings
from osc_placement.changes.apply.doubts import find_doubts
from osc_placement.changes.apply.inventories import InventoryWork, fence, set_step
from osc_placement.changes.apply.present import Present
from osc_placement.changes.apply.providers import Structure
from osc_placement.changes.apply.wishes import Options, mentioned_names, wanted_set
from osc_placement.changes.parts import AGGREGATES, TRAITS, Part, Tracked
from osc_placement.changes.plan import Change, Kind, Plan, Step, Task
from osc_placement.model import widening
from osc_placement.model.cloud import ProviderState
from osc_placement.model.ownership import COMPUTE_TRAIT
from osc_placement.model.phrases import some_of, suggestion
from osc_placement.snapshots.document import Document


def check_options(document: Document, options: Options) -> None:
    is_undo = f"{document.source.name} is an undo file, which lists only what a command changed"
    if options.prune and document.is_guarded:
        raise InvalidInput(f"{is_undo}: --prune would delete all else.")
    if options.merge and document.is_guarded:
        raise InvalidInput(f"{is_undo}: --merge would keep what that added.")


def plan_apply(present: Present, options: Options) -> Plan:
    return _Planner(present, options).plan()


class _Planner:
    def __init__(self, present: Present, options: Options) -> None:
        self._present, self._options = present, options
        self._layout = layout = present.layout
        self._plan = Plan(list(present.skipped))
        self._leftovers = widening.on_record(present.names[Kind.TRAIT])
        blank = functools.partial(
            ProviderState, inventories={}, traits=frozenset(), aggregates=frozenset(), shares={}
        )
        #: The providers that stay and may be written to. A new one begins empty.
        self._now = {
            uuid: present.states.get(uuid) or blank(provider, generation=provider.generation)
            for uuid, provider in sorted(layout.final.items(), key=lambda item: item[1].name)
            if uuid in present.states or uuid not in layout.now
        }
        self._tracked = {uuid: Tracked(uuid, now.generation) for uuid, now in self._now.items()}
        self._work = {
            uuid: InventoryWork(
                layout,
                self._tracked[uuid],
                now.inventories,
                self._leftovers.get(uuid, ()),
                merge=options.merge,
            )
            for uuid, now in self._now.items()
        }
        self._final = {uuid: self._final_state(uuid) for uuid in self._now}
        self._structure = Structure(self._plan, present)
        self._definitions: dict[tuple[Kind, str], Step] = {}
        #: Each provider's inventory steps, in order.
        self._inventory_steps: dict[str, list[Step]] = defaultdict(list)

    def plan(self) -> Plan:
        plan, layout = self._plan, self._layout
        self._add_definitions()
        inventories = {uuid: work.final for uuid, work in self._work.items()}
        holdings = Holdings(self._present, inventories, self._options)
        plan.obstacles += holdings.obstacles
        self._structure.add_building({u: s for u, s in self._final.items() if u not in layout.now})
        # Traits before inventories, so that a new host that is disabled is never open to claims.
        self._add_sets(TRAITS)
        self._add_sets(AGGREGATES)
        narrowings, closings = self._add_openings(holdings)
        self._structure.add_namings()
        self._add_consumers(holdings)
        plan.add_stage("Narrowing inventories", narrowings)
        plan.add_stage("Removing inventories", closings)
        self._structure.add_deletions()
        self._add_name_deletions()
        self._judge_usage(holdings.usage)
        changes = {uuid: Edit(now, self._final[uuid]) for uuid, now in self._now.items()}
        # What --prune deletes is asked about by itself.
        writes = [write.planned for write in holdings.tasks.values() if write and write.wish]
        plan.doubts += find_doubts(layout, changes, writes)
        # An undo goes back to the values that nova-compute had let stand.
        if not layout.document.is_undo:
            managed = {u for u, now in self._now.items() if COMPUTE_TRAIT in now.traits}
            plan.warnings += nova.undo_warnings(plan.tasks, layout.final, managed)
        return plan

    def _final_state(self, uuid: str) -> ProviderState:
        now = self._now[uuid]
        return replace(
            now,
            provider=self._layout.final[uuid],
            inventories=self._work[uuid].final,
            traits=self._wanted_set(uuid, TRAITS.key, now.traits),
            aggregates=self._wanted_set(uuid, AGGREGATES.key, now.aggregates),
        )

    def _wanted_set(self, uuid: str, key: str, now: frozenset[str]) -> frozenset[str]:
        return wanted_set(self._layout, uuid, key, now, merge=self._options.merge)

    def _add_definitions(self) -> None:
        missing = set()
        for kind, name, place in mentioned_names(self._layout.document):
            known = self._present.names[kind]
            if name in known:
                continue
            if names.is_custom(name):
                missing.add((kind, name))
            elif self._present.knows_standard_names:
                hint = suggestion(name, known) or "; one of your own must begin with CUSTOM_"
                why = f"the service has no {kind.replace('_', ' ')} {name}{hint}"
                raise self._layout.refusal(place, why)
        self._definitions = {key: names.definition(self._plan, *key) for key in sorted(missing)}
        steps = self._definitions.values()
        self._plan.add_stage("Defining traits", (s for s in steps if s.task.kind is Kind.TRAIT))
        # One at a time: on MySQL, of two that draw the same ID, one is dropped without a word.
        for step in steps:
            if step.task.kind is Kind.RESOURCE_CLASS:
                self._plan.add_stage("Defining resource classes", [step])

    def _add_sets(self, part: Part[frozenset[str]]) -> None:
        steps = []
        for uuid, now in self._now.items():
            planned = Edit(getattr(now, part.key), getattr(self._final[uuid], part.key))
            if planned.changed:
                task = self._task(uuid, part.compare(planned.before, planned.after))
                needs = self._needs(uuid, Kind.TRAIT, planned.after)
                change = functools.partial(self._wanted_set, uuid, part.key)
                steps.append(set_step(task, self._tracked[uuid], part, planned, change, needs))
        self._plan.add_stage(f"Writing {part.key}", steps)

    def _add_openings(self, holdings: Holdings) -> tuple[list[Step], list[Step]]:
        """Returns the steps that must wait for the consumers."""
        openings, narrowings, closings = [], [], []
        for uuid, work in self._work.items():
            work.allow_for(holdings.demands.get(uuid, {}), self._now[uuid].usage)
            if not ((changes := work.changes) or work.widenings):
                continue
            task = self._task(uuid, changes)
            needs = self._needs(uuid, Kind.RESOURCE_CLASS, work.final)
            opening = work.opening(self._plan, task, needs)
            openings.append(opening)
            self._inventory_steps[uuid].append(opening)
            if narrowing := work.narrowing(task, opening):
                narrowings.append(narrowing)
                self._inventory_steps[uuid].append(narrowing)
            if closing := work.closing(task, opening):
                closings.append(closing)
        self._plan.add_stage("Writing inventories", openings)
        if narrowings:
            self._plan.warnings.append(
                f"the inventory of {some_of(step.task.name for step in narrowings)} must be "
                "widened while allocations are written; a run that is cut short may leave it "
                "widened, until apply is run again"
            )
        return narrowings, closings

    def _add_consumers(self, holdings: Holdings) -> None:
        deletions, writes = [], []
        for task, write in holdings.tasks.items():
            self._plan.add_task(task)
            if write is None:
                continue
            if held := write.planned.after.allocations:
                needs = [step for uuid in held for step in self._inventory_steps[uuid][:1]]
                writes.append(Step(task, write, needs))
            else:
                deletions.append(Step(task, write))
        self._plan.add_stage("Deleting consumers", deletions)
        self._plan.add_stage("Writing consumers", writes)

    def _add_name_deletions(self) -> None:
        plan, document = self._plan, self._layout.document
        steps, fences = [], []
        for uuid, leftovers in self._leftovers.items():
            needs = self._inventory_steps[uuid]
            steps += [names.deletion(plan, Kind.TRAIT, left.record, needs) for left in leftovers]
            if not needs:
                needs.append(Step(steps[-1].task, functools.partial(fence, uuid, leftovers)))
                fences += needs
        plan.add_stage("Narrowing inventories", fences)
        if steps:
            plan.warnings.append(
                "an earlier apply was cut short, and may have left the inventory of "
                f"{some_of(map(self._layout.name, self._leftovers))} widened; apply narrows it"
            )
        if self._options.prune:
            kept = {(kind, name) for kind, name, _ in mentioned_names(document)}
            for state in self._final.values():
                kept.update((Kind.TRAIT, name) for name in state.traits)
                kept.update((Kind.RESOURCE_CLASS, name) for name in state.inventories)
            sections = {Kind.RESOURCE_CLASS: document.resource_classes, Kind.TRAIT: document.traits}
            steps += [
                names.deletion(plan, kind, name)
                for kind, section in sections.items()
                if section is not None
                for name in sorted(self._present.names[kind])
                if names.is_custom(name)
                and (kind, name) not in kept
                and not widening.is_record(name)
            ]
        defined = {
            Kind.RESOURCE_CLASS: document.new_resource_classes,
            Kind.TRAIT: document.new_traits,
        }
        steps += [
            names.deletion(plan, kind, name, if_unused=True)
            for kind in defined
            for name in sorted(defined[kind].intersection(self._present.names[kind]))
        ]
        plan.add_stage("Deleting names", steps)

    def _judge_usage(self, usage: Mapping[str, Mapping[str, int]]) -> None:
        """By what will be held once the consumers are written."""
        plan = self._plan
        way_out = (
            "the file must move or drop those consumers"
            if self._options.allocations
            else "only --allocations touches consumers"
        )
        for uuid, provider in self._layout.doomed.items():
            if any(used > 0 for used in usage[uuid].values()):
                why = f"--prune would delete {provider.name}, which is in use; {way_out}"
                plan.obstacles.append(why)
        over_full = []
        for uuid, final in self._final.items():
            now, used, name = self._now[uuid], usage[uuid], final.provider.name
            if dropped := [key for key in used if used[key] > 0 and key not in final.inventories]:
                why = f"{some_of(dropped)} of {name} is in use, so it cannot go; {way_out}"
                plan.obstacles.append(why)
            excess = checks.over_capacity(final.inventories, used)
            if excess and excess != checks.over_capacity(now.inventories, now.usage):
                over_full.append(f"{name} ({'; '.join(excess)})")
        if over_full:
            plan.warnings.append(f"this leaves usage above capacity on {some_of(over_full)}")

    def _task(self, uuid: str, changes: Sequence[Change]) -> Task:
        """All that a new provider gets belongs to its creation."""
        if creation := self._structure.creations.get(uuid):
            return creation.task
        return self._plan.add_task(Task(Kind.PROVIDER, self._layout.name(uuid), changes, uuid))

    def _needs(self, uuid: str, kind: Kind, used: Iterable[str]) -> list[Step]:
        steps = [self._definitions.get((kind, name)) for name in used]
        return list(filter(None, [self._structure.creations.get(uuid), *steps]))
