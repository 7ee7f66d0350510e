"""What is wrong with a provider, as far as Placement alone can tell."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from osc_placement.api import Inventory, Provider
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.audit.evidence import Layout
from osc_placement.audit.findings import Finding, Kind, Severity
from osc_placement.audit.remedies import openstack
from osc_placement.model.cloud import ProviderState
from osc_placement.model.ownership import ONE_TIME_USE_TRAIT, is_reserved_for_its_user
from osc_placement.model.widening import Widening, narrowed

_UPDATE = "resource provider inventory update"


def about(
    provider: Provider, kind: Kind, severity: Severity, detail: str, remedy: str, subject: str = ""
) -> Finding:
    return Finding(kind, severity, provider.name, provider.uuid, detail, remedy, subject=subject)


def judge_providers(
    states: Mapping[str, ProviderState], layout: Layout, shared_pools: Collection[str]
) -> Iterator[Finding]:
    """``states`` has whole trees. ``shared_pools`` are the sharing providers with a partner."""
    for uuid, state in states.items():
        yield from _judge_inventories(state)
        if uuid in layout.trees and not any(
            member.uuid not in states or states[member.uuid].inventories
            for member in layout.trees[uuid]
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
        names = ", ".join(sorted(name for name in now if now[name] != real[name]))
        left = f"has left its {names} inventory widened" if names else "may yet widen its inventory"
        detail = f"An apply is under way or was cut short, and {left}. The next apply narrows it"
        remedy = f"echo 'format: 1' | {openstack('placement apply -')}"
        yield about(states[uuid].provider, Kind.WIDENED_INVENTORY, Severity.WARNING, detail, remedy)


def _judge_inventories(state: ProviderState) -> Iterator[Finding]:
    provider, usage = state.provider, state.usage
    for name, inventory in state.inventories.items():
        used = usage[name]
        if is_reserved_for_its_user(name, inventory, used, state.traits):
            continue
        figures = (
            f"total {inventory.total}, reserved {inventory.reserved}, "
            f"ratio {inventory.allocation_ratio:g}"
        )
        if used > inventory.capacity:
            detail = f"{name}: {used} used of a capacity of {inventory.capacity} ({figures})"
            remedy = openstack("resource provider allocation list", provider)
            yield about(provider, Kind.OVER_CAPACITY, Severity.ERROR, detail, remedy, name)
        elif inventory.capacity == 0:
            detail = f"{name} has no capacity ({figures})"
            if ONE_TIME_USE_TRAIT in state.traits:
                detail += ". It is a one-time-use device, which stays reserved until it is wiped"
            remedy = openstack("resource provider inventory show", provider, name)
            yield about(provider, Kind.FULLY_RESERVED, Severity.INFO, detail, remedy, name)
        if fault := _unit_fault(inventory):
            limits = (f"--resource={name}:{limit}=1" for limit in ("min_unit", "step_size"))
            remedy = openstack(_UPDATE, provider, *limits)
            detail = f"No amount of {name} can be claimed: {fault}"
            yield about(provider, Kind.UNUSABLE_INVENTORY, Severity.WARNING, detail, remedy, name)


def _unit_fault(inventory: Inventory) -> str | None:
    step = inventory.step_size
    least = inventory.round_up(1)
    if inventory.min_unit > inventory.max_unit:
        return f"min_unit {inventory.min_unit} is above max_unit {inventory.max_unit}"
    if not inventory.allows(least):
        return (
            f"no multiple of step_size {step} lies between min_unit {inventory.min_unit} "
            f"and max_unit {inventory.max_unit}"
        )
    if 0 < inventory.capacity < least:
        return (
            f"min_unit and step_size allow nothing below {least}, "
            f"and the capacity is {inventory.capacity}"
        )
    return None


def _no_inventory(root: Provider) -> Finding:
    detail = "No provider of its tree has any inventory, so nothing can be placed there"
    remedy = openstack("resource provider tree", root)
    return about(root, Kind.NO_INVENTORY, Severity.WARNING, detail, remedy)


def _unshared_pool(state: ProviderState) -> Finding:
    # Only the operator knows which hosts it is meant for, so the remedy has a variable.
    add = "resource provider aggregate add"
    if state.aggregates:
        why = f"no host is in its aggregates ({', '.join(sorted(state.aggregates))})"
        remedy = f'{openstack(add, "--aggregate", min(state.aggregates))} "$HOST"'
    else:
        why = "it is in no aggregate"
        remedy = f'{openstack(add, state.provider)} --aggregate "$AGGREGATE"'
    detail = f"It has {SHARING_TRAIT}, but shares with nobody: {why}"
    return about(state.provider, Kind.UNSHARED_POOL, Severity.WARNING, detail, remedy)
