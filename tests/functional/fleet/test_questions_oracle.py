"""Explain, fit and capacity on random clouds, from both sources, judged by the service itself."""

import collections
import functools
import os
import random
import tempfile
from pathlib import Path
from unittest.mock import ANY

from osc_placement import ask
from osc_placement.api import Request, RequestGroup
from tests.support.case import ServiceCase, client, needs_placement, seeds, shared_sandbox
from tests.support.clouds import SHARING, Part, RandomCloud, Wish, try_claim

CLOUDS = int(os.environ.get("PLACEMENT_TEST_CLOUDS", 8))
REQUESTS = 5
EASY = Request({"": RequestGroup({"VCPU": 2})})
CUT_AT_TWO = "[placement]\nmax_allocation_candidates = 2"


def most_claims(candidates, free, host_of, quota=None):
    """The longest list of candidates that fit together, by trying every one."""
    needs = [
        {(uuid, name): n for uuid, share in found.items() for name, n in share.items()}
        | ({host_of(found): 1} if quota is not None else {})
        for found in sorted(candidates, key=host_of)
    ]
    candidates = sorted(candidates, key=host_of)

    @functools.cache
    def best(index, room):
        if index == len(needs):
            return ()
        room, need = dict(room), needs[index]
        later = {cell for other in needs[index + 1 :] for cell in other}
        options = []
        for count in range(min(room.get(cell, 0) // n for cell, n in need.items()) + 1):
            left = {cell: room.get(cell, 0) - count * need.get(cell, 0) for cell in later}
            options.append((index,) * count + best(index + 1, frozenset(left.items())))
        return max(options, key=len)

    return [candidates[index] for index in best(0, frozenset({**free, **(quota or {})}.items()))]


class OracleCase(ServiceCase):
    program = "placement"

    def sources(self):
        """The service as it is now, live and from a snapshot."""
        with tempfile.TemporaryDirectory() as folder:
            self.ok("snapshot", path := Path(folder, "cloud.json"))
            return {"live": ask.wrap(self.api), "snapshot": ask.load(path)}

    def clouds(self):
        for seed in seeds(CLOUDS):
            self.sandbox.reset()
            yield seed, RandomCloud(self, random.Random(seed)), self.sources()

    def cases(self):
        for seed, cloud, sources in self.clouds():
            for number in range(REQUESTS):
                yield f"cloud {seed}, request {number}", cloud, sources, cloud.request()


class ExplainTest(OracleCase):
    def hosts(self, cloud, wish, parts):
        """Those that the service finds for some constraints, or None if it can't be asked."""
        some = wish.only(parts)
        if not some.groups or not all(some.among(group, "resources") for group in some.groups):
            return None
        found = {cloud.host_of(candidate) for candidate in cloud.answer(some)[0]}
        return None if None in found else found

    def test_counts_blocking_set_and_reasons_agree_with_the_service(self):
        seen = collections.Counter()
        for where, cloud, sources, wish in self.cases():
            hosts = functools.cache(functools.partial(self.hosts, cloud, wish))
            answers = [q.explain(wish.request(), providers=cloud.hosts) for q in sources.values()]
            for source, found in zip(sources, answers, strict=True):
                with self.subTest(where, source=source, query=wish.query()):
                    self.check(found, cloud, wish, hosts, seen)
            live, offline = ([(h.uuid, reasons) for h, reasons in a.nearest] for a in answers)
            self.assertEqual(self.worded(live), self.worded(offline), where)
        self.assertLessEqual({"matching", "blocked", "capacity", "no_inventory"}, set(seen))

    def worded(self, hosts):
        return [
            (uuid, r.code, r.constraint, str(r.detail), r.consumers, r.remedy.argv)
            for uuid, reasons in hosts
            for r in reasons
        ]

    def check(self, found, cloud, wish, hosts, seen):
        matching = hosts(wish.parts)
        self.assertEqual((len(cloud.hosts), len(matching)), (found.hosts, found.matching))
        self.assertNotIn("cut its answer at", found.summary)
        self.assertNotIn("offered", found.summary)
        seen["matching" if matching else "blocked"] += 1

        # The tallies come in the order of the request.
        tallies = dict(zip(wish.parts, found.constraints, strict=True))
        for part, tally in tallies.items():
            rest = tuple(other for other in wish.parts if other != part)
            if (expected := hosts((part,))) is not None:
                self.assertEqual(len(expected), tally.alone, tally)
            if (expected := hosts(rest)) is not None and len(expected) != tally.without:
                self.assertIn(
                    f"Without {tally.constraint}, the service may find fewer", found.summary
                )
                self.assertLess(len(expected), tally.without, tally)

        blocking = tuple(part for part in wish.parts if tallies[part].constraint in found.blocking)
        self.assertEqual(bool(matching), not blocking)
        self.assertFalse(blocking and hosts(blocking))
        for dropped in blocking:
            self.assertNotEqual(set(), hosts(tuple(p for p in blocking if p != dropped)), dropped)

        for host, reasons in found.nearest:
            self.assertEqual(host.uuid in matching, not reasons, host.name)
            for reason in reasons:
                seen[reason.code] += 1
                self.assertNotIn("does not offer", str(reason.detail))
                self.assertNotIn("just enough", str(reason.detail))
            blamed = {reason.constraint for reason in reasons if reason.code != "topology"}
            for amount in (part for part in wish.parts if part.key == "resources"):
                if (takers := hosts((amount,))) is not None:
                    is_blamed = tallies[amount].constraint in blamed
                    self.assertEqual(host.uuid not in takers, is_blamed, reasons)


class FitTest(OracleCase):
    def test_it_is_the_most_that_the_service_accepts_host_by_host(self):
        placed = 0
        for where, cloud, sources, wish in self.cases():
            with self.subTest(where, query=wish.query()):
                found, offline = (questions.fit(wish.request()) for questions in sources.values())
                self.assertEqual(self.outline(found), self.outline(offline))
                candidates, free = cloud.answer(wish)
                self.assertTrue(found.exact)
                self.assertTrue(found.limited_by)
                self.assertEqual(len(most_claims(candidates, free, cloud.host_of)), found.fits)
                quota = {host.uuid: count for host, count in found.hosts}
                self.assertEqual(found.fits, sum(quota.values()))
                claims = most_claims(candidates, free, cloud.host_of, quota)
                before = self.sandbox.save()
                self.assertEqual(found.fits, sum(try_claim(self.sandbox, c) for c in claims))
                self.assertEqual([], cloud.answer(wish)[0])
                self.sandbox.reset(before)
                placed += found.fits
        self.assertGreater(placed, CLOUDS)

    def outline(self, fit):
        return fit.fits, fit.exact, fit.limited_by, [(host.uuid, n) for host, n in fit.hosts]


class CapacityTest(OracleCase):
    def test_usage_is_the_services_and_so_is_each_capacity_that_it_shows(self):
        for seed, cloud, sources in self.clouds():
            used = {
                (uuid, name): amount
                for uuid in cloud.root_of
                for name, amount in self.part(uuid, "usages").items()
            }
            free = cloud.answer(Wish((Part("", "resources", ("VCPU",), 2),)))[1]
            for questions in sources.values():
                lines = {(x.provider.uuid, x.resource_class): x for x in questions.capacity()}
                self.assertEqual(used, {key: line.used for key, line in lines.items()}, seed)
                self.assertEqual(free, {key: lines[key].free for key in free}, seed)


class KnownFaultTest(OracleCase):
    """A snapshot gives the right answer, and says that the service may find fewer."""

    def setUp(self):
        super().setUp()
        rack = "a6000000-0000-4000-8000-000000000001"
        for number in range(3):
            root = self.provider(f"cn{number}", aggregates=[rack], VCPU=3)
            self.provider(f"numa{number}", parent=root, VCPU=3)
        self.provider("pool", traits=[SHARING], aggregates=[rack], DISK_GB=100)

    def compare(self, request):
        """The hosts that the service finds, once the snapshot is known to find all three."""
        sources = self.sources()
        found = sources["snapshot"].explain(request)
        self.assertEqual(3, found.matching)
        self.assertIn("The service may find fewer", found.summary)
        self.assertNotIn("not the obstacle", found.summary)
        for questions in sources.values():
            self.assertTrue(questions.fit(request).service_may_find_fewer)
        return sources["live"].explain(request).matching

    def test_an_unnumbered_group_that_a_pool_alone_serves(self):
        groups = {"": RequestGroup({"DISK_GB": 10}), "1": RequestGroup({"VCPU": 1})}
        self.assertLess(self.compare(Request(groups)), 3)

    def test_a_group_of_nothing_but_forbidden_traits(self):
        groups = {"_a": RequestGroup({"VCPU": 1}), "_b": RequestGroup(forbidden=("HW_NUMA_ROOT",))}
        self.assertLess(self.compare(Request(groups, same_subtree=(("_a", "_b"),))), 3)


@needs_placement(13, "max_allocation_candidates")
class CutAnswersTest(ServiceCase):
    def test_a_service_that_cuts_its_candidates_gives_the_same_counts(self):
        whole, cutting = self.sandbox, shared_sandbox(config=CUT_AT_TWO)
        told = 0
        for seed in seeds(max(3, CLOUDS // 3)):
            answers = []
            for self.sandbox in (whole, cutting):
                self.sandbox.reset()
                questions = ask.wrap(client(self.sandbox.url, self.sandbox.token))
                cloud = RandomCloud(self, random.Random(seed), hosts=8)
                answers.append([questions.capacity()])
                for request in (EASY, *(cloud.request().request() for _ in range(REQUESTS))):
                    found = questions.explain(request, nearest=0)
                    # Where the service is known to err, only its own answer counts, cut or not.
                    flagged = "leaves out" in found.summary
                    answers[-1].append(ANY if flagged else (found.matching, found.constraints))
                    answers[-1].append(found.blocking)
                    answers[-1].append(questions.fit(request).fits)
                    if self.sandbox is cutting and found.matching > 2:
                        self.assertIn("max_allocation_candidates", found.summary)
                        told += 1
            self.assertEqual(comparable(answers[0]), comparable(answers[1]), f"cloud {seed}")
        self.assertGreater(told, 0)


def comparable(answers):
    """Without the generations, which are not what is compared."""
    lines, *others = answers
    return [(x.provider.name, x.resource_class, x.capacity, x.used) for x in lines], others
