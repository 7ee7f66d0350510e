"""Carries a plan out, or tells what that would do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from osc_placement.api import Client, InvalidInput, PlacementError
from osc_placement.changes.plan import (
    Change,
    PartlyDone,
    Plan,
    Result,
    Skip,
    Stage,
    Step,
    Task,
    may_have_written,
)
from osc_placement.model.remedy import Remedy
from osc_placement.sources.parallel import Runner

_READ_AGAIN = "it had changed since the plan was made, and was read again"

#: A step's error, or what its write returned.
_Ending = PlacementError | Sequence[Change] | None


@dataclass(frozen=True, slots=True)
class Report:
    """What became of one task."""

    task: Task
    result: Result
    #: What was done or, where nothing was, what had been planned.
    changes: Sequence[Change]
    detail: str
    #: Whether some of ``changes`` are made, or may yet be.
    may_have_written: bool = False
    remedy: Remedy | None = None


def refuse_obstacles(plan: Plan) -> None:
    if plan.obstacles:
        first, *others = plan.obstacles
        more = f" There are {len(others)} more obstacles; diff lists them." if others else ""
        raise InvalidInput(f"Nothing was changed: {first}.{more}")


def preview(plan: Plan) -> list[Report]:
    """What ``run`` reports when no write fails and no other writer interferes."""
    return [_report(task, (), {}, "") for task in plan.tasks]


def run(plan: Plan, api: Client, runner: Runner, *, dry_run: bool = False) -> list[Report]:
    """A report for each task. One that fails holds up only the steps that need it."""
    refuse_obstacles(plan)
    if dry_run:
        return preview(plan)
    endings: dict[Step, _Ending] = {}
    steps_of: dict[Task, list[Step]] = defaultdict(list)
    for stage in plan.stages:
        for step in stage.steps:
            steps_of[step.task].append(step)
        try:
            _run_stage(stage, api, runner, endings)
        except KeyboardInterrupt:
            # A second Ctrl-C does not wait for anything.
            if runner.interrupted:
                raise
            runner.interrupted = True
    return [_report(task, steps_of[task], endings, runner.stopped) for task in plan.tasks]


def _run_stage(stage: Stage, api: Client, runner: Runner, endings: dict[Step, _Ending]) -> None:
    def attempt(step: Step) -> None:
        try:
            endings[step] = step.write(api)
        except PlacementError as error:
            endings[step] = error
            raise

    if not runner.stopped:
        for step in stage.steps:
            for needed in step.needs:
                if isinstance(cause := endings.get(needed), PlacementError):
                    endings.setdefault(step, _held_up(step, needed, cause))
    due = [
        step
        for step in stage.steps
        if step not in endings and (step.tidies is None or step.tidies in endings)
    ]
    runner.write(stage.label, due, attempt)
    if runner.stopped:
        owed = [step for step in due if step.tidies and step not in endings]
        Runner(runner.parallel, runner.progress).write(stage.label, owed, attempt)


class _HeldUp(PlacementError):
    """The error of a step that was not tried, because one that it needs failed."""


def _held_up(step: Step, needed: Step, cause: PlacementError) -> PlacementError:
    if isinstance(cause, _HeldUp) or needed.task is step.task:
        return cause
    return _HeldUp(f"Not tried, as {needed.task.object} failed: {cause}")


def _report(
    task: Task, steps: Sequence[Step], endings: dict[Step, _Ending], stopped: str
) -> Report:
    tried = {step: endings[step] for step in steps if step in endings}
    errors = {step: end for step, end in tried.items() if isinstance(end, PlacementError)}
    if error := task.error or next(iter(errors.values()), None):
        result = error.result if isinstance(error, Skip) else Result.FAILED
        caveats = [step.caveat for step in errors if step.caveat]
        written = len(errors) < len(tried) or any(map(may_have_written, errors.values()))
        remedy = error.remedy if isinstance(error, PartlyDone) else None
        return Report(task, result, task.changes, " ".join([str(error), *caveats]), written, remedy)
    if len(tried) < len(steps):
        if tried and task.changes:
            return Report(task, Result.FAILED, task.changes, f"{stopped} when partly done", True)
        return Report(task, Result.SKIPPED, task.changes, f"not started: {stopped}")
    told = (end for end in tried.values() if isinstance(end, Sequence))
    done = next(told, task.changes)
    result = Result.CHANGED if done else Result.UNCHANGED
    notes = (task.note, _READ_AGAIN if list(done) != list(task.changes) else "")
    return Report(task, result, done or task.changes, "; ".join(filter(None, notes)), bool(done))
