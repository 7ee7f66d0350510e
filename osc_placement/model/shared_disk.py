"""The what-if for hosts that each report one and the same disk, as Nova's do on Ceph."""

import uuid as uuids
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from osc_placement.api import Provider, Share
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.model.cloud import Cloud, ProviderState

_DISK = "DISK_GB"


def with_shared_disk(cloud: Cloud, hosts: Collection[str], name: str) -> Cloud:
    """With one pool in place of these hosts' disks: as large as the smallest, and used by all."""
    topology = cloud.topology
    disks = {
        root: uuid
        for root in sorted(hosts)
        for uuid in topology.trees[root]
        if _DISK in cloud.states[uuid].inventories and uuid not in topology.pools
    }
    if not disks:
        return cloud
    # It also names the aggregate that links the pool to its hosts.
    pool = str(uuids.uuid5(uuids.NAMESPACE_OID, name))
    consumers, states, used = dict(cloud.consumers), [], Counter[str]()
    for uuid in disks.values():
        state, kept = cloud.states[uuid], {}
        for who, share in state.shares.items():
            claim = {key: held for key, held in consumers[who].allocations.items() if key != uuid}
            if rest := {key: amount for key, amount in share.resources.items() if key != _DISK}:
                claim[uuid], kept[who] = rest, Share(rest)
            if _DISK in share.resources:
                used[who] += share.resources[_DISK]
                claim[pool] = {_DISK: used[who]}
            consumers[who] = replace(consumers[who], allocations=claim)
        inventories = {key: found for key, found in state.inventories.items() if key != _DISK}
        aggregates = state.aggregates | {pool}
        states.append(replace(state, inventories=inventories, aggregates=aggregates, shares=kept))
    reported = (cloud.states[uuid].inventories[_DISK] for uuid in disks.values())
    shared = ProviderState(
        Provider(pool, name, 0),
        {_DISK: min(reported, key=lambda inventory: inventory.capacity)},
        frozenset([SHARING_TRAIT]),
        frozenset([pool]),
        {who: Share({_DISK: amount}) for who, amount in used.items()},
    )
    changed = replace(cloud, consumers=consumers, stand_ins={**cloud.stand_ins, pool: disks})
    return changed.with_states([*states, shared])
