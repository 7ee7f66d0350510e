"""This checkout, installed as the reference is: no development tools, and not editable."""

import shutil
import subprocess
import sys
import tempfile

from benchmarks.process import Failed
from tests.replay.reference import ROOT

_PACKAGED = ("setup.cfg", "setup.cfg-entrypoints", "pyproject.toml", "README.md", "LICENSE")


def install(folder=ROOT / ".venv-bench"):
    """The folder of its programs. The dependencies stay from one run to the next."""
    pip = [folder / "bin" / "python", "-I", "-m", "pip", "-qq", "--disable-pip-version-check"]
    with tempfile.TemporaryDirectory() as source:
        # From a copy, because a build in place leaves deleted modules in build/.
        shutil.copytree(ROOT / "osc_placement", f"{source}/osc_placement")
        for name in _PACKAGED:
            shutil.copy(ROOT / name, source)
        try:
            if not pip[0].exists():
                subprocess.run([sys.executable, "-I", "-m", "venv", folder], check=True)
            subprocess.run([*pip, "install", "-c", ROOT / "constraints.txt", source], check=True)
        except subprocess.CalledProcessError as error:
            raise Failed(f"Could not install the checkout into {folder}.") from error
    return folder / "bin"
