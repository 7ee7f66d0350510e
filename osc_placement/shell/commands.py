"""The program's commands: the entry points that ``openstack`` loads, each imported on use."""

import itertools
from importlib import metadata

from cliff import command, commandmanager

PROGRAM = "placement"
_GROUP = "openstack.placement.v1"
_MOST_SUGGESTIONS = 5


class Commands(commandmanager.CommandManager):
    """Finds a command by the words that were typed."""

    def __init__(self) -> None:
        super().__init__("")
        # Where cliff looks for a command's hooks. It would load the group if it had it sooner.
        self.namespace = "openstack.cli"
        self._shortened: list[str] = []
        # Other plugins share the group, and their commands need openstack's own clients.
        for entry in metadata.distribution("osc-placement").entry_points.select(group=_GROUP):
            whole = entry.name.replace("_", " ")
            name = whole.removeprefix(f"{PROGRAM} ")
            self.commands[name] = entry
            if name != whole:
                self._shortened.append(name)

    def find_command(self, argv: list[str]) -> tuple[type[command.Command], str, list[str]]:
        """As in ``openstack``, a word may be cut short where that leaves one command."""
        second = argv[1] if len(argv) > 1 and argv[0] == PROGRAM else ""
        if second and any(name.startswith(second) for name in self._shortened):
            argv = argv[1:]
        return super().find_command(argv)

    def starting_with(self, words: list[str]) -> list[str]:
        start = " ".join(_name_in(words))
        return sorted(name for name in self.commands if start and name.startswith(start))

    def next_words(self, words: list[str]) -> list[str]:
        """The words that may follow the start of a command's name."""
        typed = _name_in(words)
        names = (name.split() for name in self.commands)
        return sorted({name[len(typed)] for name in names if name[:-1][: len(typed)] == typed})

    def closest_to(self, words: list[str]) -> list[str]:
        """The commands that ``words``, which may run on into arguments, were likely meant as."""
        words = _name_in(words)
        if not words:
            return []
        scores = {name: _likeness(words, name.split()) for name in sorted(self.commands)}
        least = max(0.6, max(scores.values()) - 0.05)
        close = [name for name in scores if scores[name] >= least]
        return sorted(close, key=lambda name: -scores[name])[:_MOST_SUGGESTIONS]


def _name_in(words: list[str]) -> list[str]:
    name = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    return name[1:] if name[:1] == [PROGRAM] else name


def _likeness(typed: list[str], name: list[str]) -> float:
    """From 0 to 1. Leading words may be missing, as in 'provider list', at a small price."""
    import difflib

    def without(skipped: int) -> float:
        rest = name[skipped:]
        texts = " ".join(typed[: len(rest)]).lower(), " ".join(rest)
        # One word that matches says less than three that nearly do.
        unexplained = max(0, len(typed) - len(rest))
        return difflib.SequenceMatcher(None, *texts).ratio() - 0.03 * skipped - 0.08 * unexplained

    return max(without(skipped) for skipped in range(max(1, len(name) - 1)))
