"""The order of a server that exists, from all that the services know of it."""

from dataclasses import replace

from osc_placement.api import InvalidInput
from osc_placement.model.attachments import Volume
from osc_placement.model.context import Context
from osc_placement.model.records import Image, Server
from osc_placement.model.topology import Claim
from osc_placement.scheduler.holdings import as_held
from osc_placement.scheduler.order import Order


def order_of(
    context: Context, server: Server, held: Claim, *, with_groups: bool, with_ports: bool
) -> Order:
    """``held`` is the server's claim. Only the host filters need its groups."""
    if server.flavor is None:
        state = "in a cell that is down" if server.unreachable else server.status
        raise InvalidInput(f"Nova shows no flavor of server {server.label}, which is {state}.")
    image, fault = _own_image(context, server) if server.image else _of_volume(context, server)
    # No port is linked to a server that never had a host.
    has_ports = with_ports and (server.host or server.offloaded)
    ports = context.attachments.ports_of(server) if has_ports else None
    order = Order(
        flavor=server.flavor,
        image=image,
        image_fault=fault,
        from_volume=not server.image,
        zone=server.zone,
        project=server.project_id,
        server=server,
        held=held,
        groups=context.groups_of(server) if with_groups else (),
        ports=ports or (),
        has_own_ports=ports is not None,
    )
    return as_held(order)


def image_in(volume: Volume) -> Image:
    """Nova takes only the properties from a boot volume, and not its image's ID or format."""
    return Image("", properties=volume.properties)


def _own_image(context: Context, server: Server) -> tuple[Image | None, str | None]:
    """What is known of it, and why Glance did not show it."""
    assert server.image
    image = context.image(server.image)
    fault = None if image else context.why_unread("images")
    if server.image_properties is not None:
        # Glance's image may have changed since, but only it has the traits.
        image = image or Image(server.image)
        traits = {key: value for key, value in image.properties.items() if key.startswith("trait:")}
        image = replace(image, properties={**server.image_properties, **traits})
    return image, fault


def _of_volume(context: Context, server: Server) -> tuple[Image | None, str | None]:
    if volume := context.attachments.boot_volume(server):
        return image_in(volume), None
    # A file of format 2 has no IDs of volumes, and its answers must stay what they were.
    if not (server.volumes or context.is_live):
        return None, None
    if context.is_unread("volumes"):
        return None, context.why_unread("volumes")
    return None, "Nova and Cinder do not show which volume the server boots from"
