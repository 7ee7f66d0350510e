---
features:
  - |
    ``placement metrics --label NAME=VALUE`` adds a label to every series, so that one node
    exporter can serve several regions' files.
  - |
    ``placement metrics`` has two new gauges. ``placement_servers`` counts servers by host and
    status, with ``--servers`` or ``--failover``, or from a file that has Nova's servers.
    ``--projects`` adds ``placement_project_used``.
  - |
    ``contrib/grafana/placement.json`` is a Grafana dashboard, with the days until each zone runs
    out and the hosts to add. The new alert ``PlacementZoneRunsOutSoon`` fires at under 30 days.
    The source distribution now has ``contrib/``. See ``docs/prometheus.md``.
upgrade:
  - |
    Install ``contrib/prometheus/placement.rules.yml`` again before you use ``--label``: the
    earlier rules sum all regions together. ``PlacementZoneNearlyFull`` and
    ``PlacementFailoverAtRisk`` now keep every label of the target too, such as ``job``.
