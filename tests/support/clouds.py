"""Seeded random clouds and requests, and the service's own answers about them."""

import uuid as uuids
from typing import NamedTuple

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


class Part(NamedTuple):
    """One constraint. ``key`` is its field in a RequestGroup. A root's trait has no group."""

    group: str | None
    key: str
    names: tuple
    amount: int = 0


class Wish(NamedTuple):
    """A request in the tests' own terms, so that no expectation passes through the product's."""

    parts: tuple
    isolate: bool = False
    subtree: tuple = ()

    @property
    def groups(self):
        return list(dict.fromkeys(part.group for part in self.parts if part.group is not None))

    def only(self, parts):
        return self._replace(parts=tuple(parts))

    def among(self, group, key):
        return [part for part in self.parts if (part.group, part.key) == (group, key)]

    def query(self):
        """As the API reference spells it."""
        pairs = []
        for group in (*self.groups, None):
            amounts = [f"{part.names[0]}:{part.amount}" for part in self.among(group, "resources")]
            traits = [part.names[0] for part in self.among(group, "required")]
            traits += [f"!{part.names[0]}" for part in self.among(group, "forbidden")]
            pairs += [(f"resources{group}", ",".join(amounts))]
            pairs += [("root_required" if group is None else f"required{group}", ",".join(traits))]
            for key, name, mark in (
                ("any_of", "required", "in:"),
                ("member_of", "member_of", "in:"),
                ("not_member_of", "member_of", "!"),
                ("in_tree", "in_tree", ""),
            ):
                pairs += [
                    (f"{name}{group}", mark + ",".join(p.names)) for p in self.among(group, key)
                ]
        pairs += [("group_policy", ("none", "isolate")[self.isolate])] * any(self.groups)
        pairs += [("same_subtree", ",".join(name for name in self.subtree if name in self.groups))]
        return "&".join(f"{key}={value}" for key, value in pairs if value)

    def request(self):
        """The same, for the product."""

        def singles(group, key):
            return tuple(part.names[0] for part in self.among(group, key))

        groups = {
            group: RequestGroup(
                {part.names[0]: part.amount for part in self.among(group, "resources")},
                **{key: singles(group, key) for key in ("required", "forbidden", "not_member_of")},
                **{
                    k: tuple(p.names for p in self.among(group, k)) for k in ("any_of", "member_of")
                },
                in_tree=next(iter(singles(group, "in_tree")), None),
            )
            for group in self.groups
        }
        rules = singles(None, "required"), singles(None, "forbidden")
        subtrees = (self.subtree,) if self.subtree else ()
        return Request(groups, ("none", "isolate")[self.isolate], *rules, subtrees)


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
        classes = {"": [*own, *_some(rng, CLASSES[2:4], 0.4)]}
        for number in range(rng.choice([0, 0, 0, 1, 2])):
            classes[str(number + 1)] = [rng.choice(["VGPU", "VGPU", *CLASSES[:3]])]
        parts = [part for group, names in classes.items() for part in self._group(group, names)]
        named = [name for name in classes if name]
        # Under isolate the service inflates a class that the unnumbered group shares.
        shared = any(set(classes[""]) & set(classes[name]) for name in named)
        first, second = rng.sample(TRAITS, 2)
        parts += _some(
            rng, [Part(None, "required", (first,)), Part(None, "forbidden", (second,))], 0.1
        )
        isolate = not shared and rng.random() < 0.5
        return Wish(tuple(parts), isolate, tuple(named) if named[1:] and rng.random() < 0.3 else ())

    def _group(self, group, classes):
        rng = self._rng
        traits, aggregates = rng.sample(TRAITS, 3), rng.sample(AGGREGATES, 3)
        for name in classes:
            yield Part(group, "resources", (name,), rng.choice([1, 1, 2, 2, 2, 3, 4]))
        for key, names, chance in (
            ("required", traits[:1], 0.15),
            ("required", traits[1:2], 0.15),
            ("any_of", traits[:2], 0.08),
            ("forbidden", traits[2:], 0.12),
            ("member_of", aggregates[:2], 0.08),
            ("member_of", aggregates[1:2], 0.08),
            ("not_member_of", aggregates[2:], 0.08),
            ("in_tree", [rng.choice(self.hosts)], 0.04),
        ):
            yield from _some(rng, [Part(group, key, tuple(names))], chance)

    def answer(self, wish):
        """The service's candidates, and what is free by provider and class."""
        reply = self._case.sandbox.http("GET", f"/allocation_candidates?{wish.query()}")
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


def try_claim(sandbox, allocations):
    body = {
        "allocations": {uuid: {"resources": share} for uuid, share in allocations.items()},
        "project_id": "project",
        "user_id": "user",
    }
    return sandbox.http("PUT", f"/allocations/{uuids.uuid4()}", body, version="1.12").ok
