"""Tab, pressed in real interactive shells."""

import socket
import tempfile
from pathlib import Path

import pexpect

from tests.support.case import ServiceCase
from tests.support.proxy import SILENCE

HOSTILE = "odd $(touch run) `touch run`; 'q' \"q\" *"


class Completion:
    """``show`` takes the place of the completed line's command, and writes down its words."""

    shell: str
    start: str
    set_up: str

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "cloud.json").touch()
        self.provider("compute-1", traits=["CUSTOM_GOLD"], CUSTOM_METAL=1)
        self.provider(HOSTILE)

    def open_shell(self, program):
        script = self.folder / "script"
        self.program = program
        script.write_text(self.ok(f"complete --shell {self.shell}").stdout)
        env = {**self.env, "HOME": str(self.folder), "TERM": "dumb", "HISTFILE": "/dev/null"}
        self.terminal = pexpect.spawn(
            self.start, env=env, cwd=self.folder, encoding="utf-8", timeout=60, dimensions=(24, 400)
        )
        self.addCleanup(self.terminal.close, force=True)
        self.enter(f"{self.set_up}; source {script}")

    def enter(self, keys):
        self.terminal.send(f"{keys}; printf 'do%s\\n' ne\r")
        self.terminal.expect("done\r\n")

    def assert_completes(self, typed, *ending):
        """After one Tab, the line must end in these words."""
        self.enter(f"{self.program} {typed}\t\x01show \x05 > words")
        words = (self.folder / "words").read_text().splitlines()
        self.assertEqual(list(ending), words[-len(ending) :], self.terminal.before)

    def test_commands_options_and_names(self):
        self.open_shell("placement")
        for typed, ending in {
            "resource prov": "provider",
            "--os-interface admin placement capa": "capacity",
            "resource provider list --in-t": "--in-tree",
            "trait list --os-cac": "--os-cacert",
            "trait list -f js": "json",
            "resource provider inventory list com": "compute-1",
            "resource provider show odd": HOSTILE,
            "resource provider create com": "com",
            "trait show CUSTOM_G": "CUSTOM_GOLD",
            "fit --required HW_NUMA_ROOT,CUSTOM_G": "HW_NUMA_ROOT,CUSTOM_GOLD",
            "capacity --resource-class CUSTOM_M": "CUSTOM_METAL",
            "fit --resource VCPU=1,CUSTOM_M": "VCPU=1,CUSTOM_METAL=",
            "resource provider inventory update --resource VCPU:all": "VCPU:allocation_ratio=",
            "resource provider allocation set x --allocation rp=com": "rp=compute-1",
            "diff clo": "cloud.json",
        }.items():
            with self.subTest(typed):
                self.assert_completes(typed, ending)
        self.assertFalse((self.folder / "run").exists())

    def test_without_a_cloud_it_offers_no_name_and_says_nothing(self):
        silent = self.through_proxy(lambda _: SILENCE).url
        with socket.create_server(("127.0.0.1", 0)) as closed:
            refusing = f"http://127.0.0.1:{closed.getsockname()[1]}"
        self.env = {k: v for k, v in self.env.items() if "OS_CLIENT" in k or k[:3] != "OS_"}
        self.open_shell("placement")
        token = "--os-auth-type admin_token --os-token x --os-endpoint"
        for credentials in (
            "",
            f"{token} {silent}",
            f"{token} {refusing}",
            f"--os-auth-url {silent} --os-username me --os-project-id p",
        ):
            with self.subTest(credentials):
                self.assert_completes(f"{credentials} resource provider show com", "show", "com")
                self.assertNotRegex(self.terminal.before, "Traceback|Password|Missing|connect")
        # The options on the line count.
        reached = f"--os-auth-type admin_token --os-endpoint {self.sandbox.url}"
        reached += f" --os-token {self.sandbox.token}"
        self.assert_completes(f"{reached} resource provider show com", "compute-1")

    def test_commands_and_options_in_openstack(self):
        self.open_shell("openstack")
        self.assert_completes("resource prov", "provider")
        self.assert_completes("placement capa", "capacity")
        self.assert_completes("resource provider inventory upd", "update")
        self.assert_completes("resource provider list --in-t", "--in-tree")
        self.assert_completes("placement diff clo", "cloud.json")


class BashTest(Completion, ServiceCase):
    shell = "bash"
    start = "bash --norc --noprofile"
    # cliff's script for openstack needs the package.
    set_up = 'show() { printf "%s\\n" "$@"; }; . /usr/share/bash-completion/bash_completion'


class ZshTest(Completion, ServiceCase):
    shell = "zsh"
    start = "zsh --no-rcs"
    set_up = 'show() { printf "%s\\n" "$@"; }; bindkey -e; autoload -U compinit; compinit -u -D'


class FishTest(Completion, ServiceCase):
    shell = "fish"
    start = "fish --no-config --private"
    set_up = 'function show; printf "%s\\n" $argv; end'
