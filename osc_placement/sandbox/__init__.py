"""Launcher for the real Placement service. Not part of the public Python surface."""


class SandboxError(Exception):
    """The sandbox cannot start. The message is one line that names the cause."""
