"""Why one host does not match, and what would mend it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from osc_placement.api import Inventory, Usage
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.phrases import either, listed
from osc_placement.questions.advice import Advisor
from osc_placement.questions.constraints import Constraint, Judge, Kind
from osc_placement.questions.holdings import Holdings

_LARGEST_CONSUMERS = 3


@dataclass(frozen=True)
class Reason:
    code: str
    constraint: str
    detail: str
    remedy: str


class Reasoner:
    """Gives a host's reasons. ``guesses`` are the known names close to each unknown one."""

    def __init__(
        self,
        judge: Judge,
        holdings: Holdings,
        guesses: Mapping[str, Sequence[str]],
        advisor: Advisor,
    ) -> None:
        self._judge, self._holdings, self._guesses = judge, holdings, guesses
        self._land = judge.land
        self._advisor, self._program = advisor, advisor.program

    def reasons(self, root: str, missed: Sequence[Constraint]) -> list[Reason]:
        """``missed`` are the constraints that the host fails even by themselves."""
        found = [reason for constraint in missed for reason in self._miss(root, constraint)]
        rest = [constraint for constraint in self._judge.constraints if constraint not in missed]
        if rest and not self._judge.test(rest, lenient=bool(missed))(root):
            found.append(self._clash(root, self._judge.smallest_conflict(rest, [root])))
        return found

    def _miss(self, root: str, constraint: Constraint) -> Iterator[Reason]:
        label, names = constraint.label, constraint.names
        if constraint in self._judge.refused:
            yield self._unknown(constraint)
        elif constraint.kind is Kind.RESOURCE:
            yield from self._shortage(root, constraint)
        elif constraint.kind is Kind.REQUIRED:
            lacker = "its root lacks" if constraint.group is None else "it lacks"
            remedy = self._advisor.on_trait(root, names[0], add=True)
            yield Reason("missing_trait", label, f"{lacker} {either(names)}", remedy)
        elif constraint.kind is Kind.MEMBER_OF:
            remedy = self._advisor.on_aggregate(root, names[0], add=True)
            yield Reason("aggregate", label, f"it is not in aggregate {either(names)}", remedy)
        elif constraint.kind is Kind.IN_TREE:
            yield Reason("topology", label, "it is another tree", "Leave --in-tree out.")
        else:
            yield self._barred(constraint, self._land.trees[root])

    def _unknown(self, constraint: Constraint) -> Reason:
        name = next(name for name in constraint.names if name in self._guesses)
        noun = "resource class" if constraint.kind is Kind.RESOURCE else "trait"
        if guesses := self._guesses[name]:
            remedy = f"Did you mean {either(guesses)}?"
        elif name.startswith("CUSTOM_"):
            remedy = f"Check the spelling, or: {self._program} {noun} create {shlex.quote(name)}"
        else:
            remedy = f"Check the spelling: {self._program} {noun} list"
        detail = f"the service does not know the {noun} {name}"
        return Reason("unknown_name", constraint.label, detail, remedy)

    def _barred(self, constraint: Constraint, suspects: Sequence[str]) -> Reason:
        """For a forbidden trait or aggregate, which one of ``suspects`` has."""
        facts, name = self._judge.facts, constraint.names[0]
        is_trait = constraint.kind is Kind.FORBIDDEN
        holders = facts.having(name) if is_trait else facts.in_any(constraint.names)
        culprit = next((uuid for uuid in suspects if uuid in holders), suspects[0])
        who = self._land.name(culprit)
        if not is_trait:
            remedy = self._advisor.on_aggregate(culprit, name, add=False)
            return Reason("aggregate", constraint.label, f"{who} is in aggregate {name}", remedy)
        if name == DISABLED_TRAIT:
            detail, remedy = f"{who} is disabled", self._advisor.on_disabled(culprit)
        else:
            detail, remedy = f"{who} has {name}", self._advisor.on_trait(culprit, name, add=False)
        return Reason("forbidden_trait", constraint.label, detail, remedy)

    def _shortage(self, root: str, constraint: Constraint) -> Iterator[Reason]:
        name, holdings = constraint.names[0], self._holdings
        holders = [uuid for uuid in holdings.reach(root) if name in holdings.usages(uuid)]
        best = max(holders, key=lambda uuid: _promise(holdings.usages(uuid)[name]), default=None)
        inventory = holdings.inventories(best).get(name) if best else None
        if best is None or inventory is None:
            yield self._no_inventory(root, constraint)
            return
        place = "" if best == root else f"on {self._land.name(best)}, "
        found = list(self._limits(best, constraint, inventory, holdings.usages(best)[name]))
        # Freeing room is no use while a unit limit stands in the way.
        found.sort(key=lambda limit: limit[0] == "capacity")
        for code, detail, remedy in found or [("capacity", *_AT_THE_EDGE)]:
            yield Reason(code, constraint.label, place + detail, remedy)

    def _no_inventory(self, root: str, constraint: Constraint) -> Reason:
        name = constraint.names[0]
        if any(self._holdings.usages(uuid) for uuid in self._land.trees[root]):
            detail = f"it has no inventory of {name}"
            remedy = (
                f"Give the host {name}, or a sharing provider that has it, or don't ask for it."
            )
        else:
            detail = "it has never reported any inventory"
            remedy = "Check that its nova-compute runs and can reach Placement; see its log."
        return Reason("no_inventory", constraint.label, detail, remedy)

    def _limits(
        self, uuid: str, constraint: Constraint, inventory: Inventory, usage: Usage
    ) -> Iterator[tuple[str, str, str]]:
        name, amount = constraint.names[0], constraint.amount

        def update(field: str, value: int) -> str | None:
            return self._advisor.on_unit_limit(uuid, name, field, value)

        if inventory.reserved >= inventory.total:
            why, remedy = self._advisor.on_reservation(uuid, name, inventory, usage)
            detail = f"reserved is {inventory.reserved} of a total of {inventory.total}{why}"
            yield "reserved", detail, remedy
        elif usage.free < amount:
            yield "capacity", *self._exhaustion(uuid, name, amount, inventory, usage)
        if amount > inventory.max_unit:
            # Nova sets it to the physical amount, so that one server isn't overcommitted by itself.
            line = update("max_unit", amount) if amount <= inventory.total else None
            remedy = f"Ask for at most {inventory.max_unit}" + (f", or: {line}" if line else ".")
            yield "max_unit", f"max_unit is {inventory.max_unit}", remedy
        if amount < inventory.min_unit:
            remedy = f"Ask for at least {inventory.round_up(amount)}."
            if inventory.round_up(amount) > min(inventory.max_unit, usage.capacity):
                line = update("min_unit", 1)
                remedy = "No larger amount fits either, so lower it"
                remedy += f": {line}" if line else " in the service that reports it."
            yield "min_unit", f"min_unit is {inventory.min_unit}", remedy
        if amount % inventory.step_size:
            remedy = f"Ask for a multiple of it, such as {inventory.round_up(amount)}."
            yield "step_size", f"step_size is {inventory.step_size}", remedy

    def _exhaustion(
        self, uuid: str, name: str, amount: int, inventory: Inventory, usage: Usage
    ) -> tuple[str, str]:
        if usage.capacity < amount:
            detail = (
                f"capacity is only {usage.capacity}: (total {inventory.total} - reserved "
                f"{inventory.reserved}) x allocation_ratio {inventory.allocation_ratio:g}"
            )
            return detail, self._advisor.on_small_capacity(uuid, name, amount, inventory)
        shares = self._holdings.shares(uuid)
        held = sorted((-share.resources.get(name, 0), who) for who, share in shares.items())
        largest = [f"{who} ({-less})" for less, who in held[:_LARGEST_CONSUMERS] if less]
        detail = f"{usage.used} of {usage.capacity} is in use, which leaves {usage.free}"
        if largest:
            detail += f"; largest consumers: {', '.join(largest)}"
        audit = self._program + (
            " audit" if self._program.startswith("placement") else " placement audit"
        )
        return detail, f"Free {usage.used + amount - usage.capacity} {name}. To find leaks: {audit}"

    def _clash(self, root: str, conflict: Sequence[Constraint]) -> Reason:
        """For constraints that the host meets singly but not together."""
        facts = self._judge.facts
        amounts = [c for c in conflict if c.kind is Kind.RESOURCE]
        takers = [facts.taking(c.names[0], c.amount) for c in amounts]
        suppliers = [p for p in self._land.reach(root) if any(p in able for able in takers)]
        rules = [c for c in conflict if c.kind is not Kind.RESOURCE]
        if len(amounts) == len(rules) == 1 and suppliers:
            rule = rules[0]
            if rule.kind in (Kind.FORBIDDEN, Kind.NOT_MEMBER_OF):
                return self._barred(rule, [*suppliers, root])
            supply = f"{amounts[0].label} would come from {either(map(self._land.name, suppliers))}"
            if rule.kind is Kind.MEMBER_OF:
                remedy = self._advisor.on_aggregate(suppliers[0], rule.names[0], add=True)
                detail = f"{supply}, which is not in aggregate {either(rule.names)}"
                return Reason("aggregate", rule.label, detail, remedy)
            if rule.kind is Kind.REQUIRED:
                detail = f"{supply}, where the trait is missing"
                return Reason("topology", rule.label, detail, _SUPPLIER)
            if rule.kind is Kind.IN_TREE:
                remedy = "Ask for that class in a --group of its own, without --in-tree."
                return Reason("topology", rule.label, f"{supply}, outside that tree", remedy)
        why, remedy = self._rule_between(conflict)
        labels = listed(constraint.label for constraint in conflict)
        detail = f"it meets each of {labels}, but not all together: {why}"
        return Reason("topology", conflict[-1].label, detail, remedy)

    def _rule_between(self, conflict: Sequence[Constraint]) -> tuple[str, str]:
        request = self._judge.request
        groups = {constraint.group for constraint in conflict if constraint.group is not None}
        named = groups - {""}
        if len(groups) == 1 and named:
            return "one provider must serve a named group", "Split the group, or leave it unnamed."
        if len(groups) == 1:
            return "traits and aggregates count only on providers that supply a class", _SUPPLIER
        if any(len(named.intersection(names)) > 1 for names in request.same_subtree):
            return "no one subtree has room for them", "Ask for less, or loosen --same-subtree."
        if len(named) > 1 and request.group_policy == "isolate":
            why = "with group_policy isolate each group needs a provider of its own"
            return why, "Ask for fewer groups, or use --group-policy none."
        return "the amounts add up to more than its providers can give", "Ask for less."


_SUPPLIER = "Put the trait on the provider that supplies the class, or use --root-required."
_AT_THE_EDGE = (
    "the service finds no room, though the figures leave just enough",
    "Try again if the host is busy. MySQL's rounding of the ratio can also cost the last unit.",
)


def _promise(usage: Usage) -> tuple[int, int]:
    return usage.free, usage.capacity
