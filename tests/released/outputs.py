"""Runs command lines on a release's kept clouds, and reduces what they print to its shape."""

import json
import re
import shutil
import tempfile

from prometheus_client.parser import text_string_to_metric_families

from tests.support.fake_nova import FakeNova
from tests.support.snapshots import SnapshotCase

# Classes and UUIDs: these keys are data, and come in the database's order.
_DATA_KEY = re.compile(r"[A-Z][A-Z0-9_]*|[0-9a-f-]{36}")
# Scripts match on the values of these.
_WORDS = ("kind", "severity", "result", "action", "code")
_TYPES = {type(None): "null", bool: "boolean", int: "number", float: "number", str: "text"}


def shape(value, path="$", found=None):
    """For each path, the forms seen there: a type, a fixed word, or an object's keys in order."""
    found = {} if found is None else found
    if isinstance(value, dict):
        form = [key for key in value if not _DATA_KEY.fullmatch(key)]
        parts = [(f"{path}.{key if key in form else '*'}", part) for key, part in value.items()]
    elif isinstance(value, list):
        form, parts = "list", [(f"{path}[]", part) for part in value]
    else:
        is_word = isinstance(value, str) and path.rpartition(".")[2] in _WORDS
        form, parts = f"={value}" if is_word else _TYPES[type(value)], []
    if form not in found.setdefault(path, []):
        found[path] = sorted([*found[path], form], key=str)
    for place, part in parts:
        shape(part, place, found)
    return found


def metrics_in(text):
    """The labels of each metric, in the form that ``shape`` gives an object's keys."""
    families = text_string_to_metric_families(text)
    return {sample.name: [sorted(sample.labels)] for one in families for sample in one.samples}


class KeptCloudCase(SnapshotCase):
    """What the recorder and the tests do alike."""

    _loaded = {}

    def load(self, snapshot):
        """Leave the service as applying ``snapshot`` to an empty one does, which takes seconds."""
        self.sandbox.reset(self._loaded.get(snapshot))
        if snapshot not in self._loaded:
            self.apply(snapshot, "--allocations")
            self._loaded[snapshot] = self.sandbox.save()

    def nova(self, release):
        """Start the Nova that goes with before-repair.json, and return its variables."""
        listed = json.loads((release / "nova.json").read_text())
        nova = self.enterContext(FakeNova(page_size=100))
        for name, uuid in listed["hypervisors"].items():
            nova.add_hypervisor(name, uuid)
        for uuid, host in listed["servers"].items():
            nova.add_server(uuid, host)
        return nova.variables

    def run_lines(self, release, cloud, lines):
        """Yield each line with its outcome and stderr. Each starts from ``cloud``, as kept."""
        env = self.nova(release) if cloud == "before-repair.json" else {}
        if cloud == "context.json":
            env = {"PLACEMENT_CONTEXT": str(release / cloud)}
        for line in lines:
            self.load(release / cloud)
            self.program, _, words = line.partition(" ")
            folder = tempfile.mkdtemp(dir=self.folder)
            shutil.copytree(release, folder, dirs_exist_ok=True)
            result = self.cli(words, env=env, cwd=folder)
            del self.program
            try:
                prints = shape(result.json())
            except ValueError:
                prints = metrics_in(result.stdout) if words.startswith("metrics") else {}
            yield line, {"exit": result.exit, "prints": prints}, result.stderr
