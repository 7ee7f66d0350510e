---
features:
  - |
    ``placement drain`` takes ``--allow-cold``, ``--same-zone``, ``--placement-only`` and, with
    ``--script``, ``--partial``. ``placement failover`` takes ``--same-zone`` and
    ``--placement-only``. A plan has the new keys ``way``, ``code`` and ``zone_changes``. Servers keep
    their zone and their CPU features where they can. See ``docs/moves.md``.
  - |
    ``--nova-conf`` can be repeated, and can name a folder.
  - |
    The audit has a new error, ``migration_drift``.
upgrade:
  - |
    Ask again if you rely on one of these earlier answers, since each could be wrong:

    * A yes from ``drain``, ``failover`` or ``metrics --failover`` while Nova was failing, or with
      credentials that are not an administrator's.
    * A yes for a server with a vTPM, SEV, a PCI device, an accelerator or a Manila share. So too for
      one that its boot volume pinned, or whose host and node differ in Nova.
    * A plan's command for a server whose disk is on a sharing provider.
    * A no from ``drain`` or ``failover`` on a busy cloud, or for a server with its root on a volume.
    * An answer from a context that you wrote or edited, or with more than one ``--nova-conf``.
    * ``explain`` and ``fit`` on a cloud that uses ``default_schedule_zone``, ``pci_alias`` or
      ``AggregateImagePropertiesIsolation``, or has more hosts than ``max_placement_results``.
    * A count of zero in a Python program that also uses HiGHS.
  - |
    Make each drain script anew. An older one can print ``Done.`` with a server still on the host,
    restart a server that was started since the plan, and confirm somebody else's resize.
  - |
    Take each ``snapshot --context`` anew that was made on a busy cloud, or while Nova was failing.
  - |
    If ``audit --heal`` has moved the claim of a server whose state was reset after a live migration,
    check which hypervisor runs that server. The undo file puts the claim back.
  - |
    A command now exits 1 if a service that its answer depends on fails. To plan by the claims alone,
    give ``--placement-only``.
  - |
    ``possible`` and ``survives`` are null where Nova hides its servers, groups, hypervisors or
    aggregates. If you wrote a context by hand, give each of those parts, as ``groups: []`` does.
  - |
    Neutron's segments no longer count as hosts, so their series of ``placement_host_offline`` and
    ``placement_failover_survives`` end.
