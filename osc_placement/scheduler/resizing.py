"""A resize: a cold migration with another flavor. Nothing here makes a request."""

from dataclasses import replace

from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.records import Flavor, Hypervisor
from osc_placement.scheduler.devices import PORT_CLASSES
from osc_placement.scheduler.order import Order

SAME_HOST_OPTION = "allow_resize_to_same_host"

# These drivers fail a resize that would shrink a disk, after the scheduler has found a host.
_NEVER_SHRINK = ("QEMU", "VMware vCenter Server")


def resized(order: Order, flavor: Flavor) -> Order:
    """The server takes its ports along. Whatever else it holds came with its old flavor."""
    held = {}
    for uuid, amounts in order.held.items():
        if rates := {name: n for name, n in amounts.items() if name.startswith(PORT_CLASSES)}:
            held[uuid] = rates
    return replace(order, flavor=flavor, resized_from=order.flavor, held=held)


def refusal(order: Order, home: Hypervisor | None) -> Words | None:
    """Why Nova does not make the resize, however much room there is."""
    server, old, new = order.server, order.resized_from, order.flavor
    assert server and old
    if home and home.bare_metal:
        return "Nova does not resize a bare-metal server."
    if home and not home.up:
        return "Nova does not resize a server while its host is down."
    if replace(new, id=old.id) == old:
        return "It has that flavor already, so Nova refuses."
    if any((flavor.extra_specs or {}).get("accel:device_profile") for flavor in (old, new)):
        return "Nova resizes neither from nor to a flavor that has a device profile."
    if not server.at_rest or server.status not in ("ACTIVE", "SHUTOFF"):
        text = "Nova resizes only a server that is ACTIVE or SHUTOFF, and shows this one as {it}."
        return Phrase(text, it=server.task or server.status)
    return _of_disks(order, old, never_shrinks=bool(home and home.driver in _NEVER_SHRINK))


def _of_disks(order: Order, old: Flavor, *, never_shrinks: bool) -> Words | None:
    new, has_root_disk = order.flavor, not order.from_volume
    if has_root_disk and old.root_gb and not new.root_gb:
        return "Nova refuses a flavor without a root disk, unless the root is on a volume."
    text = "Its {kind} disk would shrink from {old} to {new} GiB, which its hypervisor refuses."
    if never_shrinks and has_root_disk and new.root_gb < old.root_gb:
        return Phrase(text, kind="root", old=old.root_gb, new=new.root_gb)
    if never_shrinks and new.ephemeral_gb < old.ephemeral_gb:
        return Phrase(text, kind="ephemeral", old=old.ephemeral_gb, new=new.ephemeral_gb)
    return None
