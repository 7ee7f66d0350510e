"""The values that completion offers: the cloud's providers, traits and classes, and files."""

import argparse
import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from argcomplete.completers import BaseCompleter, FilesCompleter

from osc_placement.api import Client
from osc_placement.auth.manager import Manager
from osc_placement.auth.options import COMMON_AUTH_TYPES
from osc_placement.commands.options.values import INVENTORY_FIELDS

Names = Callable[[Client], Iterable[str]]

_PATIENCE = 2.0
# Any other login may open a browser, or use up a passcode.
_QUIET_LOGINS = (*COMMON_AUTH_TYPES, "v3token", "http_basic", "none")
_FILES = ("file", "other", "undo_file", "log_file", "cacert", "cert", "key")


def _providers(api: Client) -> Iterable[str]:
    return [provider.name for provider in api.providers.list()]


def _traits(api: Client) -> Iterable[str]:
    return api.traits.list()


def _classes(api: Client) -> Iterable[str]:
    return api.resource_classes.list()


_BY_METAVAR: dict[object, Names] = {
    "<provider>": _providers,
    "<parent_provider>": _providers,
    "<class>": _classes,
    "<resource_class>": _classes,
}
# The reference calls each of these positionals <uuid> or <name>, so the command must tell.
_BY_COMMAND: dict[str, Names] = {
    "resource provider (?!allocation|create).*": _providers,
    "trait (show|delete)": _traits,
    "resource class (show|delete|set)": _classes,
}


class Offers(BaseCompleter):
    """For the arguments of one command. ``options`` hold the credentials."""

    def __init__(self, command: str, options: argparse.Namespace | None) -> None:
        self._command, self._options = command, options

    def __call__(self, *, prefix: str, action: argparse.Action, **_: Any) -> list[str]:
        metavar = str(action.metavar)
        if action.dest in _FILES:
            return list(FilesCompleter()(prefix))
        if metavar == "<trait>":
            return self._after(",!", prefix, _traits)
        if metavar.startswith("rp=") and re.search("(^|,)rp=[^,]*$", prefix):
            return self._after("=", prefix, _providers)
        if metavar.startswith("rp=") and "," not in prefix:
            return ["rp="]
        if "<field>" in metavar and ":" in prefix:
            return [f"{prefix.partition(':')[0]}:{field}=" for field in INVENTORY_FIELDS]
        if "<resource_class>" in metavar and "=" in metavar:
            return self._after(",", prefix, _classes, ending=":" if ">:<" in metavar else "=")
        names = _BY_METAVAR.get(metavar) or self._of_positional(action)
        return self._ask(names) if names else []

    def _of_positional(self, action: argparse.Action) -> Names | None:
        if action.option_strings or action.metavar not in ("<uuid>", "<name>"):
            return None
        found = (names for key, names in _BY_COMMAND.items() if re.fullmatch(key, self._command))
        return next(found, None)

    def _after(self, separators: str, prefix: str, names: Names, ending: str = "") -> list[str]:
        """Completes the last part of a value that has several."""
        start = prefix[: max(map(prefix.rfind, separators)) + 1]
        return [f"{start}{name}{ending}" for name in self._ask(names)]

    def _ask(self, names: Names) -> list[str]:
        """Nothing, where the cloud is absent, slow or refuses."""
        found: list[str] = []

        def ask(manager: Manager) -> None:
            with contextlib.suppress(Exception):
                if manager.get_configuration()["auth_type"] in _QUIET_LOGINS:
                    found.extend(names(manager.placement))

        if self._options is None:
            return []
        # So that no password is asked for.
        sys.stdin = open(os.devnull)  # noqa: SIM115
        asking = threading.Thread(target=ask, args=(Manager(self._options),), daemon=True)
        asking.start()
        asking.join(_PATIENCE)
        return sorted(name for name in found if name.isprintable())
