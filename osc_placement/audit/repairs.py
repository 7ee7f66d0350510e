"""Plans the repairs of proven findings. Each write is checked again by ``rechecking``."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from osc_placement.api import Consumer, Edit, PlacementError
from osc_placement.audit.findings import REPAIRABLE, Finding, Kind, shares_of
from osc_placement.audit.judging import Evidence
from osc_placement.audit.proof import Proof
from osc_placement.audit.provider_verdicts import judge_providers
from osc_placement.audit.reading import read_again
from osc_placement.audit.rechecking import Rechecker, released_by
from osc_placement.changes.consumers import compare_consumers, overfull_warnings
from osc_placement.changes.plan import Change, Plan, Skip, Step, Subject, Task
from osc_placement.model.phrases import Phrase, counted
from osc_placement.snapshots.writing import provider_entry
from osc_placement.sources.source import Source

_CURED_BY_REPAIRS = (Kind.OVER_CAPACITY, Kind.NO_INVENTORY, Kind.UNUSABLE_INVENTORY)


class Repairs:
    """The ``plan`` that removes what can be removed of ``findings``. Making it reads nothing."""

    def __init__(
        self, findings: Sequence[Finding], evidence: Evidence, rechecker: Rechecker
    ) -> None:
        self._findings, self._evidence, self._rechecker = findings, evidence, rechecker
        self._topology = evidence.cloud.topology
        self.plan = Plan()
        #: The task of each finding that is of a repairable kind. One that is left has an error.
        self.tasks: dict[Finding, Task] = {}
        #: What each task will do, for the operator to agree to.
        self.descriptions: list[Phrase] = []
        #: The writes that take shares away from consumers, and the roots of the trees that go.
        self.releases: list[Edit[Consumer]] = []
        self._removals: list[str] = []
        wanted = [found for found in findings if found.kind in REPAIRABLE and found.is_problem]
        for found in wanted:
            if found.obstacle:
                self.leave(found, found.obstacle)
        self._add_releases([found for found in wanted if found.consumer and not found.obstacle])
        self._add_removals([found for found in wanted if not (found.consumer or found.obstacle)])
        if evidence.nova:
            self.plan.warnings += self._unproven(evidence.proof(evidence.nova))

    def read_warnings(self, source: Source) -> list[str]:
        """Warnings of what an older service may refuse."""
        known = self._evidence.cloud.states
        # A share that stays may be outside the selection.
        unread = {uuid for edit in self.releases for uuid in edit.after.allocations} - known.keys()
        more = source.read_states(p for uuid, p in self._topology.items() if uuid in unread)
        return overfull_warnings(self.releases, {**known, **more})

    def read_cured(self, source: Source) -> list[Finding]:
        """The findings that went with the repairs, as a host's overbooking does."""
        touched = {uuid for edit in self.releases for uuid in released_by(edit)}
        touched.update(self._topology.with_descendants(self._removals))
        hopeful = [f for f in self._findings if f.uuid in touched and f.kind in _CURED_BY_REPAIRS]
        try:
            cloud = read_again(source, self._evidence.cloud, {f.uuid for f in hopeful if f.uuid})
        except PlacementError:
            # The repairs are made, and must be listed. These findings simply stand.
            return []
        now = judge_providers(cloud.states, cloud.topology, self._evidence.shared_pools)
        standing = {found.identity for found in now}
        return [found for found in hopeful if found.identity not in standing]

    def leave(self, found: Finding, why: str) -> None:
        subject = Subject.CONSUMER if found.consumer else Subject.PROVIDER
        task = Task(subject, found.consumer or found.name, error=Skip(why))
        self.tasks[found] = self.plan.add_task(task)

    def _add_releases(self, findings: Sequence[Finding]) -> None:
        by_consumer = defaultdict(list)
        for found in findings:
            by_consumer[found.consumer or ""].append(found)
        leaks, shares = list[Step](), list[Step]()
        for uuid, its in by_consumer.items():
            before = self._evidence.cases[uuid].consumer
            gone = {p: before.allocations[p] for found in its for p in found.releases}
            kept = {p: amounts for p, amounts in before.allocations.items() if p not in gone}
            self.releases.append(edit := Edit(before, replace(before, allocations=kept)))
            task = Task(Subject.CONSUMER, uuid, compare_consumers(before, edit.after, str))
            self.tasks |= dict.fromkeys(its, self.plan.add_task(task))
            (shares if kept else leaks).append(Step(task, partial(self._rechecker.release, edit)))
            text, held = "Take from {uuid} ({kind}): {held}", shares_of(self._topology, gone)
            self.descriptions.append(Phrase(text, uuid=uuid, kind=its[0].kind, held=held))
        # Leaks go first: an older service rewrites no consumer of an over-full provider.
        self.plan.add_stage("Removing leaks", leaks)
        self.plan.add_stage("Removing stale shares", shares)

    def _add_removals(self, findings: Sequence[Finding]) -> None:
        freed = {(edit.before.uuid, uuid) for edit in self.releases for uuid in released_by(edit)}
        steps = []
        for found in findings:
            tree = [self._evidence.cloud.states[u] for u in self._topology.trees[found.uuid or ""]]
            claims = {
                (consumer, state.provider.uuid) for state in tree for consumer in state.shares
            }
            if holders := sorted({consumer for consumer, _ in claims - freed}):
                self.leave(
                    found,
                    f"it is held by {counted(len(holders), 'consumer')}, such as {holders[0]}",
                )
                continue
            root, changes = tree[0].provider, [Change(None, provider_entry(s), None) for s in tree]
            self.tasks[found] = self.plan.add_task(Task(Subject.PROVIDER, root.name, changes))
            steps.append(Step(self.tasks[found], partial(self._rechecker.remove, tree)))
            self._removals.append(root.uuid)
            text = "Delete provider {root} ({root.uuid})"
            if len(tree) > 1:
                text += " and {n:#descendant}"
            self.descriptions.append(Phrase(text, root=root, n=len(tree) - 1))
        self.plan.add_stage("Deleting providers", steps)

    def _unproven(self, proof: Proof) -> Iterator[str]:
        """A warning for all that goes on the operator's word alone."""
        dead, name_of = set(self._removals), self._topology.name_of
        for edit in self.releases:
            roots, consumer = proof.unowned_roots(released_by(edit)), edit.before.uuid
            dead.update(roots)
            if roots and not proof.has_heard_of(consumer):
                yield (
                    f"this Nova has never heard of {consumer} on {name_of(roots[0])}; "
                    "if another service runs it, its claim is live"
                )
        for name in sorted(map(name_of, dead)):
            doubt = "another Nova's host looks the same"
            yield f"{name} counts as dead only because you named it; {doubt}"
