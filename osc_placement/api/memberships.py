"""The routes /resource_providers/{uuid}/traits and /aggregates: a provider's two sets."""

import abc
from collections.abc import Callable, Iterable, Sequence

from osc_placement.api.connection import Operations
from osc_placement.api.editing import Edit, edit_versioned
from osc_placement.api.identifiers import provider_path
from osc_placement.api.inventories import GENERATION
from osc_placement.api.models import Versioned
from osc_placement.api.replies import field, strings
from osc_placement.api.versions import Since, Version


class _ProviderSet(Operations, abc.ABC):
    """The operations on a set that a provider has."""

    _key: str
    _since: Version
    _guarded_since: Version

    def list(self, provider: str) -> Versioned[Sequence[str]]:
        return self._call("GET", self._path(provider), self._decode)

    def replace(
        self, provider: str, members: Iterable[str], generation: int | None
    ) -> Versioned[Sequence[str]]:
        """Make these the only members."""
        url = self._path(provider)
        body: object = [*members]
        if generation is not None:
            self._api.require(self._guarded_since)
        if self._api.supports(self._guarded_since):
            body = {self._key: body, GENERATION: generation}
        return self._call("PUT", url, self._decode, body=body)

    def edit(
        self, provider: str, change: Callable[[frozenset[str]], Iterable[str]]
    ) -> Edit[frozenset[str]]:
        """Store what ``change`` makes of the set; it is called again after a conflict."""
        self._api.require(self._guarded_since)
        return edit_versioned(
            lambda: _as_set(self.list(provider)),
            lambda current: frozenset(change(current)),
            lambda wanted, generation: _as_set(self.replace(provider, sorted(wanted), generation)),
        )

    def _path(self, provider: str) -> str:
        self._api.require(self._since)
        return provider_path(provider, self._key)

    def _decode(self, body: object) -> Versioned[Sequence[str]]:
        guarded = self._api.supports(self._guarded_since)
        members = strings(body, self._key)
        return Versioned(members, field(body, GENERATION, int) if guarded else None)


class ProviderTraits(_ProviderSet):
    """The operations on a provider's traits."""

    _key = "traits"
    _since = _guarded_since = Since.TRAITS

    def clear(self, provider: str) -> None:
        self._send("DELETE", self._path(provider))


class ProviderAggregates(_ProviderSet):
    """The operations on a provider's aggregates."""

    _key = "aggregates"
    _since = Since.AGGREGATES
    _guarded_since = Since.AGGREGATE_GENERATION


def _as_set(members: Versioned[Sequence[str]]) -> Versioned[frozenset[str]]:
    return Versioned(frozenset(members.value), members.generation)
