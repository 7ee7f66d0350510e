"""Words a remedy's command as a line to paste, which reaches the same cloud as this run did."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from osc_placement.model.remedy import Blank, Remedy
from osc_placement.services import endpoints

CLOUD_FLAG, REGION_FLAG = "--os-cloud", "--os-region-name"

# openstack has these as they are. Our other commands begin with "placement" there.
_NOUNS = ("allocation", "resource", "trait")
# The service that each of openstack's other commands goes to, by its first word.
_PEERS = {
    "aggregate": "compute",
    "compute": "compute",
    "server": "compute",
    "baremetal": "baremetal",
}


@dataclass(frozen=True)
class Pasting:
    """How this run reached its cloud. A line never carries a credential."""

    #: The program that runs our own commands: placement or openstack.
    program: str = "placement"
    #: The flags that chose the cloud, with their values.
    flags: Mapping[str, str] = field(default_factory=dict)
    #: None for a run that has not logged in.
    login: endpoints.Login | None = None
    #: The options that gave this run its nova.conf and its what-ifs.
    suppositions: Sequence[str] = ()
    #: The options that named Nova's databases.
    databases: Sequence[str] = ()

    def line(self, remedy: Remedy) -> str:
        if not remedy.argv:
            return ""
        program, *words = remedy.argv
        words += self.suppositions if remedy.is_question else ()
        words += self.databases if remedy.reads_layouts else ()
        # A line that names a cloud of its own keeps it.
        is_addressed = program not in ("placement", "openstack") or words[0] == CLOUD_FLAG
        flags = [] if is_addressed else self.flags_for(_PEERS.get(words[0]))
        if program == "placement" and self.program != "placement":
            program = self.program
            words = _in_openstack(words)
        line = " ".join(map(_quoted, (program, *flags, *words)))
        return f"echo {shlex.quote(remedy.stdin)} | {line}" if remedy.stdin else line

    def flags_for(self, peer: str | None) -> list[str]:
        """``peer`` is the type of the other service that a line goes to, if it goes to one."""
        return [word for pair in self.fixed_for(peer).flags.items() for word in pair]

    def fixed_for(self, peer: str | None) -> "Pasting":
        """One for lines to that service alone. It needs no login, which may expire."""
        flags = dict(self.flags)
        # Left to itself, openstack takes the catalog's first, which may be another region's.
        if peer and self.login and (region := endpoints.region_to_name(self.login, peer)):
            flags[REGION_FLAG] = region
        return replace(self, flags=flags, login=None)


def _in_openstack(words: list[str]) -> list[str]:
    return words if words[0] in _NOUNS else ["placement", *words]


def _quoted(word: str) -> str:
    return f'"{word}"' if isinstance(word, Blank) else shlex.quote(word)
