"""Nova's own translation of flavors into Placement queries."""

import json
import subprocess
from typing import NamedTuple

from tests.integration.services.base import PATIENCE, server_command
from tests.integration.services.locations import ROOT
from tests.support.sandbox import clean_environment


class Translation(NamedTuple):
    # The query string of GET /allocation_candidates, with Nova's limit; None if there is an error.
    query: str | None
    # Why the scheduler's code could build no query.
    error: str | None
    # Why Nova's API would refuse the boot before any scheduling. There may still be a query.
    refusal: str | None


def nova_requests(flavors, *, owner_trait=False):
    """A ``Translation`` for each flavor, from one run of Nova's code.

    A flavor is a dict as the API shows it, with two optional extra keys: ``boot_from_volume``,
    and ``image_properties``, since specs such as hw:mem_encryption need a fitting image.
    ``owner_trait`` adds the root trait OWNER_NOVA, as a cloud does once all its hosts report it.
    """
    done = subprocess.run(
        server_command("flavor_requests"),
        input=json.dumps({"flavors": flavors, "owner_trait": owner_trait}),
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=clean_environment(),
        timeout=PATIENCE,
    )
    if done.returncode:
        raise RuntimeError(f"Nova's translation failed:\n{done.stderr}")
    return [Translation(*answer) for answer in json.loads(done.stdout)]
