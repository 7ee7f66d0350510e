"""Brings an earlier list of Nova's servers and migrations up to date, in a few requests."""

import datetime
import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from osc_placement.model.records import Migration, Server
from osc_placement.services import hypervisors, servers
from osc_placement.services.nova import Nova

# Nova stamps a change by the clock of whichever of its machines makes it, and commits it later.
_OVERLAP = datetime.timedelta(minutes=5)
# These may hold no claim. So once one is deleted and archived, nothing else would show it gone.
_WITHOUT_A_HOST = ("BUILD", "ERROR", "SHELVED_OFFLOADED")
_DELETED = ("DELETED", "SOFT_DELETED")


@dataclass(frozen=True, kw_only=True)
class ServerList:
    """Every server and migration that one Nova had."""

    #: Nova's endpoint and release, which decide what a list shows.
    origin: str
    #: Nova's time just before the first request.
    listed_at: datetime.datetime
    servers: Collection[Server]
    migrations: Sequence[Migration] | None


def updated_servers(nova: Nova, earlier: ServerList) -> list[Server]:
    """One that was deleted and archived since is still among them, if it had a host.

    The caller finds that out from its claim.
    """
    relisted = (*_WITHOUT_A_HOST, *_DELETED)
    found = {one.uuid: one for one in earlier.servers if one.status not in relisted}
    for status in _WITHOUT_A_HOST:
        found |= {one.uuid: one for one in servers.with_status(nova, status)}
    found |= {one.uuid: one for one in servers.changed_since(nova, earlier.listed_at - _OVERLAP)}
    listed = [one for one in found.values() if one.status not in _DELETED]
    listed += servers.soft_deleted(nova)
    # Those lists skip a cell that is down, whose changes the next run would not ask for again.
    hypervisors.insist_on_every_cell(nova)
    return listed


def updated_migrations(
    nova: Nova, earlier: ServerList, existing_servers: Collection[str]
) -> list[Migration]:
    """Nova removes a server's migrations with it, and no list shows that."""
    since = earlier.listed_at - _OVERLAP

    def is_recent(migration: Migration) -> bool:
        return migration.changed is None or migration.changed >= since

    # A migration that has never been updated is in no list of changes. The newest come first.
    new = list(itertools.takewhile(is_recent, servers.list_migrations(nova)))
    changed = servers.list_migrations(nova, **servers.changes_filter(since))
    latest = merged(new, list(changed))
    kept = [move for move in earlier.migrations or () if move.server in existing_servers]
    return merged(kept, latest)


def merged(older: Sequence[Migration], newer: Sequence[Migration]) -> list[Migration]:
    """As ``newer`` has them, and in Nova's order: the new ones first, the others in their place."""
    known, news = _by_uuid(older), _by_uuid(newer)
    order = [*(key for key in news if key not in known), *known]
    return [move for key in order for move in news.get(key) or known[key]]


def _by_uuid(moves: Sequence[Migration]) -> dict[str | Migration, list[Migration]]:
    """A move between cells has two records with one UUID. A very old record has no UUID."""
    records: dict[str | Migration, list[Migration]] = {}
    for move in dict.fromkeys(moves):
        records.setdefault(move.uuid or move, []).append(move)
    return records
