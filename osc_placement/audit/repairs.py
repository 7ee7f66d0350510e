"""Carries out a plan. Each step is checked against the services again just before its write."""

import dataclasses
import enum
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from osc_placement.api import Conflict, Consumer, InvalidInput, PlacementError, RequestGroup
from osc_placement.audit.auditor import Survey
from osc_placement.audit.evidence import NovaView
from osc_placement.audit.examining import Examiner, NovaFailed, asking_nova
from osc_placement.audit.findings import Finding, Kind, Withheld
from osc_placement.audit.host_verdicts import stale_provider
from osc_placement.audit.judging import Evidence
from osc_placement.audit.plan import Plan, Release, Removal
from osc_placement.audit.provider_verdicts import judge_providers
from osc_placement.audit.reading import look_for_hypervisors, read_again, read_ironic
from osc_placement.changes.cascade import delete_with_descendants
from osc_placement.changes.consumers import overfull_warnings
from osc_placement.changes.plan import may_have_written
from osc_placement.changes.undo_file import Undo
from osc_placement.model.cloud import ProviderState, read_states
from osc_placement.services.hypervisors import list_hypervisors
from osc_placement.services.nova import Nova
from osc_placement.snapshots.writing import provider_entry
from osc_placement.sources.parallel import NotStarted, Outcome, Runner

_CURED_BY_REPAIRS = (Kind.OVER_CAPACITY, Kind.NO_INVENTORY, Kind.UNUSABLE_INVENTORY)


class Result(enum.StrEnum):
    CHANGED = "changed"
    #: It is gone, or no problem any more, without a write of its own.
    RESOLVED = "resolved"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True)
class Fate:
    """What became of a finding."""

    result: Result
    reason: str = ""
    #: Whether a failed write may have been made, in whole or in part.
    is_unsettled: bool = False

    @property
    def may_have_written(self) -> bool:
        return self.result is Result.CHANGED or self.is_unsettled

    @property
    def remains(self) -> bool:
        return self.result not in (Result.CHANGED, Result.RESOLVED)


def foresee(plan: Plan, survey: Survey, evidence: Evidence) -> list[str]:
    """Warnings of what an older service may refuse."""
    edits, fleet = [release.edit for release in plan.releases], evidence.fleet
    # A share that stays may be outside the selection.
    unread = {uuid for edit in edits for uuid in edit.after.allocations} - fleet.states.keys()
    providers = [found for uuid, found in fleet.layout.providers.items() if uuid in unread]
    states = {**fleet.states, **read_states(survey.api, survey.runner, providers)}
    return overfull_warnings(edits, states)


class _Overtaken(Exception):
    """The cloud is no longer as the plan found it."""

    def __init__(self, result: Result, reason: str) -> None:
        self.fate = Fate(result, reason)


def save_undo(plan: Plan, path: Path, fates: Mapping[Finding, Fate] | None = None) -> None:
    """Before the repairs, all that is planned. With ``fates``, only what they really removed."""

    def counts(step: Release | Removal) -> bool:
        return fates is None or fates[step.findings[0]].may_have_written

    undo = Undo()
    for removal in filter(counts, plan.removals):
        for state in removal.tree:
            undo.add_deleted(provider_entry(state))
    for release in filter(counts, plan.releases):
        undo.add_consumer(release.edit)
    undo.save(path, overwrite=fates is not None)


class Repairer:
    def __init__(self, survey: Survey, nova: Nova, view: NovaView, evidence: Evidence) -> None:
        self._api, self._runner, self._ironic = survey.api, survey.runner, survey.ironic
        self._nova, self._view, self._evidence = nova, view, evidence

    def carry_out(self, plan: Plan) -> dict[Finding, Fate]:
        """Call ``save_undo`` first. A step that fails stops no other."""
        # Leaks go first: an older service rewrites no consumer of an over-full provider.
        leaks = [step for step in plan.releases if not step.edit.after.allocations]
        shares = [step for step in plan.releases if step.edit.after.allocations]
        write = self._runner.write
        outcomes: list[Outcome[Release, Fate] | Outcome[Removal, Fate]] = [
            *write("Removing leaks", leaks, self._release),
            *write("Removing stale shares", shares, self._release),
            *write("Deleting providers", plan.removals, self._remove),
        ]
        return {
            found: outcome.value or _fate_of(outcome.error)
            for outcome in outcomes
            for found in outcome.item.findings
        }

    def cured(self, findings: Sequence[Finding], plan: Plan) -> list[Finding]:
        """Those of ``findings`` that went with the repairs, as a host's overbooking does."""
        touched = {uuid for release in plan.releases for uuid in release.providers}
        touched |= {state.provider.uuid for removal in plan.removals for state in removal.tree}
        hopeful = [f for f in findings if f.uuid in touched and f.kind in _CURED_BY_REPAIRS]
        uuids = {found.uuid for found in hopeful if found.uuid}
        try:
            fleet = read_again(self._api, self._runner, self._evidence.fleet, uuids)
        except PlacementError:
            # The repairs are made, and must be listed. These findings simply stand.
            return []
        now = judge_providers(fleet.states, fleet.layout, fleet.shared_pools)
        standing = {found.identity for found in now}
        return [found for found in hopeful if found.identity not in standing]

    def _release(self, release: Release) -> Fate:
        before, after = release.edit.before, release.edit.after

        def change(current: Consumer) -> Consumer:
            if current.allocations == after.allocations:
                return current
            self._confirm_release(release, current)
            return after

        try:
            edit = self._api.allocations.verbatim.edit(before.uuid, change)
        except _Overtaken as overtaken:
            return overtaken.fate
        except Conflict as refusal:
            # The service checks the shares that stay as if they were new.
            if after.allocations and not refusal.stale_generation:
                refusal.message = f"The shares that stay do not fit: {refusal.message}"
            raise
        return Fate(Result.CHANGED) if edit.changed else Fate(Result.RESOLVED, "it was gone")

    def _confirm_release(self, release: Release, current: Consumer) -> None:
        case = Examiner(self._api, self._nova, self._view).examine(current.uuid)
        if case.server and case.server.unreachable:
            raise NovaFailed(f"The cell of server {case.server.uuid} is down.")
        # The undo file has the consumer as it was planned, and could not bring back another.
        if not (case.steady and release.edit.before == current == case.consumer):
            raise _Overtaken(Result.SKIPPED, "it has changed since it was judged")
        view, now = self._read_again(self._view.layout.hosts_of(current.allocations), self._view)
        now = dataclasses.replace(now, cases={**now.cases, current.uuid: case})
        verdicts = now.proof(view).weigh(now.judge_case(case))
        problems = [v for v in verdicts if isinstance(v, Withheld) or v.is_problem or v.releases]
        ready = [v for v in problems if isinstance(v, Finding) and not v.obstacle]
        if not release.providers <= {uuid for found in ready for uuid in found.releases}:
            result = Result.SKIPPED if problems else Result.RESOLVED
            raise _Overtaken(result, "what Nova or Ironic says of it has changed")

    def _read_again(self, roots: Collection[str], view: NovaView) -> tuple[NovaView, Evidence]:
        """The evidence, with what Nova and Ironic say of these hosts now."""
        providers = [view.layout.providers[root] for root in roots]
        with asking_nova():
            fresh = look_for_hypervisors(self._nova, Runner(parallel=1), providers)
        kept = {uuid: found for uuid, found in view.hypervisors.items() if uuid not in roots}
        view = dataclasses.replace(view, hypervisors=kept | fresh)
        now = dataclasses.replace(self._evidence, nova=view)
        if self._ironic and any(map(now.proof(view).is_bare_metal, roots)):
            nodes = dataclasses.replace(read_ironic(self._ironic), is_far=now.ironic.is_far)
            now = dataclasses.replace(now, ironic=nodes)
        return view, now

    def _remove(self, removal: Removal) -> Fate:
        root, api, quiet = removal.root, self._api, Runner(parallel=1)
        with asking_nova():
            listed = {found.uuid: found for found in list_hypervisors(self._nova)}
        view, now = self._read_again(
            [root.uuid], dataclasses.replace(self._view, hypervisors=listed)
        )
        if root.uuid in view.managed:
            return Fate(Result.RESOLVED, "Nova has a hypervisor for it now")
        (verdict,) = now.proof(view).weigh([stale_provider(root)])
        if isinstance(verdict, Withheld):
            raise InvalidInput(f"It was not deleted: {verdict.reason}.")
        if verdict.obstacle:
            return Fate(Result.SKIPPED, verdict.obstacle)
        states = read_states(api, quiet, api.providers.list(RequestGroup(in_tree=root.uuid)))
        if not states:
            return Fate(Result.RESOLVED, "it was gone")
        if any(state.shares for state in states.values()):
            return Fate(Result.SKIPPED, "it still has allocations")
        if not _is_as_saved(states.values(), removal.tree):
            return Fate(Result.SKIPPED, "it has changed since it was judged")
        # No generation guards a deletion, but the service refuses it if a claim comes first.
        delete_with_descendants(api, quiet, root.uuid)
        return Fate(Result.CHANGED)


def _is_as_saved(states: Collection[ProviderState], saved: Sequence[ProviderState]) -> bool:
    """Any write but the release of its claims shows that something still looks after a tree."""
    released = {state.provider.uuid for state in saved if state.shares}

    def essence(state: ProviderState) -> ProviderState:
        provider = dataclasses.replace(state.provider, generation=0)
        generation = None if provider.uuid in released else state.generation
        return dataclasses.replace(state, provider=provider, shares={}, generation=generation)

    return {s.provider.uuid: essence(s) for s in states} == {
        s.provider.uuid: essence(s) for s in saved
    }


def _fate_of(error: PlacementError | None) -> Fate:
    if error is None or isinstance(error, NotStarted):
        return Fate(Result.SKIPPED, str(error))
    return Fate(Result.FAILED, str(error), may_have_written(error))
