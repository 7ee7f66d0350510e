"""Our translation of generated flavors against Nova's own code, and a real Placement."""

import collections
import urllib.parse

from osc_placement.model.records import Flavor, UnusableFlavor
from osc_placement.scheduler.flavor_request import translate
from osc_placement.services.flavors import decode_flavor
from tests.integration.services.flavors import nova_requests
from tests.support import flavors
from tests.support.case import ServiceCase

SEED, COUNT = 20, 900
_STATELESS = "COMPUTE_SECURITY_STATELESS_FIRMWARE"
# What the memory encryption models need between them. The second adds a trait of the image's.
_IMAGE = {"hw_firmware_type": "uefi", "hw_firmware_stateless": "true", "hw_video_model": "none"}


def comparable(pairs):
    """A query, without its order and without what makes no difference to the candidates."""
    query = {key: set(value.split(",")) - {_STATELESS} for key, value in pairs}
    query.pop("limit", None)
    named = [key for key in query if key.startswith("resources") and key != "resources"]
    if not named or query.get("group_policy") == {"none"}:
        query.pop("group_policy", None)
    return {key: values for key, values in query.items() if values}


def with_image(body):
    encrypted = "hw:mem_encryption" in body["extra_specs"]
    return {**body, "image_properties": _IMAGE if encrypted else {}}


class TranslationTest(ServiceCase):
    def setUp(self):
        super().setUp()
        for name in (*flavors.CUSTOM_CLASSES, *flavors.PMEM_CLASSES):
            self.http("PUT", f"/resource_classes/{name}")
        for name in flavors.CUSTOM_TRAITS:
            self.http("PUT", f"/traits/{name}")

    def test_generated_flavors(self):
        bodies = flavors.random_flavors(SEED, COUNT)
        outcomes = collections.Counter()
        for body, novas in zip(bodies, nova_requests(list(map(with_image, bodies))), strict=True):
            with self.subTest(flavor=body, nova=novas):
                outcomes[self.compare(body, novas)] += 1
        # The generator must keep reaching every outcome.
        self.assertGreater(outcomes.pop("same request"), 400)
        self.assertEqual({"Nova refuses", "Placement refuses", "needs an image"}, set(outcomes))
        self.assertGreater(min(outcomes.values()), 10)

    def compare(self, body, novas):
        refused = novas.error or novas.refusal
        try:
            ours = translate(decode_flavor(body), boot_from_volume=body["boot_from_volume"])
        except UnusableFlavor:
            if refused:
                return "Nova refuses"
            self.assertEqual(400, self.status_of(novas.query))
            return "Placement refuses"
        if novas.query:
            theirs = urllib.parse.parse_qsl(novas.query, keep_blank_values=True)
            self.assertEqual(comparable(theirs), comparable(ours.request.query()))
        lacking = [need for need in ours.image_needs if "hw_firmware_type" not in need]
        self.assertEqual(bool(refused), bool(lacking), lacking)
        if refused:
            return "needs an image"
        self.assertEqual(200, self.status_of(novas.query))
        return "same request"

    def status_of(self, query):
        return self.sandbox.http("GET", f"/allocation_candidates?{query}").status_code

    def test_the_image_that_we_name_makes_nova_accept_the_flavor(self):
        realtime = {"hw:cpu_policy": "dedicated", "hw:cpu_realtime": "true"}
        cases = (
            ({"hw:cpu_thread_policy": "require"}, "hw_cpu_policy", "dedicated"),
            ({"hw:emulator_threads_policy": "isolate"}, "hw_cpu_policy", "dedicated"),
            ({"hw:cpu_dedicated_mask": "0"}, "hw_cpu_policy", "mixed"),
            (realtime, "hw_cpu_realtime_mask", "^0"),
            ({"hw:mem_encryption": "true"}, "hw_firmware_type", "uefi"),
        )
        bodies = [
            flavors.flavor_body(specs=specs, image_properties=properties)
            for specs, key, value in cases
            for properties in ({}, {key: value})
        ]
        answers = iter(nova_requests(bodies))
        for specs, key, _ in cases:
            with self.subTest(specs):
                plain, fitting = next(answers), next(answers)
                self.assertIsNotNone(plain.refusal)
                self.assertEqual((None, None), (fitting.error, fitting.refusal))
                (need,) = translate(Flavor("small", 2, 2048, extra_specs=specs)).image_needs
                self.assertTrue(need.startswith(key), need)
