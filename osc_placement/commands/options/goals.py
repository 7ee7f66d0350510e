"""The goals of a rebalance, as options."""

import argparse
from typing import TYPE_CHECKING

from osc_placement.commands.base import Args, Parser
from osc_placement.commands.options import nova_options, values, what_ifs

if TYPE_CHECKING:
    from osc_placement.asking.rebalancing import HowMany, RebalanceOptions


def add_goals(parser: Parser) -> None:
    parser.add_argument(
        "--room-for",
        metavar="<flavor>|<resource_class>=<value>,...",
        help="Goal: room for a server of this flavor, or of these amounts.",
    )
    parser.add_argument(
        "--count",
        metavar="<count>|max",
        type=_how_many,
        help="With --room-for: how many must then fit, with those that fit now (default: 1).",
    )
    nova_options.add_boot_details(parser, "--room-for")
    parser.add_argument(
        "--below",
        metavar="<percent>",
        type=values.percentage,
        help="Goal: no running host has more than this share of its capacity in use.",
    )
    parser.add_argument(
        "--resource-class",
        metavar="<resource_class>",
        action="append",
        default=[],
        help="With --below: the class to go by; repeat for several (default: CPUs and memory).",
    )
    parser.add_argument(
        "--empty",
        metavar="<count>|max",
        type=_how_many,
        help="Goal: this many enabled hosts hold nothing. It names them, and disables none.",
    )
    parser.add_argument(
        "--groups",
        dest="whole_groups",
        action="store_true",
        help="Goal: no affinity or anti-affinity group is broken.",
    )
    parser.add_argument(
        "--max-moves", metavar="<count>", type=values.count, help="Make at most so many moves."
    )
    parser.add_argument(
        "--leave",
        metavar="<glob>",
        action="append",
        default=[],
        help="Never move a server whose name or project matches, or whose ID; repeat for either.",
    )


def parse(args: Args) -> "RebalanceOptions":
    from osc_placement.asking.rebalancing import RebalanceOptions

    room_for = values.not_empty("--room-for", args.room_for)
    is_amounts = room_for is not None and "=" in room_for
    return RebalanceOptions(
        room_for=values.size("--room-for", args.room_for) if is_amounts else room_for,
        count=args.count,
        boot=nova_options.boot_options(args),
        below=args.below,
        classes=[values.upper_case("--resource-class", name) for name in args.resource_class],
        empty=args.empty,
        groups=args.whole_groups,
        max_moves=args.max_moves,
        leave=args.leave,
        allow_cold=args.allow_cold,
        placement_only=args.placement_only,
        what_ifs=what_ifs.parse(args),
    )


def _how_many(text: str) -> "HowMany":
    try:
        return "max" if text == "max" else values.count(text)
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(f"{error}, or 'max'") from None
