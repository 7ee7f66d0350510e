"""Where Ironic's nodes disagree with the providers that Nova keeps for them."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping

from osc_placement.fleet.audit.evidence import Layout, Rules
from osc_placement.fleet.audit.findings import IRONIC_UNREAD, Finding, Kind, Severity, Verdict
from osc_placement.fleet.audit.provider_verdicts import about
from osc_placement.fleet.audit.remedies import check_compute, openstack
from osc_placement.fleet.reading import ProviderState
from osc_placement.peers.ironic import Node

# How long nova-compute may take to follow a node's state, unless --min-age is shorter.
_LAG_SECONDS = 600


def judge_nodes(
    nodes: Iterable[Node], states: Mapping[str, ProviderState], layout: Layout, rules: Rules
) -> Iterator[Finding]:
    for node in nodes:
        if state := states.get(node.uuid):
            yield from _class_drift(node, state)
            yield from _trait_drift(node, state)
            yield from _reserved_drift(node, state, rules)
        elif node.uuid not in layout.providers:
            yield _without_provider(node)


def minding_deployments(found: Finding, nodes: Mapping[str, Node] | None) -> Verdict:
    """A claim that Nova has forgotten is still live while Ironic has its instance on the node."""
    if found.kind != Kind.LEAKED_ALLOCATION:
        return found
    if nodes is None:
        return IRONIC_UNREAD if found.name == found.uuid else found
    for uuid in found.releases & nodes.keys():
        if nodes[uuid].instance == found.consumer:
            obstacle = "Ironic still has this instance on the node"
            detail, remedy = f"{found.detail}. {obstacle}", openstack("baremetal node show", uuid)
            return dataclasses.replace(found, detail=detail, remedy=remedy, obstacle=obstacle)
    return found


def placement_class(resource_class: str) -> str:
    """As Nova spells it. The prefix is added even to a name that has it."""
    return "CUSTOM_" + re.sub(r"[^0-9A-Za-z]+", "_", resource_class).upper()


def _title(node: Node) -> str:
    return f"Node {node.name}" if node.name else "The node"


def _without_provider(node: Node) -> Finding:
    detail = f"{_title(node)} ({node.provision_state}) has no provider"
    if node.resource_class:
        severity, remedy = Severity.WARNING, check_compute()
        detail += ", so Nova cannot schedule to it"
    else:
        severity = Severity.INFO
        remedy = f'{openstack("baremetal node set", node.uuid)} --resource-class "$CLASS"'
        detail += ", and no resource class for Nova to offer"
    name = node.name or node.uuid
    return Finding(Kind.NODE_WITHOUT_PROVIDER, severity, name, node.uuid, detail, remedy)


def _class_drift(node: Node, state: ProviderState) -> Iterator[Finding]:
    wanted = {placement_class(node.resource_class)} if node.resource_class else set()
    offered = {name for name in state.inventories if name.startswith("CUSTOM_")}
    if wanted == offered:
        return
    has = f"the class {node.resource_class} ({min(wanted)})" if wanted else "no resource class"
    offers = ", ".join(sorted(offered)) or "no custom class"
    detail = f"{_title(node)} has {has}, but its provider has {offers}"
    if wanted:
        remedy = check_compute()
    else:
        remedy = openstack("baremetal node set", node.uuid, "--resource-class")
        remedy += f" {min(offered).removeprefix('CUSTOM_')}"
    yield about(state.provider, Kind.RESOURCE_CLASS_DRIFT, Severity.WARNING, detail, remedy)


def _trait_drift(node: Node, state: ProviderState) -> Iterator[Finding]:
    missing = sorted(node.traits - state.traits)
    extra = sorted(
        trait
        for trait in state.traits - node.traits
        if not (trait.startswith("COMPUTE_") or trait == "OWNER_NOVA")
    )
    phrases = [f"has {', '.join(missing)}, which its provider lacks"] if missing else []
    phrases += [f"lacks {', '.join(extra)}, which Nova will take off its provider"] if extra else []
    if phrases:
        detail = f"{_title(node)} {', and '.join(phrases)}"
        keep = openstack("baremetal node add trait", node.uuid, *extra)
        remedy = keep if extra else check_compute()
        yield about(state.provider, Kind.TRAIT_DRIFT, Severity.WARNING, detail, remedy)


def _reserved_drift(node: Node, state: ProviderState, rules: Rules) -> Iterator[Finding]:
    inventory = state.inventories.get(placement_class(node.resource_class or ""))
    if inventory is None:
        return
    unfit, reserved = _why_unfit(node), inventory.reserved >= inventory.total
    # Whether a node with an instance is reserved depends on Nova's release and settings.
    if reserved and not (unfit or node.instance):
        detail = f"{_title(node)} is available, but its provider is reserved"
    elif unfit and not reserved and (node.maintenance or not (node.instance and state.shares)):
        detail = f"{_title(node)} {unfit}, but its provider is not reserved"
    else:
        return
    severity = Severity.WARNING
    if node.state_since and not rules.older_than(
        min(_LAG_SECONDS, rules.min_age), node.state_since
    ):
        severity, detail = Severity.INFO, f"{detail}. Its state has only just changed"
    yield about(state.provider, Kind.RESERVED_DRIFT, severity, detail, check_compute())


def _why_unfit(node: Node) -> str | None:
    if node.maintenance:
        return "is in maintenance"
    if node.provision_state not in ("available", None):
        return f"is in the state {node.provision_state}"
    if node.power_state in ("error", None):
        return "has no usable power state"
    return None
