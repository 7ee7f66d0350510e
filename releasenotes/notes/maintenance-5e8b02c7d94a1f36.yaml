---
features:
  - |
    ``placement drain`` plans how to empty hosts, or says which servers are stuck and why.
    ``--script`` prints a shell script that makes the moves. ``placement failover`` checks that the
    cloud survives the loss of each host, aggregate or zone. See ``docs/maintenance.md`` and
    ``docs/failover.md``.
  - |
    Fit, drain and failover take the what-ifs ``--exclude``, ``--add-like`` and ``--shared-disk``.
