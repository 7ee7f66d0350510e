"""The positional that names one provider."""

from collections.abc import Callable
from typing import Any, TypeVar

from osc_placement.api import Client, NotFound
from osc_placement.api.identifiers import as_uuid
from osc_placement.commands.base import Parser

T = TypeVar("T")


def add_provider(parser: Parser, **options: Any) -> None:
    options.setdefault("help", "Name or UUID of the resource provider.")
    parser.add_argument("uuid", metavar="<uuid>", **options)


def on_provider(
    api: Client, name_or_uuid: str, act: Callable[[str], T], *, deletes: bool = False
) -> T:
    """Call ``act`` with the provider's UUID.

    A name may look like a UUID. It is tried as a name only once no provider has that UUID,
    and never for a deletion: running one twice must not reach a second provider.
    """
    uuid = api.providers.resolve(name_or_uuid)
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
