"""Record the results of the project's scripts from the reference client."""

import argparse
import os
import sys

from tests.replay import compare, player, recording, scripts
from tests.replay.recording import ReplayError
from tests.replay.reference import reference_python


def main(argv=None):
    known = {script.stem: script for script in scripts.paths()}
    parser = argparse.ArgumentParser(prog="python -m tests.replay.record", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of: {', '.join(known)}")
    areas = parser.parse_args(argv).areas or list(known)
    if unknown := [area for area in areas if area not in known]:
        parser.error(f"there is no script called {unknown[0]}")
    # The service and the reference both print sets, whose order follows the hash seed.
    os.environ["PYTHONHASHSEED"] = "0"
    try:
        record([known[area] for area in areas], reference_python())
    except (ReplayError, ChildProcessError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


def record(paths, python):
    areas = {script: scripts.read(script) for script in paths}
    everything = [scenario for scenarios in areas.values() for scenario in scenarios]
    played = list(player.play_all(everything, "openstack", python, jobs=2))
    for scenario, steps in zip(everything, played, strict=True):
        scenario["steps"] = [{key: step[key] for key in step if key != "sent"} for step in steps]
    for script, scenarios in areas.items():
        results = scripts.results_path(script)
        if results.exists():
            keep_equivalent(recording.load(results), scenarios)
        results.write_text(recording.dumps(scenarios), encoding="utf-8")
        print(f"{results.name}: {sum(len(each['steps']) for each in scenarios)} invocations")


def keep_equivalent(old, new):
    """Keep the old text of a result that differs only in an order that is left open."""
    before = {scenario["name"]: scenario["steps"] for scenario in old}
    for scenario in new:
        for was, step in zip(before.get(scenario["name"], []), scenario["steps"], strict=False):
            if was["argv"] == step["argv"] and not compare.differences(was, step):
                step["stdout"] = was["stdout"]


if __name__ == "__main__":
    sys.exit(main())
