---
features:
  - |
    ``placement audit`` finds leaked allocations, the remains of evacuations, dead hosts, and
    drift between Placement, Nova and Ironic, over REST alone. Each finding has its evidence and
    a remedy to paste, and the exit code suits cron.
  - |
    ``placement audit --fix`` removes leaked allocations, stale shares and the stale providers
    that you name. It checks each one again just before its write, and first saves a file from
    which ``placement apply --allocations`` puts them back.
