"""placement audit"""

import argparse
import itertools
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osc_placement.api import InvalidInput, PlacementError, Since
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.text import printable
from osc_placement.api.transport import Transport
from osc_placement.audit import DEFAULT_MIN_AGE
from osc_placement.commands import endpoints
from osc_placement.commands.base import EXIT_FAILED, EXIT_FOUND, Args, Drawn, Lister, Parser, Table
from osc_placement.commands.fleet import plans
from osc_placement.commands.fleet.plans import DRY_RUN, add_yes, can_ask, confirm, warn_all
from osc_placement.commands.options import selection, values
from osc_placement.commands.output.pasting import on_same_cloud

if TYPE_CHECKING:
    from osc_placement.audit.auditor import Survey
    from osc_placement.audit.findings import Finding
    from osc_placement.audit.judging import Evidence
    from osc_placement.audit.repairs import Fate
    from osc_placement.commands.output.canvas import Canvas

_COLUMNS = ("kind", "severity", "name", "uuid", "consumer", "detail", "remedy")
_FIX_COLUMNS = (*_COLUMNS, "result")
# Zun shares Nova's hosts, and gives its claims no type.
_CONTAINER_SERVICE_TYPES = ("container", "application-container")


class Audit(Drawn, Lister):
    """Find what has leaked or drifted between Placement, Nova and Ironic.

    Each finding has its evidence and a remedy to paste. Nova and Ironic are only read, and only
    where the cloud has them. A selected provider brings its descendants; by default all are
    audited.

    --fix removes leaked allocations, the shares that evacuated servers left behind, and those
    dead hosts that you name. Each goes only on proof, which is checked again just before the
    write. An undo file is saved first.

    Exits 0 if no error or warning is left, 3 if one is, and 1 if a source or a repair failed.
    """

    since = Since.CONSUMER_GENERATION
    uses_newest = True
    examples = ("placement audit", "placement audit --match 'cn*' -f json")

    def add_arguments(self, parser: Parser) -> None:
        selection.add_selection(parser)
        parser.add_argument(
            "--consumer",
            metavar="<consumer>",
            action="append",
            default=[],
            help="Only the findings about this consumer, by UUID; repeat for several.",
        )
        parser.add_argument(
            "--baremetal-cloud",
            metavar="<cloud>",
            help="Read Ironic with the credentials of this cloud in clouds.yaml, such as "
            "system-scoped ones. By default Ironic shows a project's admin no nodes.",
        )
        parser.add_argument(
            "--owners",
            action="store_true",
            help="Also compare each consumer's project and user with its server's. "
            "Takes a request for each consumer.",
        )
        parser.add_argument(
            "--min-age",
            metavar="<seconds>",
            type=_seconds,
            default=DEFAULT_MIN_AGE,
            help="Leave younger allocations alone: none is called a leak, and none is repaired "
            f"(default: {DEFAULT_MIN_AGE}).",
        )
        parser.add_argument(
            "--fix", action="store_true", help="Show what can be repaired, ask, and repair it."
        )
        add_yes(parser, "--fix")
        parser.add_argument(
            "--dry-run", action="store_true", help="Let --fix show its plan and change nothing."
        )
        parser.add_argument(
            "--undo-file",
            metavar="<file>",
            help="Where --fix saves what it will remove, for 'placement apply --allocations'. "
            "It must not exist yet (default: a dated file in the current folder).",
        )

    def take_action(self, args: Args) -> Table:
        self._check_options(args)
        consumers = frozenset(map(_consumer, args.consumer))
        survey = self._survey(args)
        evidence = survey.read(
            selection.parse_selection(survey.api, args),
            min_age=args.min_age,
            compare_owners=args.owners,
            consumers=consumers,
            baremetal_cloud=args.baremetal_cloud,
        )
        findings = survey.report(evidence)
        self._tell(survey)
        fates = self._fix(args, survey, evidence, findings) if args.fix else {}
        if survey.failures or any(fate.result == "failed" for fate in fates.values()):
            self.exit_code = EXIT_FAILED
        elif any(f.is_problem and (f not in fates or fates[f].remains) for f in findings):
            self.exit_code = EXIT_FOUND
        return _table(self, findings, fates, with_results=args.fix and not args.dry_run)

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.findings import draw_findings

        rows = [dict(zip(columns, row, strict=True)) for row in data]
        draw_findings(canvas, rows, whole=self.exit_code != EXIT_FAILED)

    def _check_options(self, args: Args) -> None:
        selection.check_selection(self, args, required=False)
        if not args.fix and (args.yes or args.dry_run or args.undo_file is not None):
            self.usage_error("--yes, --dry-run and --undo-file need --fix")
        values.not_empty("--baremetal-cloud", args.baremetal_cloud)
        plans.check_undo_file(args)
        if not args.fix or args.dry_run:
            return
        self.check_columns(args, _FIX_COLUMNS)
        # These would show later anyway, but only after the whole cloud had been read.
        if not (args.yes or can_ask(self)):
            raise InvalidInput("Nothing was changed: --fix needs a terminal to ask on, or --yes.")

    def _survey(self, args: Args) -> "Survey":
        from osc_placement.audit.auditor import Survey
        from osc_placement.services import ironic, nova

        api = self.connect()
        survey = Survey(api, self.runner(api, args.parallel))

        if endpoints.has_service(self.manager, _CONTAINER_SERVICE_TYPES):
            survey.other_writer = "the container service"

        def reach(service_type: str, name: str) -> Transport | None:
            try:
                transport = endpoints.peer_transport(self.manager, service_type, name)
            except PlacementError as error:
                survey.note_failure(name, error)
                survey.ironic_failed |= service_type == ironic.SERVICE_TYPE
                return None
            if transport is None:
                survey.notes.append(f"{name} was not consulted: found no {service_type} endpoint.")
            else:
                transport.allow_connections(args.parallel)
            return transport

        if transport := reach(nova.SERVICE_TYPE, "Nova"):
            survey.nova = nova.Nova(transport)
        if other := args.baremetal_cloud:
            transport = endpoints.peer_transport_in(
                other, self.manager, ironic.SERVICE_TYPE, "Ironic"
            )
        else:
            transport = reach(ironic.SERVICE_TYPE, "Ironic")
        if transport:
            survey.ironic = ironic.Ironic(transport)
            survey.ironic_region = endpoints.region_of(
                self.manager, ironic.SERVICE_TYPE, transport.endpoint
            )
            survey.placement_region = endpoints.placement_region(self.manager)
        return survey

    def _tell(self, survey: "Survey") -> None:
        for note in survey.notes:
            self.warn(note)
        for failure in survey.failures:
            self.log.error("%s", printable(failure))

    def _fix(
        self, args: Args, survey: "Survey", evidence: "Evidence", findings: Sequence["Finding"]
    ) -> dict["Finding", "Fate"]:
        from osc_placement.audit.plan import make_plan
        from osc_placement.audit.repairs import Fate, Repairer, Result, foresee, save_undo

        plan = make_plan(findings, evidence)
        fates = {found: Fate(Result.SKIPPED, why) for found, why in plan.left.items()}
        lines = [step.describe(evidence.fleet.layout) for step in plan.steps]
        warn_all(self, [*plan.warnings, *foresee(plan, survey, evidence)])
        if args.dry_run or not (lines and survey.nova and evidence.nova):
            for line in lines or ["There is nothing that --fix can repair."]:
                self.warn(line)
            if args.dry_run:
                self.warn(DRY_RUN)
            return fates
        confirm(self, args, lines, "Make these changes?")
        undo_file = Path(args.undo_file) if args.undo_file else _dated_file()
        save_undo(plan, undo_file)
        plans.tell_way_back(self, undo_file, allocations=True)
        repairer = Repairer(survey, survey.nova, evidence.nova, evidence)
        fates |= repairer.carry_out(plan)
        with plans.correcting(self, undo_file):
            save_undo(plan, undo_file, fates)
        for found, fate in fates.items():
            if fate.result == Result.FAILED:
                what = found.consumer or found.name
                self.log.error("%s", printable(f"Could not repair {what}: {fate.reason}"))
        return fates | dict.fromkeys(repairer.cured(findings, plan), Fate(Result.RESOLVED))


def _table(
    command: Audit,
    findings: Sequence["Finding"],
    fates: Mapping["Finding", "Fate"],
    *,
    with_results: bool,
) -> Table:
    rows = []
    for found in findings:
        fate, detail = fates.get(found), found.detail
        if fate and fate.reason not in detail:
            detail = f"{detail}. {fate.result.capitalize()}: {fate.reason}"
        row = [found.kind.value, found.severity.value, found.name, found.uuid, found.consumer]
        result = [fate.result.value if fate else "unchanged"] if with_results else []
        rows.append([*row, detail, on_same_cloud(command, found.remedy), *result])
    return _FIX_COLUMNS if with_results else _COLUMNS, rows


def _consumer(text: str) -> str:
    if uuid := as_uuid(text):
        return uuid
    raise values.refusal("--consumer", text, "it is not a UUID")


def _seconds(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 10):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of seconds, 0 or more")
    return int(text)


def _dated_file() -> Path:
    stem = time.strftime("placement-undo-%Y%m%d-%H%M%S")
    names = (
        f"{stem}-{count}.json" if count > 1 else f"{stem}.json" for count in itertools.count(1)
    )
    return next(path for path in map(Path, names) if not path.exists())
