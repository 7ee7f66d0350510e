"""Picks the most promising hosts of a board that is too large for the solver, and solves those.

A part is in one zone. It has the hosts whose targets are nearest to another point, and the hosts
that have the most room to spare. The other hosts stay as they are, and keep their points.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from osc_placement.planning.rearranging.bounds import Ladder
from osc_placement.planning.rearranging.clearing import Clearing
from osc_placement.planning.rearranging.program import NO_STAGES, Program
from osc_placement.planning.rearranging.targets import Score, Target, Task
from osc_placement.planning.seating import MoverKind

# The kinds of guest in a part, times its hosts.
_MOST_PAIRS = 350


class Part(NamedTuple):
    """A smaller task, and the points that are scored outside it."""

    task: Task
    ladders: Mapping[Target, Ladder]
    other_points: int


def promising(
    task: Task, at_start: Clearing, ladders: Mapping[Target, Ladder], best: Score
) -> Iterator[Part]:
    """``at_start`` has made no move. A part needs the hosts of the ``best`` plan, to beat it."""
    board = task.board
    busy = [root for guest, seat in best.steps.items() for root in (guest.seat.root, seat.root)]
    needy = [one for one in task.targets if at_start.points[one] < ladders[one][-1].points]
    needy.sort(key=lambda target: _moves_to_next_point(ladders[target], at_start.points[target]))
    by_zone: dict[str | None, list[str]] = defaultdict(list)
    for target in needy:
        by_zone[board.zone_of(target.hosts[0])] += target.hosts
    for zone, needy_hosts in by_zone.items():
        roomy = [
            root for root in board.guests if root in board.open and board.zone_of(root) == zone
        ]
        roomy.sort(key=lambda root: -at_start.ledger.share_free(root))
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(needy_hosts, roomy))
        hosts = _as_many_as_fit(task, [*busy, *filter(None, in_turn)])
        if hosts.issuperset(busy):
            yield _part(task, hosts, at_start, ladders)
        if busy:
            return


def solve(part: Part) -> Score | None:
    score = Program(part.task, part.ladders, NO_STAGES).solve().score
    if score is None:
        score = Program(part.task, part.ladders, stages=1).solve().score
    return None if score is None else Score(score.points + part.other_points, score.steps)


def _moves_to_next_point(ladder: Ladder, points: int) -> int:
    return next(rung.moves for rung in ladder if rung.points > points)


def _as_many_as_fit(task: Task, roots: Sequence[str]) -> set[str]:
    hosts, kinds = set[str](), set[MoverKind]()
    for root in roots:
        kinds.update(guest.kind for guest in task.board.guests[root])
        if len(kinds) * len(hosts | {root}) > _MOST_PAIRS:
            break
        hosts.add(root)
    return hosts


def _part(
    task: Task, hosts: set[str], at_start: Clearing, ladders: Mapping[Target, Ladder]
) -> Part:
    board, inside, other_points = task.board, [], 0
    free = board.free.copy()
    for target in task.targets:
        if hosts.issuperset(target.hosts):
            inside.append(target)
            continue
        other_points += at_start.points[target]
        # It may count on a pool that these hosts draw on too.
        for claim in at_start.claims.get(target, ()):
            free.take(claim)
    guests = {root: some for root, some in board.guests.items() if root in hosts}
    board = replace(board, guests=guests, open=board.open & hosts, free=free)
    smaller = replace(task, board=board, targets=inside, wanted=max(0, task.wanted - other_points))
    return Part(smaller, ladders, other_points)
