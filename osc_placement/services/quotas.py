"""Reads a project's limits: Nova's own quotas, and the unified limits in Keystone."""

from typing import NamedTuple

from osc_placement.api import BadRequest, InvalidInput, NotFound
from osc_placement.api.identifiers import path
from osc_placement.api.replies import field, optional
from osc_placement.model.quotas import Limit
from osc_placement.services.keystone import Keystone
from osc_placement.services.nova import Nova


class _Entry(NamedTuple):
    """One of Keystone's limits."""

    name: str
    most: int
    region: str | None


def novas_limits(nova: Nova, project: str, user: str | None = None) -> dict[str, Limit]:
    """Those of instances, cores and ram. With ``user``, those of that user in the project."""

    def limits(body: object) -> dict[str, Limit]:
        quotas, found = field(body, "quota_set", dict), {}
        for name in ("instances", "cores", "ram"):
            quota = field(quotas, name, dict)
            found[name] = Limit(field(quota, "limit", int), field(quota, "in_use", int))
        return found

    query = {"user_id": user} if user else {}
    try:
        return nova.get(path("os-quota-sets", project, "detail"), limits, query=query)
    except (BadRequest, NotFound) as refusal:
        # Nova works, and says that Keystone has no such project.
        raise InvalidInput(str(refusal)) from refusal


def unified_limits(keystone: Keystone, project: str, region: str | None) -> dict[str, int]:
    """The project's own limit of each of Nova's resources, or else the registered default."""
    registered = _entries(keystone, "registered_limits", "default_limit", {})
    regions = {entry.region for entry in registered}
    if region is None and len(regions) > 1:
        raise InvalidInput("it has limits for several regions; --os-region-name chooses one")
    if region is None and regions:
        (region,) = regions
    if region not in regions:
        return {}
    own = _entries(keystone, "limits", "resource_limit", {"project_id": project})
    return {entry.name: entry.most for entry in (*registered, *own) if entry.region == region}


def _entries(keystone: Keystone, key: str, value_key: str, query: dict[str, str]) -> list[_Entry]:
    def entry(item: object) -> _Entry:
        name, most = field(item, "resource_name", str), field(item, value_key, int)
        return _Entry(name, most, optional(item, "region_id", str))

    # No other service has resources of such names.
    listed = keystone.pages(f"/{key}", key, entry, query=query)
    return [one for one in listed if one.name == "servers" or one.name.startswith("class:")]
