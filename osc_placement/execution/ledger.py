"""The record of one run: each move's result, and the telling of each change to it."""

from collections.abc import Iterable

from osc_placement.execution import changes
from osc_placement.execution.controls import Agenda
from osc_placement.execution.tracking import Ending
from osc_placement.execution.transfers import Event, HostLabel, Listener, MoveResult, Transfer
from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import counted
from osc_placement.model.records import Server
from osc_placement.model.topology import Claim

_UNSENT = "The request may not have reached Nova."


class Ledger:
    """The moves by their servers' UUIDs, in the order in which they were first planned."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.transfers: dict[str, Transfer] = {}
        self.events_told = 0

    def tell(self, event: Event | str) -> None:
        self.events_told += 1
        event = Event(event) if isinstance(event, str) else event
        self._listener(event, self.transfers.values())

    def enter_first_plan(self, agenda: Agenda) -> None:
        self.transfers.update(_transfers_of(agenda))

    def enter_new_plan(self, agenda: Agenda, title: str) -> None:
        """Its moves take the place of those that have not started."""
        old, new = dict(self.transfers), _transfers_of(agenda)
        self.transfers.update(new)
        diverted = sum(uuid in old and old[uuid].to != one.to for uuid, one in new.items())
        counts = [f"{counted(len(new), 'move')} to make"]
        if diverted:
            counts.append(f"{diverted} to another host than before")
        if other_zone := sum(one.changes_zone for one in new.values()):
            counts.append(f"{other_zone} to another zone")
        self.tell(f"{title}: {', '.join(counts)}.")
        for uuid, transfer in new.items():
            if news := changes.news_of(old.get(uuid), transfer):
                self.tell(news)
        dropped = (one for uuid, one in old.items() if uuid not in new)
        self._note_dropped(dropped, agenda)

    def _note_dropped(self, transfers: Iterable[Transfer], agenda: Agenda) -> None:
        fleet = agenda.fleet
        for transfer in transfers:
            if transfer.result is not MoveResult.NOT_STARTED:
                continue
            server = fleet.context.server(transfer.server.uuid)
            if why := changes.why_skipped(transfer, server, fleet):
                self.skip(transfer, why)
            elif reason := agenda.stuck.get(transfer.server.uuid):
                self._note_stuck(transfer, f"It is stuck now. {reason}")
            elif agenda.is_busy(transfer.server.uuid):
                transfer.detail = "It was busy when the last plan was made."
            else:
                self.skip(transfer, "The new plan does not need its move.")

    def _note_stuck(self, transfer: Transfer, detail: str) -> None:
        if transfer.detail != detail:
            transfer.detail = detail
            self.tell(f"{transfer.server.label} has lost its move. {detail}")

    def begin(self, transfer: Transfer) -> None:
        """Before the request is sent, so that Ctrl-C cannot hide a move."""
        self.transfers[transfer.server.uuid] = transfer
        transfer.result = MoveResult.RUNNING
        transfer.detail = "" if transfer.is_adopted else _UNSENT

    def put_back(self, transfer: Transfer, why: str) -> None:
        transfer.result, transfer.detail = MoveResult.NOT_STARTED, why

    def skip(self, transfer: Transfer, why: str) -> None:
        transfer.result, transfer.detail = MoveResult.SKIPPED, why
        self.tell(f"{transfer.server.label} is skipped. {why}")

    def fail(self, transfer: Transfer, reason: str) -> None:
        transfer.result, transfer.detail = MoveResult.FAILED, reason
        self.tell(f"The move of {transfer.server.label} failed. {reason}")

    def give_up_on(self, server: Server, reason: str) -> None:
        """For a server that may have no move yet."""
        if transfer := self.transfers.get(server.uuid):
            self.fail(transfer, reason)
        else:
            self.tell(f"{server.label} cannot be moved. {reason}")

    def note_where(self, transfer: Transfer, server: Server, fleet: Fleet) -> None:
        """A move can fail after its server has left."""
        if server.host != transfer.origin.service:
            transfer.to = HostLabel.of_server(server, fleet)

    def arrive(self, transfer: Transfer, ending: Ending, fleet: Fleet) -> None:
        server, migration = ending.server, ending.migration
        assert server and migration
        if migration.dest_node and migration.dest_node != server.node:
            landed = HostLabel.of_node(migration.dest_node, fleet)
        else:
            landed = HostLabel.of_server(server, fleet)
            transfer.claim = _without_old_share(ending.claim, transfer.origin, fleet)
        transfer.detail = changes.remarks_on_arrival(transfer, migration, server, landed)
        transfer.to, transfer.result = landed, MoveResult.MOVED
        self.tell(f"{server.label} has moved to {landed.name}. {transfer.detail}".rstrip())

    def lose(self, transfer: Transfer, ending: Ending) -> None:
        why = "It was deleted while it moved."
        if ending.migration:
            why += (
                " Nova has not freed the claim of its migration. "
                f"'placement audit --consumer {ending.migration.uuid} --min-age 0' tells more."
            )
        self.skip(transfer, why)


def _transfers_of(agenda: Agenda) -> dict[str, Transfer]:
    transfers = (Transfer.planned(move, agenda.fleet) for move in agenda.moves)
    return {transfer.server.uuid: transfer for transfer in transfers}


def _without_old_share(claim: Claim, origin: HostLabel, fleet: Fleet) -> Claim:
    """An evacuated server keeps one. A plan's claims do not show it either."""
    old_tree = fleet.topology.trees.get(origin.root or "", ())
    return {uuid: amounts for uuid, amounts in claim.items() if uuid not in old_tree}
