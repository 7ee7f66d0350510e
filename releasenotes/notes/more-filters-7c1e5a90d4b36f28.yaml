---
features:
  - |
    ``NumInstancesFilter``, ``IoOpsFilter``, their aggregate forms and ``IsolatedHostsFilter`` are now
    judged. So are ``ImagePropertiesFilter`` and ``ComputeCapabilitiesFilter``, as far as hypervisors
    show the data. The filters that count also limit ``fit``, ``headroom`` and every plan. See
    ``docs/filters.md``.
  - |
    ``--ignore-filter NAME`` takes one of a site's own filters to pass every host, so that counts are
    exact.
upgrade:
  - |
    Where one of these filters is on, counts can be lower than before, and a host that could be
    emptied may now have stuck servers. Without ``--nova-conf``, an aggregate's
    ``max_instances_per_host`` or ``max_io_ops_per_host`` makes its filter count as on.
