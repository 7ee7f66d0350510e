"""Whether a server holds what its flavor asks for, and whether a command can put that right."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from osc_placement.api import RequestGroup
from osc_placement.api.models import Amounts
from osc_placement.audit.findings import shares_of
from osc_placement.model.cloud import ProviderState, suppliers_of
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.records import Flavor, Server, UnusableFlavor
from osc_placement.model.topology import Claim, Topology
from osc_placement.scheduler.flavor_request import translate

# An image can turn VCPU into PCPU, and a host with no dedicated set the other way round.
_CPUS = "VCPU+PCPU"
# Nothing but the flavor asks for these. Ports, images and nova.conf add other classes.
_FLAVORS_OWN = (_CPUS, "MEMORY_MB", "DISK_GB")

_Sizes = tuple[int, int, int, int, int]
_REFUSED_SPECS = ("resources:VGPU", "accel:device_profile")


def amount_faults(server: Server, holdings: Claim, *, bare_metal: bool) -> Iterator[str]:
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


def port_faults(needs: Amounts, holdings: Claim) -> Iterator[str]:
    """A phrase for each class of which the server holds less than its ports need."""
    for name, need in sorted(needs.items()):
        if (amount := sum(held.get(name, 0) for held in holdings.values())) < need:
            yield f"{name} is {amount}, not {need}"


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


def _cpu_label(holdings: Claim) -> str:
    held = [name for name in ("VCPU", "PCPU") if any(name in share for share in holdings.values())]
    return "+".join(held) or "VCPU"


def against_healing(server: Server) -> Words | None:
    """Why ``nova-manage placement heal_allocations`` would not touch the server."""
    if server.status == "SOFT_DELETED":
        return "passes over a soft-deleted server"
    specs = server.flavor.extra_specs if server.flavor else None
    if specs is None:
        return "may refuse its flavor, whose extra specs are hidden"
    return next((f"refuses a flavor with {key}" for key in _REFUSED_SPECS if specs.get(key)), None)


def against_rewriting(
    server: Server, held: Claim, home: ProviderState | None, topology: Topology
) -> Words | None:
    """Why it must not write the claim anew: it puts the flavor's amounts all on the root."""
    if refusal := against_healing(server):
        return refusal
    if home is None:
        return "needs the provider that has the UUID of the server's hypervisor"
    wanted = _flavors_amounts(server)
    if wanted is None:
        return "cannot tell all that its flavor claims"
    root = home.provider.uuid
    at_home = held.get(root, {})
    lost = {uuid: amounts for uuid, amounts in held.items() if uuid != root}
    if extra := dict(_beyond(at_home, wanted)):
        lost[root] = extra
    if lost:
        return Phrase("would drop {lost}", lost=shares_of(topology, lost))
    for name, amount in wanted.items():
        if not home.takes(name, amount, in_place_of=at_home.get(name, 0)):
            text = "would claim {share} on {host}, which cannot take it"
            return Phrase(text, share={name: amount}, host=home.provider)
    return None


def against_moving(shares: Claim, target: Sequence[ProviderState]) -> str | None:
    """Why ``allocation move`` could not bring these shares to the providers of a host."""
    for name, amount in sum(map(Counter, shares.values()), Counter[str]()).items():
        able = suppliers_of(RequestGroup({name: amount}), target)
        if len(able) > 1:
            return (
                f"Several providers of its host have {name}, and only that host knows which it uses"
            )
        if not (able and able[0].takes(name, amount)):
            return f"Its host cannot take {name}={amount}"
    return None


def _flavors_amounts(server: Server) -> Amounts | None:
    flavor = server.flavor
    if flavor is None or "pci_passthrough:alias" in (flavor.extra_specs or {}):
        return None
    try:
        groups = translate(flavor, boot_from_volume=not server.has_image).request.groups
    except UnusableFlavor:
        return None
    return sum((Counter(group.resources) for group in groups.values()), Counter[str]())


def _beyond(held: Amounts, wanted: Amounts) -> Iterator[tuple[str, int]]:
    """What an image, a port or nova.conf has added. The flavor alone sizes its own classes."""
    for name, amount in held.items():
        if name not in wanted or (_pooled(name) not in _FLAVORS_OWN and amount > wanted[name]):
            yield name, amount
