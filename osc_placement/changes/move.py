"""Plans the move of what a consumer holds from one provider tree to another."""

import contextlib
import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from osc_placement.api import Consumer, Edit, InvalidInput, PlacementError, Provider, RequestGroup
from osc_placement.api.models import Amounts
from osc_placement.changes.consumers import (
    compare_consumers,
    edit_consumer,
    overfull_warnings,
)
from osc_placement.changes.plan import Change, Plan, Step, Subject, Task
from osc_placement.model.cloud import Cloud, suppliers_of
from osc_placement.model.migrations import contradicting_move
from osc_placement.model.ownership import is_nova_host
from osc_placement.model.phrases import some_of
from osc_placement.model.topology import Topology
from osc_placement.services.hypervisors import find_hypervisor
from osc_placement.services.nova import Nova
from osc_placement.services.servers import find_server, list_migrations
from osc_placement.sources.live import LiveSource


class ClaimMove:
    """Plans a move from one tree to another or, within one tree, from branch to branch."""

    def __init__(self, live: LiveSource, source: Provider, target: Provider) -> None:
        if source.uuid == target.uuid:
            raise InvalidInput(f"--from and --to are both {source.name}.")
        self._live, self._source, self._target = live, source, target
        #: The two trees, and whatever else the consumer holds.
        self._cloud = Cloud()

    def plan(self, uuid: str) -> tuple[Plan, Consumer]:
        """The plan, and the consumer as it will be."""
        before = self._live.api.allocations.find(uuid)
        planned = Edit(before, self._moved(before))
        plan = Plan(warnings=self._pools_out_of_reach(planned))
        task = plan.add_task(Task(Subject.CONSUMER, before.uuid, self._compare(planned)))
        if planned.changed:
            plan.warnings += overfull_warnings([planned], self._cloud.states)
            step = Step(task, lambda api: self._compare(edit_consumer(api, planned, self._moved)))
            plan.add_stage("Moving", [step])
        generations = {key: state.provider.generation for key, state in self._cloud.states.items()}
        return plan, dataclasses.replace(planned.after, provider_generations=generations)

    @property
    def leaves_a_nova_host(self) -> bool:
        """Known once it is planned."""
        root = self._cloud.states.get(self._source.root_uuid or "")
        is_on_nova_host = root is not None and is_nova_host(root.traits)
        return is_on_nova_host and self._source.root_uuid != self._target.root_uuid

    def insist_on_nova(self, nova: Nova | None, consumer: str) -> None:
        """Refuse unless Nova has the server at rest on the target."""
        why = self._novas_doubt(nova, consumer.lower()) if nova else "found no compute endpoint"
        if why:
            raise InvalidInput(f"Nothing was moved: {why}.")

    def against_nova(self, find_nova: Callable[[], Nova | None], consumer: str) -> list[str]:
        """A warning, unless Nova has the server on the target already."""
        server = None
        # Without Nova's word the warning stands, so its failure need not stop the move.
        with contextlib.suppress(PlacementError):
            if nova := find_nova():
                server = find_server(nova, consumer.lower())
        if server is None or server.node is None:
            cause = f"if the server still runs on {self._source.name}, its claim will be misplaced"
        elif server.node != self._cloud.topology.name_of(self._target_root):
            cause = f"Nova has it {server.status} on {server.node}, so its claim will be misplaced"
        else:
            return []
        return [f"this moves the claim, not the server: {cause}"]

    @property
    def _target_root(self) -> str:
        return self._target.root_uuid or self._target.uuid

    def _novas_doubt(self, nova: Nova, uuid: str) -> str | None:
        source, target = self._source.name, self._target.name
        if (server := find_server(nova, uuid)) is None:
            return "Nova has no such server"
        if not server.at_rest:
            return f"Nova shows the server as {server.task or server.status}"
        hypervisor = find_hypervisor(nova, self._target_root)
        if not (hypervisor and hypervisor.name == server.node):
            return f"Nova has the server on {server.node or 'no host'}, not on {target}"
        move = contradicting_move(server, list_migrations(nova, instance_uuid=uuid))
        if move and move.dest_node == source:
            return f"Nova's last {move.kind} took the server to {source}, where it may run"
        return None

    def _compare(self, edit: Edit[Consumer]) -> list[Change]:
        return compare_consumers(edit.before, edit.after, str)

    def _moved(self, consumer: Consumer) -> Consumer:
        if not consumer.allocations:
            raise InvalidInput(f"Consumer {consumer.uuid} holds nothing.")
        leaving, arriving = self._read_sides(consumer)
        held = consumer.allocations
        if not any(uuid in held for uuid in leaving):
            # A share on a pool says nothing of whether a host's has moved.
            pools = self._cloud.topology.pools
            same_kind = (self._source.uuid in pools) == (self._target.uuid in pools)
            if same_kind and any(uuid in held for uuid in arriving):
                return consumer
            raise InvalidInput(
                f"Consumer {consumer.uuid} holds nothing on {self._source.name}; "
                f"it is on {some_of(map(self._cloud.topology.name_of, held))}."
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
        live, ends = self._live, (self._source, self._target)
        trees = [p for end in ends for p in live.list_providers(RequestGroup(in_tree=end.uuid))]
        known = Topology(trees)
        others = [
            live.api.providers.get(uuid) for uuid in consumer.allocations if uuid not in known
        ]
        self._cloud = Cloud().with_states(live.read_states([*known.values(), *others]).values())
        topology = self._cloud.topology
        if gone := [end.name for end in ends if end.uuid not in topology]:
            raise InvalidInput(f"{gone[0]} was moved or deleted meanwhile.")
        old, new = (topology.trees[topology.root_of(end.uuid)] for end in ends)
        if old == new:
            old, new = (topology.with_descendants([end.uuid]) for end in ends)
            if self._target.uuid in old:
                old = [uuid for uuid in old if uuid not in new]
            else:
                new = [uuid for uuid in new if uuid not in old]
        return self._own(old, self._source), self._own(new, self._target)

    def _own(self, tree: Sequence[str], named: Provider) -> list[str]:
        """A sharing provider takes part only when it is the one named."""
        pools = self._cloud.topology.pools
        return [named.uuid] if named.uuid in pools else [uuid for uuid in tree if uuid not in pools]

    def _home_of(self, name: str, arriving: Sequence[str], held: Mapping[str, Amounts]) -> str:
        target, name_of = self._target, self._cloud.topology.name_of
        states = (self._cloud.states[uuid] for uuid in arriving)
        able = [state.provider.uuid for state in suppliers_of(RequestGroup({name: 1}), states)]
        if not able:
            raise InvalidInput(f"Cannot move to {target.name}: it has no {name} inventory.")
        if len(able) > 1 and target.parent_uuid is not None:
            # Naming a child, such as a NUMA node, chooses its branch of the tree.
            able = [uuid for uuid in able if self._in_line_with_target(uuid)] or able
            able = [target.uuid] if target.uuid in able else able
        if len(able) > 1:
            raise InvalidInput(
                f"The target is ambiguous: {some_of(map(name_of, able))} each have {name}. "
                "Name one with --to, or use 'resource provider allocation set'."
            )
        if self._source.root_uuid != target.root_uuid and name in held.get(able[0], ()):
            raise InvalidInput(
                f"The target is ambiguous: the consumer already holds {name} on "
                f"{name_of(able[0])}. To drop its share on {self._source.name} instead, "
                "use 'resource provider allocation unset'."
            )
        return able[0]

    def _in_line_with_target(self, uuid: str) -> bool:
        target, lineage = self._target.uuid, self._cloud.topology.lineage
        return target in lineage(uuid) or uuid in lineage(target)

    def _refuse_misfits(self, old: Mapping[str, Amounts], new: Mapping[str, Amounts]) -> None:
        """The service checks the unit limits of every share again, also of those that stay."""
        for uuid, amounts in new.items():
            state = self._cloud.states.get(uuid)
            for name, amount in amounts.items():
                if state is None or (inventory := state.inventories.get(name)) is None:
                    continue
                where = f"Cannot move: {name}={amount} on {state.provider.name}"
                if not inventory.allows(amount):
                    raise InvalidInput(
                        f"{where} breaks its unit limits (min_unit {inventory.min_unit}, "
                        f"max_unit {inventory.max_unit}, step_size {inventory.step_size})."
                    )
                if not state.takes(name, amount, in_place_of=old.get(uuid, {}).get(name, 0)):
                    free = state.free(name)
                    raise InvalidInput(f"{where} is above its capacity: {free} are free.")

    def _pools_out_of_reach(self, planned: Edit[Consumer]) -> list[str]:
        topology = self._cloud.topology
        held = [uuid for uuid in planned.after.allocations if uuid in topology]
        hosts = {topology.root_of(uuid) for uuid in held if uuid not in topology.pools}
        reached = {u for h in hosts for u in (*topology.trees[h], *self._cloud.links.get(h, ()))}
        return [
            f"the share on {name} has no aggregate in common with the consumer's host"
            for name in (topology.name_of(uuid) for uuid in held if uuid not in reached)
            if planned.changed and hosts
        ]
