"""The snapshot format, and the way from a service to a file and back."""

#: The newest ``format`` that can be read, and the one that is written.
FORMAT = 1
