"""Sets of CPU numbers, and their spelling in Nova's options and extra specs: ``0-3,^2,8``."""

import itertools

Cpus = frozenset[int]

# Linux has fewer. A mistyped range could otherwise be billions long.
_MOST_CPUS = 16_384


def parse(text: str) -> Cpus:
    """Raises ValueError."""
    included, excluded = set[int](), set[int]()
    for rule in filter(None, map(str.strip, text.split(","))):
        first, dash, last = rule.removeprefix("^").partition("-")
        span = range(int(first), int(last if dash else first) + 1)
        if not span or span.stop > _MOST_CPUS:
            raise ValueError(rule)
        (excluded if rule.startswith("^") else included).update(span)
    return frozenset(included - excluded)


def spell(cpus: Cpus) -> str:
    spans = []
    # Within a run of numbers, each is the same distance from its place in the list.
    for _, run in itertools.groupby(enumerate(sorted(cpus)), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (cpu for _, cpu in run)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ",".join(spans)
