"""The classic commands' positional arguments: one provider, and options that depend on them."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from osc_placement.api import NotFound
from osc_placement.api.identifiers import as_uuid
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import names

T = TypeVar("T")


def add_provider(parser: Parser, **options: Any) -> None:
    options.setdefault("help", "Name or UUID of the resource provider.")
    parser.add_argument("uuid", metavar="<uuid>", **options)


def on_provider(
    command: Command, name_or_uuid: str, act: Callable[[str], T], *, deletes: bool = False
) -> T:
    """Call ``act`` with the provider's UUID.

    A name may look like a UUID. It is tried as a name only once no provider has that UUID,
    and never for a deletion: running one twice must not reach a second provider.
    """
    api = command.connect()
    uuid = names.provider_uuid(command, api, name_or_uuid)
    try:
        return act(uuid)
    except NotFound as error:
        may_be_name = as_uuid(name_or_uuid) and "No resource provider with uuid" in error.message
        namesake = api.providers.named(name_or_uuid) if may_be_name else None
        if namesake is None:
            raise
        if deletes:
            error.message += f"; the provider with that name has the UUID {namesake.uuid}"
            raise
    return act(namesake.uuid)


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
