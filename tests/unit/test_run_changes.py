"""A drain that is carried out while the simulated cloud changes."""

import itertools

from osc_placement.asking.executed import Verdict
from tests.support.run_case import FAILED, STUCK, RunCase


class ChangesTest(RunCase):
    def test_an_unchanged_cloud_is_read_once(self):
        nova = self.start()
        nova.tidying = 20
        self.assertEqual("moved moved moved", self.drain())
        self.assertEqual((1, False), (nova.requests["read"], nova.hypervisors["a"].enabled))

    def test_a_deleted_server_is_skipped_whether_it_waits_or_moves(self):
        nova = self.start()
        nova.at(10, lambda: [nova.delete(uuid) for uuid in "12"])
        self.assertEqual("skipped skipped moved", self.drain())
        self.assertEqual(["1", "3"], nova.started)

    def test_a_server_that_stops_goes_cold_and_one_that_starts_goes_live(self):
        nova = self.start()
        nova.change("3", status="SHUTOFF")
        nova.at(10, lambda: nova.change("2", status="SHUTOFF"))
        nova.at(100, lambda: nova.change("3", status="ACTIVE"))
        self.drain()
        self.assertEqual(["live", "cold", "live"], [self.moves[uuid].way for uuid in "123"])
        self.assertEqual(([], ["2"]), (nova.restarted, nova.confirmed))
        self.assert_told("3 was SHUTOFF, and is ACTIVE now. Planning again.")
        self.assert_told("2 now leaves by cold migration.")

    def test_a_server_that_arrives_is_moved_too(self):
        nova = self.start()
        nova.at(10, lambda: nova.boot_like(self.servers[0], "4", "a"))
        self.assertEqual("moved moved moved moved", self.drain())
        self.assert_told("4 on host-a is now part of the plan.")

    def test_a_server_that_is_still_building_is_waited_for(self):
        nova = self.start()
        nova.at(10, lambda: nova.boot_like(self.servers[0], "4", "a"))
        nova.at(11, lambda: nova.change("4", status="BUILD", task="spawning"))
        nova.at(900, lambda: nova.change("4", status="ACTIVE", task=None))
        self.assertEqual("moved moved moved moved", self.drain())
        self.assertEqual(3, nova.requests["read"])

    def test_a_destination_that_fills_or_fails_gets_no_more(self):
        for change in (lambda n: n.fill("c"), lambda n: n.change_host("c", up=False)):
            nova = self.start()
            nova.at(10, lambda nova=nova, change=change: change(nova))
            self.assertEqual("moved moved moved", self.drain())
            self.assertEqual((["1", "2", "3"], 2), (nova.started, nova.requests["read"]))

    def test_a_destination_that_fills_after_the_last_look_is_no_failure(self):
        nova = self.start()
        nova.before = lambda name, server: (name, server) == ("start", "1") and nova.fill("b")
        self.assertEqual("moved moved moved", self.drain())
        self.assertEqual({"c"}, set(map(nova.root_of, "123")))

    def test_without_a_whole_plan_it_stops_unless_it_is_partial_or_keeps_going(self):
        for options, verdict, results in (
            ({}, FAILED, "moved not_started not_started"),
            ({"partial": True}, STUCK, "moved not_started moved"),
            ({"keep_going": True}, FAILED, "moved not_started moved"),
        ):
            nova = self.start()
            nova.at(10, lambda nova=nova: nova.change("2", status="SUSPENDED"))
            self.assertEqual(results, self.drain(verdict, **options))
            self.assertEqual(["state"], [one.code for one in self.done.planned.drain.stuck])
            self.assertEqual(1, sum("stuck now. It is SUSPENDED" in line for line in nova.events))

    def test_a_new_plan_keeps_the_options(self):
        nova = self.start()
        nova.at(10, lambda: nova.fill("b"))
        self.assertEqual("moved not_started not_started", self.drain(FAILED, to=["host-b"]))
        self.assertEqual(["2", "3"], self.remaining())

    def test_new_plans_are_bounded(self):
        nova, statuses = self.start(), itertools.cycle(["PAUSED", "ACTIVE"])
        nova.before = lambda name, uuid: name == "look" and nova.change(uuid, status=next(statuses))
        self.drain(FAILED)
        self.assertEqual((11, []), (nova.requests["read"], nova.started))
        self.assert_told("10 new plans were not enough")

    def test_a_host_that_somebody_enables_again_stops_it(self):
        nova = self.start()
        nova.at(10, lambda: nova.change_host("a", enabled=True))
        nova.at(20, lambda: nova.boot_like(self.servers[0], "4", "a"))
        self.drain(FAILED)
        self.assertEqual((["4"], 1), (self.remaining(), nova.requests["disable"]))
        self.assert_told("Somebody has enabled a again.")

    def test_an_empty_host_that_is_enabled_again_is_no_success(self):
        nova = self.start()
        nova.at(10, lambda: nova.change_host("a", enabled=True))
        self.assertEqual("moved moved moved", self.drain(FAILED))
        self.assert_told("Not disabled, so that new servers may arrive: a.")

    def test_a_busy_server_lets_the_others_go_first(self):
        nova = self.start()
        nova.at(10, lambda: nova.change("2", task="image_uploading"))
        nova.at(500, lambda: nova.change("2", task=None))
        self.drain()
        self.assertEqual((["1", "3", "2"], 1), (nova.started, nova.requests["read"]))

    def test_a_server_that_stays_busy_is_a_failure(self):
        nova = self.start()
        nova.at(10, lambda: nova.change("2", task="image_uploading"))
        self.assertEqual("moved failed moved", self.drain(FAILED, move_timeout=300))
        self.assertEqual("It is still busy after 300 s.", self.moves["2"].detail)

    def test_one_that_was_stuck_from_the_start_is_not_waited_for_but_may_move_later(self):
        nova = self.start()
        nova.change("2", task="image_uploading")
        self.assertEqual("not_started not_started", self.drain(Verdict.DECLINED))
        self.assertEqual((True, []), (nova.hypervisors["a"].enabled, nova.started))
        self.assertEqual("moved moved", self.drain(STUCK, partial=True))
        self.assertLess(nova.now, 150)
        nova = self.start()
        nova.change("2", task="image_uploading")
        nova.at(10, lambda: nova.change("2", task=None))
        self.assertEqual("moved moved moved", self.drain(partial=True))

    def test_nobody_elses_resize_or_cold_migration_is_confirmed(self):
        for others in ({"kind": "resize"}, {"user": "colleague"}):
            nova = self.start()
            nova.at(10, lambda nova=nova, others=others: nova.move("2", "cold", "c", **others))
            self.assertEqual("moved skipped moved", self.drain(FAILED))
            self.assertEqual(([], ["2"]), (nova.confirmed, self.remaining()))
            self.assertIn("has yet to confirm", self.moves["2"].detail)

    def test_a_server_that_moves_on_at_once_is_not_said_to_be_novas_pick(self):
        nova = self.start()
        nova.at(60.1, lambda: nova.change("1", status="SHELVED_OFFLOADED", host=None, node=None))
        nova.at(60.1, lambda: nova.put_claim("1", {}))
        self.drain()
        move = self.moves["1"]
        self.assertEqual(
            ("host-b", "Somebody else has moved or shelved it since."), (move.to.name, move.detail)
        )

    def test_a_stuck_server_that_goes_before_the_operator_agrees_is_forgotten(self):
        nova = self.start()
        for uuid in "123":
            nova.change(uuid, status="SUSPENDED")
        nova.before = lambda name, _: name == "disable" and list(map(nova.delete, "123"))
        self.assertEqual("", self.drain(partial=True))

    def test_a_move_onto_the_host_is_waited_for_before_the_plan(self):
        self.boot("4", "b")
        nova = self.start()
        nova.move("4", "live", "a", user="colleague")
        self.assertEqual("moved moved moved moved", self.drain())
