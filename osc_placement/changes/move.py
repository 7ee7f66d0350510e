"""Plans the move of what a consumer holds from one provider tree to another."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from osc_placement.api import Client, Consumer, Edit, InvalidInput, Provider, RequestGroup
from osc_placement.api.models import SHARING_TRAIT, Amounts
from osc_placement.changes.consumers import (
    compare_consumers,
    edit_consumer,
    overfull_warnings,
)
from osc_placement.changes.plan import Change, Kind, Plan, Step, Task
from osc_placement.model.cloud import ProviderState, read_states
from osc_placement.model.ownership import COMPUTE_TRAIT
from osc_placement.model.phrases import some_of
from osc_placement.model.topology import with_descendants
from osc_placement.sources.parallel import Runner


class Move:
    """From ``source``'s tree to ``target``'s or, within one tree, from branch to branch."""

    def __init__(self, api: Client, runner: Runner, source: Provider, target: Provider) -> None:
        if source.uuid == target.uuid:
            raise InvalidInput(f"--from and --to are both {source.name}.")
        self._api, self._runner = api, runner
        self._source, self._target = source, target
        self._states: dict[str, ProviderState] = {}

    def plan(self, uuid: str) -> tuple[Plan, Consumer]:
        """The plan, and the consumer as it will be."""
        before = self._api.allocations.find(uuid)
        planned = Edit(before, self._moved(before))
        plan = Plan(warnings=self._pools_out_of_reach(planned))
        task = plan.add_task(Task(Kind.CONSUMER, before.uuid, self._compare(planned)))
        if planned.changed:
            plan.warnings += overfull_warnings([planned], self._states)
            step = Step(task, lambda api: self._compare(edit_consumer(api, planned, self._moved)))
            plan.add_stage("Moving", [step])
        generations = {key: state.provider.generation for key, state in self._states.items()}
        return plan, dataclasses.replace(planned.after, provider_generations=generations)

    @property
    def leaves_a_nova_host(self) -> bool:
        """Known once it is planned."""
        root = self._states.get(self._source.root_uuid or "")
        is_nova_host = root is not None and COMPUTE_TRAIT in root.traits
        return is_nova_host and self._source.root_uuid != self._target.root_uuid

    def _compare(self, edit: Edit[Consumer]) -> list[Change]:
        return compare_consumers(edit.before, edit.after, str)

    def _moved(self, consumer: Consumer) -> Consumer:
        if not consumer.allocations:
            raise InvalidInput(f"Consumer {consumer.uuid} holds nothing.")
        leaving, arriving = self._read_sides(consumer)
        held = consumer.allocations
        if not any(uuid in held for uuid in leaving):
            # A share on a pool says nothing of whether a host's has moved.
            same_kind = self._is_pool(self._source.uuid) == self._is_pool(self._target.uuid)
            if same_kind and any(uuid in held for uuid in arriving):
                return consumer
            raise InvalidInput(
                f"Consumer {consumer.uuid} holds nothing on {self._source.name}; "
                f"it is on {some_of(map(self._name, held))}."
            )
        moved: dict[str, Counter[str]] = defaultdict(Counter)
        for uuid, amounts in held.items():
            for name, amount in amounts.items():
                home = self._home_of(name, arriving, held) if uuid in leaving else uuid
                moved[home][name] += amount
        allocations = {uuid: dict(amounts) for uuid, amounts in moved.items()}
        self._refuse_misfits(held, allocations)
        return dataclasses.replace(consumer, allocations=allocations)

    def _read_sides(self, consumer: Consumer) -> tuple[list[str], list[str]]:
        """The providers that give up their share, and those that may take it."""
        api, source, target = self._api, self._source, self._target
        old, new = (api.providers.list(RequestGroup(in_tree=end.uuid)) for end in (source, target))
        known = {provider.uuid: provider for provider in (*old, *new)}
        others = [api.providers.get(uuid) for uuid in consumer.allocations if uuid not in known]
        self._states = read_states(api, self._runner, [*known.values(), *others])
        if source.root_uuid == target.root_uuid:
            old, new = (with_descendants([end.uuid], old) for end in (source, target))
            if target in old:
                old = [provider for provider in old if provider not in new]
            else:
                new = [provider for provider in new if provider not in old]
        return self._own(old, source), self._own(new, target)

    def _own(self, tree: Sequence[Provider], named: Provider) -> list[str]:
        """A sharing provider takes part only when it is the one named."""
        present = [provider.uuid for provider in tree if provider.uuid in self._states]
        if named.uuid not in present:
            raise InvalidInput(f"{named.name} was moved or deleted meanwhile.")
        if self._is_pool(named.uuid):
            return [named.uuid]
        return [uuid for uuid in present if not self._is_pool(uuid)]

    def _home_of(self, name: str, arriving: Sequence[str], held: Mapping[str, Amounts]) -> str:
        target = self._target
        able = [uuid for uuid in arriving if name in self._states[uuid].inventories]
        if not able:
            raise InvalidInput(f"Cannot move to {target.name}: it has no {name} inventory.")
        if len(able) > 1 and target.parent_uuid is not None:
            # Naming a child, such as a NUMA node, chooses its branch of the tree.
            able = [uuid for uuid in able if self._in_line_with_target(uuid)] or able
            able = [target.uuid] if target.uuid in able else able
        if len(able) > 1:
            raise InvalidInput(
                f"The target is ambiguous: {some_of(map(self._name, able))} each have {name}. "
                "Name one with --to, or use 'resource provider allocation set'."
            )
        if self._source.root_uuid != target.root_uuid and name in held.get(able[0], ()):
            raise InvalidInput(
                f"The target is ambiguous: the consumer already holds {name} on "
                f"{self._name(able[0])}. To drop its share on {self._source.name} instead, "
                "use 'resource provider allocation unset'."
            )
        return able[0]

    def _in_line_with_target(self, uuid: str) -> bool:
        target = self._target.uuid
        return target in self._lineage(uuid) or uuid in self._lineage(target)

    def _lineage(self, uuid: str | None) -> list[str]:
        found: list[str] = []
        while uuid in self._states and uuid not in found:
            found.append(uuid)
            uuid = self._states[uuid].provider.parent_uuid
        return found

    def _refuse_misfits(self, old: Mapping[str, Amounts], new: Mapping[str, Amounts]) -> None:
        """The service checks the unit limits of every share again, also of those that stay."""
        for uuid, amounts in new.items():
            state = self._states.get(uuid)
            for name, amount in amounts.items():
                if state is None or (inventory := state.inventories.get(name)) is None:
                    continue
                where = f"Cannot move: {name}={amount} on {state.provider.name}"
                if not inventory.allows(amount):
                    raise InvalidInput(
                        f"{where} breaks its unit limits (min_unit {inventory.min_unit}, "
                        f"max_unit {inventory.max_unit}, step_size {inventory.step_size})."
                    )
                free = max(0, inventory.capacity - state.usage[name])
                if amount - old.get(uuid, {}).get(name, 0) > free:
                    raise InvalidInput(f"{where} is above its capacity: {free} are free.")

    def _pools_out_of_reach(self, planned: Edit[Consumer]) -> list[str]:
        held = [self._states[uuid] for uuid in planned.after.allocations if uuid in self._states]
        pools = [state for state in held if SHARING_TRAIT in state.traits]
        hosts = {state.provider.root_uuid for state in held if state not in pools}
        reached = {
            aggregate
            for state in self._states.values()
            if state.provider.root_uuid in hosts
            for aggregate in state.aggregates
        }
        return [
            f"the share on {pool.provider.name} has no aggregate in common with the consumer's host"
            for pool in pools
            if planned.changed and hosts and not pool.aggregates & reached
        ]

    def _is_pool(self, uuid: str) -> bool:
        return SHARING_TRAIT in self._states[uuid].traits

    def _name(self, uuid: str) -> str:
        return self._states[uuid].provider.name if uuid in self._states else uuid
