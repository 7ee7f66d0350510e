"""--flavor against the real Placement. tests/integration/test_flavors.py has the real Nova."""

import shlex
import urllib.parse

from tests.support.case import ServiceCase, on_the_default_service_only
from tests.support.flavors import flavor_body
from tests.support.proxy import Proxy, Reply

LIST = "allocation candidate list"
DISABLED = "COMPUTE_STATUS_DISABLED"
SIZES = "VCPU:2,MEMORY_MB:2048,DISK_GB:20"
GPU = {"resources_gpu:VGPU": "1", "group_policy": "isolate"}


class FlavorCase(ServiceCase):
    """Nova is a stand-in here, which serves ``self.flavors`` two to a page."""

    def setUp(self):
        super().setUp()
        self.flavors, self.unlisted = [flavor_body("small")], []
        self.highest = "2.103"
        self.placement = self.through_proxy()
        self.nova = self.enterContext(Proxy(intercept=self.answer_as_nova))
        self.env = {**self.env, "OS_COMPUTE_ENDPOINT_OVERRIDE": f"{self.nova.url}/v2.1"}
        sizes = {"VCPU": 8, "MEMORY_MB": 8192, "DISK_GB": 100}
        self.hypervisors = []
        for name, trait in (("cn1", "CUSTOM_GOLD"), ("off", DISABLED)):
            uuid = self.provider(name, traits=[trait], **sizes)
            self.hypervisors.append(
                {"id": uuid, "hypervisor_hostname": name, "service": {"host": name}}
            )

    def answer_as_nova(self, seen):
        others = {
            "/v2.1/": {"version": {"version": self.highest}},
            "/v2.1/os-aggregates": {"aggregates": []},
            "/v2.1/os-hypervisors/detail": {"hypervisors": self.hypervisors},
        }
        if seen.path in others:
            return Reply.of_json(200, others[seen.path])
        wanted = urllib.parse.unquote(seen.path.removeprefix("/v2.1/flavors/"))
        if wanted == "detail":
            start = int(dict(seen.query).get("marker", 0))
            page = self.flavors[start : start + 2]
            links = [{"rel": "next", "href": f"{self.nova.url}/?marker={start + 2}"}]
            return Reply.of_json(200, {"flavors": page, "flavors_links": page and links})
        for flavor in self.flavors + self.unlisted:
            if flavor["id"] == wanted:
                return Reply.of_json(200, {"flavor": flavor})
        return Reply.of_json(404, {"itemNotFound": {"code": 404, "message": "No such flavor."}})

    def with_specs(self, specs):
        self.flavors = [flavor_body("small", specs)]

    def hosts(self, options, *words, **more):
        rows = self.json(f"{LIST} --long {options}", *words, **more)
        return sorted({row["name"] for row in rows})

    def sent(self):
        """The last request for candidates."""
        return [seen for seen in self.placement.seen if seen.path == "/allocation_candidates"][-1]

    def query(self, options, *words, **more):
        self.ok(f"{LIST} {options}", *words, **more)
        return dict(self.sent().query)


class RequestTest(FlavorCase):
    def test_it_asks_what_nova_would_at_the_version_that_takes(self):
        self.assertEqual(["cn1"], self.hosts("--flavor small"))
        self.assertEqual(
            {"resources": SIZES, "root_required": f"!{DISABLED}"}, dict(self.sent().query)
        )
        self.assertEqual("1.35", self.sent().version)
        self.assertEqual([], self.placement.writes + self.nova.writes)

    def test_boot_from_volume(self):
        query = self.query("--flavor small --boot-from-volume")
        self.assertEqual("VCPU:2,MEMORY_MB:2048", query["resources"])

    def test_boot_from_volume_needs_a_flavor(self):
        result = self.cli(f"{LIST} --resource VCPU=1 --boot-from-volume")
        self.assertEqual(2, result.exit)
        self.assertIn("--boot-from-volume needs --flavor", result.stderr)

    def test_bare_metal(self):
        zeros = {f"resources:{name}": "0" for name in ("VCPU", "MEMORY_MB", "DISK_GB")}
        self.with_specs(zeros | {"resources:CUSTOM_METAL": "1"})
        self.provider("node", CUSTOM_METAL=1)
        self.assertEqual(["node"], self.hosts("--flavor small"))

    def test_other_options_add_to_it(self):
        self.with_specs(GPU)
        options = (
            "--required CUSTOM_GOLD --resource VCPU=2 --resource FPGA=1 --flavor small "
            "--group _gpu --forbidden HW_NUMA_ROOT --group 1 --resource PGPU=1 "
            "--root-required COMPUTE_NODE --same-subtree _gpu,1"
        )
        expected = {
            "resources": f"{SIZES},FPGA:1",
            "required": "CUSTOM_GOLD",
            "resources_gpu": "VGPU:1",
            "required_gpu": "!HW_NUMA_ROOT",
            "resources1": "PGPU:1",
            "group_policy": "isolate",
            "root_required": f"COMPUTE_NODE,!{DISABLED}",
            "same_subtree": "_gpu,1",
        }
        self.assertEqual(expected, self.query(options))

    def test_filters_need_no_resource_of_their_own(self):
        self.assertEqual([], self.hosts("--flavor small --forbidden CUSTOM_GOLD"))
        self.assertEqual("1.35", self.sent().version)
        self.assertEqual(["cn1"], self.hosts("--flavor small --required CUSTOM_GOLD,HW_NUMA_ROOT"))

    def test_contradictions_are_refused(self):
        specs = {"trait:CUSTOM_GOLD": "required", "trait:HW_NUMA_ROOT": "forbidden"}
        self.with_specs(GPU | specs | {"hw:virtio_packed_ring": "true"})
        for options, cause in (
            ("--resource VCPU=4", "the flavor already asks for VCPU=2"),
            ("--group _gpu --resource VGPU=2", "the flavor already asks for VGPU=1"),
            ("--forbidden CUSTOM_GOLD", "requires it"),
            ("--required HW_NUMA_ROOT", "forbids it"),
            (f"--root-required {DISABLED}", "forbids it"),
            ("--root-forbidden COMPUTE_NET_VIRTIO_PACKED", "requires it"),
            ("--group-policy none", "the flavor has group_policy=isolate"),
            ("--group 2 --required CUSTOM_GOLD", "Group '2' needs a --resource"),
        ):
            with self.subTest(options):
                self.assertIn(cause, self.fails(f"{LIST} --flavor small {options}"))

    def test_what_placement_cannot_judge_is_named_on_stderr(self):
        self.assertEqual("", self.ok(f"{LIST} --flavor small").stderr)
        self.with_specs(
            {"hw:numa_nodes": "2", "resources:VGPU": "\x1b[2J", "hw:cpu_thread_policy": "prefer"}
        )
        result = self.ok(f"{LIST} --flavor small -f json")
        self.assertEqual(1, len(result.json()))
        ignored, image, unjudged, numa = result.stderr.splitlines()
        self.assertIn("ignores the extra spec resources:VGPU", ignored)
        self.assertIn("only from an image with hw_cpu_policy", image)
        self.assertRegex(unjudged, "cannot judge .*: hw:numa_nodes$")
        self.assertIn("NUMA layout (hw:numa_nodes) was not judged", numa)
        self.assertNotIn("\x1b", result.stderr)

    def test_derived_traits_are_those_of_the_clouds_own_nova(self):
        self.with_specs({"hw:tpm_version": "2.0"})
        tpm = "COMPUTE_SECURITY_TPM_"

        def traits(highest):
            self.highest = highest
            answer = self.json("placement explain --flavor small --placement-only", exit=3)
            query = urllib.parse.parse_qs(answer["query"])
            asked = ",".join(query["required"] + query["root_required"]).split(",")
            guesses = [text for text in answer["assumed"] if "release" in text]
            return {name.removeprefix(tpm) for name in asked} - {f"!{DISABLED}"}, len(guesses)

        self.assertEqual(({"2_0"}, 0), traits("2.95"))
        self.assertEqual(({"2_0", "TIS"}, 0), traits("2.100"))
        self.assertEqual(({"2_0", "TIS", "SECRET_SECURITY_USER", "OWNER_NOVA"}, 0), traits("2.104"))
        # Nova 29 and 30 look the same, and only the second asks for the model.
        self.assertEqual(({"2_0"}, 1), traits("2.96"))

    def test_a_flavor_that_nova_rejects(self):
        self.with_specs({"hw:cpu_policy": "pinned"})
        self.assertIn("Nova cannot boot flavor 'small'", self.fails(f"{LIST} --flavor small"))

    def test_the_hint_of_an_empty_list_repeats_the_request(self):
        self.flavors = [flavor_body("-it's big", GPU)]
        options = ("--flavor=-it's big", "--boot-from-volume", "--required", "CUSTOM_GOLD")
        hint = self.ok(LIST, *options, terminal=True).stderr
        _, _, words = hint.partition("placement explain")
        self.assertEqual(options, tuple(shlex.split(words)))


class OldVersionTest(FlavorCase):
    def as_old_service(self, seen):
        """At 1.29 the disabled trait did not exist yet."""
        if seen.path == "/":
            return Reply.of_json(200, {"versions": [{"max_version": "1.29"}]})
        return Reply.of_json(200, {"traits": []}) if seen.path == "/traits" else None

    def test_disabled_hosts_are_still_left_out(self):
        self.assertEqual(["cn1"], self.hosts("--flavor small", version="1.29"))
        self.assertEqual({"resources": SIZES, "required": f"!{DISABLED}"}, dict(self.sent().query))

    def test_a_service_without_the_trait(self):
        self.placement.intercept = self.as_old_service
        result = self.ok(f"{LIST} --flavor small")
        self.assertIn("Disabled hosts are not left out", result.stderr)
        self.assertEqual(("1.29", [("resources", SIZES)]), (self.sent().version, self.sent().query))

    def test_a_version_without_forbidden_traits(self):
        result = self.ok(f"{LIST} --flavor small", version="1.17")
        self.assertIn("Disabled hosts are not left out", result.stderr)

    def test_a_flavor_that_needs_more(self):
        for specs, version in ((GPU, "1.33"), ({"hw:virtio_packed_ring": "true"}, "1.35")):
            self.with_specs(specs)
            message = self.fails(f"{LIST} --flavor small", version="1.29")
            self.assertRegex(message, f"Flavor 'small' .* requires at least version {version}")


@on_the_default_service_only
class LookupTest(FlavorCase):
    def vcpus(self, flavor):
        return self.query("--flavor", flavor)["resources"].partition(",")[0]

    def test_by_name_or_id_on_any_page(self):
        self.flavors = [flavor_body(f"f{count}", vcpus=count) for count in range(1, 6)]
        self.assertEqual(["VCPU:5", "VCPU:3"], [self.vcpus("f5"), self.vcpus("id-of-f3")])

    def test_an_id_outranks_a_name_and_says_so(self):
        self.flavors = [flavor_body("2", vcpus=1, id="9"), flavor_body("large", vcpus=4, id="2")]
        self.assertEqual("VCPU:4", self.vcpus("2"))
        self.assertRegex(self.ok(f"{LIST} --flavor 2").stderr, "Using flavor 'large'.* '9'")

    def test_an_unlisted_flavor_is_found_by_its_id(self):
        self.unlisted = [flavor_body("old one", vcpus=3)]
        self.assertEqual("VCPU:3", self.vcpus("id-of-old one"))

    def test_unknown(self):
        self.flavors = [flavor_body(name) for name in ("m1.small", "m1.large", "gpu.a100.xlarge")]
        for wanted, hint in (
            ("M1.smal", "Did you mean 'm1.small'?"),
            ("a100", "Did you mean 'gpu.a100.xlarge'?"),
            ("zzz", "'openstack flavor list --all' shows them."),
        ):
            self.assertEqual(
                f"No flavor has the name or ID {wanted!r}. {hint}",
                self.fails(f"{LIST} --flavor {wanted}"),
            )

    def test_odd_text_names_no_other_route(self):
        for wanted in ("..", "detail", "../servers", "a?b#c", "%2e%2e", "caf\u00e9\n"):
            self.assertIn("No flavor has", self.fails(f"{LIST} --flavor", wanted))
        self.assertEqual({"/v2.1/flavors/detail"}, {seen.path for seen in self.nova.seen})

    def test_empty(self):
        self.assertIn("it is empty", self.fails(f"{LIST} --resource VCPU=1 --flavor ''"))

    def test_ambiguous(self):
        self.flavors = [flavor_body("twin", id="a"), flavor_body(), flavor_body("twin", id="b")]
        self.assertEqual(
            "More than one flavor is named 'twin'; give its ID: 'a', 'b'.",
            self.fails(f"{LIST} --flavor twin"),
        )

    def test_hidden_specs(self):
        self.with_specs(None)
        self.assertIn("hides the extra specs", self.fails(f"{LIST} --flavor small"))

    def test_no_nova(self):
        del self.env["OS_COMPUTE_ENDPOINT_OVERRIDE"]
        self.assertIn("--flavor needs Nova", self.fails(f"{LIST} --flavor small"))

    def test_novas_failures_name_nova(self):
        for reply in (
            Reply.of_json(403, {"forbidden": {"message": "Policy doesn't allow it."}}),
            Reply(500, b"<html>Oops</html>"),
            Reply.of_json(200, {"flavors": [{"id": "1"}]}),
        ):
            with self.subTest(reply):
                self.nova.intercept = lambda _, reply=reply: reply
                self.assertIn("Nova", self.fails(f"{LIST} --flavor small"))

    def test_nova_is_not_asked_without_the_option(self):
        self.assertEqual(["cn1", "off"], self.hosts("--resource VCPU=1"))
        self.assertEqual([], self.nova.seen)
