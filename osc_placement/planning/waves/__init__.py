"""Plans the maintenance of many hosts, a wave at a time. ``plan.py`` is the place to start.

1. ``choosing``: which hosts make the next wave, and which take their servers.
2. ``scheduling``: the moves are those of the drain that the operator will run, so that works.
3. ``bounds``: how few waves there could be, and which hosts no plan can empty.
"""
