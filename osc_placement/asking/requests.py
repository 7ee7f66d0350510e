"""Explain and fit: the two questions about one request."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from osc_placement.api import InvalidInput, Request
from osc_placement.asking.what_ifs import Supposition, WhatIfs, without
from osc_placement.model import lookup
from osc_placement.questions.explain import Explanation, explain
from osc_placement.questions.fit import Fit, fit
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
        if self.nova and self.nova.own_host:
            excluded -= {self.nova.own_host}
        names = frozenset(map(whole.topology.name_of, excluded))
        nova = replace(self.nova, is_supposed=True) if self.nova else None
        return Question(without(whole, excluded), self.request, nova, names)

    def explain(self, providers: Sequence[str] = (), nearest: int | None = None) -> Explanation:
        source = self.source
        if left_out := [name for name in providers if name in self.excluded]:
            raise InvalidInput(
                f"--exclude leaves {left_out[0]} out, so there are no reasons to give."
            )
        if self.excluded and not source.hosts:
            raise InvalidInput("--exclude leaves out every host, so there are no reasons to give.")
        found = [lookup.find_provider(source.topology, source.context, name) for name in providers]
        uuids = [provider.uuid for provider in found]
        return explain(source, self.request, providers=uuids, nearest=nearest, nova=self.nova)

    def fit(self) -> Fit:
        return fit(self.source, self.request, self.nova)
