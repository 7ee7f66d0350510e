"""What a server's ports add to its request."""

from collections.abc import Hashable, Sequence

from osc_placement.api import Request, RequestGroup
from osc_placement.model.attachments import Port
from osc_placement.model.phrases import Phrase, some_of
from osc_placement.scheduler.order import Caveats, Order

_REMOTE_MANAGED = "remote-managed"
_TAKES_REMOTE_MANAGED = "COMPUTE_REMOTE_MANAGED_PORTS"
# A port of one of these types is a device of the host, which Nova keeps track of by itself.
_DEVICE_TYPES = (
    *("direct", "direct-physical", "macvtap", "vdpa", "virtio-forwarder", _REMOTE_MANAGED),
    *("accelerator-direct", "accelerator-direct-physical"),
)


def request_of(ports: Sequence[Port]) -> Request:
    groups = {
        group.id: RequestGroup(dict(group.resources), required=group.required)
        for port in ports
        for group in port.groups
    }
    is_remote = any(port.vnic_type == _REMOTE_MANAGED for port in ports)
    return Request(
        groups,
        root_required=(_TAKES_REMOTE_MANAGED,) if is_remote else (),
        same_subtree=tuple(port.same_subtree for port in ports if port.same_subtree),
    )


def origins(ports: Sequence[Port]) -> dict[str, str]:
    """The ports that ask for each class and trait."""
    askers: dict[str, list[str]] = {}
    for port in ports:
        names = {name for group in port.groups for name in (*group.resources, *group.required)}
        if port.vnic_type == _REMOTE_MANAGED:
            names.add(_TAKES_REMOTE_MANAGED)
        for name in names:
            askers.setdefault(name, []).append(port.label)
    return {name: f"the port {some_of(labels)}" for name, labels in askers.items()}


def note_hidden_needs(order: Order, caveats: Caveats, *, knows_own_devices: bool) -> None:
    """With ``knows_own_devices``, Nova's database has shown what the server's own ports need."""
    if order.port_fault:
        text = "What the ports and the networks ask for was not judged: {why}."
        caveats.unjudged.append(Phrase(text, why=order.port_fault))
    own = order.server.uuid if order.server else None
    if taken := [port.label for port in order.ports if port.server not in (None, own)]:
        text = "The server has a port like {names}, which is in use itself."
        caveats.assumed.append(Phrase(text, names=some_of(taken)))
    unknown = [port for port in order.ports if not (knows_own_devices and port.server == own)]
    if types := {port.vnic_type for port in unknown if port.vnic_type in _DEVICE_TYPES}:
        text = "The device of a port ({types}) was not judged: Nova does not show the hosts' own. "
        text += "--nova-db judges it for a server that has the port."
        caveats.unjudged.append(Phrase(text, types=some_of(types)))


def outline(port: Port) -> Hashable:
    """Equal for ports that need the same of a host's providers."""
    groups = (
        (sorted(group.resources.items()), group.required, group.id in port.same_subtree)
        for group in port.groups
    )
    return port.vnic_type, repr(sorted(groups))
