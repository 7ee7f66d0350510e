"""Routed networks. Only the hosts of a segment's aggregate reach the subnets of that segment."""

from collections.abc import Sequence
from typing import NamedTuple

from osc_placement.model.attachments import Attachments, Port
from osc_placement.model.context import Context
from osc_placement.model.settings import Settings
from osc_placement.scheduler.order import Order

OPTION = "query_placement_for_routed_network_aggregates"

# Neutron makes one such aggregate in Nova for each segment.
AGGREGATE_NAME = "Neutron segment id "


class SegmentChoice(NamedTuple):
    """A host must be on one of these segments."""

    segments: tuple[str, ...]
    #: The port or the network that needs it.
    origin: str


def may_be_routed(context: Context, settings: Settings) -> bool:
    """Whether Neutron's subnets are worth reading."""
    names = (aggregate.name for aggregate in (context.aggregates or {}).values())
    return settings.asks_routed_networks or any(name.startswith(AGGREGATE_NAME) for name in names)


def choices_of(order: Order, attachments: Attachments) -> list[SegmentChoice] | None:
    """One for each port and network that is routed. None if the subnets cannot be seen."""
    wanted = [(segments_of(port, attachments), f"the port {port.label}") for port in order.ports]
    for network, name in order.networks.items():
        wanted.append((_segments(network, None, attachments), f"the network {name}"))
    if any(segments is None for segments, _ in wanted):
        return None
    return [SegmentChoice(tuple(segments), origin) for segments, origin in wanted if segments]


def segments_of(port: Port, attachments: Attachments) -> Sequence[str] | None:
    return _segments(port.network, port.subnet, attachments)


def _segments(network: str, subnet: str | None, attachments: Attachments) -> Sequence[str] | None:
    """That of the subnet or, where no address has been given yet, any of the network's."""
    if (routed := attachments.routed_subnets(network)) is None:
        return None
    return tuple(sorted({one.segment for one in routed if subnet in (None, one.id)}))
