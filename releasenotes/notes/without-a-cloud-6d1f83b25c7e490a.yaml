---
features:
  - |
    ``allocation candidate explain``, ``fit``, ``capacity``, ``resource provider tree``,
    ``resource provider allocation list`` and ``audit`` take ``--snapshot FILE``, and then answer
    from that file with no credentials or network. See ``docs/without-a-cloud.md``.
  - |
    ``osc_placement.ask`` gives explain, fit and capacity to Python programs, for a snapshot or a
    client. See ``docs/python-questions.md``.
  - |
    ``fit`` warns where a known fault of the service may make it find fewer hosts.
upgrade:
  - |
    In the ``placement`` program, the remedies of ``audit`` and ``apply`` that run one of our own
    commands begin with ``placement``. In ``openstack`` they are as before.
  - |
    os-traits and os-resource-classes are new dependencies.
