"""Waits for servers that are busy with something other than a move of the run."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

from osc_placement.execution.controls import Clock, Controls, Look
from osc_placement.execution.tracking import poll_interval
from osc_placement.model.records import Server


@dataclass
class _Wait:
    """The wait for one server."""

    server: Server
    began: float
    due: float


class BusyServers:
    """Each is waited for until Nova has done with it, or for ``timeout`` seconds."""

    def __init__(self, controls: Controls, clock: Clock, timeout: float) -> None:
        self._controls, self._clock, self._timeout = controls, clock, timeout
        self._waits: dict[str, _Wait] = {}

    @property
    def uuids(self) -> Set[str]:
        return self._waits.keys()

    @property
    def next_looks(self) -> list[float]:
        return [wait.due for wait in self._waits.values()]

    def add(self, server: Server) -> None:
        now = self._clock.monotonic()
        self._waits.setdefault(server.uuid, _Wait(server, began=now, due=now + poll_interval(0)))

    def keep_only(self, uuids: Set[str]) -> None:
        self._waits = {uuid: wait for uuid, wait in self._waits.items() if uuid in uuids}

    def ended_waits(self) -> Iterator[tuple[Server, Look]]:
        """Look at each whose turn it is. One that is still busy in its look has timed out."""
        for uuid, wait in list(self._waits.items()):
            if wait.due > self._clock.monotonic():
                continue
            look, now = self._controls.look(uuid), self._clock.monotonic()
            wait.due = now + poll_interval(now - wait.began)
            if not look.is_busy or now - wait.began >= self._timeout:
                del self._waits[uuid]
                yield wait.server, look

    def wait_for_all(self) -> bool:
        """False if one has timed out."""
        looks: list[Look] = []
        while self._waits:
            self._clock.sleep(max(0.0, min(self.next_looks) - self._clock.monotonic()))
            looks += [look for _, look in self.ended_waits()]
        return not any(look.is_busy for look in looks)


def why_waiting(server: Server) -> str:
    return f"Waiting for {server.label}, which Nova shows as {server.task or server.status}."
