"""Adds what the options ask for to a flavor's request."""

import dataclasses
from collections.abc import Sequence

from osc_placement.api import Request, RequestGroup
from osc_placement.model.phrases import refusal


def combine(flavor: Request, given: Request) -> Request:
    """All that the two ask for. Where ``given`` contradicts the flavor, it is refused."""
    groups = dict(flavor.groups)
    for name, group in given.groups.items():
        groups[name] = _combine_groups(groups[name], group) if name in groups else group
    _refuse_any("--root-required", given.root_required, flavor.root_forbidden, "forbids")
    _refuse_any("--root-forbidden", given.root_forbidden, flavor.root_required, "requires")
    return dataclasses.replace(
        given,
        groups=groups,
        group_policy=flavor.group_policy if given.group_policy == "none" else given.group_policy,
        root_required=_union(flavor.root_required, given.root_required),
        root_forbidden=_union(flavor.root_forbidden, given.root_forbidden),
        same_subtree=(*flavor.same_subtree, *given.same_subtree),
    )


def _combine_groups(flavor: RequestGroup, given: RequestGroup) -> RequestGroup:
    for name, amount in given.resources.items():
        if flavor.resources.get(name, amount) != amount:
            why = f"the flavor already asks for {name}={flavor.resources[name]}"
            raise refusal("--resource", f"{name}={amount}", why)
    _refuse_any("--required", given.required, flavor.forbidden, "forbids")
    _refuse_any("--forbidden", given.forbidden, flavor.required, "requires")
    return dataclasses.replace(
        given,
        resources={**flavor.resources, **given.resources},
        required=_union(flavor.required, given.required),
        forbidden=_union(flavor.forbidden, given.forbidden),
        member_of=tuple(dict.fromkeys((*flavor.member_of, *given.member_of))),
        not_member_of=_union(flavor.not_member_of, given.not_member_of),
    )


def _refuse_any(option: str, given: Sequence[str], opposite: Sequence[str], verb: str) -> None:
    for trait in given:
        if trait in opposite:
            raise refusal(option, trait, f"the flavor's request {verb} it")


def _union(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*first, *second)))
