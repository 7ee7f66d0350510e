import sys

from osc_placement.sandbox.cli import main

sys.exit(main())
