"""Record the reference's functional tests, replay them, and run them against this plugin."""

import argparse
import json
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.replay import player, recording, runner
from tests.replay.reference import REFERENCE
from tests.support.environments import CONSTRAINTS, ROOT, Environment, run
from tests.support.sandbox import clean_environment

FOLDER = ROOT / ".venv-compat"
RECORDING = FOLDER / "replay-928.json"
TESTS, INVOCATIONS = 160, 928
_THEIR_NEEDS = ("python-openstackclient", "openstack-placement", "oslotest", "wsgi-intercept")
_SHARES = 2


def run_their_tests(environment, *, watch=False):
    """The steps of each test, by its name. Every test must pass."""
    env = clean_environment()
    env["PATH"] = f"{environment.bin}:{env['PATH']}"
    witness = [environment.python, "-P", Path(__file__).with_name("witness.py")]

    def run_share(share):
        with tempfile.TemporaryDirectory() as folder:
            words = [share, _SHARES, "seen.json", *(["watch"] if watch else [])]
            run(*witness, *words, env=env, cwd=folder)
            return json.loads(Path(folder, "seen.json").read_text())

    steps, missed = {}, {}
    with ThreadPoolExecutor(_SHARES) as pool:
        for seen in pool.map(run_share, range(_SHARES)):
            steps |= seen["steps"]
            missed |= seen["missed"]
    for name, why in missed.items():
        print(f"FAILED {name}\n  {why.strip().splitlines()[-1]}")
    print(f"{len(steps) - len(missed)} of {len(steps)} tests passed", flush=True)
    if missed or len(steps) != TESTS:
        raise ChildProcessError(f"All {TESTS} of the reference's tests must pass.")
    return steps


def scenario_of(name, steps):
    ids = player.ChosenIds()
    for step in steps:
        ids.learn({"argv": step["argv"]}, step["stdout"])
        if step["exit"] == 2:
            step["stderr"] = player.usage_error(step["stderr"])
    masked = json.loads(ids.mask(json.dumps(steps)))
    return {"name": name.removeprefix("osc_placement.tests.functional."), "steps": masked}


def record(reference):
    seen = run_their_tests(reference, watch=True)
    scenarios = [scenario_of(name, steps) for name, steps in sorted(seen.items()) if steps]
    count = sum(len(scenario["steps"]) for scenario in scenarios)
    if count != INVOCATIONS:
        raise ChildProcessError(f"Recorded {count} invocations, and not {INVOCATIONS}.")
    RECORDING.write_text(recording.dumps(scenarios), encoding="utf-8")
    print(f"{count} invocations are in {RECORDING.relative_to(ROOT)}")


def record_and_replay(reference, ours):
    print(f"== Recording from {REFERENCE}", flush=True)
    record(reference)
    for program in ("openstack", "placement"):
        print(f"== Replaying through {program}", flush=True)
        if code := runner.main([str(RECORDING), "--program", program, f"--python={ours.python}"]):
            return code
    return 0


def prove(runs, *, with_replay):
    reference, ours = Environment(FOLDER / "reference"), Environment(FOLDER / "ours")
    reference.install("--constraint", CONSTRAINTS, REFERENCE, *_THEIR_NEEDS)
    ours.install_checkout("--constraint", CONSTRAINTS, *_THEIR_NEEDS)
    if with_replay and (code := record_and_replay(reference, ours)):
        return code

    print("== Running the reference's tests against this plugin", flush=True)
    their_tests = (each.site_packages / "osc_placement" / "tests" for each in (reference, ours))
    shutil.copytree(*their_tests, dirs_exist_ok=True)
    for _ in range(runs):
        run_their_tests(ours)
    return 0


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.compat", description=__doc__)
    text = "how often to run the reference's tests against this plugin (default: 1)"
    parser.add_argument("--runs", metavar="N", type=runner.above_zero, default=1, help=text)
    text = "neither record nor replay, where a stored recording has been replayed already"
    parser.add_argument("--no-replay", action="store_true", help=text)
    options = parser.parse_args()
    try:
        return prove(options.runs, with_replay=not options.no_replay)
    except ChildProcessError as error:
        print(error, file=sys.stderr)
        return 1


sys.exit(main())
