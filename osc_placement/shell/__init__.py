"""The ``placement`` program. Importing this costs nothing: ``main`` tunes the imports."""

import gc
import os
import sys
from collections.abc import Sequence

from osc_placement.imports import missing_package, postpone

#: The libraries import these at once, though a usual command never uses them.
RARELY_USED = (
    "netaddr",
    "charset_normalizer",
    "idna",
    "iso8601",
    "html",
    "subprocess",
    "logging.handlers",
)

_EXIT_INTERRUPTED = 130
_EXIT_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    # Python has None for a stream that the caller closed.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    try:
        try:
            return _run(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except ModuleNotFoundError as error:
        print(missing_package(error), file=sys.stderr)
        return 1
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
    postpone(*RARELY_USED)
    from osc_placement.shell.app import Program

    try:
        return Program().run(argv)
    finally:
        # Spares the collections that the interpreter runs as it exits.
        gc.freeze()


def _discard_output() -> None:
    """Or the interpreter would try to flush it once more, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
