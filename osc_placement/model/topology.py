"""The shape of provider trees."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from osc_placement.api import Provider


def parents_first(providers: Iterable[Provider]) -> Iterator[tuple[Provider, int]]:
    """Each provider with its depth, tree by tree, siblings by name.

    One whose parent is not among them counts as a root.
    """
    by_uuid = {provider.uuid: provider for provider in providers}
    children: dict[str | None, list[Provider]] = defaultdict(list)
    for provider in sorted(by_uuid.values(), key=lambda found: found.name, reverse=True):
        children[provider.parent_uuid if provider.parent_uuid in by_uuid else None].append(provider)
    # A stack of its own, as a tree may be deeper than Python's.
    stack = [(root, 0) for root in children[None]]
    while stack:
        provider, depth = stack.pop()
        yield provider, depth
        stack += [(child, depth + 1) for child in children.get(provider.uuid, ())]


def with_descendants(tops: Iterable[str], providers: Iterable[Provider]) -> list[Provider]:
    """Those of ``providers`` that are, or descend from, one of the UUIDs; parents first."""
    reached = set(tops)
    found = []
    for provider, _ in parents_first(providers):
        if provider.uuid in reached or provider.parent_uuid in reached:
            reached.add(provider.uuid)
            found.append(provider)
    return found
