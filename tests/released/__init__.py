"""What each release wrote and offered, and the means to hold later code to it."""

from pathlib import Path

HERE = Path(__file__).parent


def releases():
    """The folders. One that lacks a file fails its test, rather than being passed over."""
    return sorted(path for path in HERE.iterdir() if path.is_dir() and path.name[0] not in "._")
