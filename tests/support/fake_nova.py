"""A stand-in for Nova's read routes, for faults and sizes that a real one cannot be made to have.

Its records have the shapes that ``tests/integration`` gets from the real service.
"""

from tests.support.proxy import Proxy, Reply

FLAVOR = {"original_name": "small", "vcpus": 1, "ram": 64, "disk": 1, "ephemeral": 0, "swap": 0}


class FakeNova:
    """Change the lists at will. ``intercept`` is as for a ``Proxy``, and is asked first."""

    def __init__(self, page_size=2):
        self.hypervisors, self.servers, self.migrations = [], [], []
        self.page_size = page_size
        self.intercept = None
        self.proxy = Proxy(None, lambda seen: self._intercepted(seen) or self.answer(seen))
        self.link_origin = self.proxy.url
        self.variables = {"OS_COMPUTE_ENDPOINT_OVERRIDE": f"{self.proxy.url}/v2.1"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.proxy.stop()

    def add_hypervisor(self, name, uuid):
        names = {"id": uuid, "hypervisor_hostname": name, "service": {"host": name}}
        self.hypervisors.append({**names, "state": "up", "hypervisor_type": "QEMU"})

    def add_server(self, uuid, host, status="ACTIVE", flavor=FLAVOR, project="project"):
        server = {
            "id": uuid,
            "status": status,
            "tenant_id": project,
            "user_id": "user",
            "flavor": {"extra_specs": {}, **flavor},
            "image": {"id": "image"},
            "OS-EXT-SRV-ATTR:host": host,
            "OS-EXT-SRV-ATTR:hypervisor_hostname": host,
            "OS-EXT-STS:task_state": None,
        }
        self.servers.append(server)
        return server

    def add_migration(self, uuid, server, status, source):
        record = {"uuid": uuid, "instance_uuid": server, "source_compute": source}
        self.migrations.append({**record, "status": status, "migration_type": "migration"})

    def answer(self, seen):
        route, query = seen.path.removeprefix("/v2.1/"), dict(seen.query)
        if route == "servers/detail":
            listed = [] if "deleted" in query else self.servers
            return self._page(seen, "servers", listed, "id")
        if route == "os-hypervisors/detail":
            return self._page(seen, "hypervisors", self.hypervisors, "id")
        if route == "os-migrations":
            filters = {"instance_uuid": "instance_uuid", "host": "source_compute"}
            wanted = {filters[name]: query[name] for name in filters.keys() & query.keys()}
            listed = [found for found in self.migrations if wanted.items() <= found.items()]
            return self._page(seen, "migrations", listed, "uuid")
        if route == "os-aggregates":
            return Reply.of_json(200, {"aggregates": []})
        collection, _, uuid = route.partition("/")
        key = collection.removeprefix("os-").removesuffix("s")
        for found in getattr(self, f"{key}s"):
            if found["id"] == uuid:
                return Reply.of_json(200, {key: found})
        return Reply.of_json(404, {"itemNotFound": {"code": 404, "message": f"No {key} {uuid}."}})

    def _intercepted(self, seen):
        return self.intercept and self.intercept(seen)

    def _page(self, seen, key, items, identifier):
        query = dict(seen.query)
        marker, size = query.get("marker"), min(self.page_size, int(query.get("limit", 1000)))
        start = [item[identifier] for item in items].index(marker) + 1 if marker else 0
        body = {key: items[start : start + size]}
        if len(body[key]) == size:
            link = f"{self.link_origin}{seen.path}?marker={body[key][-1][identifier]}"
            body[f"{key}_links"] = [{"rel": "next", "href": link}]
        return Reply.of_json(200, body)
