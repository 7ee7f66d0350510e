"""The routes /allocations, /resource_providers/{uuid}/allocations and /reshaper."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import requests

from osc_placement.api.connection import Connection, Operations
from osc_placement.api.editing import Edit, read_modify_write
from osc_placement.api.errors import Conflict, InvalidInput, PlacementError
from osc_placement.api.identifiers import canonical, path, provider_path, spellings
from osc_placement.api.inventories import GENERATION, InventoryFields, inventories_body
from osc_placement.api.models import Amounts, Consumer, Share, Versioned
from osc_placement.api.replies import amounts, date_in, field, optional
from osc_placement.api.versions import Since

#: How the service shows a consumer that has no type. It refuses the word in a write.
UNTYPED = "unknown"
#: No microversion tells which kind of service it is.
OVERFULL_RULE = (
    "Placement before 14 refuses to rewrite a consumer that keeps a share on an over-full "
    "provider; free some of that class there, or raise its capacity, first"
)
_OVER_CAPACITY = re.compile(r"for '(\w+)' on resource provider '(.+?)'.* exceed the capacity")
_GHOST = "expected 0 but got None"

_Write = Callable[["Allocations", Sequence[Consumer]], object]


class Allocations(Operations):
    """The operations on consumers and what they hold."""

    def __init__(self, connection: Connection, *, verbatim: bool = False) -> None:
        super().__init__(connection)
        self._verbatim = verbatim

    @property
    def verbatim(self) -> "Allocations":
        """The same operations, with consumers' UUIDs spelled exactly as they are given.

        ``POST /allocations`` stores any spelling, so ``on_provider`` may list one in upper case.
        """
        return Allocations(self._api, verbatim=True)

    def get(self, consumer: str) -> Consumer:
        uuid = self._spelled(consumer)
        return self._call_with_reply(
            "GET", path("allocations", uuid), lambda body, reply: self._consumer(uuid, body, reply)
        )

    def find(self, consumer: str) -> Consumer:
        """Like ``get``, but also finds one that is stored in upper case, or just as it is typed.

        Its ``uuid`` is the stored spelling, so write it back through ``verbatim``.
        """
        for spelling in spellings(consumer):
            if (found := self.verbatim.get(spelling)).allocations:
                return found
        return Consumer(canonical(consumer), {})

    def on_provider(self, provider: str) -> Versioned[dict[str, Share]]:
        """Shares by consumer UUID."""
        return self._call("GET", provider_path(provider, "allocations"), _shares)

    def set(self, consumer: Consumer) -> None:
        """Replace all that it holds, provided that its ``generation`` is still the stored one."""
        url = path("allocations", canonical(consumer.uuid))
        if self._spelled(consumer.uuid) != canonical(consumer.uuid):
            # A PUT would change the spelling, and so make a second consumer.
            self.set_many([consumer])
        elif not consumer.allocations and not self._api.supports(Since.CONSUMER_GENERATION):
            self.delete(consumer.uuid)
        elif self._has_effect(consumer):
            self._write([consumer], lambda api, one: api._send("PUT", url, api._body(one[0])))

    def set_many(self, consumers: Iterable[Consumer]) -> None:
        """Like ``set``, for all of them or none."""
        self._api.require(Since.SET_MANY_ALLOCATIONS)
        if pending := [consumer for consumer in consumers if self._has_effect(consumer)]:
            url = path("allocations")
            self._write(pending, lambda api, many: api._send("POST", url, api._bodies(many)))

    def reshape(
        self,
        inventories: Mapping[str, Versioned[Mapping[str, InventoryFields]]],
        consumers: Iterable[Consumer],
    ) -> None:
        """Replace providers' inventories and consumers' allocations in one step.

        ``inventories`` are by provider UUID. The service asks for the ``service`` role.
        """
        self._api.require(Since.RESHAPER)
        providers = {
            canonical(uuid): inventories_body(classes.value, classes.generation)
            for uuid, classes in inventories.items()
        }
        self._write(
            [consumer for consumer in consumers if self._has_effect(consumer)],
            lambda api, many: api._send(
                "POST",
                path("reshaper"),
                {"inventories": providers, "allocations": api._bodies(many)},
            ),
        )

    def edit(
        self,
        consumer: str,
        change: Callable[[Consumer], Consumer],
        *,
        write_unchanged: bool = False,
        known: Consumer | None = None,
    ) -> Edit[Consumer]:
        """Store what ``change`` makes of a consumer; it is called again after a conflict.

        Only from ``Since.CONSUMER_GENERATION`` can the service notice a conflict.
        ``known`` stands in for the first read.
        """
        self._api.require(Since.CONSUMER_OWNER_IN_REPLY)
        unused = [known] if known else []

        def write(wanted: Consumer) -> Consumer:
            self.set(wanted)
            return self.get(consumer) if wanted.allocations else Consumer(wanted.uuid, {})

        return read_modify_write(
            lambda: unused.pop() if unused else self.get(consumer),
            change,
            write,
            write_unchanged=write_unchanged,
        )

    def delete(self, consumer: str) -> None:
        """Remove all that it holds, whatever that is by now."""
        self._send("DELETE", path("allocations", self._spelled(consumer)))

    def _spelled(self, uuid: str) -> str:
        return uuid if self._verbatim else canonical(uuid)

    def _has_effect(self, consumer: Consumer) -> bool:
        # An empty write for a consumer that holds nothing would leave a ghost.
        guarded = self._api.supports(Since.CONSUMER_GENERATION)
        return bool(consumer.allocations) or consumer.generation is not None or not guarded

    def _write(self, consumers: Sequence[Consumer], send: _Write) -> None:
        api = self._able_to_write(consumers)
        try:
            send(api, consumers)
        except Conflict as conflict:
            if self._is_about_a_share_that_stays(conflict, consumers):
                conflict.message += f" That share does not grow, but {OVERFULL_RULE}"
            if _GHOST not in conflict.message:
                raise
            self._write_past_ghosts(consumers, lambda guessed: send(api, guessed), conflict)

    def _is_about_a_share_that_stays(
        self, conflict: Conflict, consumers: Sequence[Consumer]
    ) -> bool:
        if not (refused := _OVER_CAPACITY.search(conflict.message)):
            return False
        name, provider = refused.groups()

        def held(consumer: Consumer) -> int:
            return consumer.allocations.get(provider, {}).get(name, 0)

        asking = [consumer for consumer in consumers if held(consumer)]
        guarded = self._api.supports(Since.CONSUMER_GENERATION)
        if not asking or any(guarded and consumer.generation is None for consumer in asking):
            return False
        try:
            return all(held(consumer) <= held(self.get(consumer.uuid)) for consumer in asking)
        except PlacementError:
            return False

    def _write_past_ghosts(
        self,
        consumers: Sequence[Consumer],
        send: Callable[[Sequence[Consumer]], object],
        conflict: Conflict,
    ) -> None:
        """A failed write can leave a consumer that reads as unknown but has generation 0."""
        new = [consumer for consumer in consumers if consumer.generation is None]
        if any(self.get(consumer.uuid).allocations for consumer in new):
            raise conflict
        if len(new) > 1:
            conflict.message += "; an earlier failed write left one of these consumers behind"
            conflict.message += ", so write the new ones singly"
            raise conflict
        send([dataclasses.replace(c, generation=0) if c in new else c for c in consumers])

    def _able_to_write(self, consumers: Sequence[Consumer]) -> "Allocations":
        """Untyped consumers can only be written below the version that demands a type."""
        typed = [consumer for consumer in consumers if consumer.consumer_type is not None]
        if typed:
            self._api.require(Since.CONSUMER_TYPES)
        if len(typed) == len(consumers) or not self._api.supports(Since.CONSUMER_TYPES):
            return self
        # A write at the older version keeps stored types, but cannot set one.
        for consumer in typed:
            if self.get(consumer.uuid).consumer_type != consumer.consumer_type:
                raise InvalidInput(
                    f"One write cannot both give {consumer.uuid} a type and leave another "
                    "consumer untyped."
                )
        return Allocations(self._api.at(Since.CONSUMER_TYPES.previous()), verbatim=self._verbatim)

    def _bodies(self, consumers: Sequence[Consumer]) -> dict[str, object]:
        return {self._spelled(consumer.uuid): self._body(consumer) for consumer in consumers}

    def _body(self, consumer: Consumer) -> dict[str, object]:
        held = {canonical(uuid): dict(share) for uuid, share in consumer.allocations.items()}
        body: dict[str, object] = {}
        if self._api.supports(Since.ALLOCATIONS_AS_MAPPING):
            body["allocations"] = {uuid: {"resources": share} for uuid, share in held.items()}
        else:
            body["allocations"] = [
                {"resource_provider": {"uuid": uuid}, "resources": share}
                for uuid, share in held.items()
            ]
        if self._api.supports(Since.CONSUMER_OWNER):
            body |= {"project_id": consumer.project_id, "user_id": consumer.user_id}
        if self._api.supports(Since.CONSUMER_GENERATION):
            body["consumer_generation"] = consumer.generation
        if self._api.supports(Since.CONSUMER_TYPES):
            body["consumer_type"] = consumer.consumer_type
        return body

    def _consumer(self, uuid: str, body: object, reply: requests.Response) -> Consumer:
        held = field(body, "allocations", dict)
        if not held:
            return Consumer(uuid, {})
        owned = self._api.supports(Since.CONSUMER_OWNER_IN_REPLY)
        guarded = self._api.supports(Since.CONSUMER_GENERATION)
        consumer_type = optional(body, "consumer_type", str)
        return Consumer(
            uuid,
            shares_by_provider(held),
            project_id=field(body, "project_id", str) if owned else None,
            user_id=field(body, "user_id", str) if owned else None,
            consumer_type=None if consumer_type == UNTYPED else consumer_type,
            generation=field(body, "consumer_generation", int) if guarded else None,
            provider_generations={key: field(held[key], "generation", int) for key in held},
            last_modified=date_in(reply, "Last-Modified"),
        )


def shares_by_provider(held: Mapping[str, object]) -> dict[str, Amounts]:
    return {provider: amounts(share, "resources") for provider, share in held.items()}


def _shares(body: object) -> Versioned[dict[str, Share]]:
    shares = {
        consumer: Share(amounts(share, "resources"), optional(share, "consumer_generation", int))
        for consumer, share in field(body, "allocations", dict).items()
    }
    return Versioned(shares, field(body, GENERATION, int))
