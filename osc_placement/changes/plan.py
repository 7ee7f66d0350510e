"""A plan: what will change, and the writes that bring it about, in an order that works."""

import dataclasses
import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from osc_placement.api import Client, Edit, PlacementError
from osc_placement.model.remedy import Remedy


class Result(enum.StrEnum):
    """How a task ended."""

    CHANGED = "changed"
    #: What it was to mend is gone, without a write of its own.
    RESOLVED = "resolved"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    FAILED = "failed"


class Subject(enum.StrEnum):
    """The kinds of object that a task changes."""

    PROVIDER = "provider"
    CONSUMER = "consumer"
    TRAIT = "trait"
    RESOURCE_CLASS = "resource_class"


class Skip(PlacementError):
    """Raised where something is left alone on purpose."""

    def __init__(self, why: str, result: Result = Result.SKIPPED) -> None:
        super().__init__(why)
        self.result = result


class PartlyDone(PlacementError):
    """Raised where a change of several writes failed after its first."""

    def __init__(self, message: str, remedy: Remedy | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy


def may_have_written(error: PlacementError) -> bool:
    return error.outcome_unknown or isinstance(error, PartlyDone)


class Overtaken(PlacementError):
    """Raised where another writer's change makes a planned write unsafe."""

    def __init__(self) -> None:
        super().__init__("It changed after the plan was made, and was left as it is.")


@dataclass(frozen=True, slots=True)
class Change:
    """One value that changes. ``field`` is its dotted path in a file; None is a whole object."""

    field: str | None
    old: object
    new: object
    #: What an undo needs, where ``old`` and ``new`` show only a part, or names for UUIDs.
    stored: Edit[Any] | None = dataclasses.field(default=None, compare=False)

    @property
    def action(self) -> str:
        if self.field is not None:
            return "update"
        return "create" if self.old is None else "delete"


@dataclass(eq=False, slots=True)
class Task:
    """Changes to one object that are reported together."""

    kind: Subject
    name: str
    changes: Sequence[Change] = ()
    uuid: str | None = None
    note: str = ""
    #: Why it will not be tried, where that is known from the start.
    error: PlacementError | None = None

    @property
    def object(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def is_creation(self) -> bool:
        return any(change.action == "create" for change in self.changes)


#: Returns what it really changed, or None if that is just what its task says.
Write = Callable[[Client], Sequence[Change] | None]


@dataclass(eq=False, slots=True)
class Step:
    """One write, for one task."""

    task: Task
    write: Write
    #: It is not tried unless all of these went through.
    needs: Sequence["Step"] = ()
    #: It tidies up after that step: once that was tried it runs, even after Ctrl-C.
    tidies: "Step | None" = None
    #: What its failure may leave behind.
    caveat: str = ""


@dataclass(frozen=True)
class Stage:
    """Steps that may run side by side."""

    label: str
    steps: Sequence[Step]


@dataclass
class Plan:
    """What will change, and the stages of writes that bring it about."""

    tasks: list[Task] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Warnings that the user may not have meant this, and so is asked on a terminal.
    doubts: list[str] = field(default_factory=list)
    #: Reasons not to start on it at all.
    obstacles: list[str] = field(default_factory=list)

    def add_task(self, task: Task) -> Task:
        self.tasks.append(task)
        return task

    def add_stage(self, label: str, steps: Iterable[Step]) -> None:
        if listed := list(steps):
            self.stages.append(Stage(label, listed))
