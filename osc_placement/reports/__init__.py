"""Sums over a whole cloud: by host, zone and aggregate, by flavor, and by project."""
