"""Explain, fit and capacity. Each takes a Source and returns frozen values."""
