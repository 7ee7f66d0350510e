"""MySQL keeps a ratio in single precision, and gives it back with six digits."""

import struct

from osc_placement.api.models import MAX_RATIO


def roundings(ratio: float) -> tuple[float, ...]:
    """Each value that ``ratio`` may be read back as."""
    if abs(ratio) > MAX_RATIO:
        return (ratio,)
    (single,) = struct.unpack("f", struct.pack("f", ratio))
    return ratio, single, float(f"{single:.6g}")


def same_ratio(one: float, other: float) -> bool:
    return one == other or one in roundings(other) or other in roundings(one)
