"""Steps that define and delete custom traits and resource classes."""

import contextlib
import re
from collections.abc import Collection, Sequence

from osc_placement.api import Client, Conflict, HTTPError, Since
from osc_placement.api.errors import Gone
from osc_placement.api.names import CUSTOM_PREFIX, ResourceClasses, Traits
from osc_placement.changes.plan import Change, Plan, Skip, Step, Subject, Task


def is_custom(name: str) -> bool:
    return re.fullmatch(rf"{CUSTOM_PREFIX}[A-Z0-9_]{{1,248}}", name) is not None


def definition(plan: Plan, kind: Subject, name: str) -> Step:
    def write(api: Client) -> None:
        _routes(api, kind).ensure(name)

    return Step(plan.add_task(Task(kind, name, [Change(None, None, name)])), write)


def deletion(
    plan: Plan, kind: Subject, name: str, needs: Sequence[Step] = (), *, if_unused: bool = False
) -> Step:
    def write(api: Client) -> None:
        try:
            with contextlib.suppress(Gone):
                _routes(api, kind).delete(name)
        except Conflict:
            if if_unused:
                raise Skip("it is in use") from None
            raise

    return Step(plan.add_task(Task(kind, name, [Change(None, name, None)])), write, needs)


def _routes(api: Client, kind: Subject) -> Traits | ResourceClasses:
    return api.traits if kind is Subject.TRAIT else api.resource_classes


def known_classes(api: Client) -> Collection[str] | None:
    """The service's resource classes, or None if it is too old to list them."""
    try:
        return set(api.at(max(api.version, Since.RESOURCE_CLASSES)).resource_classes.list())
    except HTTPError as error:
        if error.http_status != 406:
            raise
        return None
