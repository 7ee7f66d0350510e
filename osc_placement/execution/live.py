"""The ``Controls`` of a real cloud."""

from collections.abc import Sequence

from osc_placement.api import Forbidden
from osc_placement.execution import destination_check, disabling, nova_writes
from osc_placement.execution.controls import Agenda, Look, Remaining
from osc_placement.execution.remaining import read_remaining
from osc_placement.execution.transfers import Event
from osc_placement.model.context import Context
from osc_placement.model.failures import ServiceFailed
from osc_placement.model.host import Host
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Words
from osc_placement.model.records import Migration, Server
from osc_placement.model.topology import Claim
from osc_placement.planning.plans import PlannedMove
from osc_placement.services import actions, servers
from osc_placement.services.hypervisors import find_hypervisor
from osc_placement.services.live_context import LiveContext
from osc_placement.sources.live import LiveSource
from osc_placement.sources.parallel import Runner

# What Nova calls the actions of each way.
_ACTIONS = {
    Way.LIVE: ("live-migration",),
    Way.COLD: ("migrate", "confirmResize"),
    Way.EVACUATE: ("evacuate",),
}


class LiveControls:
    """Reaches the cloud of one source. It keeps nothing of what it reads."""

    def __init__(self, source: LiveSource, user: str | None) -> None:
        assert isinstance(source.context, LiveContext)
        source.context.require("--execute", Context.hypervisors)
        self.user = user
        self._api = source.api
        self._context = source.context.afresh()
        self._settings, self._parallel = source.settings, source.runner.parallel
        self._topology = source.topology
        # That version also shows who started a migration, which came in 2.80.
        self._nova = self._context.nova_up_to(actions.WITH_EVENT_DETAILS)

    def fresh_source(self) -> LiveSource:
        # It shows no progress, since the run shows its own.
        runner = Runner(self._parallel)
        return LiveSource(self._api, runner, self._context.afresh(), lambda: self._settings)

    def disable(self, host: str, reason: str) -> Event:
        return disabling.disable(self._nova, host, reason)

    def is_down(self, root: str) -> bool:
        hypervisor = find_hypervisor(self._nova, root)
        return hypervisor is None or not hypervisor.up

    def is_disabled(self, host: str) -> bool:
        return disabling.service_of(self._nova, host).is_disabled

    def remaining(self, hosts: Sequence[Host]) -> Sequence[Remaining]:
        return read_remaining(hosts, self.fresh_source(), self._nova)

    def look(self, server: str) -> Look:
        migrations = servers.latest_migrations(self._nova, server)
        # The server comes last: a move that begins now shows as its task.
        found = servers.find_server(self._nova, server)
        if found is None or found.deleted:
            return Look(None, migrations)
        if found.unreachable:
            raise ServiceFailed(f"Nova failed: the cell of server {server} is down")
        active = next((migration for migration in migrations if migration.active), None)
        is_moving = active is not None and self._shows_signs(found, active)
        return Look(found, migrations, active if is_moving else None)

    def _shows_signs(self, server: Server, migration: Migration) -> bool:
        """An evacuation ends the server's task some time before it records the new host."""
        if not server.at_rest:
            return True
        claim = self.claim_of(server.uuid)
        on_known_providers = {uuid: claim[uuid] for uuid in claim.keys() & self._topology.keys()}
        if len(self._topology.hosts_of(on_known_providers)) > 1:
            return True
        return bool(migration.uuid and self.claim_of(migration.uuid))

    def claim_of(self, consumer: str) -> Claim:
        return self._api.allocations.verbatim.get(consumer).allocations

    def objection(self, move: PlannedMove, agenda: Agenda) -> Words | None:
        return destination_check.objection(move, agenda, self.fresh_source(), self._nova)

    def failure_reason(self, server: str, way: Way) -> Words | None:
        try:
            action = actions.newest_action(self._nova, server, _ACTIONS[way])
        except Forbidden:
            return "Nova hides its reason from these credentials."
        if action is None:
            return None
        places_by_message: dict[str, list[str]] = {}
        for step in action.failed_steps:
            place = f"{step.name} on {step.host}" if step.host else step.name
            places_by_message.setdefault(_trimmed(step.message or "It failed"), []).append(place)
        fault = actions.fault_of(self._nova, server)
        if fault and fault.created and action.started and fault.created >= action.started:
            places_by_message.setdefault(_trimmed(fault.message), ["the server's fault"])
        if not places_by_message:
            return None
        sentences = [
            f"{message} ({', '.join(dict.fromkeys(places))})."
            for message, places in places_by_message.items()
        ]
        return " ".join([*sentences, f"The request was {action.request_id}."])

    def start(self, server: str, way: Way, host: str | None) -> None:
        nova_writes.start_move(self._nova, server, way, host)

    def confirm(self, server: str) -> None:
        nova_writes.confirm_cold_migration(self._nova, server)


def _trimmed(message: str) -> str:
    return " ".join(message.split()).rstrip(".")
