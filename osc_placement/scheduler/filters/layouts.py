"""The filters that look inside a host, and the step that keeps a server within Nova's cell."""

from dataclasses import replace

from osc_placement.model.host import Host
from osc_placement.model.numa.counting import most_servers
from osc_placement.model.numa.fitting import choose_cells
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.numa.needs import REQUIRE, Needs
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.remedy import Remedy, ours
from osc_placement.scheduler.filters import layout_reasons
from osc_placement.scheduler.filters.base import Doubt, HostFilter, Objection
from osc_placement.scheduler.order import Order

_NO_ROW = "no --nova-db has a row"
_NETWORKS = Doubt("the NUMA cells of networks", "Nova does not show which a server needs")
_STAYS_IN_ITS_CELL = Remedy("Nova moves a server only within its cell. Make room there.")
_NO_THREADS = Phrase("its cores have one thread each, and the image requires more")


class LayoutFilter(HostFilter):
    """Judges the order's needs by the host's layout. A host whose layout is not known passes."""

    #: What it judges, for a sentence.
    subject: str

    def part_of(self, needs: Needs) -> Needs:
        """Those of the needs that it looks at."""
        return needs

    def objection(self, order: Order, host: Host) -> Objection | None:
        assert order.needs
        layout, needs = host.known_layout, self.part_of(order.needs)
        if layout is None or choose_cells(layout, needs) is not None:
            return None
        return self._refusal(host, layout_reasons.why_not(layout, needs))

    def most_more(self, order: Order, host: Host) -> int | None:
        assert order.needs
        layout = host.known_layout
        return most_servers(layout, self.part_of(order.needs)) if layout else None

    def doubt(self, order: Order, host: Host) -> Doubt | None:
        if host.known_layout:
            return None
        fault = host.layout.fault if host.layout else None
        return Doubt(self.subject, fault or _NO_ROW)

    def _refusal(self, host: Host, detail: Phrase) -> Objection:
        provider = host.fleet.topology[host.uuid]
        remedy = ours("resource provider tree --numa", provider, advice="To see inside it")
        return Objection("layout", detail, replace(remedy, reads_layouts=True))


class NUMATopologyFilter(LayoutFilter):
    """The host must have a cell for each of the server's, with its devices within reach."""

    subject = "the NUMA layout"

    def objection(self, order: Order, host: Host) -> Objection | None:
        if (found := super().objection(order, host)) is not None:
            return found
        layout = host.known_layout
        # The flavor's "prefer" outranks this in the fit, but not in the filter.
        if layout and order.properties.get("hw_cpu_thread_policy") == REQUIRE:
            return None if _has_threads(layout) else self._refusal(host, _NO_THREADS)
        return None

    def doubt(self, order: Order, host: Host) -> Doubt | None:
        layout = host.known_layout
        if layout and any(cell.has_networks for cell in layout.cells):
            return _NETWORKS
        return super().doubt(order, host)

    def remark_on_cap(self) -> Words:
        return f"{self.name} counts by NUMA cell, so some hosts take fewer than they have room for."


class PciPassthroughFilter(LayoutFilter):
    """The host must have the devices free, on whichever cell."""

    subject = "the PCI devices"

    def part_of(self, needs: Needs) -> Needs:
        return Needs(devices=needs.devices)

    def remark_on_cap(self) -> Words:
        return f"{self.name} finds devices for fewer servers than some hosts have room for."


class SameCell(HostFilter):
    """No filter of Nova's: its scheduler is given only the hosts of the server's own cell."""

    @property
    def name(self) -> str:
        return "the server's Nova cell"

    def objection(self, order: Order, host: Host) -> Objection | None:
        # The database of the server's cell has a row for each host of that cell.
        if host.layout and host.layout.nova_cell == order.nova_cell:
            return None
        detail = Phrase("the database of the server's Nova cell does not have it")
        return Objection("nova_cell", detail, _STAYS_IN_ITS_CELL)


LAYOUT_FILTERS = (NUMATopologyFilter.__name__, PciPassthroughFilter.__name__)


def filters_of(needs: Needs | None) -> list[LayoutFilter]:
    """Those that have something to judge."""
    filters: list[LayoutFilter] = []
    if needs and needs.devices:
        filters.append(PciPassthroughFilter())
    if needs and needs.cells:
        filters.append(NUMATopologyFilter())
    return filters


def _has_threads(layout: Layout) -> bool:
    return any(cell.threads_per_core > 1 for cell in layout.cells)
