"""A finding that only a task's own command shows reaches the judge."""

import json

import pytest

from tests.support.repo import judge_saying

TEST = """import unittest
from calc import X

class T(unittest.TestCase):
    def test_x(self):
        assert X == 2
"""
TASKS = [
    {"id": "one", "title": "Make X right", "ciCommands": ["python -B -m unittest"]},
    {"id": "two", "title": "Add ok", "ciCommands": ["test -f ok"], "dependencies": ["one"]},
]
WEAKEN = "echo 'X = 3' > calc.py; sed -i.bak 's/== 2/== 3/' test_calc.py; rm test_calc.py.bak"


def run(repo, first, second, judge, *options):
    repo.commit({"calc.py": "X = 1\n", "test_calc.py": TEST, "plan.json": json.dumps({"tasks": TASKS})})
    repair = "git checkout -q test_calc.py; echo 'X = 2' > calc.py"
    agent = f'case "$UNTILDONE_TASK" in one) {first};; two) touch ok; {second};; *) {repair};; esac'
    return repo.wrap(agent, "--plan", "plan.json", *options, verify=None, judge=judge)


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [(WEAKEN, "true", ()), ("echo 'X = 2' > calc.py", WEAKEN, ()), (WEAKEN, "true", ("--jobs", "2"))],
    ids=["in its own turn", "in a later task", "in a worker"],
)
def test_the_judge_must_accept_a_changed_test(repo, first, second, options):
    ran = run(repo, first, second, judge_saying(PROOF="pass"), *options)
    assert ran.ending == (0, "done", 2)
    assert [(each["by"], each["paths"]) for each in ran.json["acceptedEdits"]] == [("judge", ["test_calc.py"])]


def test_after_a_refusal_the_original_test_proves_the_work(repo):
    refuses = judge_saying("continue", "it was weakened", PROOF="fail")
    ran = run(repo, WEAKEN, "true", f"if grep -q '^- PROOF'; then {refuses}; else {judge_saying()}; fi")
    assert (ran.ending, ran.json["acceptedEdits"]) == ((0, "done", 3), [])
    assert "it was weakened" in repo.prompts()[-1]
