"""Asks Neutron and Cinder about the servers that a question concerns, in few requests."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Generic, Protocol, TypeVar

from osc_placement.api import InvalidInput
from osc_placement.api.identifiers import as_uuid
from osc_placement.model.attachments import Attachments, Port, Subnet, Volume
from osc_placement.model.context import Records
from osc_placement.model.records import Server
from osc_placement.services.cinder import Cinder
from osc_placement.services.neutron import Neutron
from osc_placement.services.service import Peer

T = TypeVar("T")
P = TypeVar("P", bound=Peer)

# So many IDs make a URL that every proxy takes.
_IDS_A_REQUEST = 50
# Past this many requests for a few records each, the whole list is read in their place.
_MOST_REQUESTS = 20


class Ask(Protocol):
    """Reads one part from a service. It gives None if the service is absent, or refuses."""

    def __call__(self, part: str, kind: type[P], read: Callable[[P], T]) -> T | None: ...


class _InBulk(Generic[T]):
    """Records by key. ``read`` gives those of some keys or, for no keys, all that there are."""

    def __init__(
        self,
        read: Callable[[Sequence[str]], Sequence[T] | None],
        key_of: Callable[[T], str | None],
        *,
        keys_a_request: int,
    ) -> None:
        self._read, self._key_of, self._keys_a_request = read, key_of, keys_a_request
        self._found: dict[str | None, list[T]] = defaultdict(list)
        self._asked: set[str] = set()
        self._requests = 0
        self._has_all = self._is_hidden = False

    def of(self, key: str) -> Sequence[T] | None:
        self.read_ahead([key])
        return None if self._is_hidden else self._found.get(key, ())

    def every(self) -> list[T] | None:
        if not (self._has_all or self._is_hidden):
            records = self._read([])
            self._found.clear()
            self._keep(records)
            self._has_all = True
        return None if self._is_hidden else [one for some in self._found.values() for one in some]

    def read_ahead(self, keys: Iterable[str]) -> None:
        if self._has_all or self._is_hidden:
            return
        unread, size = sorted(set(keys) - self._asked), self._keys_a_request
        self._requests += math.ceil(len(unread) / size)
        if self._requests > _MOST_REQUESTS:
            self.every()
            return
        while unread and not self._is_hidden:
            batch, unread = unread[:size], unread[size:]
            self._keep(self._read(batch))
            self._asked.update(batch)

    def _keep(self, records: Sequence[T] | None) -> None:
        self._is_hidden = records is None
        for record in records or ():
            self._found[self._key_of(record)].append(record)


class LiveAttachments(Attachments):
    """``is_admin`` tells whether the credentials see every project."""

    def __init__(self, ask: Ask, is_admin: Callable[[], bool]) -> None:
        super().__init__(Records)
        self._ask, self._is_admin = ask, is_admin
        self._ports = _InBulk[Port](
            self._read_ports, lambda port: port.server, keys_a_request=_IDS_A_REQUEST
        )
        self._subnets = _InBulk[Subnet](
            self._read_subnets, lambda subnet: subnet.network, keys_a_request=_IDS_A_REQUEST
        )
        # Cinder has no filter for several IDs.
        self._by_id = _InBulk[Volume](self._read_volumes, lambda one: one.id, keys_a_request=1)

    def read_ports_ahead(self, servers: Collection[Server]) -> None:
        self._ports.read_ahead(server.uuid for server in servers)

    def read_boot_volumes_ahead(self, servers: Collection[Server]) -> None:
        self._by_id.read_ahead(
            volume for server in servers if not server.has_image for volume in server.volumes
        )

    def read_subnets_ahead(self, servers: Collection[Server]) -> None:
        self._subnets.read_ahead(
            port.network for server in servers for port in self.ports_of(server) or ()
        )

    def ports_of(self, server: Server) -> Sequence[Port] | None:
        return self._ports.of(server.uuid)

    def ports_like(self, name_or_id: str) -> Sequence[Port] | None:
        def read(neutron: Neutron) -> list[Port]:
            by_id = neutron.ports(id=[uuid]) if (uuid := as_uuid(name_or_id)) else []
            return by_id or neutron.ports(name=[name_or_id])

        return self._ask("ports", Neutron, read)

    def networks_like(self, name_or_id: str) -> Mapping[str, str] | None:
        def read(neutron: Neutron) -> dict[str, str]:
            by_id = neutron.network_names(id=[uuid]) if (uuid := as_uuid(name_or_id)) else {}
            return by_id or neutron.network_names(name=[name_or_id])

        return self._ask("networks", Neutron, read)

    def has_minimums(self, network: str) -> bool:
        return bool(self._ask("policies", Neutron, lambda neutron: neutron.has_minimums(network)))

    def routed_subnets(self, network: str) -> Sequence[Subnet] | None:
        return self._subnets.of(network)

    def volume(self, volume_id: str) -> Volume | None:
        return next(iter(self._by_id.of(volume_id) or ()), None)

    def volumes_like(self, name_or_id: str) -> Sequence[Volume] | None:
        if (uuid := as_uuid(name_or_id)) and (found := self.volume(uuid)):
            return [found]
        return self._ask("volumes", Cinder, lambda cinder: cinder.volumes(name=name_or_id))

    def read_all(self) -> Records:
        """Only the ports and the volumes that can bear on scheduling, and no other part."""
        subnets, ports, volumes = self._subnets.every(), self._ports.every(), self._by_id.every()
        routed = {subnet.network for subnet in subnets or ()}
        if ports is not None:
            ports = [port for port in ports if port.has_request or port.network in routed]
        return Records(
            ports=ports,
            networks=self._ask("networks", Neutron, Neutron.network_names),
            subnets=subnets,
            volumes=None if volumes is None else [one for one in volumes if one.bootable],
        )

    def _read_ports(self, servers: Sequence[str]) -> list[Port] | None:
        def read(neutron: Neutron) -> list[Port]:
            ports = neutron.ports(device_id=servers)
            # Neutron tells anyone else that another project's server has no port.
            is_sure = bool(servers) and {port.server for port in ports}.issuperset(servers)
            if not (is_sure or self._is_admin()):
                raise InvalidInput("it lists every project's ports only for an administrator")
            return ports

        return self._ask("ports", Neutron, read)

    def _read_subnets(self, networks: Sequence[str]) -> list[Subnet] | None:
        def read(neutron: Neutron) -> list[Subnet]:
            subnets = neutron.routed_subnets(network_id=networks)
            if not (subnets or self._is_admin()):
                raise InvalidInput("it shows a subnet's segment only to an administrator")
            return subnets

        return self._ask("subnets", Neutron, read)

    def _read_volumes(self, ids: Sequence[str]) -> list[Volume] | None:
        def read(cinder: Cinder) -> list[Volume]:
            if not ids:
                return cinder.volumes()
            return [volume for volume in map(cinder.volume, ids) if volume]

        return self._ask("volumes", Cinder, read)
