"""Where the services' programs are."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
VENV = Path(os.environ.get("PLACEMENT_TEST_SERVICES_VENV") or ROOT / ".venv-services").absolute()
MARIADB_PROGRAMS = ("mariadbd", "mariadb-install-db")
PROMETHEUS_PROGRAMS = ("prometheus", "promtool", "prometheus-node-exporter")
#: Where Debian's packages go that are unpacked, not installed.
UNPACKED = VENV / "debian"


def service_program(name):
    path = VENV / "bin" / name
    if not path.exists():
        raise RuntimeError(f"{path} is missing. Run: python -m tests.integration.install")
    return path


def system_program(name):
    """The program's path, or None. A user's PATH seldom has the folders that hold daemons."""
    others = f"/usr/sbin:/usr/local/sbin:/usr/libexec:{UNPACKED}/usr/bin"
    return shutil.which(name) or shutil.which(name, path=others)
