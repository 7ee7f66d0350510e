"""Why one host does not match, and what would mend it.

A host either misses a constraint by itself, or meets each of some constraints but not all of them
together, which is a clash. Each miss gets its reasons, and the smallest clash gets one more.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from osc_placement.api import Inventory, Usage
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.phrases import Phrase
from osc_placement.model.remedy import Remedy, ours
from osc_placement.questions.advice import Advisor
from osc_placement.questions.constraints import Constraint, ConstraintKind, Judge
from osc_placement.questions.shortages import ShortageCause, Shortages
from osc_placement.scheduler.devices import PORT_CLASSES

_LARGEST_CONSUMERS = 3
_SUPPLIER = "Put the trait on the provider that supplies the class, or use --root-required."
_AT_THE_EDGE = Phrase("the service finds no room, though the figures leave just enough")
_TRY_AGAIN = Remedy(
    "Try again if the host is busy. MySQL's rounding of the ratio can also cost the last unit."
)


class Lack(NamedTuple):
    """How much more of a class one provider would have to have free."""

    provider: str
    resource_class: str
    amount: int


@dataclass(frozen=True)
class Reason:
    """One cause for which a host fails one constraint."""

    code: str
    constraint: str
    detail: Phrase
    remedy: Remedy
    #: Where a class is used up, its largest consumers, each with its amount.
    consumers: tuple[tuple[str, int], ...] = ()
    lack: Lack | None = field(default=None, compare=False, repr=False)


class Reasoner:
    """Gives a host's reasons. ``guesses`` are the known names close to each unknown one."""

    def __init__(
        self, judge: Judge, shortages: Shortages, guesses: Mapping[str, list[str]], advisor: Advisor
    ) -> None:
        self._shortages = shortages
        self._judge, self._guesses, self._advisor = judge, guesses, advisor
        self._source, self._topology = judge.source, judge.topology

    def reasons(self, root: str, missed: Sequence[Constraint]) -> list[Reason]:
        """``missed`` are the constraints that the host fails even by themselves."""
        found = [reason for constraint in missed for reason in self._miss(root, constraint)]
        if self._judge.has_clash(root, missed):
            rest = [other for other in self._judge.constraints if other not in missed]
            found.append(self._clash(root, self._judge.smallest_conflict(rest, [root])))
        return found

    def _miss(self, root: str, constraint: Constraint) -> Iterator[Reason]:
        label, names = constraint.label, constraint.names
        if constraint in self._judge.refused:
            yield self._unknown(constraint)
        elif constraint.kind is ConstraintKind.RESOURCE:
            yield from self._shortage(root, constraint)
        elif constraint.kind is ConstraintKind.REQUIRED:
            text = (
                "its root lacks {traits:or}" if constraint.group is None else "it lacks {traits:or}"
            )
            remedy = self._advisor.on_trait(root, names[0], add=True)
            yield Reason("missing_trait", label, Phrase(text, traits=names), remedy)
        elif constraint.kind is ConstraintKind.MEMBER_OF:
            detail = Phrase("it is not in aggregate {aggregates:or}", aggregates=names)
            remedy = self._advisor.on_aggregate(root, names[0], add=True)
            yield Reason("aggregate", label, detail, remedy)
        elif constraint.kind is ConstraintKind.IN_TREE:
            remedy = Remedy("Leave --in-tree out.")
            yield Reason("topology", label, Phrase("it is another tree"), remedy)
        else:
            yield self._barred(constraint, self._topology.trees[root])

    def _unknown(self, constraint: Constraint) -> Reason:
        name = next(name for name in constraint.names if name in self._guesses)
        noun = "resource class" if constraint.kind is ConstraintKind.RESOURCE else "trait"
        if guesses := self._guesses[name]:
            remedy = Remedy(Phrase("Did you mean {names:or}?", names=guesses))
        elif name.startswith("CUSTOM_"):
            remedy = ours(f"{noun} create", name, advice="Check the spelling, or")
        else:
            remedy = ours(f"{noun} list", advice="Check the spelling")
        text = "{source} does not know the {noun} {name}"
        detail = Phrase(text, source=self._source.name, noun=noun, name=name)
        return Reason("unknown_name", constraint.label, detail, remedy)

    def _barred(self, constraint: Constraint, suspects: Sequence[str]) -> Reason:
        """For a forbidden trait or aggregate, which one of ``suspects`` has."""
        name, is_trait = constraint.names[0], constraint.kind is ConstraintKind.FORBIDDEN
        holders = self._source.having(name) if is_trait else self._source.in_any(constraint.names)
        uuid, advisor = next((u for u in suspects if u in holders), suspects[0]), self._advisor
        if not is_trait:
            text = "{provider} is in aggregate {name}"
            remedy = advisor.on_aggregate(uuid, name, add=False)
        elif name == DISABLED_TRAIT:
            text, remedy = "{provider} is disabled", advisor.on_disabled(uuid)
        else:
            text, remedy = "{provider} has {name}", advisor.on_trait(uuid, name, add=False)
        detail = Phrase(text, provider=self._topology[uuid], name=name)
        return Reason(
            "forbidden_trait" if is_trait else "aggregate", constraint.label, detail, remedy
        )

    def _shortage(self, root: str, constraint: Constraint) -> Iterator[Reason]:
        name, source = constraint.names[0], self._source
        source.read_links(roots=[root])
        cause, providers = self._shortages.on(constraint, [root])[root]
        holders = () if cause is ShortageCause.NO_INVENTORY else providers
        held = {p: source.usages(p)[name] for p in holders if name in source.usages(p)}
        best = max(held, key=lambda uuid: (held[uuid].free, held[uuid].capacity), default=None)
        inventory = source.inventories(best).get(name) if best else None
        if best is None or inventory is None:
            yield self._no_inventory(root, constraint)
            return
        usage = held[best]
        # Freeing room is no use while a unit limit stands in the way, so those come first.
        found = [
            *self._reserved(best, constraint, inventory, usage),
            *self._unit_limits(best, constraint, inventory, usage),
            *self._lack_of_room(best, constraint, inventory, usage),
        ]
        for reason in found or [Reason("capacity", constraint.label, _AT_THE_EDGE, _TRY_AGAIN)]:
            if best == root:
                yield reason
            else:
                text = "on {provider}, " + reason.detail.template
                there = Phrase(text, provider=self._topology[best], **reason.detail.values)
                yield replace(reason, detail=there)

    def _no_inventory(self, root: str, constraint: Constraint) -> Reason:
        known, inventories = self._source.known_usage, self._source.inventories
        if any(known.get(uuid) or inventories(uuid) for uuid in self._topology.trees[root]):
            detail = "it has no inventory of {name}"
            advice = "Give the host {name}, or a sharing provider that has it, or don't ask for it."
            if constraint.names[0].startswith(PORT_CLASSES):
                advice = "Neutron's agent on the host reports that, if its options set an amount."
        else:
            detail = "it has never reported any inventory"
            advice = "Check that its nova-compute runs and can reach Placement; see its log."
        told, advised = (Phrase(text, name=constraint.names[0]) for text in (detail, advice))
        return Reason("no_inventory", constraint.label, told, Remedy(advised))

    def _reserved(
        self, uuid: str, wanted: Constraint, inventory: Inventory, usage: Usage
    ) -> Iterator[Reason]:
        if inventory.reserved >= inventory.total:
            why, remedy = self._advisor.on_reservation(uuid, wanted.names[0], inventory, usage)
            text = "reserved is {inventory.reserved:unit} of a total of {inventory.total:unit}"
            yield _about_inventory("reserved", text + why, remedy, wanted, inventory, usage)

    def _lack_of_room(
        self, uuid: str, wanted: Constraint, inventory: Inventory, usage: Usage
    ) -> Iterator[Reason]:
        name, amount = wanted.names[0], wanted.amount
        if inventory.reserved >= inventory.total:
            return
        if usage.capacity < amount:
            text = (
                "capacity is only {usage.capacity:unit}: (total {inventory.total:unit} - reserved "
                "{inventory.reserved:unit}) x allocation_ratio {inventory.allocation_ratio:g}"
            )
            remedy = self._advisor.on_small_capacity(uuid, name, amount, inventory)
            yield _about_inventory("capacity", text, remedy, wanted, inventory, usage)
        elif usage.free < amount:
            text = "{usage.used:unit} of {usage.capacity:unit} is in use"
            text += ", which leaves {usage.free:unit}"
            lacking = usage.used + amount - usage.capacity
            advice = Phrase("Free {amount:need}. To find leaks", amount=lacking, name=name)
            remedy = ours("audit", advice=advice)
            reason = _about_inventory("capacity", text, remedy, wanted, inventory, usage)
            largest = self._largest_consumers(uuid, name)
            yield replace(reason, consumers=largest, lack=Lack(uuid, name, lacking))

    def _largest_consumers(self, uuid: str, name: str) -> tuple[tuple[str, int], ...]:
        shares = self._source.shares(uuid).items()
        held = [(who, share.resources[name]) for who, share in shares if share.resources.get(name)]
        held.sort(key=lambda pair: (-pair[1], pair[0]))
        return tuple(held[:_LARGEST_CONSUMERS])

    def _unit_limits(
        self, uuid: str, wanted: Constraint, inventory: Inventory, usage: Usage
    ) -> Iterator[Reason]:
        name, amount, advisor = wanted.names[0], wanted.amount, self._advisor
        least = inventory.round_up(amount)
        if amount > inventory.max_unit:
            advice = Phrase("Ask for at most {most:unit}", most=inventory.max_unit, name=name)
            remedy = Remedy(advice + ".")
            # Nova sets it to the physical amount, so that one server isn't overcommitted by itself.
            if amount <= inventory.total:
                remedy = advisor.on_field(advice + ", or", uuid, name, "max_unit", amount) or remedy
            text = "max_unit is {inventory.max_unit:unit}"
            yield _about_inventory("max_unit", text, remedy, wanted, inventory, usage)
        if amount < inventory.min_unit:
            remedy = Remedy(Phrase("Ask for at least {n}.", n=least))
            if least > min(inventory.max_unit, usage.capacity):
                text = "No larger amount fits either, so lower it"
                elsewhere = Remedy(f"{text} in the service that reports it.")
                remedy = advisor.on_field(text, uuid, name, "min_unit", 1) or elsewhere
            text = "min_unit is {inventory.min_unit}"
            yield _about_inventory("min_unit", text, remedy, wanted, inventory, usage)
        if amount % inventory.step_size:
            remedy = Remedy(Phrase("Ask for a multiple of it, such as {n}.", n=least))
            text = "step_size is {inventory.step_size}"
            yield _about_inventory("step_size", text, remedy, wanted, inventory, usage)

    def _clash(self, root: str, conflict: Sequence[Constraint]) -> Reason:
        """For constraints that the host meets singly but not together."""
        amounts = [c for c in conflict if c.kind is ConstraintKind.RESOURCE]
        takers = [self._source.taking(c.names[0], c.amount) for c in amounts]
        suppliers = [p for p in self._source.reach(root) if any(p in able for able in takers)]
        rules = [c for c in conflict if c.kind is not ConstraintKind.RESOURCE]
        if len(amounts) != 1 or len(rules) != 1 or not suppliers:
            why, advice = self._rule_between(conflict)
            text = "it meets each of {labels:and}, but not all together: " + why
            detail = Phrase(text, labels=[constraint.label for constraint in conflict])
            return Reason("topology", conflict[-1].label, detail, Remedy(advice))
        rule, code = rules[0], "topology"
        if rule.kind is ConstraintKind.MEMBER_OF:
            code, why = "aggregate", "which is not in aggregate {names:or}"
            remedy = self._advisor.on_aggregate(suppliers[0], rule.names[0], add=True)
        elif rule.kind is ConstraintKind.REQUIRED:
            why, remedy = "where the trait is missing", Remedy(_SUPPLIER)
        elif rule.kind is ConstraintKind.IN_TREE:
            why = "outside that tree"
            remedy = Remedy("Ask for that class in a --group of its own, without --in-tree.")
        else:
            return self._barred(rule, [*suppliers, root])
        text, able = "{amount} would come from {providers:or}, ", map(self._topology.get, suppliers)
        detail = Phrase(text + why, amount=amounts[0].label, providers=[*able], names=rule.names)
        return Reason(code, rule.label, detail, remedy)

    def _rule_between(self, conflict: Sequence[Constraint]) -> tuple[str, str]:
        """The rule of Placement's that keeps these constraints apart, and some advice."""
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


def _about_inventory(
    code: str, text: str, remedy: Remedy, wanted: Constraint, inventory: Inventory, usage: Usage
) -> Reason:
    """``text`` may name the ``inventory`` and the ``usage``."""
    detail = Phrase(text, inventory=inventory, usage=usage, name=wanted.names[0])
    return Reason(code, wanted.label, detail, remedy)
