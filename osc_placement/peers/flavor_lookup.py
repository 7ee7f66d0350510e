"""Finds a flavor in Nova by its ID or name."""

import difflib
import re
import urllib.parse
from collections.abc import Sequence

from osc_placement.api import InvalidInput, NotFound
from osc_placement.api.replies import field
from osc_placement.peers.flavors import Flavor
from osc_placement.peers.nova import Nova

# What Nova allows in an ID, less what would name another route.
_ID = re.compile(r"(?!\.+$|detail(\.|$))[A-Za-z0-9. _-]{1,255}")
_MOST_SUGGESTIONS = 3


def list_flavors(nova: Nova) -> list[Flavor]:
    """All that the credentials may see, private ones included."""
    query = {"is_public": "None"}
    return list(nova.pages("/flavors/detail", "flavors", Flavor.decode, query=query))


def find_flavor(nova: Nova, listed: Sequence[Flavor], name_or_id: str) -> Flavor:
    """An ID outranks a name, as it does when a server is created."""
    by_id = [flavor for flavor in listed if flavor.id == name_or_id]
    matches = by_id or [flavor for flavor in listed if flavor.name == name_or_id]
    if len(matches) > 1:
        ids = ", ".join(repr(flavor.id) for flavor in matches)
        raise InvalidInput(f"More than one flavor is named {name_or_id!r}; give its ID: {ids}.")
    found = matches[0] if matches else _unlisted(nova, name_or_id)
    if found is None:
        close = " or ".join(map(repr, _closest_names(listed, name_or_id)))
        hint = f"Did you mean {close}?" if close else "'openstack flavor list --all' shows them."
        raise InvalidInput(f"No flavor has the name or ID {name_or_id!r}. {hint}")
    return found


def _unlisted(nova: Nova, flavor_id: str) -> Flavor | None:
    """Only an admin's list has the disabled flavors, but anyone may read one by its ID."""
    if not _ID.fullmatch(flavor_id):
        return None
    try:
        found = nova.get(
            f"/flavors/{urllib.parse.quote(flavor_id)}",
            lambda body: Flavor.decode(field(body, "flavor", dict)),
        )
    except NotFound:
        return None
    # Nova reads a final ".json" as a format, and answers with another flavor.
    return found if found.id == flavor_id else None


def _closest_names(listed: Sequence[Flavor], wanted: str) -> list[str]:
    names = {flavor.name.casefold(): flavor.name for flavor in listed}
    wanted = wanted.casefold()
    close = difflib.get_close_matches(wanted, names, n=_MOST_SUGGESTIONS, cutoff=0.7)
    close = close or sorted(name for name in names if wanted in name)[:_MOST_SUGGESTIONS]
    return [names[name] for name in close]
