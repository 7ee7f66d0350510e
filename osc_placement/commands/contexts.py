"""Chooses where the other services' side comes from, a file or the services, and Nova's options."""

import functools
import os
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from osc_placement.api import InvalidInput
from osc_placement.model.phrases import refusal
from osc_placement.services import endpoints

if TYPE_CHECKING:
    from osc_placement.model.context import Context, Records
    from osc_placement.model.settings import Settings
    from osc_placement.snapshots.document import Document

VARIABLE = "PLACEMENT_CONTEXT"
CONF_VARIABLE = "PLACEMENT_NOVA_CONF"


def file_in_use(args: Namespace) -> str | None:
    """A snapshot brings its own context, and a script must be made for the real cloud."""
    if (named := getattr(args, "context_file", None)) is not None:
        return str(named)
    if getattr(args, "snapshot", None) is not None or getattr(args, "script", False):
        return None
    return os.environ.get(VARIABLE) or None


def from_file(name: str, on_use: Callable[[], None]) -> "Context":
    """It is read when it is first used."""
    from osc_placement.model.context import Context

    def load() -> "Records":
        from osc_placement.snapshots.document import read_document
        from osc_placement.snapshots.text import FileText

        document = read_document(FileText.of_file(name))
        if document.context is None:
            raise InvalidInput(f"{name} has no context; 'placement snapshot --context' stores one.")
        on_use()
        return of_snapshot(document).records

    return Context(load)


def of_snapshot(document: "Document") -> "Context":
    from osc_placement.snapshots.context import context_of

    return context_of(document)


def live(manager: endpoints.Login) -> "Context":
    from osc_placement.services.live_context import LiveContext

    return LiveContext(functools.partial(endpoints.peer_transport, manager))


def read_settings(args: Namespace) -> "Settings":
    """Nova's options, from the files of --nova-conf or of the variable."""
    from osc_placement.model.settings import Settings
    from osc_placement.scheduler import nova_conf

    paths = getattr(args, "nova_conf", [])
    if "" in paths:
        raise refusal("--nova-conf", "", "it is empty")
    if "nova_conf" in args and not paths and os.environ.get(CONF_VARIABLE):
        paths = [os.environ[CONF_VARIABLE]]
    return nova_conf.read_settings(*paths) if paths else Settings()
