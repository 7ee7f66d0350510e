"""Reads and writes recordings: scenarios, their steps, and what each step gave."""

import json
from pathlib import Path

from tests.replay.clouds import CLOUDS


class ReplayError(Exception):
    """A fault in the suite's input or set-up, told in one line."""


def load(path):
    """The scenarios of a file that holds either one a line or a JSON list of them."""
    try:
        text = Path(path).read_text(encoding="utf-8")
    except OSError as error:
        raise ReplayError(f"Cannot read the recording {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ReplayError(f"{path} is not a recording: it is not UTF-8 text.") from error
    if text.lstrip().startswith("["):
        scenarios = _parse(text, path, 1)
    else:
        lines = enumerate(text.split("\n"), 1)
        scenarios = [_parse(line, path, number) for number, line in lines if line.strip()]
    if not scenarios:
        raise ReplayError(f"{path} is not a recording: it holds no scenario.")
    for number, scenario in enumerate(scenarios, 1):
        if fault := _fault(scenario):
            raise ReplayError(f"{path} is not a recording: scenario {number} {fault}.")
    return scenarios


def dumps(scenarios):
    """A JSON list with one step a line, so that a change reads well in a diff."""
    blocks = []
    for scenario in scenarios:
        head = json.dumps({key: value for key, value in scenario.items() if key != "steps"})
        steps = ",\n".join(f"  {json.dumps(step)}" for step in scenario["steps"])
        blocks.append(f'{head[:-1]}, "steps": [\n{steps}\n]}}')
    return "[\n" + ",\n".join(blocks) + "\n]\n"


def request_budget(scenarios):
    """How many requests the recorded client sent, or None where the recording does not say."""
    lists = [step["http"] for scenario in scenarios for step in scenario["steps"] if "http" in step]
    return sum(map(len, lists)) if lists else None


def _parse(text, path, first_line):
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise ReplayError(f"{path} is not a recording: line {line} is not JSON.") from error


def _fault(scenario):
    if not isinstance(scenario, dict) or not isinstance(scenario.get("name"), str):
        return "has no name"
    if scenario.get("given") not in (None, *CLOUDS):
        return f"starts from the unknown cloud {scenario['given']!r}"
    if not isinstance(scenario.get("steps"), list) or not scenario["steps"]:
        return "has no steps"
    kinds = {"argv": list, "exit": int, "stdout": str, "stderr": str, "env": dict, "http": list}
    for number, step in enumerate(scenario["steps"], 1):
        given = {"env": {}, "http": [], **step} if isinstance(step, dict) else {}
        for key, kind in kinds.items():
            if not isinstance(given.get(key), kind):
                return f"has no valid {key!r} in step {number}"
        if not all(isinstance(word, str) for word in [*given["argv"], *given["env"].values()]):
            return f"has a word that is not text in step {number}"
    return None
