"""Virtual environments beside the development one, made quickly with uv."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONSTRAINTS = ROOT / "constraints.txt"
_PACKAGED = ("setup.cfg", "setup.cfg-entrypoints", "pyproject.toml", "README.md", "LICENSE")


def run(*argv, **options):
    """What the program printed. Its failure is a ChildProcessError that says why."""
    argv = [str(word) for word in argv]
    # Not in the checkout, whose egg-info would pass for an installed package.
    options.setdefault("cwd", tempfile.gettempdir())
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    if done.returncode:
        raise ChildProcessError(f"{' '.join(argv)} failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout


def uv(*words, **options):
    return run(sys.executable, "-m", "uv", "--no-python-downloads", *words, **options)


class Environment:
    """The one in ``folder``, made if it is not there. ``fresh`` empties it first."""

    def __init__(self, folder, *, base=sys.executable, fresh=False):
        self.folder = Path(folder)
        self.bin = self.folder / "bin"
        self.python = self.bin / "python"
        if fresh or not self.python.exists():
            uv("venv", "--clear", "--python", base, self.folder)

    def install(self, *words):
        # Compiled now, as pip does: PYTHONDONTWRITEBYTECODE would leave it to every run.
        uv("pip", "install", "--compile-bytecode", "--python", self.python, *words)

    def install_checkout(self, *words):
        """As a user's install: not editable, and without the development tools."""
        with tempfile.TemporaryDirectory() as folder:
            self.install("--reinstall-package", "osc-placement", build_wheel(folder), *words)

    def packages(self):
        """Each one's version, by its name."""
        lines = uv("pip", "freeze", "--python", self.python).splitlines()
        return {line.split("==")[0].split(" @ ")[0]: line.partition("==")[2] for line in lines}

    @property
    def site_packages(self):
        (found,) = self.folder.glob("lib/python*/site-packages")
        return found


def build_wheel(folder):
    """From a copy of the checkout, because a build in place leaves deleted modules in build/."""
    with tempfile.TemporaryDirectory() as source:
        shutil.copytree(ROOT / "osc_placement", f"{source}/osc_placement")
        for name in _PACKAGED:
            shutil.copy(ROOT / name, source)
        uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, source)
    (wheel,) = Path(folder).glob("*.whl")
    return wheel
