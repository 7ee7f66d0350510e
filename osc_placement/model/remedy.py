"""What an operator could do about a problem: advice, a command to run, or both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from osc_placement.api import Provider
from osc_placement.api.identifiers import as_uuid
from osc_placement.model.phrases import Words

# A word that neither a shell, an option parser nor a terminal makes anything of.
_PLAIN = re.compile(r"\w[\w.:@+-]*", re.ASCII)

#: Has Nova map each new host to its cell.
DISCOVER_HOSTS = ("nova-manage", "cell_v2", "discover_hosts")

#: What each option of a command line is given.
Options = Mapping[str, bool | str | Sequence[str] | None]


@dataclass(frozen=True, slots=True)
class Remedy:
    """Advice, and the command that follows it. The output addresses that to the right cloud."""

    advice: Words = ""
    #: Our own commands begin with "placement", whichever program will show them.
    argv: tuple[str, ...] = ()
    #: What the command must be given to read.
    stdin: str = ""
    #: Whether it only asks, and should ask under this run's nova.conf and what-ifs.
    is_question: bool = False
    #: Whether it needs this run's --nova-db.
    reads_layouts: bool = False


class Blank(str):
    """An argument that only the operator knows, written as a shell variable: ``$HOST``."""


def ours(command: str, *words: str | Provider, advice: Words = "") -> Remedy:
    """One of our own commands. ``words`` may be anyone's text."""
    return Remedy(advice, ("placement", *command.split(), *map(_argument, words)))


def openstack(command: str, *words: str, advice: Words = "") -> Remedy:
    """A command of another service's plugin."""
    return Remedy(advice, ("openstack", *command.split(), *words))


def with_value(option: str, value: str) -> list[str]:
    """The words for an option, whatever its value begins with."""
    return [f"{option}={value}"] if value.startswith("-") else [option, value]


def option_words(options: Options) -> list[str]:
    """Several texts repeat their option, and True gives a flag. What is not set is left out."""
    words = []
    for option, given in options.items():
        if not given:
            continue
        if isinstance(given, str):
            words += with_value(option, given)
        elif isinstance(given, Sequence):
            words += [word for value in given for word in with_value(option, value)]
        else:
            words.append(option)
    return words


def is_plain(word: str) -> bool:
    return _PLAIN.fullmatch(word) is not None


def _argument(word: str | Provider) -> str:
    if isinstance(word, str):
        return word
    # A name that looks like a UUID would be taken for another provider's.
    return word.name if is_plain(word.name) and not as_uuid(word.name) else word.uuid
