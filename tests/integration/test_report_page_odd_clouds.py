"""The report in headless Chromium, of clouds with odd names, outages or no hosts."""

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Records
from osc_placement.model.records import Flavor, Hypervisor, Server
from osc_placement.sandbox.demo import GIB, fixed_uuid
from osc_placement.sandbox.demo_context import NOVA_VERSION, zone
from tests.functional.fleet.test_exports import ODD
from tests.integration.page_case import PageCase

LONG, HEBREW, CONTROLS = "w" * 200, "שרת", "red\x1b[31m\u202e"
SPELLED_OUT = r"red\x1b[31m\u202e"
#: Each is the name of a host, of its zone, of its server and of that server's project.
NAMES = [LONG, HEBREW, CONTROLS, ODD, "dead", "idle", *(f"plain-{letter}" for letter in "abcdefg")]
WHOLE_HOST = Flavor("whole", 8, 8 * GIB, id="whole")


def odd_cloud():
    """Thirteen zones of one host. The hosts "dead" and HEBREW are full, and "dead" is down."""
    flavors = [Flavor(name, 1, GIB, id=str(number)) for number, name in enumerate(NAMES[:4])]
    sizes = {"VCPU": Inventory(8), "MEMORY_MB": Inventory(8 * GIB), "DISK_GB": Inventory(99_999)}
    states, consumers, hypervisors, zones, servers = [], [], [], [], []
    for number, name in enumerate(NAMES, start=1):
        root, aggregate, server = (fixed_uuid(kind, number) for kind in ("c0", "a2", "5e"))
        states.append(ProviderState(Provider(root, name, 0), sizes, aggregates={aggregate}))
        hypervisors.append(Hypervisor(root, name, name, up=name not in ("dead", "idle")))
        zones.append(zone(aggregate, name, frozenset([name]), number, name))
        if name == "idle":
            continue
        flavor, project = WHOLE_HOST if name in ("dead", HEBREW) else flavors[0], f"p{number}"
        claim = {root: {"VCPU": flavor.vcpus, "MEMORY_MB": flavor.ram_mb}}
        consumers.append(Consumer(server, claim, project, "user"))
        servers.append(
            Server(server, "ACTIVE", project, "user", name, name, None, flavor, name=name)
        )
    pool = Provider(fixed_uuid("c0", 99), f"pool-{LONG}"[:200], 0)
    states.append(ProviderState(pool, {"DISK_GB": Inventory(10**7)}, frozenset([SHARING_TRAIT])))
    records = Records(
        NOVA_VERSION,
        flavors=flavors,
        hypervisors=hypervisors,
        aggregates=zones,
        groups=[],
        servers=servers,
        migrations=[],
        projects={f"p{number}": name for number, name in enumerate(NAMES, start=1)},
    )
    return Cloud.of(states, consumers), records


class OddCloudTest(PageCase):
    @classmethod
    def setUpClass(cls):
        cls.page = cls.page_of(*odd_cloud())

    def test_a_down_host_with_servers_comes_first_though_it_has_no_room(self):
        self.assert_says("What needs attention 1 host is down, with 1 server: dead.")

    def test_a_zone_that_is_wholly_down_is_called_so(self):
        self.assert_says("Every host in zone idle is down.", "idle every host is down")

    def test_long_names_and_13_zones_lose_nothing(self):
        self.assert_nothing_is_lost()
        for survey in self.page.surveys.values():
            counts = [cell for row in survey["rows"]["flavors"] for cell in row[1:]]
            self.assertEqual(4 * (1 + 13), len(counts))
        on_screen = self.page.texts["desktop"].count("w")
        self.assertGreaterEqual(self.page.texts["paper"].count("w"), on_screen)

    def test_a_name_stays_text_and_is_printable(self):
        self.assertNotRegex(self.page.source, "[\x00-\x09\x0b-\x1f\u202e]|<img")
        self.assert_says(SPELLED_OUT)
        for survey in self.page.surveys.values():
            for section in ("zones", "flavors", "hosts", "projects"):
                names = " ".join(row[0] for row in survey["rows"][section])
                self.assertIn(SPELLED_OUT, names)
                self.assertIn(ODD, names)

    def test_what_follows_a_right_to_left_name_stays_on_its_right(self):
        probe = f"""const nodes = page.textNodes(page.view.document.body);
            return nodes.flatMap((node, index) => {{
              const [name] = page.boxes(node, /{HEBREW}/);
              if (!name) return [];
              const [number] = nodes.slice(index).flatMap(later => page.boxes(later, /\\d+/));
              const isOnItsLine = number.top < name.bottom && number.bottom > name.top;
              return isOnItsLine ? [number.left >= name.right] : [];
            }})"""
        for screen, is_on_the_right in self.page.ask(probe).items():
            self.assertGreater(len(is_on_the_right), 2, screen)
            self.assertNotIn(False, is_on_the_right, screen)

    def test_on_paper_too_a_right_to_left_name_comes_before_its_number(self):
        lines = [line for line in self.page.printed_lines() if len(line) == 2 and "100%" in line]
        # A PDF has a word's letters from left to right.
        self.assertIn([HEBREW[::-1], "100%"], lines)


class NoHostsTest(PageCase):
    def test_it_says_that_no_flavor_fits(self):
        records = Records(NOVA_VERSION, [WHOLE_HOST], [], [], [], [], [])
        self.page = self.page_of(Cloud.of([], []), records)
        self.assert_says(
            "What needs attention There are no hosts, so no server can be placed.",
            "No flavor fits, since there are no hosts.",
        )
        for text in self.page.texts.values():
            self.assertNotRegex(text, "Nothing|No flavors are known|0 of 0")
