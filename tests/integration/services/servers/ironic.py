"""The ``ironic`` program, kept in its launcher's process group so that it ends with it."""

import os
import sys
from importlib import metadata

if __name__ == "__main__":
    os.setsid = lambda: None
    (program,) = metadata.entry_points(group="console_scripts", name="ironic")
    sys.exit(program.load()())
