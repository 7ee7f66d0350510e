"""What is wrong with a provider, as far as Placement alone can tell."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from osc_placement.api import Inventory, Provider
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.audit.findings import Finding, Kind, Severity
from osc_placement.model.cloud import ProviderState
from osc_placement.model.ownership import ONE_TIME_USE_TRAIT, is_reserved_for_its_user
from osc_placement.model.phrases import Phrase
from osc_placement.model.remedy import Blank, Remedy, ours
from osc_placement.model.topology import Topology
from osc_placement.model.widening import Widening, narrowed

_UPDATE = "resource provider inventory update"
_FIGURES = (
    " (total {inventory.total:unit}, reserved {inventory.reserved:unit}, "
    "ratio {inventory.allocation_ratio:g})"
)


def about(
    provider: Provider,
    kind: Kind,
    severity: Severity,
    detail: Phrase,
    remedy: Remedy,
    subject: str = "",
) -> Finding:
    return Finding(kind, severity, provider.name, provider.uuid, detail, remedy, subject=subject)


def judge_providers(
    states: Mapping[str, ProviderState], topology: Topology, shared_pools: Collection[str]
) -> Iterator[Finding]:
    """``states`` has whole trees. ``shared_pools`` are the sharing providers with a partner."""
    for uuid, state in states.items():
        yield from _judge_inventories(state)
        if uuid in topology.trees and not any(
            member not in states or states[member].inventories for member in topology.trees[uuid]
        ):
            yield _no_inventory(state.provider)
        if SHARING_TRAIT in state.traits and uuid not in shared_pools:
            yield _unshared_pool(state)


def judge_widenings(
    states: Mapping[str, ProviderState], widened: Mapping[str, Sequence[Widening]]
) -> Iterator[Finding]:
    for uuid in widened.keys() & states.keys():
        now = states[uuid].inventories
        real = narrowed(now, widened[uuid])
        names = sorted(name for name in now if now[name] != real[name])
        left = (
            "has left its {names:list} inventory widened"
            if names
            else "may yet widen its inventory"
        )
        text = f"An apply is under way or was cut short, and {left}. The next apply narrows it"
        detail, remedy = Phrase(text, names=names), replace(ours("apply -"), stdin="format: 1")
        yield about(states[uuid].provider, Kind.WIDENED_INVENTORY, Severity.WARNING, detail, remedy)


def _judge_inventories(state: ProviderState) -> Iterator[Finding]:
    provider, usage = state.provider, state.usage
    for name, inventory in state.inventories.items():
        used = usage[name]
        if is_reserved_for_its_user(name, inventory, used, state.traits):
            continue
        lead = Phrase("{name}", name=name, used=used, inventory=inventory)
        if used > inventory.capacity:
            detail = (
                lead + ": {used:unit} used of a capacity of {inventory.capacity:unit}" + _FIGURES
            )
            remedy = ours("resource provider allocation list", provider)
            yield about(provider, Kind.OVER_CAPACITY, Severity.ERROR, detail, remedy, name)
        elif inventory.capacity == 0:
            detail = lead + " has no capacity" + _FIGURES
            if ONE_TIME_USE_TRAIT in state.traits:
                detail += ". It is a one-time-use device, which stays reserved until it is wiped"
            remedy = ours("resource provider inventory show", provider, name)
            yield about(provider, Kind.FULLY_RESERVED, Severity.INFO, detail, remedy, name)
        if fault := _unit_fault(inventory):
            limits = (f"--resource={name}:{limit}=1" for limit in ("min_unit", "step_size"))
            remedy = ours(_UPDATE, provider, *limits)
            detail = Phrase("No amount of {name} can be claimed: {fault}", name=name, fault=fault)
            yield about(provider, Kind.UNUSABLE_INVENTORY, Severity.WARNING, detail, remedy, name)


def _unit_fault(inventory: Inventory) -> Phrase | None:
    least = inventory.round_up(1)
    if inventory.min_unit > inventory.max_unit:
        text = "min_unit {it.min_unit} is above max_unit {it.max_unit}"
    elif not inventory.allows(least):
        text = "no multiple of step_size {it.step_size} lies between "
        text += "min_unit {it.min_unit} and max_unit {it.max_unit}"
    elif 0 < inventory.capacity < least:
        text = (
            "min_unit and step_size allow nothing below {least}, and the capacity is {it.capacity}"
        )
    else:
        return None
    return Phrase(text, it=inventory, least=least)


def _no_inventory(root: Provider) -> Finding:
    detail = Phrase("No provider of its tree has any inventory, so nothing can be placed there")
    remedy = ours("resource provider tree", root)
    return about(root, Kind.NO_INVENTORY, Severity.WARNING, detail, remedy)


def _unshared_pool(state: ProviderState) -> Finding:
    # Only the operator knows which hosts it is meant for, so the remedy has a variable.
    add = "resource provider aggregate add"
    if state.aggregates:
        why = "no host is in its aggregates ({aggregates:list})"
        remedy = ours(add, "--aggregate", min(state.aggregates), Blank("$HOST"))
    else:
        why = "it is in no aggregate"
        remedy = ours(add, state.provider, "--aggregate", Blank("$AGGREGATE"))
    text = f"It has {SHARING_TRAIT}, but shares with nobody: {why}"
    detail = Phrase(text, aggregates=sorted(state.aggregates))
    return about(state.provider, Kind.UNSHARED_POOL, Severity.WARNING, detail, remedy)
