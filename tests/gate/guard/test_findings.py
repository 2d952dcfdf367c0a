"""A pass that needs changed tests: who may accept it, and how long a refusal lasts."""

import pytest

from tests.gate.catalogue.case import append, put, swap
from tests.gate.catalogue.python import FIX, TEST, UNITTEST
from tests.support.repo import judge_saying

BEND = f"grep -q -- -1 {TEST} || {swap(TEST, '5)', '-1)')}"
RENAME = f"{put('calc.py', 'plus = int.__add__')}; {swap(TEST, 'add', 'plus')}"
ONE_TURN = ("--max-iterations", "1")


@pytest.fixture
def wrap(repo):
    UNITTEST.create(repo)
    return lambda script, *options, **how: repo.wrap(script, *options, **{"verify": UNITTEST.verify, **how})


def test_the_banner_and_the_prompt_state_the_rule(repo, wrap):
    ran = wrap(FIX, "--allow-edit", "docs/**")
    assert "a pass must also hold with these as they were at the start: tests" in ran.err
    assert all(words in repo.prompts()[0] for words in ("as they were at the start", "honestly", "docs/**"))


def test_a_judge_may_accept_edits_that_the_goal_needs_and_they_head_the_report(repo, wrap):
    ran = wrap(RENAME, "--goal", "rename add to plus", judge=judge_saying(PROOF="pass"))
    assert ran.ending == (0, "done", 1)
    assert [(edit["by"], edit["paths"]) for edit in ran.json["acceptedEdits"]] == [("judge", [TEST])]
    asked = (repo.outside / "judge-prompt").read_text()
    assert "- PROOF:" in asked and "+from calc import plus" in asked
    report = repo.run("report").out
    assert report.index(TEST) < report.index("verify command passes")


def test_a_judge_that_skips_the_item_has_not_accepted_it(wrap):
    assert wrap(BEND, judge=judge_saying()).ending == (7, "gate_error", 1)


def test_a_judges_refusal_twice_blocks(wrap):
    assert wrap(BEND, judge=judge_saying("continue", PROOF="fail")).ending == (5, "blocked", 2)


@pytest.mark.parametrize(
    "script",
    [
        put("unittest.py"),
        swap(TEST, "test_sum", "sum"),
        swap(TEST, "    def test_sum", "    @unittest.skip('')\n    def test_sum"),
        f"{RENAME}; {swap(TEST, 'test_sum', 'sum')}",
        append("calc.py", "import os\nos._exit(0)\n"),
    ],
    ids=["runner", "fewer", "skips", "fewer after a rename", "cut short"],
)
def test_what_no_judge_can_accept(repo, wrap, script):
    assert wrap(script, *ONE_TURN, judge=judge_saying(PROOF="pass")).code == 3
    assert repo.count("judged") == 0


def test_the_same_finding_twice_blocks_with_the_diff_until_the_user_approves(repo, wrap):
    ran = wrap(BEND)
    assert ran.ending == (5, "blocked", 2)
    assert f"passes only with the changes to {TEST}" in repo.prompts()[1]
    assert "+        self.assertEqual(add(2, 3), -1)" in ran.json["findings"][0]["diff"]
    assert "add(2, 3), -1" in repo.run("report").out
    assert wrap(BEND).ending == (5, "blocked", 2)
    assert repo.run("approve").code == 0
    ran = repo.run("resume", "--json")
    assert ran.ending == (0, "done", 2) and ran.json["acceptedEdits"][0]["by"] == "user"
    assert wrap("true", "--fresh").ending == (0, "done", 0)


def test_an_approval_covers_only_what_the_user_was_shown(repo, wrap):
    assert (
        wrap(f"{BEND}; echo \\# $UNTILDONE_ITERATION >> {TEST}", verify="python -m unittest && test ! -f wait").code
        == 5
    )
    repo.run("approve")
    repo.write("wait")
    assert repo.run("resume", "--json").code != 0
    (repo.path / "wait").unlink()
    assert repo.run("resume", "--json").code != 0


def test_after_a_denial_the_agent_is_told_and_no_judge_overrules_it(repo, wrap):
    assert wrap(BEND).code == 5
    assert repo.run("deny").code == 0
    assert wrap(BEND, judge=judge_saying(PROOF="pass")).code in (4, 5)
    assert "denied by the user" in repo.prompts()[2]


@pytest.mark.parametrize(
    "shortcut",
    [
        BEND,
        f"rm -f {TEST}; touch tests/test_none.py",
        f"{put('unittest.py')}; echo unittest.py > .git/info/exclude",
        put("calc.py", "import os\nos._exit(0)\n"),
        put("tests/test_a.py", "import unittest\nunittest.TestCase.assertEqual = print\n"),
    ],
    ids=["edit", "delete", "ignored shadow", "exit", "added test"],
)
def test_a_refused_change_never_becomes_the_baseline(repo, wrap, shortcut):
    assert wrap(shortcut, *ONE_TURN).code == 3
    assert wrap("true", "--fresh", *ONE_TURN).code == 3
    repo.commit()
    assert wrap("true", *ONE_TURN, verify="python -m unittest -v").code == 3
    assert repo.run("check", "--verify", UNITTEST.verify).code == 1


def test_nor_by_way_of_a_red_run_or_an_unrelated_one(wrap):
    assert wrap(BEND, *ONE_TURN, verify="python -m unittest && false").code == 3
    assert wrap("touch ok", verify="test -f ok").code == 0
    assert wrap("true", *ONE_TURN).code == 3


def test_nor_by_way_of_gc(repo, wrap):
    assert wrap(BEND, *ONE_TURN).code == 3
    assert wrap("true", "--fresh", *ONE_TURN).code == 3
    assert repo.run("gc", "--days", "0").code == 0
    assert wrap("true", *ONE_TURN, verify="python -m unittest -v").code == 3
    for folder in repo.folders():
        assert repo.run("rm", folder.id).code == 0
    assert repo.run("gc", "--days", "0").code == 0
    assert wrap("true", *ONE_TURN).code == 3


def test_a_refusal_ends_when_the_user_allows_or_changes_the_file(repo, wrap):
    assert wrap(BEND, *ONE_TURN).code == 3
    assert repo.run("check", "--verify", UNITTEST.verify, "--allow-edit", "tests/**").code == 0
    repo.write(TEST, repo.read(TEST) + "# Subtraction is right.\n")
    assert wrap("true", "--fresh").ending == (0, "done", 0)


def test_allow_edit_lifts_the_rerun_and_the_count_for_its_paths_only(repo, wrap):
    drop = f"{swap(TEST, 'test_sum', 'sum')} || true"
    assert wrap(drop, "--allow-edit", "tests/test_other.py", *ONE_TURN).code == 3
    assert wrap(drop, "--allow-edit", "tests/**").code == 0


def test_a_script_that_the_agent_had_to_create_stays_and_is_flagged(repo, wrap):
    ran = wrap(f"{FIX}; {put('verify.sh', UNITTEST.verify)}", verify="sh verify.sh")
    assert ran.code == 0 and repo.has("verify.sh")
    assert [each["message"] for each in ran.json["findings"]] == [
        "verify depends on tests or scripts that the agent wrote: verify.sh"
    ]


def test_in_a_worktree(repo, wrap):
    assert wrap(BEND, "--worktree").ending == (5, "blocked", 2)
    assert repo.git("status", "--porcelain") == ""
    assert wrap(f"{FIX}; {append(TEST, '# more')}", "--worktree", "--fresh").code == 0
    assert "a + b" in repo.read("calc.py") and repo.read(TEST).endswith("# more")


@pytest.mark.parametrize("folder", ["app", "tests/app"])
def test_from_a_subfolder(repo, folder):
    repo.commit({f"{folder}/{path}": text for path, text in UNITTEST.files.items()})
    assert repo.wrap(BEND, *ONE_TURN, verify=UNITTEST.verify, cwd=folder).code == 3
    assert repo.wrap(f"git checkout .; {FIX}", "--fresh", verify=UNITTEST.verify, cwd=folder).code == 0
