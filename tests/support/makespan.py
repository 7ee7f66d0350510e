"""The least time in which some moves of equal length could be made, within the limits."""

from collections import Counter


def fewest_rounds(routes, limits):
    """A lower bound, in lengths of one move. Those whose host Nova picks come after the others."""
    named = [route for route in routes if route.to]
    by_host = Counter(root for route in named for root in (route.origin, route.to))
    busiest = max(by_host.values(), default=0)
    of_named = max(_ceil(len(named), limits.max_migrations), _ceil(busiest, limits.per_host))
    at_once = min(limits.max_migrations, limits.per_host)
    return of_named + _ceil(len(routes) - len(named), at_once)


def _ceil(count, at_once):
    return -(-count // at_once)
