"""Fills a new sandbox, through its API like any other client."""

import contextlib
import sys
from collections.abc import Iterator

from keystoneauth1 import session, token_endpoint

from osc_placement.api import Client, PlacementError
from osc_placement.api.versions import LATEST
from osc_placement.changes.apply.planner import plan_apply
from osc_placement.changes.apply.wanted import Options
from osc_placement.changes.plan import Result
from osc_placement.changes.running import run
from osc_placement.commands.output.progress import progress_on
from osc_placement.model.cloud import Cloud
from osc_placement.sandbox import SandboxError, demo
from osc_placement.snapshots.document import read_document
from osc_placement.snapshots.text import FileText
from osc_placement.sources.live import LiveSource
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.parallel import Runner


def seed_demo(endpoint: str, token: str) -> None:
    with _empty_service(endpoint, token, "--demo") as api:
        demo.build(api)


class FileToLoad:
    """A file to load. All that can be judged without a service is judged on construction."""

    _OPTIONS = Options(allocations=True)

    def __init__(self, name: str) -> None:
        try:
            self._document = read_document(FileText.of_file(name))
            plan_apply(MemorySource(Cloud()), self._document, self._OPTIONS)
        except PlacementError as error:
            raise SandboxError(str(error)) from error

    def seed(self, endpoint: str, token: str) -> None:
        # The service runs in this process, so more than a few requests at a time gain nothing.
        runner = Runner(2, progress_on(sys.stderr))
        with _empty_service(endpoint, token, "--load") as api:
            plan = plan_apply(LiveSource(api, runner), self._document, self._OPTIONS)
            for report in run(plan, api, runner):
                if report.result in (Result.FAILED, Result.SKIPPED):
                    raise PlacementError(f"{report.task.object}: {report.detail}")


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
