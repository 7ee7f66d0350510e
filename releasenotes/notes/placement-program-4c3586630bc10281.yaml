---
features:
  - |
    The new ``placement`` program runs the same commands as ``openstack``, with
    the same credentials and output, and starts several times sooner. It has
    help by topic, bash completion, and suggestions for a mistyped command.
  - |
    With ``PLACEMENT_TOKEN_CACHE=1``, ``placement`` keeps its Keystone token in
    a private file, so that a script logs in once.
