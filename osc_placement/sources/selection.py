"""Which providers a command is about."""

from dataclasses import dataclass, field

from osc_placement.api import Client, Provider, RequestGroup
from osc_placement.api.identifiers import as_uuid
from osc_placement.model.topology import Topology


@dataclass(frozen=True)
class Selection:
    """Providers that meet every part that is given; with none given, all of them."""

    #: Names or UUIDs.
    named: tuple[str, ...] = ()
    filters: RequestGroup = field(default_factory=RequestGroup)
    #: Shell patterns, of which a name must match one.
    patterns: tuple[str, ...] = ()

    @property
    def is_everything(self) -> bool:
        return self == Selection()


def find_provider(api: Client, name_or_uuid: str) -> Provider:
    """One provider, without reading the list of all."""
    uuid = as_uuid(name_or_uuid)
    by_uuid = api.providers.list(uuid=uuid) if uuid else ()
    found = by_uuid[0] if by_uuid else api.providers.named(name_or_uuid)
    return Topology([found] if found else ()).find(name_or_uuid)
