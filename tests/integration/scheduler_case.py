"""The base of tests in which the real scheduler is the judge."""

import contextlib
import json
import re
import tempfile
import urllib.parse
from pathlib import Path

import requests

from tests.integration.nova_audit_case import NovaAuditCase
from tests.integration.services.glance import Glance
from tests.integration.services.nova import Nova

SECRET = "hunter2-of-the-database"
DEFAULT_FILTERS = [
    "ComputeFilter",
    "ComputeCapabilitiesFilter",
    "ImagePropertiesFilter",
    "ServerGroupAntiAffinityFilter",
    "ServerGroupAffinityFilter",
]


def without_limit(query):
    return "&".join(pair for pair in query.split("&") if not pair.startswith("limit="))


def without_suffixes(query):
    """Nova names the groups of PCI devices at random."""
    pairs = urllib.parse.parse_qsl(without_limit(query))
    return sorted((re.sub(r"(_pci|[0-9a-f-]{37})[0-9]+$", "*", key), value) for key, value in pairs)


class SchedulerCase(NovaAuditCase):
    """A Nova with ``hosts``, and a Glance whose images it has too."""

    program = "placement"
    hosts = ("cn1", "cn2")
    #: Whether Nova uses the real Neutron and Cinder, in place of its own stand-ins.
    has_neighbours = False

    @classmethod
    def setUpClass(cls):
        real = cls.has_neighbours
        cls.nova = cls.enterClassContext(Nova(cls.hosts, neutron=real, cinder=real))
        cls.neutron, cls.cinder = cls.nova.neutron, cls.nova.cinder
        cls.glance = cls.enterClassContext(Glance(cls.nova.token))
        cls.placement = cls.nova.placement
        cls.small = cls.nova.create_flavor("small", ram=64)
        cls.plain = cls.image("plain")

    @classmethod
    def image(cls, name, disk_format="raw", properties=None):
        image = cls.glance.create(name, disk_format, properties)["id"]
        cls.nova.add_image(image, name, disk_format, properties or {})
        return image

    def setUp(self):
        super().setUp()
        self.env = {**self.env, **self.glance.variables}

    def boot(self, host=None, flavor=None, **options):
        server = self.nova.boot(flavor or self.small, host, **{"image": self.plain, **options})
        self.addCleanup(self.delete_if_there, server)
        return server

    def boot_batch(self, flavor, count, **options):
        servers = self.nova.boot_batch(flavor, count, **{"image": self.plain, **options})
        for server in servers:
            self.addCleanup(self.delete_if_there, server)
        return servers

    def port(self, network, **fields):
        port = self.neutron.create_port(network, **fields)
        self.addCleanup(self.neutron.http, "DELETE", f"/ports/{port}")
        return port

    def routed(self, *groups):
        network, segments = self.neutron.create_routed_network("routed", *groups)
        self.addCleanup(self.neutron.delete_network, network)
        return network, segments

    def volume(self, name, properties, token=None):
        volume = self.cinder.create_volume(name, properties, token=token)
        self.addCleanup(self.cinder.delete_volume, volume)
        return volume

    def delete_if_there(self, server):
        if self.nova.http("GET", f"/servers/{server}").ok:
            self.nova.delete(server)

    def set_quota(self, project, **limits):
        self.nova.set_quota(project, **limits)
        self.addCleanup(self.nova.reset_quota, project)

    def is_within_quota(self, act):
        """Whether Nova takes the request that ``act`` sends. Any other refusal is an error."""
        try:
            act()
        except requests.HTTPError as refusal:
            if refusal.response.status_code != 403:
                raise
            return False
        return True

    def try_resize(self, server, flavor):
        """Whether Nova makes it. The server is left as it was."""
        before = len(self.nova.migrations(server))
        self.nova.act(server, "resize", {"flavorRef": flavor})

        def outcome():
            moves = self.nova.migrations(server)
            return len(moves) > before and moves[0]["status"] in ("finished", "error") and moves

        is_made = self.nova.wait_for(f"the resize of {server}", outcome)[0]["status"] == "finished"
        self.nova.wait_for_status(server, "VERIFY_RESIZE" if is_made else "ACTIVE")
        if is_made:
            self.nova.revert(server)
        return is_made

    def group(self, policy, token=None, **rules):
        body = {"name": f"{policy} tier", "policy": policy, **({"rules": rules} if rules else {})}
        made = self.nova.api("POST", "/os-server-groups", {"server_group": body}, token=token)
        self.addCleanup(self.nova.api, "DELETE", f"/os-server-groups/{made['server_group']['id']}")
        return made["server_group"]["id"]

    def set_state(self, host, *, down=False, disabled=False):
        if disabled:
            self.nova.update_service(host, status="disabled")
            self.addCleanup(self.nova.update_service, host, status="enabled")
        if down:
            self.nova.force_down(host)
            self.addCleanup(self.nova.force_down, host, False)

    def set_trait(self, host, trait, *, present=True):
        def change(add):
            now = set(
                self.http("GET", f"/resource_providers/{self.uuid_of(host)}/traits")["traits"]
            )
            self.put(host, "traits", sorted(now | {trait} if add else now - {trait}))

        if trait.startswith("CUSTOM_"):
            self.http("PUT", f"/traits/{trait}")
        change(present)
        self.addCleanup(change, not present)

    def configure(self, **sections):
        """Set these options in Nova until the test ends, and return a nova.conf that has them."""
        lines, stack = (
            ["[database]", f"connection = mysql://nova:{SECRET}@db/nova"],
            contextlib.ExitStack(),
        )
        self.addCleanup(self.nova.reload_scheduler)
        self.addCleanup(stack.close)
        for section, options in sections.items():
            lines.append(f"[{section}]")
            for option, value in options.items():
                given = list(map(json.dumps, value)) if option == "alias" else value
                stack.enter_context(
                    self.nova.config(option, given, None if section == "DEFAULT" else section)
                )
                texts = [",".join(given)] if option == "enabled_filters" else given
                lines += [
                    f"{option} = {t}" for t in (texts if isinstance(texts, list) else [texts])
                ]
        self.nova.reload_scheduler()
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "nova.conf")
        path.write_text("\n".join(lines))
        return f"--nova-conf={path}"

    def explain(self, *words):
        result = self.cli("explain -f json", *words)
        self.assertIn(result.exit, (0, 3), result.stderr)
        self.assertNotIn(SECRET, result.stdout + result.stderr)
        answer = result.json()
        if answer["usable"] is not None and (answer["fits"], answer["quota"]) == (None, None):
            self.assertEqual(0 if answer["usable"] else 3, result.exit)
        return answer | {"exit": result.exit}

    def queries_during(self, act):
        """What the scheduler asks Placement while ``act`` runs."""
        before = len(self.placement.requests())
        act()
        sent = self.placement.requests()[before:]
        return [without_limit(s["query"]) for s in sent if s["path"] == "/allocation_candidates"]

    def explained_boot(self, words, flavor, count=1, **options):
        """Explain a server just before it is scheduled. Returns it, the answer and the queries.

        With ``count``, the server is the first of a batch.
        """
        hold = contextlib.ExitStack()
        with hold:
            wait = hold.enter_context(self.nova.hold("scheduling"))
            if count > 1:
                server, *others = self.boot_batch(flavor, count, wait=None, **options)
            else:
                server, others = self.boot(None, flavor, wait=None, **options), []
            wait()
            answer = self.explain("--server", server, *words)

            def finish():
                hold.close()
                for booted in (server, *others):
                    self.nova.wait_for_status(booted, "ACTIVE", "ERROR")

            return server, answer, self.queries_during(finish)
