"""The reference client, osc-placement 4.9.1, in a virtual environment of its own."""

import subprocess
import sys
from pathlib import Path

from tests.replay.recording import ReplayError

VERSION = "4.9.1"
ROOT = Path(__file__).resolve().parents[2]


def reference_python(folder=ROOT / ".venv-reference"):
    """The interpreter of the reference's environment, which is made on first use."""
    python = folder / "bin" / "python"
    if installed_version(python) is None:
        print(f"Installing osc-placement {VERSION} into {folder}", file=sys.stderr)
        wanted = [f"osc-placement=={VERSION}", "python-openstackclient"]
        pip = [python, "-I", "-m", "pip", "install", "-qq", "--disable-pip-version-check"]
        try:
            subprocess.run([sys.executable, "-I", "-m", "venv", folder], check=True)
            subprocess.run([*pip, "-c", ROOT / "constraints.txt", *wanted], check=True)
        except subprocess.CalledProcessError as error:
            raise ReplayError(f"Could not install the reference into {folder}.") from error
    if (found := installed_version(python)) != VERSION:
        raise ReplayError(
            f"{folder} holds osc-placement {found}, not the reference {VERSION}: delete the folder."
        )
    return python


def installed_version(python):
    """The version of osc-placement that an interpreter sees, or None."""
    if not python.exists():
        return None
    code = "import importlib.metadata as m; print(m.version('osc-placement'))"
    # Without -I, the egg-info in the checkout would answer in the reference's place.
    answer = subprocess.run([python, "-I", "-c", code], capture_output=True, text=True)
    return answer.stdout.strip() or None
