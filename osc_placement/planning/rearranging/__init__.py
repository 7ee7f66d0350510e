"""Finds the fewest moves that leave certain room free. ``search.py`` is the place to start.

A drain knows who must move. Here that is the question. Every goal is put as ``targets``: room that
should be free at the end, each for one point. So one search serves them all.

1. ``board``: the hosts, their room, and the servers that may move.
2. ``clearing``: a greedy plan, which clears one target after the other.
3. ``bounds``: what no plan can beat. A greedy plan that meets them is the best.
4. ``program``: otherwise HiGHS looks for a better plan, on counts of like servers.
5. ``ordering``: an order in which each move has room when its turn comes.
6. ``landing``: the solver's plan, with the NUMA cells that Nova would pick.
"""
