"""Proves compatibility with the reference's own tests; docs/replay.md is the manual."""
