"""The library's entry point."""

from osc_placement.api.allocations import Allocations
from osc_placement.api.candidates import AllocationCandidates
from osc_placement.api.connection import Connection
from osc_placement.api.inventories import Inventories
from osc_placement.api.memberships import ProviderAggregates, ProviderTraits
from osc_placement.api.names import ResourceClasses, Traits
from osc_placement.api.providers import Providers
from osc_placement.api.usages import Usages


class Client(Connection):
    """Every route of the Placement API, over a keystoneauth session. Threads may share one."""

    @property
    def providers(self) -> Providers:
        return Providers(self)

    @property
    def inventories(self) -> Inventories:
        return Inventories(self)

    @property
    def provider_traits(self) -> ProviderTraits:
        return ProviderTraits(self)

    @property
    def provider_aggregates(self) -> ProviderAggregates:
        return ProviderAggregates(self)

    @property
    def allocations(self) -> Allocations:
        return Allocations(self)

    @property
    def usages(self) -> Usages:
        return Usages(self)

    @property
    def candidates(self) -> AllocationCandidates:
        return AllocationCandidates(self)

    @property
    def traits(self) -> Traits:
        return Traits(self)

    @property
    def resource_classes(self) -> ResourceClasses:
        return ResourceClasses(self)
