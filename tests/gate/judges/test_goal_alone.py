"""A goal with a judge and no command is a contract."""

import pytest

from tests.support.repo import judge_saying
from untildone.contract.load import load
from untildone.errors import Invalid

GOAL = ("--goal", "greet the user")


def test_the_judge_alone_decides_a_run_and_the_report_says_so(repo):
    judge = f"if grep -q '^+hello'; then {judge_saying()}; else {judge_saying('continue', 'no greeting')}; fi"
    work = "if grep -q 'no greeting'; then echo hello; fi > greeting"
    ran = repo.wrap(work, *GOAL, verify=None, judge=judge)
    assert (ran.ending, ran.json["reason"]) == ((0, "done", 2), "the judge agreed")
    assert "the judge alone decides" in ran.err
    assert "No command checks this work" in repo.prompts()[0]


def test_check_needs_the_judge_to_be_named(repo):
    assert repo.run("check", *GOAL, "--judge-cmd", judge_saying("continue")).code == 1
    assert repo.run("check", *GOAL, "--judge-cmd", judge_saying()).code == 0
    alone = repo.run("check", "--json", *GOAL)
    assert (alone.code, "nothing to check" in alone.json["reason"]) == (2, True)


def test_init_writes_one_where_there_are_no_tests(repo):
    assert repo.run("init", "--json", *GOAL).json == {
        "kind": "feature",
        "files": ["CONTRACT.md"],
        "verifyCommand": None,
    }


@pytest.mark.parametrize(
    ("name", "text", "options", "is_valid"),
    [
        ("c.yaml", "goal: greet\n", {}, True),
        ("c.md", "# Greet\n\nBe polite.\n", {}, True),
        ("c.yaml", "goal: greet\njudge: none\n", {}, False),
        ("c.yaml", "judge: openai/gpt-5\n", {}, False),
        ("c.md", "# Greet\n\n## Out of band\n\n```sh\npytest\n```\n", {"judge": "same"}, True),
        ("c.md", "# Greet\n\n## Out of band\n\n```sh\npytest\n```\n", {}, False),
    ],
)
def test_a_contract_file(tmp_path, name, text, options, is_valid):
    (tmp_path / name).write_text(text)
    if is_valid:
        assert load(tmp_path, name, options)[0].goal.lower() == "greet"
    else:
        with pytest.raises(Invalid, match="no criteria and no verify command"):
            load(tmp_path, name, options)
