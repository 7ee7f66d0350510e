"""The declared dependencies, against the source's imports and the stacks that users have."""

import ast
import configparser
import sys
import unittest
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.stacks.build import RELEASED, pins
from tests.support.environments import ROOT


def requirements(extra=None):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    listed = (
        setup["options.extras_require"][extra] if extra else setup["options"]["install_requires"]
    )
    found = map(Requirement, listed.split())
    return {canonicalize_name(each.name): each.specifier for each in found}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


class RequirementsTest(unittest.TestCase):
    def test_each_stack_meets_every_floor(self):
        wanted = requirements()
        for stack in RELEASED:
            for name, version in pins(stack).items():
                if specifier := wanted.get(canonicalize_name(name)):
                    self.assertIn(version, specifier, f"{name} on {stack}")

    def test_the_oldest_stack_pins_every_dependency(self):
        """Or its floor would never be tested."""
        self.assertEqual(set(), requirements().keys() - set(map(canonicalize_name, pins("zed"))))

    def test_whatever_the_client_imports_is_declared(self):
        sources = (ROOT / "osc_placement").rglob("*.py")
        packages, declared = metadata.packages_distributions(), requirements()
        for path in (path for path in sources if path.parent.name != "sandbox"):
            extra = requirements("database") if path.match("nova_db/database.py") else {}
            for module in set(imported_modules(path)) - sys.stdlib_module_names - {"osc_placement"}:
                self.assertIn(canonicalize_name(packages[module][0]), declared | extra, path)
