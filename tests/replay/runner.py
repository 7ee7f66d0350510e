"""Replay a recording through the real shell against the sandbox, and report every miss."""

import argparse
import fnmatch
import shlex
import shutil
import sys
import textwrap

from tests.replay import compare, player, recording, scripts
from tests.replay.recording import ReplayError


def main(argv=None):
    args = _parser().parse_args(argv)
    try:
        scenarios = recording.load(args.recording) if args.recording else scripts.suite()
        chosen = [each for each in scenarios if fnmatch.fnmatchcase(each["name"], args.only)]
        if not chosen:
            raise ReplayError(f"No scenario's name matches {args.only!r}.")
        if not shutil.which(args.python):
            raise ReplayError(f"There is no Python interpreter at {args.python}.")
        # The budget is for the whole: one scenario may spend what another saves.
        budget = recording.request_budget(scenarios) if chosen == scenarios else None
        played = player.play_all(chosen, args.program, args.python, args.jobs)
        return report(chosen, played, budget, args.program)
    except (ReplayError, ChildProcessError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def report(scenarios, played, budget, program):
    """Print the misses as they come, then the totals; return the exit code."""
    passed = failed = requests = 0
    for scenario, steps in zip(scenarios, played, strict=True):
        for number, (expected, actual) in enumerate(zip(scenario["steps"], steps, strict=True), 1):
            requests += len(actual["sent"])
            if lines := compare.differences(expected, actual):
                failed += 1
                _print_miss(f"{scenario['name']}, step {number}", program, actual, lines)
            else:
                passed += 1
    over_budget = budget is not None and requests > budget
    if budget is None:
        print(f"{requests} requests sent")
    else:
        print(f"{requests} requests sent, {budget} recorded{': TOO MANY' if over_budget else ''}")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or over_budget else 0


def _print_miss(where, program, step, lines):
    variables = [f"{name}={value}" for name, value in step.get("env", {}).items()]
    command = shlex.join([*variables, program, *step["argv"]])
    body = [f"$ {command}", *lines, *(f"sent: {request}" for request in step["sent"])]
    print(f"MISS {where}", textwrap.indent("\n".join(body), "  "), "", sep="\n", flush=True)


def above_zero(text):
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)


def _parser():
    parser = argparse.ArgumentParser(prog="python -m tests.replay", description=__doc__)
    add = parser.add_argument
    add("recording", nargs="?", help="a recording's path (default: the project's own suite)")
    add("--program", choices=["openstack", "placement"], default="openstack")
    add("--python", metavar="PATH", default=sys.executable, help="take the program from here")
    add("--only", metavar="NAME_GLOB", default="*", help="replay only these scenarios")
    add(
        "--jobs",
        metavar="N",
        type=above_zero,
        default=2,
        help="sandboxes side by side (default: 2)",
    )
    return parser
