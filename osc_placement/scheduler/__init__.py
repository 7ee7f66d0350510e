"""What Nova's scheduler would ask of Placement, and which hosts its filters would pass.

An ``Order`` is a server to place. ``Scheduler.schedule`` turns it into a ``Scheduling``: a request,
the filters that are on, and caveats for whatever could not be seen.
"""
