"""How many more of an order its project's quota allows: Nova's own, or unified limits."""

from collections import Counter
from collections.abc import Mapping

from osc_placement.model.failures import ServiceFailed, if_available
from osc_placement.model.phrases import Phrase
from osc_placement.model.quotas import Limit, Quota, quota_for
from osc_placement.scheduler import devices, ports
from osc_placement.scheduler.flavor_request import translate
from osc_placement.scheduler.order import Caveats, Order, Routine
from osc_placement.scheduler.release import Release
from osc_placement.services.live_context import LiveContext
from osc_placement.sources.live import LiveSource
from osc_placement.sources.source import Source

# Under unified limits Nova shows these three, by the names that they have in its own quotas.
_UNIFIED_NAMES = {"instances": "servers", "cores": "class:VCPU", "ram": "class:MEMORY_MB"}
# From these releases on, a resource may go without a limit, and ports and PCI devices count.
_MISSING_LIMITS_SINCE, _DEVICES_COUNT_SINCE = 31, 34
_UNLIMITED = -1


def read_quota(source: Source, order: Order, caveats: Caveats, *, decides: bool) -> Quota | None:
    """None if the quota is unlimited or unread.

    With ``decides``, the verdict depends on the quota, so a service that fails is an error.
    """
    if order.project is None:
        return None
    context = source.context
    if not (isinstance(source, LiveSource) and isinstance(context, LiveContext)):
        why = "a snapshot has no quotas"
    else:
        try:
            if novas := context.novas_limits(order.project):
                return _QuotaReader(source, context, order, caveats).quota(novas)
            why = context.why_unread("quotas")
        except ServiceFailed as failure:
            if decides:
                raise
            why = str(failure).rstrip(".")
    if decides or order.server is None:
        sentence = f"The project's quota allows it. That was not read: {why}."
        caveats.assumed.append(Routine(sentence, in_short="enough quota"))
    return None


class _QuotaReader:
    """For one order, which has a project."""

    def __init__(
        self, source: LiveSource, context: LiveContext, order: Order, caveats: Caveats
    ) -> None:
        assert order.project
        self._source, self._context, self._order, self._caveats = source, context, order, caveats
        self._project, self._settings = order.project, source.settings
        self._release = Release.of(context.nova_version)

    def quota(self, novas: Mapping[str, Limit]) -> Quota | None:
        """``novas`` are the limits that Nova shows, whichever kind it enforces."""
        if self._settings.quotas.are_unified:
            return self._unified(novas, self._context.unified_limits(self._project))
        if not self._settings.are_given:
            stored = if_available(lambda: self._context.unified_limits(self._project))
            if stored and _are_shown(stored, novas):
                text = "Unified limits count as on, since Nova shows the limits that Keystone has."
                self._caveats.assumed.append(text)
                return self._unified(novas, stored)
        return self._novas_own(novas)

    def _novas_own(self, limits: Mapping[str, Limit]) -> Quota | None:
        new, old, server = self._order.flavor, self._order.resized_from, self._order.server
        if old is None:
            return quota_for({"instances": 1, "cores": new.vcpus, "ram": new.ram_mb}, limits)
        # A resize is charged only with what it adds, and also to the server's user.
        growth = {"cores": max(0, new.vcpus - old.vcpus), "ram": max(0, new.ram_mb - old.ram_mb)}
        if not any(growth.values()):
            return None
        user = server.user_id if server else None
        of_user = self._context.novas_limits(self._project, user) if user else None
        found = [quota for some in (limits, of_user or {}) if (quota := quota_for(growth, some))]
        return min(found, key=lambda quota: quota.allows, default=None)

    def _unified(
        self, novas: Mapping[str, Limit], stored: Mapping[str, int] | None
    ) -> Quota | None:
        """``stored`` are Keystone's limits."""
        needs = self._unified_needs()
        shown = {_UNIFIED_NAMES[name]: limit for name, limit in novas.items()}
        if stored is None or not _are_shown(stored, novas):
            why = "Keystone shows other limits than Nova does"
            why = self._context.why_unread("limits") if stored is None else why
            text = "Of the unified limits, only those of servers, VCPU and MEMORY_MB above 0 were "
            self._caveats.unjudged.append(Phrase(text + "judged: {why}.", why=why))
            return quota_for(needs, {name: one for name, one in shown.items() if one.most})
        used = self._usage(needs) | {"servers": shown["servers"].used}
        limits = {
            name: Limit(stored.get(name, self._when_missing(name)), used.get(name, 0))
            for name in needs
        }
        return quota_for(needs, limits)

    def _unified_needs(self) -> dict[str, int]:
        """A resize is charged with a whole new server. Nova leaves the image out of both."""
        order = self._order
        request = translate(order.flavor, boot_from_volume=order.from_volume).request
        groups = [*request.groups.values()]
        if order.resized_from is None and self._release.has(_DEVICES_COUNT_SINCE) is not False:
            groups += devices.alias_groups(order, self._settings) or ()
            groups += ports.request_of(order.ports).groups.values()
        amounts = sum((Counter(group.resources) for group in groups), Counter[str]())
        return {"servers": 1} | {f"class:{name}": amount for name, amount in amounts.items()}

    def _usage(self, needs: Mapping[str, int]) -> dict[str, int]:
        used = Counter(self._source.api.usages.of_project(self._project))
        if self._settings.quotas.counts_pcpu_as_vcpu and "class:PCPU" not in needs:
            used["VCPU"] += used["PCPU"]
        return {f"class:{name}": amount for name, amount in used.items()}

    def _when_missing(self, name: str) -> int:
        """The limit of a resource for which Keystone has none."""
        rules = self._settings.quotas
        if self._release.has(_MISSING_LIMITS_SINCE) is False:
            return 0
        is_listed = name in rules.listed
        needs_a_limit = is_listed if rules.requires_listed else not is_listed
        return 0 if needs_a_limit else _UNLIMITED


def _are_shown(stored: Mapping[str, int], novas: Mapping[str, Limit]) -> bool:
    """Whether Nova goes by these. It shows 0 for a limit that Keystone lacks."""
    return all(stored.get(_UNIFIED_NAMES[name], 0) == limit.most for name, limit in novas.items())
