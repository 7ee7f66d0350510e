---
features:
  - |
    ``resource provider trait add`` and ``remove``, ``aggregate add`` and ``remove``, and
    ``inventory update`` change many providers side by side, keep what other writers did
    meanwhile, and take ``--dry-run``. ``resource provider allocation list`` shows who holds what,
    and ``allocation move`` moves a consumer's share to another host.
  - |
    ``placement snapshot`` saves all that the service stores as JSON or YAML. ``placement diff``
    compares a file with the service or with another file, and ``placement apply`` makes the
    service agree with one. ``placement-sandbox --load`` runs a copy of a cloud, to rehearse on.
