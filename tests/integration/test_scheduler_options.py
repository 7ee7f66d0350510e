"""Options of nova.conf and images' properties, with the real scheduler as the judge."""

from tests.integration.scheduler_case import DEFAULT_FILTERS, SchedulerCase

ISOLATION = {"enabled_filters": [*DEFAULT_FILTERS, "AggregateImagePropertiesIsolation"]}


class OptionsTest(SchedulerCase):
    def boots(self, **options):
        server = self.boot(None, wait=None, **options)
        self.nova.wait_for_status(server, "ACTIVE", "ERROR")
        return self.nova.server(server)["status"] == "ACTIVE"

    def test_an_images_property_is_compared_as_nova_normalises_it(self):
        for key, in_image, in_aggregate, boots in (
            ("hw_qemu_guest_agent", "yes", "yes", False),
            ("hw_qemu_guest_agent", "yes", "True", True),
            ("hw_qemu_guest_agent", "no", "True", True),
            ("os_type", "Windows", "windows", True),
            ("os_require_quiesce", "yes", "no", False),
            ("hw_cpu_sockets", "01", "1", True),
            ("hw_vif_model", "VirtualVmxnet3", "vmxnet3", True),
            ("img_config_drive", "optional", "mandatory", False),
        ):
            with self.subTest(key=key, image=in_image, aggregate=in_aggregate):
                conf = self.configure(filter_scheduler=ISOLATION)
                self.aggregate("kept", self.hosts, **{key: in_aggregate})
                image = self.image("odd", properties={key: in_image})
                answer = self.explain("--flavor", "small", "--image", image, conf)
                self.assertEqual((boots, boots), (self.boots(image=image), bool(answer["usable"])))
            self.doCleanups()
            self.setUp()

    def test_a_boot_that_names_no_zone_gets_the_default_one(self):
        self.aggregate("east", ["cn1"], availability_zone="az1")
        self.set_trait("cn1", "COMPUTE_STATUS_DISABLED")
        conf = self.configure(DEFAULT={"default_schedule_zone": "az1"})
        answer = self.explain("--flavor", "small", conf)
        self.assertEqual((False, 0), (self.boots(), answer["usable"]))
        self.assertIn("default_schedule_zone", str(answer["assumed"]))
        self.assertEqual([0], [row["fits"] for row in self.json("headroom --flavor small", conf)])

    def test_the_limit_on_candidates_can_hide_every_usable_host(self):
        conf = self.configure(scheduler={"max_placement_results": 1})
        healthy = self.explain("--flavor", "small", conf)
        self.assertEqual([], healthy["unjudged"])
        # Which candidate comes first depends on the query, so this is Nova's own.
        cut = self.http("GET", f"/allocation_candidates?{healthy['query']}&limit=1")
        (offered,) = cut["allocation_requests"][0]["allocations"]
        self.set_state(next(h for h in self.hosts if self.uuid_of(h) == offered), down=True)
        answer = self.explain("--flavor", "small", conf)
        self.assertEqual((False, 1), (self.boots(), answer["usable"]))
        self.assertIn("max_placement_results can hide every usable host", answer["summary"])
        self.assertNotIn("nothing that can be seen", answer["summary"])
        self.assertFalse(self.json("fit --flavor small", conf)["exact"])
