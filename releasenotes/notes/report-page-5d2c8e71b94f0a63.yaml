---
features:
  - |
    The page of ``placement report`` has one line for each zone, rows and warnings for shared
    pools, and every host, node and project in its tables. A filter box finds a host by its full
    name. It also counts how many of each flavor fit for a server that asks for no zone.
fixes:
  - |
    ``placement report`` and the drawn ``placement headroom --by`` give each zone's or aggregate's
    own limit. They used to give only the limit of the one with most room.
  - |
    The report opens with down hosts that have servers, and says when a whole zone is down. Its
    disk figures no longer add pools to the hosts' own disks, which hid a full pool.
  - |
    The report loses no number on a phone or on paper, repeats a table's headings on each printed
    page, sorts sizes by value, and shows control characters in names as text.
