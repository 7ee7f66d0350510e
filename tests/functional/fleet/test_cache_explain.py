"""Explain with --cache, where no host has room: the same answer, in few requests."""

import gzip
import json
import random

from osc_placement.questions.explain import DEFAULT_NEAREST
from osc_placement.sandbox import fleet
from osc_placement.sources.cache_files import MAX_AGE_SECONDS
from tests.functional.fleet import test_cache
from tests.support.case import on_the_default_service_only, seeds
from tests.support.writes import Writes

HOSTS = 12
# The few nearest hosts are read before the cache is opened, which would blur the counts.
NO_ROOM = "explain --resource VCPU=8 --nearest 0"
WHOLE_READ = "failover --cache"


class ExplainCase(test_cache.CacheCase):
    def setUp(self):
        super().setUp()
        self.proxy = self.through_proxy()

    def inventories_read(self, line=NO_ROOM):
        """With the cache, which must not change the answer. It spares ``self.saved`` requests."""
        self.proxy.seen.clear()
        fresh = self.cli(line, "-f", "json")
        self.assertIn(fresh.exit, (0, 3), fresh.stderr)
        without = len(self.proxy.seen)
        self.proxy.seen.clear()
        self.assertEqual(fresh, self.cli(line, "-f", "json", "--cache"))
        self.saved = without - len(self.proxy.seen)
        return sum(seen.path.endswith("/inventories") for seen in self.proxy.seen)

    def rename(self, old, new):
        self.http("PUT", f"/resource_classes/{old}", {"name": new}, version="1.6")


class ChangesTest(ExplainCase):
    """Each host has 8 VCPU, of which a server holds one."""

    def setUp(self):
        super().setUp()
        self.hosts = [self.provider(f"cn{number}", VCPU=8) for number in range(HOSTS)]
        self.servers = [self.claim({host: {"VCPU": 1}}) for host in self.hosts]

    def after_each_way_to_warm_it(self, change, line=NO_ROOM):
        """How many inventories are read after the change, with a cache from each command."""
        homes = {warming: self.home / warming.split()[0] for warming in (line, WHOLE_READ)}
        for warming, home in homes.items():
            self.cli(warming, "--cache", env={"XDG_CACHE_HOME": str(home)})
        change()
        counts = []
        for home in homes.values():
            self.env["XDG_CACHE_HOME"] = str(home)
            counts.append(self.inventories_read(line))
            self.assertEqual(0, self.inventories_read(f"{line} --nearest 50"))
        return counts

    def test_nothing_has_changed(self):
        self.assertEqual([0, 0], self.after_each_way_to_warm_it(lambda: None))
        self.assertEqual(HOSTS, self.saved)
        self.assertEqual(DEFAULT_NEAREST, self.inventories_read("explain --resource VCPU=8"))

    def test_a_unit_limit_that_no_summary_shows(self):
        def limit():
            route = f"/resource_providers/{self.hosts[0]}/inventories/VCPU"
            self.http("PUT", route, self.http("GET", route) | {"max_unit": 4})

        self.assertEqual([1, 1], self.after_each_way_to_warm_it(limit))
        self.assertIn("1 is held back by unit limits", self.json(NO_ROOM, exit=3)["summary"])

    def test_a_claim_comes_and_another_leaves(self):
        leaving = self.claim({self.hosts[0]: {"VCPU": 7}})

        def change():
            self.http("DELETE", f"/allocations/{leaving}")
            self.claim({self.hosts[1]: {"VCPU": 7}})

        self.assertEqual([1, 1], self.after_each_way_to_warm_it(change))

    def test_providers_come_go_and_are_made_again_with_their_old_generation(self):
        gone, remade = self.provider("gone", VCPU=4), self.provider("remade", VCPU=4)

        def change():
            for uuid in (gone, remade):
                self.http("DELETE", f"/resource_providers/{uuid}")
            self.provider("remade", uuid=remade, VCPU={"total": 6, "max_unit": 2})
            self.provider("new", VCPU=2)

        self.assertEqual([2, 2], self.after_each_way_to_warm_it(change))

    def test_a_renamed_class_whose_old_name_is_defined_again(self):
        """A full node is in no summary."""
        for number in range(HOSTS):
            node = self.provider(f"node{number}", CUSTOM_OLD=2)
            self.claim({node: {"CUSTOM_OLD": 2 if number % 2 else 1}})
            self.provider(f"other{number}", CUSTOM_OTHER={"total": 1, "reserved": 1})

        def change():
            self.rename("CUSTOM_OLD", "CUSTOM_NEW")
            self.rename("CUSTOM_OTHER", "CUSTOM_OLD")

        line = "explain --resource CUSTOM_OLD=2 --nearest 0"
        self.after_each_way_to_warm_it(change, line)
        self.inventories_read("explain --resource CUSTOM_NEW=2")
        self.inventories_read(NO_ROOM)


class RandomWritesTest(ExplainCase):
    @on_the_default_service_only
    def test_after_every_kind_of_write(self):
        for seed in seeds(1):
            rng = random.Random(seed)
            writes = Writes(self.sandbox, rng)
            for write in (*[writes.add_provider] * 14, *[writes.boot] * 20):
                write()
            self.cli(WHOLE_READ)
            for kind in Writes.KINDS:
                with self.subTest(seed=seed, kind=kind):
                    self.assertTrue(any(getattr(writes, kind)() for _ in range(50)))
                    (custom,) = (n for n in self.api.resource_classes.list() if "CUSTOM" in n)
                    self.inventories_read(f"explain --resource VCPU=17 --resource {custom}=17")
            self.assertGreater(self.saved, 0)


@on_the_default_service_only
class FilesTest(ExplainCase):
    def setUp(self):
        super().setUp()
        self.hosts = [self.provider(f"cn{number}", VCPU=4) for number in range(HOSTS)]

    def age(self, seconds):
        """As if so much time had passed."""
        for path in self.folder.iterdir():
            stored = json.loads(gzip.decompress(path.read_bytes()))
            if "first_read" in stored:
                stored["first_read"] -= seconds
            for row in stored.get("inventories", {}).values():
                row[0] -= seconds
            path.write_bytes(gzip.compress(json.dumps(stored).encode()))

    def test_it_leaves_the_picture_of_a_whole_read_as_it_is(self):
        self.cli(WHOLE_READ)
        (picture,) = self.folder.iterdir()
        before = picture.read_bytes()
        self.claim({self.hosts[0]: {"VCPU": 1}})
        self.assertEqual([1, 0], [self.inventories_read(), self.inventories_read()])
        self.assertEqual(before, picture.read_bytes())
        self.assertEqual([0o600] * 2, [p.stat().st_mode & 0o777 for p in self.folder.iterdir()])

    def test_use_does_not_put_off_the_fresh_read_of_an_inventory(self):
        for warming in (f"{NO_ROOM} --cache", WHOLE_READ):
            with self.subTest(warming):
                self.cli(warming)
                self.age(MAX_AGE_SECONDS - 600)
                self.claim({self.hosts[0]: {"VCPU": 1}})
                self.assertEqual(1, self.inventories_read())
                self.age(600)
                self.assertEqual(HOSTS - 1, self.inventories_read())
                self.age(MAX_AGE_SECONDS)

    def test_a_damaged_file_costs_one_fresh_read(self):
        self.inventories_read()
        (path,) = self.folder.iterdir()
        path.write_bytes(path.read_bytes()[:-20])
        self.assertEqual([HOSTS, 0], [self.inventories_read(), self.inventories_read()])

    def test_where_hosts_match_the_cache_is_not_even_opened(self):
        self.provider("small", VCPU=1)
        for words in ("", "--provider small", "--nearest 5"):
            with self.subTest(words):
                self.inventories_read(f"explain --resource VCPU=2 {words}")
                self.assertEqual(0, self.saved)
                self.assertFalse(self.folder.exists())

    def test_a_terminal_gets_the_hint_only_where_the_cache_would_help(self):
        def hints(line):
            result = self.cli(line, terminal=True)
            return (result.stdout + result.stderr).count("PLACEMENT_CACHE=1")

        self.assertEqual(0, hints(NO_ROOM))
        self.sandbox.reset()
        self.sandbox.fill(fleet.build(320))
        no_room = "explain --resource MEMORY_MB=99999999"
        self.assertEqual(1, hints(no_room))
        self.assertEqual(0, hints(f"{no_room} --cache"))
        self.assertEqual(0, hints("explain --resource VCPU=1"))
