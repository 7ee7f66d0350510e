"""The sentences that open an explanation."""

from collections import Counter
from collections.abc import Mapping, Sequence

from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.phrases import counted, either, listed
from osc_placement.questions.constraints import Constraint, Judge, Kind
from osc_placement.questions.facts import classes_of
from osc_placement.questions.holdings import Holdings

_SHORTAGES = {
    "full": ("has too little of it free", "have too little of it free"),
    "reserved": ("has a capacity of 0", "have a capacity of 0"),
    "limits": ("is held back by unit limits", "are held back by unit limits"),
    "none": ("has no inventory of it", "have no inventory of it"),
    "unseen": ("cannot offer that amount", "cannot offer that amount"),
}


def of_match(matching: int, hosts: int, disabled: int) -> str:
    text = f"{matching} of {counted(hosts, 'host')} "
    text += f"{'matches' if matching == 1 else 'match'}, so Placement is not the obstacle. "
    if disabled == matching:
        return text + f"But Nova will skip {counted(disabled, 'disabled host')}, which leaves none."
    text += f"{disabled or 'None'} of them {'is' if disabled < 2 else 'are'} disabled. "
    return text + "If a server still gets no host, see the filters in nova-scheduler's log."


def of_cut(candidates: int, hosts: int) -> str:
    return (
        f"The service cut its answer at {counted(candidates, 'candidate')} on "
        f"{counted(hosts, 'host')} (see its max_allocation_candidates); the counts here "
        "come from its provider lists, which it does not cut."
    )


def of_absent(hosts: int, without: str = "") -> str:
    opening = f"Without {without}, the" if without else "The"
    return (
        f"{opening} service leaves out {counted(hosts, 'host')} that would do: it cut its "
        "answer (max_allocation_candidates), or mishandles this mix of unnumbered and named groups."
    )


def of_conflict(
    blocking: Sequence[Constraint], alone: Mapping[Constraint, int], judge: Judge, held: Holdings
) -> str:
    hosts = len(judge.land.hosts)
    if len(blocking) > 1:
        counts = listed(f"{counted(alone[c], 'meets', 'meet')} {c.label}" for c in blocking)
        labels = listed(c.label for c in blocking)
        return f"No host meets {labels} together, though {counts}."
    (constraint,) = blocking
    names, everyone = constraint.names, "the only host is" if hosts == 1 else f"all {hosts} are"
    if constraint in judge.refused:
        return f"No host can meet {constraint.label}, since the service refuses an unknown name."
    if constraint.kind is Kind.RESOURCE:
        return f"No host takes {constraint.label}: {_shortages(constraint, judge, held)}."
    if constraint.kind is Kind.REQUIRED:
        where = " on its root" if constraint.group is None else ""
        return f"No host of {hosts} has the trait {either(names)}{where}."
    if names == (DISABLED_TRAIT,):
        return f"No host meets {constraint.label}: {everyone} disabled."
    if constraint.kind is Kind.FORBIDDEN:
        return f"No host meets {constraint.label}: {everyone} marked with that trait."
    if constraint.kind is Kind.MEMBER_OF:
        return f"No host of {hosts} is in aggregate {either(names)}."
    if constraint.kind is Kind.NOT_MEMBER_OF:
        return f"No host meets {constraint.label}: {everyone} in that aggregate."
    return f"No host meets {constraint.label}: that is no host's tree."


def _shortages(constraint: Constraint, judge: Judge, held: Holdings) -> str:
    name = constraint.names[0]
    held.read_summaries([name, *classes_of(judge.request)])
    causes: Counter[str] = Counter()
    for root in judge.land.hosts:
        seen = [held.known.get(uuid) for uuid in judge.land.reach(root)]
        usages = [classes[name] for classes in seen if classes and name in classes]
        if any(usage.free >= constraint.amount for usage in usages):
            causes["limits"] += 1
        elif None in seen:
            causes["unseen"] += 1
        elif usages:
            causes["full" if any(usage.capacity for usage in usages) else "reserved"] += 1
        else:
            causes["none"] += 1
    if set(causes) == {"none"}:
        return f"none of the {causes['none']} has an inventory of {name}"
    parts = listed(counted(causes[key], *_SHORTAGES[key]) for key in _SHORTAGES if causes[key])
    return f"of {counted(causes.total(), 'host')}, {parts}"
