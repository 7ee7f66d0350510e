"""What Nova is asked to place, and the limits of an answer about it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from osc_placement.model.attachments import Port
from osc_placement.model.numa.needs import Needs
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.records import Flavor, Image, Server, ServerGroup
from osc_placement.model.topology import Claim


@dataclass(frozen=True)
class Order:
    """A server to place: one that exists, or one that might be booted."""

    flavor: Flavor
    #: What is known of it. Its properties alone may be known, without its traits and format.
    image: Image | None = None
    #: Why the image that it has, or its boot volume, could not be read.
    image_fault: Words | None = None
    from_volume: bool = False
    zone: str | None = None
    project: str | None = None
    server: Server | None = None
    #: What the server holds now.
    held: Claim = field(default_factory=dict)
    #: Whether a rule that the cloud has data for counts as on, where no nova.conf says.
    may_guess: bool = True
    #: Properties that its image must have had, to judge by what it holds.
    implied: Mapping[str, str] = field(default_factory=dict)
    #: The server's groups. None if Nova does not show them.
    groups: Sequence[ServerGroup] | None = ()
    #: The ports that it has or would get, as far as they are known.
    ports: Sequence[Port] = ()
    #: Whether Neutron has listed the server's own ports.
    has_own_ports: bool = False
    #: The networks on which Nova would make a port for it: what the user called each, by its ID.
    networks: Mapping[str, str] = field(default_factory=dict)
    #: Why Nova refuses one of those.
    network_refusal: Words | None = None
    #: Why a port or a network that the user named could not be read.
    port_fault: Words | None = None
    #: Whether it must stay on its ports' segments, even where Nova does not ask for that.
    keeps_segments: bool = False
    #: In a resize, the flavor that the server has now.
    resized_from: Flavor | None = None
    #: Whether it is known to move by a live migration.
    moves_live: bool = False
    #: Where layouts are known, the scheduler adds these two: what it needs inside a host, and the
    #: cell of Nova's that it must stay in.
    needs: Needs | None = None
    nova_cell: int | None = None

    def group(self, policy: str) -> ServerGroup | None:
        return next((group for group in self.groups or () if group.policy == policy), None)

    @property
    def specs(self) -> Mapping[str, str]:
        return self.flavor.extra_specs or {}

    @property
    def properties(self) -> Mapping[str, str]:
        return {**(self.image.properties if self.image else {}), **self.implied}

    @property
    def has_boot_volume(self) -> bool:
        """Whether its ``image`` is what a volume says of one."""
        return self.image is not None and not self.image.id

    def holds(self, resource_class: str) -> bool:
        return any(resource_class in amounts for amounts in self.held.values())

    @property
    def hints(self) -> Mapping[str, tuple[str, ...]]:
        return (self.server and self.server.hints) or {}


class Routine(Phrase):
    """An assumption that nearly every answer makes. A drawing sums it up in a few words."""

    def __init__(self, sentence: str, *, in_short: str) -> None:
        super().__init__("{sentence}", sentence=sentence)
        self.in_short = in_short


@dataclass
class Caveats:
    """The limits of an answer, as whole sentences."""

    #: Settings that were guessed, and what REST never shows.
    assumed: list[Words] = field(default_factory=list)
    #: What this request is seen to ask for, and could not be judged.
    unjudged: list[Words] = field(default_factory=list)

    def without_repeats(self) -> "Caveats":
        return Caveats(list(dict.fromkeys(self.assumed)), list(dict.fromkeys(self.unjudged)))

    @classmethod
    def joined(cls, every: Iterable["Caveats"]) -> "Caveats":
        """Each sentence once."""
        assumed: dict[str, Words] = {}
        unjudged: dict[str, Words] = {}
        for caveats in every:
            assumed |= {str(sentence): sentence for sentence in caveats.assumed}
            unjudged |= {str(sentence): sentence for sentence in caveats.unjudged}
        return cls(list(assumed.values()), list(unjudged.values()))
