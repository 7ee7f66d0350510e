"""The routes /traits and /resource_classes: the names that the service knows."""

from collections.abc import Sequence

from osc_placement.api.connection import Operations
from osc_placement.api.identifiers import path
from osc_placement.api.replies import field, strings
from osc_placement.api.versions import Since

CUSTOM_PREFIX = "CUSTOM_"


class Traits(Operations):
    """The operations on the names of traits."""

    def list(self, *, name: str | None = None, associated: bool | None = None) -> Sequence[str]:
        """``name`` is ``startswith:PREFIX`` or ``in:A,B``."""
        query = {} if name is None else {"name": name}
        if associated is not None:
            query["associated"] = str(associated).lower()
        return self._call("GET", self._path(), lambda body: strings(body, "traits"), query=query)

    def check(self, name: str) -> None:
        """Raise NotFound unless the trait exists."""
        self._send("GET", self._path(name))

    def ensure(self, name: str) -> bool:
        """Define a custom trait. Returns whether it was new."""
        return self._send("PUT", self._path(name), expect=(201, 204)) == 201

    def delete(self, name: str) -> None:
        self._send("DELETE", self._path(name))

    def _path(self, *name: str) -> str:
        self._api.require(Since.TRAITS)
        return path("traits", *name)


class ResourceClasses(Operations):
    """The operations on the names of resource classes."""

    def list(self) -> Sequence[str]:
        return self._call(
            "GET",
            self._path(),
            lambda body: [_name(item) for item in field(body, "resource_classes", list)],
        )

    def get(self, name: str) -> str:
        return self._call("GET", self._path(name), _name)

    def create(self, name: str) -> None:
        """Define a custom class. Raises Conflict if it exists."""
        self._send("POST", self._path(), {"name": name}, expect=(201,))

    def ensure(self, name: str) -> bool:
        """Define a custom class. Returns whether it was new."""
        self._api.require(Since.ENSURE_RESOURCE_CLASS)
        return self._send("PUT", self._path(name), expect=(201, 204)) == 201

    def rename(self, name: str, new_name: str) -> None:
        """Sent at the last microversion that has it, after which the route changed its meaning."""
        url = self._path(name)
        last = min(self._api.version, Since.ENSURE_RESOURCE_CLASS.previous())
        ResourceClasses(self._api.at(last))._call("PUT", url, _name, body={"name": new_name})

    def delete(self, name: str) -> None:
        self._send("DELETE", self._path(name))

    def _path(self, *name: str) -> str:
        self._api.require(Since.RESOURCE_CLASSES)
        return path("resource_classes", *name)


def _name(body: object) -> str:
    return field(body, "name", str)
