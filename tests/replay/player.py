"""Runs scenarios through a real shell against a sandbox, and notes what came back."""

import contextlib
import queue
import re
from concurrent.futures import ThreadPoolExecutor

from tests.replay import clouds
from tests.replay.proxy import CountingProxy
from tests.support.sandbox import Sandbox
from tests.support.shell import Shell

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PLACEHOLDER = re.compile(r"\{\{id\d+\}\}")


def play_all(scenarios, program, python, jobs):
    """Yield each scenario's steps as they went, in order, running ``jobs`` side by side."""
    idle = queue.SimpleQueue()
    with contextlib.ExitStack() as players:

        def play(scenario):
            try:
                player = idle.get_nowait()
            except queue.Empty:
                player = players.enter_context(Player(program, python))
            try:
                return player.play(scenario)
            finally:
                idle.put(player)

        pool = ThreadPoolExecutor(jobs)
        try:
            yield from pool.map(play, scenarios)
        finally:
            pool.shutdown(cancel_futures=True)


class Player:
    """A sandbox, a warm shell, and the counting proxy between them."""

    def __init__(self, program, python):
        with contextlib.ExitStack() as stack:
            self._shell = stack.enter_context(Shell(program, python))
            # Which of several equal rows or faults comes first differs between databases.
            self._sandbox = stack.enter_context(Sandbox(database_server=None))
            self._proxy = stack.enter_context(CountingProxy(self._sandbox.url))
            self._stack = stack.pop_all()
        self._env = {**self._sandbox.env, "OS_ENDPOINT": self._proxy.url}
        self._states = {None: self._sandbox.save()}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def play(self, scenario):
        """The steps with the results of this run; ``sent`` lists each one's requests."""
        self._start_from(scenario.get("given"))
        ids = ChosenIds()
        return [self._run(step, ids) for step in scenario["steps"]]

    def _start_from(self, cloud):
        if cloud not in self._states:
            self._sandbox.reset()
            clouds.build(self._sandbox, cloud)
            self._states[cloud] = self._sandbox.save()
        self._sandbox.reset(self._states[cloud])

    def _run(self, step, ids):
        self._proxy.request_lines.clear()
        argv = [ids.fill(word) for word in step["argv"]]
        code, stdout, stderr = self._shell.run(argv, {**self._env, **step.get("env", {})})
        ids.learn(step, stdout)
        return {
            **step,
            "exit": code,
            "stdout": ids.mask(stdout),
            "stderr": ids.mask(usage_error(stderr) if code == 2 else stderr),
            "sent": [ids.mask(line) for line in self._proxy.request_lines],
        }


class ChosenIds:
    """The UUIDs that the service chose in one scenario, known as ``{{id1}}``, ``{{id2}}``..."""

    def __init__(self):
        self._uuids = {}

    def learn(self, step, stdout):
        found = _UUID.search(stdout)
        command = " ".join(step["argv"])
        if not found or "resource provider create" not in command or found[0] in command:
            return
        if "stdout" in step:
            names = _PLACEHOLDER.findall(step["stdout"])
        else:
            names = [f"{{{{id{len(self._uuids) + 1}}}}}"]
        if names and found[0] not in self._uuids.values():
            self._uuids.setdefault(names[0], found[0])

    def fill(self, text):
        return _PLACEHOLDER.sub(lambda name: self._uuids.get(name[0], name[0]), text)

    def mask(self, text):
        for name, uuid in self._uuids.items():
            text = text.replace(uuid, name)
        return text


def usage_error(stderr):
    """Argparse's last message alone: the usage text before it is help, not interface."""
    _, found, message = stderr.rpartition("error: ")
    if not found:
        return stderr
    # Python releases differ on whether they quote the choices.
    start, marker, choices = message.partition("(choose from ")
    return found + start + marker + choices.replace("'", "")
