"""What must hold for every command, and for the table that lists them."""

import argparse
import ast
import importlib.metadata
import itertools
import re
import subprocess
import sys
import unittest

from osc_placement import api, ask
from tests.support import command_reference
from tests.support.catalogue import ROOT, command_classes, declared_entry_points, make_command

SHORT_NAMES = {"allocation candidate explain": "placement explain"}


class CatalogueTest(unittest.TestCase):
    def test_the_installed_entry_points_are_the_declared_ones(self):
        installed = {}
        for point in importlib.metadata.distribution("osc-placement").entry_points:
            installed.setdefault(point.group, {})[point.name] = point.value
        self.assertEqual(declared_entry_points(), installed)

    def test_no_name_starts_another(self):
        for short, long in itertools.permutations(command_classes(), 2):
            self.assertFalse(long.startswith(f"{short} "), f"{long} would take {short}'s arguments")

    def test_each_help_has_a_version_an_example_and_text_for_every_argument(self):
        for name, command_class in command_classes().items():
            with self.subTest(name):
                parser = make_command(command_class).get_parser(name)
                text = parser.format_help()
                self.assertRegex(text, r"Needs (any version|version 1\.\d+) of the Placement API")
                self.assertIn(f"\n  openstack {SHORT_NAMES.get(name, name)}", text)
                self.assertNotIn("``", text)
                self.assertEqual([], [a.dest for a in parser._actions if not a.help])

    def test_the_host_takes_none_of_their_options_for_its_own(self):
        from openstackclient.shell import OpenStackShell

        taken = list(OpenStackShell().parser._option_string_actions)
        for name, command_class in command_classes().items():
            parser = make_command(command_class).get_parser(name)
            for action in (a for a in parser._actions if not isinstance(a, argparse._HelpAction)):
                for option in action.option_strings:
                    self.assertEqual([], [t for t in taken if t.startswith(option)], name)

    def test_the_command_reference_is_current(self):
        page = command_reference.PAGE.read_text()
        self.assertTrue(page == command_reference.render(), "Run: make docs")


class SourceTest(unittest.TestCase):
    def test_the_plugin_imports_only_the_standard_library(self):
        script = (
            "import sys; before = set(sys.modules); import osc_placement.plugin;"
            "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
        )
        output = subprocess.check_output([sys.executable, "-c", script], text=True)
        self.assertEqual("osc_placement", output.strip())

    def test_microversions_stand_only_in_their_table(self):
        for path in (ROOT / "osc_placement").rglob("*.py"):
            # Nova and Ironic have microversions of their own.
            if path.name != "versions.py" and path.parent.name != "services":
                self.assertIsNone(re.search(r"\bVersion\(1, *\d", path.read_text()), path)

    def test_the_library_page_names_the_whole_public_surface(self):
        for module, name in ((api, "library.md"), (ask, "python-questions.md")):
            page = (ROOT / "docs" / name).read_text()
            self.assertEqual([], [name for name in module.__all__ if f"`{name}`" not in page])

    def test_each_module_and_class_has_a_docstring(self):
        for path in (ROOT / "osc_placement").rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            for node in (node for node in nodes if isinstance(node, ast.Module | ast.ClassDef)):
                self.assertTrue(ast.get_docstring(node), f"{path} {getattr(node, 'name', '')}")
