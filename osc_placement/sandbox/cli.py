"""The ``placement-sandbox`` program."""

import argparse
import functools
import os
import re
import secrets
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType

from osc_placement import __version__
from osc_placement.imports import missing_package
from osc_placement.model.context import Records
from osc_placement.sandbox import SandboxError, child, environment, service
from osc_placement.sandbox.folder import open_folder

_DESCRIPTION = """\
Run the real Placement service on this machine's loopback address.

Alone, it prints shell lines that point a client at it and serves until it is stopped.
With a command after --, it runs that against the service and ends with its exit code.
"""
_MOST_HOSTS = 100_000
_EXAMPLE = """\
examples:
  placement-sandbox --demo -- openstack resource provider list
  placement-sandbox --demo-size 200 -- placement capacity --total
  placement-sandbox --load cloud.json -- sh my-script.sh
"""


class _Stopped(BaseException):
    """Raised when a signal ends the sandbox."""

    def __init__(self, number: int) -> None:
        self.number = number


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="placement-sandbox",
        usage="%(prog)s [options] [-- COMMAND ...]",
        description=_DESCRIPTION,
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument(
        "--data",
        metavar="DIR",
        type=_folder,
        help="keep the state in this folder (default: a temporary one that goes at exit)",
    )
    parser.add_argument(
        "--port", metavar="N", type=_port, default=0, help="listen here (default: any free port)"
    )
    parser.add_argument(
        "--token", metavar="T", type=_token, help="the one token that gets in (default: random)"
    )
    parser.add_argument(
        "--database",
        metavar="URL",
        help="a SQLAlchemy URL, such as mysql+pymysql://user:password@host/name (default: SQLite)",
    )
    content = parser.add_mutually_exclusive_group()
    content.add_argument("--demo", action="store_true", help="start with a small demo cloud")
    content.add_argument(
        "--demo-size",
        metavar="N",
        type=_hosts,
        help="start with a realistic, nearly full cloud of N hosts",
    )
    content.add_argument(
        "--load", metavar="FILE", help="start with the content of a snapshot, allocations included"
    )
    return parser


def _folder(text: str) -> Path:
    if not text or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is not a usable folder name")
    return Path(text)


def _port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port between 0 and 65535")
    return int(text)


def _hosts(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text) or not 1 <= int(text) <= _MOST_HOSTS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {_MOST_HOSTS}")
    return int(text)


def _token(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise argparse.ArgumentTypeError("a token is printable ASCII without spaces")
    return text


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    parser = build_parser()
    options = parser.parse_args(words[:split])
    command = words[split + 1 :]
    if split < len(words) and not command:
        parser.error("a command must follow --")
    for number in child.STOP_SIGNALS:
        # Under nohup the caller asked for a hang-up to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        return _run(options, command)
    except SandboxError as error:
        print(f"placement-sandbox: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"placement-sandbox: {missing_package(error)}", file=sys.stderr)
        return 1
    except _Stopped as stop:
        return 128 + stop.number


def _stop(number: int, _frame: FrameType | None) -> None:
    # A second signal must not cut the clean-up short.
    for other in child.STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise _Stopped(number)


def _seed(options: argparse.Namespace) -> Callable[[str, str], Records | None] | None:
    """What fills the service, given its endpoint and token. A bad file is refused here."""
    if not (options.demo or options.demo_size) and options.load is None:
        return None
    from osc_placement.sandbox import seeding

    if options.demo_size:
        return functools.partial(seeding.seed_fleet, options.demo_size)
    return seeding.seed_demo if options.demo else seeding.FileToLoad(options.load).seed


def _run(options: argparse.Namespace, command: Sequence[str]) -> int:
    service.require_extra()
    database = None if options.database is None else service.parse_database_url(options.database)
    token = options.token or secrets.token_hex(16)
    seed = _seed(options)
    with (
        service.listen(options.port) as listener,
        open_folder(options.data) as folder,
        service.serve(listener, folder, token, database),
    ):
        endpoint = f"http://{service.LOOPBACK}:{listener.getsockname()[1]}"
        if seed:
            from osc_placement.sandbox.seeding import keep_context

            keep_context(folder.context, seed(endpoint, token))
        variables = environment.client_variables(endpoint, token, folder, os.environ)
        if command:
            return child.run(command, environment.command_environment(variables, os.environ))
        try:
            print(environment.shell_lines(variables))
            print(f"# Placement is ready at {endpoint}. Ctrl-C stops it.", flush=True)
            while True:
                time.sleep(3600)
        except _Stopped:
            return 0
