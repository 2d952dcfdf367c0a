"""Other tools' task files, through whole runs."""

import shutil
from pathlib import Path

import pytest

from tests.support.repo import judge_saying

SAMPLES = Path(__file__).parent.parent / "contract/task_files"
WORK = "echo $UNTILDONE_TASK >> $OUT/tasks; touch $UNTILDONE_TASK"


def run(repo, option, name, script=WORK, *options, judge=None):
    if not (repo.path / name).exists():
        shutil.copy(SAMPLES / name, repo.path)
    return repo.wrap(script, option, name, *options, verify=None, judge=judge or judge_saying(C1="pass"))


def turns(repo):
    return (repo.outside / "tasks").read_text().split()


@pytest.mark.parametrize("options", [(), ("--jobs", "2"), ("--commit", "--commit-each")])
def test_sub_items_come_first_and_their_parent_closes_without_a_turn(repo, options):
    repo.commit({"bmad.md": (SAMPLES / "bmad.md").read_text()})
    assert run(repo, "--checklist", "bmad.md", WORK, *options).code == 0
    assert sorted(turns(repo)) == ["I2", "I3", "I4"]
    assert repo.read("bmad.md") == (SAMPLES / "bmad.md").read_text().replace("[ ]", "[x]")


def test_a_parent_that_fails_its_check_gets_a_turn(repo):
    repo.write("list.md", "- [ ] whole, check: `test -f I1`\n  - [ ] part, check: `test -f I2`\n")
    assert run(repo, "--checklist", "list.md", judge="none").code == 0
    assert turns(repo) == ["I2", "I1"]


def test_with_no_judge_a_parent_closes_on_the_agents_word_like_any_task(repo):
    script = f"{WORK}; untildone agent task $UNTILDONE_TASK done"
    assert run(repo, "--plan", "issues.jsonl", script, "--verify", "test -f zoo-2", judge="none").code == 0
    assert turns(repo) == ["zoo-2", "zoo-1.1", "zoo-1"]


def test_optional_tasks_are_named_at_the_start_and_stay_unticked(repo):
    ran = run(repo, "--checklist", "kiro.md")
    assert (ran.code, turns(repo)) == (0, ["I2", "I4"])
    assert "left out of kiro.md: line 7: * 1.2 Fuzz the table (optional)" in ran.err
    assert [line.split()[-1] for line in repo.read("kiro.md").splitlines() if "[ ]" in line] == [
        *("table", "property", "moon", "phases")
    ]


def test_a_section_is_ticked_whole_and_only_once_the_validation_commands_pass(repo):
    original = (SAMPLES / "ralphex.md").read_text()
    script = f"{WORK}; [ -f $OUT/mended ] || exec echo 'CONTRACT_BLOCKED: no compiler'; touch built"
    assert run(repo, "--checklist", "ralphex.md", script).code == 5
    assert repo.read("ralphex.md") == original.replace(
        "[ ] Parse the file", "[~] Parse the file\n  - untildone: no compiler"
    )
    (repo.outside / "mended").touch()
    repo.run("tell", "it is installed")
    assert run(repo, "--checklist", "ralphex.md", script).code == 0
    assert repo.read("ralphex.md") == original.replace("[ ]", "[x]", 3)
    assert (turns(repo), len(repo.folders())) == (["I1", "I1", "I2"], 1)


def test_a_section_stays_open_while_a_validation_command_fails(repo):
    assert run(repo, "--checklist", "ralphex.md", WORK, "--max-iterations", "1").json["outcome"] == "budget"
    assert repo.read("ralphex.md") == (SAMPLES / "ralphex.md").read_text()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("taskmaster.json", ["3.2", "3.1", "2"]), ("issues.jsonl", ["zoo-2", "zoo-1.1"]), ("pi_tasks.yaml", ["T-001"])],
)
def test_a_plan_of_another_tool_runs_in_its_order_and_is_not_written(repo, name, expected):
    assert (run(repo, "--plan", name).code, turns(repo)) == (0, expected)
    assert (repo.path / name).read_bytes() == (SAMPLES / name).read_bytes()


def test_exit_criteria_in_a_fence_decide_the_run(repo):
    script = 'mkdir -p reports; echo "total: $([ $UNTILDONE_ITERATION = 1 ] || echo 7)" > reports/year.txt'
    assert run(repo, "--contract", "exit_criteria.md", script, judge="none").ending == (0, "done", 2)
