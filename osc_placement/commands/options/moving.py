"""The options that the commands which plan moves have in common."""

from collections.abc import Mapping

from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import names, nova_options, selection, what_ifs

WITHOUT_NOVA = "There is no answer. {failure}. --placement-only judges by the claims alone."


def add_cloud_options(parser: Parser) -> None:
    """Those that say which hosts a plan is about, and of which cloud."""
    selection.add_selection(parser)
    parser.add_argument(
        "--placement-only",
        action="store_true",
        help="Judge by the claims alone, without Nova's servers, groups and filters.",
    )
    nova_options.add_filter_options(parser)
    what_ifs.add_what_ifs(parser)
    selection.add_snapshot(parser)
    names.add_context(parser)


def add_same_zone(parser: Parser) -> None:
    parser.add_argument(
        "--same-zone", action="store_true", help="Keep each server in the zone that it is in."
    )


def add_allow_cold(parser: Parser) -> None:
    parser.add_argument(
        "--allow-cold",
        action="store_true",
        help="Move a running server cold, which restarts it, if Nova cannot move it live.",
    )


def add_save_snapshot(parser: Parser) -> None:
    parser.add_argument(
        "--save-snapshot",
        metavar="<file>",
        help="Save the cloud as it would be after the moves, to ask with --snapshot.",
    )


def check_save_snapshot(command: Command, args: Args) -> None:
    if args.save_snapshot == selection.STANDARD_STREAM:
        command.usage_error("--save-snapshot needs a file, since the plan goes to stdout")
    if args.save_snapshot is not None:
        selection.check_destination(args, "--save-snapshot", args.save_snapshot)


def refuse_beside_placement_only(command: Command, args: Args, given: Mapping[str, bool]) -> None:
    for option, is_given in {"--same-zone": args.same_zone, **given}.items():
        if is_given and args.placement_only:
            command.usage_error(f"{option} needs Nova, which --placement-only leaves out")
