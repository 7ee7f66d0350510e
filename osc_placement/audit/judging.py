"""Applies the verdicts and the proof to a whole cloud. Nothing here makes a request."""

import fnmatch
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from osc_placement.api import Consumer
from osc_placement.audit.consumer_verdicts import judge_consumer
from osc_placement.audit.evidence import Case, IronicView, NovaView, Rules
from osc_placement.audit.findings import Finding, Verdict
from osc_placement.audit.host_verdicts import judge_hosts, judge_migrations
from osc_placement.audit.node_verdicts import judge_nodes
from osc_placement.audit.port_shares import PortNeeds
from osc_placement.audit.proof import Proof
from osc_placement.audit.provider_verdicts import judge_providers, judge_widenings
from osc_placement.model import widening
from osc_placement.model.cloud import Cloud


@dataclass(frozen=True)
class AuditScope:
    """Which findings were asked for."""

    #: The UUIDs of the selected providers and their descendants.
    providers: frozenset[str]
    #: Shell patterns for the names of hosts and nodes that have no provider to select.
    absent: tuple[str, ...] = ("*",)
    #: If there are any, only the findings about these consumers, in lower case.
    consumers: frozenset[str] = frozenset()

    def shows(self, found: Finding, cloud: Cloud) -> bool:
        if self.consumers and (found.consumer or "").lower() not in self.consumers:
            return False
        if found.uuid in self.providers or not self.providers.isdisjoint(found.concerns):
            return True
        if found.uuid in cloud.topology:
            return False
        return any(fnmatch.fnmatchcase(found.name, pattern) for pattern in self.absent)


@dataclass(frozen=True)
class Evidence:
    """All that an audit has read."""

    #: The state of each tree that has a selected provider, and the whole claims of its consumers.
    cloud: Cloud
    scope: AuditScope
    rules: Rules
    #: None if Nova was not read.
    nova: NovaView | None = None
    ironic: IronicView = field(default_factory=IronicView)
    #: The suspects, as they were on a closer look, by UUID.
    cases: Mapping[str, Case] = field(default_factory=dict)
    #: A service of this cloud whose claims look just like Nova's.
    other_writer: str | None = None
    #: The pools that have an aggregate in common with a host.
    shared_pools: Set[str] = frozenset()
    #: Judged when they were read, since a snapshot has groups though it has no ``nova``.
    broken_groups: Sequence[Finding] = ()
    port_needs: PortNeeds = field(default_factory=dict)

    def proof(self, nova: NovaView) -> Proof:
        states = self.cloud.states
        return Proof(nova, self.ironic, self.rules, states, self.cases, self.other_writer)

    def judge_case(self, case: Case) -> list[Finding]:
        cloud, of_ports = self.cloud, self.port_needs.get(case.consumer.uuid.lower())
        return judge_consumer(case, cloud.topology, self.nova, self.rules, cloud.states, of_ports)

    def shows(self, found: Finding) -> bool:
        return self.scope.shows(found, self.cloud)


def find_suspects(evidence: Evidence, owned: Mapping[str, Consumer]) -> list[str]:
    """The consumers and servers that do not look healthy in the lists.

    Lists are read over minutes and show no types or ages, so this is no verdict yet.
    ``owned`` has the consumers that were read for their owners.
    """
    cloud, nova = evidence.cloud, evidence.nova
    # Placement keeps the case of a UUID as it was first written.
    holding = {uuid.lower() for uuid in cloud.consumers}
    bare = [uuid for uuid in nova.servers if uuid not in holding] if nova else []
    suspects = []
    for uuid in (*cloud.consumers, *bare):
        consumer = owned.get(uuid) or cloud.consumers.get(uuid) or Consumer(uuid, {})
        case = _as_listed(consumer, nova, cloud) if nova else Case(consumer)
        if any(map(evidence.shows, evidence.judge_case(case))):
            suspects.append(uuid)
    return suspects


def judge(evidence: Evidence) -> list[Verdict]:
    cloud, nova = evidence.cloud, evidence.nova
    plain = [
        *judge_providers(cloud.states, cloud.topology, evidence.shared_pools),
        *judge_widenings(cloud.states, widening.on_record(cloud.traits)),
        *_judge_nodes(evidence),
        *evidence.broken_groups,
    ]
    found = [found for case in evidence.cases.values() for found in evidence.judge_case(case)]
    if nova is None:
        return [*filter(evidence.shows, [*plain, *found])]
    found += judge_hosts(cloud.states, nova, evidence.ironic.nodes)
    found += judge_migrations(cloud, nova, evidence.rules)
    weighed = evidence.proof(nova).weigh(filter(evidence.shows, found))
    return [*filter(evidence.shows, plain), *weighed]


def judge_against_peers(evidence: Evidence) -> Iterator[Finding]:
    """Those findings on providers that depend on Nova or Ironic, before any proof."""
    states, nova = evidence.cloud.states, evidence.nova
    hosts = judge_hosts(states, nova, evidence.ironic.nodes) if nova else ()
    return filter(evidence.shows, [*hosts, *_judge_nodes(evidence)])


def _judge_nodes(evidence: Evidence) -> Iterator[Finding]:
    cloud = evidence.cloud
    return judge_nodes(evidence.ironic.nodes.values(), cloud.states, cloud.topology, evidence.rules)


def _as_listed(consumer: Consumer, nova: NovaView, cloud: Cloud) -> Case:
    migration = nova.migrations.get(consumer.uuid.lower())
    subject = migration.server if migration else consumer.uuid.lower()
    holds = cloud.consumers[subject].allocations if subject in cloud.consumers else None
    server = nova.servers.get(subject)
    # A server whose holdings were not read may well hold its host, which makes this a leak.
    if migration and holds is None:
        server = None
    history = nova.history_of(subject)
    return Case(consumer, server, migration, nova.moves.get(subject), holds, history=history)
