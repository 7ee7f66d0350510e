"""Which providers a command is about."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, field

from osc_placement.api import Client, InvalidInput, Provider, RequestGroup
from osc_placement.api.identifiers import as_uuid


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


class Directory:
    """Finds providers by name or UUID in a list that was already read."""

    def __init__(self, providers: Sequence[Provider]) -> None:
        self.by_uuid = {provider.uuid: provider for provider in providers}
        self._by_name = {provider.name: provider for provider in providers}

    def find(self, name_or_uuid: str) -> Provider:
        """A UUID outranks a name that looks like one."""
        found = self.by_uuid.get(as_uuid(name_or_uuid) or "") or self._by_name.get(name_or_uuid)
        if found is None:
            raise unknown_provider(name_or_uuid, list(self._by_name))
        return found


def unknown_provider(name_or_uuid: str, names: Sequence[str] = ()) -> InvalidInput:
    import difflib

    close = difflib.get_close_matches(name_or_uuid, names, n=1, cutoff=0.75)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InvalidInput(f"No resource provider has the name or UUID {name_or_uuid!r}.{hint}")


def find_provider(api: Client, name_or_uuid: str) -> Provider:
    """One provider, without reading the list of all."""
    uuid = as_uuid(name_or_uuid)
    by_uuid = api.providers.list(uuid=uuid) if uuid else ()
    found = by_uuid[0] if by_uuid else api.providers.named(name_or_uuid)
    if found is None:
        raise unknown_provider(name_or_uuid)
    return found


def select(
    api: Client, selection: Selection, everything: Sequence[Provider] | None = None
) -> list[Provider]:
    """The selected providers, by name. Pass ``everything`` where that list was already read."""
    filtered = selection.filters != RequestGroup()
    if everything is None and (selection.named or not filtered):
        everything = api.providers.list()
    chosen = api.providers.list(selection.filters) if filtered else everything or ()
    if selection.named:
        directory = Directory(everything or ())
        wanted = {directory.find(name).uuid for name in selection.named}
        chosen = [provider for provider in chosen if provider.uuid in wanted]
    if selection.patterns:
        chosen = [
            provider
            for provider in chosen
            if any(fnmatch.fnmatchcase(provider.name, glob) for glob in selection.patterns)
        ]
    return sorted(chosen, key=lambda provider: provider.name)
