"""Finds what has leaked or drifted between Placement, Nova and Ironic, and repairs some of it.

``auditor`` reads the services into ``evidence``. The ``*_verdicts`` modules are pure functions
from that to ``findings``, and ``proof`` decides which of those may be deleted. ``repairs`` plans
the writes.
"""

#: In seconds. A remedy leaves --min-age out where it has this value.
DEFAULT_MIN_AGE = 3600
