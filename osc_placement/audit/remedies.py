"""Command lines for an operator to paste."""

import shlex
from collections.abc import Sequence

from osc_placement.api import Provider
from osc_placement.audit import DEFAULT_MIN_AGE
from osc_placement.audit.evidence import Rules
from osc_placement.model.phrases import argument_for


def openstack(command: str, *words: str | Provider) -> str:
    """``command`` is ours, while ``words`` may be anyone's text."""
    arguments = (argument_for(word) if isinstance(word, Provider) else word for word in words)
    return f"openstack {command} {shlex.join(arguments)}".rstrip()


def baremetal(rules: Rules, command: str, *words: str) -> str:
    """With the credentials that Ironic was read with."""
    flags = ["--os-cloud", rules.baremetal_cloud] if rules.baremetal_cloud else []
    if flags and rules.baremetal_region:
        flags += ["--os-region-name", rules.baremetal_region]
    return openstack(f"{shlex.join(flags)} baremetal node {command}".lstrip(), *words)


def show_claim(consumer: str) -> str:
    return openstack("resource provider allocation show", consumer)


def list_claims(provider: Provider) -> str:
    return openstack("resource provider allocation list --long --in-tree", provider)


def fix_claim(rules: Rules, consumer: str, place: Provider, dead: Sequence[Provider]) -> str:
    """The repair of one consumer, so that the remedy has the proof and the undo file of --fix.

    A line that names ``dead`` hosts asks first, since their names stand in for the proof.
    """
    where: Sequence[str | Provider] = dead or ["--yes", "--in-tree", place]
    return _fix(rules, "--consumer", consumer, *where)


def fix_host(rules: Rules, root: Provider) -> str:
    return _fix(rules, root)


def _fix(rules: Rules, *words: str | Provider) -> str:
    options = [f"--min-age={rules.min_age}"] if rules.min_age != DEFAULT_MIN_AGE else []
    options += [f"--baremetal-cloud={rules.baremetal_cloud}"] if rules.baremetal_cloud else []
    return openstack("placement audit --fix", *words, *options)


def heal(server: str, *, replacing: bool) -> str:
    """Has Nova write a server's allocation, from its flavor and its host."""
    force = ["--force"] if replacing else []
    return shlex.join(
        ["nova-manage", "placement", "heal_allocations", "--instance", server, *force]
    )


def check_compute(host: str | None = None) -> str:
    """For what nova-compute puts right by itself, if it runs."""
    only = [f"--host={host}"] if host else []
    return openstack("compute service list --service nova-compute", *only)
