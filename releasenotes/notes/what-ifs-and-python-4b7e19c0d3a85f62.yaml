---
features:
  - |
    ``--exclude``, ``--add-like``, ``--shared-disk`` and the new ``--suppose CLASS:FIELD=VALUE`` work
    on every question and report, and every report takes a selection. See ``docs/what-if.md``.
  - |
    ``placement drain --save-snapshot FILE`` saves the cloud as it would be after the plan, so that
    the next step can be planned from it.
  - |
    ``osc_placement.ask`` has ``connect``, takes servers and flavors, and answers ``drain``,
    ``failover``, ``headroom``, ``usage`` and ``audit``. See ``docs/python-questions.md``.
  - |
    ``placement failover --aggregate GLOB`` picks aggregates by name. ``drain`` and ``failover`` now
    plan for a whole zone of a large cloud, where they were slow or gave up.
  - |
    ``placement audit --consumer`` reads only what its proof needs.
  - |
    ``docs/tutorial.md`` goes from a failed boot to a drained host on the demo cloud.
upgrade:
  - |
    A drawn answer sums up its routine assumptions in one line. ``-v`` spells them out, and
    ``-f json`` has them as before.
  - |
    Where several plans are equally good, ``drain`` may now choose other hosts. A stuck server can
    have the new code ``refused_move``.
  - |
    ``placement diff`` says on stderr if it leaves a snapshot's consumers or context out.
