import sys

from tests.replay.runner import main

sys.exit(main())
