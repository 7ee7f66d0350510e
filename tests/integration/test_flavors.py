"""--flavor through the real commands, reading from a real Nova and booting on it."""

import urllib.parse

from tests.integration.services.keystone import Keystone
from tests.integration.services.nova import HIDE_EXTRA_SPECS, MEMBER_PROJECT, Nova
from tests.support.case import CommandCase

LIST = "allocation candidate list --long"


class RealNovaTest(CommandCase):
    @classmethod
    def setUpClass(cls):
        # Lists come three to a page.
        cls.nova = cls.enterClassContext(Nova(["cn1", "cn2"], max_limit=3))
        cls.env = cls.nova.env

    def amounts(self, flavor, *words, **options):
        (allocation,) = {
            row["allocation"] for row in self.json(LIST, f"--flavor={flavor}", *words, **options)
        }
        return {name: int(n) for name, n in (pair.split("=") for pair in allocation.split(","))}

    def last_query(self):
        asked = self.nova.placement_requests()
        query = [seen for seen in asked if seen["path"] == "/allocation_candidates"][-1]["query"]
        return {key: set(value.split(",")) for key, value in urllib.parse.parse_qsl(query)}

    def test_it_asks_what_the_scheduler_asks_and_claims(self):
        sizes = {"vcpus": 2, "disk": 3, "swap": 1025, "OS-FLV-EXT-DATA:ephemeral": 4}
        specs = {"trait:HW_CPU_X86_AVX2": "forbidden", "resources:MEMORY_MB": "300"}
        flavor = self.nova.create_flavor("booted", extra_specs=specs, **sizes)
        for words in ((), ("--boot-from-volume",)):
            with self.subTest(words):
                server = self.nova.boot(flavor, from_volume=bool(words))
                novas = self.last_query()
                (held,) = self.nova.placement.held_by(server).values()
                self.assertEqual(held, self.amounts("booted", *words))
                del novas["limit"]
                self.assertEqual(novas, self.last_query())

    def test_a_disabled_host_is_left_out(self):
        self.nova.create_flavor("any")
        self.nova.update_service("cn2", status="disabled")
        self.addCleanup(self.nova.update_service, "cn2", status="enabled")
        self.assertEqual(["cn1"], [row["name"] for row in self.json(f"{LIST} --flavor any")])

    def test_names_and_ids_on_a_late_page(self):
        name = "-gr\u00f6\u00dfe 1/2?&%41 'x'"
        self.nova.create_flavor(name, ram=101, id="zz odd.id")
        self.nova.create_flavor("zz odd.id", ram=102, id="zzz")
        for wanted, ram in ((name, 101), ("zz odd.id", 101), ("zzz", 102)):
            self.assertEqual(ram, self.amounts(wanted)["MEMORY_MB"])
        self.assertTrue(any("marker=" in seen["query"] for seen in self.nova.requests()))

    def test_a_private_flavor(self):
        flavor = self.nova.create_flavor("own", ram=103, **{"os-flavor-access:is_public": False})
        self.assertEqual(103, self.amounts("own")["MEMORY_MB"])
        member = self.nova.member_env
        for wanted in ("own", flavor):
            self.assertIn("No flavor has", self.fails(f"{LIST} --flavor {wanted}", env=member))
        access = {"addTenantAccess": {"tenant": MEMBER_PROJECT}}
        self.nova.api("POST", f"/flavors/{flavor}/action", access)
        self.assertEqual(103, self.amounts("own", env=member)["MEMORY_MB"])

    def test_unknown(self):
        self.nova.create_flavor("compute.large", id="known")
        self.assertIn("Did you mean 'compute.large'?", self.fails(f"{LIST} --flavor compute.lrge"))
        self.assertIn("No flavor has", self.fails(f"{LIST} --flavor known.json"))

    def test_hidden_specs_differ_from_none(self):
        self.nova.create_flavor("plain")
        self.assertEqual("", self.ok(f"{LIST} --flavor plain").stderr)
        with self.nova.policy(HIDE_EXTRA_SPECS):
            self.assertIn("hides the extra specs", self.fails(f"{LIST} --flavor plain"))

    def test_unjudged_specs_are_named(self):
        self.nova.create_flavor("huge", extra_specs={"hw:mem_page_size": "1GB"})
        self.assertRegex(self.ok(f"{LIST} --flavor huge").stderr, "cannot judge.*hw:mem_page_size")


class CatalogTest(CommandCase):
    def test_nova_is_found_in_the_catalog_once_it_is_there(self):
        keystone = self.enterContext(Keystone())
        self.env = keystone.env
        self.assertIn("--flavor needs Nova", self.fails(f"{LIST} --flavor any"))
        self.enterContext(Nova(["cn1"], keystone=keystone)).create_flavor("any")
        self.assertEqual(["cn1"], [row["name"] for row in self.json(f"{LIST} --flavor any")])
