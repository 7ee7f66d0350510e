"""What the cloud's other services know about its providers."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Hypervisor:
    """One of Nova's compute nodes."""

    #: These two are also its provider's.
    uuid: str
    name: str
    #: The host of the nova-compute service that manages it.
    host: str
    up: bool = True
    bare_metal: bool = False


@dataclass(frozen=True, slots=True)
class Aggregate:
    """One of Nova's host aggregates."""

    uuid: str
    name: str
    #: Service hosts.
    hosts: frozenset[str]
    #: What Nova's own commands take.
    id: int | None = None
    zone: str | None = None


class Context:
    """Nova's side of a cloud. None means that a part was not read; this class has read nothing."""

    def hypervisor(self, uuid: str) -> Hypervisor | None:
        return None

    def aggregates(self) -> Mapping[str, Aggregate] | None:
        return None
