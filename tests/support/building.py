"""Clouds and requests in memory, in a line for each provider."""

import uuid as uuids

from osc_placement.api import Consumer, Inventory, Provider, Request, RequestGroup
from osc_placement.model.cloud import Cloud, ProviderState


def uuid(name):
    return str(uuids.uuid5(uuids.NAMESPACE_DNS, name))


def state(name, parent=None, traits=(), aggregates=(), **sizes):
    provider = Provider(uuid(name), name, 0, parent and uuid(parent))
    inventories = {k: n if isinstance(n, Inventory) else Inventory(n) for k, n in sizes.items()}
    return ProviderState(provider, inventories, frozenset(traits), frozenset(map(uuid, aggregates)))


def cloud_of(*states, used=()):
    """``used`` has a provider's name, a class and an amount for each consumer."""
    claims = ({uuid(name): {key: amount}} for name, key, amount in used if amount)
    consumers = (Consumer(uuid(f"vm{n}"), claim, "p", "u") for n, claim in enumerate(claims))
    return Cloud.of(states, consumers)


def asking(amounts=None, **rules):
    return Request({"": RequestGroup(amounts or {"VCPU": 1}, **rules)})


def devices(host, count, **sizes):
    """So many like children of a host."""
    return [state(f"{host}_{'_'.join(sizes)}{n}", host, **sizes) for n in range(count)]


def in_groups(*amounts, policy="none"):
    return Request({str(n + 1): RequestGroup(some) for n, some in enumerate(amounts)}, policy)
