"""A client for OpenStack Placement. The public Python surface is ``api`` and ``ask``."""

__version__ = "5.0.0"
