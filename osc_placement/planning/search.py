"""Seats as many movers as it can, and proves where it can that no plan seats more.

It tries the cheap ways first, and stops as soon as everyone has a seat: one greedy seating, then
tighter ones, and then the solver for those movers that compete for room.
"""

from typing import NamedTuple

from osc_placement.planning import greedy
from osc_placement.planning.seating import Counts, Seating
from osc_placement.planning.solving import pairs_in, solve
from osc_placement.planning.tight import tight_seatings

#: Up to this size of problem the solver gets all movers at once.
FEW_PAIRS = 1_500
# Past this size it gets none.
_MOST_PAIRS = 8_000
_MOST_ROUNDS = 6


class SearchResult(NamedTuple):
    """The best seating that was found."""

    seating: Seating
    #: Whether no seating has more.
    exact: bool
    #: Whether it is proven that not all can be seated.
    is_short: bool


def search(
    counts: Counts, start: Seating, *, verdict_only: bool = False, is_lost: bool = False
) -> SearchResult:
    """Seat the movers.

    With ``verdict_only``, hosts are not filled evenly, and little more is tried once the answer is
    sure to be no. ``is_lost`` says that it is no already, because of some other mover.
    """
    return _Search(counts, start, verdict_only=verdict_only, is_lost=is_lost).run()


class _Search:
    """One search, with the best seating so far."""

    def __init__(
        self, counts: Counts, start: Seating, *, verdict_only: bool, is_lost: bool
    ) -> None:
        self._counts, self._start = counts, start
        self._verdict_only, self._is_lost = verdict_only, is_lost
        self._best = self._greedily(start.empty(), counts)
        self._is_short = False

    def run(self) -> SearchResult:
        if not self._seats_all:
            self._is_short = self._exceeds_sums()
            is_small = pairs_in(self._counts) <= FEW_PAIRS
            if not is_small:
                self._pack_tightly()
            if not self._seats_all and self._solve_in_rounds():
                return SearchResult(self._best, exact=True, is_short=self._is_short)
            if is_small:
                self._pack_tightly()
        if not self._seats_all:
            # Some must stay. The most can move if the largest are those that stay.
            smallest_first = greedy.smallest_first(self._counts)
            self._consider(greedy.fill_in_turn(self._start.empty(), smallest_first))
        return SearchResult(self._best, exact=self._seats_all, is_short=self._is_short)

    @property
    def _seats_all(self) -> bool:
        return not self._best.left_of(self._counts)

    @property
    def _has_its_verdict(self) -> bool:
        return self._verdict_only and (self._is_lost or self._is_short)

    def _consider(self, seating: Seating) -> None:
        if seating.count > self._best.count:
            self._best = seating

    def _greedily(self, seating: Seating, counts: Counts) -> Seating:
        seat = greedy.fill_in_turn if self._verdict_only else greedy.spread
        return seat(seating, greedy.hardest_first(counts))

    def _exceeds_sums(self) -> bool:
        """Whether the movers need more of some class than all their hosts have together."""
        roots = greedy.open_candidates(self._start, self._counts)
        free = self._start.destinations.free
        return any(
            needed > sum(free[root][name] for root in roots)
            for name, needed in greedy.needs_of(self._counts).items()
        )

    def _pack_tightly(self) -> None:
        """These seat the largest first, which helps only where everyone may fit."""
        if self._seats_all or self._is_short or self._has_its_verdict:
            return
        for seating in tight_seatings(self._start, self._counts):
            self._consider(seating)
            if self._seats_all:
                return

    def _solve_in_rounds(self) -> bool:
        """Returns whether the best seating is then proven to be the best.

        The kinds that have been left over are solved by themselves. If all the others still fit
        beside that answer, no plan is better. Otherwise those that do not fit join the next round.
        """
        counts, seating = self._counts, self._best
        hard = dict(counts) if pairs_in(counts) <= FEW_PAIRS else {}
        for _ in range(_MOST_ROUNDS):
            hard |= {kind: counts[kind] for kind in seating.left_of(counts)}
            if pairs_in(hard) > (FEW_PAIRS // 10 if self._has_its_verdict else _MOST_PAIRS):
                return False
            seating, exact, is_short = solve(self._start, hard)
            self._is_short |= is_short
            others = {kind: count for kind, count in counts.items() if kind not in hard}
            self._consider(self._greedily(seating, others))
            if not seating.left_of(others):
                return exact or self._seats_all
        return False
