---
features:
  - |
    ``explain --server`` opens with Nova's fault and the newest action that failed. For a server with
    no host it asks about the whole batch, and with ``--flavor`` about a resize. ``--count N`` asks for
    N servers at once. See ``docs/servers.md``.
  - |
    ``explain`` and ``fit`` read the project's quota, under Nova's own quotas and under unified limits.
    See ``docs/quotas.md``.
  - |
    Ports' bandwidth and packet rate, routed segments and boot volumes' image properties count in
    ``explain``, ``fit`` and every plan. ``--port``, ``--network`` and ``--volume`` name those of a new
    boot. The audit finds a claim that lacks a port's share, and ``--heal`` restores it. See
    ``docs/ports-and-volumes.md``.
upgrade:
  - |
    ``explain`` now also exits 3 if a failed server's batch does not fit, or if the quota refuses a boot
    with ``--project``.
  - |
    Plans and ``snapshot --context`` read Neutron and Cinder where the catalog has them, and end with an
    error if one of those fails.
