"""The ports and volumes of servers: what Neutron and Cinder add to a server's request."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from osc_placement.model.records import Server

if TYPE_CHECKING:
    from osc_placement.model.context import Records


@dataclass(frozen=True, slots=True)
class PortGroup:
    """A port's minimum bandwidth or packet rate, which one provider must give."""

    #: Its name in Nova's request.
    id: str
    resources: Mapping[str, int] = field(hash=False)
    required: tuple[str, ...] = ()
    #: The UUID of the provider that the port is bound to for it.
    provider: str | None = None


@dataclass(frozen=True, slots=True)
class Port:
    """One of Neutron's ports."""

    id: str
    network: str
    name: str = ""
    server: str | None = None
    #: That of its first address. None until it has an address.
    subnet: str | None = None
    vnic_type: str = "normal"
    groups: tuple[PortGroup, ...] = ()
    #: The IDs of the groups whose providers must be on one branch of the host's tree.
    same_subtree: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def has_request(self) -> bool:
        """Whether it needs bandwidth, a packet rate or a device of its host."""
        return bool(self.groups) or self.vnic_type != "normal"


@dataclass(frozen=True, slots=True)
class Subnet:
    """A subnet of a routed network. Only the hosts of its segment reach it."""

    id: str
    network: str
    #: This is also the UUID of the segment's provider.
    segment: str


@dataclass(frozen=True, slots=True)
class Volume:
    """One of Cinder's volumes."""

    id: str
    name: str = ""
    #: Those properties of its image that bear on scheduling.
    properties: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: Its device's name on each server that it is attached to.
    devices: Mapping[str, str] = field(default_factory=dict, hash=False)
    bootable: bool = True


class Attachments:
    """Answers from ``Records``. ``LiveAttachments`` asks the services.

    A list is None if its service is absent or hides it. The context's ``why_unread`` says why.
    """

    def __init__(self, load: Callable[[], "Records"]) -> None:
        self._load = load

    # These three read in bulk what the look-ups for some servers would read one by one.

    def read_ports_ahead(self, servers: Collection[Server]) -> None:
        pass

    def read_subnets_ahead(self, servers: Collection[Server]) -> None:
        pass

    def read_boot_volumes_ahead(self, servers: Collection[Server]) -> None:
        pass

    def ports_of(self, server: Server) -> Sequence[Port] | None:
        return None if self._load().ports is None else self._ports_by_server.get(server.uuid, ())

    def ports_like(self, name_or_id: str) -> Sequence[Port] | None:
        """At least those that have this name or ID."""
        return self._load().ports

    def networks_like(self, name_or_id: str) -> Mapping[str, str] | None:
        """Names by ID, of at least those that have this name or ID."""
        return self._load().networks

    def has_minimums(self, network: str) -> bool:
        """Whether its QoS policy gives each port a minimum. A snapshot does not say."""
        return False

    def routed_subnets(self, network: str) -> Sequence[Subnet] | None:
        return None if self._load().subnets is None else self._subnets_by_network.get(network, ())

    def volume(self, volume_id: str) -> Volume | None:
        return self._volumes.get(volume_id)

    def volumes_like(self, name_or_id: str) -> Sequence[Volume] | None:
        """At least those that have this name or ID."""
        return self._load().volumes

    def boot_volume(self, server: Server) -> Volume | None:
        """None if it cannot be read, or told from the server's other volumes."""
        found = [volume for volume in map(self.volume, server.volumes) if volume]
        root = server.root_device
        likely = [volume for volume in found if root and volume.devices.get(server.uuid) == root]
        # The volumes of a server that has no host are not attached.
        if not likely:
            likely = [volume for volume in found if volume.bootable]
        return likely[0] if len(likely) == 1 else None

    @cached_property
    def _ports_by_server(self) -> Mapping[str | None, Sequence[Port]]:
        ports = defaultdict(list)
        for port in self._load().ports or ():
            ports[port.server].append(port)
        return dict(ports)

    @cached_property
    def _subnets_by_network(self) -> Mapping[str, Sequence[Subnet]]:
        subnets = defaultdict(list)
        for subnet in self._load().subnets or ():
            subnets[subnet.network].append(subnet)
        return dict(subnets)

    @cached_property
    def _volumes(self) -> Mapping[str, Volume]:
        return {volume.id: volume for volume in self._load().volumes or ()}
