"""Thin helpers over Nova's real API. Each returns once the operation has settled."""

import uuid

from tests.integration.services.base import PATIENCE, checked

# The newest version in which an evacuated server is still started on its new host.
VERSION = "2.94"
# What Nova's stand-in for Glance holds.
_IMAGE = "155d900f-4e14-4e4c-a73d-069cbf4541e6"
_SETTLED = ("ACTIVE", "SHUTOFF")


def _networks(ports, networks):
    return [{"port": port} for port in ports] + [{"uuid": net} for net in networks] or "none"


class NovaAPI:
    """The part of ``Nova`` that needs nothing but the API. Servers and flavors go by their IDs."""

    def http(self, method, path, body=None, version=VERSION, token=None, **params):
        headers = {
            "X-Auth-Token": token or self.token,
            "OpenStack-API-Version": f"compute {version}",
        }
        return self._session.request(
            method, self.url + path, json=body, params=params, headers=headers, timeout=PATIENCE
        )

    def api(self, method, path, body=None, **options):
        """Like ``http``, but returns the body or raises."""
        return checked(self.http(method, path, body, **options))

    def list(self, path, key, **options):
        """Every item of a paged list."""
        page = self.api("GET", path, **options)
        items = page[key]
        kept = {name: options[name] for name in ("version", "token") if name in options}
        while links := page.get(f"{key}_links"):
            page = self.api("GET", links[0]["href"].removeprefix(self.url), **kept)
            items += page[key]
        return items

    def create_flavor(self, name, vcpus=1, ram=512, disk=1, extra_specs=None, **fields):
        flavor = {"name": name, "vcpus": vcpus, "ram": ram, "disk": disk, **fields}
        flavor_id = self.api("POST", "/flavors", {"flavor": flavor})["flavor"]["id"]
        if extra_specs:
            # From 2.86 Nova refuses malformed specs, which older clouds still hold.
            body = {"extra_specs": extra_specs}
            self.api("POST", f"/flavors/{flavor_id}/os-extra_specs", body, version="2.85")
        return flavor_id

    def create_aggregate(self, name, hosts=()):
        """Returns the aggregate as the API shows it."""
        reply = self.api("POST", "/os-aggregates", {"aggregate": {"name": name}})
        path = f"/os-aggregates/{reply['aggregate']['id']}/action"
        for host in hosts:
            reply = self.api("POST", path, {"add_host": {"host": host}})
        return reply["aggregate"]

    def set_quota(self, project, **limits):
        """Nova's own quotas, such as ``instances``, ``cores`` and ``ram``. All start unlimited."""
        self.api("PUT", f"/os-quota-sets/{project}", {"quota_set": {"force": True, **limits}})

    def reset_quota(self, project):
        self.api("DELETE", f"/os-quota-sets/{project}")

    def update_service(self, host, **fields):
        self.api("PUT", f"/os-services/{self._service_id(host)}", fields)

    def force_down(self, host, down=True):
        self.update_service(host, forced_down=down)

    def delete_service(self, host):
        self.api("DELETE", f"/os-services/{self._service_id(host)}")

    def _service_id(self, host):
        (service,) = self.api("GET", "/os-services", host=host, binary="nova-compute")["services"]
        return service["id"]

    def server(self, server):
        return self.api("GET", f"/servers/{server}")["server"]

    def host_of(self, server):
        return self.server(server)["OS-EXT-SRV-ATTR:host"]

    def migrations(self, server):
        """The server's migrations, newest first."""
        found = self.list("/os-migrations", "migrations", instance_uuid=server)
        return sorted(found, key=lambda migration: -migration["id"])

    def wait_for_status(self, server, *statuses):
        """Wait until the server has one of ``statuses`` and no task."""

        def arrived():
            shown = self.server(server)
            if shown["OS-EXT-STS:task_state"]:
                return False
            if shown["status"] == "ERROR" and "ERROR" not in statuses:
                raise RuntimeError(f"{server} failed: {shown.get('fault')}")
            return shown["status"] in statuses

        self.wait_for(f"{server} to be {statuses}", arrived)

    def wait_for_migration(self, server, status):
        """Wait until the server's newest migration has ``status``, and return it."""

        def arrived():
            return [found for found in self.migrations(server)[:1] if found["status"] == status]

        return self.wait_for(f"a {status} migration of {server}", arrived)[0]

    def boot(
        self,
        flavor,
        host=None,
        *,
        name="vm",
        image=_IMAGE,
        zone=None,
        hints=None,
        from_volume=False,
        volume=None,
        ports=(),
        networks=(),
        token=None,
        wait="ACTIVE",
        **fields,
    ):
        """Returns the server's UUID. ``wait`` is the status to wait for, or None.

        ``from_volume`` is True, or "naming the image" for a server that shows one all the same.
        ``volume`` is one of the real Cinder's. ``ports`` and ``networks`` are the real Neutron's.
        """
        server = {
            "name": name,
            "flavorRef": flavor,
            "networks": _networks(ports, networks),
            "imageRef": image,
            **fields,
        }
        if zone:
            server["availability_zone"] = zone
        if host:
            server["host"] = host
        if from_volume or volume:
            disk = {"source_type": "volume", "destination_type": "volume", "boot_index": 0}
            server["block_device_mapping_v2"] = [{"uuid": volume or str(uuid.uuid4()), **disk}]
            server["imageRef"] = image if from_volume == "naming the image" else ""
        body = {"server": server, "os:scheduler_hints": hints or {}}
        created = self.api("POST", "/servers", body, token=token)["server"]["id"]
        if wait:
            self.wait_for_status(created, wait)
        return created

    def boot_batch(self, flavor, count, *, name="vm", wait="ACTIVE", **options):
        """``count`` servers by one request, all or none. Returns their UUIDs, in order."""
        first = self.boot(flavor, name=name, wait=None, min_count=count, max_count=count, **options)
        batch = self.server(first)["OS-EXT-SRV-ATTR:reservation_id"]
        found = self.list("/servers/detail", "servers", all_tenants=1, reservation_id=batch)
        found.sort(key=lambda server: server["OS-EXT-SRV-ATTR:launch_index"])
        if wait:
            for server in found:
                self.wait_for_status(server["id"], wait)
        return [server["id"] for server in found]

    def act(self, server, action, body=None, until=()):
        """Any server action; waits for one of the statuses in ``until``, if there are any."""
        self.api("POST", f"/servers/{server}/action", {action: body})
        if until:
            self.wait_for_status(server, *until)

    def stop(self, server):
        self.act(server, "os-stop", until=["SHUTOFF"])

    def attach_share(self, server):
        """The server must be stopped."""
        path, share = f"/servers/{server}/shares", {"share_id": str(uuid.uuid4())}
        self.api("POST", path, {"share": share}, version="2.97")

        def is_attached():
            return self.api("GET", path, version="2.97")["shares"][0]["status"] == "inactive"

        self.wait_for(f"the share of {server}", is_attached)

    def start(self, server):
        self.act(server, "os-start", until=["ACTIVE"])

    def pause(self, server):
        self.act(server, "pause", until=["PAUSED"])

    def resize(self, server, flavor):
        self.act(server, "resize", {"flavorRef": flavor}, until=["VERIFY_RESIZE"])

    def migrate(self, server, host=None):
        self.act(server, "migrate", {"host": host}, until=["VERIFY_RESIZE"])

    def confirm(self, server):
        self.act(server, "confirmResize", until=_SETTLED)
        self._wait_until_released(self.wait_for_migration(server, "confirmed"))

    def revert(self, server):
        self.act(server, "revertResize", until=_SETTLED)
        self._wait_until_released(self.wait_for_migration(server, "reverted"))

    def live_migrate(self, server, host=None, *, wait=True):
        self.act(server, "os-migrateLive", {"host": host, "block_migration": "auto"})
        if wait:
            self.finish_live_migration(server)

    def force_move(self, server, host):
        """Up to this version, a live migration can bypass the scheduler."""
        body = {"os-migrateLive": {"host": host, "block_migration": "auto", "force": True}}
        self.api("POST", f"/servers/{server}/action", body, version="2.67")
        self.finish_live_migration(server)

    def finish_live_migration(self, server):
        self.wait_for_status(server, "ACTIVE", "PAUSED")
        self._wait_until_released(self.wait_for_migration(server, "completed"))

    def evacuate(self, server, host=None, *, wait=True):
        """The server's host must be stopped or forced down."""
        self.act(server, "evacuate", {"host": host} if host else {}, _SETTLED if wait else ())
        if wait:
            self.wait_for_migration(server, "done")

    def shelve(self, server):
        """Shelve and offload. With ``shelved_offload_time`` set, use ``act`` instead."""
        self.act(server, "shelve")
        self.wait_until_offloaded(server)

    def wait_until_offloaded(self, server):
        self.wait_for_status(server, "SHELVED_OFFLOADED")
        # Nova sets the status first, and clears the host a moment later.
        self.wait_for(f"{server} to leave its host", lambda: not self.host_of(server))

    def unshelve(self, server):
        self.act(server, "unshelve", until=["ACTIVE"])

    def _wait_until_released(self, migration):
        # Nova sets a migration's last status before it frees the source.
        self._wait_until_empty(migration["uuid"])

    def _wait_until_empty(self, consumer):
        self.wait_for(f"{consumer} to hold nothing", lambda: not self.placement.held_by(consumer))

    def delete(self, server):
        # Nova cannot force the deletion of a server that is on no host.
        if self.server(server)["status"] == "SOFT_DELETED":
            self.act(server, "forceDelete")
        else:
            self.api("DELETE", f"/servers/{server}")
        self.wait_for(
            f"{server} to go", lambda: self.http("GET", f"/servers/{server}").status_code == 404
        )
        self._wait_until_empty(server)
