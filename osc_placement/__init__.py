"""A client for OpenStack Placement. The public Python surface is ``osc_placement.api``."""

__version__ = "5.0.0"
