"""A test's own way into the Placement that stands beside Keystone or Nova."""

from tests.integration.services.base import PATIENCE, checked


class Placement:
    """``url``, ``token`` and ``http`` are as on a ``Sandbox``.

    ``requests()`` gives every request so far: dicts of method, path, query, version, agent and
    status.
    """

    def __init__(self, session, url, token, requests):
        self._session = session
        self.url = url
        self.token = token
        self.requests = requests

    def http(self, method, path, body=None, version="latest", **params):
        """One request that passes through none of the product's code."""
        headers = {
            "X-Auth-Token": self.token,
            "OpenStack-API-Version": f"placement {version}",
            "Accept": "application/json",
        }
        return self._session.request(
            method, self.url + path, json=body, params=params, headers=headers, timeout=PATIENCE
        )

    def providers(self):
        """Each provider's UUID, by name."""
        listed = checked(self.http("GET", "/resource_providers"))["resource_providers"]
        return {provider["name"]: provider["uuid"] for provider in listed}

    def held_by(self, consumer):
        """A consumer's resources, by provider name."""
        names = {uuid: name for name, uuid in self.providers().items()}
        shares = checked(self.http("GET", f"/allocations/{consumer}"))["allocations"]
        return {names[uuid]: share["resources"] for uuid, share in shares.items()}
