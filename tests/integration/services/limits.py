"""Unified limits: a real Nova enforces what a real Keystone holds."""

import contextlib

from tests.integration.services.keystone import REGIONS

DRIVER = "nova.quota.UnifiedLimitsDriver"


class Limits:
    """Joins a running ``nova`` to a running ``keystone`` without TLS, for as long as they run.

    If Nova is not behind that Keystone, Keystone gets Nova's two projects and a compute endpoint,
    and takes Nova's two tokens. ``variables`` point a client at it.

    A resource is ``servers``, ``class:VCPU`` and the like. The limits are those of RegionOne.
    """

    def __init__(self, nova, keystone):
        self._nova, self._keystone = nova, keystone
        self.variables = {"OS_IDENTITY_ENDPOINT_OVERRIDE": keystone.auth_url}
        if not self._endpoint():
            keystone.register("compute", nova.url, REGIONS[:1])
            for token in (nova.token, nova.member_token):
                keystone.accept(token, *nova.identities["tokens"][token])
        endpoint = self._endpoint()
        self.service_id, self.region_id = endpoint["service_id"], endpoint["region_id"]
        nova.read_limits_from(keystone.system_cloud()["auth"], endpoint["id"])

    @contextlib.contextmanager
    def enforced(self):
        """Nova is on unified limits within the block. All limits go at its end.

        By default Nova refuses every boot while ``servers`` has no registered limit.
        """
        try:
            with self._nova.config("driver", DRIVER, "quota"):
                yield self
        finally:
            self.clear()

    def register(self, resource, limit):
        """Set the limit of each project that has none of its own. -1 is unlimited."""
        self._set("registered_limit", {"default_limit": limit}, resource_name=resource)

    def set(self, project, resource, limit):
        """Set one project's limit. The resource must be registered."""
        self._set("limit", {"resource_limit": limit}, resource_name=resource, project_id=project)

    def clear(self):
        for kind in ("limit", "registered_limit"):
            for found in self._list(kind):
                self._keystone.api("DELETE", f"/{kind}s/{found['id']}")

    def _set(self, kind, value, **key):
        key |= {"service_id": self.service_id, "region_id": self.region_id}
        for found in self._list(kind):
            if key.items() <= found.items():
                self._keystone.api("PATCH", f"/{kind}s/{found['id']}", {kind: value})
                return
        self._keystone.api("POST", f"/{kind}s", {f"{kind}s": [key | value]})

    def _list(self, kind):
        return self._keystone.api("GET", f"/{kind}s?service_id={self.service_id}")[f"{kind}s"]

    def _endpoint(self):
        path = f"/endpoints?interface=public&region_id={REGIONS[0]}"
        endpoints = self._keystone.api("GET", path)["endpoints"]
        return next((found for found in endpoints if found["url"] == self._nova.url), None)
