"""Builds a stack as a user has it, and installs the checkout into it with pip."""

import json
import os
import shutil
import sys
from pathlib import Path

from tests.support.environments import ROOT, Environment, run, uv

FOLDER = ROOT / ".venv-stacks"
NEWEST = "newest"
#: The packages that a stack's file does not pin are those of this day, soon after its release.
RELEASED = {
    "zed": "2022-12-31",
    "2024.1": "2024-04-15",
    "2025.1": "2025-04-15",
    "2026.1": "2026-04-15",
}


def pins_file(stack):
    return Path(__file__).with_name(f"{stack}.txt")


def pins(stack):
    lines = pins_file(stack).read_text().splitlines()
    return dict(line.split("==") for line in lines if "==" in line)


def newest_python():
    """conda-forge's where micromamba can fetch it, and otherwise the newest that is installed."""
    if shutil.which("micromamba"):
        prefix = FOLDER / "python"
        if not (prefix / "bin" / "python").exists():
            run("micromamba", "create", "--yes", "--prefix", prefix, "-c", "conda-forge", "python")
        return prefix / "bin" / "python"
    found = json.loads(uv("python", "list", "--only-installed", "--output-format", "json"))
    return max(found, key=lambda python: tuple(python["version_parts"].values()))["path"]


def build(stack, wheel):
    """A new environment. It fails if installing ``wheel`` changes any package that was there."""
    if stack == NEWEST:
        base = os.environ.get("PLACEMENT_TEST_NEWEST_PYTHON") or newest_python()
        constraints, of_its_day = [], []
    else:
        base, constraints = sys.executable, ["--constraint", pins_file(stack)]
        # Some pins are of fixes that came out later.
        of_its_day = [f"--exclude-newer-package={name}=false" for name in pins(stack)]
        of_its_day.append(f"--exclude-newer={RELEASED[stack]}")
    environment = Environment(FOLDER / stack, base=base, fresh=True)
    environment.install(*constraints, *of_its_day, "python-openstackclient", "setuptools")
    environment.install(*constraints, "pip", "osc-placement-tree")
    before = environment.packages()
    run(environment.python, "-m", "pip", "install", *constraints, wheel)
    run(environment.python, "-m", "pip", "check")
    if changed := dict(before.items() - environment.packages().items()):
        raise ChildProcessError(f"Installing on {stack} replaced {changed}.")
    return environment
