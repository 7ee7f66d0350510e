---
features:
  - |
    With ``--cache``, an ``explain`` that finds no host with room no longer reads each host's
    inventory. It takes them from an earlier ``explain`` or from an earlier read of the whole cloud.
  - |
    ``audit`` has a new kind of finding, ``unmapped_host``: a host of this Nova that is not mapped
    to a cell. Its remedy is ``nova-manage cell_v2 discover_hosts``.
upgrade:
  - |
    ``audit`` used to report a host that is not mapped to a cell as ``stale_provider``, and
    ``--fix`` deleted its provider if you named it. It is now an ``unmapped_host``, which is a
    warning too, and ``--fix`` takes nothing from it.
