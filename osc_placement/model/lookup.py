"""Finds what a user means by a name. One that is unknown or ambiguous is refused."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from osc_placement.api import InvalidInput, Provider
from osc_placement.api.identifiers import as_uuid
from osc_placement.model.failures import if_available
from osc_placement.model.ownership import is_node
from osc_placement.model.phrases import closest, either, first_few

if TYPE_CHECKING:
    from osc_placement.model.attachments import Port, Volume
    from osc_placement.model.context import Context
    from osc_placement.model.records import Aggregate, Flavor, Image, Server
    from osc_placement.model.settings import Settings
    from osc_placement.model.topology import Topology

_MOST_SUGGESTIONS, _MOST_TWINS = 3, 5
# Keystone's IDs have 32 digits, and those that it maps from LDAP have 64.
_PROJECT_ID = re.compile(r"[0-9a-f]{32}|[0-9a-f]{64}")


def find_flavor(context: "Context", name_or_id: str) -> "Flavor":
    """An ID outranks a name, as it does when a server is created."""
    if (listed := context.flavors) is None:
        why = context.why_unread("flavors")
        raise InvalidInput(f"--flavor needs Nova: {why}. Or give the amounts with --resource.")
    by_id = [flavor for flavor in listed if flavor.id == name_or_id]
    matches = by_id or [flavor for flavor in listed if flavor.name == name_or_id]
    _refuse_twins("flavor", name_or_id, [flavor.id or "" for flavor in matches])
    if found := matches[0] if matches else context.unlisted_flavor(name_or_id):
        return found
    names = [flavor.name for flavor in listed]
    raise _unknown("flavor", name_or_id, names, "openstack flavor list --all")


def find_image(context: "Context", name_or_id: str) -> "Image | None":
    """None where Glance cannot tell."""
    if (uuid := as_uuid(name_or_id)) and (found := context.image(uuid)):
        return found
    if (listed := context.images_like(name_or_id)) is None:
        return None
    matches = [image for image in listed if name_or_id in (image.name, image.id)]
    _refuse_twins("image", name_or_id, [image.id for image in matches])
    if not matches:
        raise _unknown("image", name_or_id, [i.name for i in listed], "openstack image list")
    return matches[0]


def find_server(context: "Context", name_or_id: str) -> "Server | None":
    """None where Nova cannot tell."""
    if (uuid := as_uuid(name_or_id)) and (found := context.server(uuid)):
        return found
    if (listed := context.servers_like(name_or_id)) is None:
        return None
    matches = {server.uuid: server for server in listed if server.name == name_or_id}
    _refuse_twins("server", name_or_id, list(matches))
    if not matches:
        names = [server.name for server in listed]
        raise _unknown("server", name_or_id, names, "openstack server list --all-projects")
    return matches.popitem()[1]


def find_port(context: "Context", name_or_id: str) -> "Port | None":
    """None where Neutron cannot tell."""
    if (listed := context.attachments.ports_like(name_or_id)) is None:
        return None
    kept = "" if context.is_live else " A snapshot keeps only those that ask for something."
    names = {port.id: port.name for port in listed}
    found = _only_match("port", name_or_id, names, "openstack port list", kept)
    return next(port for port in listed if port.id == found)


def network_id(context: "Context", name_or_id: str) -> str | None:
    """None where Neutron cannot tell."""
    if (names := context.attachments.networks_like(name_or_id)) is None:
        return None
    return _only_match("network", name_or_id, names, "openstack network list")


def find_volume(context: "Context", name_or_id: str) -> "Volume | None":
    """None where Cinder cannot tell."""
    if (listed := context.attachments.volumes_like(name_or_id)) is None:
        return None
    kept = "" if context.is_live else " A snapshot keeps only the bootable ones."
    names = {volume.id: volume.name for volume in listed}
    found = _only_match("volume", name_or_id, names, "openstack volume list --all-projects", kept)
    return next(volume for volume in listed if volume.id == found)


def _only_match(
    noun: str, name_or_id: str, names: Mapping[str, str], listing: str, remark: str = ""
) -> str:
    """The ID of the one that is meant. ``names`` are by ID."""
    if (given_id := as_uuid(name_or_id) or name_or_id) in names:
        return given_id
    matches = [found for found, name in names.items() if name == name_or_id]
    _refuse_twins(noun, name_or_id, matches)
    if not matches:
        raise InvalidInput(f"{_unknown(noun, name_or_id, names.values(), listing)}{remark}")
    return matches[0]


def consumer_uuid(context: "Context", name_or_uuid: str) -> str:
    """A server's UUID for its name. Other text stays as it is."""
    if as_uuid(name_or_uuid):
        return name_or_uuid
    found = if_available(lambda: find_server(context, name_or_uuid))
    return found.uuid if found else name_or_uuid


def is_project_id(text: str) -> bool:
    return bool(_PROJECT_ID.fullmatch(text) or as_uuid(text))


def project_id(context: "Context", name_or_id: str) -> str:
    """Where Keystone cannot tell, the text is taken for an ID."""
    if is_project_id(name_or_id) or (known := context.projects) is None or name_or_id in known:
        return name_or_id
    matches = [found for found, name in known.items() if name == name_or_id]
    _refuse_twins("project", name_or_id, matches)
    if not matches:
        raise _unknown("project", name_or_id, known.values(), "openstack project list")
    return matches[0]


def aggregate_uuid(context: "Context", name_or_uuid: str) -> str:
    """Where Nova cannot tell, the text stays as it is. A UUID keeps its spelling."""
    if not name_or_uuid or as_uuid(name_or_uuid):
        return name_or_uuid
    if (known := if_available(lambda: context.aggregates)) is None:
        return name_or_uuid
    matches = [found.uuid for found in known.values() if found.name == name_or_uuid]
    _refuse_twins("aggregate", name_or_uuid, matches)
    if matches:
        return matches[0]
    if any(found.zone == name_or_uuid for found in known.values()):
        raise InvalidInput(f"{name_or_uuid!r} is a zone, not an aggregate. Give it with --zone.")
    names = [found.name for found in known.values()]
    raise _unknown("aggregate", name_or_uuid, names, "placement aggregate list")


def zone_aggregates(context: "Context", settings: "Settings", zone: str) -> list["Aggregate"]:
    """Those that make up the zone. The default zone needs none."""
    if (known := context.aggregates) is None:
        raise InvalidInput(f"--zone needs Nova: {context.why_unread('aggregates')}.")
    matches = [found for found in known.values() if found.zone == zone]
    if not matches and zone != settings.default_zone:
        zones = {found.zone for found in known.values() if found.zone}
        hint = _hint(zone, zones, "placement aggregate list")
        raise InvalidInput(f"No zone has the name {zone!r}. {hint}")
    return matches


def provider_by_other_name(topology: "Topology", context: "Context", name: str) -> Provider | None:
    """The host that has this name without its domain, or the node that Ironic calls so."""
    matches = topology.with_short_name(name)
    if not matches and any(map(is_node, topology.values())):
        nodes = (if_available(lambda: context.nodes) or {}).items()
        matches = [topology[uuid] for uuid, its in nodes if its == name and uuid in topology]
    if len(matches) > 1:
        names = first_few(sorted(found.name for found in matches), _MOST_TWINS)
        raise InvalidInput(f"More than one host is named {name!r}; give its full name: {names}.")
    return matches[0] if matches else None


def find_provider(topology: "Topology", context: "Context", text: str) -> Provider:
    """By its UUID or its name, or else by another name that it goes by."""
    is_exact = as_uuid(text) or text in topology.by_name
    other = None if is_exact else provider_by_other_name(topology, context, text)
    return other or topology.find(text)


def _refuse_twins(noun: str, name: str, ids: list[str]) -> None:
    if len(ids) > 1:
        shown = first_few([repr(found) for found in ids], _MOST_TWINS)
        raise InvalidInput(f"More than one {noun} is named {name!r}; give its ID: {shown}.")


def _unknown(noun: str, name: str, known: Iterable[str], listing: str) -> InvalidInput:
    return InvalidInput(f"No {noun} has the name or ID {name!r}. {_hint(name, known, listing)}")


def _hint(name: str, known: Iterable[str], listing: str) -> str:
    names = sorted(set(known), key=str.casefold)
    holding = [other for other in names if name.casefold() in other.casefold()]
    close = closest(name, names, _MOST_SUGGESTIONS, cutoff=0.7) or holding[:_MOST_SUGGESTIONS]
    return f"Did you mean {either(map(repr, close))}?" if close else f"'{listing}' shows them."
