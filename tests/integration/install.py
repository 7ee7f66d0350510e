"""Installs what the integration tests run: ``python -m tests.integration.install``."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

from tests.integration.services.locations import MARIADB_PROGRAMS, VENV, system_program

REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def install_services():
    wanted = REQUIREMENTS.read_text()
    stamp = VENV / "installed-requirements.txt"
    python = VENV / "bin" / "python"
    VENV.mkdir(parents=True, exist_ok=True)
    # Several checkouts may share the environment.
    with open(VENV / "install.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if python.exists() and stamp.exists() and stamp.read_text() == wanted:
            return
        print(f"Installing Keystone, Nova and Ironic in {VENV}.", flush=True)
        if not (python.exists() and python.with_name("pip").exists()):
            subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
        pip = [python, "-m", "pip", "--disable-pip-version-check", "--quiet"]
        subprocess.run([*pip, "install", "--requirement", REQUIREMENTS], check=True)
        stamp.write_text(wanted)


def install_mariadb():
    if all(map(system_program, MARIADB_PROGRAMS)):
        return
    if os.geteuid() != 0 or not system_program("apt-get"):
        sys.exit("MariaDB is missing. On Debian or Ubuntu: sudo apt-get install mariadb-server")
    print("Installing mariadb-server.", flush=True)
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    for words in (["update"], ["install", "--yes", "--no-install-recommends", "mariadb-server"]):
        subprocess.run(["apt-get", "-qq", *words], check=True, env=env)


def main():
    try:
        install_mariadb()
        install_services()
    except subprocess.CalledProcessError as error:
        sys.exit(f"Failed with exit code {error.returncode}: {' '.join(map(str, error.cmd))}")


if __name__ == "__main__":
    main()
