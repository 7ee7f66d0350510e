"""Where Ironic's nodes disagree with the providers that Nova keeps for them."""

import re
from collections.abc import Iterable, Iterator, Mapping

from osc_placement.api.names import CUSTOM_PREFIX
from osc_placement.audit.evidence import Rules
from osc_placement.audit.findings import Finding, Kind, Severity
from osc_placement.audit.provider_verdicts import about
from osc_placement.audit.remedies import baremetal, check_compute
from osc_placement.model.cloud import ProviderState
from osc_placement.model.ownership import is_set_by_nova
from osc_placement.model.phrases import Phrase
from osc_placement.model.remedy import Blank
from osc_placement.model.topology import Topology
from osc_placement.services.ironic import Node

# How long nova-compute may take to follow a node's state, unless --min-age is shorter.
_LAG_SECONDS = 600
_MAY_BE_ADDED = ". Nova will remove that, unless its provider.yaml adds it"


def judge_nodes(
    nodes: Iterable[Node], states: Mapping[str, ProviderState], topology: Topology, rules: Rules
) -> Iterator[Finding]:
    for node in nodes:
        if state := states.get(node.uuid):
            yield from _class_drift(node, state, rules)
            yield from _trait_drift(node, state, rules)
            yield from _reserved_drift(node, state, rules)
        elif node.uuid not in topology:
            yield _without_provider(node, rules)


def placement_class(resource_class: str) -> str:
    """As Nova spells it. The prefix is added even to a name that has it."""
    return "CUSTOM_" + re.sub(r"[^0-9A-Za-z]+", "_", resource_class).upper()


def _about(node: Node, text: str, **values: object) -> Phrase:
    """A sentence that begins with the node."""
    return Phrase(("Node {node.name} " if node.name else "The node ") + text, node=node, **values)


def _without_provider(node: Node, rules: Rules) -> Finding:
    detail = _about(node, "({node.provision_state}) has no provider")
    severity, remedy = Severity.INFO, baremetal(rules, "show", node.uuid)
    if node.instance or node.provision_state == "active":
        detail += ". Nova keeps none for a node that was deployed without it"
    elif node.resource_class:
        severity, remedy = Severity.WARNING, check_compute()
        detail += ", so Nova cannot schedule to it"
    else:
        remedy = baremetal(rules, "set", node.uuid, "--resource-class", Blank("$CLASS"))
        detail += ", and no resource class for Nova to offer"
    name = node.name or node.uuid
    return Finding(Kind.NODE_WITHOUT_PROVIDER, severity, name, node.uuid, detail, remedy)


def _class_drift(node: Node, state: ProviderState, rules: Rules) -> Iterator[Finding]:
    wanted = {placement_class(node.resource_class)} if node.resource_class else set()
    offered = {name for name in state.inventories if name.startswith(CUSTOM_PREFIX)}
    if wanted == offered:
        return
    has = "the class {node.resource_class} ({wanted:list})" if wanted else "no resource class"
    offers = "{offered:list}" if offered else "no custom class"
    text = f"has {has}, but its provider has {offers}"
    detail = _about(node, text, wanted=wanted, offered=sorted(offered))
    severity, remedy = Severity.WARNING, check_compute()
    # A node's own class has one unit.
    former = [name for name in offered if state.inventories[name].total == 1]
    if wanted <= offered and (wanted or not former):
        severity, detail = Severity.INFO, detail + _MAY_BE_ADDED
    elif not wanted and len(former) == 1:
        name = former[0].removeprefix(CUSTOM_PREFIX)
        remedy = baremetal(rules, "set", node.uuid, "--resource-class", name)
    elif not wanted:
        remedy = baremetal(rules, "show", node.uuid)
    yield about(state.provider, Kind.RESOURCE_CLASS_DRIFT, severity, detail, remedy)


def _trait_drift(node: Node, state: ProviderState, rules: Rules) -> Iterator[Finding]:
    missing = sorted(node.traits - state.traits)
    extra = sorted(trait for trait in state.traits - node.traits if not is_set_by_nova(trait))
    if not (missing or extra):
        return
    # provider.yaml adds only custom traits, and nova-compute fails if the node has one of them too.
    doomed = [trait for trait in extra if not trait.startswith(CUSTOM_PREFIX)]
    parts = ["has {missing:list}, which its provider lacks"] if missing else []
    parts += ["lacks {extra:list}, which its provider has"] if extra else []
    detail = _about(node, ", and ".join(parts), missing=missing, extra=extra, doomed=doomed)
    severity, remedy = Severity.WARNING, check_compute()
    if doomed:
        detail += ". Nova will take {doomed:list} off the provider"
        remedy = baremetal(rules, "add trait", node.uuid, *doomed)
    elif not missing:
        severity, remedy = Severity.INFO, baremetal(rules, "show", node.uuid)
        detail += _MAY_BE_ADDED
    yield about(state.provider, Kind.TRAIT_DRIFT, severity, detail, remedy)


def _reserved_drift(node: Node, state: ProviderState, rules: Rules) -> Iterator[Finding]:
    inventory = state.inventories.get(placement_class(node.resource_class or ""))
    if inventory is None:
        return
    unfit, reserved = _why_unfit(node), inventory.reserved >= inventory.total
    # Whether a node with an instance is reserved depends on Nova's release and settings.
    if reserved and not (unfit or node.instance):
        detail = _about(node, "is available, but its provider is reserved")
    elif unfit and not reserved and (node.maintenance or not (node.instance and state.shares)):
        detail = _about(node, f"{unfit}, but its provider is not reserved")
    else:
        return
    severity, lag = Severity.WARNING, min(_LAG_SECONDS, rules.min_age)
    if node.state_since and not rules.older_than(lag, node.state_since):
        severity, detail = Severity.INFO, detail + ". Its state has only just changed"
    yield about(state.provider, Kind.RESERVED_DRIFT, severity, detail, check_compute())


def _why_unfit(node: Node) -> str | None:
    if node.maintenance:
        return "is in maintenance"
    if node.provision_state not in ("available", None):
        return "is in the state {node.provision_state}"
    if node.power_state in ("error", None):
        return "has no usable power state"
    return None
