"""A mapping with a few changes, made without copying the mapping."""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping
from typing import TypeVar, cast

K = TypeVar("K")
V = TypeVar("V")


def overlay(base: Mapping[K, V]) -> ChainMap[K, V]:
    """Reads fall through to ``base``, and writes never reach it.

    An overlay of an overlay copies the changes so far, so a chain of them stays two deep.
    """
    if isinstance(base, ChainMap):
        return base.copy()
    return ChainMap({}, cast(MutableMapping[K, V], base))
