"""Install the checkout on each client stack, and test both programs there."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from tests.integration import install
from tests.stacks.build import NEWEST, RELEASED, build
from tests.support.environments import ROOT, build_wheel, run

STACKS = [*RELEASED, NEWEST]


def check(stack, wheel):
    """Whether it passed."""
    modules = ["tests.stacks.test_stack"]
    if stack in (STACKS[0], NEWEST):
        modules.append("tests.stacks.test_completion")
    try:
        environment = build(stack, wheel)
        env = {**os.environ, "PLACEMENT_TEST_CLIENT_PYTHON": str(environment.python)}
        run(sys.executable, "-m", "unittest", *modules, env=env, cwd=ROOT)
    except ChildProcessError as error:
        print(f"{stack}: FAILED\n{error}", flush=True)
        return False
    python = run(environment.python, "--version").strip()
    client = environment.packages()["python-openstackclient"]
    print(f"{stack}: passed, on {python} with python-openstackclient {client}", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stacks", description=__doc__)
    parser.add_argument("stacks", nargs="*", metavar="STACK", help=f"of: {', '.join(STACKS)}")
    stacks = parser.parse_args().stacks or STACKS
    if unknown := [stack for stack in stacks if stack not in STACKS]:
        parser.error(f"there is no stack called {unknown[0]}")
    install.main()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(3) as pool:
        wheel = build_wheel(folder)
        passed = list(pool.map(lambda stack: check(stack, wheel), dict.fromkeys(stacks)))
    return 0 if all(passed) else 1


sys.exit(main())
