"""Plans which providers exist, what they are called and where they hang."""

import contextlib
import functools
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from osc_placement.api import Client, Edit, PlacementError, Provider, Since
from osc_placement.api.errors import Gone
from osc_placement.changes.apply.undoing import parking_name, restoring_name
from osc_placement.changes.apply.wanted import CHANGED_SINCE
from osc_placement.changes.plan import Change, Overtaken, Plan, Skip, Step, Subject, Task
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.snapshots.overlay import Overlay
from osc_placement.snapshots.writing import provider_entry
from osc_placement.sources.live import read_state
from osc_placement.sources.source import Source


class ProviderPlan:
    """Adds the steps that create, rename, move and delete providers to a plan."""

    def __init__(self, plan: Plan, overlay: Overlay, cloud: Cloud, source: Source) -> None:
        self._plan, self._overlay, self._cloud, self._source = plan, overlay, cloud, source
        self._final = sorted(
            (overlay.final[uuid] for uuid in overlay.listed),
            key=lambda provider: (overlay.final.depths[provider.uuid], provider.name),
        )
        #: The step that makes each new provider.
        self.creations: dict[str, Step] = {}
        #: The providers that an undo puts back. They get their names last.
        self._restored = {
            uuid
            for uuid, listed in overlay.listed.items()
            if overlay.document.is_undo and listed.uuid and not listed.only_if
        }
        self._namings: list[Step] = []
        self._deletions = {uuid: self._deletion_task(uuid) for uuid in overlay.doomed}

    def add_building(self, new: Mapping[str, ProviderState]) -> None:
        """Names are freed, then taken; providers are made, then moved. ``new`` is how they end."""
        now = self._overlay.now
        renamed = [p for p in self._final if p.uuid in now and p.name != now[p.uuid].name]
        takers = [*renamed, *(state.provider for state in new.values())]
        self._refuse_clashes(takers)
        tasks = {p.uuid: self._task(p, Change("name", now[p.uuid].name, p.name)) for p in renamed}
        parkings = self._add_parkings(takers, {**tasks, **self._deletions})
        self._plan.add_stage(
            "Renaming providers",
            (
                Step(tasks[p.uuid], functools.partial(self._rename, p), parkings[p.uuid])
                for p in renamed
                if p.uuid not in self._restored
            ),
        )
        self._add_creations(new, parkings)
        self._add_moves()
        tasks |= {uuid: step.task for uuid, step in self.creations.items()}
        self._namings = [
            Step(tasks[p.uuid], functools.partial(_name_restored, p), parkings[p.uuid])
            for p in takers
            if p.uuid in self._restored
        ]

    def add_namings(self) -> None:
        """Each waits for all that is planned for its provider so far."""
        earlier = defaultdict(list)
        for stage in self._plan.stages:
            for step in stage.steps:
                earlier[step.task.uuid].append(step)
        steps = (replace(s, needs=[*s.needs, *earlier[s.task.uuid]]) for s in self._namings)
        self._plan.add_stage("Naming providers", steps)

    def add_deletions(self) -> None:
        """Children first. The service itself refuses while a child or an allocation is left."""
        by_depth: dict[int, list[Step]] = defaultdict(list)
        for uuid, depth in self._overlay.doomed.depths.items():
            write = functools.partial(_delete, self._cloud.states[uuid])
            by_depth[depth].append(Step(self._plan.add_task(self._deletions[uuid]), write))
        for depth in sorted(by_depth, reverse=True):
            self._plan.add_stage("Deleting providers", by_depth[depth])
        self._plan.obstacles += [
            f"--prune would delete {self._overlay.name(p.parent_uuid)}, the parent of {p.name}; "
            f"list it, or give {p.name} another parent"
            for p in self._final
            if p.parent_uuid and p.parent_uuid in self._overlay.doomed
        ]

    def _refuse_clashes(self, takers: Collection[Provider]) -> None:
        ignores_case = functools.cache(self._source.ignores_case)
        holders = defaultdict(list)
        for provider in self._overlay.final.values():
            holders[provider.name.lower()].append(provider)
        for taker in takers:
            for other in holders[taker.name.lower()]:
                if other.uuid == taker.uuid:
                    continue
                if other.name == taker.name:
                    why = f"belongs to provider {other.uuid}; rename or delete that one"
                elif ignores_case():
                    why = f"clashes with {other.name!r}, as this service's database ignores case"
                else:
                    continue
                self._plan.obstacles.append(f"the name {taker.name!r} {why}")

    def _add_parkings(
        self, takers: Iterable[Provider], yielding: Mapping[str, Task]
    ) -> dict[str, list[Step]]:
        """Rename to a temporary name first, so that two providers can swap names.

        Returns the steps that each taker waits for.
        """
        holders = defaultdict(list)
        for uuid in yielding:
            holders[_folded(self._overlay.now[uuid].name)].append(uuid)
        steps: dict[str, Step] = {}
        waits = defaultdict(list)
        for taker in takers:
            for uuid in holders[_folded(taker.name)]:
                if uuid != taker.uuid:
                    write = functools.partial(_park, self._overlay.now[uuid])
                    waits[taker.uuid].append(steps.setdefault(uuid, Step(yielding[uuid], write)))
        self._plan.add_stage("Freeing names", steps.values())
        return waits

    def _add_creations(
        self, new: Mapping[str, ProviderState], parkings: Mapping[str, Sequence[Step]]
    ) -> None:
        by_depth: dict[int, list[Step]] = defaultdict(list)
        for provider in self._final:
            if provider.uuid in new:
                state = new[provider.uuid]
                entry = self._entry(state)
                if self._overlay.listed[provider.uuid].uuid is None:
                    # It is drawn afresh on each run, so a dry run's would mislead.
                    del entry["uuid"]
                task = self._task(
                    provider, Change(None, None, entry, Edit(None, provider_entry(state)))
                )
                needs = [*parkings[provider.uuid], *self._creation_of(provider.parent_uuid)]
                first = provider
                if provider.uuid in self._restored:
                    first = replace(provider, name=restoring_name(provider.uuid))
                step = Step(task, functools.partial(_create, first), needs)
                self.creations[provider.uuid] = step
                by_depth[self._overlay.final.depths[provider.uuid]].append(step)
        for steps in by_depth.values():
            self._plan.add_stage("Creating providers", steps)

    def _add_moves(self) -> None:
        """From the top down, so that a new parent's own line is final and no move makes a loop.

        One at a time, since each rewrites the root of a whole subtree.
        """
        for provider in self._final:
            old = self._overlay.now.get(provider.uuid, provider).parent_uuid
            if old == provider.parent_uuid:
                continue
            if old is not None and self._source.version < Since.REPARENTING:
                self._plan.obstacles.append(
                    f"moving {provider.name} away from its parent requires at least version "
                    f"{Since.REPARENTING}, and {self._source.version} is in use"
                )
            task = self._task(provider, self._parent_change(old, provider))
            write = functools.partial(self._move, provider)
            step = Step(task, write, self._creation_of(provider.parent_uuid))
            self._plan.add_stage("Moving providers", [step])

    # Names and parents have no generation to guard them, so each is read just before its write.

    def _rename(self, wanted: Provider, api: Client) -> list[Change]:
        old = api.providers.get(wanted.uuid).name
        if old == wanted.name:
            return []
        planned = self._overlay.now[wanted.uuid].name
        old = planned if old == parking_name(wanted.uuid) else old
        if old != planned and self._overlay.document.is_undo:
            raise Skip(CHANGED_SINCE)
        api.providers.rename(wanted.uuid, wanted.name)
        return [Change("name", old, wanted.name)]

    def _move(self, wanted: Provider, api: Client) -> list[Change]:
        fresh = api.providers.get(wanted.uuid)
        if fresh.parent_uuid == wanted.parent_uuid:
            return []
        planned = self._overlay.now[wanted.uuid].parent_uuid
        if fresh.parent_uuid != planned and self._overlay.document.is_undo:
            raise Skip(CHANGED_SINCE)
        api.providers.set_parent(wanted.uuid, wanted.parent_uuid, name=fresh.name)
        return [self._parent_change(fresh.parent_uuid, wanted)]

    def _parent_change(self, old: str | None, wanted: Provider) -> Change:
        name, new = self._overlay.name, wanted.parent_uuid
        return Change("parent", old and name(old), new and name(new), Edit(old, new))

    def _creation_of(self, uuid: str | None) -> list[Step]:
        return [self.creations[uuid]] if uuid in self.creations else []

    def _entry(self, state: ProviderState) -> dict[str, object]:
        parent = state.provider.parent_uuid
        return {**provider_entry(state), "parent": parent and self._overlay.name(parent)}

    def _task(self, provider: Provider, change: Change) -> Task:
        return self._plan.add_task(Task(Subject.PROVIDER, provider.name, [change], provider.uuid))

    def _deletion_task(self, uuid: str) -> Task:
        state = self._cloud.states[uuid]
        change = Change(None, self._entry(state), None, Edit(provider_entry(state), None))
        return Task(Subject.PROVIDER, state.provider.name, [change], uuid)


def _create(provider: Provider, api: Client) -> None:
    # The service takes an empty name only in a rename.
    name = provider.name or parking_name(provider.uuid)
    try:
        api.providers.create(name, uuid=provider.uuid, parent=provider.parent_uuid)
    except PlacementError as error:
        if not (error.outcome_unknown and api.providers.list(uuid=provider.uuid)):
            raise
    if name != provider.name:
        api.providers.rename(provider.uuid, provider.name)


def _name_restored(provider: Provider, api: Client) -> None:
    if api.providers.get(provider.uuid).name not in (restoring_name(provider.uuid), provider.name):
        raise Overtaken
    api.providers.rename(provider.uuid, provider.name)


def _park(provider: Provider, api: Client) -> None:
    with contextlib.suppress(Gone):
        if api.providers.get(provider.uuid).name == provider.name:
            api.providers.rename(provider.uuid, parking_name(provider.uuid))


def _delete(planned: ProviderState, api: Client) -> None:
    with contextlib.suppress(Gone):
        fresh = read_state(api, api.providers.get(planned.provider.uuid))
        old, new = provider_entry(planned), provider_entry(fresh)
        if fresh.provider.name == parking_name(planned.provider.uuid):
            new["name"] = old["name"]
        if old != new:
            raise Overtaken
        api.providers.delete(planned.provider.uuid)


def _folded(name: str) -> str:
    """Alike for names that MySQL may take for one: it overlooks case, accents and final spaces."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    kept = (letter for letter in letters if not unicodedata.combining(letter))
    return "".join(min(letter, "\ufffd") for letter in kept).rstrip()
