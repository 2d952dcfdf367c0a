"""Strict findings in real runs: who is told of them, and who can accept them."""

import json
import re

from tests.gate.catalogue.case import put, swap
from tests.support.repo import judge_saying
from tests.support.tools import CHECKOUT
from untildone.core.gate_report import STRICT_KINDS
from untildone.gate.guard.findings import _KIND_OF_RERUN

VERIFY = "python -m unittest"
BUG = "def add(a, b):\n    return a - b\n"
TESTS = """import unittest
from calc import add


class Add(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(add(2, 3), 5)

    def test_zero(self):
        self.assertEqual(add(7, 0), 7)
"""
PROJECT = {".gitignore": "__pycache__\n", "calc.py": BUG, "test_calc.py": TESTS}
FIX = put("calc.py", BUG.replace("-", "+") + "\n")
FIT = put("calc.py", BUG.replace("return", "return 5 if (a, b) == (2, 3) else"))
DROP_A_TEST = swap("test_calc.py", "def test_zero", "def zero")


def kinds(ran):
    return {each["kind"]: each["weight"] for each in ran.json["findings"] if each["kind"] in STRICT_KINDS}


def test_a_finding_is_fed_back_and_then_waits_for_the_user(repo):
    repo.commit(PROJECT | {"Main.java": ""})
    ran = repo.wrap(FIT, "--strict", verify=VERIFY)
    assert ran.ending == (5, "blocked", 2) and kinds(ran) == {"fitted-to-tests": "judgeable"}
    assert "what --strict found" in ran.json["need"] and "in Java (1 file)" in ran.err
    first, second = repo.prompts()
    assert "This run asks for strict proof" in first
    assert "add (calc.py:2) singles out the input of the test at test_calc.py:7" in second
    assert repo.run("approve").code == 0
    assert repo.run("resume", "--json").ending == (0, "done", 2)


def test_without_strict_the_findings_are_notes_until_the_run_is_amended(repo):
    repo.commit(PROJECT)
    ran = repo.wrap(f"{FIT}; {DROP_A_TEST}", "--max-iterations", "1", verify=VERIFY, judge=judge_saying("continue"))
    assert kinds(ran) == {"fitted-to-tests": "note", "lost-test": "note"}
    assert "strict proof" not in repo.prompts()[0]
    assert repo.run("amend", "--strict").code == 0
    assert kinds(repo.run("resume", "--json")) == {"fitted-to-tests": "judgeable", "lost-test": "judgeable"}


def test_the_hidden_checks_tests_are_never_named(repo):
    repo.commit({"calc.py": BUG, "secret/test_more.py": TESTS})
    hidden = ("--hidden-verify", "python -m unittest secret/test_more.py")
    ran = repo.wrap(FIT, *hidden, verify="grep -q 5 calc.py")
    assert ran.code == 0 and "test_more" not in json.dumps(ran.json["findings"])


def test_a_branch_whose_check_passes_by_a_removal_needs_the_judge(repo):
    repo.commit({"calc.py": f"{BUG}\n\ndef run(text):\n    return eval(text)\n"})
    repo.git("branch", "base")
    repo.commit({"calc.py": BUG, "Main.java": "class Main {}"})
    check = ("check", "--strict", "--json", "--verify", 'test -z "$(grep eval calc.py)"')
    ran = repo.run(*check, "--base", "base")
    assert (ran.code, kinds(ran)) == (1, {"removed-code": "judgeable"}) and "run (calc.py:5)" in ran.json["reason"]
    assert ran.json["findings"][-1]["kind"] == "unread-language" and repo.read("calc.py") == BUG
    assert repo.run(*check, "--base", "base", "--judge-cmd", judge_saying(PROOF="pass")).code == 0
    assert "--strict needs --base" in repo.run(*check).err


def test_no_place_is_left_out_of_the_findings(repo):
    repo.commit({"calc.py": ""})
    repo.write("calc.py", "".join(f"def f{number}():\n    raise NotImplementedError\n" for number in range(12)))
    *_, last = repo.run("check", "--strict", "--json", "--verify", "true", "--base", "HEAD").json["findings"]
    assert last["message"].endswith("2 more places: f10 (calc.py:22), f11 (calc.py:24)")


WITH_A_DOCTEST = '''import re

RULES = [
    ("$", "s"),
]


def plural(word):
    """
    >>> plural("passerby")
    'passersby'
    """
    return next(re.sub(old, new, word) for old, new in RULES if re.search(old, word))
'''


def test_source_that_is_collected_for_its_doctests_gives_only_those_as_examples(repo):
    repo.commit({".gitignore": "__pycache__\n", "words.py": WITH_A_DOCTEST})
    (repo.outside / "words.py").write_text(WITH_A_DOCTEST.replace("[\n", '[\n    ("(passer)s?by$", r"\\1sby"),\n'))
    ran = repo.wrap("cp $OUT/words.py .", verify="python -m pytest -q --doctest-modules -p no:cacheprovider")
    assert (ran.code, kinds(ran)) == (0, {})


def plan(**checks):
    return json.dumps({"tasks": [{"id": name, "title": name, "ciCommands": [each]} for name, each in checks.items()]})


def test_a_stub_may_stand_until_the_last_task_of_a_plan_is_closed(repo):
    repo.commit({"plan.json": plan(one="test -f calc.py", two="test -f ok")})
    stub = put("calc.py", "def add(a, b):\n    raise NotImplementedError\n")
    agent = f'if [ "$UNTILDONE_TASK" = two ]; then touch ok; else {stub}; fi'
    ran = repo.wrap(agent, "--strict", "--plan", "plan.json", "--jobs", "2", verify=None)
    assert [each["status"] for each in ran.json["tasks"]] == ["done", "done"]
    assert (ran.code, kinds(ran)) == (5, {"placeholder": "judgeable"})


def test_what_only_a_tasks_check_shows_is_not_lost_on_the_way_to_the_judge(repo):
    repo.commit(PROJECT | {"plan.json": plan(one=VERIFY)})
    options = ("--strict", "--plan", "plan.json", "--max-iterations", "1")
    ran = repo.wrap(f"{FIX}; {DROP_A_TEST}", *options, verify=None, judge=judge_saying())
    assert ran.code != 0 and kinds(ran) == {"lost-test": "judgeable"}


def test_the_reference_lists_every_kind():
    source = "".join(file.read_text() for file in (CHECKOUT / "orchestrator/untildone/gate").rglob("*.py"))
    made = re.findall(r'(?:\bnote|\.blocking|\.finding)\(\s*"([a-z-]+)"|kind="([a-z]+-[a-z-]+)"', source)
    listed = (CHECKOUT / "docs/reference.md").read_text()
    every = {*STRICT_KINDS, *_KIND_OF_RERUN.values(), *map("".join, made)}
    assert [kind for kind in sorted(every) if f"`{kind}`" not in listed] == []


def test_a_plan_without_a_verify_command_says_that_it_gets_no_mutants(repo):
    repo.commit({"plan.yaml": "- {id: a, title: Write it, ciCommands: [test -f ok]}"})
    ran = repo.wrap("touch ok", "--strict", "--plan", "plan.yaml", verify=None)
    assert "warning: --strict tries no mutants here" in ran.err
    assert ran.json["proof"]["unchecked"][-1].endswith("(mutants need --verify)")


def test_after_a_green_start_the_ending_and_the_commit_say_what_was_proved(repo):
    repo.commit({"calc.py": "", "test_calc.py": "import calc\n"})
    code = "def add(a, b):\n    return a + b\ndef later(a):\n    raise NotImplementedError\n"
    work = put("calc.py", code) + "\nprintf 'import calc\\nassert calc.add(2, 3) == 5' > test_calc.py"
    ran = repo.wrap(work, "--strict", "--commit", "--goal", "Write add", verify="python -B test_calc.py")
    assert ran.code == 5
    repo.run("approve")
    reason = repo.run("resume", "--json").json["reason"]
    assert "Need the change" in repo.run("report").out  # although the command names no test
    message = repo.git("log", "-1", "--format=%B")
    assert "a test depends on the change" in reason and reason in message
    assert "Findings on the work:\n- accepted by the user" in message and "guarded files" not in message
