"""Reads the keyword arguments of ``ask`` into what a command makes of its options."""

import os
from collections.abc import Mapping, Sequence
from typing import TypedDict

from osc_placement.api import InvalidInput, RequestGroup
from osc_placement.asking.database_urls import DatabaseUrl
from osc_placement.asking.orders import Boot
from osc_placement.asking.what_ifs import SupposedValue, WhatIfs
from osc_placement.model import lookup
from osc_placement.model.phrases import either, refusal
from osc_placement.model.topology import Topology
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source

#: Where an option can be repeated, its keyword takes one text or several.
Texts = str | Sequence[str]
FilePath = str | os.PathLike[str]
FilePaths = FilePath | Sequence[FilePath]


class WhatIfKeywords(TypedDict, total=False):
    """The what-ifs, by the names of their options."""

    exclude: Texts
    add_like: Mapping[str, int]
    shared_disk: Texts
    suppose: Mapping[str, float]


class SelectionKeywords(TypedDict, total=False):
    """Those that narrow down the hosts, by the names of their options."""

    match: Texts
    zone: str | None
    member_of: str | None


class ReportKeywords(WhatIfKeywords, SelectionKeywords, total=False):
    """Both kinds."""


def refuse_unknown(given: Mapping[str, object], known: type) -> None:
    """Python does this by itself only for arguments that a signature lists."""
    for name in given:
        if name not in known.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")


def require_type(kind: type, example: str, **given: object) -> None:
    """For the slips that are easy to make, since the command line takes text for everything."""
    for name, value in given.items():
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"{name} must be like {example}, not {value!r}")


def as_list(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def as_paths(given: FilePaths) -> list[str]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(path) for path in paths]


def as_urls(texts: Texts) -> list[DatabaseUrl]:
    return [DatabaseUrl(text) for text in as_list(texts)]


def one_of(name: str, value: str | None, choices: Sequence[str | None]) -> None:
    if value not in choices:
        raise InvalidInput(f"{name} must be {either(map(repr, choices))}, not {value!r}.")


def at_least(least: int, **numbers: int | None) -> None:
    require_type(int, "3", **numbers)
    for name, number in numbers.items():
        if number is not None and number < least:
            raise InvalidInput(f"{name} must be at least {least}, not {number}.")


def check_goal(*, room_for: object, count: object, below: object, empty: object) -> None:
    if not isinstance(room_for, Mapping):
        require_type(str, "'m1.large' or {'VCPU': 8}", room_for=room_for)
    if room_for == "":
        raise refusal("room_for", "", "it is empty")
    if not isinstance(below, float):
        require_type(int, "75", below=below)
    for name, number in {"count": count, "empty": empty}.items():
        if isinstance(number, int):
            at_least(1, **{name: number})
        elif number not in (None, "max"):
            raise TypeError(f"{name} must be like 3 or 'max', not {number!r}")


def refuse_empty(**texts: str | None) -> None:
    """An empty text must not turn a filter off."""
    require_type(str, "'name'", **texts)
    for name, text in texts.items():
        if text == "":
            raise refusal(name, text, "it is empty")


def boot_of(
    image: str | None,
    project: str | None,
    zone: str | None,
    from_volume: bool,
    port: Texts,
    network: Texts,
    volume: str | None,
) -> Boot:
    require_type(str, "'name'", image=image, project=project, zone=zone, volume=volume)
    return Boot(
        image=image,
        project=project,
        zone=zone,
        from_volume=from_volume,
        ports=as_list(port),
        networks=as_list(network),
        volume=volume,
    )


def check_subject(flavor: str | None, server: str | None, boot: Boot) -> None:
    """Refuse the keywords of explain and fit that do not go together."""
    refuse_empty(flavor=flavor, server=server)
    if (server or not flavor) and (boot.image or boot.project or boot.from_volume):
        raise InvalidInput("image, project and boot_from_volume need a flavor, and no server.")
    if boot.has_attachments and not (flavor or server):
        raise InvalidInput("port, network and volume need a flavor or a server.")
    if boot.image and boot.volume:
        raise InvalidInput("A volume has an image of its own, so give only one of the two.")


def what_ifs_of(given: WhatIfKeywords) -> WhatIfs:
    require_type(Mapping, "{'cn1': 2}", add_like=given.get("add_like"))
    require_type(Mapping, "{'VCPU:allocation_ratio': 3}", suppose=given.get("suppose"))
    for host, count in given.get("add_like", {}).items():
        at_least(1, **{f"add_like[{host!r}]": count})
    values = []
    for target, value in given.get("suppose", {}).items():
        name, _, field = target.partition(":")
        values.append(SupposedValue(name, field, value))
    return WhatIfs(
        exclude=as_list(given.get("exclude", ())),
        add_like=list(given.get("add_like", {}).items()),
        shared_disk=as_list(given.get("shared_disk", ())),
        suppose=values,
    )


def selection_of(source: Source, names: Sequence[str], given: SelectionKeywords) -> Selection:
    zone, aggregate = given.get("zone"), given.get("member_of")
    refuse_empty(zone=zone, member_of=aggregate)
    for name in names:
        require_type(str, "'cn1'", **{"each host or provider": name})
    listed = Topology(source.providers if names else ())
    filters = RequestGroup()
    if aggregate:
        filters = RequestGroup(member_of=((lookup.aggregate_uuid(source.context, aggregate),),))
    return Selection(
        named=tuple(lookup.find_provider(listed, source.context, name).uuid for name in names),
        filters=filters,
        patterns=tuple(as_list(given.get("match", ()))),
        among=source.in_zone(zone) if zone else None,
    )
