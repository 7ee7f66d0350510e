---
prelude: >
  5.0.0 is an independent implementation that replaces osc-placement 4.9.1. It keeps that
  release's 31 commands with their options, columns, messages and exit codes.
features:
  - |
    Every microversion from 1.0 to 1.39 works, and ``latest``. The default is still 1.29.
    Candidate lists take trees, forbidden aggregates, named groups, root traits and subtrees.
  - |
    A provider's name works wherever its UUID does.
  - |
    ``allocation candidate explain`` says why a request has no host, ``placement fit`` counts how
    many more fit, and ``placement capacity`` and ``resource provider tree`` show what is where.
  - |
    ``placement-sandbox``, with the ``sandbox`` extra, runs the real Placement service locally.
  - |
    ``osc_placement.api`` is a typed library for every route of the API.
upgrade:
  - |
    Python 3.11 and python-openstackclient 10.5 or newer are needed. Install from the repository,
    into the environment that has ``openstack``; pip removes 4.9.1. To go back, run
    ``pip install osc-placement==4.9.1``.
  - |
    ``placement_api_version`` and ``placement_endpoint_override`` in ``clouds.yaml`` now take
    effect, and a request now times out after 30 seconds unless ``api_timeout`` is set.
    ``docs/differences.md`` lists every difference.
fixes:
  - |
    A ``#``, ``?`` or ``/`` in an argument can no longer make a command delete another object.
  - |
    ``inventory set --amend`` and ``allocation unset`` survive concurrent writers.
  - |
    ``--forbidden A,B`` forbids both traits, where it used to require the second.
