"""The reference client, osc-placement 4.9.1, in a virtual environment of its own."""

from tests.support.environments import CONSTRAINTS, ROOT, Environment

REFERENCE = "osc-placement==4.9.1"


def reference_python(folder=ROOT / ".venv-reference"):
    """The interpreter of the reference's environment, which is made on first use."""
    environment = Environment(folder)
    environment.install("--constraint", CONSTRAINTS, REFERENCE, "python-openstackclient")
    return environment.python
