"""--execute, and the options that limit it."""

from typing import TYPE_CHECKING

from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import values
from osc_placement.model.phrases import refusal

if TYPE_CHECKING:
    from osc_placement.execution.timetable import Limits

_MAX_MIGRATIONS, _PER_HOST, _MOVE_TIMEOUT = 4, 1, 3600
_REASON = "placement drain"
_LONGEST_REASON = 255


def add_execute(parser: Parser) -> None:
    """The limits get their defaults later, so that a limit without --execute can be refused."""
    parser.add_argument(
        "--execute",
        action="store_true",
        help="Show the plan, ask, and then have Nova make the moves.",
    )
    for option, metavar, text, default in (
        ("--max-migrations", "<count>", "how many moves may be under way at once", _MAX_MIGRATIONS),
        ("--per-host", "<count>", "how many of those may leave or enter one host", _PER_HOST),
        (
            "--move-timeout",
            "<seconds>",
            "a move that takes longer counts as a failure, and is left alone",
            _MOVE_TIMEOUT,
        ),
    ):
        help_text = f"With --execute: {text} (default: {default})."
        parser.add_argument(option, metavar=metavar, type=values.count, help=help_text)
    parser.add_argument(
        "--keep-going",
        action="store_true",
        help="With --execute: after a failure, go on with the other servers.",
    )


def add_reason(parser: Parser) -> None:
    parser.add_argument(
        "--reason",
        metavar="<text>",
        help=f"With --execute: the reason for disabling the hosts (default: '{_REASON}').",
    )


def check_execute(command: Command, args: Args) -> None:
    """The usage errors, which come before any request."""
    if args.execute:
        _refuse_another_cloud(command, args)
        return
    for name in ("yes", "max_migrations", "per_host", "move_timeout", "keep_going", "reason"):
        if getattr(args, name, None) not in (None, False):
            command.usage_error(f"--{name.replace('_', '-')} needs --execute")


def _refuse_another_cloud(command: Command, args: Args) -> None:
    from osc_placement.scheduler.filters.enabled import overruled

    given = {
        "--snapshot": args.snapshot is not None,
        "--context": args.context_file is not None,
        "--placement-only": args.placement_only,
        "--add-like": args.add_like,
        "--suppose": args.suppose,
        "--save-snapshot": args.save_snapshot is not None,
        **{f"--ignore-filter {name}": True for name in overruled(args.ignore_filter)},
    }
    for option, is_given in given.items():
        if is_given:
            command.usage_error(f"--execute works on the cloud as it is, and excludes {option}")


def parse_limits(args: Args) -> "Limits":
    from osc_placement.execution.timetable import Limits

    return Limits(
        max_migrations=args.max_migrations or _MAX_MIGRATIONS,
        per_host=args.per_host or _PER_HOST,
        move_timeout=args.move_timeout or _MOVE_TIMEOUT,
        keep_going=args.keep_going,
    )


def parse_reason(args: Args) -> str:
    reason = values.not_empty("--reason", args.reason) or _REASON
    if len(reason) > _LONGEST_REASON:
        shown = f"{reason[:20]}..."
        raise refusal("--reason", shown, f"Nova takes at most {_LONGEST_REASON} characters")
    return reason
