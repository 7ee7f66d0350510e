"""Capacity, fit and explain. Everything here only reads."""
