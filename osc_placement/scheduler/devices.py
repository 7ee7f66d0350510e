"""The request groups for a server's devices.

A PCI alias says which devices a flavor wants. Nova does not show what a server's other devices
asked for, so those groups are rebuilt from what the server holds. So are those of its ports, where
Neutron cannot be asked.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import os_resource_classes

from osc_placement.api import RequestGroup
from osc_placement.model.phrases import Phrase
from osc_placement.model.settings import Settings
from osc_placement.model.topology import Topology
from osc_placement.model.units import SIZES
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.sources.source import Source

ALIAS_SPEC = "pci_passthrough:alias"
_BANDWIDTH, _PACKET_RATE = "NET_BW_", "NET_PACKET_RATE_"
#: The classes that a port's minimum bandwidth or packet rate claims.
PORT_CLASSES = (_BANDWIDTH, _PACKET_RATE)
# A port on a tunnelled network asks for this in place of a physical network.
_TUNNELS = "CUSTOM_NETWORK_TUNNEL_PROVIDER"
# A larger amount is a size, such as megabytes, and no count of devices.
_MOST_DEVICES = 64

_ALIAS = re.compile(r"\s*([^:]*?)\s*:\s*([0-9]{1,3})\s*")


class Held(NamedTuple):
    """A share that a server has of a provider, as the group that asks for another like it."""

    provider: str
    group: RequestGroup


def alias_groups(order: Order, settings: Settings) -> list[RequestGroup] | None:
    """A group for each device. None where Placement is not asked, or an alias is not known."""
    if (wanted := aliases_wanted(order)) is None:
        return None
    groups = []
    for name, count in wanted:
        definitions = settings.aliases.get(name, [])
        if not (settings.has_pci_in_placement and len(definitions) == 1):
            return None
        groups += [alias_group(definitions[0])] * count
    return groups


def aliases_wanted(order: Order) -> list[tuple[str, int]] | None:
    """Each alias with its count. None if the extra spec is malformed."""
    spec = order.specs.get(ALIAS_SPEC)
    parts = [_ALIAS.fullmatch(part) for part in spec.split(",")] if spec else []
    return [(part[1], int(part[2])) for part in parts if part] if all(parts) else None


def alias_names(order: Order) -> list[str]:
    return [part.partition(":")[0].strip() for part in order.specs[ALIAS_SPEC].split(",")]


def note_unknown_alias(order: Order, settings: Settings, caveats: Caveats) -> None:
    if not settings.are_given:
        why = "only nova.conf defines it; give that with --nova-conf"
    elif settings.has_pci_in_placement:
        why = "this nova.conf has no single definition of it"
    elif not all(name in settings.aliases for name in alias_names(order)):
        why = "this nova.conf does not define it"
    else:
        why = "without pci_in_placement, only Nova knows the hosts' devices; --nova-db reads them"
    text = "The PCI alias {alias} was not judged: {why}."
    caveats.unjudged.append(Phrase(text, alias=order.specs[ALIAS_SPEC], why=why))


def alias_group(alias: Mapping[str, str]) -> RequestGroup:
    import os_traits

    ids = f"PCI_{alias.get('vendor_id')}_{alias.get('product_id')}"
    name = _standard_or_custom(alias.get("resource_class") or ids, os_resource_classes.STANDARDS)
    named = filter(None, alias.get("traits", "").split(","))
    traits = {_standard_or_custom(trait, os_traits.get_traits()) for trait in named}
    return RequestGroup({name: 1}, required=tuple(sorted(traits)))


def _standard_or_custom(name: str, standard: Collection[str]) -> str:
    name = name.upper()
    is_whole = name in standard or name.startswith("CUSTOM_")
    return name if is_whole else "CUSTOM_" + re.sub("[^0-9A-Z]+", "_", name)


def held_groups(order: Order, asked: Collection[str], source: Source) -> Iterator[Held]:
    """For what the server holds of classes that its request does not ask for."""
    for uuid, amounts in sorted(order.held.items()):
        extra = {n: amount for n, amount in amounts.items() if n not in SIZES and n not in asked}
        rates = {name: amount for name, amount in extra.items() if name.startswith(PORT_CLASSES)}
        if rates and not order.has_own_ports:
            yield Held(uuid, RequestGroup(rates, required=network_of(source.traits(uuid))))
        for name in sorted(extra.keys() - rates.keys()):
            is_child = uuid != source.topology.root_of(uuid)
            # Nova asks for each device by itself, so they need not be on one provider.
            if is_child and extra[name] <= _MOST_DEVICES:
                yield from [Held(uuid, RequestGroup({name: 1}))] * extra[name]
            else:
                yield Held(uuid, RequestGroup({name: extra[name]}))


def network_of(traits: Collection[str]) -> tuple[str, ...]:
    """What a port that holds a share of a provider with these traits may have asked for.

    Only Neutron knows which of several networks it is on, so a new provider must have them all.
    Most providers support many types of port. So the type is known only if there is just one.
    """
    networks = [t for t in traits if t.startswith("CUSTOM_PHYSNET_") or t == _TUNNELS]
    types = [trait for trait in traits if trait.startswith("CUSTOM_VNIC_TYPE_")]
    return (*sorted(networks), *(types if len(types) == 1 else ()))


def port_subtrees(groups: Mapping[str, Held], topology: Topology) -> tuple[tuple[str, ...], ...]:
    """A port's bandwidth must stay below the switch that gives its packet rate."""

    def giving(prefix: str) -> dict[str, str]:
        return {
            name: held.provider
            for name, held in groups.items()
            if any(key.startswith(prefix) for key in held.group.resources)
        }

    subtrees = []
    for name, switch in giving(_PACKET_RATE).items():
        links = giving(_BANDWIDTH).items()
        below = [
            other for other, link in links if other != name and switch in topology.lineage(link)
        ]
        if below:
            subtrees.append((name, *below))
    return tuple(subtrees)
