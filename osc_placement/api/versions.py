"""Microversions, and the one table of the features that each brought."""

import re
from typing import NamedTuple

from osc_placement.api.errors import InvalidInput


class Version(NamedTuple):
    """A microversion. ``Version(1, 9) < Version(1, 10)``."""

    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @classmethod
    def parse(cls, text: str) -> "Version":
        match = re.fullmatch(r"([0-9]{1,4})\.([0-9]{1,4})", text)
        if not match:
            raise InvalidInput(f"{text!r} is not a microversion.")
        return cls(int(match[1]), int(match[2]))

    def previous(self) -> "Version":
        return Version(self.major, self.minor - 1)


class Since:
    """The first microversion that has each feature."""

    ALWAYS = Version(1, 0)
    AGGREGATES = Version(1, 1)
    RESOURCE_CLASSES = Version(1, 2)
    PROVIDERS_BY_AGGREGATE = Version(1, 3)
    PROVIDERS_BY_RESOURCES = Version(1, 4)
    DELETE_ALL_INVENTORIES = Version(1, 5)
    TRAITS = Version(1, 6)
    ENSURE_RESOURCE_CLASS = Version(1, 7)
    CONSUMER_OWNER = Version(1, 8)
    PROJECT_USAGES = Version(1, 9)
    CANDIDATES = Version(1, 10)
    ALLOCATIONS_AS_MAPPING = Version(1, 12)
    CONSUMER_OWNER_IN_REPLY = Version(1, 12)
    SET_MANY_ALLOCATIONS = Version(1, 13)
    PROVIDER_TREES = Version(1, 14)
    LAST_MODIFIED = Version(1, 15)
    CANDIDATE_LIMIT = Version(1, 16)
    CANDIDATES_BY_TRAIT = Version(1, 17)
    PROVIDERS_BY_TRAIT = Version(1, 18)
    AGGREGATE_GENERATION = Version(1, 19)
    CREATE_RETURNS_PROVIDER = Version(1, 20)
    CANDIDATES_BY_AGGREGATE = Version(1, 21)
    FORBIDDEN_TRAITS = Version(1, 22)
    REPEATED_MEMBER_OF = Version(1, 24)
    NUMBERED_GROUPS = Version(1, 25)
    ZERO_CAPACITY = Version(1, 26)
    CONSUMER_GENERATION = Version(1, 28)
    NESTED_CANDIDATES = Version(1, 29)
    RESHAPER = Version(1, 30)
    CANDIDATES_IN_TREE = Version(1, 31)
    FORBIDDEN_AGGREGATES = Version(1, 32)
    NAMED_GROUPS = Version(1, 33)
    MAPPINGS = Version(1, 34)
    ROOT_TRAITS = Version(1, 35)
    SAME_SUBTREE = Version(1, 36)
    REPARENTING = Version(1, 37)
    CONSUMER_TYPES = Version(1, 38)
    ANY_TRAITS = Version(1, 39)


DEFAULT = Since.NESTED_CANDIDATES
NEWEST = Since.ANY_TRAITS
NEGOTIATE = str(DEFAULT.major)
LATEST = "latest"


class Preference(NamedTuple):
    """What a user asked for: exactly ``version``, or as near below it as the service allows."""

    version: Version
    pinned: bool

    @classmethod
    def parse(cls, text: str) -> "Preference":
        if text == NEGOTIATE:
            return cls(DEFAULT, pinned=False)
        if text in (LATEST, f"{NEGOTIATE}.{LATEST}"):
            return cls(NEWEST, pinned=False)
        known = (Version(NEWEST.major, minor) for minor in range(NEWEST.minor + 1))
        for version in known:
            if str(version) == text:
                return cls(version, pinned=True)
        raise InvalidInput(
            f"Invalid placement API version {text!r}: give one from {Since.ALWAYS} to {NEWEST}, "
            f"'{LATEST}', or '{NEGOTIATE}' to negotiate up to {DEFAULT}."
        )
