"""Where a host lacks only room that other hosts have, its remedy is the rebalance to run."""

from collections.abc import Sequence
from dataclasses import replace

from osc_placement.api import Request, RequestGroup
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.failures import if_available
from osc_placement.model.phrases import Phrase
from osc_placement.model.remedy import Options, Remedy, option_words, ours
from osc_placement.questions.reasons import Reason
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.source import Source

_ADVICE = "Free {amount:need}. 'placement audit' finds leaks. To look for moves that make room"


class MovesAdvisor:
    """It goes by sums alone. Only the rebalance itself can tell whether there are such moves."""

    def __init__(self, source: Source, request: Request, nova: Scheduling | None) -> None:
        self._source, self._request, self._nova = source, request, nova

    def advised(self, root: str, reasons: Sequence[Reason]) -> tuple[Reason, ...]:
        """The same reasons of one host, with that remedy where moves may mend them all."""
        may_help = all(self._others_have_room(root, reason) for reason in reasons)
        if not (reasons and may_help and (words := self._goal())):
            return tuple(reasons)
        argv = ours("rebalance", *words).argv
        return tuple(
            replace(reason, remedy=Remedy(_advice_for(reason), argv, is_question=True))
            for reason in reasons
        )

    def _others_have_room(self, root: str, reason: Reason) -> bool:
        source, topology = self._source, self._source.topology
        if (lack := reason.lack) is None or lack.provider in topology.pools:
            return False
        left, disabled = lack.amount, source.having(DISABLED_TRAIT)
        if root in disabled:
            return False
        able = source.taking(lack.resource_class, 1) - topology.pools
        # Those whose usage is known come first, so that few others are read.
        for uuid in sorted(able, key=lambda uuid: (uuid not in source.known_usage, uuid)):
            if (host := topology.root_of(uuid)) != root and host not in disabled:
                usage = source.usages(uuid).get(lack.resource_class)
                left -= usage.free if usage else 0
            if left <= 0:
                return True
        return False

    def _goal(self) -> list[str] | None:
        """The options that ask for room for this request. None if rebalance has none for it."""
        if self._nova is None:
            return _goal_of_amounts(self._request)
        order, context = self._nova.order, self._source.context
        # A rebalance takes neither ports nor a boot volume.
        has_ports = order.networks or any(port.has_request for port in order.ports)
        has_volume = order.has_boot_volume and order.properties
        if self._nova.has_additions or has_ports or has_volume:
            return None
        flavors = if_available(lambda: context.flavors) or ()
        # A server keeps its flavor, though that may have been deleted or replaced since.
        if (flavor := order.flavor).id is None and flavor.name not in {f.name for f in flavors}:
            return None
        is_clear = "=" not in flavor.name and sum(f.name == flavor.name for f in flavors) == 1
        own_host = self._nova.left_out
        given: Options = {
            "--room-for": flavor.name if is_clear else flavor.id or flavor.name,
            "--image": order.image.id if order.image and not order.server else None,
            "--project": None if order.server else order.project,
            "--zone": order.zone,
            "--exclude": self._source.topology.name_of(own_host) if own_host else None,
            "--boot-from-volume": order.from_volume,
        }
        return option_words(given)


def _goal_of_amounts(request: Request) -> list[str] | None:
    group = request.groups.get(UNNUMBERED)
    if group is None or len(request.groups) > 1 or request.root_required:
        return None
    if group != RequestGroup(group.resources) or set(request.root_forbidden) - {DISABLED_TRAIT}:
        return None
    return ["--room-for", ",".join(f"{name}={n}" for name, n in group.resources.items())]


def _advice_for(reason: Reason) -> Phrase:
    assert reason.lack
    return Phrase(_ADVICE, amount=reason.lack.amount, name=reason.lack.resource_class)
