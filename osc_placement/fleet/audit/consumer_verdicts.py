"""What is wrong with a consumer, judged across all its providers. Unknown is never a leak."""

import dataclasses
import datetime
from collections.abc import Collection, Iterator, Mapping

from osc_placement.fleet.audit.amount_verdicts import amount_faults
from osc_placement.fleet.audit.evidence import Case, Holdings, Layout, NovaView, Rules, is_foreign
from osc_placement.fleet.audit.findings import Finding, Kind, Severity, Verdict, Withheld
from osc_placement.fleet.audit.remedies import heal, openstack
from osc_placement.peers.servers import Migration, Server

# A server that holds none of these on a host has no room there, whatever else it holds.
_ROOM = frozenset({"VCPU", "PCPU", "MEMORY_MB"})


def judge_consumer(
    case: Case, layout: Layout, nova: NovaView | None, rules: Rules
) -> list[Verdict]:
    """``nova`` is None where Nova was not consulted."""
    consumer = case.consumer
    # A provider that is newer than the list of them could be anything.
    if not (case.steady and consumer.allocations.keys() <= layout.providers.keys()):
        return []
    facts = _Facts(case, layout, rules)
    if is_foreign(consumer):
        return facts.multi_host(Severity.INFO, f"Its type is {consumer.consumer_type}")
    if nova is None:
        return facts.multi_host(Severity.WARNING, "Only an evacuation does that")
    if motion := _motion(case):
        return facts.multi_host(Severity.INFO, f"Nova shows {motion}")
    if case.migration:
        verdicts = _judge_migration(facts, nova, case.migration)
    elif case.server:
        verdicts = _judge_server(facts, nova, case.server)
    else:
        verdicts = _judge_stranger(facts, nova)
    return list(verdicts) or facts.multi_host(Severity.WARNING, "Nova shows no move")


class _Facts:
    """A case, and the findings that can be made of it."""

    def __init__(self, case: Case, layout: Layout, rules: Rules) -> None:
        self.case, self.layout, self.rules = case, layout, rules
        self.uuid = case.consumer.uuid
        self.holdings = case.consumer.allocations
        self.hosts = layout.hosts_of(self.holdings)

    def finding(
        self, kind: Kind, severity: Severity, provider: str, detail: str, remedy: str
    ) -> Finding:
        name, concerns = self.layout.name_of(provider), frozenset([*self.holdings, *self.hosts])
        return Finding(kind, severity, name, provider, detail, remedy, self.uuid, concerns=concerns)

    def first(self, providers: Collection[str]) -> str:
        return min(providers, key=self.layout.name_of)

    def names(self, providers: Collection[str]) -> str:
        return " and ".join(sorted(map(self.layout.name_of, providers)))

    def multi_host(self, severity: Severity, why: str) -> list[Verdict]:
        if len(self.hosts) < 2:
            return []
        detail = f"It holds resources on {self.names(self.hosts)} at once. {why}"
        remedy = openstack("resource provider allocation show", self.uuid)
        return [self.finding(Kind.MULTI_HOST, severity, self.first(self.hosts), detail, remedy)]

    def leak(self, nova: NovaView, why: str, obstacle: str | None = None) -> Verdict:
        if nova.doubt:
            return Withheld(nova.doubt)
        if self.is_young:
            return Withheld("younger than --min-age", for_now=True)
        detail = f"{why}, yet it holds {self.layout.describe(self.holdings)}"
        remedy = openstack("resource provider allocation delete", self.uuid)
        where = self.first(self.hosts or self.holdings)
        found = self.finding(Kind.LEAKED_ALLOCATION, Severity.WARNING, where, detail, remedy)
        return dataclasses.replace(found, releases=frozenset(self.holdings), obstacle=obstacle)

    @property
    def is_young(self) -> bool:
        moments: list[datetime.datetime | None] = [self.case.consumer.last_modified]
        # Nova gives a migration its last status before it frees the source.
        if self.case.migration and self.case.migration.changed:
            moments.append(self.case.migration.changed)
        return not all(self.rules.older_than(self.rules.min_age, moment) for moment in moments)


def _motion(case: Case) -> str | None:
    for migration in (case.migration, case.move):
        if migration and migration.active:
            return f"a move ({migration.kind}, {migration.status})"
    if case.server and not case.server.at_rest:
        return f"the server as {case.server.task or case.server.status}"
    return None


def _judge_stranger(facts: _Facts, nova: NovaView) -> Iterator[Verdict]:
    """Nova has neither a server nor a migration with this UUID."""
    if not any(map(nova.owns, facts.hosts)):
        return
    if mover := nova.unlisted_moves.get(facts.case.consumer.project_id):
        yield Withheld(f"Nova lists no migration for server {mover.uuid}, which is {mover.status}")
        return
    # A host without a hypervisor may be another Nova's, or in a cell that is not mapped.
    unnamed = (facts.hosts.keys() & nova.abandoned) - facts.rules.named
    obstacle = (
        f"Nova does not know {facts.names(unnamed)}; name it to repair it" if unnamed else None
    )
    yield facts.leak(nova, "Nova has no such server or migration", obstacle)


def _judge_migration(facts: _Facts, nova: NovaView, migration: Migration) -> Iterator[Verdict]:
    if not facts.holdings:
        return
    server = facts.case.server
    ended = f"This {migration.kind} of server {migration.server} has ended ({migration.status})"
    if server is None:
        yield facts.leak(nova, f"{ended} and the server is gone")
    elif server.offloaded:
        yield facts.leak(nova, f"{ended} and the server is shelved")
    else:
        # Until the server holds its own host, this claim may be all that keeps room for it.
        hosts = facts.layout.hosts_of(facts.case.server_holds or {})
        if _has_room(hosts, nova.homes_of(server), facts.holdings):
            yield facts.leak(nova, f"{ended} and the server holds {server.node}")


def _judge_server(facts: _Facts, nova: NovaView, server: Server) -> Iterator[Verdict]:
    homes = nova.homes_of(server)
    if server.offloaded or not (server.node or server.host):
        if facts.holdings:
            yield _judge_homeless(facts, nova, server)
    elif not facts.hosts:
        yield _missing(facts, server, homes)
    elif not homes:
        # With no provider for its host, there is nothing to hold the allocation against.
        return
    elif not _has_room(facts.hosts, homes, facts.holdings):
        yield _misplaced(facts, server, homes)
    else:
        stale = [root for root in facts.hosts if root not in homes and nova.owns(root)]
        for root in stale:
            yield Withheld(nova.doubt) if nova.doubt else _stale_share(facts, server, root)
        if len(facts.hosts) - len(stale) > 1:
            yield from facts.multi_host(Severity.WARNING, "Nova shows no move")
            return
        gone = {uuid for root in stale for uuid in facts.hosts[root]}
        kept = {uuid: amounts for uuid, amounts in facts.holdings.items() if uuid not in gone}
        yield from _mismatch(facts, nova, server, homes[0], kept)


def _has_room(hosts: Mapping[str, Holdings], homes: Collection[str], other: Holdings) -> bool:
    """Whether what is held at home can do without ``other``. A port's bandwidth alone cannot."""
    at_home = [amounts for home in homes for amounts in hosts.get(home, {}).values()]
    if any(not _ROOM.isdisjoint(amounts) for amounts in at_home):
        return True
    return bool(at_home) and all(_ROOM.isdisjoint(amounts) for amounts in other.values())


def _judge_homeless(facts: _Facts, nova: NovaView, server: Server) -> Verdict:
    if server.offloaded:
        return facts.leak(nova, "The server is shelved and offloaded")
    held = facts.layout.describe(facts.holdings)
    detail = f"The server is {server.status} and on no host, yet it holds {held}"
    where, remedy = facts.first(facts.hosts or facts.holdings), openstack("server show", facts.uuid)
    return facts.finding(Kind.ALLOCATION_MISMATCH, Severity.WARNING, where, detail, remedy)


def _missing(facts: _Facts, server: Server, homes: list[str]) -> Finding:
    name = server.node or server.host or ""
    return Finding(
        Kind.MISSING_ALLOCATION,
        Severity.ERROR,
        facts.layout.name_of(homes[0]) if homes else name,
        homes[0] if homes else None,
        f"The server is {server.status} on {name} but holds nothing there, "
        "so the host can be overbooked",
        heal(facts.uuid, replacing=bool(facts.holdings)),
        facts.uuid,
        concerns=frozenset(facts.holdings),
    )


def _misplaced(facts: _Facts, server: Server, homes: list[str]) -> Finding:
    wrong = [root for root in facts.hosts if root not in homes]
    source, providers = facts.first(wrong or facts.holdings), facts.layout.providers
    if wrong and len(facts.hosts) == 1:
        route = ("--from", providers[source], "--to", providers[homes[0]])
        remedy = openstack("resource provider allocation move", facts.uuid, *route)
    else:
        remedy = heal(facts.uuid, replacing=True)
    held = facts.layout.describe(facts.holdings)
    detail = f"The server is {server.status} on {server.node}, but it holds {held}"
    found = facts.finding(Kind.MISPLACED_ALLOCATION, Severity.ERROR, source, detail, remedy)
    return dataclasses.replace(found, concerns=found.concerns.union(homes))


def _stale_share(facts: _Facts, server: Server, root: str) -> Finding:
    shares = facts.hosts[root]
    held = facts.layout.describe(shares)
    detail = f"The server is {server.status} on {server.node}, but it also holds {held}"
    where = [word for uuid in shares for word in ("--provider", facts.layout.providers[uuid])]
    remedy = openstack("resource provider allocation unset", facts.uuid, *where)
    return dataclasses.replace(
        facts.finding(Kind.STALE_SHARE, Severity.WARNING, root, detail, remedy),
        concerns=frozenset(shares),
        releases=frozenset(shares),
        obstacle="it is younger than --min-age" if facts.is_young else None,
    )


def _mismatch(
    facts: _Facts, nova: NovaView, server: Server, home: str, kept: Holdings
) -> Iterator[Finding]:
    hypervisor, consumer = nova.hypervisor_of(server), facts.case.consumer
    bare_metal = hypervisor is not None and hypervisor.bare_metal
    sentences = []
    if server.flavor and (faults := list(amount_faults(server, kept, bare_metal=bare_metal))):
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
    if sentences:
        detail, remedy = ". ".join(sentences), heal(facts.uuid, replacing=True)
        found = facts.finding(Kind.ALLOCATION_MISMATCH, Severity.WARNING, home, detail, remedy)
        yield dataclasses.replace(found, concerns=frozenset(kept))
