"""resource provider create, list, set and delete"""

from tests.support.case import ServiceCase, new_uuid
from tests.support.proxy import Proxy
from tests.support.snapshots import SnapshotCase

RP = "resource provider"
ZONE = new_uuid()


class TreeCase(ServiceCase):
    def setUp(self):
        super().setUp()
        self.flat = self.provider("flat", aggregates=[ZONE], VCPU=8, VGPU=1)
        self.root = self.provider("root", traits=["CUSTOM_ROOT"], MEMORY_MB=64)
        self.numa = self.provider("numa", parent=self.root, traits=["HW_NUMA_ROOT"], VCPU=8)
        self.gpu = self.provider("gpu", parent=self.numa, VGPU=1)
        self.provider("stray", parent=self.root, VGPU=1)
        self.proxy = self.through_proxy()

    def names(self):
        return {found[0]["name"] for found in self.state()["providers"].values()}


class ProviderTest(TreeCase):
    def test_list_not_member_of(self):
        rows = self.json(f"{RP} list --resource VCPU=1 --not-member-of {ZONE}")
        self.assertEqual(
            (["numa"], "1.32"), ([r["name"] for r in rows], self.proxy.seen[-1].version)
        )

    def test_a_child_moves_only_on_request(self):
        line = f"{RP} set gpu --parent-provider flat"
        self.assertIn("re-parenting a provider is not currently allowed", self.fails(line))
        self.assertIn(
            "requires at least version 1.37", self.fails(f"{line} --reparent", version="1.36")
        )
        moved = self.json(f"{line} --reparent")
        self.assertEqual(("gpu", self.flat), (moved["name"], moved["parent_provider_uuid"]))
        back = self.json(f"{RP} set gpu --parent-provider numa", version="1.37")
        self.assertEqual(self.numa, back["parent_provider_uuid"])
        freed = self.json(f"{RP} set gpu --no-parent --name alone")
        self.assertEqual(("alone", None), (freed["name"], freed["parent_provider_uuid"]))

    def test_set_with_nothing_to_set_is_a_usage_error(self):
        for options in ("", "--reparent", "--no-parent --parent-provider flat"):
            self.assertEqual(2, self.cli(f"{RP} set gpu {options}").exit)
        self.assertEqual([], self.proxy.writes)

    def test_cascade_deletes_only_descendants(self):
        self.ok(f"{RP} delete numa --cascade")
        self.assertEqual({"flat", "root", "stray"}, self.names())

    def test_cascade_refuses_and_names_the_consumers(self):
        consumer = self.claim({self.numa: {"VCPU": 1}})
        self.assertEqual(
            f"Nothing was deleted: allocations are held on numa by {consumer}.",
            self.fails(f"{RP} delete root --cascade"),
        )
        self.assertEqual([], self.proxy.writes)


class CreateTest(ServiceCase):
    def test_location_is_never_followed(self):
        other = self.enterContext(Proxy(self.sandbox.url))

        def spoil(seen):
            reply = proxy.forward(seen)
            return reply._replace(headers={**reply.headers, "Location": f"{other.url}/x"})

        proxy = self.through_proxy(spoil)
        for version, requests in (("1.19", 2), ("1.20", 1)):
            proxy.seen.clear()
            made = self.json("resource provider create", version, version=version)
            self.assertEqual((version, requests), (made["name"], len(proxy.seen)))
        self.assertEqual([], other.seen)


class CascadeTest(SnapshotCase):
    def test_a_claim_on_the_root_meanwhile_is_told_with_what_was_deleted(self):
        root = self.provider("root", VCPU=8)
        self.provider("gpu", parent=self.provider("numa", parent=root))
        self.before_first_write(lambda: self.claim({root: {"VCPU": 1}}), method="DELETE")
        message = self.fails(f"{RP} delete root --cascade")
        self.assertIn("Deleted gpu and numa, but not root", message)
        self.assertEqual([root], list(self.state()["providers"]))
