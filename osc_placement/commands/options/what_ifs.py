"""The options that suppose another cloud."""

from typing import TYPE_CHECKING

from osc_placement.commands.base import Args, Parser
from osc_placement.commands.options import values
from osc_placement.model.phrases import refusal

if TYPE_CHECKING:
    from osc_placement.asking.what_ifs import SupposedValue, WhatIfs


def add_what_ifs(parser: Parser) -> None:
    for option, metavar, text in (
        (
            "--exclude",
            "<glob>",
            "Suppose that the hosts whose names match take nothing more. Sums leave them out.",
        ),
        ("--add-like", "<host>=<count>", "Suppose so many more empty hosts like this one."),
        (
            "--shared-disk",
            "<aggregate>|all",
            "Suppose that these hosts all report one and the same disk, as Nova does on Ceph, "
            "so that it counts once.",
        ),
        (
            "--suppose",
            "<resource_class>:<field>=<value>",
            "Suppose this value wherever the class is, such as VCPU:allocation_ratio=3.",
        ),
    ):
        parser.add_argument(
            option, metavar=metavar, action="append", default=[], help=f"{text} Repeatable."
        )


def parse(args: Args) -> "WhatIfs":
    from osc_placement.asking.what_ifs import WhatIfs

    return WhatIfs(
        exclude=args.exclude,
        add_like=list(map(_copies, args.add_like)),
        shared_disk=args.shared_disk,
        suppose=list(map(_value, args.suppose)),
    )


def _copies(given: str) -> tuple[str, int]:
    name, equals, count = given.rpartition("=")
    if not (name and equals):
        raise refusal("--add-like", given, "write it as <host>=<count>")
    return name, values.whole_number("--add-like", given, count)


def _value(given: str) -> "SupposedValue":
    from osc_placement.asking.what_ifs import SupposedValue

    target, _, text = given.partition("=")
    name, _, field = target.partition(":")
    if not (name and field and text):
        raise refusal("--suppose", given, "write it like VCPU:allocation_ratio=3")
    is_whole = field in values.INVENTORY_FIELDS and field != "allocation_ratio"
    parse_number = values.whole_number if is_whole else values.ratio
    name = values.upper_case("--suppose", given, name)
    return SupposedValue(name, field, parse_number("--suppose", given, text))
