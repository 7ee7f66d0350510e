"""Counts by NUMA cell, beside the boots that the real Nova makes on its libvirt driver."""

import random

from tests.integration.numa_case import PINNED, NumaCase

ALIAS = "pci_passthrough:alias"


class RandomHostsTest(NumaCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        rng = random.Random(0)
        for number, cells in enumerate((2, 4, 2)):
            cores, threads = rng.randint(2, 4), (2, 1, 2)[number]
            cls.nova.start_libvirt_host(
                f"cn{number}",
                gib=[(rng.randint(3, 8), rng.randint(2, 6)) for _ in range(cells)],
                cores=cores,
                threads=threads,
                shared=[cell * cores * threads for cell in range(cells) if number != 1],
                devices=[rng.randrange(cells) for _ in range(rng.randint(2, 4))],
                cell="cell2" if number == 2 else "cell1",
            )

    def random_flavor(self, rng):
        cells = rng.choice([1, 1, 2])
        specs = {"hw:numa_nodes": str(cells)}
        if is_pinned := rng.random() < 0.75:
            specs |= PINNED | rng.choice(
                [
                    {},
                    {"hw:cpu_thread_policy": rng.choice(["require", "isolate"])},
                    {"hw:emulator_threads_policy": "isolate"},
                ]
            )
        if rng.random() < 0.5 or not is_pinned:
            specs["hw:mem_page_size"] = rng.choice(["large", "1GB", "any"])
        if rng.random() < 0.35:
            specs[ALIAS] = f"{rng.choice(['required', 'preferred'])}:1"
        cpus = rng.choice([1, 2, 3]) if is_pinned else 1
        return self.flavor(cells * cpus, cells * rng.choice([1, 2, 3]), specs), specs

    def test_fits_equals_the_boots_that_succeed(self):
        counts, too_high_by_host = [], 0
        for seed in range(12):
            rng = random.Random(seed)
            for _ in range(rng.randint(0, 3)):
                self.boots(self.random_flavor(rng)[0])
            flavor, specs = self.random_flavor(rng)
            with self.subTest(seed=seed, specs=specs):
                answer = self.ask(f"fit --flavor {flavor}")
                by_host = self.cli(f"placement fit --flavor {flavor} -f json").json()
                booted = sum(1 for _ in iter(lambda flavor=flavor: self.boots(flavor), False))
                self.assertEqual((booted, True), (answer["fits"], answer["exact"]), answer)
                self.assertFalse(by_host["exact"])
                self.assertIn("--nova-db", " ".join(by_host["unjudged"]))
                self.ask(f"explain --flavor {flavor}", exit=3)
                counts.append(booted)
                too_high_by_host += by_host["fits"] > booted
            self.delete_servers()
        print(f"Boots until full: {counts}; too high by host: {too_high_by_host}")
        self.assertGreater(sum(counts), 30)
        self.assertGreater(too_high_by_host, 5)


class DevicesInPlacementTest(NumaCase):
    tracks_devices = True

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.nova.start_libvirt_host("cn1", gib=[(8, 0), (8, 0)], cores=4, devices=[0, 0, 0, 1])

    def test_a_device_counts_only_where_its_cell_has_room(self):
        flavor = self.flavor(2, 1, {**PINNED, ALIAS: "required:1"})
        answer = self.ask(f"fit --flavor {flavor}", exit=0)
        self.assertEqual((3, True), (answer["fits"], answer["exact"]))
        self.assertEqual([True, True, True, False], [self.boots(flavor) for _ in range(4)])
        (host,) = self.ask(f"explain --flavor {flavor}", exit=3)["nearest"]
        self.assertEqual(
            "the server needs 1 device for alias required on its own cell (numa_policy required). "
            "The free ones are 1 on cell 0, and its CPUs and memory fit on cell 1",
            host["reasons"][0]["detail"],
        )
