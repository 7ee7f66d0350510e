"""Where Nova's hypervisors, aggregates and migrations disagree with Placement's providers."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from osc_placement.api import Provider
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.audit.evidence import NovaView, Rules
from osc_placement.audit.findings import Finding, Kind, Severity
from osc_placement.audit.provider_verdicts import about
from osc_placement.audit.remedies import check_compute, discover_hosts, list_claims
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.ownership import COMPUTE_TRAIT, OWNER_TRAIT
from osc_placement.model.phrases import Phrase
from osc_placement.model.records import Hypervisor
from osc_placement.model.remedy import openstack, ours
from osc_placement.scheduler.release import Release

_DAY = 24 * 3600
# The traits that nova-compute puts on each of its roots, with the release that began that.
_ON_EVERY_HOST = {COMPUTE_TRAIT: 21, OWNER_TRAIT: 34}
_MARKS_DISABLED = 20


def judge_hosts(
    states: Mapping[str, ProviderState], nova: NovaView, nodes: Collection[str]
) -> Iterator[Finding]:
    """``nodes`` are the UUIDs of those that Ironic lists."""
    topology = nova.topology
    for uuid, hypervisor in nova.clashes.items():
        yield _name_clash(topology[uuid], hypervisor)
    for uuid, hypervisor in nova.hypervisors.items():
        known = uuid in topology or hypervisor.name in topology.by_name
        # A node without a provider has a finding of its own.
        if not known and uuid not in nodes:
            yield _missing_provider(hypervisor)
    for uuid in (nova.abandoned - nova.clashes.keys()) & states.keys():
        root = topology[uuid]
        if uuid in nodes:
            detail = Phrase("Nova has no hypervisor for it yet, but Ironic has the node")
            yield about(root, Kind.STALE_PROVIDER, Severity.INFO, detail, discover_hosts())
        elif uuid in nova.unmapped:
            yield _unmapped_host(root)
        else:
            yield stale_provider(root)
    yield from _aggregate_drift(states, nova)
    pairs = [(states[uuid], found) for uuid, found in nova.hypervisors.items() if uuid in states]
    usual = [
        trait
        for trait, since in _ON_EVERY_HOST.items()
        if (has := nova.release.has(since))
        or (has is None and any(trait in state.traits for state, _ in pairs))
    ]
    for state, hypervisor in pairs:
        yield from _against_hypervisor(state, hypervisor, usual, nova.release)


def judge_migrations(cloud: Cloud, nova: NovaView, rules: Rules) -> Iterator[Finding]:
    """A server is never judged while it moves, so a move that has stopped must show."""
    for server, move in nova.moves.items():
        sides = (
            cloud.consumers[uuid] for uuid in (server, move.uuid or "") if uuid in cloud.consumers
        )
        held = {uuid: amounts for side in sides for uuid, amounts in side.allocations.items()}
        if held and move.changed and rules.older_than(_DAY, move.changed):
            text = "Its {move.kind} has had the status {move.status} for {days:#day}"
            detail = Phrase(text, move=move, days=int(rules.age_of(move.changed) // _DAY))
            detail += ". Its claims are not judged until Nova ends that"
            where = min(nova.topology.hosts_of(held) or held, key=nova.topology.name_of)
            remedy = openstack("server migration list --server", server)
            kind, name = Kind.STUCK_MIGRATION, nova.topology.name_of(where)
            found = Finding(kind, Severity.INFO, name, where, detail, remedy, server)
            yield dataclasses.replace(found, concerns=frozenset(held))


def stale_provider(root: Provider) -> Finding:
    detail = Phrase("Nova has no hypervisor for it")
    return about(root, Kind.STALE_PROVIDER, Severity.WARNING, detail, list_claims(root))


def _unmapped_host(root: Provider) -> Finding:
    detail = Phrase(
        "Nova has a compute node with this UUID, but its host is not mapped to a cell, so nothing "
        "is scheduled there"
    )
    return about(root, Kind.UNMAPPED_HOST, Severity.WARNING, detail, discover_hosts())


def _against_hypervisor(
    state: ProviderState, hypervisor: Hypervisor, usual: Collection[str], release: Release
) -> Iterator[Finding]:
    root, is_marked = state.provider, DISABLED_TRAIT in state.traits
    # MySQL takes names that differ only in case for one.
    if root.name.lower() != hypervisor.name.lower():
        text = "Nova's hypervisor with this UUID is named {name}, and boots there fail until its "
        detail = Phrase(text + "provider has that name too", name=hypervisor.name)
        remedy = ours("resource provider set", root.uuid, f"--name={hypervisor.name}")
        yield about(root, Kind.NAME_DRIFT, Severity.ERROR, detail, remedy)
    if is_marked == hypervisor.enabled and release.has(_MARKS_DISABLED) is not False:
        verb, text = "add", "is disabled, but it lacks {trait}, so Placement still offers it"
        if is_marked:
            verb, text = "remove", "is enabled, but it has {trait}, so nothing is scheduled there"
        detail = Phrase(f"Its compute service {text}", trait=DISABLED_TRAIT)
        remedy = ours(f"resource provider trait {verb}", root, "--trait", DISABLED_TRAIT)
        yield about(root, Kind.STATUS_DRIFT, Severity.WARNING, detail, remedy)
    for trait in (trait for trait in usual if trait not in state.traits):
        detail = Phrase("It lacks {trait}, which nova-compute puts on every host", trait=trait)
        if trait == OWNER_TRAIT:
            detail += " from Nova 34 on. Once all hosts run that, nothing is scheduled here"
        remedy = ours("resource provider trait add", root, "--trait", trait)
        yield about(root, Kind.MISSING_TRAIT, Severity.WARNING, detail, remedy, trait)
    if hypervisor.enabled and not (hypervisor.up or is_marked):
        detail = Phrase("Its compute service is down, and Placement still offers it")
        yield about(root, Kind.HOST_DOWN, Severity.INFO, detail, check_compute(hypervisor.host))


def _name_clash(provider: Provider, hypervisor: Hypervisor) -> Finding:
    detail = Phrase(
        "Nova's hypervisor of this name has the UUID {hypervisor.uuid}, and nova-compute "
        "cannot create its provider while the name is taken. Rename this one only if it is that "
        "host's earlier provider, and not another Nova's host",
        hypervisor=hypervisor,
    )
    # Renaming loses no claim. The next audit then shows which allocations to move.
    # It goes by UUID, since the name will soon be the new provider's.
    remedy = ours("resource provider set", provider.uuid, f"--name=old-{provider.uuid}")
    found = about(provider, Kind.NAME_CLASH, Severity.ERROR, detail, remedy)
    return dataclasses.replace(found, releases=frozenset([provider.uuid]))


def _missing_provider(hypervisor: Hypervisor) -> Finding:
    state = "up" if hypervisor.up else "down"
    detail = Phrase(
        "Nova has this hypervisor ({state}), but Placement has no provider", state=state
    )
    detail += " for it, so nothing is scheduled there"
    remedy = check_compute(hypervisor.host)
    return Finding(
        Kind.MISSING_PROVIDER, Severity.ERROR, hypervisor.name, hypervisor.uuid, detail, remedy
    )


def _aggregate_drift(states: Mapping[str, ProviderState], nova: NovaView) -> Iterator[Finding]:
    aggregates = {aggregate.uuid: aggregate for aggregate in nova.aggregates}
    nodes_of_host = Counter(hypervisor.host for hypervisor in nova.hypervisors.values())
    for uuid, hypervisor in nova.hypervisors.items():
        # Nova mirrors a host's aggregates only where the host is one node.
        if uuid not in states or hypervisor.bare_metal or nodes_of_host[hypervisor.host] > 1:
            continue
        provider = states[uuid].provider
        wanted = {aggregate.uuid for aggregate in nova.fleet.host(uuid).aggregates}
        for drifted in wanted ^ (aggregates.keys() & states[uuid].aggregates):
            verb, sides = ("add", "Nova, but not in Placement")
            if drifted not in wanted:
                verb, sides = ("remove", "Placement, but not in Nova")
            text = "It is in aggregate {aggregate.name} ({aggregate.uuid}) in " + sides
            detail = Phrase(text, aggregate=aggregates[drifted])
            remedy = ours(f"resource provider aggregate {verb}", provider, "--aggregate", drifted)
            yield about(provider, Kind.AGGREGATE_DRIFT, Severity.WARNING, detail, remedy, drifted)
