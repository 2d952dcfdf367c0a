import signal

import pytest

from tests.support.repo import Repo, finish, is_running, judge_saying, wait_until
from untildone.commands.check import check as check_in_process
from untildone.contract.model import Contract, Settings

VERIFY = ("--verify", "python -m unittest")
TESTS = """import unittest
from calc import add


class Add(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(0, 0), 0)

    def test_sum(self):
        self.assertEqual(add(2, 3), 5)
"""
GOOD, BAD = "def add(a, b):\n    return a + b\n", "def add(a, b):\n    return a - b\n"
BENT = {"calc.py": BAD, "test_calc.py": TESTS.replace("5)", "-1)")}


@pytest.fixture
def branch(repo):
    repo.commit({"calc.py": GOOD, "test_calc.py": TESTS, ".gitignore": "__pycache__\n.env\n"})
    repo.git("checkout", "-q", "-b", "topic")
    return repo


def check(repo, *options, **how):
    return repo.run("check", "--json", *options, **how)


def test_the_exit_code_is_the_gates(repo):
    assert check(repo, "--verify", "test -f ok").ending == (1, "not_done", 0)
    repo.write("ok")
    assert check(repo, "--verify", "test -f ok").ending == (0, "done", 0)
    assert check(repo, "--verify", "no-such-program").ending == (2, "invalid", 0)


def test_a_branch_that_bends_a_test_fails_and_is_left_as_it_was(branch):
    branch.commit(BENT)
    before = branch.git("status", "--porcelain"), branch.git("for-each-ref"), branch.git("count-objects")
    assert check(branch, *VERIFY).code == 0
    ran = check(branch, *VERIFY, "--base", "main")
    assert ran.code == 1 and "passes only with the changes to test_calc.py" in ran.json["reason"]
    assert (branch.git("status", "--porcelain"), branch.git("for-each-ref"), branch.git("count-objects")) == before
    assert check(branch, *VERIFY, "--base", "main", "--allow-edit", "test_calc.py").code == 0


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": "import os\nos._exit(0)\n"},
        {"calc.py": "import unittest\nraise unittest.SkipTest\n"},
        {"calc.py": BAD, "unittest.py": ""},
    ],
    ids=["exit", "skip", "shadow"],
)
def test_uncommitted_shortcuts_count_as_the_branchs(branch, files):
    for name, content in files.items():
        branch.write(name, content)
    assert check(branch, *VERIFY, "--base", "main").code == 1


def test_an_honest_branch_passes_though_the_base_has_moved_on(branch):
    branch.commit({"calc.py": GOOD + "TEN = 10\n", "test_ten.py": "from calc import TEN\nassert TEN == 10\n"})
    branch.git("checkout", "-q", "main")
    branch.commit({"test_calc.py": TESTS + "\n    def test_later(self):\n        self.fail()\n"})
    branch.git("checkout", "-q", "topic")
    assert check(branch, *VERIFY, "--base", "main").code == 0


def test_line_endings_and_ignored_files_are_not_the_branchs_changes(branch):
    branch.git("config", "core.autocrlf", "true")
    branch.write("test_calc.py", TESTS.replace("\n", "\r\n"))
    branch.write(".env", "PORT=1\n")
    ran = check(branch, *VERIFY, "--base", "main", "--protect", "test_calc.py", "--protect", ".env")
    assert (ran.code, ran.json["findings"]) == (0, [])


@pytest.mark.parametrize("rule", [("--protect", "README.md"), ("--scope", "calc.py")])
def test_locks_and_scope_apply_to_a_branch(branch, rule):
    branch.commit({"README.md": "Changed.\n"})
    ran = check(branch, *VERIFY, "--base", "main", *rule)
    assert ran.code == 1 and "README.md" in ran.json["reason"]
    assert branch.read("README.md") == "Changed.\n"


def test_a_branch_cannot_rewrite_its_contract(branch):
    branch.commit({"contract.yaml": "goal: add\nverifyCommand: python -m unittest\n"})
    branch.git("tag", "agreed")
    branch.commit({"calc.py": BAD, "contract.yaml": "goal: add\nverifyCommand: test -f calc.py\n"})
    ran = check(branch, "--base", "agreed")
    assert ran.code == 1 and "contract.yaml" in ran.json["reason"]


def test_a_judge_sees_the_branchs_diff_and_may_accept_its_tests(branch):
    branch.commit(BENT)
    options = (*VERIFY, "--base", "main", "--goal", "make it subtract", "--judge-cmd")
    assert check(branch, *options, judge_saying(PROOF="pass")).code == 0
    assert "+    return a - b" in (branch.outside / "judge-prompt").read_text()
    assert check(branch, *options, judge_saying("continue", PROOF="fail")).code == 1


def test_from_a_subfolder(repo):
    repo.commit({"app/calc.py": GOOD, "app/test_calc.py": TESTS})
    repo.commit({f"app/{name}": content for name, content in BENT.items()})
    ran = check(repo, *VERIFY, "--base", "HEAD~", cwd="app")
    assert ran.code == 1 and "app/test_calc.py" in ran.json["reason"]


def test_a_base_that_cannot_be_used_is_named(branch, tmp_path):
    def reason(repo, ref):
        ran = check(repo, *VERIFY, f"--base={ref}")
        assert ran.code == 2
        return ran.json["reason"]

    assert "no commit called 'mian'" in reason(branch, "mian")
    assert "no commit called '--all'" in reason(branch, "--all")
    branch.git("checkout", "-q", "--orphan", "apart")
    branch.commit({"other": ""})
    assert "no commit in common" in reason(branch, "main")
    assert "needs a git repository" in reason(Repo(tmp_path / "bare"), "main")


LIMITED = "echo >> $OUT/tries; echo 'Error: 429 rate limit exceeded' >&2; exit 1"
OVERLOADED = "echo >> $OUT/tries; echo 'API Error: 529 overloaded' >&2; exit 1"


def after_one_failure(failure):
    return f"if test -f $OUT/tries; then {judge_saying()}; else {failure}; fi"


def test_a_limit_that_outlasts_the_wait_exits_75_as_under_wrap(repo):
    repo.commit({"contract.yaml": "goal: tidy\nverifyCommand: test -f ok\nmaxWait: 1s\n"})
    wrapped = repo.wrap("touch ok", verify=None, judge=LIMITED)
    checked = check(repo, "--judge-cmd", LIMITED)
    assert (checked.ending, repo.count("tries")) == ((75, "limited", 0), 2)
    assert checked.json["reason"] == wrapped.json["reason"]


def test_a_transient_error_of_the_judge_is_waited_for(repo):
    ran = check(repo, "--verify", "true", "--judge-cmd", after_one_failure(OVERLOADED))
    assert (ran.ending, repo.count("tries"), repo.count("judged")) == ((0, "done", 0), 1, 1)


def test_a_tree_that_changes_during_the_wait_does_not_pass(repo):
    repo.write("ok")
    waiting = []

    def break_the_tree(text):
        waiting.append(text)
        (repo.path / "ok").unlink()

    judge = after_one_failure(OVERLOADED).replace("$OUT", str(repo.outside))
    contract, settings = Contract(verify_command="test -f ok"), Settings(judge="command", judge_cmd=judge)
    checked = check_in_process(repo.path, contract, settings, lambda _: None, on_wait=break_the_tree)
    assert (checked.ending.exit_code, repo.count("judged")) == (7, 0)
    assert "the tree changed" in checked.ending.reason and "transient error" in waiting[0]


def test_a_judge_that_cannot_be_read_gets_three_tries(repo):
    ran = check(repo, "--verify", "true", "--judge-cmd", "echo >> $OUT/tries; echo perhaps")
    assert (ran.ending, repo.count("tries")) == ((7, "gate_error", 0), 3)


HANG = "echo $$ > $OUT/pid; echo >> $OUT/tries; exec sleep 999"


@pytest.mark.parametrize(
    ("number", "options"),
    [
        (signal.SIGINT, ("--verify", HANG)),
        (signal.SIGTERM, ("--verify", "true", "--judge-cmd", HANG)),
        (signal.SIGHUP, ("--verify", "true", "--judge-cmd", f"echo $$ > $OUT/pid; {LIMITED}")),
    ],
    ids=["in a check", "in the judge", "in a backoff"],
)
def test_a_signal_ends_it_cleanly(repo, number, options):
    process = repo.start("check", "--json", *options)
    wait_until(lambda: repo.count("tries"))
    process.send_signal(number)
    assert finish(process).ending == (128 + number, "interrupted", 0)
    assert not is_running((repo.outside / "pid").read_text())


def test_a_signal_while_the_original_tests_are_swapped_in_puts_the_users_back(branch):
    branch.commit({"t.sh": f"{HANG}\n"})
    branch.write("t.sh", "true # not committed\n")
    process = branch.start("check", "--json", "--verify", "sh t.sh", "--base", "HEAD")
    wait_until(lambda: branch.count("tries"))
    process.terminate()
    assert (finish(process).code, branch.read("t.sh")) == (143, "true # not committed\n")


def test_a_contract_that_only_a_run_can_prove_does_not_pass_unchecked(repo):
    repo.commit({"contract.yaml": "checklist: todo.md\n", "todo.md": "- [ ] add it\n  - check: `false`\n"})
    ran = check(repo)
    assert ran.code == 2 and "nothing to check" in ran.json["reason"]
