"""Which of a host's PCI devices a server gets."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from osc_placement.model.image_properties import is_true
from osc_placement.model.numa.layouts import DevicePool, Layout
from osc_placement.model.numa.needs import LEGACY, PREFERRED, REQUIRED, SOCKET, DeviceRequest

#: The tag that names a pool's provider. Another has its own address, or its parent device's.
PROVIDER_TAG, ADDRESS_TAG = "rp_uuid", "address"
TYPE_TAG = "dev_type"
#: Placement matches these keys of a spec, and Nova's filter does not.
PLACEMENT_KEYS = ("resource_class", "traits", "rp_uuids")

_PHYSICAL, _VDPA = "type-PF", "vdpa"
_REMOTE_MANAGED = "remote_managed"


class Grant(NamedTuple):
    """The devices that a server gets, and the pools as that leaves them."""

    taken: tuple[DevicePool, ...]
    left: tuple[DevicePool, ...]


def grant(
    layout: Layout, requests: Sequence[DeviceRequest], cell_ids: Collection[int] = ()
) -> Grant | None:
    """For a server on these host cells, or for one that has no cells. None if they run out."""
    pools, taken = list(layout.devices), []
    for request in requests:
        wanted = request.count
        for index in _in_novas_order(layout, pools, request, cell_ids):
            if count := min(wanted, pools[index].count):
                taken.append(replace(pools[index], count=count))
                pools = _without(pools, index, count)
                wanted -= count
        if wanted:
            return None
    return Grant(tuple(taken), tuple(pools))


def serves(pool: DevicePool, request: DeviceRequest) -> bool:
    """Whether the request may have the pool's devices, wherever they are."""
    return _matches(pool, request) and _is_meant(pool, request)


def is_within_reach(
    layout: Layout, pool: DevicePool, policy: str, cell_ids: Collection[int]
) -> bool:
    """Whether the policy ever lets a server on these cells have the pool's devices."""
    if not cell_ids or pool.cell in cell_ids or policy == PREFERRED:
        return True
    if policy == SOCKET:
        return pool.cell in _on_the_same_sockets(layout, cell_ids)
    return policy == LEGACY and pool.cell is None


def pool_of(device: DevicePool, pools: Sequence[DevicePool]) -> int | None:
    """The index of the pool that a server's device came from. Nova drops a pool that is empty."""
    for index, pool in enumerate(pools):
        is_alike = (pool.label, pool.cell) == (device.label, device.cell)
        if is_alike and all(pool.tags.get(key, tag) == tag for key, tag in device.tags.items()):
            return index
    return None


def _in_novas_order(
    layout: Layout, pools: Sequence[DevicePool], request: DeviceRequest, cell_ids: Collection[int]
) -> list[int]:
    """The indexes of the pools to draw on."""
    matching = [index for index, pool in enumerate(pools) if _matches(pool, request)]

    def on(cells: Collection[int | None]) -> list[int]:
        return [index for index in matching if pools[index].cell in cells]

    def are_enough(indexes: Sequence[int]) -> bool:
        return sum(pools[index].count for index in indexes) >= request.count

    near, near_or_unplaced = on(cell_ids), on({*cell_ids, None})
    if not cell_ids:
        chosen = matching
    elif request.policy == REQUIRED or are_enough(near):
        chosen = near
    elif request.policy == SOCKET:
        chosen = on(_on_the_same_sockets(layout, cell_ids))
    elif request.policy == LEGACY or are_enough(near_or_unplaced):
        chosen = near_or_unplaced
    else:
        chosen = sorted(matching, key=lambda index: index not in near_or_unplaced)
    # Nova leaves these out only now, so they count above as if they could be used.
    return [index for index in chosen if _is_meant(pools[index], request)]


def _on_the_same_sockets(layout: Layout, cell_ids: Collection[int]) -> set[int]:
    if any(cell.socket is None for cell in layout.cells):
        return set()
    sockets = {cell.socket for cell in layout.cells if cell.id in cell_ids}
    return {cell.id for cell in layout.cells if cell.socket in sockets}


def _matches(pool: DevicePool, request: DeviceRequest) -> bool:
    values = {**pool.tags, "vendor_id": pool.vendor_id, "product_id": pool.product_id}

    def has_all_of(spec: Mapping[str, str]) -> bool:
        asked = (key for key in spec if key not in PLACEMENT_KEYS)
        return all(values.get(key, "").lower() == spec[key].lower() for key in asked)

    return any(map(has_all_of, request.specs))


def _is_meant(pool: DevicePool, request: DeviceRequest) -> bool:
    """Some kinds of device go only to a request that names the kind."""
    kind, specs = pool.tags.get(TYPE_TAG), request.specs
    if kind in (_PHYSICAL, _VDPA) and all(spec.get(TYPE_TAG) != kind for spec in specs):
        return False
    wants_remote = any(is_true(spec.get(_REMOTE_MANAGED, "")) for spec in specs)
    if is_true(pool.tags.get(_REMOTE_MANAGED, "")) and not wants_remote:
        return False
    return request.providers is None or pool.tags.get(PROVIDER_TAG) in request.providers


def _without(pools: Sequence[DevicePool], index: int, count: int) -> list[DevicePool]:
    """A physical function and its virtual functions cannot both be in use."""
    source = pools[index]
    address, is_physical = source.tags.get(ADDRESS_TAG), source.tags.get(TYPE_TAG) == _PHYSICAL
    left = []
    for pool in pools:
        is_on_the_card = address is not None and pool.tags.get(ADDRESS_TAG) == address
        is_blocked = is_on_the_card and (pool.tags.get(TYPE_TAG) == _PHYSICAL) != is_physical
        left.append(replace(pool, count=0) if is_blocked else pool)
    left[index] = replace(source, count=source.count - count)
    return left
