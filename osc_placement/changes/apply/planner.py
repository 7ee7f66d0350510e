"""Plans an apply. If it stops at any step, planning it again does the rest."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from osc_placement.api import Edit, InvalidInput
from osc_placement.changes import names, nova
from osc_placement.changes.apply.consumers import ConsumerPlan
from osc_placement.changes.apply.doubts import find_doubts
from osc_placement.changes.apply.inventories import InventoryWork, fence, set_step
from osc_placement.changes.apply.providers import ProviderPlan
from osc_placement.changes.apply.reading import read_concerned
from osc_placement.changes.apply.wanted import Options, wanted_set
from osc_placement.changes.parts import AGGREGATES, TRAITS, ProviderPart, ProviderWriter
from osc_placement.changes.plan import Change, Plan, Step, Subject, Task
from osc_placement.model import widening
from osc_placement.model.cloud import ProviderState
from osc_placement.model.inventories import over_capacity
from osc_placement.model.ownership import is_nova_host
from osc_placement.model.phrases import some_of, suggestion
from osc_placement.snapshots.document import Document
from osc_placement.sources.source import Source


def check_options(document: Document, options: Options) -> None:
    is_undo = f"{document.text.name} is an undo file, which lists only what a command changed"
    if options.prune and document.is_guarded:
        raise InvalidInput(f"{is_undo}: --prune would delete all else.")
    if options.merge and document.is_guarded:
        raise InvalidInput(f"{is_undo}: --merge would keep what that added.")


def plan_apply(source: Source, document: Document, options: Options) -> Plan:
    """The changes that make the source's cloud agree with the file."""
    return _Planner(source, document, options).plan()


class _Planner:
    """Plans providers, their parts, consumers and names, in an order that the service accepts."""

    def __init__(self, source: Source, document: Document, options: Options) -> None:
        cloud, overlay, skipped = read_concerned(source, document, options)
        self._source, self._cloud, self._overlay, self._options = source, cloud, overlay, options
        self._plan = Plan(skipped)
        self._names = {Subject.TRAIT: cloud.traits, Subject.RESOURCE_CLASS: cloud.resource_classes}
        self._leftovers = widening.on_record(cloud.traits)
        #: The providers that stay and may be written to. A new one begins empty.
        self._now = {
            uuid: cloud.states.get(uuid) or ProviderState(provider, generation=provider.generation)
            for uuid, provider in sorted(overlay.final.items(), key=lambda item: item[1].name)
            if uuid in cloud.states or uuid not in overlay.now
        }
        self._writer = {
            uuid: ProviderWriter(uuid, now.generation) for uuid, now in self._now.items()
        }
        self._work = {
            uuid: InventoryWork(
                overlay,
                self._writer[uuid],
                now.inventories,
                self._leftovers.get(uuid, ()),
                merge=options.merge,
            )
            for uuid, now in self._now.items()
        }
        self._final = {uuid: self._final_state(uuid) for uuid in self._now}
        self._providers = ProviderPlan(self._plan, overlay, cloud, source)
        self._definitions: dict[tuple[Subject, str], Step] = {}
        #: Each provider's inventory steps, in order.
        self._inventory_steps: dict[str, list[Step]] = defaultdict(list)

    def plan(self) -> Plan:
        plan, overlay = self._plan, self._overlay
        self._add_definitions()
        inventories = {uuid: work.final for uuid, work in self._work.items()}
        consumers = ConsumerPlan(
            overlay, self._cloud, inventories, self._options, self._source.version
        )
        plan.obstacles += consumers.obstacles
        self._providers.add_building({u: s for u, s in self._final.items() if u not in overlay.now})
        # Traits before inventories, so that a new host that is disabled is never open to claims.
        self._add_sets(TRAITS)
        self._add_sets(AGGREGATES)
        narrowings, closings = self._add_openings(consumers)
        self._providers.add_namings()
        self._add_consumers(consumers)
        plan.add_stage("Narrowing inventories", narrowings)
        plan.add_stage("Removing inventories", closings)
        self._providers.add_deletions()
        self._add_name_deletions()
        self._judge_usage(consumers.usage)
        changes = {uuid: Edit(now, self._final[uuid]) for uuid, now in self._now.items()}
        # What --prune deletes is asked about by itself.
        writes = [write.planned for write in consumers.tasks.values() if write and write.entry]
        plan.doubts += find_doubts(overlay, changes, writes)
        # An undo goes back to the values that nova-compute had let stand.
        if not overlay.document.is_undo:
            managed = {u for u, now in self._now.items() if is_nova_host(now.traits)}
            plan.warnings += nova.undo_warnings(plan.tasks, overlay.final, managed)
        return plan

    def _final_state(self, uuid: str) -> ProviderState:
        now = self._now[uuid]
        return replace(
            now,
            provider=self._overlay.final[uuid],
            inventories=self._work[uuid].final,
            traits=self._wanted_set(uuid, TRAITS.key, now.traits),
            aggregates=self._wanted_set(uuid, AGGREGATES.key, now.aggregates),
        )

    def _wanted_set(self, uuid: str, key: str, now: frozenset[str]) -> frozenset[str]:
        return wanted_set(self._overlay.listed.get(uuid), key, now, self._options.merge)

    def _add_definitions(self) -> None:
        missing = set()
        for word, name, place in self._overlay.document.mentioned_names():
            known = self._names[kind := Subject(word)]
            if name in known:
                continue
            if names.is_custom(name):
                missing.add((kind, name))
            elif self._source.knows_standard_names:
                hint = suggestion(name, known) or "; one of your own must begin with CUSTOM_"
                why = f"the service has no {kind.replace('_', ' ')} {name}{hint}"
                raise self._overlay.refusal(place, why)
        self._definitions = {key: names.definition(self._plan, *key) for key in sorted(missing)}
        steps = self._definitions.values()
        self._plan.add_stage("Defining traits", (s for s in steps if s.task.kind is Subject.TRAIT))
        # One at a time: on MySQL, of two that draw the same ID, one is dropped without a word.
        for step in steps:
            if step.task.kind is Subject.RESOURCE_CLASS:
                self._plan.add_stage("Defining resource classes", [step])

    def _add_sets(self, part: ProviderPart[frozenset[str]]) -> None:
        steps = []
        for uuid, now in self._now.items():
            planned = Edit(getattr(now, part.key), getattr(self._final[uuid], part.key))
            if planned.changed:
                task = self._task(uuid, part.compare(planned.before, planned.after))
                needs = self._needs(uuid, Subject.TRAIT, planned.after)
                change = functools.partial(self._wanted_set, uuid, part.key)
                steps.append(set_step(task, self._writer[uuid], part, planned, change, needs))
        self._plan.add_stage(f"Writing {part.key}", steps)

    def _add_openings(self, consumers: ConsumerPlan) -> tuple[list[Step], list[Step]]:
        """Returns the steps that must wait for the consumers."""
        openings, narrowings, closings = [], [], []
        for uuid, work in self._work.items():
            work.allow_for(consumers.demands.get(uuid, {}), self._now[uuid].usage)
            if not ((changes := work.changes) or work.widenings):
                continue
            task = self._task(uuid, changes)
            needs = self._needs(uuid, Subject.RESOURCE_CLASS, work.final)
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

    def _add_consumers(self, consumers: ConsumerPlan) -> None:
        deletions, writes = [], []
        for task, write in consumers.tasks.items():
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
        plan, document = self._plan, self._overlay.document
        steps, fences = [], []
        for uuid, leftovers in self._leftovers.items():
            needs = self._inventory_steps[uuid]
            steps += [names.deletion(plan, Subject.TRAIT, left.record, needs) for left in leftovers]
            if not needs:
                needs.append(Step(steps[-1].task, functools.partial(fence, uuid, leftovers)))
                fences += needs
        plan.add_stage("Narrowing inventories", fences)
        if steps:
            plan.warnings.append(
                "an earlier apply was cut short, and may have left the inventory of "
                f"{some_of(map(self._overlay.name, self._leftovers))} widened; apply narrows it"
            )
        if self._options.prune:
            kept = {(Subject(kind), name) for kind, name, _ in document.mentioned_names()}
            for state in self._final.values():
                kept.update((Subject.TRAIT, name) for name in state.traits)
                kept.update((Subject.RESOURCE_CLASS, name) for name in state.inventories)
            sections = {
                Subject.RESOURCE_CLASS: document.resource_classes,
                Subject.TRAIT: document.traits,
            }
            steps += [
                names.deletion(plan, kind, name)
                for kind, section in sections.items()
                if section is not None
                for name in sorted(self._names[kind])
                if names.is_custom(name)
                and (kind, name) not in kept
                and not widening.is_record(name)
            ]
        defined = {
            Subject.RESOURCE_CLASS: document.new_resource_classes,
            Subject.TRAIT: document.new_traits,
        }
        steps += [
            names.deletion(plan, kind, name, if_unused=True)
            for kind in defined
            for name in sorted(defined[kind].intersection(self._names[kind]))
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
        for uuid, provider in self._overlay.doomed.items():
            if any(used > 0 for used in usage[uuid].values()):
                why = f"--prune would delete {provider.name}, which is in use; {way_out}"
                plan.obstacles.append(why)
        over_full = []
        for uuid, final in self._final.items():
            now, used, name = self._now[uuid], usage[uuid], final.provider.name
            if dropped := [key for key in used if used[key] > 0 and key not in final.inventories]:
                why = f"{some_of(dropped)} of {name} is in use, so it cannot go; {way_out}"
                plan.obstacles.append(why)
            excess = over_capacity(final.inventories, used)
            if excess and excess != over_capacity(now.inventories, now.usage):
                over_full.append(f"{name} ({'; '.join(excess)})")
        if over_full:
            plan.warnings.append(f"this leaves usage above capacity on {some_of(over_full)}")

    def _task(self, uuid: str, changes: Sequence[Change]) -> Task:
        """All that a new provider gets belongs to its creation."""
        if creation := self._providers.creations.get(uuid):
            return creation.task
        return self._plan.add_task(Task(Subject.PROVIDER, self._overlay.name(uuid), changes, uuid))

    def _needs(self, uuid: str, kind: Subject, used: Iterable[str]) -> list[Step]:
        steps = [self._definitions.get((kind, name)) for name in used]
        return list(filter(None, [self._providers.creations.get(uuid), *steps]))
