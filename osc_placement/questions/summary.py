"""The sentences that open an explanation."""

from collections import Counter
from collections.abc import Mapping, Sequence

from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.phrases import Phrase
from osc_placement.questions.constraints import Constraint, ConstraintKind, Judge
from osc_placement.questions.shortages import ShortageCause, Shortages

_SHORTAGES = {
    ShortageCause.FULL: "{hosts:#has/have} too little of it free",
    ShortageCause.IN_USE: "{hosts:#has/have} it, but all in use",
    ShortageCause.TOO_SMALL: "{hosts:#is/are} too small even when empty",
    ShortageCause.RESERVED: "{hosts:#has/have} a capacity of 0",
    ShortageCause.UNIT_LIMITS: "{hosts:#is/are} held back by unit limits",
    ShortageCause.NO_INVENTORY: "{hosts:#has/have} no inventory of it",
}
_UNMET = {
    ConstraintKind.REQUIRED: "No host of {hosts} has the trait {names:or}{where}.",
    ConstraintKind.FORBIDDEN: "No host meets {label}: {everyone} marked with that trait.",
    ConstraintKind.MEMBER_OF: "No host of {hosts} is in aggregate {names:or}.",
    ConstraintKind.NOT_MEMBER_OF: "No host meets {label}: {everyone} in that aggregate.",
    ConstraintKind.IN_TREE: "No host meets {label}: that is no host's tree.",
}
CUT = (
    "The service cut its answer at {candidates:#candidate} on {hosts:#host} (see its "
    "max_allocation_candidates); the counts here come from its provider lists, which it does not "
    "cut."
)
ABSENT = (
    "{opening} service leaves out {hosts:#host} that would do: it cut its answer "
    "(max_allocation_candidates), or mishandles this mix of unnumbered and named groups."
)
FEWER = "{opening} service may find fewer, since it mishandles this mix of groups."
GAVE_UP = (
    "Some hosts have too many ways to combine providers to try them all, and count as not "
    "matching. So these counts may be too low."
)


def of_some(matching: int, hosts: int) -> Phrase:
    text = "{matching} of {hosts:#host} " + ("matches." if matching == 1 else "match.")
    return Phrase(text, matching=matching, hosts=hosts)


def of_match(matching: int, hosts: int, disabled: int, *, is_sure: bool) -> Phrase:
    """``is_sure`` is whether the service would find these hosts too."""
    text = "{matching} of {hosts:#host} " + ("matches" if matching == 1 else "match")
    text += ", so Placement is not the obstacle. " if is_sure else ". "
    if disabled == matching:
        text += "But Nova will skip {disabled:#disabled host}, which leaves none."
    else:
        how_many = "{disabled}" if disabled else "None"
        verb = "is" if disabled < 2 else "are"
        text += f"{how_many} of them {verb} disabled. "
        text += "If a server still gets no host, see the filters in nova-scheduler's log."
    return Phrase(text, matching=matching, hosts=hosts, disabled=disabled)


def of_conflict(
    blocking: Sequence[Constraint],
    alone: Mapping[Constraint, int],
    judge: Judge,
    shortages: Shortages,
) -> Phrase:
    if len(blocking) > 1:
        counts = [Phrase("{n:#meets/meet} {label}", n=alone[c], label=c.label) for c in blocking]
        text = "No host meets {labels:and} together, though {counts:and}."
        return Phrase(text, labels=[c.label for c in blocking], counts=counts)
    (unmet,), hosts = blocking, len(judge.hosts)
    if unmet in judge.refused:
        text = "No host can meet {label}, since the service refuses an unknown name."
    elif unmet.kind is ConstraintKind.RESOURCE:
        causes = _shortages(unmet, judge, shortages)
        return Phrase("No host takes {label}: {causes}.", label=unmet.label, causes=causes)
    elif unmet.kind is ConstraintKind.FORBIDDEN and unmet.names == (DISABLED_TRAIT,):
        text = "No host meets {label}: {everyone} disabled."
    else:
        text = _UNMET[unmet.kind]
    everyone = "the only host is" if hosts == 1 else f"all {hosts} are"
    where = " on its root" if unmet.group is None else ""
    return Phrase(
        text, label=unmet.label, names=unmet.names, hosts=hosts, everyone=everyone, where=where
    )


def _shortages(constraint: Constraint, judge: Judge, shortages: Shortages) -> Phrase:
    shortages.link_pools(constraint)
    causes = Counter(cause for cause, _ in shortages.on(constraint, judge.hosts).values())
    hosts, name = causes.total(), constraint.names[0]
    if set(causes) == {ShortageCause.NO_INVENTORY}:
        return Phrase("none of the {hosts} has an inventory of {name}", hosts=hosts, name=name)
    parts = [Phrase(text, hosts=causes[key]) for key, text in _SHORTAGES.items() if causes[key]]
    return Phrase("of {hosts:#host}, {parts:and}", hosts=hosts, parts=parts)
