"""Files as people write them."""

import dataclasses
import io
import json
import re
import tempfile
import unittest
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from osc_placement.api import InvalidInput
from osc_placement.snapshots.document import KEEP, read_document
from osc_placement.snapshots.text import MOST_MEBIBYTES, FileText
from osc_placement.snapshots.writing import write_json, write_yaml

SAMPLE = (Path(__file__).parents[1] / "samples" / "format-1.yaml").read_text()
AS_JSON = json.dumps(yaml.safe_load(SAMPLE), indent=2)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def read(content, name="f.yaml"):
    content = content.encode() if isinstance(content, str) else content
    return dataclasses.replace(read_document(FileText(name, content)), text=None)


def provider(text):
    return read(f"format: 1\nproviders:\n- {text}\n").providers[0]


class SpellingTest(unittest.TestCase):
    def test_encodings_and_line_ends(self):
        wide = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
        for text, name in ((SAMPLE, "f.yaml"), (AS_JSON, "f.json"), (AS_JSON, "f.yaml")):
            for encoding in ("utf-8", "utf-8-sig", *wide):
                for ending in ("\n", "\r\n", "\r"):
                    with self.subTest(name=name, encoding=encoding, ending=ending):
                        content = text.replace("\n", ending).encode(encoding)
                        self.assertEqual(read(SAMPLE), read(content, name))

    def test_json_with_comments_trailing_commas_and_tabs(self):
        text = AS_JSON.replace("2000", "2000, /* TB */").replace('"cn1",', '"cn1", // a "b')
        text = "# cloud\n" + text.replace("  ", "\t")
        self.assertEqual(read(SAMPLE), read(text, "f.json"))
        named = read('{"format": 1, "providers": [{"name": "a // #,]",},]}', "f.json")
        self.assertEqual("a // #,]", named.providers[0].name)

    def test_pasted_with_its_markdown_fence(self):
        self.assertEqual(read(SAMPLE), read(f"```yaml\n{SAMPLE}```\n"))
        self.assertEqual(read(SAMPLE), read(f"```\n{AS_JSON}\n```", "f.json"))

    def test_quoted_numbers_and_upper_case_uuids(self):
        text = re.sub(r"(?<=: )[0-9.]+(?=[,}\n])", r'"\g<0>"', SAMPLE)
        text = re.sub(r"(?<=uuid: ).*", lambda found: found[0].upper(), text)
        self.assertEqual(read(SAMPLE), read(text))

    def test_names_stay_as_they_are_typed(self):
        for name in ("no", "010", "1e3", "1.10", "0x1F", "12:30", "2026-01-01", "True", "="):
            entry = provider(f"name: {name}\n  parent: {name}")
            self.assertEqual((name, name), (entry.name, entry.parent))

    def test_null_a_name_and_a_missing_key_differ(self):
        found = [
            provider(f"{{name: a{more}}}").parent for more in (", parent: ~", ", parent: '~'", "")
        ]
        self.assertEqual([None, "~", KEEP], found)

    def test_numbers_with_one_meaning(self):
        for spelled in ("1024", "1_024", "+1024", "1024.0", "1.024e3", "' 1024 '"):
            entry = provider(f"{{name: a, inventories: {{VCPU: {spelled}}}}}")
            self.assertEqual("{'VCPU': {'total': 1024}}", repr(entry.inventories))

    def test_times_with_one_meaning(self):
        for spelled in (
            "2026-03-01T09:30:00Z",
            "'2026-03-01T09:30:00Z'",
            "2026-03-01t09:30:00z",
            "2026-03-01 09:30:00+00:00",
            "2026-03-01T10:30+01:00",
            "2026-02-28 23:30:00 -1000",
            "2026-03-01T09:30:00.000Z",
        ):
            with self.subTest(spelled):
                provenance = read(f"format: 3\ntaken_at: {spelled}").provenance
                self.assertEqual({"taken_at": "2026-03-01T09:30:00Z"}, provenance.as_keys())

    def test_format_3_has_all_of_format_2(self):
        text = "undo: true\nonly_if: {traits: [CUSTOM_A]}\ncontext: {}"
        self.assertEqual(read(f"format: 2\n{text}"), read(f"format: 3\n{text}"))

    def test_anchors_and_merge_keys(self):
        text = "format: 1\nproviders:\n- &a {name: a, traits: [T]}\n- {name: b, <<: *a}\n---\n"
        second = read(text).providers[1]
        self.assertEqual(("b", {"T"}), (second.name, second.traits))


class RefusalTest(unittest.TestCase):
    def refusal(self, content, name="f.yaml"):
        with self.assertRaises(InvalidInput) as caught:
            read(content, name)
        return str(caught.exception)

    def test_each_names_the_file_the_line_and_the_cause(self):
        for old, new, line, cause in [
            ("format: 1", "format: 4\nnovel: 1", 2, "format 4 is newer"),
            ("format: 1", "format: 1\ncontext: {}", 3, "'context' needs 'format: 2'"),
            ("format: 1", "format: 2\nregion: east", 3, "'region' needs 'format: 3'"),
            ("format: 1", "format: 2\ntaken_at: 2026-03-01T09:30Z", 3, "needs 'format: 3'"),
            ("format: 1", "format: 3\ntaken_at: 2026-03-01 09:30:00", 3, "has no time zone"),
            ("format: 1", "format: 3\ntaken_at: 2026-03-01", 3, "has no time zone"),
            ("format: 1", "format: 3\ntaken_at: 01/03/2026 09:30Z", 3, "is not a time"),
            ("format: 1", "format: 3\ntaken_at: 1772357400", 3, "write it like 2026-"),
            ("format: 1", "format: 3\ntaken_at: 0001-01-01T00:00+01:00", 3, "is not a time"),
            ("format: 1", "format: 3\ntaken_at:", 3, "null is not a time"),
            ("format: 1", "format: 3\nregion: [east]", 3, "region: it must be text"),
            ("    parent: null", "    parnet: null", 8, "did you mean 'parent'"),
            ("    parent: null", "    name: again", 8, "'name' is repeated"),
            ("    parent: null", "\tparent: null", 8, "tab"),
            ("format: 1", "format:\xa01", 3, "no-break space"),
            ("name: pool", "name: cn1", 18, "providers[0] has it too"),
            ("name: pool", "name: null", 18, "put it in quotes"),
            ("name: pool", f"name: {'x' * 201}", 18, "the most is 200"),
            ("name: pool", "name: !!python/name:os.system ''", 18, "the tag"),
            ("name: pool", "name: po\x01ol", 18, "control character"),
            ("name: pool", "name: *none", 18, "no anchor"),
            ("262144", "0100", 11, "octal"),
            ("262144", "256.000", 11, "256 or 256000"),
            ("262144", "262,144", 11, "must be a number"),
            ("262144", "256G", 11, "inventories.MEMORY_MB: it must be a number"),
            ("262144", "1.5", 11, "whole number"),
            ("262144", "2147483648", 11, "between 1 and 2147483647"),
            ("4.0", ".nan", 10, "allocation_ratio: it must be a number"),
            ("4.0", "1e39", 10, "out of range"),
            ("[COMPUTE_NODE, CUSTOM_GOLD]", "", 12, "write [] for none"),
            ("[COMPUTE_NODE, CUSTOM_GOLD]", "CUSTOM_GOLD", 12, "must be a list"),
            ("COMPUTE_NODE", "compute_node", 12, "did you mean 'COMPUTE_NODE'"),
            ("[a6000000-", "[rack-", 13, "aggregates[0]: 'rack-"),
            ("{VCPU: 2}", "{}", 30, "needs an amount"),
        ]:
            with self.subTest(new):
                message = self.refusal(SAMPLE.replace(old, new, 1))
                self.assertRegex(message, rf"^f\.yaml, line {line}\b")
                self.assertIn(cause, message)

    def test_json_has_lines_too(self):
        line = AS_JSON[: AS_JSON.index("262144")].count("\n") + 1
        for new, cause in [
            ("true", "providers[0].inventories.MEMORY_MB: it must be a number, not true"),
            ("NaN", "NaN is not a finite number"),
            ('1, "VCPU": 2', "'VCPU' is repeated"),
            ("1 2", "not valid JSON"),
        ]:
            with self.subTest(new):
                message = self.refusal(AS_JSON.replace("262144", new), "f.json")
                self.assertRegex(message, rf"^f\.json, line {line}\b")
                self.assertIn(cause, message)

    def test_files_that_are_no_snapshot(self):
        for content, cause in [
            ("", "it is empty"),
            ("[1]", "not a mapping"),
            ("providers: []", "'format' is missing; add 'format: 1'"),
            ("region: east", "'format' is missing; add 'format: 3'"),
            ("format: 1\n---\nformat: 1", "more than one YAML document"),
            (AS_JSON[:-9], "ends too soon"),
            ('{"format": 1, "providers": [{"name": "\\ud800"}]}', "half a character"),
            ("format: 1\n# caf\xe9".encode("latin-1"), "line 2: this is not UTF-8"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.refusal(content, "f.json"))

    def test_limits(self):
        laughs = "a0: &a0 [x, x]\n" + "".join(
            f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
        )
        self.assertIn("aliases stand for more than", self.refusal(laughs))
        self.assertIn("no anchor", self.refusal("a: &a [*a]"))
        for text, name in (("[" * 100_000, "f.json"), ("a: " + "[" * 100 + "]" * 100, "f.yaml")):
            self.assertIn("nested more than", self.refusal(text, name))
        self.assertIn("too many digits", self.refusal('{"format": %s}' % ("9" * 9000), "f.json"))
        with tempfile.NamedTemporaryFile() as sparse:
            sparse.truncate((MOST_MEBIBYTES << 20) + 1)
            with self.assertRaisesRegex(InvalidInput, "larger than the limit"):
                FileText.of_file(sparse.name)


class PropertyTest(unittest.TestCase):
    @SEEDED
    @given(st.text(max_size=30), st.floats(-1e38, 1e38))
    def test_what_is_written_is_read_back(self, name, ratio):
        entry = {"name": name, "inventories": {"NO": {"allocation_ratio": ratio}}}
        for write, load in ((write_json, json.loads), (write_yaml, yaml.safe_load)):
            stream = io.StringIO()
            write({"format": 1, "providers": [entry]}, stream)
            (found,) = read(stream.getvalue()).providers
            self.assertEqual(entry, {"name": found.name, "inventories": found.inventories})
            self.assertEqual([entry], load(stream.getvalue())["providers"])

    @SEEDED
    @given(
        st.sampled_from([SAMPLE, AS_JSON]),
        st.randoms(use_true_random=False),
        st.text("{}[]:,\"'\\&*!#-?<\n\t 0a\x00é", max_size=4),
    )
    def test_a_damaged_file_is_read_or_refused_in_one_line(self, text, rng, junk):
        start = rng.randrange(len(text))
        try:
            read(text[:start] + junk + text[start + rng.randrange(20) :])
        except InvalidInput as refusal:
            self.assertRegex(str(refusal), r"\Af\.yaml[^\n]+\Z")
