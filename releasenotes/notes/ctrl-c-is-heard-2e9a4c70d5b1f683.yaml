---
fixes:
  - |
    On a busy machine, a Ctrl-C just as a batch of writes began could go unheard until the batch had
    ended. It now stops the writes that have not started.
