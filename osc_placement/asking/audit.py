"""Sets up an audit with whichever of Nova and Ironic the cloud has, and words its findings."""

from collections.abc import Callable, Sequence

from osc_placement.api import InvalidInput, PlacementError
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.transport import Transport
from osc_placement.asking import contexts
from osc_placement.asking.pasting import Pasting
from osc_placement.asking.results import AuditRow, Rows, rows_with
from osc_placement.audit.auditor import Auditor
from osc_placement.audit.findings import Finding
from osc_placement.audit.judging import Evidence
from osc_placement.model import lookup
from osc_placement.model.context import Context
from osc_placement.model.failures import ServiceFailed
from osc_placement.model.phrases import Words, refusal
from osc_placement.scheduler.order import Caveats
from osc_placement.services import endpoints, ironic, nova
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source

# Zun shares Nova's hosts, and gives its claims no type.
_CONTAINER_SERVICE_TYPES = ("container", "application-container")


def make_auditor(
    source: Source, login: endpoints.Login | None, *, baremetal_cloud: str | None = None
) -> Auditor:
    """Without a ``login``, only Placement's own records are audited."""
    auditor = Auditor(source)
    if login is None:
        why = (
            "only a client for Placement was given"
            if source.can_change
            else "they are not in a snapshot"
        )
        auditor.notes.append(f"Nova and Ironic were not consulted: {why}.")
        return auditor
    auditor.open_context = lambda: contexts.live(login)
    if endpoints.has_service(login, _CONTAINER_SERVICE_TYPES):
        auditor.other_writer = "the container service"
    if transport := _reach(auditor, login, nova.SERVICE_TYPE, "Nova"):
        auditor.nova = nova.Nova(transport)
    if baremetal_cloud:
        transport = endpoints.peer_transport_in(
            baremetal_cloud, login, ironic.SERVICE_TYPE, "Ironic"
        )
    else:
        transport = _reach(auditor, login, ironic.SERVICE_TYPE, "Ironic")
    if transport:
        auditor.ironic = ironic.Ironic(transport)
        auditor.ironic_region = endpoints.region_of(login, ironic.SERVICE_TYPE, transport.endpoint)
        auditor.placement_region = endpoints.placement_region(login)
    return auditor


def audit_rows(
    source: Source,
    selection: Selection,
    pasting: Pasting,
    *,
    consumers: Sequence[str],
    compare_owners: bool,
    min_age: int,
) -> Rows[AuditRow]:
    """A whole audit, or an exception: a caller might take a short list for a healthy cloud."""
    if compare_owners and not source.can_change:
        raise InvalidInput("Owners can be compared only on a live cloud.")
    login = pasting.login if source.can_change else None
    auditor = make_auditor(source, login)
    auditor.stored_context = None if source.can_change else source.context
    # A stored context would hide the very drift that an audit looks for.
    named = find_consumers(contexts.live(login) if login else Context(), consumers)
    evidence = auditor.read(
        selection, min_age=min_age, compare_owners=compare_owners, consumers=named
    )
    findings = auditor.report(evidence)
    if auditor.failures:
        raise ServiceFailed(f"The audit is not whole. {' '.join(auditor.failures)}")
    rows = (audit_row(found, evidence, pasting) for found in findings)
    return rows_with(rows, Caveats(unjudged=list(auditor.notes)))


def find_consumers(context: Context, names: Sequence[str]) -> frozenset[str]:
    """UUIDs in the service's spelling, for UUIDs or for servers' names."""
    found = set()
    for name in names:
        if (uuid := as_uuid(lookup.consumer_uuid(context, name))) is None:
            raise refusal("--consumer", name, "it is not a UUID")
        found.add(uuid)
    return frozenset(found)


def audit_row(
    found: Finding, evidence: Evidence, pasting: Pasting, worded: Callable[[Words], str] = str
) -> AuditRow:
    detail, case = worded(found.detail), evidence.cases.get(found.consumer or "")
    if case and case.server and case.server.name:
        detail += f". The server's name is {case.server.name}"
    return AuditRow(
        kind=found.kind.value,
        severity=found.severity.value,
        name=found.name,
        uuid=found.uuid,
        consumer=found.consumer,
        detail=detail,
        remedy=pasting.line(found.remedy),
    )


def _reach(
    auditor: Auditor, login: endpoints.Login, service_type: str, name: str
) -> Transport | None:
    try:
        transport = endpoints.peer_transport(login, service_type, name)
    except PlacementError as error:
        auditor.note_failure(name, error)
        auditor.ironic_failed |= service_type == ironic.SERVICE_TYPE
        return None
    if transport is None:
        auditor.notes.append(f"{name} was not consulted: found no {service_type} endpoint.")
    else:
        transport.allow_connections(auditor.source.runner.parallel)
    return transport
