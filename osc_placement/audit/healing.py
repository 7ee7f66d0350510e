"""Whether a command can put a server's claim right, and lose nothing of it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from osc_placement.api.models import Amounts
from osc_placement.audit.evidence import Holdings, Layout
from osc_placement.model.cloud import ProviderState
from osc_placement.scheduler.flavor_request import translate
from osc_placement.services.flavors import UnusableFlavor
from osc_placement.services.servers import Server

_REFUSED_SPECS = ("resources:VGPU", "accel:device_profile")
_FLAVORS_OWN = ("VCPU", "PCPU", "MEMORY_MB", "DISK_GB")


def against_healing(server: Server) -> str | None:
    """Why ``nova-manage placement heal_allocations`` would not touch the server."""
    if server.status == "SOFT_DELETED":
        return "passes over a soft-deleted server"
    specs = server.flavor.extra_specs if server.flavor else None
    if specs is None:
        return "may refuse its flavor, whose extra specs are hidden"
    return next((f"refuses a flavor with {key}" for key in _REFUSED_SPECS if specs.get(key)), None)


def against_rewriting(
    server: Server, held: Holdings, home: ProviderState | None, layout: Layout
) -> str | None:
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
        return f"would drop {layout.describe(lost)}"
    if misfit := next(
        (name for name in wanted if not _takes(home, name, wanted[name], at_home)), None
    ):
        return (
            f"would claim {misfit}={wanted[misfit]} on {home.provider.name}, which cannot take it"
        )
    return None


def against_moving(shares: Holdings, target: Sequence[ProviderState]) -> str | None:
    """Why ``allocation move`` could not bring these shares to the providers of a host."""
    for name, amount in sum(map(Counter, shares.values()), Counter[str]()).items():
        able = [state for state in target if name in state.inventories]
        if len(able) > 1:
            return (
                f"Several providers of its host have {name}, and only that host knows which it uses"
            )
        if not (able and _takes(able[0], name, amount, {})):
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
        if name not in wanted or (name not in _FLAVORS_OWN and amount > wanted[name]):
            yield name, amount


def _takes(state: ProviderState, name: str, amount: int, freed: Mapping[str, int]) -> bool:
    inventory, kept = state.inventories.get(name), freed.get(name, 0)
    if inventory is None or not inventory.allows(amount):
        return False
    return amount <= kept or state.usage[name] - kept + amount <= inventory.capacity
