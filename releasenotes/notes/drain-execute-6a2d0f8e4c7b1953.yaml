---
features:
  - |
    ``placement drain --execute`` disables the hosts, has Nova make the moves side by side, and checks
    that the hosts are empty. It plans again when the cloud changes. After an interruption, the same
    command does the rest. See ``docs/maintenance.md``, which also lists the roles that it needs.
upgrade:
  - |
    ``drain --execute`` is the first command that writes to Nova. Without that option, every command
    still only reads the other services.
  - |
    On ``drain``, a shortened option such as ``--ex`` or ``--max`` may now fit a new option too. Spell
    it out.
fixes:
  - |
    A drain of a host that is down no longer calls an evacuated server's old share stuck when
    ``--evacuate`` is left out.
