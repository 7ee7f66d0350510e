"""Clouds to drain, and a brute-force judge that shares no code with the planner."""

import itertools
import random
from collections import Counter

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Context, Records
from osc_placement.model.records import Aggregate, Flavor, Hypervisor, Server, ServerGroup
from osc_placement.model.settings import DEFAULT_FILTERS, Settings
from osc_placement.sandbox.demo import fixed_uuid

SIZES = ((1, 2), (2, 4), (2, 8), (4, 8), (4, 16), (8, 16), (8, 32), (16, 64), (6, 12), (3, 20))
POOL, LINK, ZONE = (fixed_uuid(kind, 1) for kind in ("d1", "a5", "a2"))


def host_uuid(number):
    return fixed_uuid("c0", number)


def limits_as_aggregates(limits, option="max_instances_per_host"):
    """One aggregate for each host, whose name is cn and its number."""
    return [
        Aggregate(
            f"{option}-{n}", f"{option}-{n}", frozenset([f"cn{n}"]), metadata={option: str(m)}
        )
        for n, m in enumerate(limits)
    ]


def with_filters(*names):
    return Settings(are_given=True, filters=(*DEFAULT_FILTERS, *names))


def tight(seed, most=200):
    """Host 0 holds servers that fill the other hosts exactly, in one way at least."""
    rng, states, consumers = random.Random(seed), [], []
    count = rng.randint(most // 10, most)
    sizes = [rng.choice(SIZES) for _ in range(count)]
    for number, (cpus, gib) in enumerate(sizes):
        share = {host_uuid(0): {"VCPU": cpus, "MEMORY_MB": gib * 1024}}
        consumers.append(Consumer(fixed_uuid("5e", number), share, "p", "u"))
    bins = [list(sizes)]
    while sizes:
        take = rng.randint(3, 12)
        bins.append(sizes[:take])
        sizes = sizes[take:]
    for number, held in enumerate(bins):
        cpus, gib = map(sum, zip(*held, strict=True))
        totals = {"VCPU": Inventory(cpus + rng.randint(0, 3)), "MEMORY_MB": Inventory(gib * 1024)}
        states.append(ProviderState(Provider(host_uuid(number), f"cn{number}", 0), totals))
    return Cloud.of(states, consumers)


class SmallCloud:
    """Host 0 is to be drained. There are unit limits, GPUs, a pool, a zone and a group.

    With ``is_limited``, each host takes only so many servers.
    """

    def __init__(self, seed, *, is_limited=False):
        rng = random.Random(seed)
        self.has_nova, self.states, self.gpus = rng.random() < 0.6 or is_limited, {}, {}
        self.hosts = [host_uuid(number) for number in range(rng.randint(2, 4))]
        self.down = {uuid for uuid in self.hosts[1:] if self.has_nova and rng.random() < 0.1}
        for number, uuid in enumerate(self.hosts):
            self._add_host(rng, number, uuid)
        self.consumers, self.zones = [], {}
        for number in range(rng.randint(1, 5)):
            self._add_server(rng, number)
        on_pool = sum(c.allocations.get(POOL, {}).get("DISK_GB", 0) for c in self.consumers)
        disk = {"DISK_GB": Inventory(on_pool + rng.choice([1, 3, 3, 3]))}
        marks = frozenset(["MISC_SHARES_VIA_AGGREGATE"]), frozenset([LINK])
        self.states[POOL] = ProviderState(Provider(POOL, "pool", 0), disk, *marks)
        self.cloud = Cloud.of(self.states.values(), self.consumers)
        self.apart = {c.uuid for c in self.consumers if self.has_nova and rng.random() < 0.35}
        self.most_per_host = rng.choice([1, 1, 2])
        self.limits = [rng.choice([0, 1, 1, 2, 3]) for _ in self.hosts] if is_limited else []
        self.settings = with_filters("AggregateNumInstancesFilter") if is_limited else Settings()

    def _add_host(self, rng, number, uuid):
        totals = {
            "VCPU": Inventory(rng.randint(3, 10), max_unit=rng.choice([3, 8, 8])),
            "MEMORY_MB": Inventory(rng.randint(4, 14), step_size=rng.choice([1, 1, 1, 2])),
        }
        aggregates = {name for name in (LINK, ZONE) if not number or rng.random() < 0.75}
        if not number:
            totals = dict.fromkeys(totals, Inventory(99))
        provider = Provider(uuid, f"cn{number}", 0)
        self.states[uuid] = ProviderState(provider, totals, aggregates=frozenset(aggregates))
        self.gpus[uuid] = [
            fixed_uuid(f"e{number}", n) for n in range(rng.choice([0, 2, 3]) if number else 2)
        ]
        for gpu in self.gpus[uuid]:
            units = (
                Inventory(rng.randint(1, 3), max_unit=rng.randint(1, 2)) if number else Inventory(9)
            )
            self.states[gpu] = ProviderState(Provider(gpu, f"gpu-{gpu}", 0, uuid), {"VGPU": units})

    def _add_server(self, rng, number):
        claim = {self.hosts[0]: {"VCPU": rng.randint(1, 4), "MEMORY_MB": rng.randint(1, 6)}}
        claim |= {
            gpu: {"VGPU": 1} for gpu in self.gpus[self.hosts[0]][: rng.choice([0, 0, 0, 1, 2])]
        }
        uuid = fixed_uuid("5e", number)
        if rng.random() < 0.3:
            claim[POOL] = {"DISK_GB": rng.randint(1, 3)}
        elif self.has_nova and rng.random() < 0.4:
            self.zones[uuid] = "az1"
        self.consumers.append(Consumer(uuid, claim, "p", "u"))

    def context(self):
        if not self.has_nova:
            return Context()
        names = {uuid: self.states[uuid].provider.name for uuid in self.hosts}
        zoned = frozenset(names[u] for u in self.hosts if ZONE in self.states[u].aggregates)
        servers = []
        for held in self.consumers:
            sizes = sum(map(Counter, held.allocations.values()), Counter())
            flavor = Flavor("f", sizes["VCPU"], sizes["MEMORY_MB"], sizes["DISK_GB"])
            place = {"host": "cn0", "node": "cn0", "zone": self.zones.get(held.uuid)}
            servers.append(Server(held.uuid, "ACTIVE", flavor=flavor, image="i", **place))
        records = Records(
            "2.103",
            hypervisors=[
                Hypervisor(u, name, name, u not in self.down) for u, name in names.items()
            ],
            aggregates=[
                Aggregate(ZONE, "zone", zoned, zone="az1"),
                *limits_as_aggregates(self.limits),
            ],
            groups=[
                ServerGroup("g", "g", "anti-affinity", frozenset(self.apart), self.most_per_host)
            ],
            servers=servers,
        )
        return Context(lambda: records)

    def claims_for(self, consumer):
        """Each host and claim that the server could have, were it the only one to move."""
        held = consumer.allocations
        pooled = {POOL: held[POOL]} if POOL in held else {}
        pool = self.cloud.states[POOL]
        if (
            pooled
            and pool.usage["DISK_GB"] + held[POOL]["DISK_GB"] > pool.inventories["DISK_GB"].total
        ):
            return
        needed = {LINK} if pooled else {ZONE} if consumer.uuid in self.zones else set()
        for host in set(self.hosts[1:]) - self.down:
            if needed <= self.states[host].aggregates:
                count = len(held) - len(pooled) - 1
                for gpus in itertools.combinations_with_replacement(self.gpus[host], count):
                    devices = {gpu: {"VGPU": gpus.count(gpu)} for gpu in gpus}
                    yield host, {host: held[self.hosts[0]], **devices, **pooled}

    def allows(self, moves):
        """``moves`` has a host and a claim for each consumer's UUID."""
        used, members = (
            Counter(),
            Counter(h for uuid, (h, _) in moves.items() if uuid in self.apart),
        )
        for _, claim in moves.values():
            for uuid, name, amount in (
                (u, *a) for u in claim if u != POOL for a in claim[u].items()
            ):
                found = self.states[uuid].inventories[name]
                used[uuid, name] += amount
                if (
                    amount > found.max_unit
                    or amount % found.step_size
                    or used[uuid, name] > found.total
                ):
                    return False
        entering = Counter(host for host, _ in moves.values())
        if any(entering[host] > most for host, most in zip(self.hosts, self.limits, strict=False)):
            return False
        return all(count <= self.most_per_host for count in members.values())

    def most_moves(self, done=(), start=0):
        if start == len(self.consumers):
            return len(done)
        consumer = self.consumers[start]
        tried = ({**dict(done), consumer.uuid: found} for found in self.claims_for(consumer))
        ways = [done, *filter(self.allows, tried)]
        return max(self.most_moves(way, start + 1) for way in ways)

    def fewest_zone_changes(self):
        """Over every whole plan. Host 0 is in the zone."""
        uuids = [consumer.uuid for consumer in self.consumers]
        plans = itertools.product(*(list(self.claims_for(found)) for found in self.consumers))
        return min(
            sum(ZONE not in self.states[host].aggregates for host, _ in moves)
            for moves in plans
            if self.allows(dict(zip(uuids, moves, strict=True)))
        )
