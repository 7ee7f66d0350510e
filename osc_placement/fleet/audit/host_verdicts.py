"""Where Nova's hypervisors and aggregates disagree with Placement's providers."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from osc_placement.api import Provider
from osc_placement.fleet.audit.evidence import NovaView, Rules
from osc_placement.fleet.audit.findings import (
    IRONIC_UNREAD,
    Finding,
    Kind,
    Severity,
    Verdict,
    Withheld,
)
from osc_placement.fleet.audit.provider_verdicts import about
from osc_placement.fleet.audit.remedies import check_compute, openstack
from osc_placement.fleet.phrases import counted
from osc_placement.fleet.reading import ProviderState
from osc_placement.peers.hypervisors import Hypervisor


def judge_hosts(
    states: Mapping[str, ProviderState],
    nova: NovaView,
    nodes: Collection[str] | None,
    rules: Rules,
) -> Iterator[Verdict]:
    """``nodes`` are the UUIDs of Ironic's, or None if there is an Ironic that was not read."""
    layout = nova.layout
    for uuid, hypervisor in nova.clashes.items():
        yield _name_clash(layout.providers[uuid], hypervisor)
    for uuid, hypervisor in nova.hypervisors.items():
        known = uuid in layout.providers or hypervisor.name in layout.by_name
        # A node without a provider has a finding of its own.
        if not known and uuid not in (nodes or ()):
            yield _missing_provider(hypervisor)
    residents = Counter(server.node for server in nova.servers.values())
    for uuid in nova.abandoned & states.keys():
        root = layout.providers[uuid]
        if nova.doubt:
            yield Withheld(nova.doubt)
        elif nodes is None and root.name == uuid:
            yield IRONIC_UNREAD
        elif uuid in (nodes or ()):
            detail = "Nova has no hypervisor for it yet, but Ironic has the node"
            remedy = "nova-manage cell_v2 discover_hosts"
            yield about(root, Kind.STALE_PROVIDER, Severity.INFO, detail, remedy)
        else:
            yield _stale_provider(root, nova, residents[root.name], rules)
    yield from _aggregate_drift(states, nova)


def _name_clash(provider: Provider, hypervisor: Hypervisor) -> Finding:
    detail = (
        f"Nova's hypervisor of this name has the UUID {hypervisor.uuid}, and nova-compute "
        "cannot create its provider while the name is taken"
    )
    # Renaming loses nothing. The next audit then shows which allocations to move.
    remedy = openstack("resource provider set", provider, f"--name=old-{provider.uuid}")
    return about(provider, Kind.NAME_CLASH, Severity.ERROR, detail, remedy)


def _missing_provider(hypervisor: Hypervisor) -> Finding:
    state = "up" if hypervisor.up else "down"
    detail = (
        f"Nova has this hypervisor ({state}), but Placement has no provider for it, "
        "so nothing is scheduled there"
    )
    remedy = check_compute(hypervisor.host)
    return Finding(
        Kind.MISSING_PROVIDER, Severity.ERROR, hypervisor.name, hypervisor.uuid, detail, remedy
    )


def _stale_provider(root: Provider, nova: NovaView, residents: int, rules: Rules) -> Finding:
    detail = "Nova has no hypervisor for it: the host is gone, or new and not yet mapped to a cell"
    remedy = openstack("placement audit --fix", root)
    obstacle = None
    if residents:
        obstacle = f"Nova still has {counted(residents, 'server')} on it"
        detail, remedy = f"{detail}. {obstacle}", "nova-manage cell_v2 discover_hosts"
    elif any(member.uuid in nova.layout.sharing for member in nova.layout.trees[root.uuid]):
        obstacle = "its tree has a sharing provider"
    elif root.uuid not in rules.named:
        obstacle = "a provider is deleted only when it is named"
    found = about(root, Kind.STALE_PROVIDER, Severity.WARNING, detail, remedy)
    return dataclasses.replace(found, obstacle=obstacle)


def _aggregate_drift(states: Mapping[str, ProviderState], nova: NovaView) -> Iterator[Finding]:
    aggregates = {aggregate.uuid: aggregate for aggregate in nova.aggregates}
    by_host: dict[str, set[str]] = {}
    for aggregate in nova.aggregates:
        for host in aggregate.hosts:
            by_host.setdefault(host, set()).add(aggregate.uuid)
    nodes_of_host = Counter(hypervisor.host for hypervisor in nova.hypervisors.values())
    for uuid, hypervisor in nova.hypervisors.items():
        # Nova mirrors a host's aggregates only where the host is one node.
        if uuid not in states or hypervisor.bare_metal or nodes_of_host[hypervisor.host] > 1:
            continue
        provider, wanted = states[uuid].provider, by_host.get(hypervisor.host, set())
        for drifted in wanted ^ (aggregates.keys() & states[uuid].aggregates):
            verb, sides = ("add", "Nova, but not in Placement")
            if drifted not in wanted:
                verb, sides = ("remove", "Placement, but not in Nova")
            detail = f"It is in aggregate {aggregates[drifted].name} ({drifted}) in {sides}"
            command = f"resource provider aggregate {verb}"
            remedy = openstack(command, provider, "--aggregate", drifted)
            yield about(provider, Kind.AGGREGATE_DRIFT, Severity.WARNING, detail, remedy, drifted)
