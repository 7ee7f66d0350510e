---
features:
  - |
    ``placement snapshot --context`` stores when it was taken and from which region, as
    ``taken_at`` and ``region``. ``report`` and ``metrics`` use that time, so a copy of an old
    snapshot no longer looks new. The report names the region.
upgrade:
  - |
    ``snapshot --context`` now writes format 3, and so does ``--save-snapshot`` where it has a
    context and knows the time or the region. Earlier releases refuse such a file. To open one
    there, remove ``taken_at`` and ``region``, and set ``format`` to 2. Plain snapshots and undo
    files are written as before, and formats 1 and 2 still open.
  - |
    Two snapshots with ``--context`` of an unchanged cloud now differ in the line ``taken_at``. A
    script that compares their bytes must skip that line.
