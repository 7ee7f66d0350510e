"""Seeded random clouds and requests, and the service's own answers about them."""

import uuid as uuids

from osc_placement.api import Request, RequestGroup

SHARING = "MISC_SHARES_VIA_AGGREGATE"
CLASSES = ("VCPU", "MEMORY_MB", "DISK_GB", "IPV4_ADDRESS", "VGPU")
TRAITS = ("HW_CPU_X86_AVX", "HW_NUMA_ROOT", "STORAGE_DISK_SSD")
AGGREGATES = tuple(str(uuids.UUID(int=number)) for number in range(1, 4))


def _some(rng, items, chance):
    return [item for item in items if rng.random() < chance]


def _inventory(rng):
    total = rng.randint(1, 9)
    oddities = {
        "reserved": rng.randint(0, total),
        "allocation_ratio": rng.choice([0.5, 1.15, 1.5, 2.0]),
        "min_unit": 2,
        "max_unit": rng.randint(1, 4),
        "step_size": 2,
    }
    return {"total": total, **{key: oddities[key] for key in _some(rng, oddities, 0.13)}}


class RandomCloud:
    """Flat and nested hosts and overlapping pools, partly used. ``case`` is a ServiceCase."""

    def __init__(self, case, rng, hosts=4):
        self._case, self._rng = case, rng
        self.root_of, self.hosts, self.pools = {}, [], []
        for number in range(hosts):
            nested = rng.random() < 0.4
            classes = _some(rng, CLASSES[:2], 0.6 if nested else 0.9) + _some(rng, CLASSES[2:], 0.3)
            tree = [self._add(f"host{number}", classes, None)]
            self.hosts.append(tree[0])
            for child in range(rng.randint(2, 3) if nested else 0):
                classes = _some(rng, ("VCPU", "VGPU"), 0.7) + _some(rng, CLASSES[1:3], 0.2)
                tree.append(self._add(f"host{number}_{child}", classes, rng.choice(tree)))
        for number in range(rng.choice([0, 1, 2, 3])):
            classes = _some(rng, CLASSES[2:4], 0.7) or ["DISK_GB"]
            self.pools.append(self._add(f"pool{number}", classes, None, [SHARING]))

    def _add(self, name, classes, parent, traits=()):
        rng = self._rng
        uuid = self._case.provider(
            name,
            uuid=str(uuids.UUID(int=rng.getrandbits(128))),
            parent=parent,
            traits=[*traits, *_some(rng, TRAITS, 0.4)],
            aggregates=_some(rng, AGGREGATES, 0.15 if parent else 0.55),
            **{key: _inventory(rng) for key in classes},
        )
        self.root_of[uuid] = self.root_of.get(parent, uuid)
        for key in _some(rng, classes, 0.3):
            try_claim(self._case.sandbox, {uuid: {key: rng.choice([2, 2, 4])}})
        return uuid

    def request(self):
        """It has a class that only hosts hold, so that each candidate shows its host."""
        rng = self._rng
        own = _some(rng, CLASSES[:2], 0.7) or ["VCPU"]
        groups = {"": self._group([*own, *_some(rng, CLASSES[2:4], 0.4)])}
        for number in range(rng.choice([0, 0, 0, 1, 2])):
            groups[str(number + 1)] = self._group([rng.choice(["VGPU", "VGPU", *CLASSES[:3]])])
        named = [name for name in groups if name]
        # Under isolate the service inflates a class that the unnumbered group shares.
        shared = any(groups[""].resources.keys() & groups[name].resources.keys() for name in named)
        root_traits = rng.sample(TRAITS, 2)
        return Request(
            groups,
            group_policy="isolate" if not shared and rng.random() < 0.5 else "none",
            root_required=tuple(_some(rng, root_traits[:1], 0.1)),
            root_forbidden=tuple(_some(rng, root_traits[1:], 0.1)),
            same_subtree=(tuple(named),) if len(named) > 1 and rng.random() < 0.3 else (),
        )

    def _group(self, classes):
        rng = self._rng
        traits = rng.sample(TRAITS, 3)
        aggregates = rng.sample(AGGREGATES, 3)
        return RequestGroup(
            {key: rng.choice([1, 1, 2, 2, 2, 3, 4]) for key in classes},
            required=tuple(_some(rng, traits[:2], 0.15)),
            any_of=tuple(_some(rng, [tuple(traits[:2])], 0.08)),
            forbidden=tuple(_some(rng, traits[2:], 0.12)),
            member_of=tuple(_some(rng, [tuple(aggregates[:2]), tuple(aggregates[1:2])], 0.08)),
            not_member_of=tuple(_some(rng, aggregates[2:], 0.08)),
            in_tree=rng.choice(self.hosts) if rng.random() < 0.04 else None,
        )

    def answer(self, request):
        """The service's candidates, and what is free by provider and class."""
        reply = self._case.sandbox.http("GET", f"/allocation_candidates?{_query(request)}")
        self._case.assertEqual(200, reply.status_code, reply.text)
        body = reply.json()
        candidates = [
            {uuid: share["resources"] for uuid, share in found["allocations"].items()}
            for found in body["allocation_requests"]
        ]
        free = {
            (uuid, name): usage["capacity"] - usage["used"]
            for uuid, summary in body["provider_summaries"].items()
            for name, usage in summary["resources"].items()
        }
        return candidates, free

    def host_of(self, candidate):
        """None for a candidate of pools alone."""
        return next((self.root_of[uuid] for uuid in candidate if uuid not in self.pools), None)


def _query(request):
    return "&".join(f"{key}={value}" for key, value in request.query())


def try_claim(sandbox, allocations):
    body = {
        "allocations": {uuid: {"resources": share} for uuid, share in allocations.items()},
        "project_id": "project",
        "user_id": "user",
    }
    return sandbox.http("PUT", f"/allocations/{uuids.uuid4()}", body, version="1.12").ok
