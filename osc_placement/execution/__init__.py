"""Has Nova make a plan's moves. Nothing else in the product writes to another service.

``timetable`` says which move may start, ``tracking`` follows one move, and ``run`` joins them in a
loop. They reach the cloud and the time only through ``controls``, so a simulation can stand in for
both. ``live`` is the real thing, and ``nova_writes`` has every request that changes something.

Nothing is stored between runs. All that a run needs to go on is in Nova and Placement.
"""
