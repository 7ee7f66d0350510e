"""Finds Nova's migrations by their own UUIDs and by their servers'."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from osc_placement.model.records import Migration, Server


class MigrationIndex:
    """Nova's list of migrations, which has the newest first."""

    def __init__(self, history: Iterable[Migration]) -> None:
        #: Of two records with one UUID, the active one counts.
        self.by_uuid: dict[str, Migration] = {}
        self._by_server: dict[str, list[Migration]] = defaultdict(list)
        for move in history:
            self._by_server[move.server].append(move)
            twin = self.by_uuid.get(move.uuid or "")
            if move.uuid and (twin is None or move.active or not twin.active):
                self.by_uuid[move.uuid] = move

    def of(self, server: str) -> Sequence[Migration]:
        return self._by_server.get(server, ())

    def active_of(self, server: str) -> list[Migration]:
        return [move for move in self.of(server) if move.active]


def contradicting_move(server: Server, history: Iterable[Migration]) -> Migration | None:
    """A move that took the server to another node than its record has, and that nothing undid.

    ``history`` has its migrations, the newest first. An unshelving leaves none, so this alone
    does not prove the record wrong.
    """
    for move in history:
        if move.active or not server.node or move.dest_node == server.node:
            return None
        if move.succeeded:
            return move if move.dest_node else None
    return None
