"""The project's own suite: scripts that people write, and the results recorded beside them."""

import itertools
import re
import shlex
from pathlib import Path

from tests.replay import recording
from tests.replay.clouds import CLOUDS, uuid_of
from tests.replay.recording import ReplayError

FOLDER = Path(__file__).with_name("scenarios")

_HEADING = re.compile(r"== ([a-z0-9.-]+)(?: \(given (\w+)\))?")
_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")


def paths(folder=FOLDER):
    return sorted(folder.glob("*.txt"))


def results_path(script):
    return script.with_suffix(".json")


def read(script):
    """A script's scenarios, in the shape of a recording that has no results yet."""
    scenarios = []
    for number, line in _lines(script):
        try:
            if line.startswith("=="):
                scenarios.append(_scenario(script.stem, line, scenarios))
            elif scenarios:
                scenarios[-1]["steps"] += [_step(variant) for variant in _variants(line)]
            else:
                raise ValueError("a command comes before the first '== name' heading")
        except ValueError as error:
            raise ReplayError(f"{script}, line {number}: {error}.") from error
    if empty := [scenario["name"] for scenario in scenarios if not scenario["steps"]]:
        raise ReplayError(f"{script}: the scenario {empty[0]} has no command.")
    return scenarios


def suite(folder=FOLDER):
    """Every recorded scenario, provided that the results still belong to the scripts."""
    scripts = paths(folder)
    if not scripts:
        raise ReplayError(f"There are no scripts in {folder}.")
    if orphans := sorted(set(folder.glob("*.json")) - set(map(results_path, scripts))):
        raise ReplayError(f"{orphans[0]} has no script.")
    scenarios = []
    for script in scripts:
        results = results_path(script)
        recorded = recording.load(results) if results.exists() else []
        if list(map(_without_results, recorded)) != read(script):
            raise ReplayError(f"{script} and its results are out of step: run `tox -e record`.")
        scenarios += recorded
    return scenarios


def _without_results(scenario):
    steps = [
        {key: step[key] for key in ("env", "argv") if key in step} for step in scenario["steps"]
    ]
    return {**scenario, "steps": steps}


def _lines(script):
    """Numbered lines without the comments; an indented one continues the line before."""
    lines = []
    for number, line in enumerate(script.read_text(encoding="utf-8").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line[0].isspace() and lines:
            lines[-1][1] += " " + line.strip()
        else:
            lines.append([number, line.strip()])
    return lines


def _scenario(area, line, earlier):
    heading = _HEADING.fullmatch(line)
    if not heading:
        raise ValueError("a heading reads '== name' or '== name (given cloud)'")
    name, given = f"{area}/{heading[1]}", heading[2]
    if given and given not in CLOUDS:
        raise ValueError(f"there is no cloud called {given}")
    if any(scenario["name"] == name for scenario in earlier):
        raise ValueError(f"the name {heading[1]} is taken")
    return {"name": name, **({"given": given} if given else {}), "steps": []}


def _variants(line):
    # The split puts plain text at the even places and choices at the odd ones.
    parts = [
        part.split("|") if place % 2 else [part] for place, part in enumerate(_CHOICE.split(line))
    ]
    return map("".join, itertools.product(*parts))


def _step(line):
    words = shlex.split(re.sub(r"\$(\w+)", lambda name: uuid_of(name[1]), line))
    env = {}
    while words and re.match(r"OS_\w+=", words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if words and words[0].startswith("@"):
        version = words.pop(0)[1:]
        if version != "default":
            words = ["--os-placement-api-version", version, *words]
    return {**({"env": env} if env else {}), "argv": words}
