"""Remedies for a host that does not match, each addressed to the service that owns the fact.

An edit in Placement of what Nova or Ironic decides is undone within a minute, or stays as drift.
A remedy is a sentence, which may end in a colon and one command.
"""

import contextlib
import functools
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from osc_placement.api import Inventory, PlacementError, Usage
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.model import ownership
from osc_placement.model.phrases import argument_for, is_plain
from osc_placement.questions.holdings import Holdings
from osc_placement.questions.landscape import Landscape
from osc_placement.services.hypervisors import (
    Aggregate,
    Hypervisor,
    find_hypervisor,
    list_aggregates,
)
from osc_placement.services.nova import Nova

# Changing one of these changes what the provider is.
_DEFINING_TRAITS = (SHARING_TRAIT, ownership.ONE_TIME_USE_TRAIT)


@dataclass(frozen=True)
class Peers:
    """The way to the cloud's other services."""

    #: Gives its Nova, or None. It is called only where a remedy depends on Nova.
    find_nova: Callable[[], Nova | None] = lambda: None
    #: Gives an ``openstack`` line the flags that lead it to this cloud.
    addressed: Callable[[str], str] = str


class Advisor:
    """``program`` starts each of our own commands. Providers go by UUID."""

    def __init__(self, land: Landscape, holdings: Holdings, program: str, peers: Peers) -> None:
        self._land, self._holdings, self.program = land, holdings, program
        self._find_nova, self._addressed = functools.cache(peers.find_nova), peers.addressed

    def on_trait(self, uuid: str, trait: str, *, add: bool) -> str:
        verb, condition = ("add", "If it qualifies") if add else ("remove", "If it should not")
        is_node, is_novas = self._is_node(uuid), self._is_nova_host(uuid)
        if trait in _DEFINING_TRAITS:
            return "That trait says what kind of provider it is, so change the request."
        if ownership.is_set_by_nova(trait) and (is_node or is_novas):
            return "nova-compute decides that trait, by its driver and its nova.conf."
        if is_node:
            change = self._openstack(f"baremetal node {verb} trait", uuid, trait)
            return f"{condition}, tell Ironic, with credentials that see the node: {change}"
        if is_novas and ownership.is_cpu_feature(trait):
            return "nova-compute reports that trait, from the host's CPU and its cpu_mode."
        return f"{condition}: {self._edit(f'trait {verb}', uuid, '--trait', trait)}"

    def on_disabled(self, uuid: str) -> str:
        name, hypervisor = self._land.name(uuid), self._hypervisor(uuid)
        host = hypervisor.host if hypervisor else name
        if not is_plain(host) or (hypervisor is None and self._is_node(uuid)):
            services = self._openstack("compute service list --service nova-compute")
            return f"Enable the compute service that manages it. To find that: {services}"
        guess = "" if hypervisor else ", whose host usually has the same name"
        enable = self._openstack("compute service set --enable", host, "nova-compute")
        return f"Enable its compute service{guess}: {enable}"

    def on_aggregate(self, uuid: str, aggregate: str, *, add: bool) -> str:
        verb, condition = ("add", "If it should be") if add else ("remove", "If it should not be")
        in_placement = (
            f"{condition}: {self._edit(f'aggregate {verb}', uuid, '--aggregate', aggregate)}"
        )
        # Nova mirrors its aggregates only to a host that is one hypervisor.
        if self._is_node(uuid) or not self._is_nova_host(uuid):
            return in_placement
        hypervisor = self._hypervisor(uuid)
        aggregates = self._aggregates if hypervisor else None
        if hypervisor is None or aggregates is None:
            return (
                "If that is one of Nova's aggregates, change it there, since an edit in Placement "
                f"alone makes drift. To see them: {self._openstack('aggregate list --long')}"
            )
        found, host = aggregates.get(aggregate), hypervisor.host
        if found is None or (host in found.hosts) == add:
            return in_placement
        zones = {other.zone for other in aggregates.values() if host in other.hosts} - {None}
        if found.zone and (self._holdings.shares(uuid) or (add and zones - {found.zone})):
            return (
                "That aggregate is an availability zone, and Nova changes a host's zone only "
                f"while it is empty and in no other. To see it: "
                f"{self._openstack('aggregate show', str(found.id))}"
            )
        change = self._openstack(f"aggregate {verb} host", str(found.id), host)
        return f"It is Nova's aggregate. {condition}: {change}"

    def on_reservation(
        self, uuid: str, name: str, inventory: Inventory, usage: Usage
    ) -> tuple[str, str]:
        """Why a class is wholly reserved, as the end of a sentence, and what to do about it."""
        if ownership.ONE_TIME_USE_TRAIT in self._holdings.traits(uuid):
            state = "is in use" if usage.used else "waits to be wiped"
            return (
                f", since it is a one-time-use device that {state}",
                "Once its server is gone, wipe it. Only then may its reservation be lifted.",
            )
        if self._is_node(uuid):
            why = "deployed" if usage.used else "in maintenance, or otherwise not available"
            show = self._openstack("baremetal node show", uuid)
            return (
                f", since the node is {why}",
                f"Nova frees it once Ironic has it available: {show}",
            )
        if usage.used >= inventory.total:
            return ", and all of it is in use", "Nothing more fits until its consumers are gone."
        return "", self._lower_reserved(
            uuid, name
        ) or f"If it may be used: {self._set(uuid, name, 'reserved', 0)}"

    def on_small_capacity(self, uuid: str, name: str, amount: int, inventory: Inventory) -> str:
        """For an amount that would not fit even if the provider were empty."""
        if inventory.reserved and int(inventory.total * inventory.allocation_ratio) >= amount:
            advice = self._lower_reserved(uuid, name) or "Lower what is reserved."
            return f"{advice.removesuffix('.')}, or ask for less."
        options = ownership.nova_options(name)
        if not self._is_reported(uuid):
            return "Ask for less, or raise the allocation_ratio."
        if options and amount <= inventory.max_unit:
            return f"Ask for less, or raise {options[1]} in that host's nova.conf."
        return "Ask for less."

    def on_unit_limit(self, uuid: str, name: str, field: str, value: int) -> str | None:
        """The command that sets the limit, or None where a service would set it back."""
        return None if self._is_reported(uuid) else self._set(uuid, name, field, value)

    def _lower_reserved(self, uuid: str, name: str) -> str | None:
        """None where nothing but Placement decides it."""
        if not self._is_reported(uuid):
            return None
        if options := ownership.nova_options(name):
            return f"Lower {options[0]} in that host's nova.conf."
        return "Lower what is reserved in the settings of the service that reports it."

    def _is_node(self, uuid: str) -> bool:
        return ownership.is_node(self._land.providers[uuid])

    def _is_nova_host(self, uuid: str) -> bool:
        return ownership.COMPUTE_TRAIT in self._holdings.traits(uuid)

    def _is_reported(self, uuid: str) -> bool:
        """Whether Nova, or an agent on Nova's host, rewrites the provider's inventory."""
        root = self._land.root_of[uuid]
        return self._is_node(root) or self._is_nova_host(root)

    def _hypervisor(self, uuid: str) -> Hypervisor | None:
        # Without Nova's word a remedy is only less exact, so its failure fails nothing.
        with contextlib.suppress(PlacementError):
            if nova := self._find_nova():
                return find_hypervisor(nova, uuid)
        self._find_nova = functools.cache(lambda: None)
        return None

    @functools.cached_property
    def _aggregates(self) -> Mapping[str, Aggregate] | None:
        with contextlib.suppress(PlacementError):
            if nova := self._find_nova():
                return {found.uuid: found for found in list_aggregates(nova)}
        return None

    def _set(self, uuid: str, name: str, field: str, value: int) -> str:
        return self._edit("inventory update", uuid, "--resource", f"{name}:{field}={value}")

    def _edit(self, verb: str, uuid: str, *options: str) -> str:
        words = shlex.join([argument_for(self._land.providers[uuid]), *options])
        return f"{self.program} resource provider {verb} {words}"

    def _openstack(self, command: str, *words: str) -> str:
        return self._addressed(" ".join(["openstack", command, *map(shlex.quote, words)]))
