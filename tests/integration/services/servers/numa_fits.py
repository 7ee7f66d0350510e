"""Reads hosts and flavors as JSON on stdin, and boots them with Nova's own functions.

It prints the rows that Nova would store: the host's at first, and the server's and the host's after
each boot. For a case with ``most``, it boots one flavor until it is refused, and prints the count.
"""

import json
import sys

from nova import config, exception, objects

objects.register_all()

from nova import conf  # noqa: E402  (these need the objects above)
from nova.pci import request as pci_request  # noqa: E402
from nova.pci import stats  # noqa: E402
from nova.scheduler.filters import numa_topology_filter  # noqa: E402
from nova.virt import hardware  # noqa: E402


class Host:
    """What the scheduler knows of one, and updates after each boot."""

    def __init__(self, described):
        self.numa_topology = objects.NUMATopology(cells=list(map(cell_of, described["cells"])))
        pools = [objects.PciDevicePool.from_dict(pool) for pool in described["pools"]]
        self.stats = stats.PciDeviceStats(self.numa_topology, pools)
        self.limits = objects.NUMATopologyLimits(
            cpu_allocation_ratio=described["cpu_ratio"], ram_allocation_ratio=described["ram_ratio"]
        )
        self.host = "host"

    def rows(self):
        pools = self.stats.to_device_pools_obj().obj_to_primitive()
        return {"numa_topology": self.numa_topology._to_json(), "pci_stats": json.dumps(pools)}

    def boot(self, flavor, image):
        """The server's rows, or else a word for why there is no server."""
        try:
            wanted = hardware.numa_get_constraints(flavor, image)
            policy = hardware.get_pci_numa_policy_constraint(flavor, image)
            devices = pci_request.get_pci_requests_from_flavor(flavor, policy)
        except (exception.NovaException, ValueError):
            return "rejected"
        suits = numa_topology_filter.NUMATopologyFilter()._satisfies_cpu_policy
        if not suits(self, flavor.extra_specs, image.properties):
            return "refused"
        if not self.stats.support_requests(devices.requests, None):
            return "refused"
        placed = None
        if wanted:
            placed = hardware.numa_fit_instance_to_host(
                self.numa_topology, wanted, None, self.limits, devices.requests, self.stats
            )
            if placed is None:
                return "refused"
            if not self._take(placed):
                return "broken"
        self.stats.apply_requests(devices.requests, None, placed.cells if placed else None)
        return {"numa_topology": placed and placed._to_json(), "pci_requests": devices.to_json()}

    def _take(self, placed):
        """Nova's search can end with pins or pages that the chosen cell does not have."""
        cells = {cell.id: cell for cell in self.numa_topology.cells}
        for guest in placed.cells:
            if guest.pcpuset and not guest.cpu_pinning:
                return False
            free = {pages.size_kb: pages.free_kb for pages in cells[guest.id].mempages}
            kb = guest.memory * 1024
            if guest.pagesize and (free.get(guest.pagesize, 0) < kb or kb % guest.pagesize):
                return False
        try:
            after = hardware.numa_usage_from_instance_numa(self.numa_topology.obj_clone(), placed)
        except (exception.CPUPinningInvalid, exception.CPUPinningUnknown):
            return False
        self.numa_topology = self.stats.numa_topology = after
        return True


def cell_of(cell):
    return objects.NUMACell(
        id=cell["id"],
        socket=cell["socket"],
        cpuset=set(cell["shared"]),
        pcpuset=set(cell["dedicated"]),
        pinned_cpus=set(cell["pinned"]),
        siblings=list(map(set, cell["cores"])),
        memory=cell["memory"],
        memory_usage=0,
        cpu_usage=0,
        mempages=[objects.NUMAPagesTopology(used=0, **pages) for pages in cell["pages"]],
    )


def run(case):
    conf.CONF.set_override(
        "packing_host_numa_cells_allocation_strategy", case["packs"], group="compute"
    )
    host = Host(case["host"])
    answer = {"host": host.rows(), "boots": [], "count": 0}
    for boot in case["boots"]:
        flavor = objects.Flavor(
            name="flavor", vcpus=boot["cpus"], memory_mb=boot["memory"], extra_specs=boot["specs"]
        )
        image = objects.ImageMeta.from_dict({"name": "image", "properties": boot["image"]})
        if "most" in case:
            while answer["count"] < case["most"] and isinstance(host.boot(flavor, image), dict):
                answer["count"] += 1
        else:
            server = host.boot(flavor, image)
            after = host.rows() if isinstance(server, dict) else None
            answer["boots"].append({"server": server, "host": after})
    return answer


def main():
    config.parse_args([], default_config_files=[], configure_db=False, init_rpc=False)
    job = json.load(sys.stdin)
    conf.CONF.set_override("alias", list(map(json.dumps, job["aliases"])), group="pci")
    json.dump(list(map(run, job["cases"])), sys.stdout)


if __name__ == "__main__":
    main()
