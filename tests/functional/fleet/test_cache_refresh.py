"""A cloud that is read through the cache equals one that is read afresh."""

import os
import random
import tempfile
from unittest import mock

from osc_placement.model.context import Context
from osc_placement.sources.cache import CloudCache
from osc_placement.sources.capture import capture
from osc_placement.sources.live import LiveSource
from osc_placement.sources.parallel import Runner
from osc_placement.sources.projects import read_project_usage
from osc_placement.sources.reader import ONLY_AGGREGATES, ONLY_SHARES, read_cloud
from osc_placement.sources.whole import read_whole
from tests.support.case import ServiceCase, seeds
from tests.support.clouds import AGGREGATES
from tests.support.writes import Writes


def parts_of(cloud):
    return dict(cloud.states), dict(cloud.consumers), cloud.traits, cloud.resource_classes


def as_a_snapshot(source):
    return parts_of(capture(source)[0])


def as_a_question(source):
    return parts_of(read_whole(source, Context()).cloud)


def as_a_list_of_aggregates(source):
    return parts_of(read_cloud(source, ONLY_AGGREGATES))


def as_usage_by_project(source):
    cloud = read_cloud(source, ONLY_SHARES)
    return parts_of(cloud), dict(read_project_usage(source, cloud.consumers, ()))


READS = (as_a_snapshot, as_a_question, as_a_list_of_aggregates, as_usage_by_project)


class RefreshTest(ServiceCase):
    def setUp(self):
        super().setUp()
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=folder))

    def cached(self, read, identity="someone"):
        source = LiveSource(self.api, Runner())
        source.cache = CloudCache(self.api, lambda: identity)
        found = read(source)
        source.cache.save(source.picture)
        return found

    def assert_cache_is_right(self, read, why="", identity="someone"):
        self.assertEqual(read(LiveSource(self.api, Runner())), self.cached(read, identity), why)

    def test_after_every_kind_of_write(self):
        """The reads take turns with one cache, and the plainest also has one to itself."""
        for seed in seeds(1):
            rng = random.Random(seed)
            writes = Writes(self.sandbox, rng)
            for write in (*[writes.add_provider] * 9, *[writes.boot] * 24):
                write()
            self.cached(as_a_snapshot)
            self.cached(as_a_question, "alone")
            for kind in rng.sample(Writes.KINDS, len(Writes.KINDS)):
                why = f"seed {seed}, {kind}"
                self.assertTrue(any(getattr(writes, kind)() for _ in range(50)), why)
                self.assert_cache_is_right(as_a_question, why, "alone")
                self.assert_cache_is_right(rng.choice(READS), why)
            for _ in range(8):
                kinds = rng.sample(Writes.KINDS, 5)
                for kind in kinds:
                    getattr(writes, kind)()
                self.assert_cache_is_right(rng.choice(READS), f"seed {seed}, {kinds}")
            self.assert_cache_is_right(as_a_snapshot, f"seed {seed}")

    def hosts(self, count=12, **more):
        """Each has a server, and room for more."""
        hosts = [self.provider(f"cn{number}", VCPU=8, **more) for number in range(count)]
        return hosts, [self.claim({host: {"VCPU": 1}}) for host in hosts]

    def test_a_claim_that_leaves_a_full_host(self):
        self.hosts()
        full = self.provider("full", VCPU=2)
        first, _ = (self.claim({full: {"VCPU": 1}}) for _ in range(2))
        self.provider("full and over", VCPU={"total": 1, "reserved": 1})
        self.cached(as_a_snapshot)
        self.http("DELETE", f"/allocations/{first}")
        self.assert_cache_is_right(as_a_snapshot)

    def test_a_claim_that_takes_the_place_of_another_while_the_cache_is_checked(self):
        (host, *_), (leaving, *_) = self.hosts()
        pending = []

        def intercept(seen):
            if pending and seen.path == "/allocation_candidates":
                self.claim({pending.pop(): {"VCPU": 1}})

        self.through_proxy(intercept)
        self.cached(as_a_question)
        self.http("DELETE", f"/allocations/{leaving}")
        pending.append(host)
        cached = self.cached(as_a_question)
        self.assertEqual([], pending)
        self.assertEqual(as_a_question(LiveSource(self.api, Runner())), cached)

    def test_a_provider_made_again_that_has_its_old_generation_and_another_size(self):
        self.hosts()
        idle = self.provider("idle", VCPU=8)
        self.cached(as_a_question)
        self.http("DELETE", f"/resource_providers/{idle}")
        self.provider("idle", uuid=idle, VCPU=64)
        self.assert_cache_is_right(as_a_question)

    def test_a_renamed_class_of_an_idle_provider(self):
        self.provider("node", CUSTOM_OLD=1)
        self.cached(as_a_question)
        self.http("PUT", "/resource_classes/CUSTOM_OLD", {"name": "CUSTOM_NEW"}, version="1.6")
        self.assert_cache_is_right(as_a_question)

    def test_a_renamed_class_whose_old_name_is_defined_again(self):
        node = self.provider("node", CUSTOM_OLD=1)
        self.claim({node: {"CUSTOM_OLD": 1}})
        self.cached(as_a_question)
        self.http("PUT", "/resource_classes/CUSTOM_OLD", {"name": "CUSTOM_NEW"}, version="1.6")
        self.http("PUT", "/resource_classes/CUSTOM_OLD")
        self.assert_cache_is_right(as_a_question)

    def test_the_requests_of_a_later_read_do_not_grow_with_the_cloud(self):
        proxy = self.through_proxy()
        self.hosts(30, aggregates=AGGREGATES[:1])
        for read in READS:
            self.cached(read)
            proxy.seen.clear()
            self.cached(read)
            self.assertLess(len(proxy.seen), 12, read.__name__)
