"""Fills a new sandbox, through its API like any other client."""

import contextlib
from collections.abc import Iterator

from keystoneauth1 import session, token_endpoint

from osc_placement.api import Client, PlacementError
from osc_placement.api.versions import LATEST
from osc_placement.sandbox import SandboxError, demo


def seed_demo(endpoint: str, token: str) -> None:
    with _empty_service(endpoint, token, "--demo") as api:
        demo.build(api)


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
