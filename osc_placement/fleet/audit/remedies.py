"""Command lines for an operator to paste."""

import shlex

from osc_placement.api import Provider
from osc_placement.fleet.phrases import argument_for


def openstack(command: str, *words: str | Provider) -> str:
    """``command`` is ours, while ``words`` may be anyone's text."""
    arguments = (argument_for(word) if isinstance(word, Provider) else word for word in words)
    return f"openstack {command} {shlex.join(arguments)}".rstrip()


def heal(server: str, *, replacing: bool) -> str:
    """Has Nova write a server's allocation anew, from its flavor and its host."""
    force = ["--force"] if replacing else []
    return shlex.join(
        ["nova-manage", "placement", "heal_allocations", "--instance", server, *force]
    )


def check_compute(host: str | None = None) -> str:
    """For what nova-compute puts right by itself, if it runs."""
    only = [f"--host={host}"] if host else []
    return openstack("compute service list --service nova-compute", *only)
