"""Tells when a request would make the service build too many candidates."""

from dataclasses import replace

from osc_placement.api import Request
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.phrases import Phrase
from osc_placement.questions.matching import Matcher
from osc_placement.sources.source import MOST_CANDIDATES_A_HOST, Source

_COUNTLESS = 10**12
_WARNING = (
    "This request makes Placement try {ways} combinations of providers on {trees:#host}, so the "
    "answer comes from our own matching. Nova's scheduler would set off all that work on each "
    "boot. To bound it, set max_allocation_candidates in the [placement] section of "
    "placement.conf, and optimize_for_wide_provider_trees in [workarounds]."
)


def explosion(source: Source, request: Request) -> Phrase | None:
    """A warning if the request must not be sent.

    The service builds every combination of providers, before it checks any or applies a limit.
    """
    requests = [request]
    if UNNUMBERED in request.groups and len(request.groups) > 1:
        # It builds this group's combinations even where another group then rules the tree out.
        alone = {UNNUMBERED: request.groups[UNNUMBERED]}
        requests.append(replace(request, groups=alone, same_subtree=()))
    for matcher in (Matcher(source, part) for part in requests):
        counts = [count for count in map(matcher.combinations, source.topology.trees) if count]
        if (ways := sum(counts)) > MOST_CANDIDATES_A_HOST * len(counts):
            shown = f"{ways:,}" if ways < _COUNTLESS else "over a trillion"
            return Phrase(_WARNING, ways=shown, trees=len(counts))
    return None
