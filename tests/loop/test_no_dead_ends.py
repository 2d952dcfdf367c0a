"""For each kind of ending in each mode, doing what `need` says reaches `done`.

The scripted agent and judge fail in one way until $OUT/fixed exists, which stands for the part of
a `need` that is no command of ours: a login, a judge that is back, or a hint that helps.
"""

import re
import shlex

import pytest

from tests.support.repo import UNTILDONE, judge_saying

PLAN = "- {id: a, title: Make ok, ciCommands: [sh check.sh]}\n"
MEASURE = ("--measure", "cat cost", "--direction", "lower", "--target", "1")
MODES = {
    "dev": ("--verify", "sh check.sh"),
    "lane": ("--verify", "sh check.sh", "--lane", "night"),
    "copy": ("--verify", "sh check.sh", "--worktree", "--commit"),
    "race": ("--verify", "sh check.sh", "--race", "2"),
    "plan": ("--plan", "plan.yaml"),
    "jobs": ("--plan", "plan.yaml", "--jobs", "2"),
    "checklist": ("--checklist", "TODO.md"),
    "checklist-jobs": ("--checklist", "TODO.md", "--jobs", "2"),
    "optimize": ("--mode", "optimize", *MEASURE, "--verify", "true"),
    "research": ("--mode", "research", *MEASURE),
    "bughunt": ("--mode", "bughunt"),
}
WORKS = "echo 1 > cost; touch ok; printf 'NO BUGS FOUND\\nEND OF REPORT\\n'"
AS_THE_USER = f"cd $ROOT; env -i PATH=$PATH HOME=$HOME UNTILDONE_STATE_DIR=$UNTILDONE_STATE_DIR {UNTILDONE[0]} "
# What the agent does until it is fixed, the run's options, and the exit codes that may follow.
FAILURES = {
    "budget": ("true", ("--max-iterations", "1"), {3}),
    "stall": ("true", (), {4, 5}),
    "question": ("echo 'CONTRACT_BLOCKED: which one?'", (), {5}),
    "approval": ("git push", (), {5}),
    "login": ("echo 'Invalid API key · Please run /login'; exit 1", (), {6}),
    "limit": ("echo 'Usage limit reached. Try again in 3 hours.'; exit 1", ("--max-wait", "1s"), {75}),
    "pause": (
        AS_THE_USER + "pause",
        (),
        {8},
    ),
}


@pytest.fixture(autouse=True)
def project(repo):
    todo = "- [ ] Make ok\n  - check: `sh check.sh`\n"
    repo.commit({"check.sh": "test -f ok\n", "cost": "5\n", "plan.yaml": PLAN, "TODO.md": todo})


def start(repo, mode, script, *options, judge="none"):
    def the_same_command():
        return repo.wrap(script, *MODES[mode], *options, verify=None, judge=judge, env={"ROOT": str(repo.path)})

    return the_same_command(), the_same_command


def follow(repo, ran, the_same_command):
    """Run the commands of the first way out that `need` offers, and return the result."""
    (repo.outside / "fixed").touch()
    for command in re.findall(r"`untildone ([^`]*)`", ran.json["need"]):
        words = shlex.split(command)
        if words[0] == "resume":
            return repo.run(*words, "--json")
        if words[0] in ("approve", "tell"):
            assert repo.run(*words).code == 0, command
    assert "same command" in ran.json["need"], ran.json["need"]
    return the_same_command()


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("mode", MODES)
def test_when_the_agent_falls_short(repo, mode, failure):
    fails, options, codes = FAILURES[failure]
    ran, again = start(repo, mode, f"if [ -e $OUT/fixed ]; then {WORKS}; else {fails}; fi", *options)
    assert ran.code in codes, ran
    assert follow(repo, ran, again).code == 0


@pytest.mark.parametrize("mode", sorted(MODES.keys() - {"bughunt"}))
def test_when_the_judge_is_down(repo, mode):
    judge = f"[ -e $OUT/fixed ] || {{ echo 'Invalid API key' >&2; exit 1; }}; {judge_saying()}"
    ran, again = start(repo, mode, WORKS, judge=judge)
    assert ran.code == 7, ran
    assert follow(repo, ran, again).code == 0


@pytest.mark.parametrize("options", [(), ("--max-iterations", "1")], ids=["dispute", "first-refusal"])
@pytest.mark.parametrize("mode", sorted(MODES.keys() - {"optimize", "research", "bughunt"}))
def test_when_the_guard_refuses(repo, mode, options):
    ran, again = start(repo, mode, "echo true > check.sh", *options)
    assert ran.code == (3 if options else 5), ran
    assert "+true" in ran.json["findings"][0]["diff"]
    assert (follow(repo, ran, again).code, repo.read("check.sh")) == (0, "true\n")


@pytest.mark.parametrize("mode", ["plan", "jobs", "checklist", "checklist-jobs"])
def test_an_impossible_task_can_be_left_out(repo, mode):
    ran, _ = start(repo, mode, "echo 'CONTRACT_BLOCKED: impossible'", "--verify", "true")
    [command] = re.findall(r"`untildone (amend --skip [^`]*)`", ran.json["need"])
    assert repo.run(*shlex.split(command)).code == 0
    assert repo.run("resume").code == 0
