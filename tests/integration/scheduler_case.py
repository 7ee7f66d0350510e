"""The base of tests in which the real scheduler is the judge."""

import contextlib
import json
import re
import tempfile
import urllib.parse
from pathlib import Path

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

    @classmethod
    def setUpClass(cls):
        cls.nova = cls.enterClassContext(Nova(cls.hosts))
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
        return super().boot(host, flavor, **{"image": self.plain, **options})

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
        if answer["usable"] is not None:
            self.assertEqual(0 if answer["usable"] else 3, result.exit)
        return answer

    def queries_during(self, act):
        """What the scheduler asks Placement while ``act`` runs."""
        before = len(self.placement.requests())
        act()
        sent = self.placement.requests()[before:]
        return [without_limit(s["query"]) for s in sent if s["path"] == "/allocation_candidates"]

    def explained_boot(self, words, flavor, **options):
        """Explain a server just before it is scheduled. Returns it, the answer and the queries."""
        hold = contextlib.ExitStack()
        with hold:
            wait = hold.enter_context(self.nova.hold("scheduling"))
            server = self.boot(None, flavor, wait=None, **options)
            wait()
            answer = self.explain("--server", server, *words)

            def finish():
                hold.close()
                self.nova.wait_for_status(server, "ACTIVE", "ERROR")

            return server, answer, self.queries_during(finish)
