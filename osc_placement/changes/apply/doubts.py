"""What a file would do that its author may not have meant."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from osc_placement.api import Consumer, Edit
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.models import DISABLED_TRAIT, Amounts
from osc_placement.model.cloud import ProviderState
from osc_placement.model.ownership import ONE_TIME_USE_TRAIT, is_nova_host
from osc_placement.model.phrases import counted, some_of
from osc_placement.snapshots.overlay import Overlay

_MOST_LISTED = 10


def find_doubts(
    overlay: Overlay,
    providers: Mapping[str, Edit[ProviderState]],
    consumers: Sequence[Edit[Consumer]],
) -> Iterator[str]:
    """``providers`` are by UUID; a new one begins empty. An empty service has nothing to lose."""
    if not overlay.now or overlay.document.is_undo:
        return
    existing = [edit for uuid, edit in providers.items() if uuid in overlay.now]
    new = [edit.after for uuid, edit in providers.items() if uuid not in overlay.now]
    yield from _removals(existing)
    yield from _openings(existing)
    yield from _near_names(overlay, new)
    yield from _strangers(overlay, new)
    yield from _claims(overlay, consumers)


def _removals(edits: Sequence[Edit[ProviderState]]) -> Iterator[str]:
    losers = defaultdict(list)
    for edit in edits:
        old, new = edit.before, edit.after
        lost = {
            "inventories": old.inventories.keys() - new.inventories.keys(),
            "traits": old.traits - new.traits,
            "aggregates": old.aggregates - new.aggregates,
        }
        parts = [f"{key} {some_of(names, _MOST_LISTED)}" for key, names in lost.items() if names]
        if parts:
            losers["; ".join(parts)].append(new.provider.name)
    groups = list(losers.items())
    for loss, names in groups[:_MOST_LISTED]:
        yield f"this removes from {some_of(names)}: {loss}"
    if others := sum(len(names) for _, names in groups[_MOST_LISTED:]):
        yield f"this also removes from {counted(others, 'more provider')}, as diff shows"
    if groups:
        yield "a set in the file replaces the whole set; --merge adds to it and removes nothing"


def _openings(edits: Sequence[Edit[ProviderState]]) -> Iterator[str]:
    enabled = [
        e.after.provider.name for e in edits if DISABLED_TRAIT in e.before.traits - e.after.traits
    ]
    if enabled:
        yield f"this puts {some_of(enabled)} on offer again, by removing {DISABLED_TRAIT}"
    freed = [
        edit.after.provider.name
        for edit in edits
        if ONE_TIME_USE_TRAIT in edit.before.traits
        and any(
            name in edit.before.inventories
            and new.reserved < edit.before.inventories[name].reserved
            for name, new in edit.after.inventories.items()
        )
    ]
    if freed:
        yield f"this frees the one-time-use device {some_of(freed)}, which may not have been wiped"


def _near_names(overlay: Overlay, new: Sequence[ProviderState]) -> Iterator[str]:
    """Numbered hosts differ by one character, so only other spellings of a name count as near."""
    staying = [provider for uuid, provider in overlay.final.items() if uuid in overlay.now]
    by_uuid = {provider.uuid: provider for provider in staying}
    whole = {provider.name.strip().casefold(): provider for provider in staying}
    short = {name.partition(".")[0]: provider for name, provider in whole.items()}
    for state in new:
        name = state.provider.name
        folded = name.strip().casefold()
        if twin := by_uuid.get(as_uuid(folded) or ""):
            yield f"this creates a provider named {name}, the UUID of {twin.name}; write it as uuid"
        elif twin := whole.get(folded) or short.get(folded) or whole.get(folded.partition(".")[0]):
            yield f"this creates {name!r} beside {twin.name!r}; check that it is not the same one"


def _strangers(overlay: Overlay, new: Sequence[ProviderState]) -> Iterator[str]:
    """Providers that come with their UUIDs were saved from some cloud, at some time."""
    saved = [state for state in new if overlay.listed[state.provider.uuid].uuid]
    roots = [state for state in saved if state.provider.parent_uuid is None]
    is_snapshot = overlay.document.consumers is not None and overlay.document.traits is not None
    if saved and len(saved) == len(overlay.listed) and (len(roots) > 1 or is_snapshot):
        yield (
            "no provider of the file is in this service, so it may be another cloud's snapshot: "
            f"this creates {counted(len(saved), 'provider')} beside the present ones"
        )
    elif hosts := [state.provider.name for state in roots if is_nova_host(state.traits)]:
        yield f"this creates the host {some_of(hosts)}, which may have been retired since"


def _claims(overlay: Overlay, edits: Sequence[Edit[Consumer]]) -> Iterator[str]:
    revived, reduced, doubled = [], [], []
    for edit in edits:
        old, new = edit.before.allocations, edit.after.allocations
        if not old and not overlay.now.keys().isdisjoint(new):
            revived.append(edit.before.uuid)
        elif any(amounts.keys() - new.get(uuid, {}).keys() for uuid, amounts in old.items()):
            reduced.append(edit.before.uuid)
        elif any(_is_second_share(overlay, old, uuid, new[uuid]) for uuid in new.keys() - old):
            doubled.append(edit.before.uuid)
    if revived:
        yield (
            f"this creates the consumer {some_of(revived)}; if the file is an old snapshot, "
            "such servers may have been deleted since"
        )
    if reduced:
        yield (
            f"this takes shares away from the consumer {some_of(reduced)}, which may be live; "
            "--merge removes nothing"
        )
    if doubled:
        yield (
            f"this gives the consumer {some_of(doubled)} a share on a second host; if the file is "
            "an old snapshot, such servers may have moved since"
        )


def _is_second_share(
    overlay: Overlay, held: Mapping[str, Amounts], uuid: str, amounts: Amounts
) -> bool:
    """Whether one of these classes is held in another tree already."""
    now = overlay.now
    others = (held[u] for u in held if u in now and now.root_of(u) != now.root_of(uuid))
    return any(amounts.keys() & other.keys() for other in others)
