"""Seeded fuzzing: a reader gives a contract or a refusal, and never loses an item."""

import contextlib
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from untildone.contract.readers.contract_file import read_contract
from untildone.errors import Invalid

SAMPLES = sorted((Path(__file__).parent / "samples").iterdir())
SCRAPS = [
    *"\n\t `*_#-|:[]{}!&'\"\\<>,~=é🚀\u2028\x85\ufeff",
    *("\n- ", "\n  - ", "\n## ", "```", "\n---\n", "<!--", "-->", "check: ", "exists: ", "Verify:", "[x] ", "null"),
    *("Done when", "1. ", "\n| ", "&a ", "*a", "? ", "\\ud83d", "tasks: "),
]
edits = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 12), st.sampled_from(["", *SCRAPS])), max_size=6)
commands = st.text("ab #!:'\"\\[]{}*&|,-$é", min_size=1, max_size=20).map(str.strip).filter(bool)


def read_or_refuse(text, name):
    try:
        read_contract(text, name)
    except Invalid as refused:
        file, line, _ = refused.cause.split(":", 2)
        assert (file, int(line) > 0) == (name, True), refused


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
@settings(max_examples=300)
@given(edits)
def test_a_damaged_file_is_read_or_refused_with_a_line(sample, changes):
    text = sample.read_text()
    for position, length, scrap in changes:
        position %= len(text)
        text = text[:position] + scrap + text[position + length :]
    read_or_refuse(text, sample.name)


@pytest.mark.parametrize("name", ["c.md", "c.yaml"])
@settings(max_examples=400)
@given(st.lists(st.sampled_from(SCRAPS), max_size=25).map("".join))
def test_noise_is_read_or_refused_with_a_line(name, text):
    read_or_refuse(text, name)


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 3),
            st.sampled_from(["- ", "* ", "1. ", "• ", "a) ", "", "- [x] ", "[ ] "]),
            st.sampled_from(["", ":", ".", "\n", " `code`"]),
            st.none() | commands,
        ),
        min_size=1,
        max_size=8,
    )
)
def test_no_item_and_no_check_under_a_done_heading_is_lost(lines):
    text, checks = "# Goal\n## Done when\n- first\n", []
    for number, (depth, mark, ending, command) in enumerate(lines):
        text += f"{'  ' * depth}{mark}word{number}x{ending}\n"
        if command and mark.strip("# "):
            text += f"{'  ' * depth}  - check: `{command}`\n"
            checks.append(command)
    with contextlib.suppress(Invalid):
        fields, _ = read_contract(text, "c.md")
        assert sorted(each.check for each in fields["criteria"] if each.check) == sorted(checks)
        assert all(f"word{number}x" in repr(fields) for number in range(len(lines))), text


@settings(max_examples=300)
@given(commands)
def test_a_command_comes_back_as_it_was_written(command):
    for name, text in [
        ("c.json", json.dumps({"verify": command})),
        ("c.yaml", yaml.safe_dump({"verify": command})),
        ("c.md", f"Verify: `{command}`"),
    ]:
        assert read_contract(text, name)[0]["verify_command"] == command


@settings(max_examples=500)
@given(commands)
def test_an_unquoted_command_is_kept_or_refused(command):
    """Quotes round the whole value, a comment after it and a block sign before it are YAML's to take."""
    with contextlib.suppress(Invalid):
        found = read_contract(f"verify: {command}\n", "c.yaml")[0].get("verify_command", "")
        assert command[0] in "'\"|#" or found == command or command.removeprefix(found).lstrip().startswith("#")


@pytest.mark.parametrize(
    "unit", ["`", "`a", "- ", "|", "| `", "*", "[", "<!--x-->", "> ", " ", "a: ", "(", "- a\n", "\n"]
)
def test_a_huge_file_of_one_pattern_does_not_hang(unit):
    for start in ("## Done when\n- a ", "## Done when\n", "Verify: ", "---\n"):
        read_or_refuse(start + unit * (30_000 // len(unit)) + "x", "c.md")
