"""The route /resource_providers."""

import uuid as uuids
from collections.abc import Sequence

from osc_placement.api.connection import Operations
from osc_placement.api.errors import NotFound
from osc_placement.api.identifiers import as_uuid, canonical, is_segment, path, provider_path
from osc_placement.api.models import Provider
from osc_placement.api.replies import field, optional
from osc_placement.api.request import RequestGroup
from osc_placement.api.versions import Since

_PROVIDERS = path("resource_providers")


class Providers(Operations):
    """The operations on resource providers."""

    def list(
        self,
        matching: RequestGroup | None = None,
        *,
        name: str | None = None,
        uuid: str | None = None,
    ) -> Sequence[Provider]:
        """The providers that each meet every filter by themselves."""
        matching = matching or RequestGroup()
        self._api.require(*matching.filter_needs())
        query = matching.query()
        if name == "":
            # The service ignores an empty name, and lists everything.
            return [found for found in self.list(matching, uuid=uuid) if not found.name]
        if name is not None:
            query.append(("name", name))
        if uuid is not None:
            query.append(("uuid", canonical(uuid)))
        return self._call(
            "GET",
            _PROVIDERS,
            lambda body: [_provider(item) for item in field(body, "resource_providers", list)],
            query=query,
        )

    def get(self, uuid: str) -> Provider:
        return self._call("GET", provider_path(uuid), _provider)

    def named(self, name: str) -> Provider | None:
        """The provider with exactly this name, though MySQL would also match another case."""
        matches = self.list(name=name) if name else ()
        return next((found for found in matches if found.name == name), None)

    def resolve(self, name_or_uuid: str) -> str:
        """A UUID for the other operations; one that is given costs no request.

        An unknown name is returned as it is, so that each route refuses it in its own words.
        """
        if uuid := as_uuid(name_or_uuid):
            return uuid
        if provider := self.named(name_or_uuid):
            return provider.uuid
        return as_unknown(name_or_uuid)

    def create(self, name: str, *, uuid: str | None = None, parent: str | None = None) -> Provider:
        body = {"name": name}
        if uuid is not None:
            body["uuid"] = canonical(uuid)
        if parent is not None:
            self._api.require(Since.PROVIDER_TREES)
            body["parent_provider_uuid"] = canonical(parent)
        if self._api.supports(Since.CREATE_RETURNS_PROVIDER):
            return self._call("POST", _PROVIDERS, _provider, body=body)
        # Choosing the UUID here spares trusting a Location header that a proxy may have spoilt.
        body.setdefault("uuid", str(uuids.uuid4()))
        self._send("POST", _PROVIDERS, body, expect=(201,))
        return self.get(body["uuid"])

    def rename(self, uuid: str, name: str) -> Provider:
        return self._call("PUT", provider_path(uuid), _provider, body={"name": name})

    def set_parent(self, uuid: str, parent: str | None, *, name: str) -> Provider:
        """The route always sets the name too. Moving a child needs ``Since.REPARENTING``."""
        self._api.require(Since.PROVIDER_TREES if parent is not None else Since.REPARENTING)
        body = {"name": name, "parent_provider_uuid": parent and canonical(parent)}
        return self._call("PUT", provider_path(uuid), _provider, body=body)

    def delete(self, uuid: str) -> None:
        self._send("DELETE", provider_path(uuid))


def _provider(body: object) -> Provider:
    return Provider(
        uuid=field(body, "uuid", str),
        name=field(body, "name", str),
        generation=field(body, "generation", int),
        parent_uuid=optional(body, "parent_provider_uuid", str),
        root_uuid=optional(body, "root_provider_uuid", str),
    )


def as_unknown(name: str) -> str:
    """A name that no provider has, for a route to refuse. One that fits no path is refused here."""
    if not is_segment(name):
        raise NotFound(404, f"No resource provider with uuid {name or repr('')} found")
    return name
