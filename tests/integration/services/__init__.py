"""Launchers for real services. See docs/integration-tests.md."""
