"""A close look at one consumer, for which Nova's lists are not good enough."""

import contextlib
import dataclasses
from collections.abc import Iterator

from osc_placement.api import Client, Consumer, PlacementError
from osc_placement.audit.evidence import Case, NovaView, active_among
from osc_placement.model.ownership import is_foreign
from osc_placement.model.records import Migration
from osc_placement.services.hypervisors import find_hypervisor
from osc_placement.services.nova import Nova
from osc_placement.services.servers import find_server, list_migrations, was_deleted


class NovaFailed(PlacementError):
    """An error from Nova, told apart from those of the requests to Placement around it."""


@contextlib.contextmanager
def asking_nova() -> Iterator[None]:
    try:
        yield
    except PlacementError as error:
        raise NovaFailed(str(error)) from error


class Examiner:
    """Checks one suspect: it reads the consumer, then Nova, then the consumer again.

    Nova records a build or a move before it claims for it. So if the consumer is the same both
    times, whatever it holds was claimed for something that Nova showed in between.
    """

    def __init__(self, api: Client, nova: Nova, view: NovaView) -> None:
        self._api, self._nova, self._view = api, nova, view
        self._migrations_by_host: dict[str | None, dict[str | None, Migration]] = {}

    def examine(self, uuid: str) -> Case:
        routes = self._api.allocations.verbatim
        consumer = routes.get(uuid)
        if is_foreign(consumer):
            return Case(consumer)
        with asking_nova():
            case = self._ask_nova(consumer)
        if case.migration and case.server:
            holds = self._api.allocations.find(case.server.uuid).allocations
            case = dataclasses.replace(case, server_holds=holds)
        # The later read tells the age: a consumer that claims anew repeats its generations.
        again = routes.get(uuid)
        return dataclasses.replace(case, consumer=again, steady=case.steady and again == consumer)

    def _ask_nova(self, consumer: Consumer) -> Case:
        uuid, view = consumer.uuid.lower(), self._view
        migration = view.migrations.get(uuid)
        if not (migration or uuid in view.servers or find_server(self._nova, uuid)):
            migration = self._find_migration(consumer)
            if migration is None:
                return Case(consumer, was_deleted=was_deleted(self._nova, uuid))
        subject = migration.server if migration else uuid
        listed = list_migrations(self._nova, instance_uuid=subject)
        history = [found for found in listed if found.server == subject]
        # The server comes last: a move that begins now shows as its task.
        server = find_server(self._nova, subject)
        if server is None and not view.is_admin:
            server = view.servers.get(subject)
        if migration:
            migration = next((found for found in history if found.uuid == uuid), migration)
        # A server that went a moment ago is still being cleaned up after.
        vanished = server is None and (migration is None or subject in view.servers)
        return Case(
            consumer, server, migration, active_among(history), steady=not vanished, history=history
        )

    def _find_migration(self, consumer: Consumer) -> Migration | None:
        """Looks among those of each of its hosts, since no route finds one by its UUID."""
        for root in filter(self._view.may_own, self._view.topology.hosts_of(consumer.allocations)):
            hypervisor = self._view.managed.get(root)
            host = hypervisor.host if hypervisor else None
            if host not in self._migrations_by_host:
                found = list_migrations(self._nova, **({"host": host} if host else {}))
                migrations = {migration.uuid: migration for migration in found}
                # That list is silent about a cell that is down, whereas this request fails.
                find_hypervisor(self._nova, hypervisor.uuid if hypervisor else root)
                self._migrations_by_host[host] = migrations
            if migration := self._migrations_by_host[host].get(consumer.uuid.lower()):
                return migration
        return None
