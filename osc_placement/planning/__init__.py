"""Plans of moves: a ``Fleet`` goes in, and moves come out. ``drain.py`` is the place to start.

A plan is made in five steps, each in a module of its own:

1. ``residents``: who is on the hosts that are to be emptied.
2. ``movers``: in which way each would move, and what it then needs (its ``demands``).
3. ``search``: a seat, on another host, for as many movers as can have one.
4. ``homes``: among plans as good as that, one that keeps zones and CPU features.
5. ``checking``: the moves are put in order, and each is judged as explain would judge it.

``rebalance`` and ``making_room`` also choose who moves, with the search in ``rearranging``.
``waves`` chooses which hosts are drained together.
"""
