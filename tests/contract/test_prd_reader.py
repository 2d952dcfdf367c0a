"""Ralph's prd.json."""

from pathlib import Path

import pytest

from tests.support.repo import judge_saying

SAMPLE = (Path(__file__).parent / "samples/prd.json").read_text()


def test_stories_become_tasks_in_order_of_priority(read):
    contract, _, left_out, _ = read(SAMPLE, "prd.json")
    first, second = contract.tasks
    assert (contract.kind, contract.goal, left_out) == ("plan", "Let notes have tags", ["line 3: branchName"])
    assert (first.id, first.status, first.learnings) == ("US-001", "done", ("kept in the same table",))
    assert (second.title, second.status, second.dependencies) == ("Filter by tag", "pending", ("US-001",))
    assert second.validation_steps == ("list --tag works", "Typecheck passes")
    assert second.context[0].why.startswith("As a reader")
    assert [criterion.id for criterion in contract.prose] == ["US-001.1", "US-002.1", "US-002.2"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"dependsOn": ["US-001"]', '"dependsOn": ["US-9"]', "prd.json:7: "),
        ('"dependsOn"', '"dependOn"', "prd.json:13: dependOn is not a known key. Did you mean dependsOn?"),
        ('"passes": false', '"passes": "maybe"', "prd.json:12: passes must be true or false"),
        ('"priority": 2', '"priority": "soon"', "prd.json:11: priority must be a number"),
        ('"title": "Store tags",', "", "prd.json:17: a story has no title"),
        ('"id": "US-001"', '"id": "US-002"', "US-002"),
    ],
)
def test_a_bad_story_is_named(refusal, old, new, message):
    assert message in str(refusal(SAMPLE.replace(old, new), "prd.json"))


@pytest.mark.parametrize("key", ["dependsOn", "dependencies", "depends_on", "blockedBy"])
def test_a_story_waits_for_what_it_needs(read, key):
    contract = read(SAMPLE.replace("dependsOn", key), "prd.json").contract
    assert contract.tasks[1].dependencies == ("US-001",)


def test_a_criterion_may_have_a_command_of_its_own(read):
    own = '{"id": "AC-1", "text": "Typecheck passes", "testCommand": "tsc", "lastRun": "never"}'
    contract, _, left_out, _ = read(SAMPLE.replace('"Typecheck passes"', own), "prd.json")
    assert (contract.tasks[1].ci_commands, contract.criteria[-1].check) == (("tsc",), "tsc")
    assert left_out[-1].endswith(": lastRun")


@pytest.mark.parametrize(("ruling", "outcome"), [("pass", "done"), ("fail", "blocked")])
def test_a_story_that_says_it_passes_is_still_judged(repo, ruling, outcome):
    repo.commit({"prd.json": SAMPLE.replace('"passes": false', '"passes": true')})
    rulings = {"US-001.1": ruling, "US-002.1": "pass", "US-002.2": "pass"}
    judge = judge_saying("done" if ruling == "pass" else "continue", **rulings)
    ran = repo.wrap("date +%N >> work", "--contract", "prd.json", verify=None, judge=judge)
    assert ran.json["outcome"] == outcome
    assert "tags survive a restart" in (repo.outside / "judge-prompt").read_text()
