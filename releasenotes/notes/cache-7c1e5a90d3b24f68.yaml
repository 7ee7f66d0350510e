---
features:
  - |
    With ``--cache``, or ``PLACEMENT_CACHE=1``, a read-only command keeps what it read of a
    whole cloud, and later commands read only what has changed. ``--no-cache`` outranks the
    variable. Whatever writes, repairs, executes or prints a script still reads afresh.
    ``docs/cache.md`` lists the few changes that the cache can miss for up to six hours.
