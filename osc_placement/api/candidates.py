"""The route /allocation_candidates."""

from osc_placement.api.allocations import shares_by_provider
from osc_placement.api.connection import Operations
from osc_placement.api.identifiers import path
from osc_placement.api.models import Candidate, Candidates, ProviderSummary, Usage
from osc_placement.api.replies import WrongShape, amounts, field, optional, strings
from osc_placement.api.request import Request
from osc_placement.api.versions import Since


class AllocationCandidates(Operations):
    """The operation that asks where a request fits."""

    def list(self, request: Request, *, limit: int | None = None) -> Candidates:
        query = request.query()
        if limit is not None:
            self._api.require(Since.CANDIDATE_LIMIT)
            query.append(("limit", str(limit)))
        self._api.require(*request.needs())
        return self._call("GET", path("allocation_candidates"), self._decode, query=query)

    def _decode(self, body: object) -> Candidates:
        as_mapping = self._api.supports(Since.ALLOCATIONS_AS_MAPPING)
        has_traits = self._api.supports(Since.CANDIDATES_BY_TRAIT)
        candidates = [
            _candidate(item, as_mapping) for item in field(body, "allocation_requests", list)
        ]
        summaries = {
            uuid: _summary(item, has_traits)
            for uuid, item in field(body, "provider_summaries", dict).items()
        }
        if any(uuid not in summaries for found in candidates for uuid in found.allocations):
            raise WrongShape("a candidate's provider has no summary")
        return Candidates(candidates, summaries)


def _candidate(body: object, as_mapping: bool) -> Candidate:
    if as_mapping:
        allocations = shares_by_provider(field(body, "allocations", dict))
    else:
        allocations = {
            field(field(share, "resource_provider", dict), "uuid", str): amounts(share, "resources")
            for share in field(body, "allocations", list)
        }
    mappings = optional(body, "mappings", dict) or {}
    return Candidate(allocations, {group: strings(mappings, group) for group in mappings})


def _summary(body: object, has_traits: bool) -> ProviderSummary:
    return ProviderSummary(
        resources={
            name: Usage(field(usage, "capacity", int), field(usage, "used", int))
            for name, usage in field(body, "resources", dict).items()
        },
        traits=tuple(strings(body, "traits")) if has_traits else (),
        parent_uuid=optional(body, "parent_provider_uuid", str),
        root_uuid=optional(body, "root_provider_uuid", str),
    )
