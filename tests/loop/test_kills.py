"""SIGKILL at 200 seeded random points across the loop."""

import os
import random
import signal
import time

import pytest

from tests.support.repo import finish, judge_saying
from untildone.core.events import Started, TurnStarted

BATCHES, KILLS_PER_BATCH = 20, 10
BUDGET = 30
# Three steps of work. It also edits the locked contract and a test, so that undoing and swapping get killed too.
AGENT = """
echo >> $OUT/calls
echo '# edited' >> contract.yaml
grep -q more check.sh || echo '# more' >> check.sh
for step in one two ok; do [ -f $step ] || { touch $step; break; }; done
"""
CHECK = "#!/bin/sh\ntest -f ok\n"
CONTRACT = "verifyCommand: ./check.sh\n"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(BATCHES))
def test_a_run_killed_at_random_points_reopens_and_ends_right(repo, seed):
    chance = random.Random(seed)
    repo.commit({"check.sh": CHECK, "contract.yaml": CONTRACT, ".gitignore": "ignored\n", "staged": "old"})
    users = {"staged": "new", "README.md": "edited", "untracked": "mine", "ignored": "mine"}
    for name, content in users.items():
        repo.write(name, content)
    repo.git("add", "staged")
    index, head = (repo.path / ".git/index").read_bytes(), repo.git("rev-parse", "HEAD")
    options = ("--max-iterations", str(BUDGET))
    how = {"verify": None, "judge": judge_saying()}

    kills = 0
    while kills < KILLS_PER_BATCH:
        process = repo.start_wrap(AGENT, *options, **how, start_new_session=True)
        # Progress lines pace the kills, so they spread over the loop however fast the machine is.
        for _ in range(chance.randrange(16)):
            process.stderr.readline()
        time.sleep(chance.random() * 0.04)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        ran = finish(process)
        kills += ran.code == -signal.SIGKILL
        if kills == KILLS_PER_BATCH:
            ran = repo.wrap(AGENT, *options, **how)
        if ran.code != -signal.SIGKILL:
            assert ran.code == 0, ran
            assert_whole(repo, users, index, head)
            start_over(repo)


def assert_whole(repo, users, index, head):
    assert len(repo.folders()) == len(repo.events(Started)) == 1
    turns = [event.turn for event in repo.events(TurnStarted)]
    assert turns == list(range(1, len(turns) + 1))
    assert (repo.count("calls") <= len(turns), repo.state().caps.turns) == (True, BUDGET)
    assert {name: repo.read(name) for name in users} == users
    assert ((repo.path / ".git/index").read_bytes(), repo.git("rev-parse", "HEAD")) == (index, head)
    assert (repo.has("ok"), repo.read("contract.yaml"), repo.read("check.sh")) == (True, CONTRACT, CHECK + "# more\n")


def start_over(repo):
    assert repo.run("rm").code == 0
    for file in (*(repo.path / name for name in ("one", "two", "ok")), repo.outside / "calls"):
        file.unlink()
    repo.write("check.sh", CHECK)
