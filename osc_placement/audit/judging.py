"""Applies the verdicts and the proof to a whole fleet. Nothing here makes a request."""

import fnmatch
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from osc_placement.api import Consumer
from osc_placement.audit.consumer_verdicts import judge_consumer
from osc_placement.audit.evidence import Case, IronicView, NovaView, Rules
from osc_placement.audit.findings import Finding, Verdict
from osc_placement.audit.host_verdicts import judge_hosts, judge_migrations
from osc_placement.audit.node_verdicts import judge_nodes
from osc_placement.audit.proof import Proof
from osc_placement.audit.provider_verdicts import judge_providers, judge_widenings
from osc_placement.audit.reading import Fleet


@dataclass(frozen=True)
class Scope:
    """Which findings were asked for."""

    #: The UUIDs of the selected providers and their descendants.
    providers: frozenset[str]
    #: Shell patterns for the names of hosts and nodes that have no provider to select.
    absent: tuple[str, ...] = ("*",)
    #: If there are any, only the findings about these consumers, in lower case.
    consumers: frozenset[str] = frozenset()

    def shows(self, found: Finding, fleet: Fleet) -> bool:
        if self.consumers and (found.consumer or "").lower() not in self.consumers:
            return False
        if found.uuid in self.providers or not self.providers.isdisjoint(found.concerns):
            return True
        if found.uuid in fleet.layout.providers:
            return False
        return any(fnmatch.fnmatchcase(found.name, pattern) for pattern in self.absent)


@dataclass(frozen=True)
class Evidence:
    fleet: Fleet
    scope: Scope
    rules: Rules
    #: None if Nova was not read.
    nova: NovaView | None = None
    ironic: IronicView = field(default_factory=IronicView)
    #: The suspects, as they were on a closer look, by UUID.
    cases: Mapping[str, Case] = field(default_factory=dict)
    #: A service of this cloud whose claims look just like Nova's.
    other_writer: str | None = None

    def proof(self, nova: NovaView) -> Proof:
        states = self.fleet.states
        return Proof(nova, self.ironic, self.rules, states, self.cases, self.other_writer)

    def judge_case(self, case: Case) -> list[Finding]:
        return judge_consumer(case, self.fleet.layout, self.nova, self.rules, self.fleet.states)

    def shows(self, found: Finding) -> bool:
        return self.scope.shows(found, self.fleet)


def find_suspects(evidence: Evidence, owned: Mapping[str, Consumer]) -> list[str]:
    """The consumers and servers that do not look healthy in the lists.

    Lists are read over minutes and show no types or ages, so this is no verdict yet.
    ``owned`` has the consumers that were read for their owners.
    """
    fleet, nova = evidence.fleet, evidence.nova
    # Placement keeps the case of a UUID as it was first written.
    holding = {uuid.lower() for uuid in fleet.holdings}
    bare = (uuid for uuid in (nova.servers if nova else ()) if uuid not in holding)
    suspects = []
    for uuid in (*fleet.holdings, *bare):
        consumer = owned.get(uuid) or Consumer(uuid, fleet.holdings.get(uuid, {}))
        case = _as_listed(consumer, nova, fleet) if nova else Case(consumer)
        if any(map(evidence.shows, evidence.judge_case(case))):
            suspects.append(uuid)
    return suspects


def judge(evidence: Evidence) -> list[Verdict]:
    fleet, nova = evidence.fleet, evidence.nova
    plain = [
        *judge_providers(fleet.states, fleet.layout, fleet.shared_pools),
        *judge_widenings(fleet.states, fleet.widened),
        *_judge_nodes(evidence),
    ]
    found = [found for case in evidence.cases.values() for found in evidence.judge_case(case)]
    if nova is None:
        return [*filter(evidence.shows, [*plain, *found])]
    found += judge_hosts(fleet.states, nova, evidence.ironic.nodes)
    found += judge_migrations(fleet.holdings, nova, evidence.rules)
    weighed = evidence.proof(nova).weigh(filter(evidence.shows, found))
    return [*filter(evidence.shows, plain), *weighed]


def judge_against_peers(evidence: Evidence) -> Iterator[Finding]:
    """Those findings on providers that depend on Nova or Ironic, before any proof."""
    states, nova = evidence.fleet.states, evidence.nova
    hosts = judge_hosts(states, nova, evidence.ironic.nodes) if nova else ()
    return filter(evidence.shows, [*hosts, *_judge_nodes(evidence)])


def _judge_nodes(evidence: Evidence) -> Iterator[Finding]:
    fleet = evidence.fleet
    return judge_nodes(evidence.ironic.nodes.values(), fleet.states, fleet.layout, evidence.rules)


def _as_listed(consumer: Consumer, nova: NovaView, fleet: Fleet) -> Case:
    migration = nova.migrations.get(consumer.uuid.lower())
    subject = migration.server if migration else consumer.uuid.lower()
    holds = fleet.holdings.get(subject)
    server = nova.servers.get(subject)
    # A server whose holdings were not read may well hold its host, which makes this a leak.
    if migration and holds is None:
        server = None
    return Case(consumer, server, migration, nova.moves.get(subject), holds)
