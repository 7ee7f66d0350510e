"""What a flavor and an image ask of a host's cells: how many, how large, which CPUs and pages."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from osc_placement.model.numa import cpu_sets
from osc_placement.model.numa.needs import (
    ANY,
    CPU_POLICIES,
    DEDICATED,
    ISOLATE,
    LARGE,
    MIXED,
    PREFER,
    REQUIRE,
    SHARED,
    SMALL,
    THREAD_POLICIES,
    GuestCell,
    Needs,
    PageWish,
)
from osc_placement.model.phrases import either
from osc_placement.model.records import Flavor
from osc_placement.scheduler import cpus
from osc_placement.scheduler.draft import Rejected

T = TypeVar("T")

_SIZE = re.compile(r"([0-9]*\.?[0-9]+)([KMGT]?)i?(B|b|bit)")
_POWERS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4}


def cell_needs(flavor: Flavor, image: Mapping[str, str]) -> Needs:
    """``image`` has its properties. Raises Rejected where Nova's API would refuse the pair."""
    specs = flavor.extra_specs or {}
    policy, threads = cpu_policy(specs, image), _thread_policy(specs, image)
    isolates_emulator = specs.get("hw:emulator_threads_policy") == ISOLATE
    is_pinned = policy in (DEDICATED, MIXED)
    if (threads or isolates_emulator) and not is_pinned:
        raise Rejected("a thread policy and an isolated emulator need dedicated CPUs")
    count, pages = _cell_count(specs, image), page_wish(specs, image)
    if not (count or pages or is_pinned or specs.get("hw:pmem")):
        return Needs()
    return Needs(
        cells=_cells(flavor, image, count or 1),
        is_pinned=is_pinned,
        thread_policy=threads,
        isolates_emulator=isolates_emulator,
        pages=pages,
    )


def cpu_policy(specs: Mapping[str, str], image: Mapping[str, str]) -> str:
    """The stricter of the two, which must be the flavor's if that names one."""
    of_flavor, of_image = choices("cpu_policy", CPU_POLICIES, specs, image)
    by_class = cpus.policy_of_classes(specs)
    if of_image and by_class:
        raise Rejected("the image's hw_cpu_policy cannot go with resources:VCPU or resources:PCPU")
    strictness = [None, SHARED, MIXED, DEDICATED].index
    if of_flavor and strictness(of_image) > strictness(of_flavor):
        raise Rejected(f"the image's CPU policy is {of_image}, and the flavor's is {of_flavor}")
    return by_class or of_flavor or of_image or SHARED


def page_wish(specs: Mapping[str, str], image: Mapping[str, str]) -> PageWish:
    of_flavor, of_image = specs.get("hw:mem_page_size"), image.get("hw_mem_page_size")
    if of_image and of_flavor not in (LARGE, ANY):
        raise Rejected("an image may set a page size only if the flavor's is large or any")
    text = of_image or of_flavor
    if not text or text in (SMALL, LARGE, ANY):
        return text or None
    if text.isdecimal():
        return int(text) or None
    if (size := _SIZE.fullmatch(text)) is None:
        raise Rejected(f"{text!r} is not a page size")
    number, prefix, unit = size.groups()
    in_bytes = float(number) * 1024 ** _POWERS[prefix] / (1 if unit == "B" else 8)
    return int(in_bytes // 1024) or None


def choices(
    name: str, allowed: Sequence[str], specs: Mapping[str, str], image: Mapping[str, str]
) -> tuple[str | None, str | None]:
    """What the flavor's ``hw:name`` and the image's ``hw_name`` say."""
    given = {f"hw:{name}": specs.get(f"hw:{name}"), f"hw_{name}": image.get(f"hw_{name}")}
    for key, value in given.items():
        if value and value not in allowed:
            raise Rejected(f"{key} is {value!r}, and must be {either(allowed)}")
    of_flavor, of_image = given.values()
    return of_flavor or None, of_image or None


def _thread_policy(specs: Mapping[str, str], image: Mapping[str, str]) -> str | None:
    of_flavor, of_image = choices("cpu_thread_policy", THREAD_POLICIES, specs, image)
    if of_flavor not in (None, PREFER) and of_image not in (None, of_flavor):
        raise Rejected(f"the image's thread policy is {of_image}, and the flavor's is {of_flavor}")
    trait = cpus.hyperthreading_trait(specs, image)
    if trait and (of_flavor or of_image):
        raise Rejected("a thread policy cannot go with the trait HW_CPU_HYPERTHREADING")
    return {"forbidden": ISOLATE, "required": REQUIRE}.get(trait) or of_flavor or of_image


def _cell_count(specs: Mapping[str, str], image: Mapping[str, str]) -> int | None:
    of_flavor, of_image = specs.get("hw:numa_nodes"), image.get("hw_numa_nodes")
    if of_flavor and of_image:
        raise Rejected("both the flavor and the image set the number of NUMA cells")
    if not (text := of_flavor or of_image):
        return None
    if not (text.isdecimal() and int(text)):
        raise Rejected(f"{text!r} is not a number of NUMA cells")
    return int(text)


def _cells(flavor: Flavor, image: Mapping[str, str], count: int) -> tuple[GuestCell, ...]:
    specs = flavor.extra_specs or {}
    cpu_lists = _by_cell("numa_cpus", cpu_sets.parse, specs, image)
    memories = _by_cell("numa_mem", int, specs, image)
    if not (flavor.vcpus and flavor.ram_mb):
        raise Rejected("a NUMA cell needs CPUs and memory")
    if not (cpu_lists or memories):
        if flavor.vcpus % count or flavor.ram_mb % count:
            raise Rejected(f"its CPUs and memory do not divide evenly among {count} NUMA cells")
        return (GuestCell(flavor.vcpus // count, flavor.ram_mb // count),) * count
    if not len(cpu_lists) == len(memories) == count:
        raise Rejected("numa_cpus and numa_mem must each be given once for every NUMA cell")
    if sorted(itertools.chain(*cpu_lists)) != list(range(flavor.vcpus)):
        raise Rejected(f"numa_cpus must name each CPU from 0 to {flavor.vcpus - 1} once")
    if sum(memories) != flavor.ram_mb or min(memories) < 1:
        raise Rejected(f"numa_mem must share out the flavor's {flavor.ram_mb} MiB")
    return tuple(GuestCell(len(some), mb) for some, mb in zip(cpu_lists, memories, strict=True))


def _by_cell(
    name: str, parse: Callable[[str], T], specs: Mapping[str, str], image: Mapping[str, str]
) -> list[T]:
    """The values of ``name.0``, ``name.1`` and so on, up to the first that is missing."""

    def values(prefix: str, given: Mapping[str, str]) -> list[T]:
        keys = (f"{prefix}{name}.{number}" for number in itertools.count())
        found = []
        for key in itertools.takewhile(given.__contains__, keys):
            try:
                found.append(parse(given[key]))
            except ValueError:
                raise Rejected(f"{key} has no valid value") from None
        return found

    of_flavor, of_image = values("hw:", specs), values("hw_", image)
    if of_flavor and of_image:
        raise Rejected(f"both the flavor and the image set {name}")
    return of_flavor or of_image
