"""The audit's verdicts and plans, on seeded random clouds and on single cases."""

import dataclasses
import datetime
import random
import unittest
from collections import defaultdict

from osc_placement.api import Consumer, Inventory, Provider, Share
from osc_placement.audit.amount_verdicts import amount_faults
from osc_placement.audit.evidence import Case, NovaView, Rules
from osc_placement.audit.findings import Finding, worst_first
from osc_placement.audit.judging import AuditScope, Evidence, find_suspects, judge
from osc_placement.audit.node_verdicts import judge_nodes
from osc_placement.audit.provider_verdicts import judge_providers
from osc_placement.audit.rechecking import Rechecker, released_by
from osc_placement.audit.repairs import Repairs
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.records import Flavor, Hypervisor, Migration, Server
from osc_placement.model.topology import Topology
from osc_placement.services.ironic import Node

NOW = datetime.datetime(2030, 1, 1, tzinfo=datetime.UTC)
LONG_AGO = NOW - datetime.timedelta(days=1)
FLAVOR = Flavor("small", 2, 64, 1)
SEEDS = range(300)


def state_of(provider, inventories, shares=(), traits=()):
    return ProviderState(provider, inventories, frozenset(traits), frozenset(), dict(shares), 1)


class Grower:
    """Grows at random, and keeps its own account of which claims are garbage."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.hosts = [f"cn{number}" for number in range(4)]
        self.providers = {name: Provider(name, name, 1, None, name) for name in ("pool", "segment")}
        for host in self.hosts:
            self.providers[host] = Provider(host, f"{host}.lab", 1, None, host)
            self.providers[f"{host}_nic"] = Provider(f"{host}_nic", f"{host}_nic", 1, host, host)
        self.hypervisors = {host: Hypervisor(host, f"{host}.lab", host) for host in self.hosts}
        self.consumers, self.servers, self.migrations = {}, {}, []
        self.garbage = set()
        self.is_admin = True

    def grow(self, *steps):
        for _ in range(12):
            self.random.choice(steps)(self)
        return self

    def claim(self, holdings, uuid=None, **fields):
        uuid = uuid or f"consumer{len(self.consumers)}"
        self.consumers[uuid] = Consumer(uuid, holdings, **{"last_modified": LONG_AGO, **fields})
        return uuid

    def share(self, host):
        disk = self.random.choice([host, "pool"])
        holdings = {disk: {"DISK_GB": 1}}
        holdings[host] = {**holdings.get(host, {}), "VCPU": 2, "MEMORY_MB": 64}
        return holdings | self.random.choice([{}, {f"{host}_nic": {"PCI_DEVICE": 1}}])

    def boot(self, host, holdings, status=None, task=None):
        statuses = ["ACTIVE", "SHUTOFF", "PAUSED", "SHELVED", "SOFT_DELETED", "ERROR", "RESCUE"]
        uuid, status = self.claim(holdings), status or self.random.choice(statuses)
        self.servers[uuid] = Server(
            uuid, status, "p", "u", host, host and f"{host}.lab", task, FLAVOR, "image"
        )
        return uuid

    def two_hosts(self):
        return self.random.sample(self.hosts, 2)

    def spoil(self, consumer, providers=None):
        providers = providers or self.consumers[consumer].allocations
        self.garbage |= {(consumer, provider) for provider in providers}

    def resting(self):
        host, earlier = self.two_hosts()
        server = self.boot(host, self.share(host))
        self.migrations.append(Migration(f"{server}-{earlier}", server, "confirmed"))

    def busy(self):
        one, other = self.two_hosts()
        tasks = {"ACTIVE": "rebuilding", "SHELVED_OFFLOADED": "unshelving"}
        status = self.random.choice(["BUILD", "UNKNOWN", "NEWFANGLED", *tasks])
        holdings = self.random.choice([{}, self.share(other), self.share(one) | self.share(other)])
        self.boot(self.random.choice([one, None]), holdings, status, tasks.get(status))

    def moving(self):
        source, target = self.two_hosts()
        server = self.boot(self.random.choice([source, target]), self.share(target))
        status = self.random.choice(["finished", "running", "queued", "confirming", "newfangled"])
        self.migrations.append(Migration(self.claim(self.share(source)), server, status))

    def foreign(self):
        one, other = self.two_hosts()
        self.claim(self.share(one) | self.share(other), consumer_type="RESERVATION")
        self.claim({self.random.choice(["pool", "segment"]): {"DISK_GB": 1}})

    def just_claimed(self):
        self.claim(self.share(self.two_hosts()[0]), last_modified=self.random.choice([NOW, None]))

    def leak(self):
        self.spoil(self.claim(self.share(self.two_hosts()[0])))

    def offloaded(self):
        self.spoil(self.boot(None, self.share(self.two_hosts()[0]), "SHELVED_OFFLOADED"))

    def evacuated(self):
        source, target = self.two_hosts()
        left = {uuid: held for uuid, held in self.share(source).items() if uuid != "pool"}
        self.spoil(self.boot(target, left | self.share(target)), left)

    def ended_migration(self):
        source, target = self.two_hosts()
        server = self.random.choice(["gone", self.boot(target, self.share(target))])
        migration = self.claim(self.share(source))
        self.migrations.append(Migration(migration, server, "error"))
        self.spoil(migration)

    def misplaced(self):
        """The server's room is held by a migration, or elsewhere. Either claim must stay."""
        home, wrong = self.two_hosts()
        port = self.random.choice([{}, {f"{home}_nic": {"PCI_DEVICE": 1}}])
        server = self.boot(home, self.share(wrong) | port)
        self.migrations.append(Migration(self.claim(self.share(home)), server, "error"))

    def evidence(self, selected=None):
        topology = Topology(self.providers.values(), ["pool"])
        shares = defaultdict(dict)
        for uuid, consumer in self.consumers.items():
            for provider, amounts in consumer.allocations.items():
                shares[provider][uuid] = Share(amounts)
        roomy = dict.fromkeys(("VCPU", "MEMORY_MB", "DISK_GB", "PCI_DEVICE"), Inventory(9999))
        states = {uuid: state_of(p, roomy, shares[uuid]) for uuid, p in self.providers.items()}
        holdings = {uuid: consumer.allocations for uuid, consumer in self.consumers.items()}
        lists = self.hypervisors, self.servers, tuple(self.migrations), ()
        nova = NovaView(topology, *lists, self.is_admin, set(self.hosts))
        claims = {uuid: Consumer(uuid, claim) for uuid, claim in holdings.items()}
        scope, rules = AuditScope(frozenset(selected or self.providers)), Rules(NOW, 3600)
        evidence = Evidence(Cloud(topology, states, claims), scope, rules, nova)
        cases = {}
        for uuid in find_suspects(evidence, {}):
            migration = nova.migrations.get(uuid)
            server = migration.server if migration else uuid
            facts = (
                self.servers.get(server),
                migration,
                nova.moves.get(server),
                holdings.get(server),
            )
            cases[uuid] = Case(self.consumers[uuid], *facts)
        return dataclasses.replace(evidence, cases=cases)

    def audit(self, selected=None):
        """The findings, and the claims that --fix would remove."""
        evidence = self.evidence(selected)
        findings = worst_first(v for v in judge(evidence) if isinstance(v, Finding))
        releases = Repairs(findings, evidence, Rechecker(evidence)).releases
        return findings, {
            (edit.before.uuid, uuid) for edit in releases for uuid in released_by(edit)
        }


HEALTHY = (Grower.resting, Grower.busy, Grower.moving, Grower.foreign, Grower.just_claimed)
DAMAGE = (Grower.leak, Grower.offloaded, Grower.evacuated, Grower.ended_migration, Grower.misplaced)


class RandomCloudTest(unittest.TestCase):
    def test_a_healthy_cloud_has_no_problem(self):
        for seed in SEEDS:
            findings, _ = Grower(seed).grow(*HEALTHY).audit()
            self.assertEqual([], [found for found in findings if found.is_problem], seed)

    def test_healthy_servers_and_migrations_are_not_even_suspects(self):
        for seed in SEEDS:
            self.assertEqual(
                {}, Grower(seed).grow(Grower.resting, Grower.moving).evidence().cases, seed
            )

    def test_the_plan_removes_all_the_garbage_and_nothing_else(self):
        for seed in SEEDS:
            cloud = Grower(seed).grow(*HEALTHY, *DAMAGE)
            self.assertEqual(cloud.garbage, cloud.audit()[1], seed)

    def test_a_selection_removes_its_own_garbage_and_no_live_claim(self):
        for seed in SEEDS:
            cloud = Grower(seed).grow(*HEALTHY, *DAMAGE)
            selected = cloud.random.sample(sorted(cloud.providers), 2)
            removed = cloud.audit(selected)[1]
            self.assertLessEqual(removed, cloud.garbage, seed)
            self.assertLessEqual({c for c in cloud.garbage if c[1] in selected}, removed, seed)

    def test_hypervisors_that_are_missing_cost_no_live_claim(self):
        for seed in SEEDS:
            cloud = Grower(seed).grow(*HEALTHY, *DAMAGE)
            for host in cloud.two_hosts():
                del cloud.hypervisors[host]
            self.assertLessEqual(cloud.audit()[1], cloud.garbage, seed)

    def test_a_host_that_came_back_under_a_new_uuid_costs_no_live_claim(self):
        for seed in SEEDS:
            cloud = Grower(seed).grow(*HEALTHY, *DAMAGE)
            cloud.hypervisors["new"] = dataclasses.replace(cloud.hypervisors.pop("cn0"), uuid="new")
            findings, removed = cloud.audit()
            # Only its name ties it to Nova now, so nothing on it goes.
            self.assertLessEqual(removed, {c for c in cloud.garbage if "cn0" not in c[1]}, seed)
            self.assertEqual(["name_clash"], [f.kind for f in findings if not f.consumer], seed)

    def test_nothing_is_removed_while_nova_is_in_doubt(self):
        doubts = (
            lambda cloud: cloud.hypervisors.clear(),
            lambda cloud: setattr(cloud, "is_admin", False),
            lambda cloud: cloud.servers.update(x=Server("x", "UNKNOWN", unreachable=True)),
        )
        for seed in SEEDS:
            cloud = Grower(seed).grow(*DAMAGE)
            cloud.random.choice(doubts)(cloud)
            findings, removed = cloud.audit()
            self.assertEqual(set(), removed, seed)
            self.assertEqual(
                [], [f for f in findings if f.kind.startswith(("leak", "stale"))], seed
            )

    def test_the_order_of_the_lists_does_not_matter(self):
        for seed in SEEDS:
            cloud = Grower(seed).grow(*HEALTHY, *DAMAGE)
            expected = cloud.audit()
            for name in ("consumers", "servers", "providers", "hypervisors"):
                setattr(cloud, name, dict(reversed(getattr(cloud, name).items())))
            cloud.migrations.reverse()
            self.assertEqual(expected, cloud.audit(), seed)


class InventoryTest(unittest.TestCase):
    def test_an_inventory_is_unusable_exactly_when_no_amount_fits(self):
        provider = Provider("cn", "cn", 1)
        for seed in range(2000):
            total, least, most, step = (random.Random(f"{seed}{n}").randint(1, 9) for n in "abcd")
            states = {"cn": state_of(provider, {"VCPU": Inventory(total, 0, least, most, step)})}
            fits = any(least <= n <= most and n % step == 0 for n in range(1, total + 1))
            found = [f.kind for f in judge_providers(states, Topology([provider]), ())]
            self.assertEqual([] if fits else ["unusable_inventory"], found, seed)


class AmountTest(unittest.TestCase):
    def faults(self, held, specs=(), bare_metal=False, **fields):
        flavor = dataclasses.replace(FLAVOR, extra_specs=None if specs is None else dict(specs))
        amounts = {name: n for name, n in ({"MEMORY_MB": 64, "DISK_GB": 1} | held).items() if n}
        server = Server("vm", "ACTIVE", flavor=flavor, **{"image": "image", **fields})
        return list(amount_faults(server, {"cn": amounts}, bare_metal=bare_metal))

    def test_what_images_ports_and_settings_change_is_no_mismatch(self):
        emulator = {"hw:emulator_threads_policy": "isolate"}
        for held, specs in (
            ({"PCPU": 2}, {}),
            ({"VCPU": 1, "PCPU": 1}, {}),
            ({"VCPU": 2}, {"hw:cpu_policy": "dedicated"}),
            ({"PCPU": 3}, emulator | {"hw:cpu_policy": "dedicated"}),
            ({"PCPU": 3}, emulator),
            ({"VCPU": 2, "MEM_ENCRYPTION_CONTEXT": 1, "CUSTOM_PCI_8086": 2}, {}),
            ({"VCPU": 2, "VGPU": 2}, {"resources:VGPU": "1"}),
            ({"VCPU": 9}, None),
            ({"VCPU": 9}, {"hw:cpu_policy": "unheard-of"}),
        ):
            self.assertEqual([], self.faults(held, specs), (held, specs))

    def test_a_root_disk_may_be_on_a_volume(self):
        diskless = {"VCPU": 2, "DISK_GB": 0}
        self.assertEqual([], self.faults(diskless, image=None))
        self.assertEqual([], self.faults(diskless, has_volumes=True))
        self.assertEqual(["DISK_GB is 0, not 1"], self.faults(diskless))
        self.assertEqual(["DISK_GB is 1, not 0"], self.faults({"VCPU": 2}, image=None))

    def test_a_node_is_claimed_by_its_class_alone(self):
        held, specs = {"MEMORY_MB": 0, "DISK_GB": 0}, {"resources:CUSTOM_GOLD": "1"}
        self.assertEqual([], self.faults(held | {"CUSTOM_GOLD": 1}, specs, bare_metal=True))
        self.assertEqual(["CUSTOM_GOLD is 0, not 1"], self.faults(held, specs, bare_metal=True))

    def test_each_wrong_amount_is_named(self):
        found = self.faults({"PCPU": 3, "MEMORY_MB": 32})
        self.assertEqual(["PCPU is 3, not 2", "MEMORY_MB is 32, not 64"], found)


class NodeTest(unittest.TestCase):
    NODE = Node("n", None, "gold", frozenset(), "available", "power off", False, None)

    def judge(self, reserved=0, claimed=False, **changes):
        provider, node = Provider("n", "n", 1), dataclasses.replace(self.NODE, **changes)
        shares = {"vm": Share({"CUSTOM_GOLD": 1})} if claimed else {}
        states = {"n": state_of(provider, {"CUSTOM_GOLD": Inventory(1, reserved)}, shares)}
        return [f.kind for f in judge_nodes([node], states, Topology([provider]), Rules(NOW))]

    def test_a_deployed_node_may_be_reserved_or_only_claimed(self):
        deployed = {"provision_state": "active", "instance": "vm"}
        self.assertEqual([], self.judge(1, claimed=True, **deployed))
        self.assertEqual([], self.judge(0, claimed=True, **deployed))
        self.assertEqual(["reserved_drift"], self.judge(0, claimed=False, **deployed))

    def test_a_node_without_a_power_state_must_be_reserved(self):
        for power_state in (None, "error"):
            self.assertEqual(["reserved_drift"], self.judge(0, power_state=power_state))
            self.assertEqual([], self.judge(1, power_state=power_state))

    def test_a_node_that_lost_its_class(self):
        self.assertEqual(["resource_class_drift"], self.judge(resource_class=None))
