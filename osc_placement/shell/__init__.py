"""The ``placement`` program. Importing this costs nothing: ``main`` tunes the imports."""

import gc
import os
import sys
from collections.abc import Sequence

_EXIT_INTERRUPTED = 130
_EXIT_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _EXIT_PIPE_CLOSED
    except OSError as error:
        _discard_output()
        print(f"Cannot write the output: {error.strerror}.", file=sys.stderr)
        return 1


def _run(argv: list[str]) -> int:
    # Imports and replies make many objects and little garbage; the default is 700.
    gc.set_threshold(200_000)
    from osc_placement.imports import postpone

    # keystoneauth wants it only to encode IP addresses, which Placement has none of.
    postpone("netaddr")
    from osc_placement.shell.app import Program

    try:
        return Program().run(argv)
    finally:
        # Spares the collections that the interpreter runs as it exits.
        gc.freeze()


def _discard_output() -> None:
    """Or the interpreter would try to flush it once more, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
