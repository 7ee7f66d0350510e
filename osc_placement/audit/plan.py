"""Which findings a repair removes, and how. Nothing here makes a request."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from osc_placement.api import Consumer, Edit, Provider
from osc_placement.audit.evidence import Layout
from osc_placement.audit.findings import REPAIRABLE, Finding
from osc_placement.audit.judging import Evidence
from osc_placement.audit.proof import Proof
from osc_placement.model.cloud import ProviderState
from osc_placement.model.phrases import counted


@dataclass(frozen=True)
class Release:
    """One write that takes shares away from a consumer."""

    findings: tuple[Finding, ...]
    edit: Edit[Consumer]

    @property
    def providers(self) -> frozenset[str]:
        return frozenset(self.edit.before.allocations.keys() - self.edit.after.allocations.keys())

    def describe(self, layout: Layout) -> str:
        before = self.edit.before
        shares = layout.describe({uuid: before.allocations[uuid] for uuid in self.providers})
        return f"Take from {before.uuid} ({self.findings[0].kind}): {shares}"


@dataclass(frozen=True)
class Removal:
    """The deletion of a provider's whole tree."""

    findings: tuple[Finding]
    root: Provider
    tree: tuple[ProviderState, ...]

    def describe(self, _layout: Layout) -> str:
        below = f" and {counted(len(self.tree) - 1, 'descendant')}" if self.tree[1:] else ""
        return f"Delete provider {self.root.name} ({self.root.uuid}){below}"


@dataclass(frozen=True)
class Plan:
    releases: tuple[Release, ...]
    removals: tuple[Removal, ...]
    #: Findings of a kind that can be repaired, each with why it is not.
    left: Mapping[Finding, str]
    #: What goes on the operator's word alone.
    warnings: tuple[str, ...] = ()

    @property
    def steps(self) -> tuple[Release | Removal, ...]:
        return (*self.releases, *self.removals)


def make_plan(findings: Iterable[Finding], evidence: Evidence) -> Plan:
    wanted = [found for found in findings if found.kind in REPAIRABLE and found.is_problem]
    left = {found: found.obstacle for found in wanted if found.obstacle}
    ready = [found for found in wanted if not found.obstacle]
    releases = tuple(_releases(ready, evidence))
    freed = {(step.edit.before.uuid, uuid) for step in releases for uuid in step.providers}
    layout, states = evidence.fleet.layout, evidence.fleet.states
    removals = []
    for found in ready:
        if found.consumer or found.uuid is None:
            continue
        tree = tuple(states[member.uuid] for member in layout.trees[found.uuid])
        claims = {(consumer, state.provider.uuid) for state in tree for consumer in state.shares}
        if holders := sorted({consumer for consumer, _ in claims - freed}):
            left[found] = f"it is held by {counted(len(holders), 'consumer')}, such as {holders[0]}"
        else:
            removals.append(Removal((found,), layout.providers[found.uuid], tree))
    warnings = _warnings(releases, removals, evidence.proof(evidence.nova)) if evidence.nova else ()
    return Plan(releases, tuple(removals), left, tuple(warnings))


def _warnings(
    releases: Iterable[Release], removals: Iterable[Removal], proof: Proof
) -> Iterator[str]:
    layout = proof.nova.layout
    dead = {removal.root.uuid for removal in removals}
    for release in releases:
        roots, consumer = proof.unowned_roots(release.providers), release.edit.before.uuid
        dead.update(roots)
        if roots and not proof.has_heard_of(consumer):
            yield (
                f"this Nova has never heard of {consumer} on {layout.name_of(roots[0])}; "
                "if another service runs it, its claim is live"
            )
    for name in sorted(map(layout.name_of, dead)):
        yield f"{name} counts as dead only because you named it; another Nova's host looks the same"


def _releases(findings: Iterable[Finding], evidence: Evidence) -> Iterator[Release]:
    by_consumer = defaultdict(list)
    for found in findings:
        if found.consumer:
            by_consumer[found.consumer].append(found)
    for uuid, its_findings in by_consumer.items():
        before = evidence.cases[uuid].consumer
        gone = {provider for found in its_findings for provider in found.releases}
        kept = {key: amounts for key, amounts in before.allocations.items() if key not in gone}
        after = dataclasses.replace(before, allocations=kept)
        yield Release(tuple(its_findings), Edit(before, after))
