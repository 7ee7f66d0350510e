"""Applies the verdicts to a whole fleet. Nothing here makes a request."""

import dataclasses
import fnmatch
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from osc_placement.api import Consumer
from osc_placement.fleet.audit.consumer_verdicts import judge_consumer
from osc_placement.fleet.audit.evidence import Case, NovaView, Rules
from osc_placement.fleet.audit.findings import Finding, Verdict, Withheld
from osc_placement.fleet.audit.host_verdicts import judge_hosts
from osc_placement.fleet.audit.node_verdicts import judge_nodes, minding_deployments
from osc_placement.fleet.audit.provider_verdicts import judge_providers
from osc_placement.fleet.audit.reading import Fleet
from osc_placement.peers.ironic import Node


@dataclass(frozen=True)
class Scope:
    """Which findings were asked for."""

    #: The UUIDs of the selected providers and their descendants.
    providers: frozenset[str]
    #: Shell patterns for the names of hosts and nodes that have no provider to select.
    absent: tuple[str, ...] = ("*",)

    def shows(self, found: Finding, fleet: Fleet) -> bool:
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
    #: By UUID. None if there is an Ironic that could not be read.
    nodes: Mapping[str, Node] | None = field(default_factory=dict)
    #: The suspects, as they were on a closer look, by UUID.
    cases: Mapping[str, Case] = field(default_factory=dict)


def find_suspects(evidence: Evidence, owned: Mapping[str, Consumer]) -> list[str]:
    """The consumers and servers that do not look healthy in the lists.

    Lists are read over minutes and show no types or ages, so this is no verdict yet.
    ``owned`` has the consumers that were read for their owners.
    """
    fleet, nova = evidence.fleet, evidence.nova
    at_any_age = dataclasses.replace(evidence.rules, min_age=0)
    suspects = []
    for uuid in {**fleet.holdings, **(nova.servers if nova else {})}:
        consumer = owned.get(uuid) or Consumer(uuid, fleet.holdings.get(uuid, {}))
        case = _as_listed(consumer, nova, fleet) if nova else Case(consumer)
        verdicts = judge_consumer(case, fleet.layout, nova, at_any_age)
        if verdicts and any(_in_scope(verdict, evidence) for verdict in verdicts):
            suspects.append(uuid)
    return suspects


def judge(evidence: Evidence) -> list[Verdict]:
    fleet = evidence.fleet
    verdicts: list[Verdict] = [
        *judge_providers(fleet.states, fleet.layout, fleet.shared_pools),
        *judge_against_peers(evidence),
    ]
    for case in evidence.cases.values():
        verdicts += (
            minding_deployments(found, evidence.nodes) if isinstance(found, Finding) else found
            for found in judge_consumer(case, fleet.layout, evidence.nova, evidence.rules)
        )
    return [verdict for verdict in verdicts if _in_scope(verdict, evidence)]


def judge_against_peers(evidence: Evidence) -> Iterator[Verdict]:
    """Those verdicts on providers that depend on Nova or Ironic."""
    fleet, nodes, rules = evidence.fleet, evidence.nodes, evidence.rules
    verdicts: list[Verdict] = [
        *(judge_hosts(fleet.states, evidence.nova, nodes, rules) if evidence.nova else ()),
        *judge_nodes((nodes or {}).values(), fleet.states, fleet.layout, rules),
    ]
    return (verdict for verdict in verdicts if _in_scope(verdict, evidence))


def _as_listed(consumer: Consumer, nova: NovaView, fleet: Fleet) -> Case:
    migration = nova.migrations.get(consumer.uuid)
    subject = migration.server if migration else consumer.uuid
    holds = fleet.holdings.get(subject)
    server = nova.servers.get(subject)
    # A server whose holdings were not read may well hold its host, which makes this a leak.
    if migration and holds is None:
        server = None
    return Case(consumer, server, migration, nova.moves.get(subject), holds)


def _in_scope(verdict: Verdict, evidence: Evidence) -> bool:
    return isinstance(verdict, Withheld) or evidence.scope.shows(verdict, evidence.fleet)
