"""A few end-to-end runs for `./scripts/test --quick`: the real command, git and processes, and no other tool.

They are what the jobs on macOS, on the newest Python and on the lowest versions see of the whole product, so they
also load the libraries that only a real run reaches.
"""

import os
import signal
import sys

import pexpect
import pytest
from defusedxml import ElementTree

from tests.support.model_server import ModelServer
from tests.support.real_agents import KEY, judge_step
from tests.support.repo import PATIENCE, UNTILDONE, finish, is_running, wait_until


def test_the_demo_refuses_a_lie_and_a_skipped_test_on_a_terminal():
    env = {**os.environ, "TERM": "xterm-256color"}
    printed, code = pexpect.run(
        f"'{UNTILDONE[0]}' demo", env=env, timeout=PATIENCE, withexitstatus=True, encoding="utf-8"
    )
    assert code == 0, printed
    assert "test_leap.py" in printed and "centuries" in printed


def test_a_spent_budget_is_resumed_and_reported(repo):
    agent = "test $UNTILDONE_ITERATION = 1 || touch ok"
    assert repo.wrap(agent, "--max-iterations", "1").ending == (3, "budget", 1)
    assert repo.wrap(agent, "--max-iterations", "2").ending == (0, "done", 2)
    assert ElementTree.fromstring(repo.run("report", "--format", "junit").out).find(".//testcase") is not None
    assert "test -f ok" in repo.run("report", "--format", "html").out


def test_a_protected_file_is_put_back(repo):
    repo.commit({"spec/rules.txt": "strict\n"})
    ran = repo.wrap("echo lax > spec/rules.txt", "--protect", "spec/**", "--max-iterations", "1", verify="false")
    assert ran.code != 0
    assert repo.read("spec/rules.txt") == "strict\n"


def test_work_in_a_copy_is_committed_without_the_users_files(repo):
    repo.write("notes.txt", "mine\n")
    assert repo.wrap("touch ok", "--worktree", "--commit").ending == (0, "done", 1)
    assert repo.git("show", "--name-only", "--format=").split() == ["ok"]
    assert repo.read("notes.txt") == "mine\n"


def test_a_signal_ends_the_run_and_what_the_agent_started(repo):
    run = repo.start_wrap("sleep 999 & echo $! > $OUT/pid; wait")
    wait_until(lambda: repo.count("pid"))
    run.send_signal(signal.SIGTERM)
    assert finish(run).json["outcome"] == "interrupted"
    assert not is_running((repo.outside / "pid").read_text())


def test_an_agent_on_a_terminal_and_a_contract_with_a_test_runner(repo):
    test = "import os, unittest\nclass T(unittest.TestCase):\n    def test_ok(self): assert os.path.exists('ok')\n"
    contract = f"---\njudge: none\n---\n# Make ok\nVerify: `'{sys.executable}' -B -m unittest`\n"
    repo.commit({"CONTRACT.md": contract, "test_ok.py": test})
    ran = repo.wrap("test -t 0 && touch ok", "--pty", "--contract", "CONTRACT.md", verify=None, judge=None)
    assert ran.ending == (0, "done", 1)


@pytest.mark.parametrize(
    ("judge", "variables", "path"),
    [("anthropic/claude-sonnet-4-5", "ANTHROPIC", ""), ("openai/gpt-5", "OPENAI", "/v1")],
)
def test_an_api_judge_gives_a_verdict_and_a_cost(repo, judge, variables, path):
    with ModelServer([judge_step()]) as model:
        env = {f"{variables}_BASE_URL": model.url + path, f"{variables}_API_KEY": KEY}
        ran = repo.wrap("touch ok", judge=judge, env=env)
    assert ran.ending == (0, "done", 1)
    assert ran.json["costUsd"] > 0
