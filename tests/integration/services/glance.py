"""A real Glance."""

from tests.integration.services.base import PATIENCE, Service, checked, listen, url_of


class Glance(Service):
    """It takes ``token`` as an admin's. ``variables`` point a client at it."""

    def __init__(self, token):
        self._token = token

    def _start(self):
        listener = listen()
        self.url = url_of(listener)
        self.variables = {"OS_IMAGE_ENDPOINT_OVERRIDE": self.url}
        self._serve("glance", listener, tokens=[self._token])
        self._wait_until_ready("glance")

    def api(self, method, path, body=None):
        headers = {"X-Auth-Token": self._token}
        url = f"{self.url}/v2{path}"
        return checked(
            self._session.request(method, url, json=body, headers=headers, timeout=PATIENCE)
        )

    def create(self, name, disk_format="raw", properties=None):
        """Returns the image as the API shows it."""
        fields = {"name": name, "disk_format": disk_format, "container_format": "bare"}
        return self.api("POST", "/images", {**fields, "visibility": "public", **(properties or {})})

    def requests(self):
        return self._requests("glance")
