"""Logging at ``openstack``'s levels, with no password or token in it."""

import argparse
import logging
import re
import warnings
from collections.abc import Callable, Iterable
from typing import TextIO

from osc_placement.passwords import without_passwords

Secrets = Callable[[], Iterable[str]]

_LEVELS = (logging.ERROR, logging.WARNING, logging.INFO, logging.DEBUG)
_QUIETER = {
    "cliff": logging.ERROR,
    "iso8601": logging.ERROR,
    # It reports each auth plugin whose optional dependency is missing.
    "stevedore": logging.CRITICAL,
    # It would log the whole config, masking only the secrets that it knows by name.
    "osc_lib.cli.client_config": logging.WARNING,
}
_FILE_FORMAT = "%(asctime)s %(process)d %(levelname)s %(name)s %(message)s"
# Hiding a password like "admin" wherever that word stands would give it away.
_SHORTEST_HIDDEN = 12


def configure(options: argparse.Namespace, stderr: TextIO, secrets: Secrets) -> None:
    level = logging.DEBUG if options.debug else _LEVELS[min(options.verbose_level, 3)]
    root = logging.getLogger()
    # On the logger, not the handlers: keystoneauth parses each reply if it might be logged.
    root.setLevel(level)
    for name, least in _QUIETER.items():
        logging.getLogger(name).setLevel(max(level, least))
    if level >= logging.WARNING:
        warnings.simplefilter("ignore")

    def add(handler: logging.Handler, layout: str) -> None:
        handler.setFormatter(_Discreet(layout, secrets))
        root.addHandler(handler)

    add(logging.StreamHandler(stderr), "%(message)s")
    if options.log_file:
        add(logging.FileHandler(options.log_file), _FILE_FORMAT)


class _Discreet(logging.Formatter):
    """keystoneauth masks what it sends. This catches a secret that an error or a reply repeats."""

    def __init__(self, layout: str, secrets: Secrets) -> None:
        super().__init__(layout)
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        # Some of keystoneauth's exceptions have no text.
        text = super().format(record) or type(record.msg).__name__
        # By word, since a stray line break in a token is spelled out in the error about it.
        for word in re.split(r"\s+", " ".join(self._secrets())):
            if len(word) >= _SHORTEST_HIDDEN:
                text = text.replace(word, "***")
        return without_passwords(text)
