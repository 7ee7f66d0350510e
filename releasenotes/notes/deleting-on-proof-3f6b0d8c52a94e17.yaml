---
critical:
  - |
    ``placement audit --fix`` could remove live claims. If you have run it, check whether
    your cloud has any of these:

    * several regions with the same host names, and you named no region;
    * Zun, or another service that claims on Nova's hosts;
    * a second Nova on the same Placement, and you named one of its hosts or pasted a remedy;
    * Ironic nodes that your credentials do not list, and you named one;
    * a server whose ``host`` was changed by hand in Nova's database.

    If so, run ``placement audit`` in each region and with each Nova. A server that lost its
    claim shows as ``missing_allocation`` or ``host_drift``. Containers and bare-metal instances
    that Nova does not know do not show, so look for their UUIDs in your
    ``placement-undo-*.json`` files. ``placement apply --allocations FILE`` puts a file's claims
    back, true leaks included, which the next ``--fix`` removes again.
  - |
    The audit's remedy ``nova-manage placement heal_allocations --force`` dropped a server's
    shares on GPUs and moved its share of a pool to the host. If you pasted it for such a server,
    check it with ``resource provider allocation show``.
features:
  - |
    ``placement audit --fix`` deletes only on proof, and a finding says what is lacking. A remedy
    that deletes is an ``audit --fix`` line, with the same checks and undo file. See
    ``docs/deleting.md``, which also lists what the audit cannot know.
  - |
    The audit has the options ``--consumer`` and ``--baremetal-cloud``, and the new kinds
    ``unknown_consumer``, ``host_drift``, ``stuck_migration`` and ``widened_inventory``.
    ``allocation move --ask-nova`` moves a claim only to the host where Nova has its server.
  - |
    ``placement apply --merge`` and ``placement diff --merge`` set and add what a file states,
    and remove nothing. Use them for files that you write.
  - |
    ``--undo-file FILE`` on the bulk edits, ``allocation move`` and ``placement apply`` saves the
    way back. Applying that file reverts only what the command changed, and skips a value that
    has changed since.
upgrade:
  - |
    ``audit --fix`` skips more. A stale share on a host that Nova no longer has needs that host's
    name on the command line. A bare-metal node that Ironic does not list needs credentials that
    see every node: give them with ``--baremetal-cloud``.
  - |
    On a terminal, ``placement apply`` asks before it removes a class, a trait or an aggregate, or
    if the file looks wrong for the cloud; ``--yes`` skips that. Without a terminal it warns on
    stderr and goes on.
  - |
    ``resource provider inventory update`` skips a one-time-use device that is in use, where the
    edit would free it, unless you give ``--force``.
  - |
    Undo files that guard a provider's values have format 2, which earlier releases cannot read.
    Snapshots keep format 1.
fixes:
  - |
    Nova and Ironic come from the region of the Placement in use. ``placement_region_name``,
    ``placement_interface``, their counterparts for those two services, and ``%(project_id)s`` in
    an endpoint override are honoured.
  - |
    The audit reads all of Nova's servers while one is booting. One-time-use devices, nodes that
    were deployed without Nova, and what ``provider.yaml`` adds no longer give exit 3.
  - |
    ``allocation candidate explain`` sends each remedy to Nova, Ironic or nova.conf where they own
    the fact. It never offers to free a one-time-use device or a bare-metal node.
  - |
    An undo file never changes a provider that exists again. The record of a widened inventory
    stays while the outcome of its write is unknown.
  - |
    A proxy's 404 fails a command, where it made a provider vanish from a snapshot or a report.
    Parallel requests outlive a revoked token. A bulk edit stops once three writes in a row get
    no answer. Every command reaches a consumer that was stored in upper case.
