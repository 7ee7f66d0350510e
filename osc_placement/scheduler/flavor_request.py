"""Turns a flavor and an image into the request that Nova's scheduler sends to Placement."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import os_resource_classes

from osc_placement.api import Request, RequestGroup
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import GROUP_NAME, UNNUMBERED
from osc_placement.model.records import Flavor, UnusableFlavor
from osc_placement.scheduler.cpus import add_cpu_policy
from osc_placement.scheduler.draft import GroupDraft, Rejected, RequestDraft, Specs
from osc_placement.scheduler.features import PARTLY_JUDGED, add_features

_GROUP_SPEC = re.compile(r"(resources|trait)([^:]*):(.*)")
#: Anything else would be read as the punctuation of a query.
_ONE_NAME = re.compile(r"[^\s,:!]+")
# An image sets these where the flavor does not. Its property has "_" for the ":".
_ALSO_IN_IMAGES = (
    *("hw:cpu_policy", "hw:cpu_thread_policy", "hw:pci_numa_affinity_policy", "os:secure_boot"),
    *("hw:tpm_version", "hw:tpm_model", "hw:maxphysaddr_mode", "hw:virtio_packed_ring"),
    *("hw:mem_encryption", "hw:mem_encryption_model", "hw:sound_model"),
    *("hw:ephemeral_encryption", "hw:ephemeral_encryption_format"),
)


@dataclass(frozen=True)
class Translation:
    """A flavor's request, and what it leaves out."""

    request: Request
    #: The keys of the extra specs that the request does not express, or only in part.
    unjudged: tuple[str, ...]
    #: The keys of malformed extra specs, which Nova skips too, each with its fault.
    ignored: Mapping[str, str]
    #: Properties that an image must have, or Nova refuses to boot the flavor.
    image_needs: tuple[str, ...]
    #: Whether its CPU policy is "dedicated", for which Nova makes a second request.
    is_dedicated: bool
    #: The traits that the image requires and the flavor forbids. The request only forbids them.
    clashes: tuple[str, ...]


def translate(
    flavor: Flavor,
    image: Mapping[str, str] | None = None,
    *,
    boot_from_volume: bool = False,
    pins: bool = True,
) -> Translation:
    """What the newest Nova asks for, leaving out what a server's ports, zone or project add.

    ``image`` has the image's properties. With ``pins=False`` it is Nova's second request for
    pinned CPUs, which asks for VCPU in place of PCPU.
    Raises UnusableFlavor if the extra specs are hidden, or if no server could be booted.
    """
    if flavor.extra_specs is None:
        raise UnusableFlavor(
            f"Nova's policy (os_compute_api:os-flavor-extra-specs:index) hides the extra specs of "
            f"flavor {flavor.name!r}, and they can change the whole request. Use credentials "
            "that may read them."
        )
    image = image or {}
    specs, draft = Specs(_with_image(flavor.extra_specs, image)), RequestDraft()
    try:
        _add_group_specs(draft, specs)
        traits = set(image_traits(image))
        clashes = traits & draft.main.forbidden
        draft.main.required |= traits - clashes
        is_dedicated = pins and add_cpu_policy(draft, specs, flavor.vcpus) == "dedicated"
        _add_sizes(draft, flavor, boot_from_volume)
        add_features(draft, specs, image)
        request = _finish(draft)
    except Rejected as fault:
        raise UnusableFlavor(f"Nova cannot boot flavor {flavor.name!r}: {fault}.") from None
    return Translation(
        request=request,
        unjudged=tuple(sorted((specs.unread() | PARTLY_JUDGED) & flavor.extra_specs.keys())),
        ignored=draft.ignored,
        image_needs=tuple(draft.image_needs),
        is_dedicated=is_dedicated,
        clashes=tuple(sorted(clashes)),
    )


def image_traits(image: Mapping[str, str]) -> list[str]:
    required = (key for key, value in image.items() if value == "required")
    return [key.removeprefix("trait:") for key in required if key.startswith("trait:")]


def _with_image(specs: Mapping[str, str], image: Mapping[str, str]) -> dict[str, str]:
    merged = dict(specs)
    unset = [key for key in _ALSO_IN_IMAGES if not specs.get(key)]
    # An image's realtime mask wins even over the flavor's.
    for key in (*unset, "hw:cpu_realtime_mask"):
        if value := image.get(key.replace(":", "_")):
            merged[key] = value
    return merged


def _add_group_specs(draft: RequestDraft, specs: Specs) -> None:
    for key in sorted(specs.values):
        fault = None
        if key == "group_policy":
            fault = _set_group_policy(draft, specs.text(key))
        elif match := _GROUP_SPEC.fullmatch(key):
            kind, suffix, name = match.groups()
            value = specs.text(key)
            if suffix and not GROUP_NAME.fullmatch(suffix):
                fault = "a group's name is up to 64 letters, digits, '_' and '-'"
            elif kind == "resources":
                fault = _add_resource(draft.groups[suffix], name, value)
            else:
                fault = _add_trait(draft.groups[suffix], name, value)
        if fault:
            draft.ignored[key] = fault


def _set_group_policy(draft: RequestDraft, value: str) -> str | None:
    if value not in ("none", "isolate"):
        return f"{value!r} is neither none nor isolate"
    draft.group_policy = value
    return None


def _add_resource(group: GroupDraft, name: str, value: str) -> str | None:
    # Nova drops a spec for any other class.
    if name not in os_resource_classes.STANDARDS and not name.startswith("CUSTOM_"):
        return "the class is not a standard one, and does not begin with CUSTOM_"
    try:
        amount = int(value)
    except ValueError:
        return f"{value!r} is not a whole number"
    if amount < 0:
        return f"{amount} is negative"
    group.resources[name] = amount
    return None


def _add_trait(group: GroupDraft, name: str, value: str) -> str | None:
    if value not in ("required", "forbidden"):
        return f"{value!r} is neither required nor forbidden"
    (group.required if value == "required" else group.forbidden).add(name)
    return None


def _add_sizes(draft: RequestDraft, flavor: Flavor, boot_from_volume: bool) -> None:
    """A size counts only if no group mentions its class, even with the amount 0."""
    sizes = {
        "VCPU": 0 if draft.mentions("PCPU") else flavor.vcpus,
        "MEMORY_MB": flavor.ram_mb,
        "DISK_GB": (0 if boot_from_volume else flavor.root_gb) + flavor.other_disks_gb,
    }
    for name, amount in sizes.items():
        if not draft.mentions(name):
            draft.main.resources[name] = amount


def _finish(draft: RequestDraft) -> Request:
    """The request without its zeros. What Placement would answer with a 400 is rejected here."""
    finished = {suffix: _finish_group(suffix, group) for suffix, group in draft.groups.items()}
    groups = {suffix: group for suffix, group in sorted(finished.items()) if group.resources}
    if not groups:
        raise Rejected("its extra specs set every amount to 0")
    if len(groups.keys() - {UNNUMBERED}) > 1 and not draft.group_policy:
        raise Rejected("with several groups, Placement needs group_policy=none or isolate")
    return Request(
        groups,
        group_policy=draft.group_policy or "none",
        root_required=tuple(sorted(draft.root_required)),
        root_forbidden=(DISABLED_TRAIT,),
    )


def _finish_group(suffix: str, group: GroupDraft) -> RequestGroup:
    resources = {name: amount for name, amount in group.resources.items() if amount}
    traits = sorted(group.required | group.forbidden)
    for name in (*resources, *traits):
        if not _ONE_NAME.fullmatch(name):
            raise Rejected(f"{name!r} cannot be the name of a class or trait")
    if both := group.required & group.forbidden:
        raise Rejected(f"it both requires and forbids {min(both)}")
    if traits and not resources:
        which = f"group {suffix!r}" if suffix else "the unnumbered group"
        raise Rejected(f"{which} has the trait {traits[0]}, but no resources for it to apply to")
    return RequestGroup(
        resources, required=tuple(sorted(group.required)), forbidden=tuple(sorted(group.forbidden))
    )
