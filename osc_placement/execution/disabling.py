"""Disables the hosts that are to be emptied. Nothing in the product enables one."""

from osc_placement.execution import nova_writes
from osc_placement.execution.transfers import Event
from osc_placement.model.failures import ServiceFailed
from osc_placement.model.remedy import Remedy, openstack
from osc_placement.services.hypervisors import ComputeService, find_service
from osc_placement.services.nova import Nova


def service_of(nova: Nova, host: str) -> ComputeService:
    if (service := find_service(nova, host)) is None:
        raise ServiceFailed(f"Nova does not show the service of {host}. Its cell may be down")
    return service


def disable(nova: Nova, host: str, reason: str) -> Event:
    service = service_of(nova, host)
    if not service.is_disabled:
        nova_writes.disable_service(nova, service.uuid, reason)
    elif service.disabled_reason != reason:
        why = f" ({service.disabled_reason})" if service.disabled_reason else ""
        return Event(f"{host} was disabled already{why}.")
    return Event(f"{host} is disabled.", _enabling(host))


def _enabling(host: str) -> Remedy:
    return openstack(
        "compute service set --enable --", host, "nova-compute", advice="To enable it again"
    )
