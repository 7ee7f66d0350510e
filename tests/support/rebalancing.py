"""Small clouds to rebalance, and a brute-force judge that shares no code with the planner."""

import random
from collections import Counter
from typing import NamedTuple

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Context, Records
from osc_placement.model.fleet import Fleet
from osc_placement.model.records import Aggregate, Flavor, Hypervisor, Server, ServerGroup
from osc_placement.sandbox.demo import fixed_uuid
from osc_placement.sandbox.demo_context import NOVA_VERSION, zone
from tests.support.drains import limits_as_aggregates, with_filters

GOLD = "CUSTOM_GOLD"
ZONES = {"az1": fixed_uuid("a2", 1), "az2": fixed_uuid("a2", 2)}


class SmallHost(NamedTuple):
    """``gpus`` has the number of units of each of its devices."""

    cpus: int
    memory: int
    gpus: tuple
    zone: str
    is_gold: bool
    is_enabled: bool


class SmallServer(NamedTuple):
    """One that ``stays`` has a name that --leave can match."""

    cpus: int
    memory: int
    has_gpu: bool
    needs_gold: bool
    group: str | None
    stays: bool


class Place(NamedTuple):
    """The numbers of a host and of one of its devices."""

    host: int
    gpu: int | None


class TangledCloud:
    """It has zones, a trait, GPUs, disabled and overfull hosts, and groups that may be broken.

    A layout has the place of each server. With ``is_limited``, each host has a limit on its
    servers, which it may have passed, and one on the boots that it takes at once.
    """

    def __init__(self, seed, *, is_limited=False):
        self.server_limits, self.io_limits = [], []
        rng = random.Random(seed)
        self.hosts = [_host(rng) for _ in range(rng.randint(2, 4))]
        self.most_per_host = rng.choice([1, 1, 2])
        self.servers, self.start = [], ()
        for _ in range(rng.randint(4, 9)):
            self._add_server(rng)
        if is_limited:
            now = [self._count_on(number, self.start) for number in range(len(self.hosts))]
            self.server_limits = [max(0, n + rng.choice([-1, 0, 1, 1, 1, 2, 2, 5])) for n in now]
            self.io_limits = [rng.choice([0, 1, 1, 1, 2, 2, *[8] * 10]) for _ in now]

    def _add_server(self, rng):
        number = rng.randrange(len(self.hosts))
        host = self.hosts[number]
        gpu = rng.randrange(len(host.gpus)) if host.gpus and rng.random() < 0.3 else None
        server = SmallServer(
            cpus=rng.choice([1, 1, 2, 2, 3, 4]),
            memory=rng.choice([1, 2, 2, 3, 4]),
            has_gpu=gpu is not None,
            needs_gold=host.is_gold and rng.random() < 0.2,
            group=rng.choice([None] * 5 + ["anti-affinity", "affinity"] * 2),
            stays=rng.random() < 0.1,
        )
        place = Place(number, gpu)
        if self._has_room(server, place, self.start) or rng.random() < 0.05:
            self.servers.append(server)
            self.start += (place,)

    # As the product sees it

    def build(self):
        """The cloud, and Nova's records."""
        states = [state for n in range(len(self.hosts)) for state in self._states_of(n)]
        consumers = [
            Consumer(server_uuid(n), self.claim_of(n, place), "p", "u")
            for n, place in enumerate(self.start)
        ]
        records = Records(
            NOVA_VERSION,
            flavors=[],
            hypervisors=[
                Hypervisor(host_uuid(n), f"cn{n}", f"cn{n}", enabled=host.is_enabled)
                for n, host in enumerate(self.hosts)
            ],
            aggregates=[
                *map(self._zone, ZONES),
                *limits_as_aggregates(self.server_limits),
                *limits_as_aggregates(self.io_limits, "max_io_ops_per_host"),
            ],
            groups=[self._group(policy) for policy in ("affinity", "anti-affinity")],
            servers=[self._record(n) for n in range(len(self.servers))],
            migrations=[],
        )
        return Cloud.of(states, consumers), records

    def fleet(self):
        cloud, records = self.build()
        settings = with_filters("AggregateNumInstancesFilter", "AggregateIoOpsFilter")
        return Fleet(cloud, Context(lambda: records), settings if self.server_limits else None)

    def claim_of(self, number, place):
        server = self.servers[number]
        claim = {host_uuid(place.host): {"VCPU": server.cpus, "MEMORY_MB": server.memory}}
        return claim | ({gpu_uuid(place): {"VGPU": 1}} if server.has_gpu else {})

    def _states_of(self, number):
        host = self.hosts[number]
        sizes = {"VCPU": Inventory(host.cpus), "MEMORY_MB": Inventory(host.memory)}
        traits = [GOLD] * host.is_gold + ["COMPUTE_STATUS_DISABLED"] * (not host.is_enabled)
        root = Provider(host_uuid(number), f"cn{number}", 0)
        yield ProviderState(root, sizes, frozenset(traits), frozenset([ZONES[host.zone]]))
        for gpu, units in enumerate(host.gpus):
            child = Provider(gpu_uuid(Place(number, gpu)), f"cn{number}_gpu{gpu}", 0, root.uuid)
            yield ProviderState(child, {"VGPU": Inventory(units)})

    def _zone(self, name) -> Aggregate:
        hosts = frozenset(f"cn{n}" for n, host in enumerate(self.hosts) if host.zone == name)
        return zone(ZONES[name], name, hosts, list(ZONES).index(name), name)

    def _group(self, policy):
        members = frozenset(map(server_uuid, self._members(policy)))
        most = self.most_per_host if policy == "anti-affinity" else 1
        return ServerGroup(fixed_uuid("9a", len(policy)), policy, policy, members, most)

    def _record(self, number):
        server, host = self.servers[number], f"cn{self.start[number].host}"
        specs = {f"trait:{GOLD}": "required"} if server.needs_gold else {}
        specs |= {"resources:VGPU": "1"} if server.has_gpu else {}
        flavor = Flavor("f", server.cpus, server.memory, extra_specs=specs)
        name = f"{'keep' if server.stays else 'vm'}-{number}"
        place = {"host": host, "node": host}
        return Server(
            server_uuid(number), "ACTIVE", name=name, flavor=flavor, image="i", hints={}, **place
        )

    # The judge

    def moves_from(self, layout, *, keeps_zone=True):
        """Each server and place that Nova would take now. No server moves twice."""
        for number, server in enumerate(self.servers):
            if layout[number] != self.start[number] or server.stays:
                continue
            for place in self.places_for(number, layout):
                is_at_home = self.hosts[place.host].zone == self.hosts[layout[number].host].zone
                if is_at_home or not keeps_zone:
                    yield number, place

    def places_for(self, number, layout):
        server = self.servers[number]
        for there, host in enumerate(self.hosts):
            if there == layout[number].host or not host.is_enabled:
                continue
            if self.server_limits and not self._allowed_at_once(there, layout):
                continue
            if (server.needs_gold and not host.is_gold) or not self._admits(server, there, layout):
                continue
            gpus = range(len(host.gpus)) if server.has_gpu else [None]
            places = (Place(there, gpu) for gpu in gpus)
            yield from (place for place in places if self._has_room(server, place, layout))

    def layouts(self, moves_from=None):
        """Each that can be reached, with the number of moves that it takes."""
        found, frontier = {self.start: 0}, [self.start]
        for layout in frontier:
            for number, place in (moves_from or self.moves_from)(layout):
                if (further := moved(layout, number, place)) not in found:
                    found[further] = found[layout] + 1
                    frontier.append(further)
        return found

    def step_of(self, move):
        """The number of a planned move's server, and its new place."""
        host = int(move.to[-12:])
        gpus = (int(uuid[-12:]) for uuid in move.claim if uuid != move.to)
        return int(move.consumer[-12:]), Place(host, next(gpus, None))

    def room_for(self, layout, cpus, memory):
        total = 0
        for number, host in enumerate(self.hosts):
            used = self._used(number, layout)
            fits = min((host.cpus - used[0]) // cpus, (host.memory - used[1]) // memory)
            if self.server_limits:
                fits = min(fits, self._allowed_at_once(number, layout))
            total += max(0, fits) * host.is_enabled
        return total

    def fuller_than(self, layout, percent):
        fuller = set()
        for number, host in enumerate(self.hosts):
            cpus, memory = self._used(number, layout)
            if 100 * cpus > percent * host.cpus or 100 * memory > percent * host.memory:
                fuller.add(number)
        return fuller

    def overfills_a_gpu(self):
        users = Counter(place for place in self.start if place.gpu is not None)
        return any(count > self.hosts[host].gpus[gpu] for (host, gpu), count in users.items())

    def entered(self, layout):
        return {now.host for now, then in zip(layout, self.start, strict=True) if now != then}

    def empty_hosts(self, layout):
        enabled = {number for number, host in enumerate(self.hosts) if host.is_enabled}
        return len(enabled - {place.host for place in layout})

    def has_split_group(self, layout):
        """Where its members may go depends on the order of the moves, which hinders proofs."""
        return len({layout[n].host for n in self._members("affinity")}) > 1

    def broken_groups(self, layout):
        apart = Counter(layout[n].host for n in self._members("anti-affinity"))
        return self.has_split_group(layout) + (max(apart.values(), default=0) > self.most_per_host)

    def _members(self, policy):
        return [number for number, server in enumerate(self.servers) if server.group == policy]

    def _admits(self, server, host, layout):
        members = sum(layout[number].host == host for number in self._members(server.group))
        if server.group == "affinity":
            return members > 0
        return server.group is None or members < self.most_per_host

    def _count_on(self, host, layout):
        return sum(place.host == host for place in layout)

    def _allowed_at_once(self, host, layout):
        places = self.server_limits[host] - self._count_on(host, layout)
        return max(0, min(places, self.io_limits[host]))

    def _used(self, host, layout):
        here = [one for one, place in zip(self.servers, layout, strict=True) if place.host == host]
        return sum(one.cpus for one in here), sum(one.memory for one in here)

    def _has_room(self, server, place, layout):
        host, (cpus, memory) = self.hosts[place.host], self._used(place.host, layout)
        if server.has_gpu and layout.count(place) >= host.gpus[place.gpu]:
            return False
        return cpus + server.cpus <= host.cpus and memory + server.memory <= host.memory


def moved(layout, number, place):
    return (*layout[:number], place, *layout[number + 1 :])


def host_uuid(number):
    return fixed_uuid("c0", number)


def server_uuid(number):
    return fixed_uuid("5e", number)


def gpu_uuid(place):
    return fixed_uuid(f"e{place.host}", place.gpu)


def _host(rng):
    return SmallHost(
        cpus=rng.randint(4, 9),
        memory=rng.randint(5, 10),
        gpus=rng.choice([(), (), (1,), (1, 1), (2, 1)]),
        zone="az2" if rng.random() < 0.12 else "az1",
        is_gold=rng.random() < 0.6,
        is_enabled=rng.random() < 0.9,
    )
