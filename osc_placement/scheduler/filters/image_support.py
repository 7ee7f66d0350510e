"""The filter that asks whether a host can run an image.

Each host gives Nova a list of the architectures, hypervisor types and modes that it runs. The API
hides that list, but each of Nova's drivers makes it from facts that the API shows.
"""

import operator
import re
from typing import NamedTuple

from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.image_properties import as_nova_compares
from osc_placement.model.phrases import Phrase, some_of
from osc_placement.model.remedy import Remedy
from osc_placement.scheduler.filters.base import HostFilter, Objection, hosts_that_matter
from osc_placement.scheduler.order import Caveats, Order

_ARCHITECTURE, _TYPE, _MODE = "hw_architecture", "img_hv_type", "hw_vm_mode"
_VERSION, _ADDRESS_BITS = "img_hv_requested_version", "hw_maxphysaddr_bits"

_CONDITION = re.compile(r"\s*(<=|>=|<|>|!=|==)\s*(\S+)\s*")
_PLAIN_VERSION = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})*")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_REMEDY = Remedy("Use an image that the host can run, or correct the image's properties.")


class _Driver(NamedTuple):
    """What one kind of hypervisor runs."""

    image_type: str
    mode: str = "hvm"
    #: Empty where that is the architecture of the host's CPU.
    architectures: tuple[str, ...] = ()


_QEMU, _INTEL = _Driver("qemu"), ("i686", "x86_64")
#: By the first word of a hypervisor's type, in lower case.
_DRIVERS = {
    "qemu": _QEMU,
    "lxc": _Driver("lxc", mode="exe"),
    "ironic": _Driver("baremetal"),
    "vmware": _Driver("vmware", architectures=_INTEL),
    "hyperv": _Driver("hyperv", architectures=_INTEL),
    "zvm": _Driver("zvm", architectures=("s390x",)),
    "fake": _Driver("fake"),
}


class ImagePropertiesFilter(HostFilter):
    """The host must run the image's architecture, hypervisor type, mode and version."""

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        if not (asked := _asked(order, fleet)):
            return True
        hosts, verdicts = hosts_that_matter(order, fleet), set[bool | None]()
        for host in hosts:
            of_host = {key: _supports(host, key, value) for key, value in asked.items()}
            verdicts.update(of_host.values())
            if False not in of_host.values():
                hidden = [key for key, verdict in of_host.items() if verdict is None]
                _note_hidden(hidden, asked, caveats)
        if architecture := asked.get(_ARCHITECTURE):
            _note_architecture(architecture, order, hosts, fleet, caveats)
        return verdicts != {None}

    def objection(self, order: Order, host: Host) -> Objection | None:
        for key, value in _asked(order, host.fleet).items():
            if _supports(host, key, value) is False:
                is_default = key == _ARCHITECTURE and not order.properties.get(key)
                origin = "the image counts as having" if is_default else "the image has"
                text = "{fact}, and {origin} {key}={value}"
                detail = Phrase(text, fact=_fact(host, key), origin=origin, key=key, value=value)
                return Objection("image", detail, _REMEDY)
        return None


def _asked(order: Order, fleet: Fleet) -> dict[str, str]:
    """The properties that Nova compares, with the values that it makes of them."""
    properties = order.properties
    asked = {
        key: as_nova_compares(key, properties[key])
        for key in (_TYPE, _ARCHITECTURE, _MODE)
        if properties.get(key)
    }
    if _ARCHITECTURE not in asked and fleet.settings.default_architecture:
        asked[_ARCHITECTURE] = _unstated_architecture(order, fleet)
    # Nova looks at these two only beside one of the others.
    if asked:
        asked |= {key: properties[key] for key in (_VERSION, _ADDRESS_BITS) if properties.get(key)}
    return asked


def _unstated_architecture(order: Order, fleet: Fleet) -> str:
    """A server on a host of another architecture than the default must have asked for that one."""
    default = as_nova_compares(_ARCHITECTURE, fleet.settings.default_architecture)
    home = fleet.host_of(order.server) if order.server and order.image is None else None
    if home and home.architecture and _supports(home, _ARCHITECTURE, default) is False:
        return home.architecture
    return default


def _driver_of(host: Host) -> _Driver | None:
    name = (host.hypervisor.driver if host.hypervisor else None) or ""
    return _DRIVERS.get(name.partition(" ")[0].lower())


def _architectures(host: Host) -> tuple[str, ...]:
    """Empty if they are not known."""
    driver = _driver_of(host)
    if driver and driver.architectures:
        return driver.architectures
    if host.architecture == "x86_64" and driver is _QEMU:
        return _INTEL
    return (host.architecture,) if host.architecture else ()


def _supports(host: Host, key: str, value: str) -> bool | None:
    """Whether the host meets one property. None if that cannot be seen."""
    assert host.hypervisor
    driver = _driver_of(host)
    if key == _VERSION:
        return _version_meets(host.hypervisor.version, value)
    if key == _ARCHITECTURE:
        known = _architectures(host)
        return value in known if known else None
    if driver is None or key == _ADDRESS_BITS:
        return None
    if key == _MODE:
        return value == driver.mode
    # A host shows as QEMU whether or not it has KVM.
    return None if (driver, value) == (_QEMU, "kvm") else value == driver.image_type


def _version_meets(number: int, conditions: str) -> bool | None:
    """``conditions`` are such as ``>=6.2, <9``. Nova passes a host that reports no version."""
    if not number:
        return True
    own, verdicts = _comparable(_version_text(number)), []
    for condition in conditions.split(","):
        if not (found := _CONDITION.fullmatch(condition)):
            # Nova's scheduler fails on it, so the server gets no host.
            return False
        if not _PLAIN_VERSION.fullmatch(found[2]):
            return None
        verdicts.append(_COMPARISONS[found[1]](own, _comparable(found[2])))
    return all(verdicts)


def _version_text(number: int) -> str:
    """Nova gives each part of a version three digits."""
    return ".".join(str(int(part)) for part in f"{number:,}".split(","))


def _comparable(version: str) -> list[int]:
    """6.2 equals 6.2.0."""
    parts = [int(part) for part in version.split(".")]
    while parts and not parts[-1]:
        parts.pop()
    return parts


def _fact(host: Host, key: str) -> Phrase:
    assert host.hypervisor
    if key == _ARCHITECTURE:
        return Phrase("it runs {names:and}", names=_architectures(host))
    if key == _VERSION:
        return Phrase("its hypervisor is version {it}", it=_version_text(host.hypervisor.version))
    return Phrase("its hypervisor is {name}", name=host.hypervisor.driver)


def _note_hidden(keys: list[str], asked: dict[str, str], caveats: Caveats) -> None:
    for key in keys:
        text = "The image property {key}={value} was not judged on every host: Nova does not show "
        sentence = Phrase(text + "the data for it.", key=key, value=asked[key])
        if sentence not in caveats.unjudged:
            caveats.unjudged.append(sentence)


def _note_architecture(
    architecture: str, order: Order, hosts: list[Host], fleet: Fleet, caveats: Caveats
) -> None:
    foreign = [
        host.name
        for host in hosts
        if _driver_of(host) is _QEMU and _supports(host, _ARCHITECTURE, architecture) is False
    ]
    if foreign:
        text = "Hosts of another architecture ({names}) have no emulator for {architecture}. "
        text += "Nova would pass one that has."
        caveats.assumed.append(Phrase(text, names=some_of(foreign), architecture=architecture))
    default = as_nova_compares(_ARCHITECTURE, fleet.settings.default_architecture)
    if architecture != default and not order.properties.get(_ARCHITECTURE):
        text = "A server on {architecture} whose image cannot be seen asks for that architecture."
        caveats.assumed.append(Phrase(text, architecture=architecture))
