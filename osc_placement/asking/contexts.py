"""Chooses where the other services' side comes from, a file or the services, and Nova's options."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from osc_placement.api import InvalidInput
from osc_placement.asking import database_urls
from osc_placement.asking.database_urls import DatabaseUrl
from osc_placement.imports import missing_package
from osc_placement.model.phrases import refusal
from osc_placement.services import endpoints

if TYPE_CHECKING:
    from osc_placement.model.context import Context, Database, Records
    from osc_placement.model.settings import Settings

VARIABLE = "PLACEMENT_CONTEXT"
CONF_VARIABLE = "PLACEMENT_NOVA_CONF"


def file_of_variable() -> str | None:
    return os.environ.get(VARIABLE) or None


def from_file(name: str, on_use: Callable[[], None]) -> "Context":
    """It is read when it is first used."""
    from osc_placement.model.context import Context

    def load() -> "Records":
        from osc_placement.snapshots.context import context_of
        from osc_placement.snapshots.document import read_document
        from osc_placement.snapshots.text import FileText

        document = read_document(FileText.of_file(name))
        if document.context is None:
            raise InvalidInput(f"{name} has no context; 'placement snapshot --context' stores one.")
        on_use()
        return context_of(document).records

    return Context(load)


def live(manager: endpoints.Login, database: "Database | None" = None) -> "Context":
    from osc_placement.services.live_context import LiveContext

    return LiveContext(
        functools.partial(endpoints.peer_transport, manager),
        functools.partial(endpoints.placement_region, manager),
        database,
    )


def open_database(given: Sequence[DatabaseUrl]) -> "Database | None":
    """These, or else those of the variable. It does not connect yet."""
    origin = "--nova-db"
    if not given and (text := os.environ.get(database_urls.VARIABLE, "").strip()):
        given, origin = [DatabaseUrl(text)], f"${database_urls.VARIABLE}"
    if not given:
        return None
    if not all(url.text.strip() for url in given):
        raise refusal(origin, "", "it is empty")
    try:
        from osc_placement.services.nova_db.database import CellDatabases
    except ModuleNotFoundError as error:
        raise InvalidInput(missing_package(error)) from error
    return CellDatabases([text for url in given for text in url.split()], origin)


def stored_with_database(stored: "Context", given: Sequence[DatabaseUrl]) -> "Context":
    """A file's own layouts are of its moment, so the variable does not replace them."""
    has_variable = bool(os.environ.get(database_urls.VARIABLE))
    if given or (has_variable and stored.layouts is None):
        return stored.with_database(open_database(given))
    return stored


def read_settings(paths: Sequence[str], ignored_filters: Sequence[str] = ()) -> "Settings":
    """Nova's options, from these files or else from that of the variable."""
    from osc_placement.model.settings import Settings
    from osc_placement.scheduler import nova_conf

    if "" in paths:
        raise refusal("--nova-conf", "", "it is empty")
    if not paths and os.environ.get(CONF_VARIABLE):
        paths = [os.environ[CONF_VARIABLE]]
    settings = nova_conf.read_settings(*paths) if paths else Settings()
    if not ignored_filters:
        return settings
    from osc_placement.scheduler.filters.enabled import ignoring

    return ignoring(settings, ignored_filters)


def settings_reader(
    paths: Sequence[str], ignored_filters: Sequence[str]
) -> Callable[[], "Settings"]:
    """Files that were named are read now. That of the variable is read when it is first needed."""
    read = functools.cache(lambda: read_settings(paths, ignored_filters))
    if paths or ignored_filters:
        read()
    return read
