"""Turns the names that were typed into UUIDs. A UUID costs no request."""

import functools
from collections.abc import Callable

from osc_placement.api import Client, InvalidInput, Provider
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.providers import as_unknown
from osc_placement.asking import contexts
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.model import lookup
from osc_placement.model.failures import if_available
from osc_placement.model.topology import Topology


def add_context(parser: Parser) -> None:
    parser.add_argument(
        "--context",
        dest="context_file",
        metavar="<file>",
        help="Take Nova's side from this file of 'placement snapshot --context' "
        f"(default: ${contexts.VARIABLE}).",
    )


def aggregates(command: Command) -> Callable[[str], str]:
    """From an aggregate's name or UUID to its UUID."""
    return lambda text: text if as_uuid(text) else lookup.aggregate_uuid(command.context, text)


def provider_in(command: Command, topology: Topology, text: str) -> Provider:
    """A command that only reads also takes a host's short name, and a node's name in Ironic."""
    found = lookup.find_provider(topology, command.context, text)
    if not (command.only_reads or as_uuid(text) or text == found.name):
        raise InvalidInput(f"To change {text!r}, give its provider's full name: {found.name}.")
    return found


def provider_uuid(command: Command, api: Client, text: str) -> str:
    """For a classic command. An unknown name is returned, for the service to refuse."""
    if as_uuid(text) or not text:
        return api.providers.resolve(text)
    if found := api.providers.named(text):
        return found.uuid
    topology = Topology(api.providers.list())
    if lookup.provider_by_other_name(topology, command.context, text):
        return provider_in(command, topology, text).uuid
    return as_unknown(text)


def providers(command: Command, api: Client) -> Callable[[str], str]:
    return functools.cache(functools.partial(provider_uuid, command, api))


def project(command: Command, text: str, is_in_use: Callable[[str], object]) -> str:
    """Placement takes any text for a project's ID, so one that is in use there needs no name."""
    if lookup.is_project_id(text):
        return text
    try:
        return if_available(lambda: lookup.project_id(command.context, text)) or text
    except InvalidInput:
        if is_in_use(text):
            return text
        raise


def warn_of_repeats(command: Command, args: Args) -> None:
    repeats = [("--in-tree", words.in_tree) for words in (args.groups or {}).values()]
    for option, given in [("--flavor", getattr(args, "flavors", [])), *repeats]:
        if len(set(given)) > 1:
            command.warn_all([f"only the last {option} counts, which is {given[-1]!r}"])
