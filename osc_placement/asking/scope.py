"""Which part of a supposed cloud a report counts: the selected hosts, less the excluded ones."""

from osc_placement.api import InvalidInput
from osc_placement.asking.hosts import selected_roots
from osc_placement.asking.what_ifs import Supposition, WhatIfs, with_their_copies, without
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source


class Scope:
    """A selection and what-ifs, whose names have been found in one cloud."""

    def __init__(self, source: Source, selection: Selection, what_ifs: WhatIfs) -> None:
        self.selection = selection
        #: The real roots that are selected. None stands for all.
        self.selected = None if selection.is_everything else set(selected_roots(source, selection))
        if self.selected == set():
            raise InvalidInput("No resource provider matches the selection.")
        self.supposition = Supposition(source, what_ifs)
        if self.selected:
            self.supposition.insist_on_any_of(self.selected)

    @property
    def is_everything(self) -> bool:
        return self.selected is None and not self.supposition.excluded

    def has(self, root: str) -> bool:
        """Whether a real host or pool counts."""
        is_selected = self.selected is None or root in self.selected
        return is_selected and root not in self.supposition.excluded

    def counted_part(self, whole: MemorySource) -> MemorySource:
        """The hosts that count, with their supposed copies and the pools that they draw on."""
        if self.selected is None:
            return without(whole, self.supposition.excluded)
        topology = whole.topology
        roots = with_their_copies(whole.cloud, self.selected) - self.supposition.excluded
        reached = {uuid for root in roots & topology.trees.keys() for uuid in whole.reach(root)}
        return without(whole, topology.trees.keys() - set(map(topology.root_of, reached)))
