"""Steps that define and delete custom traits and resource classes."""

import contextlib
import re
from collections.abc import Sequence

from osc_placement.api import Client, Conflict
from osc_placement.api.errors import Gone
from osc_placement.api.names import CUSTOM_PREFIX, ResourceClasses, Traits
from osc_placement.changes.plan import Change, Kind, Plan, Skip, Step, Task


def is_custom(name: str) -> bool:
    return re.fullmatch(rf"{CUSTOM_PREFIX}[A-Z0-9_]{{1,248}}", name) is not None


def definition(plan: Plan, kind: Kind, name: str) -> Step:
    def write(api: Client) -> None:
        _routes(api, kind).ensure(name)

    return Step(plan.add_task(Task(kind, name, [Change(None, None, name)])), write)


def deletion(
    plan: Plan, kind: Kind, name: str, needs: Sequence[Step] = (), *, if_unused: bool = False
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


def _routes(api: Client, kind: Kind) -> Traits | ResourceClasses:
    return api.traits if kind is Kind.TRAIT else api.resource_classes
