"""Amounts as people read them: GiB, TiB and Gbit/s."""

_BYTES = ("MiB", "GiB", "TiB", "PiB")
_TOO_MANY_FOR_TENTHS = 100
# By the start of a class's name: its noun, its units from the service's own up, and their step.
_SCALES = {
    "MEMORY_MB": ("memory", _BYTES, 1024),
    "DISK_GB": ("disk", _BYTES[1:], 1024),
    "NET_BW_EGR": ("egress", ("kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"), 1000),
    "NET_BW_IGR": ("ingress", ("kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"), 1000),
}
CPU_AND_MEMORY = ("VCPU", "PCPU", "MEMORY_MB")
#: The classes of a flavor's sizes.
SIZES = (*CPU_AND_MEMORY, "DISK_GB")


def reading_order(resource_class: str) -> tuple[int, bool, str]:
    """A sort key: CPU, memory and disk come first, and custom classes last."""
    place = SIZES.index(resource_class) if resource_class in SIZES else len(SIZES)
    return place, resource_class.startswith("CUSTOM_"), resource_class


def _scale(resource_class: str) -> tuple[str, tuple[str, ...], int] | None:
    return next((s for start, s in _SCALES.items() if resource_class.startswith(start)), None)


def noun(resource_class: str) -> str:
    scale = _scale(resource_class)
    return scale[0] if scale else resource_class


def quantity(resource_class: str, amount: int, *, is_need: bool = False) -> str:
    """Such as "24 GiB". Room is rounded down and a need up, so that neither is too hopeful."""
    if (scale := _scale(resource_class)) is None or not amount:
        return f"{amount:,}"
    _, units, step = scale
    power = max(n for n in range(len(units)) if step**n <= abs(amount))
    parts = 10 if amount < _TOO_MANY_FOR_TENTHS * step**power else 1
    count, rest = divmod(amount * parts, step**power)
    whole, tenth = divmod(count + (is_need and rest > 0), parts)
    return f"{whole:,}{f'.{tenth}' if tenth else ''} {units[power]}"


def amount_of(resource_class: str, amount: int, *, is_need: bool = False) -> str:
    """Such as "24 GiB of memory", or "2 VCPU"."""
    joint = " of " if _scale(resource_class) else " "
    return f"{quantity(resource_class, amount, is_need=is_need)}{joint}{noun(resource_class)}"


def page_size(size_kb: int) -> str:
    """Such as "4 KiB" or "2 MiB"."""
    mb, rest = divmod(size_kb, 1024)
    return f"{size_kb} KiB" if rest or not mb else quantity("MEMORY_MB", mb)
