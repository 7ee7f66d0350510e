"""The commands that findings give as their remedies."""

from collections.abc import Sequence

from osc_placement.api import Provider
from osc_placement.audit import DEFAULT_MIN_AGE
from osc_placement.audit.evidence import Rules
from osc_placement.model.remedy import DISCOVER_HOSTS, Remedy, openstack, ours


def baremetal(rules: Rules, command: str, *words: str) -> Remedy:
    """With the credentials that Ironic was read with."""
    flags = ["--os-cloud", rules.baremetal_cloud] if rules.baremetal_cloud else []
    if flags and rules.baremetal_region:
        flags += ["--os-region-name", rules.baremetal_region]
    return Remedy(argv=("openstack", *flags, "baremetal", "node", *command.split(), *words))


def show_claim(consumer: str) -> Remedy:
    return ours("resource provider allocation show", consumer)


def list_claims(provider: Provider) -> Remedy:
    return ours("resource provider allocation list --long --in-tree", provider)


def fix_claim(rules: Rules, consumer: str, place: Provider, dead: Sequence[Provider]) -> Remedy:
    """The repair of one consumer, so that the remedy has the proof and the undo file of --fix.

    A line that names ``dead`` hosts asks first, since their names stand in for the proof.
    """
    where: Sequence[str | Provider] = dead or ["--yes", "--in-tree", place]
    return fix(rules, "--consumer", consumer, *where)


def fix(rules: Rules, *words: str | Provider) -> Remedy:
    options = _min_age_option(rules)
    options += [f"--baremetal-cloud={rules.baremetal_cloud}"] if rules.baremetal_cloud else []
    return ours("audit --fix", *words, *options)


def heal_ports(rules: Rules, server: str) -> Remedy:
    return ours("audit --heal --consumer", server, *_min_age_option(rules))


def _min_age_option(rules: Rules) -> list[str]:
    return [f"--min-age={rules.min_age}"] if rules.min_age != DEFAULT_MIN_AGE else []


def heal(server: str, *, replacing: bool) -> Remedy:
    """Has Nova write a server's allocation, from its flavor and its host."""
    argv = ("nova-manage", "placement", "heal_allocations", "--instance", server)
    return Remedy(argv=(*argv, "--force") if replacing else argv)


def discover_hosts() -> Remedy:
    return Remedy(argv=DISCOVER_HOSTS)


def check_compute(host: str | None = None) -> Remedy:
    """For what nova-compute puts right by itself, if it runs."""
    only = [f"--host={host}"] if host else []
    return openstack("compute service list --service nova-compute", *only)
