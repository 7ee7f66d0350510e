"""ByteDance's two clusters as clouds: counted by host, or with their NUMA cells."""

import json

from tests.support import numa_clouds, plain_clouds

CREDIT = (
    "The clusters are ByteDance's (Apache-2.0), from the work behind 'Towards VM Rescheduling "
    "Optimization Through Deep Reinforcement Learning' by Ding, Zhang and others, EuroSys 2025."
)
NOT_GIVEN = "ByteDance's clusters were not tried: --clusters names their file."
#: The server that room is made for.
WANTED = numa_clouds.pinned_flavor(16, 32768)


def clusters(path, *, by_cell):
    """Each one's name, cloud and records."""
    published = json.loads(path.read_bytes())
    sizes = {
        one["vm_type"]: (one["request_cpu"], int(one["request_mem_mb"]))
        for one in published["vm_type_list"]
    }
    for cluster in published["cluster_list"]:
        build = _by_cell if by_cell else _by_host
        yield cluster["cluster_name"], *build(cluster, sizes)


def _by_host(cluster, sizes):
    hosts = {
        host["node_id"]: ((host["node_cpu"], int(host["node_mem_mb"])), [])
        for host in cluster["host_info"]
    }
    for server in cluster["vm_instance"]:
        hosts[server["host_id"]][1].append(sizes[server["instance_type"]])
    return plain_clouds.build(hosts)


def _by_cell(cluster, sizes):
    """Nothing in them is overcommitted, so the servers count as pinned."""
    hosts = {}
    for host in cluster["host_info"]:
        cells = [(cell["total_cpu"], int(cell["memory_huge_total_mb"])) for cell in host["numa"]]
        hosts[host["node_id"]] = cells, []
    for server in cluster["vm_instance"]:
        cell_ids = [cell["node"] for cell in server["numa"]]
        # A server's own number of cells often differs from that of its type.
        flavor = numa_clouds.pinned_flavor(*sizes[server["instance_type"]], len(cell_ids))
        hosts[server["host_id"]][1].append((flavor, cell_ids))
    return numa_clouds.build(hosts, [WANTED])
