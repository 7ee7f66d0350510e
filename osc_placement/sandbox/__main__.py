"""Runs the sandbox as ``python -m osc_placement.sandbox``."""

import sys

from osc_placement.sandbox.cli import main

sys.exit(main())
