"""Explain and fit: the two questions about one request."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from osc_placement.api import InvalidInput, Request
from osc_placement.asking.quotas import read_quota
from osc_placement.asking.tickets import ticket_of
from osc_placement.asking.what_ifs import Supposition, WhatIfs, without
from osc_placement.model import lookup
from osc_placement.model.context import Context
from osc_placement.model.naming import Names, aggregates_in
from osc_placement.questions.explain import explain
from osc_placement.questions.explanation import Explanation
from osc_placement.questions.fit import Fit, fit
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.source import Source


class Question(NamedTuple):
    """A request, and the source to put it to."""

    source: Source
    request: Request
    #: With a flavor or a server, the rest of what Nova does.
    nova: Scheduling | None = None
    #: The names of the hosts that a what-if has taken out of the source.
    excluded: frozenset[str] = frozenset()
    #: Under a what-if, the source as it really is. Only that knows quotas.
    real_source: Source | None = None

    def names(self, context: Context) -> Names:
        """Those of the UUIDs that an answer to it may have."""
        ports = self.nova.order.ports if self.nova else ()
        return Names(context, self.source.topology, aggregates_in(self.request), ports)

    def supposing(self, what_ifs: WhatIfs) -> "Question":
        """The same question, put to a supposed cloud. That takes a read of the whole cloud."""
        if not what_ifs:
            return self
        supposition, groups = Supposition(self.source, what_ifs), self.request.groups.values()
        whole = supposition.read_whole(
            every_aggregate=any(group.member_of or group.not_member_of for group in groups),
            asks_nova=self.nova is not None,
        )
        excluded = supposition.excluded
        # A server's own host is left out anyway, and the answer needs to name it.
        nova = replace(self.nova, is_supposed=True) if self.nova else None
        if nova and nova.own_host in excluded:
            excluded -= {nova.own_host}
            nova = replace(nova, may_stay=False)
        names = frozenset(map(whole.topology.name_of, excluded))
        return Question(without(whole, excluded), self.request, nova, names, self.source)

    def explain(
        self, providers: Sequence[str] = (), nearest: int | None = None, count: int | None = None
    ) -> Explanation:
        source = self.source
        if left_out := [name for name in providers if name in self.excluded]:
            raise InvalidInput(
                f"--exclude leaves {left_out[0]} out, so there are no reasons to give."
            )
        if self.excluded and not source.hosts:
            raise InvalidInput("--exclude leaves out every host, so there are no reasons to give.")
        found = [lookup.find_provider(source.topology, source.context, name) for name in providers]
        uuids = [provider.uuid for provider in found]
        ticket = ticket_of(self.real_source or source, self.nova, count)
        return explain(
            source, self.request, providers=uuids, nearest=nearest, nova=self.nova, ticket=ticket
        )

    def fit(self) -> Fit:
        found, nova = fit(self.source, self.request, self.nova), self.nova
        if not (nova and nova.judges_nova):
            return found
        # It counts room, so it is exact whatever is known of the quota.
        doubts = Caveats()
        quota = read_quota(self.real_source or self.source, nova.order, doubts, decides=False)
        found.caveats.assumed += [*doubts.unjudged, *doubts.assumed]
        return replace(found, quota=quota)
