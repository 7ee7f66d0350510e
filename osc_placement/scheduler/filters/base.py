"""What every filter does.

A filter has no state. It judges the host that it is handed, and reads all else from that host's
fleet. So the same filter serves the real cloud, a supposed one, and each step of a plan.
"""

import abc
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.remedy import Remedy
from osc_placement.scheduler.order import Caveats, Order


@dataclass(frozen=True, slots=True)
class Objection:
    """Why a filter refuses one host."""

    #: A fixed word, for programs.
    code: str
    detail: Phrase
    remedy: Remedy
    #: The UUIDs of the servers whose moves could lift the objection.
    lifted_by: frozenset[str] = frozenset()

    @property
    def is_lasting(self) -> bool:
        """Whether it holds wherever other servers move."""
        return not self.lifted_by


class Doubt(NamedTuple):
    """What a filter could not judge of one host, and why."""

    subject: str
    why: str


class HostFilter(abc.ABC):
    """One of Nova's filters."""

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def can_be_guessed(self) -> bool:
        """Whether some cloud could give ``evidence`` of it."""
        return type(self).evidence is not HostFilter.evidence

    @abc.abstractmethod
    def objection(self, order: Order, host: Host) -> Objection | None:
        """None if the host passes. The host always has a hypervisor."""

    def most_more(self, order: Order, host: Host) -> int | None:
        """How many such servers it lets onto a host that passes, at once. None for any number."""
        return None

    def doubt(self, order: Order, host: Host) -> Doubt | None:
        """For a host that passes only because its own data cannot be seen."""
        return None

    def remark_on_cap(self) -> Words:
        """A sentence for a count that ``most_more`` has lowered."""
        return f"{self.name} lets fewer servers onto some hosts than they have room for."

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        """Whether the data for this order can be seen. What cannot be seen goes in ``caveats``."""
        return True

    def evidence(self, order: Order, context: Context) -> Words | None:
        """A sign that the cloud has turned this filter on, for when no nova.conf says."""
        return None


def hosts_that_matter(order: Order, fleet: Fleet) -> list[Host]:
    """The hosts whose hidden data could change an answer about this order."""
    # Only a flavor with a custom class gets a bare-metal node.
    may_be_bare_metal = any(key.startswith("resources") and "CUSTOM_" in key for key in order.specs)
    hosts = []
    for uuid, found in (fleet.context.hypervisors or {}).items():
        if uuid in fleet.topology and found.up and (may_be_bare_metal or not found.bare_metal):
            hosts.append(fleet.host(uuid))
    return hosts


def note_hidden_data(what: Words, caveats: Caveats) -> None:
    text = "{what} was not judged: Nova does not show the data for it."
    caveats.unjudged.append(Phrase(text, what=what))
