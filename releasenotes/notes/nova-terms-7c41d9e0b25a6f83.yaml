---
features:
  - |
    ``placement explain --server`` tells why a server has no host, or where it could move. It
    rebuilds Nova's request and applies Nova's filters. Explain, fit and
    ``allocation candidate list`` also take ``--image``, ``--project``, ``--zone`` and
    ``--nova-conf``. See ``docs/servers.md``.
  - |
    Aggregates, zones, projects, servers and bare-metal nodes go by their names. There are
    ``placement aggregate list`` and ``allocation list --names``. Selections take ``--zone`` and
    ``--with-children``, and ``tree`` and ``resource provider list`` take ``--match``.
  - |
    ``placement audit --heal`` writes missing claims, moves misplaced ones, mends owners and adds
    hosts to their aggregates.
  - |
    ``placement snapshot --context`` also stores Nova's side, so that flavors, zones and servers
    work from the file and in the sandbox. Such a file has format 2.
upgrade:
  - |
    With ``--flavor``, explain and fit now leave out hosts that Nova's filters refuse, such as those
    that are down. ``--placement-only`` turns that off. Fit's ``exact`` is false while its new key
    ``unjudged`` lists anything. Both commands give their caveats in the answer, not on stderr.
  - |
    The audit has the new findings ``name_drift``, ``status_drift``, ``missing_trait`` and
    ``host_down``. All but the last make it exit 3.
