"""The working state while a flavor is turned into a request.

Each extra spec is marked as it is read. Those that are left over are the ones not judged.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from osc_placement.api.request import UNNUMBERED
from osc_placement.model.image_properties import is_true


class Rejected(Exception):
    """No server can be booted from the flavor. The text says why."""


class Specs:
    """Extra specs that remember which of them the request accounts for."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self._read: set[str] = set()

    def text(self, key: str) -> str:
        """To Nova, an empty value is the same as none."""
        self._read.add(key)
        return self.values.get(key, "")

    def flag(self, key: str) -> bool:
        return is_true(self.text(key))

    def choice(self, key: str, allowed: Collection[str]) -> str:
        value = self.text(key)
        if value and value not in allowed:
            raise Rejected(f"{key} is {value!r}, and must be one of {', '.join(allowed)}")
        return value

    def unread(self) -> set[str]:
        return self.values.keys() - self._read


@dataclass
class GroupDraft:
    """One group of the request so far."""

    #: A zero stays until the end, since it switches off the flavor's own size.
    resources: dict[str, int] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    forbidden: set[str] = field(default_factory=set)


@dataclass
class RequestDraft:
    """The request so far."""

    groups: defaultdict[str, GroupDraft] = field(default_factory=lambda: defaultdict(GroupDraft))
    group_policy: str | None = None
    root_required: set[str] = field(default_factory=set)
    ignored: dict[str, str] = field(default_factory=dict)
    image_needs: list[str] = field(default_factory=list)

    @property
    def main(self) -> GroupDraft:
        return self.groups[UNNUMBERED]

    def mentions(self, resource_class: str) -> bool:
        return any(resource_class in group.resources for group in self.groups.values())
