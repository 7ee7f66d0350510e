"""A stand-in for Nova's read routes, for faults and sizes that a real one cannot be made to have.

Its records have the shapes that ``tests/integration`` gets from the real service.
"""

import datetime
import re

from tests.support.proxy import Proxy, Reply

FLAVOR = {"original_name": "small", "vcpus": 1, "ram": 64, "disk": 1, "ephemeral": 0, "swap": 0}


def _sizes(flavor):
    sizes = {"vcpus": flavor.vcpus, "ram": flavor.ram_mb, "disk": flavor.root_gb}
    return {**sizes, "extra_specs": flavor.extra_specs}


class FakeNova:
    """Change the lists at will. ``intercept`` is as for a ``Proxy``, and is asked first."""

    def __init__(self, page_size=2):
        self.hypervisors, self.servers, self.migrations = [], [], []
        self.aggregates, self.server_groups, self.flavors, self.images = [], [], [], []
        #: Each server's actions, by its UUID, and Cinder's volumes.
        self.actions, self.volumes = {}, []
        self.page_size = page_size
        #: Nova 20's, which puts no trait on every host.
        self.version = "2.79"
        self.intercept = None
        self.proxy = Proxy(None, lambda seen: self._intercepted(seen) or self.answer(seen))
        self.link_origin = self.proxy.url
        self.variables = {"OS_COMPUTE_ENDPOINT_OVERRIDE": f"{self.proxy.url}/v2.1"}
        #: With these it also stands in for Glance.
        self.all_variables = {**self.variables, "OS_IMAGE_ENDPOINT_OVERRIDE": self.proxy.url}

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

    def change_server(self, server, **fields):
        """Nova stamps it, so that it is in the list of changes."""
        server.update(fields, updated=f"{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H:%M:%SZ}")

    def add_migration(self, uuid, server, status, source):
        record = {"uuid": uuid, "instance_uuid": server, "source_compute": source}
        self.migrations.append({**record, "status": status, "migration_type": "migration"})

    def fill(self, records):
        """With the records of a stored context."""
        self.version = records.nova_version
        for found in records.hypervisors:
            self.add_hypervisor(found.name, found.uuid)
            status = "enabled" if found.enabled else "disabled"
            self.hypervisors[-1].update(service={"host": found.host}, status=status)
            self.hypervisors[-1].update(hypervisor_type=found.driver)
        groups = {member: [group.uuid] for group in records.groups for member in group.members}
        for found in records.servers:
            flavor = FLAVOR | _sizes(found.flavor) | {"original_name": found.flavor.name}
            server = self.add_server(
                found.uuid, found.node, flavor=flavor, project=found.project_id
            )
            server["OS-EXT-SRV-ATTR:host"] = found.host
            server.update(name=found.name, image={"id": found.image}, scheduler_hints={})
            server.update(server_groups=groups.get(found.uuid, []))
            server.update(pinned_availability_zone=found.zone)
        self.aggregates = [
            {"uuid": a.uuid, "name": a.name, "hosts": [*a.hosts], "availability_zone": a.zone}
            for a in records.aggregates
        ]
        self.server_groups = [
            {"id": g.uuid, "name": g.name, "policy": g.policy, "members": [*g.members]}
            for g in records.groups
        ]
        self.flavors = [{"id": f.id, "name": f.name, **_sizes(f)} for f in records.flavors]
        self.images = [{"id": image.id, "name": image.name} for image in records.images]

    def answer(self, seen):
        route, query = seen.path.removeprefix("/v2.1/"), dict(seen.query)
        if not route:
            return Reply.of_json(200, {"version": {"version": self.version}})
        if route == "servers/detail":
            return self._page(seen, "servers", self._servers_for(query), "id")
        if route == "os-hypervisors/detail":
            part = query.get("hypervisor_hostname_pattern", "")
            listed = [found for found in self.hypervisors if part in found["hypervisor_hostname"]]
            return self._page(seen, "hypervisors", listed, "id")
        if route == "os-services":
            return Reply.of_json(200, {"services": [h["service"] for h in self.hypervisors]})
        if route == "os-migrations":
            filters = {"instance_uuid": "instance_uuid", "host": "source_compute"}
            wanted = {filters[name]: query[name] for name in filters.keys() & query.keys()}
            listed = [found for found in self.migrations if wanted.items() <= found.items()]
            return self._page(seen, "migrations", listed, "uuid")
        if route == "flavors/detail":
            return Reply.of_json(200, {"flavors": self.flavors})
        if route == "os-server-groups":
            page = self.server_groups[int(query["offset"]) :][: self.page_size]
            return Reply.of_json(200, {"server_groups": page})
        if route == "os-aggregates":
            return Reply.of_json(200, {"aggregates": self.aggregates})
        if found := re.fullmatch("servers/(.*)/os-instance-actions(/.*)?", route):
            actions = self.actions.get(found[1], [])
            body = {"instanceAction": actions[0]} if found[2] else {"instanceActions": actions}
            return Reply.of_json(200, body)
        if route in ("/v2.0/ports", "/v3/registered_limits"):
            return Reply.of_json(200, {route.rpartition("/")[2]: []})
        if route.startswith("os-quota-sets/"):
            unlimited = {name: {"limit": -1, "in_use": 0} for name in ("instances", "cores", "ram")}
            return Reply.of_json(200, {"quota_set": unlimited})
        if route == "/v2/images":
            return Reply.of_json(200, {"images": self.images})
        for image in (image for image in self.images if route == f"/v2/images/{image['id']}"):
            return Reply.of_json(200, image)
        collection, _, uuid = route.removeprefix("/v3/").partition("/")
        key = collection.removeprefix("os-").removesuffix("s").replace("-", "_")
        for found in getattr(self, f"{key}s"):
            if found["id"] == uuid and found.get("status") != "DELETED":
                return Reply.of_json(200, {key: found})
        return Reply.of_json(404, {"itemNotFound": {"code": 404, "message": f"No {key} {uuid}."}})

    def _servers_for(self, query):
        if "changes-since" in query:
            listed = [s for s in self.servers if s.get("updated", "") >= query["changes-since"]]
        else:
            listed = [s for s in self.servers if (s["status"] == "DELETED") == ("deleted" in query)]
        if "status" in query:
            listed = [s for s in listed if s["status"] == query["status"]]
        if "name" in query:
            listed = [s for s in listed if re.search(query["name"], s.get("name", ""))]
        if batch := query.get("reservation_id"):
            listed = [s for s in self.servers if s.get("OS-EXT-SRV-ATTR:reservation_id") == batch]
        if "host" in query:
            listed = [s for s in listed if s["OS-EXT-SRV-ATTR:host"] == query["host"]]
        return listed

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
