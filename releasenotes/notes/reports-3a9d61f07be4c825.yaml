---
features:
  - |
    ``placement capacity --by`` sums hosts, zones or aggregates, and sets offline and stranded room
    apart. ``placement headroom`` counts how many more of each flavor fit, and ``placement usage``
    shows what each project uses. ``placement report`` writes all of it as one HTML page. See
    ``docs/reports.md``.
  - |
    ``placement metrics`` writes a file for the node exporter, and ``contrib/prometheus`` has alert
    rules for it. See ``docs/prometheus.md``.
upgrade:
  - |
    Drawn output now fits the terminal. It shows GiB and Gbit/s, and leaves off the hosts' common
    domain. On a terminal, ``capacity`` has one line a host. ``-f json``, ``yaml``, ``csv`` and
    ``value`` keep their keys and units, so use one of those in scripts.
