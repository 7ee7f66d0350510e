"""The routes /usages and /resource_providers/{uuid}/usages."""

from collections import Counter

from osc_placement.api.connection import Operations
from osc_placement.api.identifiers import path, provider_path
from osc_placement.api.inventories import GENERATION
from osc_placement.api.models import Versioned
from osc_placement.api.replies import amounts, field
from osc_placement.api.versions import Since


class Usages(Operations):
    """The operations that sum up allocations."""

    def of_provider(self, provider: str) -> Versioned[dict[str, int]]:
        return self._call(
            "GET",
            provider_path(provider, "usages"),
            lambda body: Versioned(amounts(body, "usages"), field(body, GENERATION, int)),
        )

    def of_project(
        self, project_id: str, *, user_id: str | None = None, consumer_type: str | None = None
    ) -> dict[str, int]:
        """Amounts by class, summed over consumer types. The untyped ones' type is "unknown"."""
        self._api.require(Since.PROJECT_USAGES)
        query = {"project_id": project_id}
        if user_id is not None:
            query["user_id"] = user_id
        if consumer_type is not None:
            self._api.require(Since.CONSUMER_TYPES)
            query["consumer_type"] = consumer_type
        return self._call("GET", path("usages"), self._totals, query=query)

    def _totals(self, body: object) -> dict[str, int]:
        if not self._api.supports(Since.CONSUMER_TYPES):
            return amounts(body, "usages")
        by_type = field(body, "usages", dict)
        totals: Counter[str] = Counter()
        for consumer_type in by_type:
            totals.update(amounts(by_type, consumer_type))
        del totals["consumer_count"]
        return dict(totals)
