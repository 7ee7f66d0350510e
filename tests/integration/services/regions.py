"""Two regions in one Keystone, each with a Nova that has a host compute1."""

import contextlib

from tests.integration.services.ironic import Ironic
from tests.integration.services.keystone import Keystone
from tests.integration.services.nova import Nova


@contextlib.contextmanager
def two_regions():
    """Yields Keystone, RegionOne's Nova, RegionTwo's Nova, and an Ironic that both regions list.

    RegionTwo's Nova starts first, so the catalog's first Nova is not its first Placement's.
    """
    with (
        Keystone(separate_regions=True) as keystone,
        Nova(["compute1"], keystone=keystone, region="RegionTwo") as far,
        Nova(["compute1"], keystone=keystone, region="RegionOne") as near,
        Ironic(keystone=keystone) as ironic,
    ):
        yield keystone, near, far, ironic
