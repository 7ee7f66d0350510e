"""What a placed server holds outranks what its flavor and its image suggest.

Nova claimed for it with all the facts. Its API hides some of them, such as a boot volume's image.
"""

import re
from collections import Counter
from dataclasses import replace

from osc_placement.scheduler.order import Order

_SETS_CPU_POLICY = re.compile(r"hw:cpu_policy|resources[^:]*:[VP]CPU")


def as_held(order: Order) -> Order:
    """The order, corrected by the server's claim."""
    held = sum(map(Counter[str], order.held.values()), Counter[str]())
    if not (held["VCPU"] or held["PCPU"]):
        return order
    implied = {}
    if held["PCPU"] and not any(map(_SETS_CPU_POLICY.fullmatch, order.specs)):
        implied["hw_cpu_policy"] = "mixed" if held["VCPU"] else "dedicated"
    from_volume = order.from_volume or _has_root_on_a_volume(order, held["DISK_GB"])
    return replace(order, implied=implied, from_volume=from_volume)


def _has_root_on_a_volume(order: Order, held_gb: int) -> bool:
    """A server may name an image all the same. It then holds only its other disks."""
    flavor, has_volumes = order.flavor, bool(order.server and order.server.has_volumes)
    return has_volumes and flavor.root_gb > 0 and held_gb == flavor.other_disks_gb
