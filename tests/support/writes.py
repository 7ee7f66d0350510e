"""Every kind of write that Placement has, made at random over plain HTTP."""

import itertools
import uuid as uuids

from tests.support.clouds import AGGREGATES, SHARING, TRAITS

_PROJECTS = ("red", "green", "blue")


class Writes:
    """Each method of ``KINDS`` makes one write, and returns whether the service took it."""

    KINDS = (
        *("add_provider", "delete_provider", "remake_provider", "rename", "reparent"),
        *("set_inventory", "delete_inventory", "set_traits", "delete_traits", "rename_class"),
        *("set_aggregates", "set_aggregates_unseen"),
        *("boot", "resize", "move", "change_owner", "swap_claims", "reshape"),
        *("delete_claim", "empty_claim", "drop_a_share", "replace_by_an_equal_claim"),
    )

    def __init__(self, sandbox, rng):
        self._http, self._rng = sandbox.http, rng
        self._numbers = itertools.count()
        self._custom_class = "CUSTOM_FIRST"
        self._sent("PUT", f"/resource_classes/{self._custom_class}")
        for uuid in AGGREGATES:
            self._sent("POST", "/resource_providers", {"uuid": uuid, "name": f"member of {uuid}"})
            self._put(uuid, "aggregates", [uuid])

    def add_provider(self, uuid=None):
        uuid = uuid or self._new_uuid()
        body = {"uuid": uuid, "name": f"provider-{next(self._numbers)}"}
        if self._providers() and self._rng.random() < 0.3:
            body["parent_provider_uuid"] = self._provider()
        self._sent("POST", "/resource_providers", body)
        classes = self._rng.sample(["VCPU", "DISK_GB", self._custom_class], self._rng.randint(1, 3))
        self._put(uuid, "aggregates", self._some(AGGREGATES))
        return self._put(uuid, "inventories", {name: self._inventory() for name in classes})

    def delete_provider(self):
        return self._delete_with_its_claims(self._provider())

    def remake_provider(self):
        """At another generation: the manual names the same one as a blind spot."""
        uuid = self._provider()
        old = self._get(f"/resource_providers/{uuid}")["generation"]
        if not self._delete_with_its_claims(uuid):
            return False
        self.add_provider(uuid)
        if self._get(f"/resource_providers/{uuid}")["generation"] == old:
            self._put(uuid, "traits", [TRAITS[0]])
        return True

    def rename(self):
        body = {"name": f"renamed-{next(self._numbers)}"}
        return self._sent("PUT", f"/resource_providers/{self._provider()}", body)

    def reparent(self):
        route = f"/resource_providers/{self._provider()}"
        parent = self._rng.choice([None, self._provider()])
        body = {"name": self._get(route)["name"], "parent_provider_uuid": parent}
        return self._sent("PUT", route, body)

    def set_inventory(self):
        uuid = self._provider()
        changed = {self._rng.choice(["VCPU", "DISK_GB"]): self._inventory()}
        return self._put(uuid, "inventories", self._part(uuid, "inventories") | changed)

    def delete_inventory(self):
        uuid = self._provider()
        for consumer, share in self._part(uuid, "allocations").items():
            if "DISK_GB" in share["resources"]:
                self._sent("DELETE", f"/allocations/{consumer}")
        return self._sent("DELETE", f"/resource_providers/{uuid}/inventories/DISK_GB")

    def set_traits(self):
        return self._put(self._provider(), "traits", self._some([*TRAITS, SHARING]))

    def delete_traits(self):
        return self._sent("DELETE", f"/resource_providers/{self._provider()}/traits")

    def rename_class(self):
        old, self._custom_class = self._custom_class, f"CUSTOM_NUMBER_{next(self._numbers)}"
        body = {"name": self._custom_class}
        return self._sent("PUT", f"/resource_classes/{old}", body, version="1.6")

    def set_aggregates(self):
        return self._put(
            self._provider(), "aggregates", self._some([*AGGREGATES, self._new_uuid()])
        )

    def set_aggregates_unseen(self):
        """It raises no generation. The manual names a new aggregate as a blind spot."""
        route = f"/resource_providers/{self._provider()}/aggregates"
        return self._sent("PUT", route, self._some(AGGREGATES), version="1.1")

    def boot(self):
        return self._claim({self._new_uuid(): self._shares() | self._shares()})

    def resize(self):
        consumer, held = self._consumer()
        uuid = self._rng.choice(sorted(held))
        return self._claim({consumer: held | self._shares(uuid)})

    def move(self):
        return self._claim({self._consumer()[0]: self._shares()})

    def change_owner(self):
        consumer, held = self._consumer()
        return self._claim({consumer: held})

    def swap_claims(self):
        (one, first), (other, second) = self._consumer(), self._consumer()
        return self._claim({one: second, other: first})

    def reshape(self):
        """A provider hands all that it has, and the claims on it, to a new child."""
        parent, child = self._provider(), self._new_uuid()
        body = {"uuid": child, "name": f"child-{child}", "parent_provider_uuid": parent}
        self._sent("POST", "/resource_providers", body)
        old = self._get(f"/resource_providers/{parent}/inventories")
        claims = {
            consumer: {child if u == parent else u: s for u, s in self._held(consumer).items()}
            for consumer in self._part(parent, "allocations")
        }
        inventories = {
            parent: {**old, "inventories": {}},
            child: {**old, "resource_provider_generation": 0},
        }
        body = {"inventories": inventories, "allocations": self._bodies(claims)}
        return self._sent("POST", "/reshaper", body)

    def delete_claim(self):
        return self._sent("DELETE", f"/allocations/{self._consumer()[0]}")

    def empty_claim(self):
        return self._claim({self._consumer()[0]: {}})

    def drop_a_share(self):
        consumer, held = self._consumer()
        return self._claim({consumer: dict(sorted(held.items())[1:])})

    def replace_by_an_equal_claim(self):
        """The usage stays as it was."""
        consumer, held = self._consumer()
        self._sent("DELETE", f"/allocations/{consumer}")
        return self._claim({self._new_uuid(): held})

    def _delete_with_its_claims(self, uuid):
        for consumer in self._part(uuid, "allocations"):
            self._sent("DELETE", f"/allocations/{consumer}")
        return self._sent("DELETE", f"/resource_providers/{uuid}")

    def _sent(self, method, route, body=None, **options):
        reply = self._http(method, route, body, **options)
        assert reply.status_code < 500, reply.text
        return reply.ok

    def _get(self, route):
        return self._http("GET", route).json()

    def _part(self, uuid, key):
        return self._get(f"/resource_providers/{uuid}/{key}")[key]

    def _put(self, uuid, key, value):
        route = f"/resource_providers/{uuid}/{key}"
        return self._sent("PUT", route, self._get(route) | {key: value})

    def _providers(self):
        """Less those that share a UUID with an aggregate, which keep it from being empty."""
        listed = self._get("/resource_providers")["resource_providers"]
        return sorted({one["uuid"] for one in listed} - set(AGGREGATES))

    def _provider(self):
        return self._rng.choice(self._providers())

    def _consumers(self):
        parts = (self._part(uuid, "allocations") for uuid in self._providers())
        return sorted({consumer for part in parts for consumer in part})

    def _consumer(self):
        """One that holds something, and what it holds."""
        while not (consumers := self._consumers()):
            self.boot()
        consumer = self._rng.choice(consumers)
        return consumer, self._held(consumer)

    def _held(self, consumer):
        shares = self._get(f"/allocations/{consumer}")["allocations"]
        return {uuid: share["resources"] for uuid, share in shares.items()}

    def _shares(self, uuid=None):
        uuid = uuid or self._provider()
        amounts = {
            name: self._rng.randint(1, 2) for name in sorted(self._part(uuid, "inventories"))
        }
        return {uuid: amounts} if amounts else {}

    def _claim(self, claims):
        return self._sent("POST", "/allocations", self._bodies(claims))

    def _bodies(self, claims):
        return {
            consumer: {
                "allocations": {uuid: {"resources": share} for uuid, share in claim.items()},
                "project_id": self._rng.choice(_PROJECTS),
                "user_id": "user",
                "consumer_type": self._rng.choice(["INSTANCE", "MIGRATION"]),
                "consumer_generation": self._generation_of(consumer),
            }
            for consumer, claim in claims.items()
        }

    def _generation_of(self, consumer):
        return self._get(f"/allocations/{consumer}").get("consumer_generation")

    def _inventory(self):
        # The small ones fill up, and a full provider is in no summary.
        return {"total": self._rng.choice([2, 4, 16]), "max_unit": self._rng.choice([2, 16])}

    def _some(self, items):
        return [item for item in items if self._rng.random() < 0.4]

    def _new_uuid(self):
        return str(uuids.UUID(int=self._rng.getrandbits(128)))
