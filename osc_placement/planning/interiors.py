"""The layouts of hosts during a search. A server lands on the cells that Nova would pick."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from osc_placement.model.fleet import Fleet
from osc_placement.model.numa import usage
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.numa.needs import Footprint, Needs
from osc_placement.model.numa.usage import Arrival
from osc_placement.planning import cell_room
from osc_placement.questions.shapes import Cell

_MOST_REMEMBERED = 20_000


class _Remembered(NamedTuple):
    """The layout is kept, so that no other object gets its ``id``."""

    layout: Layout
    arrival: Arrival | None


class Interiors:
    """It stores only what has changed. Hosts whose layouts are not known take anything."""

    def __init__(self, layouts: Mapping[str, Layout], footprints: Mapping[str, Footprint]) -> None:
        self._first_layouts, self._first_footprints = layouts, footprints
        self._layouts: dict[str, Layout | None] = {}
        self._footprints: dict[str, Footprint | None] = {}
        #: Searches try the same servers on the same layouts again and again. Copies share this.
        self._arrivals: dict[tuple[int, Needs], _Remembered] = {}

    @classmethod
    def of(cls, fleet: Fleet) -> "Interiors":
        known = {host.uuid: layout for host in fleet.hosts if (layout := host.known_layout)}
        return cls(known, (fleet.context.footprints or {}) if known else {})

    def copy(self) -> "Interiors":
        other = Interiors(self._first_layouts, self._first_footprints)
        other._layouts, other._footprints = dict(self._layouts), dict(self._footprints)
        other._arrivals = self._arrivals
        return other

    def layout(self, root: str) -> Layout | None:
        return self._layouts.get(root) or self._first_layouts.get(root)

    def footprint(self, consumer: str) -> Footprint | None:
        uuid = consumer.lower()
        return self._footprints.get(uuid, self._first_footprints.get(uuid))

    def free(self) -> dict[Cell, int]:
        """Inside every host."""
        layouts = filter(None, map(self.layout, self._first_layouts))
        return {cell: n for layout in layouts for cell, n in cell_room.free_in(layout).items()}

    def held_by(self, consumer: str, root: str) -> dict[Cell, int]:
        layout, footprint = self.layout(root), self.footprint(consumer)
        return cell_room.held_in(layout, footprint) if layout and footprint else {}

    def needed_by(self, needs: Needs | None, root: str) -> dict[Cell, int] | None:
        """What such a server would need where Nova would put it now. None if it is refused."""
        if needs is None or (layout := self.layout(root)) is None:
            return {}
        arrival = self._arrival(layout, needs)
        return cell_room.needed_in(layout, needs, arrival.footprint) if arrival else None

    def takes(self, needs: Needs | None, root: str) -> bool:
        if needs is None or (layout := self.layout(root)) is None:
            return True
        return self._arrival(layout, needs) is not None

    def add(self, needs: Needs | None, root: str) -> Footprint | None:
        """A server that is refused changes nothing."""
        layout = self.layout(root) if needs else None
        if not (needs and layout and (arrival := self._arrival(layout, needs))):
            return None
        self._layouts[root] = arrival.layout
        return arrival.footprint

    def move(self, consumer: str, needs: Needs | None, origin: str, to: str) -> Callable[[], None]:
        """Returns what takes the move back."""
        old, layouts = self.footprint(consumer), {root: self.layout(root) for root in (origin, to)}
        if old and (layout := layouts[origin]):
            self._layouts[origin] = usage.leave(layout, old)
        self._footprints[consumer.lower()] = self.add(needs, to)

        def take_back() -> None:
            self._layouts.update(layouts)
            self._footprints[consumer.lower()] = old

        return take_back

    def _arrival(self, layout: Layout, needs: Needs) -> Arrival | None:
        key = id(layout), needs
        if key not in self._arrivals:
            if len(self._arrivals) >= _MOST_REMEMBERED:
                self._arrivals.clear()
            self._arrivals[key] = _Remembered(layout, usage.arrive(layout, needs))
        return self._arrivals[key].arrival
