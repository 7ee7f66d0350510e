---
features:
  - |
    The plugin installs beside python-openstackclient 6.0 (Zed) and every later release, and
    upgrades none of their packages. See ``docs/stacks.md``.
  - |
    ``placement complete`` and ``openstack complete`` take ``--shell zsh`` and ``--shell fish``.
    ``placement`` also completes the names of providers, traits and resource classes.
  - |
    ``osc_placement.http.SessionClient`` is there for programs that import it from osc-placement
    4.9.1, and ``plugin.make_client`` takes the same small objects as there.
  - |
    Placement before 14 refuses to rewrite a consumer that keeps a share on an over-full provider.
    ``allocation move`` and ``audit --fix`` warn of that, and the 409 explains it.
upgrade:
  - |
    ``resource provider inventory set --aggregate`` writes one provider at a time, as osc-placement
    4.9.1 does. Add ``--parallel 8`` for the former speed. ``inventory update`` stays parallel.
  - |
    If you saved the output of ``placement complete`` in a file, save it again to complete names.
fixes:
  - |
    The plugin no longer breaks osc-placement-tree, and no longer changes the garbage collector of
    the process that loads it. ``placement`` does not list other plugins' commands.
