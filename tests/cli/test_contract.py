"""`untildone contract show` and `schema`."""

import json

import jsonschema
import pytest
import yaml

from tests.support.drafting import CONTRACT
from tests.support.tools import CHECKOUT
from untildone.contract import keys
from untildone.errors import Invalid

PUBLISHED = (CHECKOUT / "contracts/contract.schema.json").read_text()
VALIDATOR = jsonschema.Draft202012Validator(json.loads(PUBLISHED))
MARKDOWN = """# Move to Vitest
Verify: `touch ran`

## Done when
- [ ] the README explains it
- [ ] nothing imports jest
  - check: `! grep -rq jest src`

## Non-goals
- [ ] new tests
"""


def test_show_prints_what_was_read_and_left_out_and_runs_nothing(repo):
    repo.commit({"CONTRACT.md": MARKDOWN})
    read = repo.run("contract", "show", "CONTRACT.md", "--json").json
    assert (read["goal"], read["verifyCommand"]) == ("Move to Vitest", "touch ran")
    assert [(each["id"], each["check"]) for each in read["criteria"]] == [("C1", None), ("C2", "! grep -rq jest src")]
    shown = repo.run("contract", "show").out
    assert "C1: the README explains it\n    the judge decides\n" in shown
    assert "Left out:\n    line 9: Non-goals" in shown
    assert not repo.has("ran")


def test_show_has_the_tasks_of_the_plan(repo):
    repo.commit(
        {"contract.yaml": "goal: g\nplan: p.yaml\n", "p.yaml": "- {id: a, title: t, check: make, guardrails: g}\n"}
    )
    assert "Task a: t\n    check: make\n    guardrail: g" in repo.run("contract", "show").out


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "untildone init"),
        ({"CONTRACT.md": MARKDOWN, "a_CONTRACT.md": MARKDOWN}, "Several contracts"),
        ({"contract.yaml": "goal: g\nverifyCommand: ! grep x f\n"}, "contract.yaml:2: YAML reads a leading !"),
    ],
)
def test_show_refuses_with_the_cause(repo, files, message):
    repo.commit(files)
    ran = repo.run("contract", "show", "--json")
    assert (ran.code, message in f"{ran.json['reason']} {ran.json['need']}") == (2, True)


def test_the_published_schema_is_the_one_that_the_keys_make(repo):
    VALIDATOR.check_schema(VALIDATOR.schema)
    assert repo.run("contract", "schema").out == PUBLISHED, "untildone contract schema > contracts/contract.schema.json"


def test_the_schema_takes_the_examples():
    examples = [yaml.safe_load(file.read_text()) for file in CHECKOUT.glob("contracts/examples/*/contract.yaml")]
    plan = yaml.safe_load((CHECKOUT / "contracts/examples/plan/plan.yaml").read_text())
    pi = {"judgeModel": {"provider": "anthropic", "modelId": "m"}, "evidence": ["a", {"run": "ls"}], "maxTime": "1h30m"}
    assert [
        error.message for each in (*examples, CONTRACT, {"tasks": plan}, pi) for error in VALIDATOR.iter_errors(each)
    ] == []


@pytest.mark.parametrize(
    "raw",
    [
        {"verifyComand": "make"},
        {"maxTurns": 0},
        {"maxTime": "soon"},
        {"mode": "fast"},
        {"judge": "best"},
        {"lane": "../x"},
        {"doneCriteria": [{"txt": "x"}]},
        {"evidence": [{"path": "a", "run": "b"}]},
    ],
)
def test_the_schema_and_the_reader_refuse_the_same(raw):
    assert not VALIDATOR.is_valid(raw)
    with pytest.raises(Invalid):
        keys.convert(raw)


def test_the_manual_lists_every_key():
    manual = (CHECKOUT / "docs/contracts.md").read_text()
    assert [name for key in keys.KEYS for name in (key.name, *key.aliases) if f"`{name}`" not in manual] == []
