---
features:
  - |
    ``placement-sandbox --demo-size N`` starts with a realistic, nearly full cloud of N hosts,
    with GPUs, pinned CPUs, pools, bandwidth and bare metal. ``--load`` now takes seconds for a
    large snapshot.
  - |
    ``allocation candidate explain`` no longer sends a request that would make Placement build
    over 20 candidates a host. It answers from its own matching. Explain and ``fit`` warn that
    Nova's scheduler would set off that work.
upgrade:
  - |
    The package now needs ``highspy``, which brings ``numpy``.
  - |
    Where no host takes an amount, explain reads up to one inventory for each provider, so that
    its counts are true. It no longer keeps to 100 requests there. An audit takes half as many
    requests as before.
fixes:
  - |
    ``fit`` is exact and quick on hosts with many devices, in any order of the groups.
  - |
    Explain counts each host under its true cause, whatever ``--nearest`` is. It tells "too small
    even when empty" and "all in use" from "too little free".
  - |
    ``capacity --total`` counts a deployed bare-metal node, and a one-time-use device that is in
    use, as capacity. It no longer shows over 100% for them.
  - |
    ``fit`` refuses the requests that the service refuses, such as ``--required 'A,!B'``. An
    unknown name for ``--in-tree`` is an error in explain, fit and ``allocation candidate list``.
