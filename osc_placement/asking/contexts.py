"""Chooses where the other services' side comes from, a file or the services, and Nova's options."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from osc_placement.api import InvalidInput
from osc_placement.model.phrases import refusal
from osc_placement.services import endpoints

if TYPE_CHECKING:
    from osc_placement.model.context import Context, Records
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


def live(manager: endpoints.Login) -> "Context":
    from osc_placement.services.live_context import LiveContext

    return LiveContext(
        functools.partial(endpoints.peer_transport, manager),
        functools.partial(endpoints.placement_region, manager),
    )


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
