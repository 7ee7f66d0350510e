"""Explain, fit and capacity on random clouds, judged by the service itself."""

import collections
import functools
import os
import random
from unittest.mock import ANY

from osc_placement.api import Request, RequestGroup
from osc_placement.questions.capacity import capacity
from osc_placement.questions.constraints import Kind, constraints_of, request_of
from osc_placement.questions.explain import explain
from osc_placement.questions.fit import fit
from osc_placement.questions.landscape import Landscape
from osc_placement.sources.parallel import Runner
from osc_placement.sources.selection import Selection
from tests.support.case import ServiceCase, client, needs_placement, seeds, shared_sandbox
from tests.support.clouds import RandomCloud, try_claim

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
    def cases(self):
        for seed in seeds(CLOUDS):
            self.sandbox.reset()
            cloud = RandomCloud(self, random.Random(seed))
            for number in range(REQUESTS):
                yield f"cloud {seed}, request {number}", cloud, cloud.request()


class ExplainTest(OracleCase):
    def hosts(self, cloud, request, some):
        """Those that the service finds for some constraints, or None if it can't be asked."""
        part = request_of(some, request)
        if not part.groups or not all(group.resources for group in part.groups.values()):
            return None
        found = {cloud.host_of(candidate) for candidate in cloud.answer(part)[0]}
        return None if None in found else found

    def test_counts_blocking_set_and_reasons_agree_with_the_service(self):
        seen = collections.Counter()
        for where, cloud, request in self.cases():
            with self.subTest(where, request=request):
                self.check(cloud, request, seen)
        self.assertLessEqual({"matching", "blocked", "capacity", "no_inventory"}, set(seen))

    def check(self, cloud, request, seen):
        found = explain(self.api, Runner(), request, providers=cloud.hosts)
        constraints = constraints_of(request, Landscape(self.api, Runner()))
        hosts = functools.partial(self.hosts, cloud, request)
        matching = {cloud.host_of(candidate) for candidate in cloud.answer(request)[0]}
        self.assertEqual((len(cloud.hosts), len(matching)), (found.hosts, found.matching))
        self.assertNotIn("cut its answer at", found.summary)
        self.assertNotIn("offered", found.summary)
        seen["matching" if matching else "blocked"] += 1

        for constraint, tally in zip(constraints, found.constraints, strict=True):
            for count, some in (
                (tally.alone, [constraint]),
                (tally.without, [other for other in constraints if other != constraint]),
            ):
                if (expected := hosts(some)) is not None:
                    self.assertEqual(len(expected), count, tally)

        blocking = [c for c in constraints if c.label in found.blocking]
        self.assertEqual(bool(matching), not blocking)
        self.assertFalse(blocking and hosts(blocking))
        for dropped in blocking:
            self.assertNotEqual(set(), hosts([c for c in blocking if c != dropped]), dropped)

        for host, reasons in found.nearest:
            self.assertEqual(host.uuid in matching, not reasons, host.name)
            for reason in reasons:
                seen[reason.code] += 1
                self.assertNotIn("does not offer", reason.detail)
                self.assertNotIn("just enough", reason.detail)
            blamed = {reason.constraint for reason in reasons if reason.code != "topology"}
            for amount in (c for c in constraints if c.kind is Kind.RESOURCE):
                if (takers := hosts([amount])) is not None:
                    self.assertEqual(host.uuid not in takers, amount.label in blamed, reasons)


class FitTest(OracleCase):
    def test_it_is_the_most_that_the_service_accepts_host_by_host(self):
        placed = 0
        for where, cloud, request in self.cases():
            with self.subTest(where, request=request):
                found = fit(self.api, Runner(), request)
                candidates, free = cloud.answer(request)
                self.assertTrue(found.exact)
                self.assertTrue(found.limited_by)
                self.assertEqual(len(most_claims(candidates, free, cloud.host_of)), found.fits)
                quota = {host.uuid: count for host, count in found.hosts}
                self.assertEqual(found.fits, sum(quota.values()))
                claims = most_claims(candidates, free, cloud.host_of, quota)
                before = self.sandbox.save()
                self.assertEqual(found.fits, sum(try_claim(self.sandbox, c) for c in claims))
                self.assertEqual([], cloud.answer(request)[0])
                self.sandbox.reset(before)
                placed += found.fits
        self.assertGreater(placed, CLOUDS)


@needs_placement(13, "max_allocation_candidates")
class CutAnswersTest(ServiceCase):
    def test_a_service_that_cuts_its_candidates_gives_the_same_counts(self):
        whole, cutting = self.sandbox, shared_sandbox(config=CUT_AT_TWO)
        told = 0
        for seed in seeds(max(3, CLOUDS // 3)):
            answers = []
            for self.sandbox in (whole, cutting):
                self.sandbox.reset()
                api = client(self.sandbox.url, self.sandbox.token)
                cloud = RandomCloud(self, random.Random(seed), hosts=8)
                answers.append([capacity(api, Runner(), Selection(), [])])
                for request in (EASY, *(cloud.request() for _ in range(REQUESTS))):
                    found = explain(api, Runner(), request, nearest=0)
                    # Where the service is known to err, only its own answer counts, cut or not.
                    flagged = "leaves out" in found.summary
                    answers[-1].append(ANY if flagged else (found.matching, found.constraints))
                    answers[-1].append(found.blocking)
                    answers[-1].append(fit(api, Runner(), request).fits)
                    if self.sandbox is cutting and found.matching > 2:
                        self.assertIn("max_allocation_candidates", found.summary)
                        told += 1
            self.assertEqual(comparable(answers[0]), comparable(answers[1]), f"cloud {seed}")
        self.assertGreater(told, 0)


def comparable(answers):
    """Without the generations, which are not what is compared."""
    lines, *others = answers
    return [(x.provider.name, x.resource_class, x.capacity, x.used) for x in lines], others
