"""Flavor to request. tests/integration/test_flavor_translation.py compares it with Nova's code."""

import unittest

import os_traits
from hypothesis import given, settings
from hypothesis import strategies as st

from osc_placement.api import Request, RequestGroup
from osc_placement.api.replies import WrongShape
from osc_placement.model.records import Flavor, UnusableFlavor
from osc_placement.scheduler.flavor_request import translate
from osc_placement.services.flavors import decode_flavor
from tests.support.flavors import CUSTOM_TRAITS, flavor_body, random_flavors

MIXED = {"hw:cpu_policy": "mixed"}
NO_SIZES = {"resources:VCPU": "0", "resources:MEMORY_MB": "0", "resources:DISK_GB": "0"}


def translated(specs, vcpus=4):
    return translate(Flavor("f", vcpus, 2048, root_gb=20, extra_specs=specs))


def cpus(specs, vcpus=4):
    resources = translated(specs, vcpus).request.groups[""].resources
    return resources.get("VCPU"), resources.get("PCPU")


class DecodeTest(unittest.TestCase):
    def test_listed_flavor(self):
        body = flavor_body("small", {"a": "b"}, ephemeral=5, swap=512)
        self.assertEqual(
            Flavor("small", 2, 2048, 20, 5, 512, {"a": "b"}, "id-of-small"), decode_flavor(body)
        )

    def test_a_servers_copy(self):
        body = {"original_name": "s", "vcpus": 1, "ram": 64, "disk": 2, "ephemeral": 3, "swap": 0}
        self.assertEqual(Flavor("s", 1, 64, 2, 3), decode_flavor({**body, "extra_specs": {}}))

    def test_hidden_specs_are_not_taken_for_none(self):
        hidden = decode_flavor(flavor_body(specs=None))
        self.assertIsNone(hidden.extra_specs)
        self.assertRaisesRegex(UnusableFlavor, "policy .* hides", translate, hidden)

    def test_other_shapes_are_refused(self):
        wrong = (flavor_body(vcpus="2"), flavor_body(swap="big"), flavor_body(specs={"a": None}))
        for body in (None, [], {"id": "1", "links": []}, *wrong):
            with self.subTest(body):
                self.assertRaises(WrongShape, decode_flavor, body)


class RequestTest(unittest.TestCase):
    def test_plain_flavor(self):
        group = RequestGroup({"VCPU": 4, "MEMORY_MB": 2048, "DISK_GB": 20})
        self.assertEqual(
            Request({"": group}, root_forbidden=("COMPUTE_STATUS_DISABLED",)),
            translated({}).request,
        )

    def test_disk(self):
        for sizes, from_volume, expected in (
            ((20, 5, 1024), False, 26),
            ((20, 5, 1025), False, 27),
            ((20, 5, 1), True, 6),
            ((20, 0, 0), True, None),
            ((0, 0, 0), False, None),
        ):
            with self.subTest(sizes, from_volume=from_volume):
                request = translate(Flavor("f", 1, 1, *sizes), boot_from_volume=from_volume).request
                self.assertEqual(expected, request.groups[""].resources.get("DISK_GB"))

    def test_bare_metal(self):
        request = translated(NO_SIZES | {"resources:CUSTOM_METAL": "1"}).request
        self.assertEqual({"": RequestGroup({"CUSTOM_METAL": 1})}, request.groups)

    def test_a_class_in_any_group_replaces_the_flavors_size(self):
        specs = {
            "resources_a:VCPU": "2",
            "trait_a:CUSTOM_X": "forbidden",
            "resources1:DISK_GB": "0",
        }
        named = RequestGroup({"VCPU": 2}, forbidden=("CUSTOM_X",))
        self.assertEqual(
            {"": RequestGroup({"MEMORY_MB": 2048}), "_a": named}, translated(specs).request.groups
        )

    def test_cpu_policies(self):
        isolate = {"hw:emulator_threads_policy": "isolate"}
        for specs, expected in (
            ({"hw:cpu_policy": "shared"}, (4, None)),
            ({"hw:cpu_policy": "dedicated"}, (None, 4)),
            ({"hw:cpu_policy": "dedicated"} | isolate, (None, 5)),
            ({"resources:PCPU": "4"}, (None, 4)),
            (MIXED | {"hw:cpu_dedicated_mask": "^0"} | isolate, (1, 4)),
            (MIXED | {"hw:cpu_realtime": "Yes", "hw:cpu_realtime_mask": "2-3"}, (2, 2)),
            (MIXED | {"hw:cpu_dedicated_mask": f"0-{10**30},^1-{10**30}"}, (3, 1)),
        ):
            with self.subTest(specs):
                self.assertEqual(expected, cpus(specs))

    @settings(derandomize=True, deadline=None)
    @given(st.lists(st.tuples(st.booleans(), st.integers(0, 9), st.integers(0, 3)), min_size=1))
    def test_masks_count_as_sets_would(self, rules):
        everything = set(range(8))
        picked, dropped = set(everything) if rules[0][0] else set(), set()
        for negated, first, more in rules:
            (dropped if negated else picked).update(range(first, first + more + 1))
        picked -= dropped
        mask = ",".join(f"{'^' * negated}{first}-{first + more}" for negated, first, more in rules)
        specs = MIXED | {"hw:cpu_dedicated_mask": mask}
        if picked and picked < everything:
            self.assertEqual((8 - len(picked), len(picked)), cpus(specs, 8))
        else:
            self.assertRaises(UnusableFlavor, cpus, specs, 8)

    def test_malformed_specs_are_skipped_and_named(self):
        specs = {
            "resources:VCPU": "two",
            "resources:DISK_GB": "-1",
            "resources:GPU": "1",
            "resources.1:VGPU": "1",
            "trait:CUSTOM_X": "preferred",
            "group_policy": "apart",
        }
        found = translated(specs)
        self.assertEqual(translated({}).request, found.request)
        self.assertEqual((specs.keys(), ()), (found.ignored.keys(), found.unjudged))

    def test_unjudged_specs_are_named(self):
        judged = {"hw:cpu_policy": "dedicated", "trait:CUSTOM_X": "required"}
        others = {"accel:device_profile": "a", "hw:numa_nodes": "2", "pci_passthrough:alias": "a:1"}
        found = translated(judged | others)
        self.assertEqual(tuple(others), found.unjudged)
        self.assertEqual(("COMPUTE_ACCELERATORS",), found.request.root_required)

    def test_flavors_that_cannot_boot(self):
        for specs, cause in (
            ({"hw:cpu_policy": "pinned"}, "'pinned', and must be one of shared, dedicated, mixed"),
            (MIXED, "needs hw:cpu_dedicated_mask"),
            (MIXED | {"hw:cpu_dedicated_mask": "1-x"}, "'1-x'"),
            (MIXED | {"hw:cpu_dedicated_mask": "3-4"}, "last CPU, which is 3"),
            ({"hw:cpu_policy": "dedicated", "resources:PCPU": "4"}, "cannot go with"),
            ({"hw:cpu_policy": "shared", "hw:cpu_thread_policy": "require"}, "not shared"),
            ({"resources:PCPU": "2"}, "its CPUs come to 4"),
            ({"hw:tpm_version": "1.2", "hw:tpm_model": "tpm-crb"}, "hw:tpm_version=2.0"),
            (NO_SIZES, "every amount to 0"),
            ({"resources1:VGPU": "1", "resources2:VGPU": "1"}, "group_policy"),
            ({"trait1:CUSTOM_X": "required"}, "group '1' has the trait CUSTOM_X"),
            ({"resources:CUSTOM_A:1,VGPU": "1"}, "cannot be the name"),
            ({"hw:mem_encryption": "1", "trait:HW_CPU_X86_AMD_SEV": "forbidden"}, "both requires"),
        ):
            with self.subTest(specs), self.assertRaises(UnusableFlavor) as caught:
                translated(specs)
            self.assertIn(cause, str(caught.exception))

    def test_random_flavors_give_known_traits_whatever_the_order_of_their_specs(self):
        known, seen = {*os_traits.get_traits(), *CUSTOM_TRAITS}, set()
        for body in random_flavors(1, 500):
            backwards = {**body, "extra_specs": dict(reversed(body["extra_specs"].items()))}
            try:
                found = translate(decode_flavor(body))
            except UnusableFlavor:
                continue
            self.assertEqual(found, translate(decode_flavor(backwards)))
            seen.update(found.request.root_required)
            seen.update(*(group.required for group in found.request.groups.values()))
        self.assertEqual(set(), seen - known)
        self.assertGreater(len(seen), 25)
