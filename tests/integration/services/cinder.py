"""A real Cinder on its fake volume driver."""

from tests.integration.services.base import PATIENCE, Service, checked, listen, url_of


class Cinder(Service):
    """It takes the tokens that ``nova`` takes. ``variables`` point a client at it.

    ``Nova(cinder=True)`` starts one and uses it. Volumes go by their IDs.
    """

    def __init__(self, nova):
        self._nova = nova

    def _start(self):
        listener = listen()
        self.url = f"{url_of(listener)}/v3"
        self.variables = {"OS_BLOCK_STORAGE_ENDPOINT_OVERRIDE": self.url}
        self._serve("cinder", listener, **self._nova.identities)
        self._wait_until_ready("cinder")

    def http(self, method, path, body=None, token=None, **params):
        headers = {"X-Auth-Token": token or self._nova.token}
        return self._session.request(
            method, self.url + path, json=body, params=params, headers=headers, timeout=PATIENCE
        )

    def api(self, method, path, body=None, **options):
        """Like ``http``, but returns the body or raises."""
        return checked(self.http(method, path, body, **options))

    def requests(self):
        """Every request so far, Nova's own included."""
        return self._requests("cinder")

    def volume(self, volume):
        return self.api("GET", f"/volumes/{volume}")["volume"]

    def create_volume(self, name, image_properties=None, *, size=1, token=None):
        """A bootable one in the project of ``token``, as if made from such an image."""
        body = {"volume": {"name": name, "size": size}}
        volume = self.api("POST", "/volumes", body, token=token)["volume"]["id"]
        self._wait_until_available(volume)
        path = f"/volumes/{volume}/action"
        self.api("POST", path, {"os-set_bootable": {"bootable": True}})
        if image_properties:
            self.api("POST", path, {"os-set_image_metadata": {"metadata": image_properties}})
        return volume

    def delete_volume(self, volume):
        """Delete its server first."""
        path = f"/volumes/{volume}"
        self._wait_until_available(volume)
        self.api("DELETE", path)
        self.wait_for(f"{volume} to go", lambda: self.http("GET", path).status_code == 404)

    def _wait_until_available(self, volume):
        self.wait_for(
            f"{volume} to be available", lambda: self.volume(volume)["status"] == "available"
        )
