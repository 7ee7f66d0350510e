"""Adds the ports, the networks and the boot volume that a user names to an order."""

from collections.abc import Sequence
from dataclasses import replace

from osc_placement.api import InvalidInput
from osc_placement.asking import Warn
from osc_placement.model import lookup
from osc_placement.model.context import Context
from osc_placement.model.phrases import Phrase
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.server_order import image_in


def with_ports(
    order: Order, context: Context, ports: Sequence[str], networks: Sequence[str]
) -> Order:
    """They come on top of a placed server's own."""
    known, names, fault = {port.id: port for port in order.ports}, {}, None
    for name in ports:
        if port := lookup.find_port(context, name):
            known[port.id] = port
        else:
            fault = context.why_unread("ports")
    for name in networks:
        if network := lookup.network_id(context, name):
            names[network] = name
        else:
            fault = context.why_unread("networks")
    order = replace(order, ports=[*known.values()], networks=names, port_fault=fault)
    for network, name in names.items():
        if context.attachments.has_minimums(network):
            text = "Nova makes no port on the network {name}, since its QoS policy has a minimum. "
            text += "Create the port first, and boot with that."
            return replace(order, network_refusal=Phrase(text, name=name))
    return order


def with_boot_volume(order: Order, context: Context, name: str, warn: Warn) -> Order:
    if order.server and order.server.has_image:
        raise InvalidInput(
            f"Server {order.server.label} was built from an image, so --volume does not apply."
        )
    if (volume := lookup.find_volume(context, name)) is None:
        return replace(order, from_volume=True, image_fault=context.why_unread("volumes"))
    if not volume.bootable:
        raise InvalidInput(f"The volume {name!r} is not bootable, so Nova refuses to boot from it.")
    if volume.devices.keys() - {order.server.uuid if order.server else None}:
        warn(f"The volume {name!r} is in use, so this is about another like it.")
    return replace(order, from_volume=True, image=image_in(volume), image_fault=None)
