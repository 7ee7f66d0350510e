"""Fills a new sandbox: with the demo, with a fleet of some size, or from a file.

Each way returns the context that goes with its cloud, if there is one.
"""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from keystoneauth1 import session, token_endpoint

from osc_placement.api import Client, PlacementError
from osc_placement.api.versions import LATEST
from osc_placement.changes.apply.planner import plan_apply
from osc_placement.changes.apply.wanted import Options
from osc_placement.changes.names import is_custom
from osc_placement.changes.plan import Result
from osc_placement.changes.running import refuse_obstacles, run
from osc_placement.commands.output.progress import progress_on
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Records
from osc_placement.sandbox import SandboxError, demo, demo_context, fleet, fleet_context
from osc_placement.snapshots.context import context_of
from osc_placement.snapshots.document import read_document
from osc_placement.snapshots.overlay import load
from osc_placement.snapshots.text import FileText
from osc_placement.snapshots.writing import context_section, save
from osc_placement.sources.live import LiveSource
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.parallel import Runner


def seed_demo(endpoint: str, token: str) -> Records:
    with _empty_service(endpoint, token, "--demo") as api:
        return demo_context.records(demo.build(api))


def seed_fleet(hosts: int, endpoint: str, token: str) -> Records:
    with _empty_service(endpoint, token, "--demo-size") as api:
        _write(api, cloud := fleet.build(hosts))
    return fleet_context.records(cloud)


class FileToLoad:
    """A file to load. It is judged on construction, before any service is started."""

    _OPTIONS = Options(allocations=True)

    def __init__(self, name: str) -> None:
        empty = MemorySource(Cloud())
        # The service runs in this process, so its standard names are the installed ones.
        empty.knows_standard_names = True
        try:
            self._document = read_document(FileText.of_file(name))
            refuse_obstacles(plan_apply(empty, self._document, self._OPTIONS))
            has_context = self._document.context is not None
            self._records = context_of(self._document).records if has_context else None
        except PlacementError as error:
            raise SandboxError(str(error)) from error

    def seed(self, endpoint: str, token: str) -> Records | None:
        with _empty_service(endpoint, token, "--load") as api:
            if self._document.is_guarded:
                self._apply(api)
            else:
                _write(api, load(self._document, {}))
        return self._records

    def _apply(self, api: Client) -> None:
        """Only apply knows which of an undo file's entries to pass over."""
        runner = Runner(2, progress_on(sys.stderr))
        plan = plan_apply(LiveSource(api, runner), self._document, self._OPTIONS)
        for report in run(plan, api, runner):
            if report.result in (Result.FAILED, Result.SKIPPED):
                raise PlacementError(f"{report.task.object}: {report.detail}")


def keep_context(path: Path, records: Records | None) -> None:
    """An earlier cloud's must not stay."""
    path.unlink(missing_ok=True)
    if records:
        try:
            save(path, context_section(records), overwrite=True)
        except PlacementError as error:
            raise SandboxError(str(error)) from error


def _write(api: Client, cloud: Cloud) -> None:
    from placement import db_api

    from osc_placement.sandbox.database import write_cloud

    for names, route in (
        (cloud.traits, api.traits),
        (cloud.resource_classes, api.resource_classes),
    ):
        for name in sorted(filter(is_custom, names)):
            route.ensure(name)
    write_cloud(db_api.get_placement_engine(), cloud)


@contextlib.contextmanager
def _empty_service(endpoint: str, token: str, option: str) -> Iterator[Client]:
    connection = session.Session(auth=token_endpoint.Token(endpoint, token))
    # A proxy from the environment would take loopback traffic, and the token, elsewhere.
    connection.session.trust_env = False
    try:
        api = Client(connection, endpoint, version=LATEST)
        if api.providers.list():
            raise SandboxError(
                f"{option} needs an empty database, and this one has providers. "
                f"Leave {option} out to serve it as it is."
            )
        yield api
    except PlacementError as error:
        raise SandboxError(f"{option} failed: {error}") from error
    finally:
        connection.session.close()
