"""Deletes a provider with its descendants."""

from osc_placement.api import Client, InvalidInput, PlacementError, RequestGroup, Since
from osc_placement.changes.plan import PartlyDone
from osc_placement.model.phrases import listed
from osc_placement.model.topology import Topology
from osc_placement.sources.parallel import Runner


def delete_with_descendants(api: Client, runner: Runner, uuid: str) -> None:
    """Delete children before parents; nothing at all while any of them holds allocations."""
    api.require(Since.PROVIDER_TREES)
    top = api.providers.get(uuid)
    tree = Topology(api.providers.list(RequestGroup(in_tree=top.uuid)))
    doomed = [tree[member] for member in tree.with_descendants([top.uuid])]
    shares = runner.read(
        "Reading allocations", doomed, lambda provider: api.allocations.on_provider(provider.uuid)
    )
    held = [
        f"{provider.name} by {', '.join(sorted(consumers.value))}"
        for provider, consumers in shares.items()
        if consumers.value
    ]
    if held:
        raise InvalidInput(f"Nothing was deleted: allocations are held on {'; '.join(held)}.")
    deleted: list[str] = []
    for provider in reversed(shares):
        try:
            api.providers.delete(provider.uuid)
        except PlacementError as error:
            if deleted:
                done = f"Deleted {listed(deleted)}, but not {provider.name}"
                raise PartlyDone(f"{done}: {error}") from error
            raise
        deleted.append(provider.name)
