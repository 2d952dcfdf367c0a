"""YAML and JSON contracts, and the traps of YAML."""

import json
from pathlib import Path

import pytest
import yaml

from untildone.contract.model import Criterion, Evidence
from untildone.contract.readers import yaml_text

SAMPLE = (Path(__file__).parent / "samples/contract.yaml").read_text()
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.fixture(autouse=True, params=["libyaml", "pure"])
def either_parser(request, monkeypatch):
    if request.param == "pure":
        monkeypatch.setattr(yaml_text, "_LOADER", yaml.BaseLoader)


def test_a_whole_contract(read):
    contract, settings, *_ = read(SAMPLE, "c.yaml")
    assert contract.criteria == (
        Criterion("C1", "the README explains how to run them"),
        Criterion("C2", "nothing imports jest", "! grep -rq jest packages/billing/src"),
        Criterion("C3", "the config exists", facts={"exists": "packages/billing/vitest.config.ts"}),
    )
    assert contract.evidence == (Evidence("README.md"), Evidence(run="pnpm ls vitest"))
    assert (contract.ask_before, settings.judge) == (("git push", "npm publish"), "anthropic/claude-sonnet-4-5")


@pytest.mark.parametrize("pasted", [f"```yaml\n{SAMPLE}```\n", SAMPLE.replace(" ", "\xa0")], ids=["fence", "nbsp"])
def test_pasted_from_a_web_page(read, pasted):
    assert read(pasted, "c.yaml") == read(SAMPLE, "c.yaml")


@pytest.mark.parametrize("name", ["c.json", "contract"])
def test_json_with_tabs_and_escapes(read, name):
    text = json.dumps({"$schema": "x", "goal": "ship 🚀 \\ud83d", "verify": "a\tb", "plan": None}, indent="\t")
    contract = read(text.replace("\n", "\n// a comment\n", 1), name).contract
    assert (contract.goal, contract.verify_command) == ("ship 🚀 \\ud83d", "a\tb")


@pytest.mark.parametrize("key", ["verifyCommand", "verify_command", "VERIFY-COMMAND", "Verify Command", "verify"])
def test_any_spelling_of_a_key(read, key):
    assert read(f"{key}: make", "c.yaml").contract.verify_command == "make"


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("true", "true"),
        ("3.10", "3.10"),
        ("2024-13-45", "2024-13-45"),
        ("make  # it's the proof", "make"),
        ("make # why", "make"),
        ("'pytest -k a #b'", "pytest -k a #b"),
        ("echo é#b", "echo é#b"),
        ("|\n  ! a #b\n  c", "! a #b\nc"),
        ("pytest\n  -q &&\n  make", "pytest -q && make"),
        ("make\n---\n", "make"),
    ],
)
def test_a_command_stays_as_typed(read, written, command):
    assert read(f"goal: 🚀 é\nverifyCommand: {written}", "c.yaml").contract.verify_command == command


@pytest.mark.parametrize(
    "written",
    ["1. a exits 0. Then 2.5 s pass 2. b", "'All of: (1) a exits 0. Then 2.5 s pass; (2) b'"]
    + [f"|\n  {mark} a exits 0.\n    Then 2.5 s pass\n  {mark} b" for mark in ("-", "1.", "- [x]")],
)
def test_criteria_as_one_string(read, written):
    criteria = read(f"doneCriteria: {written}", "c.yaml").contract.criteria
    assert [criterion.text for criterion in criteria] == ["a exits 0. Then 2.5 s pass", "b"]


def test_tasks_in_place_make_a_plan(read):
    contract = read("tasks:\n- {id: a, title: A}\n- {id: b, title: B, dependencies: [a]}", "c.yaml").contract
    assert (contract.kind, [task.dependencies for task in contract.tasks]) == ("plan", [(), ("a",)])


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("verifyCommand: ! grep -q TODO f", 2, "leading !"),
        ("verifyCommand: !grep -q TODO f", 2, "leading !"),
        ("verifyCommand: [ -f x ]", 2, "not as a shell test"),
        ("tasks:\n- id: a\n  title: a\n  ciCommands: [ -f x ]", 5, "not as a shell test"),
        ("verifyCommand: [pytest, -q]", 2, "YAML reads a list"),
        ("verifyCommand: pytest -k a #b", 2, "cuts the value at '#b'"),
        ('verifyCommand: grep -q "a # b" f', 2, "cuts the value"),
        ("doneCriteria:\n- fixes issue #12", 3, "cuts the value"),
        ("decisionStyle: #1 is speed", 2, "cuts the value"),
        ('verifyCommand: "! grep \\bjest f"', 2, "control character"),
        ("verifyCommand:\n  echo lint\n  make test", 3, "joins into one"),
        ("doneCriteria:\n- a\n- tests: all pass", 4, "put it in quotes"),
        ("doneCriteria:\n- a\n  check: b", 4, "`- text:`"),
        ("doneCriteria:\n- [ ] a", 3, "no checkboxes"),
        ("doneCriteria: |\n  - a\n    check: b\n  - c", 3, "would not run"),
        ("doneCriteria:\n- {text: a, check: grep a, b}", 3, "key of its own"),
        ("doneCriteria:\n- {id: A, text: a}\n- {id: a, text: b}", 4, "already in use"),
        ("verify: &a b", 2, "leading &"),
        ("protect:\n- *lock", 3, "leading *"),
        ("verify: a\nverify: b", 3, "is repeated"),
        ("verify:\nverify: b", 3, "is repeated"),
        ("verify: a\nverify_command: b", 3, "repeats the key verifyCommand"),
        ("verifyComand: a", 2, "Did you mean verifyCommand?"),
        ("verify: a\n---\nverify: b", 4, "second YAML document"),
        ("doneCriteria:\n\t- a", 3, "not tabs"),
        ("verify: 'a\nmaxTurns: 3\n", 2, "not valid YAML"),
        ("\nverify: a\x07", 3, "control character"),
        ("verify: " + "[" * 30 + "]" * 30, 2, "nested more than 20 deep"),
        ("verify: " + "[" * 5000, 2, "nest"),
        (BOMB, 7, "aliases expand too far"),
        ("judge: none", 1, "no criteria"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_trap_has_its_file_line_cause_and_remedy(refusal, text, line, message):
    refused = refusal(f"goal: é 🚀\n{text}", "c.yaml")
    assert refused.cause.startswith(f"c.yaml:{line}: ")
    assert message in str(refused)
    assert refused.remedy
