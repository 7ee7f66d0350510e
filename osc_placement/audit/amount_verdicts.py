"""Whether a server holds what its flavor asks for."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping

from osc_placement.audit.evidence import Holdings
from osc_placement.scheduler.flavor_request import translate
from osc_placement.services.flavors import Flavor, UnusableFlavor
from osc_placement.services.servers import Server

# An image can turn VCPU into PCPU, and a host with no dedicated set the other way round.
_CPUS = "VCPU+PCPU"
# Nothing but the flavor asks for these. Ports, images and nova.conf add other classes.
_FLAVORS_OWN = (_CPUS, "MEMORY_MB", "DISK_GB")

_Sizes = tuple[int, int, int, int, int]


def amount_faults(server: Server, holdings: Holdings, *, bare_metal: bool) -> Iterator[str]:
    """A phrase for each class that differs. None at all if the flavor cannot tell."""
    flavor = server.flavor
    if flavor is None or flavor.extra_specs is None:
        return
    sizes = flavor.vcpus, flavor.ram_mb, flavor.root_gb, flavor.ephemeral_gb, flavor.swap_mb
    allowed = _allowed(
        sizes, tuple(flavor.extra_specs.items()), server.has_image, server.has_volumes
    )
    held: dict[str, int] = {}
    for amounts in holdings.values():
        for name, amount in amounts.items():
            held[_pooled(name)] = held.get(_pooled(name), 0) + amount
    for name, choices in allowed.items():
        amount = held.get(name, 0)
        if name not in _FLAVORS_OWN:
            differs = amount < choices[0]
        else:
            # A node is claimed whole. Its flavor's sizes may date from before that was so.
            differs = amount not in choices and not (bare_metal and amount == 0)
        if differs:
            label = _cpu_label(holdings) if name == _CPUS else name
            yield f"{label} is {amount}, not {choices[0]}"


@functools.lru_cache(maxsize=4096)
def _allowed(
    sizes: _Sizes, specs: tuple[tuple[str, str], ...], has_image: bool, has_volumes: bool
) -> Mapping[str, tuple[int, ...]]:
    """The amounts that a healthy server may hold of each class, the usual one first."""
    flavor = Flavor("", *sizes, extra_specs=dict(specs))
    try:
        usual = _requested(flavor, boot_from_volume=not has_image)
        # A server may name an image and still have its root disk on a volume.
        other = _requested(flavor, boot_from_volume=True) if has_volumes else usual
    except UnusableFlavor:
        return {}
    allowed: dict[str, tuple[int, ...]] = {
        name: (usual[name], other[name]) for name in (*_FLAVORS_OWN, *usual)
    }
    if ("hw:emulator_threads_policy", "isolate") in specs:
        # The emulator has a CPU of its own only where the others are dedicated.
        allowed[_CPUS] += (flavor.vcpus, flavor.vcpus + 1)
    return allowed


def _requested(flavor: Flavor, *, boot_from_volume: bool) -> Counter[str]:
    total: Counter[str] = Counter()
    for group in translate(flavor, boot_from_volume=boot_from_volume).request.groups.values():
        for name, amount in group.resources.items():
            total[_pooled(name)] += amount
    return total


def _pooled(name: str) -> str:
    return _CPUS if name in ("VCPU", "PCPU") else name


def _cpu_label(holdings: Holdings) -> str:
    held = [name for name in ("VCPU", "PCPU") if any(name in share for share in holdings.values())]
    return "+".join(held) or "VCPU"
