"""What looks wrong with a consumer, judged across all its providers.

A leak or a stale share is only a suspicion here. ``proof`` decides whether it may go.
"""

import dataclasses
from collections.abc import Collection, Iterator, Mapping

from osc_placement.audit import healing
from osc_placement.audit.amount_verdicts import amount_faults
from osc_placement.audit.evidence import (
    Case,
    Holdings,
    Layout,
    NovaView,
    Rules,
    has_room,
    is_foreign,
)
from osc_placement.audit.findings import Finding, Kind, Severity
from osc_placement.audit.remedies import heal, openstack, show_claim
from osc_placement.model.cloud import ProviderState
from osc_placement.services.servers import Migration, Server

# Unlike 'allocation set', that can write on a provider that is full or reserved.
_BY_HAND = "so write the claim in a file, for 'placement apply --allocations'"


def judge_consumer(
    case: Case,
    layout: Layout,
    nova: NovaView | None,
    rules: Rules,
    states: Mapping[str, ProviderState],
) -> list[Finding]:
    """``nova`` is None where Nova was not consulted. ``states`` are those that were read."""
    consumer = case.consumer
    # A provider that is newer than the list of them could be anything.
    if not (case.steady and consumer.allocations.keys() <= layout.providers.keys()):
        return []
    facts = _Facts(case, layout, rules, states)
    if is_foreign(consumer):
        return facts.multi_host(Severity.INFO, f"Its type is {consumer.consumer_type}")
    if nova is None:
        return facts.multi_host(Severity.WARNING, "Only an evacuation does that")
    if motion := _motion(case):
        return facts.multi_host(Severity.INFO, f"Nova shows {motion}")
    if case.migration:
        findings = _judge_migration(facts, nova, case.migration)
    elif case.server:
        findings = _judge_server(facts, nova, case.server)
    else:
        findings = _judge_stranger(facts, nova)
    return list(findings) or facts.multi_host(Severity.WARNING, "Nova shows no move")


class _Facts:
    """A case, and the findings that can be made of it."""

    def __init__(
        self, case: Case, layout: Layout, rules: Rules, states: Mapping[str, ProviderState]
    ) -> None:
        self.case, self.layout, self.rules, self.states = case, layout, rules, states
        self.uuid = case.consumer.uuid
        self.holdings = case.consumer.allocations
        self.hosts = layout.hosts_of(self.holdings)

    def finding(
        self, kind: Kind, severity: Severity, provider: str, detail: str, remedy: str = ""
    ) -> Finding:
        """Without a ``remedy``, it has one that only reads."""
        name, concerns = self.layout.name_of(provider), frozenset([*self.holdings, *self.hosts])
        remedy = remedy or show_claim(self.uuid)
        return Finding(kind, severity, name, provider, detail, remedy, self.uuid, concerns=concerns)

    def first(self, providers: Collection[str]) -> str:
        return min(providers, key=self.layout.name_of)

    def multi_host(self, severity: Severity, why: str) -> list[Finding]:
        if len(self.hosts) < 2:
            return []
        names = " and ".join(sorted(map(self.layout.name_of, self.hosts)))
        detail = f"It holds resources on {names} at once. {why}"
        return [self.finding(Kind.MULTI_HOST, severity, self.first(self.hosts), detail)]

    def leak(self, why: str) -> Finding:
        detail = f"{why}, yet it holds {self.layout.describe(self.holdings)}"
        where = self.first(self.hosts or self.holdings)
        found = self.finding(Kind.LEAKED_ALLOCATION, Severity.WARNING, where, detail)
        return dataclasses.replace(found, releases=frozenset(self.holdings))

    def healed(
        self, detail: str, server: Server, obstacle: str | None, *, replacing: bool
    ) -> tuple[str, str]:
        """The detail and the remedy of a finding that nova-manage may be able to mend."""
        if obstacle:
            return f"{detail}. nova-manage {obstacle}, {_BY_HAND}", show_claim(self.uuid)
        return detail, heal(server.uuid, replacing=replacing)

    def against_rewriting(self, nova: NovaView, server: Server) -> str | None:
        home = self.states.get(nova.home_of(server) or "")
        return healing.against_rewriting(server, self.holdings, home, self.layout)


def _motion(case: Case) -> str | None:
    for migration in (case.migration, case.move):
        if migration and migration.active:
            return f"a move ({migration.kind}, {migration.status})"
    if case.server and not case.server.at_rest:
        return f"the server as {case.server.task or case.server.status}"
    return None


def _judge_stranger(facts: _Facts, nova: NovaView) -> Iterator[Finding]:
    """Nova has neither a server nor a migration with this UUID."""
    if any(map(nova.may_own, facts.hosts)):
        deleted = facts.case.was_deleted
        yield facts.leak(
            "The server is deleted" if deleted else "Nova has no such server or migration"
        )


def _judge_migration(facts: _Facts, nova: NovaView, migration: Migration) -> Iterator[Finding]:
    if not facts.holdings:
        return
    server = facts.case.server
    ended = f"This {migration.kind} of server {migration.server} has ended ({migration.status})"
    if server is None:
        yield facts.leak(f"{ended} and the server is gone")
    elif server.offloaded:
        yield facts.leak(f"{ended} and the server is shelved")
    elif not nova.has_drifted(server):
        # Until the server holds its own host, this claim may be all that keeps room for it.
        hosts = facts.layout.hosts_of(facts.case.server_holds or {})
        if _has_room(hosts, nova.homes_of(server), facts.holdings):
            yield facts.leak(f"{ended} and the server holds {server.node}")


def _judge_server(facts: _Facts, nova: NovaView, server: Server) -> Iterator[Finding]:
    homes = nova.homes_of(server)
    if server.offloaded or not (server.node or server.host):
        if facts.holdings:
            yield _judge_homeless(facts, server)
    elif nova.has_drifted(server):
        yield _host_drift(facts, server, homes)
    elif not facts.hosts:
        yield _missing(facts, nova, server, homes)
    elif not homes:
        # With no provider for its host, there is nothing to hold the allocation against.
        return
    elif not _has_room(facts.hosts, homes, facts.holdings):
        yield _misplaced(facts, nova, server, homes)
    else:
        stale = [root for root in facts.hosts if root not in homes and nova.may_own(root)]
        yield from (_stale_share(facts, server, root) for root in stale)
        if len(facts.hosts) - len(stale) > 1:
            yield from facts.multi_host(Severity.WARNING, "Nova shows no move")
            return
        gone = {uuid for root in stale for uuid in facts.hosts[root]}
        kept = {uuid: amounts for uuid, amounts in facts.holdings.items() if uuid not in gone}
        yield from _mismatch(facts, nova, server, homes[0], kept)


def _has_room(hosts: Mapping[str, Holdings], homes: Collection[str], other: Holdings) -> bool:
    """Whether what is held at home can do without ``other``. A port's bandwidth alone cannot."""
    at_home = {uuid: held for home in homes for uuid, held in hosts.get(home, {}).items()}
    return has_room(at_home) or (bool(at_home) and not has_room(other))


def _judge_homeless(facts: _Facts, server: Server) -> Finding:
    if server.offloaded:
        return facts.leak("The server is shelved and offloaded")
    held = facts.layout.describe(facts.holdings)
    detail = f"The server is {server.status} and on no host, yet it holds {held}"
    where, remedy = (
        facts.first(facts.hosts or facts.holdings),
        openstack("server show", server.uuid),
    )
    return facts.finding(Kind.ALLOCATION_MISMATCH, Severity.WARNING, where, detail, remedy)


def _host_drift(facts: _Facts, server: Server, homes: list[str]) -> Finding:
    held = facts.layout.describe(facts.holdings) or "nothing"
    detail = (
        f"Nova has the server on host {server.host} but on node {server.node}, as after a manual "
        f"recovery, so where it runs is unknown. It holds {held}. Correct Nova's record first"
    )
    remedy = openstack("server show", server.uuid)
    return _at_home(facts, Kind.HOST_DRIFT, Severity.WARNING, server, homes, detail, remedy)


def _missing(facts: _Facts, nova: NovaView, server: Server, homes: list[str]) -> Finding:
    detail = (
        f"The server is {server.status} on {server.node or server.host} but holds nothing there, "
        "so the host can be overbooked"
    )
    obstacle = facts.against_rewriting(nova, server)
    told = facts.healed(detail, server, obstacle, replacing=False)
    return _at_home(facts, Kind.MISSING_ALLOCATION, Severity.ERROR, server, homes, *told)


def _at_home(
    facts: _Facts,
    kind: Kind,
    severity: Severity,
    server: Server,
    homes: list[str],
    detail: str,
    remedy: str,
) -> Finding:
    """A finding on the server's host, which may have no provider."""
    uuid = homes[0] if homes else None
    name = facts.layout.name_of(uuid) if uuid else server.node or server.host or ""
    concerns = frozenset(facts.holdings)
    return Finding(kind, severity, name, uuid, detail, remedy, facts.uuid, concerns=concerns)


def _misplaced(facts: _Facts, nova: NovaView, server: Server, homes: list[str]) -> Finding:
    wrong = [root for root in facts.hosts if root not in homes]
    layout, home = facts.layout, nova.home_of(server)
    source, remedy = facts.first(wrong or facts.holdings), ""
    held = layout.describe(facts.holdings)
    detail = f"The server is {server.status} on {server.node}, but it holds {held}"
    obstacle: str | None = "No one command moves all of that"
    if home is None:
        obstacle = "No provider has the UUID of its hypervisor"
    elif wrong and len(facts.hosts) == 1:
        members = {member.uuid for member in layout.trees[home]} - layout.sharing
        target = [facts.states[uuid] for uuid in members & facts.states.keys()]
        # A host that was not read is left to the move's own checks.
        obstacle = healing.against_moving(facts.hosts[source], target) if target else None
    if obstacle or home is None:
        detail = f"{detail}. {obstacle}, {_BY_HAND}"
    else:
        route = ("--from", layout.providers[source], "--to", layout.providers[home], "--ask-nova")
        remedy = openstack("resource provider allocation move", facts.uuid, *route)
    found = facts.finding(Kind.MISPLACED_ALLOCATION, Severity.ERROR, source, detail, remedy)
    return dataclasses.replace(
        found, concerns=found.concerns.union(homes), releases=frozenset(wrong)
    )


def _stale_share(facts: _Facts, server: Server, root: str) -> Finding:
    shares = facts.hosts[root]
    held = facts.layout.describe(shares)
    detail = f"The server is {server.status} on {server.node}, but it also holds {held}"
    found = facts.finding(Kind.STALE_SHARE, Severity.WARNING, root, detail)
    return dataclasses.replace(found, concerns=frozenset(shares), releases=frozenset(shares))


def _mismatch(
    facts: _Facts, nova: NovaView, server: Server, home: str, kept: Holdings
) -> Iterator[Finding]:
    hypervisor, consumer = nova.hypervisor_of(server), facts.case.consumer
    bare_metal = hypervisor is not None and hypervisor.bare_metal
    sentences = []
    faults = list(amount_faults(server, kept, bare_metal=bare_metal))
    if server.flavor and faults:
        sentences.append(f"It differs from flavor {server.flavor.name}: {'; '.join(faults)}")
    if facts.rules.compare_owners:
        owners = (
            ("project", consumer.project_id, server.project_id),
            ("user", consumer.user_id, server.user_id),
        )
        sentences += [
            f"Its {what} is {ours}, but the server's is {theirs}"
            for what, ours, theirs in owners
            if ours and theirs and ours != theirs
        ]
    if not sentences:
        return
    # Without --force it changes only the owner, and keeps every share.
    obstacle = facts.against_rewriting(nova, server) if faults else healing.against_healing(server)
    if consumer.uuid != server.uuid:
        obstacle = "would not find it under this spelling"
    told = facts.healed(". ".join(sentences), server, obstacle, replacing=bool(faults))
    found = facts.finding(Kind.ALLOCATION_MISMATCH, Severity.WARNING, home, *told)
    yield dataclasses.replace(found, concerns=frozenset(kept))
