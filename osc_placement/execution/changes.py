"""Says how the cloud, or a new plan, differs from the plan before."""

from osc_placement.execution.transfers import NOUNS, HostLabel, MoveResult, Transfer
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Way, is_cold_restart
from osc_placement.model.records import Migration, Server


def why_skipped(transfer: Transfer, server: Server | None, fleet: Fleet) -> str | None:
    """Why the move is no longer needed. ``server`` is as it is now, or None if it is deleted."""
    if server is None or server.deleted:
        return "It was deleted."
    if (server.host, server.node) == (transfer.server.host, transfer.server.node):
        return None
    if server.offloaded:
        return "It was shelved."
    where = HostLabel.of_server(server, fleet).name
    if server.awaits_confirmation:
        return f"Somebody else has moved it to {where}, and has yet to confirm that."
    return f"Somebody else has moved it to {where}."


def change_of(planned: Server, now: Server) -> str | None:
    """What might give the server another way to move, or another request."""
    if now.status != planned.status:
        return f"{now.label} was {planned.status}, and is {now.status} now."
    if now.task != planned.task:
        return f"The task of {now.label} is {now.task or 'over'} now."
    if now.flavor != planned.flavor or now.image != planned.image:
        return f"{now.label} has another flavor or image now."
    return None


def news_of(old: Transfer | None, new: Transfer) -> str | None:
    """For a move of a new plan. Another destination alone is told when the move starts."""
    warning = " That restarts it." if is_cold_restart(new.way, new.server) else ""
    if old is None or old.result is MoveResult.SKIPPED:
        return f"{new.server.label} on {new.origin.name} is now part of the plan.{warning}"
    if old.way is not new.way:
        return f"{new.server.label} now leaves by {NOUNS[new.way]}.{warning}"
    return None


def remarks_on_arrival(
    transfer: Transfer, migration: Migration, server: Server, landed: HostLabel
) -> str:
    """What is not as the plan said. It is empty if all is."""
    remarks, before = [], transfer.server
    if transfer.is_forecast and transfer.to and landed.name != transfer.to.name:
        remarks.append(f"Nova picked {landed.name}, where the plan had {transfer.to.name}.")
    if migration.source_host != transfer.origin.service:
        remarks.append(f"Somebody else had just moved it to {migration.source_host}.")
    if migration.dest_node not in (None, server.node):
        remarks.append("Somebody else has moved or shelved it since.")
    elif before.at_rest and server.at_rest and server.status != before.status:
        remarks.append(f"It was {before.status}, and is {server.status} now.")
    return " ".join(remarks)


def whereabouts(transfer: Transfer, server: Server, fleet: Fleet) -> str:
    """Where a failed move has left its server, and in which status."""
    still = "still " if server.host == transfer.origin.service else ""
    return f"It is {server.status}, and {still}on {HostLabel.of_server(server, fleet).name}."


def is_unharmed(transfer: Transfer, server: Server) -> bool:
    """Whether a second try, after a failed move, would leave the server in its planned state."""
    if server.host != transfer.origin.service or not server.at_rest:
        return False
    if transfer.is_adopted:
        return server.status != "ERROR"
    # A refused evacuation leaves its server in ERROR, and the next one then starts it.
    if transfer.way is Way.EVACUATE and transfer.server.status != "SHUTOFF":
        return True
    return server.status == transfer.server.status
