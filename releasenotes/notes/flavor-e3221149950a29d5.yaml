---
features:
  - |
    ``allocation candidate list``, ``allocation candidate explain`` and ``placement fit`` take
    ``--flavor NAME|ID``, with ``--boot-from-volume``. They read the flavor from Nova, ask
    Placement what Nova's scheduler would ask, and name the extra specs that Placement cannot
    judge.
