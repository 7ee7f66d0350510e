"""Replays recorded invocations against the sandbox; docs/replay.md is the manual."""
