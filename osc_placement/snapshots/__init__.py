"""The snapshot format, and the way from a service to a file and back."""

#: What is written wherever it will do, so that every release can read it.
PLAIN_FORMAT = 1
#: It adds ``only_if`` and ``delete``, and is the newest that can be read.
GUARDS_FORMAT = 2
