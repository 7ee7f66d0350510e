"""CPU policies: how many of a flavor's CPUs are pinned, and which mixtures Nova refuses."""

import contextlib
import itertools
import re
from collections.abc import Mapping

from osc_placement.scheduler.draft import Rejected, RequestDraft, Specs

_POLICY = "hw:cpu_policy"
_THREADS = "hw:cpu_thread_policy"
_EMULATOR = "hw:emulator_threads_policy"
_DEDICATED_MASK = "hw:cpu_dedicated_mask"
_REALTIME = "hw:cpu_realtime"
_REALTIME_MASK = "hw:cpu_realtime_mask"
_HYPERTHREADING = "HW_CPU_HYPERTHREADING"
# Nova's API looks for clashes in the unnumbered and the numbered groups, not in named ones.
_NUMBER = "(?:[1-9][0-9]*)?"


def add_cpu_policy(draft: RequestDraft, specs: Specs, vcpus: int) -> str:
    """Returns the policy that the specs name, if any."""
    policy = specs.choice(_POLICY, ("shared", "dedicated", "mixed"))
    threads = specs.choice(_THREADS, ("prefer", "isolate", "require"))
    emulator_cpus = int(specs.choice(_EMULATOR, ("share", "isolate")) == "isolate")

    implied = _implied_policy(specs, vcpus + emulator_cpus)
    if policy and implied:
        raise Rejected(f"{_POLICY} cannot go with resources:VCPU or resources:PCPU")
    if threads and any(_values_of(specs, "trait", _HYPERTHREADING)):
        raise Rejected(f"{_THREADS} cannot go with trait:{_HYPERTHREADING}")
    _check_pinning_specs(draft, specs, policy or implied)
    masked = _masked_cpus(draft, specs, vcpus, policy)

    if policy == "dedicated":
        draft.main.resources["PCPU"] = vcpus + emulator_cpus
    elif policy == "mixed":
        if not masked:
            raise Rejected(f"{_POLICY}=mixed needs {_DEDICATED_MASK} or {_REALTIME}")
        draft.main.resources.update(VCPU=vcpus - masked, PCPU=masked + emulator_cpus)
    if threads == "isolate":
        draft.main.forbidden.add(_HYPERTHREADING)
    elif threads == "require":
        draft.main.required.add(_HYPERTHREADING)
    return policy


def policy_of_classes(values: Mapping[str, str]) -> str:
    """For extra specs that ``add_cpu_policy`` has accepted."""
    specs = Specs(values)
    return _implied_policy(specs, _total(specs, "PCPU"))


def hyperthreading_trait(values: Mapping[str, str], image: Mapping[str, str]) -> str:
    """Whether the flavor or the image has it "required" or "forbidden". An image can't forbid."""
    of_image = "required" if image.get(f"trait:{_HYPERTHREADING}") == "required" else ""
    return next(iter(_values_of(Specs(values), "trait", _HYPERTHREADING)), of_image)


def _implied_policy(specs: Specs, pinned_cpus: int) -> str:
    """The policy that asking for VCPU or PCPU by name amounts to."""
    shared, pinned = _total(specs, "VCPU"), _total(specs, "PCPU")
    if shared and pinned:
        raise Rejected("resources:VCPU cannot go with resources:PCPU")
    if pinned and pinned != pinned_cpus:
        raise Rejected(f"resources:PCPU is {pinned}, and its CPUs come to {pinned_cpus}")
    if pinned:
        return "dedicated"
    return "shared" if shared else ""


def _total(specs: Specs, resource_class: str) -> int:
    total = 0
    for value in _values_of(specs, "resources", resource_class):
        with contextlib.suppress(ValueError):
            total += int(value)
    return total


def _values_of(specs: Specs, kind: str, name: str) -> list[str]:
    pattern = re.compile(f"{kind}{_NUMBER}:{name}")
    return [value for key, value in specs.values.items() if pattern.fullmatch(key)]


def _check_pinning_specs(draft: RequestDraft, specs: Specs, policy: str) -> None:
    """Some specs only make sense for pinned CPUs. With no policy here, an image may set one."""
    if specs.text(_DEDICATED_MASK) and specs.flag(_REALTIME):
        raise Rejected(f"{_DEDICATED_MASK} cannot go with {_REALTIME}")
    pinning = ("dedicated", "mixed")
    # The one spec for which Nova does not take an empty value for none.
    if policy in pinning and specs.values.get(_THREADS) == "":
        raise Rejected(f"{_THREADS} is empty")
    hyperthreading = {"required", "forbidden"} & {*_values_of(specs, "trait", _HYPERTHREADING)}
    for spec, is_set, policies in (
        (_DEDICATED_MASK, specs.text(_DEDICATED_MASK), ("mixed",)),
        (_THREADS, specs.text(_THREADS), pinning),
        (f"trait:{_HYPERTHREADING}", hyperthreading, pinning),
        (f"{_EMULATOR}=isolate", specs.text(_EMULATOR) == "isolate", pinning),
        (_REALTIME, specs.flag(_REALTIME), pinning),
    ):
        if is_set and policy not in policies:
            wanted = " or ".join(policies)
            if policy:
                raise Rejected(f"{spec} needs the CPU policy {wanted}, not {policy}")
            draft.image_needs.append(f"hw_cpu_policy={wanted} (for {spec})")
            return


def _masked_cpus(draft: RequestDraft, specs: Specs, vcpus: int, policy: str) -> int:
    """How many CPUs the dedicated mask or the realtime mask picks."""
    if specs.text(_DEDICATED_MASK):
        count = _count(specs, _DEDICATED_MASK, vcpus)
        if count == vcpus:
            raise Rejected(f"{_DEDICATED_MASK} must leave at least one CPU shared")
        return count
    if not specs.flag(_REALTIME):
        return 0
    try:
        count = _count(specs, _REALTIME_MASK, vcpus) if specs.text(_REALTIME_MASK) else vcpus
        if count == vcpus and not specs.text(_EMULATOR):
            raise Rejected(f"{_REALTIME} needs {_EMULATOR}, or a mask that leaves one CPU out")
    except Rejected as fault:
        # An image's mask replaces the flavor's, and only a mixed request depends on it.
        if policy == "mixed":
            raise
        draft.image_needs.append(f"hw_cpu_realtime_mask ({fault})")
        return 0
    return count


def _count(specs: Specs, key: str, vcpus: int) -> int:
    """The size of a mask such as "0-3,^2". One that opens with "^" starts from every CPU."""
    mask = specs.text(key)
    included = [range(vcpus)] if mask.strip().startswith("^") else []
    excluded: list[range] = []
    for rule in filter(None, map(str.strip, mask.split(","))):
        first, dash, last = rule.removeprefix("^").partition("-")
        try:
            span = range(int(first), int(last if dash else first) + 1)
        except ValueError:
            span = range(0)
        if not span:
            raise Rejected(f"{key} has {rule!r}, which is neither a CPU nor a range of them")
        (excluded if rule.startswith("^") else included).append(span)

    # Stretches between edges, not sets of CPUs: a mistyped range can be billions long.
    edges = sorted({edge for span in included + excluded for edge in (span.start, span.stop)})
    picked = [
        range(start, stop)
        for start, stop in itertools.pairwise(edges)
        if any(start in span for span in included) and not any(start in span for span in excluded)
    ]
    if not picked:
        raise Rejected(f"{key}={mask} picks no CPU")
    if picked[-1].stop > vcpus:
        raise Rejected(f"{key}={mask} goes past the flavor's last CPU, which is {vcpus - 1}")
    return sum(map(len, picked))
