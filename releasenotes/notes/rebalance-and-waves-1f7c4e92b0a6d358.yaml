---
features:
  - |
    ``placement rebalance`` plans the fewest moves that make room for a flavor, bring every host below
    a limit, empty some hosts, or mend broken server groups. ``--execute`` has Nova make them. See
    ``docs/rebalance.md``.
  - |
    ``placement drain --make-room`` also moves servers of other hosts, where that makes the drain
    possible. Where moves may help, ``explain`` and ``drain`` give the line to run.
  - |
    ``placement waves`` plans the maintenance of many hosts in few waves, and gives the drain to run
    for each. ``docs/waves.md`` has a loop for a whole patch week.
  - |
    ``osc_placement.ask`` has the methods ``rebalance`` and ``waves``, and ``drain`` takes ``make_room``.
upgrade:
  - |
    The audit now lists Nova's server groups, and reports each broken one as the error
    ``broken_group``. So it exits 3 on a cloud that has one. ``audit --snapshot`` finds them in the
    file's context.
  - |
    ``rebalance --execute`` is the second command that writes to Nova.
  - |
    Where fewer than half of the hosts report bandwidth or a packet rate, a drain now keeps other
    servers off those hosts while it can.
