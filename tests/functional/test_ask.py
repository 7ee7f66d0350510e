"""Each question in Python gives what its command gives with ``-f json``."""

import os
import warnings
from unittest import mock

from osc_placement import ask
from osc_placement.api import InvalidInput
from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support.case import on_the_default_service_only


def as_shown(value, shown):
    """The parts of ``value`` that the JSON has, each fetched by its key."""
    if isinstance(shown, list):
        return [as_shown(item, other) for item, other in zip(value, shown, strict=True)]
    if isinstance(shown, dict) and not isinstance(value, dict):
        names = {key: "from_" if key == "from" else key for key in shown}
        return {key: as_shown(getattr(value, names[key]), shown[key]) for key in shown}
    return value


@on_the_default_service_only
class AskTest(DemoCase):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "cloud.json"
        self.ok("snapshot --context", self.file)
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def connect(self, *name, **variables):
        self.enterContext(mock.patch.dict(os.environ, self.env | variables, clear=True))
        return ask.connect(*name)

    def test_fields_are_the_keys_of_json(self):
        questions = {
            "fit --flavor m1.small --zone az1": lambda c: c.fit(flavor="m1.small", zone="az1"),
            "capacity cn1 --suppose VCPU:total=9": lambda c: c.capacity(
                "cn1", suppose={"VCPU:total": 9}
            ),
            "drain cn2 cn4": lambda c: c.drain("cn2", "cn4"),
            "drain --zone az2 --add-like cn4=2": lambda c: c.drain(zone="az2", add_like={"cn4": 2}),
            "drain cn4 --make-room": lambda c: c.drain("cn4", make_room=True),
            "rebalance --room-for r1.xlarge": lambda c: c.rebalance(room_for="r1.xlarge"),
            "rebalance --room-for VCPU=32 --count max": lambda c: c.rebalance(
                room_for={"VCPU": 32}, count="max"
            ),
            "rebalance --below 90 --leave spark-2": lambda c: c.rebalance(
                below=90, leave="spark-2"
            ),
            "rebalance --empty 2 --max-moves 1": lambda c: c.rebalance(empty=2, max_moves=1),
            "rebalance --groups": lambda c: c.rebalance(groups=True),
            "waves --done cn5 --max-hosts 1": lambda c: c.waves(done="cn5", max_hosts=1),
            "failover --by zone": lambda c: c.failover(by="zone"),
            "failover --aggregate 'rack*'": lambda c: c.failover(aggregate="rack*"),
            "headroom --by zone --exclude cn2": lambda c: c.headroom(by="zone", exclude="cn2"),
            "headroom --size a:VCPU=4": lambda c: c.headroom(size={"a": {"VCPU": 4}}),
            "usage --top 2": lambda c: c.usage(top=2),
            "audit": lambda c: c.audit(),
        }
        for cloud, words in (
            (ask.load(self.file), ["--snapshot", self.file]),
            (self.connect(), []),
        ):
            for line, question in questions.items():
                with self.subTest(line, words=words):
                    shown = self.cli(line, *words, "-f", "json").json()
                    self.assertTrue(shown)
                    self.assertEqual(shown, as_shown(question(cloud), shown))

    def test_explain_for_a_server(self):
        shown = self.json("explain --server web-3", exit=3)
        found = ask.load(self.file).explain(server="web-3")
        keys = ("hosts", "matching", "usable", "filters", "query", "assumed", "flavor")
        wanted = {key: shown[key] for key in keys}
        self.assertEqual(wanted, as_shown(found, wanted))
        self.assertEqual([h["name"] for h in shown["nearest"]], [h.name for h in found.nearest])

    def test_after_a_plan_is_the_saved_snapshot(self):
        self.ok("drain cn3 --save-snapshot", saved := self.folder / "after.json")
        shown = self.json("failover --snapshot", saved, exit=3)
        for cloud in (ask.load(self.file), self.connect()):
            plan = cloud.drain("cn3")
            self.assertEqual(shown, as_shown(cloud.after(plan).failover(), shown))
            self.assertEqual(plan, cloud.drain("cn3"))
            with self.assertRaisesRegex(InvalidInput, "does not fit this cloud"):
                cloud.after(plan).after(plan)

    def test_a_plan_from_before_other_moves_is_judged_again(self):
        cloud = ask.load(self.file)
        crowding = cloud.drain("cn4", to="gpu1", suppose={"MEMORY_MB:reserved": 45000})
        with self.assertRaisesRegex(InvalidInput, "gpu1 would refuse cache-1: .* MEMORY_MB"):
            cloud.after(crowding).after(cloud.drain("cn3", to="gpu1"))
        first, second = (cloud.drain(host, add_like={"cn1": 1}) for host in ("cn1", "cn2"))
        with self.assertRaisesRegex(InvalidInput, "would refuse web-2: it has web-1"):
            cloud.after(first).after(second)
        both = cloud.after(first).after(cloud.drain("cn3"))
        self.assertEqual({0}, {line.used for line in both.capacity("cn1", "cn3")})

    def test_nova_conf(self):
        conf = self.folder / "nova.conf"
        conf.write_text("[DEFAULT]\ndefault_schedule_zone = az1\n")
        self.assertEqual(66, ask.load(self.file).fit(flavor="m1.small").fits)
        self.assertEqual(25, ask.load(self.file, nova_conf=conf).fit(flavor="m1.small").fits)

    def test_a_cloud_of_clouds_yaml(self):
        auth = f"{{endpoint: '{self.sandbox.url}', token: '{self.sandbox.token}'}}"
        clouds = self.folder / "clouds.yaml"
        clouds.write_text(f"clouds: {{demo: {{auth_type: admin_token, auth: {auth}}}}}")
        self.env = {"OS_CLIENT_CONFIG_FILE": str(clouds)}
        (finding,) = self.connect("demo").audit()
        self.assertEqual("placement --os-cloud demo resource provider tree cn-new", finding.remedy)
        with self.assertRaisesRegex(InvalidInput, "Cannot use the cloud 'other'"):
            ask.connect("other")

    def test_bad_arguments(self):
        cloud = ask.load(self.file)
        for question, cause in (
            (cloud.drain, "Name the hosts"),
            (cloud.fit, "Give a request or a flavor"),
            (lambda: cloud.drain("cn33"), "cn3"),
            (lambda: cloud.explain(server="web-3", flavor="m1.small"), "cannot be resized"),
            (lambda: cloud.failover(by="rack"), "by must be"),
            (lambda: cloud.rebalance(groups=True, empty=1), "Give one goal"),
            (lambda: cloud.rebalance(empty=0), "at least 1"),
            (lambda: cloud.rebalance(room_for={"VCPU": 0}), "whole amounts"),
            (lambda: cloud.usage(top=0), "at least 1"),
            (lambda: cloud.usage(zone=""), "empty"),
            (lambda: cloud.audit(owners=True), "live cloud"),
        ):
            with self.subTest(cause), self.assertRaisesRegex(InvalidInput, cause):
                question()
        for question, cause in (
            (lambda: cloud.fit(flavor="m1.small", exlude="cn1"), "exlude"),
            (lambda: cloud.explain("web-3"), "request must be like"),
            (lambda: cloud.drain(["cn3"]), "each host or provider must be like 'cn1'"),
            (lambda: cloud.after(cloud.waves("cn3")), "plan must be like"),
            (lambda: cloud.fit(flavor=1), "flavor must be like"),
            (lambda: cloud.usage(add_like="cn1=2"), "add_like must be like"),
            (lambda: cloud.headroom(size={"VCPU": 8}), "size must be like"),
        ):
            with self.subTest(cause), self.assertRaisesRegex(TypeError, cause):
                question()
