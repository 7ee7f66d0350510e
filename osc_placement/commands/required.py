"""Options that are required only at some versions, or only without another option."""

import argparse
from collections.abc import Iterable

from osc_placement.commands.base import Args, Command, Parser


class DeferRequired(argparse.Action):
    """The action of a positional that, once given, leaves required options to ``demand``.

    The version in use is not known while parsing. The options are declared as they will most
    likely be needed, so that help and the message for a bare command name them.
    """

    def __call__(
        self, parser: Parser, namespace: Args, values: object, option_string: str | None = None
    ) -> None:
        setattr(namespace, self.dest, values)
        for action in parser._actions:
            if action.option_strings:
                action.required = False


def demand(command: Command, args: Args, options: Iterable[str]) -> None:
    """Fail as argparse would have, had ``options`` been declared required."""
    missing = [name for name in options if getattr(args, name[2:].replace("-", "_")) is None]
    if missing:
        command.usage_error(f"the following arguments are required: {', '.join(missing)}")
