"""Command lines for an operator to paste."""

import re
import shlex

from osc_placement.api import Provider
from osc_placement.api.identifiers import as_uuid

# A word that neither a shell, an option parser nor a terminal makes anything of.
_PLAIN = re.compile(r"\w[\w.:@+-]*", re.ASCII)


def openstack(command: str, *words: str | Provider) -> str:
    """``command`` is ours, while ``words`` may be anyone's text."""
    arguments = (_reference(word) if isinstance(word, Provider) else word for word in words)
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


def _reference(provider: Provider) -> str:
    # A name that looks like a UUID would be taken for another provider's.
    by_name = _PLAIN.fullmatch(provider.name) and not as_uuid(provider.name)
    return provider.name if by_name else provider.uuid
