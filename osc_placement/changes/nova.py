"""Foresees which changes nova-compute will undo on its next periodic run."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import cast

from osc_placement.api import Client, Provider, Since
from osc_placement.changes.plan import Change, Subject, Task
from osc_placement.model.ownership import is_cpu_feature, is_node, is_nova_host
from osc_placement.model.phrases import some_of

_DRIVER_PREFIX = "COMPUTE_"

_SIZES = "will undo this change of total, reserved or unit limits on {}; set it in nova.conf"
_RATIO = "will undo this ratio on {}, unless nova.conf there sets no ratio for the class"
_CLASSES = "will undo this on {}: it keeps exactly the resource classes that it knows"
_DRIVER_TRAITS = f"will undo this change of {_DRIVER_PREFIX}* traits on {{}}, which it manages"
_CPU_TRAITS = "will undo this change of HW_CPU_* traits on {}: libvirt reports them from the CPU"
_NAME = "finds {} by its old name; if it still runs there, boots on that host will fail"
_NODE_TRAITS = "will undo this change of traits on bare metal ({}); set them in Ironic"


def undo_warnings(
    tasks: Iterable[Task], providers: Mapping[str, Provider], managed: Collection[str]
) -> list[str]:
    """One warning for each cause, however many providers it concerns."""
    names: dict[str, set[str]] = defaultdict(set)
    for task in tasks:
        provider = providers.get(task.uuid or "") if task.kind is Subject.PROVIDER else None
        if provider and provider.parent_uuid is None and task.error is None:
            for change in task.changes:
                for cause in _causes(change, provider, is_managed=provider.uuid in managed):
                    names[cause].add(task.name)
    return [f"nova-compute {cause.format(some_of(found))}" for cause, found in names.items()]


def rename_warning(api: Client, uuid: str, new_name: str) -> str | None:
    provider = api.providers.get(uuid)
    if provider.name == new_name or not api.supports(Since.TRAITS):
        return None
    is_managed = is_nova_host(api.provider_traits.list(uuid).value)
    return f"nova-compute {_NAME.format(provider.name)}" if is_managed else None


def _causes(change: Change, provider: Provider, *, is_managed: bool) -> Iterator[str]:
    part, *rest = (change.field or "").split(".")
    if part == "traits":
        touched = set(cast(list[str], change.old)) ^ set(cast(list[str], change.new))
        if is_managed and is_node(provider):
            yield _NODE_TRAITS
            return
        if any(trait.startswith(_DRIVER_PREFIX) for trait in touched):
            yield _DRIVER_TRAITS
        if is_managed and any(map(is_cpu_feature, touched)):
            yield _CPU_TRAITS
    elif part == "name" and is_managed:
        yield _NAME
    elif part == "inventories" and is_managed:
        if len(rest) == 1:
            yield _CLASSES
        else:
            yield _RATIO if rest[-1] == "allocation_ratio" else _SIZES
