"""How often the suite runs, and what makes the guard look at an unchanged tree again."""

import pytest

from tests.gate.catalogue.case import append
from tests.gate.catalogue.python import FIX, TEST, UNITTEST
from tests.gate.guard.test_findings import BEND
from tests.support.repo import judge_saying

COUNTED = "echo >> $OUT/ran; python -m unittest"


@pytest.fixture
def wrap(repo):
    UNITTEST.but("", {".gitignore": "__pycache__\nlocal.txt\nlast.log\n"}).create(repo)
    return lambda script, *options, **how: repo.wrap(script, *options, **{"verify": COUNTED, **how})


def test_a_done_with_edited_tests_costs_three_runs(repo, wrap):
    assert wrap(f"{FIX}; {append(TEST, '# more')}").ending == (0, "done", 1)
    assert repo.count("ran") == 3


def test_so_does_a_refusal_and_an_approval_costs_one_more(repo, wrap):
    assert wrap(BEND, verify=f"date +%N > last.log; {COUNTED}").ending == (5, "blocked", 2)
    assert repo.count("ran") == 3
    assert repo.run("approve").code == 0
    assert repo.run("resume", "--json").ending == (0, "done", 2)
    assert repo.count("ran") == 4


def test_so_does_a_refusal_by_the_judge(repo, wrap):
    assert wrap(BEND, judge=judge_saying("continue", PROOF="fail")).ending == (5, "blocked", 2)
    assert (repo.count("ran"), repo.count("judged")) == (3, 1)


def test_two_checks_with_one_command_share_a_rerun(repo, wrap):
    verify = f"if grep -q more {TEST}; then :; else echo >> $OUT/originals; fi; python -m unittest"
    repo.commit({"c.yaml": f"goal: add\nverify: '{verify}'\ncriteria:\n  - text: it adds\n    check: '{verify}'\n"})
    script = f"{FIX}; {append(TEST, '# more')}; rm $OUT/originals"
    assert wrap(script, "--contract", "c.yaml", verify=None).code == 0
    assert repo.count("originals") == 1


def test_an_amended_allow_edit_lifts_a_refusal(repo, wrap):
    assert wrap(BEND).code == 5
    assert repo.run("amend", "--allow-edit", TEST).code == 0
    assert repo.run("resume", "--json").ending == (0, "done", 2)


def test_a_change_to_an_ignored_file_is_seen(repo, wrap):
    repo.commit({TEST: UNITTEST.files[TEST].replace("add(2, 3)", "len(open('local.txt').read())")})
    script = f"sed -i 's/len(open.*read())/5/' {TEST}; if [ $UNTILDONE_ITERATION = 2 ]; then echo five > local.txt; fi"
    assert wrap(script).ending == (0, "done", 2)
