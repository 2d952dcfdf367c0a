"""A command runs once for one tree in one gate, and a prompt quotes a failure once."""

import pytest

from tests.support.repo import judge_saying
from untildone.system.progress_output import excerpt_of_output

COUNTED = "echo >> $OUT/runs; test -f ok"


@pytest.mark.parametrize(("confirm", "runs"), [("1", 2), ("3", 4)])
def test_whoever_names_a_command_it_runs_once(repo, confirm, runs):
    contract = f"verify: {COUNTED}\ncriteria:\n  - check: {COUNTED}\nevidence:\n  - run: {COUNTED}\n"
    repo.commit({"c.yaml": f"{contract}tasks:\n  - id: T1\n    title: one\n    ciCommands: {COUNTED}\n"})
    options = ("--contract", "c.yaml", "--confirm", confirm)
    assert repo.wrap("touch ok", *options, verify=None, judge=judge_saying()).ending == (0, "done", 1)
    assert repo.count("runs") == runs


def test_closed_items_that_share_a_command_are_rechecked_by_one_run(repo):
    repo.commit({"TODO.md": f"- [ ] item\n  - check: `{COUNTED}`\n" * 3})
    ran = repo.wrap("touch ok $UNTILDONE_TASK", "--checklist", "TODO.md", verify=None)
    assert (ran.ending, repo.count("runs")) == ((0, "done", 3), 3)


@pytest.mark.parametrize("items_check", ["sh fail.sh", "sh fail.sh alone"])
def test_a_prompt_quotes_a_failure_once(repo, items_check):
    files = {"fail.sh": "echo $1; printf 'one\\nTHE-FAILURE\\nthree\\n'; exit 1\n"}
    files["c.yaml"] = "verify: sh fail.sh\ncriteria:\n  - check: sh fail.sh\n"
    repo.commit(files | {"TODO.md": f"- [ ] one\n  - check: `{items_check}`\n"})
    options = ("--contract", "c.yaml", "--checklist", "TODO.md", "--max-iterations", "2")
    repo.wrap("touch $UNTILDONE_ITERATION", *options, verify=None)
    assert [prompt.count("THE-FAILURE") for prompt in repo.prompts()] == [1, 1]


@pytest.mark.parametrize("progress", ["." * 72 + " [ 42%]\n", "." * 50 + "F", "--- PASS: TestA (0.00s)\n"])
def test_progress_is_dropped_before_anything_is_cut(tmp_path, progress):
    failure = "".join(f"line {number} of the failure\n" for number in range(250))
    log = tmp_path / "log"
    log.write_text((progress * 500).rstrip() + "\n" + failure)
    assert excerpt_of_output(log, 8000) == failure.rstrip()
