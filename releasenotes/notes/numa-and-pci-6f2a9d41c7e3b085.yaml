---
features:
  - |
    ``--nova-db URL``, or ``PLACEMENT_NOVA_DB``, reads each host's NUMA cells and PCI devices from
    the database of a Nova cell. Every question and plan then judges pinned CPUs, huge pages and
    devices by cell, as Nova does, and keeps a move within its Nova cell. It needs the new extra
    ``database``, and an account that may select from three tables. See ``docs/numa.md``.
  - |
    ``resource provider tree --numa`` draws a host's cells. ``snapshot --context`` stores the
    layouts, and never the URL.
upgrade:
  - |
    The demo cloud has two more hosts, ``nfv1`` and ``nfv2``, with four servers and two flavors. Its
    other providers and servers keep their UUIDs.
