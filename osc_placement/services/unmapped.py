"""What Nova shows of a host that is not mapped to a cell.

Nova leaves such a host out of its hypervisors. But it lists the host's service, and it has a
compute node with the UUID of the host's provider.
"""

from collections.abc import Set

from osc_placement.api import HTTPError
from osc_placement.api.replies import field
from osc_placement.services.hypervisors import find_hypervisor
from osc_placement.services.nova import Nova


def may_have_unmapped_hosts(nova: Nova, mapped: Set[str]) -> bool:
    """Whether a nova-compute is on none of the ``mapped`` hosts. True if a policy hides them."""
    try:
        hosts = nova.get("/os-services", _hosts, query={"binary": "nova-compute"})
    except HTTPError as error:
        if error.http_status != 403:
            raise
        return True
    return not hosts <= mapped


def is_unmapped(nova: Nova, uuid: str) -> bool:
    return _has_compute_node(nova, uuid) and find_hypervisor(nova, uuid) is None


def _has_compute_node(nova: Nova, uuid: str) -> bool:
    """No route shows an unmapped node, but Nova takes only a node's UUID as a page's marker."""
    try:
        nova.get(
            "/os-hypervisors/detail",
            lambda body: field(body, "hypervisors", list),
            query={"marker": uuid, "limit": "1"},
        )
    except HTTPError as error:
        # Nova's own refusal names the marker. Any other proves nothing.
        if error.http_status != 400 or uuid not in error.message:
            raise
        return False
    return True


def _hosts(body: object) -> set[str]:
    return {field(service, "host", str) for service in field(body, "services", list)}
