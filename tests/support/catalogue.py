"""The installed commands, and their parsers as they are without credentials."""

import configparser
import importlib.metadata
import types
from pathlib import Path

ROOT = Path(__file__).parents[2]
GROUP = "openstack.placement.v1"


def declared_entry_points():
    table = configparser.ConfigParser()
    table.read(ROOT / "setup.cfg-entrypoints")
    return {group: dict(table[group]) for group in table.sections()}


def command_classes():
    """By the words that ``openstack`` takes."""
    points = importlib.metadata.distribution("osc-placement").entry_points.select(group=GROUP)
    return {point.name.replace("_", " "): point.load() for point in sorted(points)}


def make_command(command_class):
    return command_class(types.SimpleNamespace(NAME="openstack"), None)
