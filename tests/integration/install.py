"""Installs what the integration tests run: ``python -m tests.integration.install``."""

import fcntl
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.integration.services.locations import (
    MARIADB_PROGRAMS,
    PROMETHEUS_PROGRAMS,
    UNPACKED,
    VENV,
    system_program,
)
from tests.support.environments import ROOT, Environment

OLDER_VENV = ROOT / ".venv-placement-11"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def install_services():
    VENV.parent.mkdir(parents=True, exist_ok=True)
    # Several checkouts may share the environment.
    with open(f"{VENV}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        Environment(VENV).install("--requirement", REQUIREMENTS)


def install_older_placement():
    """Placement 11, with the libraries of its day, and the sandbox that runs it."""
    # Our floors for these are younger, and the service has no use for them.
    younger = (f"--exclude-newer-package={name}=false" for name in ("argcomplete", "highspy"))
    day = ("--exclude-newer=2024-04-15", *younger)
    service = ("openstack-placement==11.0.0", "PyMySQL", "setuptools", "waitress")
    Environment(OLDER_VENV).install_checkout(*day, *service)


def install_programs():
    present = {
        "mariadb-server": all(map(system_program, MARIADB_PROGRAMS)),
        "bash-completion": Path("/usr/share/bash-completion/bash_completion").exists(),
        "chromium": system_program("chromium"),
        "fish": system_program("fish"),
        "jq": system_program("jq"),
        "poppler-utils": system_program("pdftotext"),
        "zsh": system_program("zsh"),
    }
    if not (missing := [package for package in present if not present[package]]):
        return
    if os.geteuid() != 0 or not system_program("apt-get"):
        sys.exit(f"Programs are missing. On Debian or Ubuntu: sudo apt install {' '.join(missing)}")
    print(f"Installing {', '.join(missing)}.", flush=True)
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    for words in (["update"], ["install", "--yes", "--no-install-recommends", *missing]):
        subprocess.run(["apt-get", "-qq", *words], check=True, env=env)


def unpack_prometheus():
    """Installing Debian's packages would start their daemons, on every address."""
    if all(map(system_program, PROMETHEUS_PROGRAMS)):
        return
    if os.geteuid() == 0:
        subprocess.run(["apt-get", "-qq", "update"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        command = ["apt-get", "-qq", "download", "prometheus", "prometheus-node-exporter"]
        subprocess.run(command, check=True, cwd=folder)
        for package in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, UNPACKED], check=True)


def main():
    try:
        install_programs()
        install_services()
        unpack_prometheus()
        install_older_placement()
    except ChildProcessError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:
        sys.exit(f"Failed with exit code {error.returncode}: {' '.join(map(str, error.cmd))}")


if __name__ == "__main__":
    main()
