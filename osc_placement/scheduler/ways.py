"""Whether Nova moves a server live, cold or by evacuation. Nothing here makes a request.

Nova checks these rules before it looks for a host, so they hold however much room there is.
"""

from collections.abc import Iterator
from typing import NamedTuple

from osc_placement.model.image_properties import is_true
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.records import Server
from osc_placement.model.settings import Settings
from osc_placement.scheduler import devices
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.release import Release

#: The codes of refusals that pass once the server is in another state.
BUSY, STATE = "busy", "state"


class Obstacle(NamedTuple):
    """Why a server cannot move, wherever there is room."""

    #: A fixed word, for programs.
    code: str
    reason: Words
    #: False where only something unseen could tell that it can.
    is_sure: bool = True


_VERBS = {Way.LIVE: "migrate it live", Way.COLD: "migrate it cold", Way.EVACUATE: "evacuate it"}
_STATUSES = {
    Way.LIVE: ("ACTIVE", "PAUSED"),
    Way.COLD: ("ACTIVE", "SHUTOFF"),
    Way.EVACUATE: ("ACTIVE", "SHUTOFF", "ERROR"),
}
# A server that shows one of these is active or stopped underneath, so Nova evacuates it.
_AT_WORK = ("REBOOT", "HARD_REBOOT", "PASSWORD", "REBUILD", "MIGRATING", "RESIZE")


class _Equipment(NamedTuple):
    """Something that a server has, and whether Nova moves it all the same. None is unknown."""

    code: str
    noun: Words
    live: bool | None = True
    cold: bool | None = True
    evacuate: bool | None = True
    #: What would settle an unknown.
    doubt: str = "That depends on its release, which is not known."


def to_try(server: Server, *, evacuates: bool) -> tuple[Way, ...]:
    """The ways in which an operator would try to move the server, the gentlest first."""
    if evacuates:
        return (Way.EVACUATE,)
    return (Way.COLD,) if server.status == "SHUTOFF" else (Way.LIVE, Way.COLD)


def refusal(way: Way, order: Order, release: Release, settings: Settings) -> Obstacle | None:
    """Why Nova does not move the order's server in this way. A lasting cause comes first."""
    assert order.server
    unsure = None
    for found in _equipment(order, release, settings):
        allows = {Way.LIVE: found.live, Way.COLD: found.cold, Way.EVACUATE: found.evacuate}[way]
        words = {"noun": found.noun, "verb": _VERBS[way], "doubt": found.doubt}
        if allows is False:
            return Obstacle(found.code, Phrase("It has {noun}, so Nova does not {verb}.", **words))
        if allows is None:
            reason = Phrase("It has {noun}, so Nova may refuse to {verb}. {doubt}", **words)
            unsure = Obstacle(found.code, reason, is_sure=False)
    return _by_state(way, order.server) or unsure


def _equipment(order: Order, release: Release, settings: Settings) -> Iterator[_Equipment]:
    specs, image = order.specs, order.properties
    if specs.get("hw:tpm_version") or image.get("hw_tpm_version"):
        has_secret_on_host = specs.get("hw:tpm_secret_security") == "host"
        yield _Equipment(
            "vtpm", "a vTPM", live=has_secret_on_host and release.has(33), evacuate=False
        )
    asked = (specs.get("hw:mem_encryption", ""), image.get("hw_mem_encryption", ""))
    if any(map(is_true, asked)) or order.holds("MEM_ENCRYPTION_CONTEXT"):
        yield _Equipment("encrypted_memory", "encrypted memory (SEV)", live=False)
    if specs.get(devices.ALIAS_SPEC):
        yield _pci_device(order, release, settings)
    if profile := specs.get("accel:device_profile"):
        noun = Phrase("the device profile {name}", name=profile)
        yield _Equipment("accelerator", noun, live=False, cold=False, evacuate=release.has(22))
    if order.server and order.server.has_shares:
        yield _Equipment("share", "a Manila share", live=False, evacuate=False)
    if order.holds("VGPU"):
        yield _Equipment("vgpu", "a vGPU", live=release.has(29))


def _pci_device(order: Order, release: Release, settings: Settings) -> _Equipment:
    noun = Phrase("a PCI device ({alias})", alias=order.specs[devices.ALIAS_SPEC])
    if release.has(31) is False:
        return _Equipment("pci_device", noun, live=False)
    defined = [settings.aliases.get(name, []) for name in devices.alias_names(order)]
    if not all(is_true(one.get("live_migratable", "")) for some in defined for one in some):
        return _Equipment("pci_device", noun + " whose alias is not live_migratable", live=False)
    if not all(defined):
        doubt = "Its alias must be live_migratable, and no --nova-conf defines it."
        return _Equipment("pci_device", noun, live=None, doubt=doubt)
    return _Equipment("pci_device", noun, live=release.has(31))


def _by_state(way: Way, server: Server) -> Obstacle | None:
    if way is Way.EVACUATE and server.status in _AT_WORK:
        return None
    if way is not Way.EVACUATE and not server.at_rest:
        text = "Nova shows it as {it}. Let that end, or confirm it, and ask again."
        return Obstacle(BUSY, Phrase(text, it=server.task or server.status))
    if server.status in _STATUSES[way]:
        return None
    text = "It is {status}, and Nova can {verb} only if it is {statuses:or}."
    if way is Way.EVACUATE and server.status in ("PAUSED", "SUSPENDED"):
        text += " Reset it first, with 'openstack server set --state error'."
    words = {"status": server.status, "verb": _VERBS[way], "statuses": _STATUSES[way]}
    return Obstacle(STATE, Phrase(text, **words))
