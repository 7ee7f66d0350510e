"""The writes of a repair. Each asks the services for its proof again, just before it is made."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from osc_placement.api import (
    Client,
    Conflict,
    Consumer,
    Edit,
    InvalidInput,
    PlacementError,
    RequestGroup,
)
from osc_placement.audit.evidence import NovaView
from osc_placement.audit.examining import Examiner, NovaFailed, asking_nova
from osc_placement.audit.findings import Finding, Withheld
from osc_placement.audit.host_verdicts import stale_provider
from osc_placement.audit.judging import Evidence
from osc_placement.audit.reading import look_for_hypervisors, look_for_unmapped, read_ironic
from osc_placement.changes.cascade import delete_with_descendants
from osc_placement.changes.consumers import edit_consumer
from osc_placement.changes.parts import AGGREGATES, ProviderWriter
from osc_placement.changes.plan import Change, Result, Skip
from osc_placement.model.cloud import ProviderState
from osc_placement.services.hypervisors import list_aggregates, list_hypervisors
from osc_placement.services.ironic import Ironic
from osc_placement.services.nova import Nova
from osc_placement.services.servers import find_server
from osc_placement.sources.live import LiveSource
from osc_placement.sources.parallel import Runner

_CHANGED_SINCE = "it has changed since it was judged"


@dataclass(frozen=True)
class Rechecker:
    """Makes the writes. Only an audit that has read Nova can plan any."""

    evidence: Evidence
    nova: Nova | None = None
    ironic: Ironic | None = None

    def release(self, planned: Edit[Consumer], api: Client) -> None:
        """Take shares away from a consumer."""

        def change(current: Consumer) -> Consumer:
            if current.allocations == planned.after.allocations:
                return current
            self._confirm_release(api, planned, current)
            return planned.after

        try:
            edit = api.allocations.verbatim.edit(planned.before.uuid, change)
        except Conflict as refusal:
            # The service checks the shares that stay as if they were new.
            if planned.after.allocations and not refusal.stale_generation:
                refusal.message = f"The shares that stay do not fit: {refusal.message}"
            raise
        if not edit.changed:
            raise Skip("it was gone", Result.RESOLVED)

    def heal(self, found: Finding, planned: Edit[Consumer], api: Client) -> None:
        """Write a server's claim, if the server and the finding are still as they were."""
        assert self.nova and self.evidence.nova
        uuid = planned.before.uuid
        was, case = (
            self.evidence.cases[uuid],
            Examiner(api, self.nova, self.evidence.nova).examine(uuid),
        )
        if not (case.steady and (case.consumer, case.server) == (was.consumer, was.server)):
            raise Skip(_CHANGED_SINCE)
        held = {**planned.before.allocations, **planned.after.allocations}
        hosts = self.evidence.cloud.topology.hosts_of(held)
        view, now = self._read_again(hosts, self.nova, self.evidence.nova)
        now = dataclasses.replace(now, cases={**now.cases, uuid: case})
        stands = any(again.identity == found.identity for again in now.judge_case(case))
        if not stands or now.proof(view).against_healing(found):
            raise Skip("what Nova or Ironic says of it has changed")

        def change(current: Consumer) -> Consumer:
            if current.allocations != planned.after.allocations:
                raise Skip(_CHANGED_SINCE)
            return dataclasses.replace(planned.after, generation=current.generation)

        edit_consumer(api, planned, change)
        if not planned.before.allocations:
            self._take_back_if_gone(planned.after, api, self.nova)

    def _take_back_if_gone(self, written: Consumer, api: Client, nova: Nova) -> None:
        """No generation guards a first claim, and Nova frees a server's claim only once."""
        try:
            server = find_server(nova, written.uuid)
        except PlacementError as error:
            raise NovaFailed(
                f"The claim was written, but Nova did not say if the server is still there: {error}"
            ) from error
        task = (server and server.task) or ""
        # A server that is being unshelved already must keep whatever it holds.
        if server and not (task.startswith("shelving") or (server.offloaded and not task)):
            return

        def release(current: Consumer) -> Consumer:
            is_ours = current.allocations == written.allocations
            return dataclasses.replace(current, allocations={}) if is_ours else current

        api.allocations.verbatim.edit(written.uuid, release)
        raise Skip("the server was deleted or shelved meanwhile, so its claim was taken back")

    def join(self, uuid: str, aggregates: frozenset[str], api: Client) -> list[Change]:
        """Add a hypervisor's provider to those of the aggregates that Nova still has it in."""
        assert self.nova and self.evidence.nova
        host = self.evidence.nova.hypervisors[uuid].host
        with asking_nova():
            wanted = aggregates & {a.uuid for a in list_aggregates(self.nova) if host in a.hosts}
        unread = Edit(frozenset[str](), wanted)
        edit = ProviderWriter(uuid, None).edit(api, AGGREGATES, unread, lambda now: now | wanted)
        if not edit.changed:
            raise Skip("Nova and Placement agree now", Result.RESOLVED)
        return AGGREGATES.compare(edit.before, edit.after)

    def remove(self, tree: Sequence[ProviderState], api: Client) -> None:
        """Delete a whole tree, whose root comes first."""
        assert self.nova and self.evidence.nova
        root, source = tree[0].provider, LiveSource(api, Runner(parallel=1))
        with asking_nova():
            listed = {found.uuid: found for found in list_hypervisors(self.nova)}
        view = dataclasses.replace(self.evidence.nova, hypervisors=listed)
        view, now = self._read_again([root.uuid], self.nova, view)
        if root.uuid in view.managed:
            raise Skip("Nova has a hypervisor for it now", Result.RESOLVED)
        (verdict,) = now.proof(view).weigh([stale_provider(root)])
        if isinstance(verdict, Withheld):
            raise InvalidInput(f"It was not deleted: {verdict.reason}.")
        if verdict.obstacle:
            raise Skip(verdict.obstacle)
        states = source.read_states(source.list_providers(RequestGroup(in_tree=root.uuid)))
        if not states:
            raise Skip("it was gone", Result.RESOLVED)
        if any(state.shares for state in states.values()):
            raise Skip("it still has allocations")
        if not _is_as_saved(states.values(), tree):
            raise Skip(_CHANGED_SINCE)
        # No generation guards a deletion, but the service refuses it if a claim comes first.
        delete_with_descendants(api, source.runner, root.uuid)

    def _confirm_release(self, api: Client, planned: Edit[Consumer], current: Consumer) -> None:
        assert self.nova and self.evidence.nova
        case = Examiner(api, self.nova, self.evidence.nova).examine(current.uuid)
        if case.server and case.server.unreachable:
            raise NovaFailed(f"The cell of server {case.server.uuid} is down.")
        # The undo file has the consumer as it was planned, and could not bring back another.
        if not (case.steady and planned.before == current == case.consumer):
            raise Skip(_CHANGED_SINCE)
        hosts = self.evidence.cloud.topology.hosts_of(current.allocations)
        view, now = self._read_again(hosts, self.nova, self.evidence.nova)
        now = dataclasses.replace(now, cases={**now.cases, current.uuid: case})
        verdicts = now.proof(view).weigh(now.judge_case(case))
        problems = [v for v in verdicts if isinstance(v, Withheld) or v.is_problem or v.releases]
        ready = [v for v in problems if isinstance(v, Finding) and not v.obstacle]
        if not released_by(planned) <= {uuid for found in ready for uuid in found.releases}:
            result = Result.SKIPPED if problems else Result.RESOLVED
            raise Skip("what Nova or Ironic says of it has changed", result)

    def _read_again(
        self, roots: Collection[str], nova: Nova, view: NovaView
    ) -> tuple[NovaView, Evidence]:
        """The evidence, with what Nova and Ironic say of these hosts now."""
        with asking_nova():
            fresh = look_for_hypervisors(nova, Runner(1), [view.topology[root] for root in roots])
        kept = {uuid: found for uuid, found in view.hypervisors.items() if uuid not in roots}
        view = dataclasses.replace(view, hypervisors=kept | fresh)
        with asking_nova():
            unmapped = look_for_unmapped(nova, Runner(1), view, roots)
        view = dataclasses.replace(view, unmapped=(view.unmapped - set(roots)) | unmapped)
        now = dataclasses.replace(self.evidence, nova=view)
        if self.ironic and any(map(now.proof(view).is_bare_metal, roots)):
            nodes = dataclasses.replace(read_ironic(self.ironic), is_far=now.ironic.is_far)
            now = dataclasses.replace(now, ironic=nodes)
        return view, now


def released_by(edit: Edit[Consumer]) -> set[str]:
    """The providers that a release takes a share from."""
    return edit.before.allocations.keys() - edit.after.allocations.keys()


def _is_as_saved(states: Collection[ProviderState], saved: Sequence[ProviderState]) -> bool:
    """Any write but the release of its claims shows that something still looks after a tree."""
    released = {state.provider.uuid for state in saved if state.shares}

    def essence(state: ProviderState) -> ProviderState:
        provider = dataclasses.replace(state.provider, generation=0)
        generation = None if provider.uuid in released else state.generation
        return dataclasses.replace(state, provider=provider, shares={}, generation=generation)

    return {s.provider.uuid: essence(s) for s in states} == {
        s.provider.uuid: essence(s) for s in saved
    }
