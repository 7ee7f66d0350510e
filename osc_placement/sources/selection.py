"""Which providers a command is about."""

import fnmatch
from collections.abc import Iterable, Sequence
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
    #: The UUIDs that each must be among, such as those of a zone's providers.
    among: frozenset[str] | None = None
    #: Whether each brings all that is nested below it.
    with_children: bool = False

    @property
    def is_everything(self) -> bool:
        return self == Selection(with_children=self.with_children)


def matching(providers: Iterable[Provider], patterns: Sequence[str]) -> list[Provider]:
    """Those whose name matches one of these shell patterns; without any, all."""
    if not patterns:
        return list(providers)
    return [p for p in providers if any(fnmatch.fnmatchcase(p.name, glob) for glob in patterns)]


def find_provider(api: Client, name_or_uuid: str) -> Provider:
    """One provider. The list of all is read only to suggest another name."""
    uuid = as_uuid(name_or_uuid)
    by_uuid = api.providers.list(uuid=uuid) if uuid else ()
    found = by_uuid[0] if by_uuid else api.providers.named(name_or_uuid)
    return found or Topology(() if uuid else api.providers.list()).find(name_or_uuid)
