"""The options that turn the cache on and off."""

from osc_placement.commands.base import CACHE_VARIABLE, Parser


def add_cache(parser: Parser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--cache",
        action="store_const",
        const=True,
        help="Keep what is read of a whole cloud, and next time read only what has changed. "
        f"Whatever writes or prints a script still reads afresh (default: ${CACHE_VARIABLE}).",
    )
    either.add_argument(
        "--no-cache",
        dest="cache",
        action="store_const",
        const=False,
        help=f"Read afresh, whatever ${CACHE_VARIABLE} says.",
    )
