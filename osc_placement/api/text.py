"""Makes text from users and services harmless on a terminal."""

import re

# Control characters, line separators, lone surrogates and the marks that reverse text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """``text`` on one line, with each unprintable character spelled out as in Python."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
