"""Which ways of moving a server Nova refuses. test_drain_oracle.py asks the real one."""

import unittest

from osc_placement.model.moves import Way
from osc_placement.model.records import Flavor, Image, Server
from osc_placement.model.settings import Settings
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.release import Release
from osc_placement.scheduler.ways import refusal

CARD = {"pci_passthrough:alias": "card:1"}
HOSTS_TPM = {"hw:tpm_version": "2.0", "hw:tpm_secret_security": "host"}


def allowed(release=34, specs=None, image=None, held=(), alias=None, status="ACTIVE", **fields):
    """The ways as words. One that may be refused ends in a question mark."""
    flavor = Flavor("f", 1, 1, extra_specs=specs or {})
    server, claim = Server("s", status, **fields), {"host": dict.fromkeys(held, 1)}
    order = Order(flavor, Image("i", properties=image or {}), server=server, held=claim)
    known = Release(release, release) if release else Release()
    settings = Settings(aliases={"card": [alias]} if alias else {})
    found = {way: refusal(way, order, known, settings) for way in Way}
    return " ".join(
        f"{way}?" if why else way for way, why in found.items() if not (why and why.is_sure)
    )


class WaysTest(unittest.TestCase):
    def test_equipment_by_release(self):
        movable = {"name": "card", "live_migratable": "yes"}
        for expected, facts in (
            ("live cold evacuate", {}),
            ("cold", {"specs": {"hw:tpm_version": "2.0"}}),
            ("cold", {"image": {"hw_tpm_version": "1.2"}}),
            ("cold", {"specs": HOSTS_TPM, "release": 32}),
            ("live cold", {"specs": HOSTS_TPM, "release": 33}),
            ("live? cold", {"specs": HOSTS_TPM, "release": None}),
            ("cold evacuate", {"specs": {"hw:mem_encryption": "True"}}),
            ("cold evacuate", {"held": ["MEM_ENCRYPTION_CONTEXT"]}),
            ("live cold evacuate", {"image": {"hw_mem_encryption": "false"}}),
            ("cold evacuate", {"specs": CARD, "alias": movable, "release": 30}),
            ("live cold evacuate", {"specs": CARD, "alias": movable, "release": 31}),
            ("cold evacuate", {"specs": CARD, "alias": {"name": "card"}}),
            ("live? cold evacuate", {"specs": CARD}),
            ("evacuate", {"specs": {"accel:device_profile": "fpga"}}),
            ("", {"specs": {"accel:device_profile": "fpga"}, "release": 21}),
            ("cold", {"has_shares": True}),
            ("cold evacuate", {"held": ["VGPU"], "release": 28}),
            ("live cold evacuate", {"held": ["VGPU"], "release": 29}),
        ):
            with self.subTest(facts):
                self.assertEqual(expected, allowed(**facts))

    def test_states(self):
        for expected, status, task in (
            ("live", "PAUSED", None),
            ("cold evacuate", "SHUTOFF", None),
            ("evacuate", "ERROR", None),
            ("evacuate", "ACTIVE", "image_uploading"),
            ("evacuate", "HARD_REBOOT", "rebooting_hard"),
            ("", "SUSPENDED", None),
            ("", "VERIFY_RESIZE", None),
            ("", "BUILD", "spawning"),
        ):
            with self.subTest(status, task=task):
                self.assertEqual(expected, allowed(status=status, task=task))
