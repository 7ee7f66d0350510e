"""A Nova and a clock in memory, for runs that would take hours or need exact timing.

It keeps its own books, and shares no judgement with the product. ``breaches`` lists whatever a run
did that it must never do. ``tests/integration/test_execute*.py`` ask the same of the real Nova.
"""

import heapq
import itertools
import random
from collections import Counter, defaultdict
from dataclasses import replace

from osc_placement.api import Conflict, Consumer
from osc_placement.asking.draining import Draining
from osc_placement.asking.executed import ExecuteOptions
from osc_placement.asking.maintenance import DrainOptions
from osc_placement.asking.rebalance_run import RebalanceRun
from osc_placement.asking.rebalancing import RebalanceOptions
from osc_placement.execution.controls import KINDS, Look, Remaining
from osc_placement.execution.timetable import Limits
from osc_placement.execution.transfers import Event
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.records import Migration
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.selection import Selection

USER = "operator"
LIMITS = {"max_migrations": 4, "per_host": 1, "move_timeout": 3600, "keep_going": False}
_AT_WORK = {"live": ("MIGRATING", "migrating"), "cold": ("RESIZE", "resize_migrating")}
_AT_WORK["evacuate"] = ("REBUILD", "rebuilding")
_ACCEPTED = {"live": ("ACTIVE", "PAUSED"), "cold": ("ACTIVE", "SHUTOFF")}


class Killed(BaseException):
    """The process is gone, and none of its code runs any more."""


class Simulation:
    """Hosts go by their roots' UUIDs. Each move takes ``seconds``, and each call ``delay``.

    ``fates`` makes a server's next move "fail" or "hang". ``before`` and ``after`` are called with
    the name of each request and its server, and may raise.
    """

    user = USER
    #: How long a migration keeps its claim after its record has ended.
    tidying = 0.2

    def __init__(self, fleet, seconds=60.0, seed=0, delay=0.0):
        self._delay = delay
        self.seconds, self._rng, self._cloud = seconds, random.Random(seed), fleet.cloud
        self._records = fleet.context.records
        self.servers = {server.uuid: server for server in self._records.servers}
        self.hypervisors = {found.uuid: found for found in self._records.hypervisors}
        self.groups = list(self._records.groups)
        self._roots = {found.host: found.uuid for found in self.hypervisors.values()}
        self.claims, self._used = {}, Counter()
        for consumer in fleet.cloud.consumers.values():
            self.put_claim(consumer.uuid, consumer.allocations)
        self.migrations = defaultdict(list)
        self.now, self._alarms, self._numbers = 0.0, [], itertools.count()
        self.fates, self.before, self.after = {}, lambda *_: None, lambda *_: None
        self.requests, self.breaches, self.events = Counter(), [], []
        #: The servers of the moves that Nova took, in order, and those that it restarted.
        self.started, self.restarted, self.confirmed = [], [], []
        #: The origin and the destination of each move under way.
        self.under_way = {}
        self.limits, self._planned_claims, self._statuses_before = None, {}, {}

    def drain(self, *hosts, partial=False, **options):
        """Options are those of the plan, or limits."""
        execute = self._execute_options(options, partial)
        self.draining = Draining(
            self.fresh_source(),
            Selection(hosts),
            DrainOptions(**options),
            execute,
            controls=self,
            reason="test",
            warn=self.events.append,
            clock=self,
        )
        if self.draining.goal.planned.drain.stuck and not partial:
            return self.draining.decline()
        return self.draining.carry_out(lambda event, _: self.events.append(event.text))

    def rebalance(self, partial=False, **options):
        execute = self._execute_options(options, partial)
        run = RebalanceRun(
            self.fresh_source(),
            Selection(),
            RebalanceOptions(**options),
            execute,
            controls=self,
            warn=self.events.append,
            clock=self,
        )
        return run.carry_out(lambda event, _: self.events.append(event.text))

    def _execute_options(self, options, partial):
        self.limits = Limits(**{key: options.pop(key, usual) for key, usual in LIMITS.items()})
        return ExecuteOptions(limits=self.limits, partial=partial)

    # The clock

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        end = self.now + seconds
        while self._alarms and self._alarms[0][0] <= end:
            self.now, _, action = heapq.heappop(self._alarms)
            action()
        self.now = end

    def at(self, moment, action):
        heapq.heappush(self._alarms, (moment, next(self._numbers), action))

    # What tenants and other operators do

    def put_claim(self, consumer, claim):
        for sign, shares in ((-1, self.claims.pop(consumer, {})), (1, claim)):
            for uuid, amounts in shares.items():
                for name, amount in amounts.items():
                    self._used[uuid, name] += sign * amount
        if claim:
            self.claims[consumer] = claim

    def change(self, server, **fields):
        if server in self.servers:
            self.servers[server] = replace(self.servers[server], **fields)

    def change_host(self, root, **fields):
        self.hypervisors[root] = replace(self.hypervisors[root], **fields)

    def boot_like(self, model, uuid, root):
        host = self.hypervisors[root]
        self.servers[uuid] = replace(model, uuid=uuid, name=uuid, host=host.host, node=host.name)
        self.put_claim(uuid, {root: {"VCPU": model.flavor.vcpus, "MEMORY_MB": model.flavor.ram_mb}})

    def fill(self, root):
        state = self._cloud.states[root]
        free = state.inventories["VCPU"].capacity - self._used[root, "VCPU"]
        self.put_claim(f"filler-{next(self._numbers)}", {root: {"VCPU": free}} if free else {})

    def delete(self, server):
        self.servers.pop(server, None)
        self.put_claim(server, {})
        if server in self.under_way:
            self._end(server, self.migrations[server][0], "error")

    def root_of(self, server):
        return self._roots[self.servers[server].host]

    def move(self, server, way, to, *, user=USER, kind=None, claim=None):
        """Start a move, as Nova does once it has taken the request. ``to`` may be None."""
        before, origin, old_claim = self.servers[server], self.root_of(server), self.claims[server]
        migration = Migration(
            f"migration-{next(self._numbers)}",
            server,
            "running",
            kind or KINDS[way],
            source_node=before.node,
            source_host=before.host,
            started_by=user,
        )
        self.migrations[server].insert(0, migration)
        if to is None or claim is None:
            to, claim = self._schedule(server, origin, to)
        if to is None or self._refusal(server, to, claim):
            self._set_status(server, migration.uuid, "error")
            self.change(server, status="ERROR" if way == "evacuate" else before.status)
            return
        self._set_status(server, migration.uuid, "running", dest_node=self.hypervisors[to].name)
        status, task = _AT_WORK[way]
        self.change(server, status=status, task=task)
        if way == "evacuate":
            self.put_claim(server, {**old_claim, **claim})
        else:
            self.put_claim(migration.uuid, old_claim)
            self.put_claim(server, claim)
        self.under_way[server] = origin, to
        fate = self.fates.pop(server, None)
        if fate != "hang":
            end = self._fail if fate == "fail" else self._arrive
            self.at(self.now + self.seconds, lambda: end(before, migration, old_claim, way))

    def _schedule(self, server, origin, named):
        def claim_on(root):
            return {root if u == origin else u: held for u, held in self.claims[server].items()}

        roots = [named] if named else [root for root in self.hypervisors if root != origin]
        for root in self._rng.sample(roots, len(roots)):
            if not self._refusal(server, root, claim_on(root)):
                return root, claim_on(root)
        return None, None

    def _refusal(self, server, root, claim):
        host, cloud = self.hypervisors[root], self._cloud
        if not (host.up and host.enabled):
            return "it is down or disabled"
        if not claim.keys() <= {*cloud.topology.trees[root], *cloud.links.get(root, ())}:
            return "it does not reach the pool"
        for uuid, amounts in claim.items():
            for name, amount in amounts.items():
                inventory = cloud.states[uuid].inventories.get(name)
                if not inventory or self._used[uuid, name] + amount > inventory.capacity:
                    return "it is full"
        # Like Nova's scheduler, this does not see the members that are on their way.
        is_crowded = any(
            len(self._members_on(g, root)) >= g.most_per_host for g in self._of(server)
        )
        return "it has a member of the group" if is_crowded else None

    def _of(self, server):
        return [g for g in self.groups if g.policy == "anti-affinity" and server in g.members]

    def _members_on(self, group, root):
        return [uuid for uuid in group.members & self.servers.keys() if self.root_of(uuid) == root]

    def _set_status(self, server, uuid, status, **fields):
        self.migrations[server] = [
            replace(found, status=status, **fields) if found.uuid == uuid else found
            for found in self.migrations[server]
        ]

    def _arrive(self, before, migration, _old_claim, way):
        server = before.uuid
        if server not in self.servers:
            return
        host = self.hypervisors[self.under_way[server][1]]
        self.change(server, host=host.host, node=host.name, task=None, status=before.status)
        if any(len(self._members_on(g, host.uuid)) > g.most_per_host for g in self._of(server)):
            self.breaches.append(f"{server} broke its group")
        if way != "live" and before.status != "SHUTOFF":
            self.restarted.append(server)
        if way == "cold":
            self.change(server, status="VERIFY_RESIZE")
            self._set_status(server, migration.uuid, "finished")
            self._statuses_before[migration.uuid] = before.status
            return
        if before.status == "ERROR":
            self.change(server, status="ACTIVE")
        self._end(server, migration, "done" if way == "evacuate" else "completed")

    def _fail(self, before, migration, old_claim, _way):
        if before.uuid in self.servers:
            self.servers[before.uuid] = before
            self.put_claim(before.uuid, old_claim)
        self._end(before.uuid, migration, "failed")

    def _end(self, server, migration, status):
        self._set_status(server, migration.uuid, status)
        self.under_way.pop(server, None)
        self.at(self.now + self.tidying, lambda: self.put_claim(migration.uuid, {}))

    # The controls

    def _request(self, name, server=None):
        self.requests[name] += 1
        self.sleep(self._delay)
        self.before(name, server)

    def fresh_source(self):
        self._request("read")
        consumers = [Consumer(uuid, claim) for uuid, claim in self.claims.items()]
        records = replace(
            self._records,
            servers=list(self.servers.values()),
            hypervisors=list(self.hypervisors.values()),
            groups=self.groups,
            migrations=[one for some in self.migrations.values() for one in some],
        )
        states = (replace(state, shares={}) for state in self._cloud.states.values())
        cloud = Cloud.of(states, consumers)
        cloud = replace(
            cloud, traits=self._cloud.traits, resource_classes=self._cloud.resource_classes
        )
        return MemorySource.of(Fleet(cloud, Context(lambda: records)))

    def disable(self, host, _reason):
        self._request("disable")
        self.change_host(self._roots[host], enabled=False)
        self.after("disable", None)
        return Event(f"{host} is disabled.")

    def is_down(self, root):
        self._request("hypervisor")
        return not self.hypervisors[root].up

    def is_disabled(self, host):
        self._request("service")
        return not self.hypervisors[self._roots[host]].enabled

    def remaining(self, hosts):
        self._request("remaining")
        moves = {one.uuid: one for some in self.migrations.values() for one in some}
        evacuated = {one.server for one in moves.values() if one.status == "done"}
        found = []
        for host, (consumer, claim) in itertools.product(hosts, self.claims.items()):
            if host.uuid in claim and consumer not in evacuated:
                server = moves[consumer].server if consumer in moves else consumer
                found.append(Remaining(consumer, server, self.servers.get(server), host.name))
        return found

    def look(self, server):
        self._request("look", server)
        migrations = list(self.migrations[server])
        moving = next((migration for migration in migrations if migration.active), None)
        return Look(self.servers.get(server), migrations, moving)

    def claim_of(self, consumer):
        self._request("claim")
        return self.claims.get(consumer, {})

    def objection(self, move, _agenda):
        self._request("objection", move.consumer)
        self._planned_claims[move.consumer] = move.claim
        why = self._refusal(move.consumer, move.to, move.claim)
        return why and f"{self.hypervisors[move.to].name} refuses: {why}."

    def failure_reason(self, _server, _way):
        self._request("reason")
        return "The simulation says no."

    def start(self, server, way, host):
        self._request("start", server)
        found = self.servers.get(server)
        if not found or (way != "evacuate" and (found.task or found.status not in _ACCEPTED[way])):
            raise Conflict(409, "It is in another state.")
        if server in self.under_way:
            self.breaches.append(f"{server} was sent twice")
        self.started.append(server)
        self.move(server, way, self._roots.get(host), claim=self._planned_claims[server])
        self._check_limits(server)
        self.after("start", server)

    def _check_limits(self, server):
        ours = [uuid for uuid in self.under_way if uuid in self.started]
        by_host = Counter(root for uuid in ours for root in self.under_way[uuid])
        if len(ours) > self.limits.max_migrations:
            self.breaches.append(f"{server} was one move too many")
        if any(by_host[root] > self.limits.per_host for root in self.under_way.get(server, ())):
            self.breaches.append(f"{server} was one move too many for its host")

    def confirm(self, server):
        self._request("confirm", server)
        migration = self.migrations[server][0]
        if migration.status != "finished":
            raise Conflict(409, "It has not been resized.")
        if (migration.kind, migration.started_by) != ("migration", USER):
            self.breaches.append(f"somebody else's move of {server} was confirmed")
        self.confirmed.append(server)
        self.change(server, status=self._statuses_before[migration.uuid])
        self._end(server, migration, "confirmed")
        self.after("confirm", server)
