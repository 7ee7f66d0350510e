"""What servers' ports need of their hosts' bandwidth, for the audit to compare with the claims."""

from collections import Counter
from collections.abc import Collection

from osc_placement.audit.evidence import NovaView
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Context
from osc_placement.model.records import Server
from osc_placement.scheduler.devices import PORT_CLASSES

#: By the server's UUID, and then by class. A server whose ports need nothing is left out.
PortNeeds = dict[str, Counter[str]]


def on_hosts_with_bandwidth(view: NovaView, cloud: Cloud) -> list[Server]:
    """On any other host, no port can have a share."""
    roots = {
        cloud.topology.root_of(uuid)
        for uuid, state in cloud.states.items()
        if any(name.startswith(PORT_CLASSES) for name in state.inventories)
    }
    return [server for server in view.servers.values() if roots and view.home_of(server) in roots]


def read_needs(context: Context, servers: Collection[Server]) -> PortNeeds | None:
    """None if Neutron is absent, or hides the ports."""
    context.attachments.read_ports_ahead(servers)
    needs = {}
    for server in servers:
        if (ports := context.attachments.ports_of(server)) is None:
            return None
        groups = (group for port in ports for group in port.groups)
        if amounts := sum((Counter(group.resources) for group in groups), Counter[str]()):
            needs[server.uuid] = amounts
    return needs
