"""`untildone amend`: a corrected contract, on a run that keeps its work."""

import json

import pytest

from tests.support.repo import UNTILDONE, finish, judge_saying, wait_until

WRONG = "test -f ok && false"
GIVES_UP = "echo work > ok; echo 'CONTRACT_BLOCKED: the verify command is wrong'"
LIST = "- [ ] one\n  - check: `test -f I1`\n- [ ] two\n  - check: `false`\n- [ ] three\n  - check: `test -f I3`\n"
EACH_ITEM = "if [ $UNTILDONE_TASK = I2 ]; then echo 'CONTRACT_BLOCKED: impossible'; else touch $UNTILDONE_TASK; fi"
HELD = "touch ok $OUT/in$UNTILDONE_TASK; until [ -e $OUT/go ]; do sleep .05; done"


def amend(repo, *options):
    ran = repo.run("amend", *options)
    assert ran.code == 0, ran
    return ran


def statuses(ran):
    return {task["id"]: task["status"] for task in ran.json["tasks"]}


@pytest.mark.parametrize("options", [(), ("--worktree",), ("--race", "2")])
def test_a_corrected_verify_command_proves_and_commits_the_work_so_far(repo, options):
    first = repo.wrap(GIVES_UP, "--commit", *options, verify=WRONG, judge=judge_saying())
    assert first.code == 5
    assert "verifyCommand: `test -f ok` (was `test -f ok && false`)" in amend(repo, "--verify", "test -f ok").out
    ran = repo.run("resume", "--json")
    assert (ran.ending, ran.json["run"]) == ((0, "done", first.json["iterations"]), first.json["run"])
    assert repo.git("show", "HEAD:ok") == "work\n"
    shown = (repo.outside / "judge-prompt").read_text()
    assert "+work" in shown and "I have amended the contract" in shown


def test_every_revision_is_on_the_record(repo):
    repo.wrap(GIVES_UP, "--hidden-verify", "true SECRET-1", verify=WRONG)
    locked_as = repo.run("northstar").out.split()[-1]
    amend(repo, "--protect", "a/**", "--hidden-verify", "true SECRET-2")
    printed = amend(repo, "--protect", "b/**", "--verify", "test -f ok", "--json").json
    assert (printed["revision"], repo.state().contract.protect) == (3, ("a/**", "b/**"))
    assert [each["number"] for each in repo.run("resume", "--json").json["revisions"]] == [2, 3]
    for command in ("northstar", "log", "report --format md", "report --format html", "report --format receipt"):
        shown = repo.run(*command.split()).out.replace("\\", "")
        assert "protect: added" in shown and "the hidden check has changed" in shown, command
        assert ("SECRET" in shown) == (command == "northstar")
    receipt = json.loads(repo.read(".until-done/receipt.json"))
    assert locked_as != receipt["contractHash"] and receipt["contractHash"] in repo.run("northstar").out


def test_the_command_that_cron_repeats_continues_the_amended_run(repo):
    script = "echo >> $OUT/turns; echo $UNTILDONE_ITERATION > n"
    first = repo.wrap(script, "--max-iterations", "1", verify="false")
    amend(repo, "--verify", "grep -q 3 n", "--max-iterations", "5")
    ran = repo.wrap(script, "--max-iterations", "1", verify="false")
    assert (ran.ending, ran.json["run"]) == ((0, "done", 3), first.json["run"])
    assert "grep -q 3 n" in repo.prompts()[1] and "I have amended the contract" in repo.prompts()[1]


def test_a_setting_that_is_typed_anew_outranks_an_amendment(repo):
    repo.wrap("date +%N > n", "--max-iterations", "1", verify="false")
    amend(repo, "--max-iterations", "5")
    assert repo.wrap("date +%N > n", "--max-iterations", "2", verify="false").ending == (3, "budget", 2)


def test_the_new_command_is_compared_with_the_baseline_and_not_with_the_work(repo):
    repo.commit({"test_a.py": "import a\ndef test_one(): pass\ndef test_two(): assert a.two\n", "a.py": "two = 0\n"})
    hides_a_test = "echo 'import pytest; pytest.skip(allow_module_level=True)' > a.py"
    hides_a_test += "; echo 'def test_b(): pass' > test_b.py"
    repo.wrap(hides_a_test, "--max-iterations", "1", verify="false")
    amend(repo, "--verify", "python -m pytest -q")
    ran = repo.run("resume", "--json")
    assert (ran.code, ran.json["findings"][0]["weight"]) == (3, "refused")
    assert repo.state().progress.first_gate.tests.failed == 1
    assert "skip" in repo.read("a.py")


def test_an_amendment_to_a_live_run_applies_after_the_turn(repo):
    process = repo.start_wrap(f"{HELD}; echo early >> README.md", verify="test -f ok && test -f $OUT/never")
    wait_until((repo.outside / "in").exists)
    assert "after this turn" in amend(repo, "--verify", "test -f ok", "--scope", "ok").out
    assert repo.state().contract.scope == ()
    (repo.outside / "go").touch()
    assert finish(process).ending == (0, "done", 1)
    assert "early" in repo.read("README.md")


def test_a_worker_leaves_a_task_that_is_skipped_under_it(repo):
    repo.commit({"TODO.md": LIST})
    script = "touch $UNTILDONE_TASK $OUT/in$UNTILDONE_TASK; until [ -e $OUT/go ]; do sleep .05; done"
    process = repo.start_wrap(script, "--checklist", "TODO.md", "--jobs", "2", verify=None)
    wait_until((repo.outside / "inI2").exists)
    amend(repo, "--skip", "I2")
    (repo.outside / "go").touch()
    ran = finish(process)
    assert (ran.code, statuses(ran), repo.has("I2")) == (0, {"I1": "done", "I2": "skipped", "I3": "done"}, False)


def test_items_are_skipped_added_and_reopened(repo):
    repo.commit({"TODO.md": LIST})
    assert repo.wrap(EACH_ITEM, "--checklist", "TODO.md", verify=None).ending == (5, "blocked", 3)
    amend(repo, "--skip", "I2")
    amend(repo, "--unskip", "I2")
    assert repo.wrap(EACH_ITEM, "--checklist", "TODO.md", verify=None).ending == (5, "blocked", 4)
    amend(repo, "--skip", "I2", "--add", "Write four, check: `test -f I4`")
    ran = repo.wrap(EACH_ITEM, "--checklist", "TODO.md", verify=None)
    assert ran.ending == (0, "done", 5)
    assert statuses(ran) == {"I1": "done", "I2": "skipped", "I3": "done", "I4": "done"}
    assert "[x] two" not in repo.read("TODO.md")


def test_the_judge_is_not_asked_for_a_skipped_task(repo):
    repo.commit({"plan.yaml": "- {id: I1, title: Keep this, ciCommands: [test -f I1]}\n- {id: I2, title: Drop this}\n"})
    repo.wrap(EACH_ITEM, "--plan", "plan.yaml", verify="true", judge=judge_saying())
    amend(repo, "--skip", "I2")
    assert repo.run("resume").code == 0
    shown = (repo.outside / "judge-prompt").read_text()
    assert "Keep this" in shown and "Drop this" not in shown


def test_a_contract_file_is_read_again_under_its_options_and_amendments(repo):
    repo.commit({"contract.yaml": f"goal: make ok\nverifyCommand: {WRONG}\nprotect: [old]\nconfirm: 3\n"})
    command = (GIVES_UP, "--contract", "contract.yaml", "--confirm", "2")
    first = repo.wrap(*command, verify=None)
    amend(repo, "--protect", "added")
    repo.write("contract.yaml", "goal: make ok\nverifyCommand: test -f ok\nprotect: [new]\nconfirm: 4\n")
    amend(repo, "--contract", "contract.yaml")
    contract = repo.state().contract
    assert (contract.verify_command, contract.protect, contract.confirm) == ("test -f ok", ("new", "added"), 2)
    ran = repo.wrap(*command, verify=None)
    assert (ran.ending, ran.json["run"], ran.json["filesChanged"]) == ((0, "done", 1), first.json["run"], ["ok"])


def test_only_a_named_file_is_read_again(repo):
    repo.commit({"contract.yaml": f"verifyCommand: {WRONG}\n"})
    repo.wrap(GIVES_UP, "--contract", "contract.yaml", verify=None)
    repo.write("contract.yaml", "verifyCommand: 'true'\n")
    amend(repo, "--confirm", "2")
    assert repo.state().contract.verify_command == WRONG


def test_a_checklist_that_is_read_again_keeps_its_closed_items(repo):
    repo.commit({"TODO.md": LIST})
    repo.wrap(EACH_ITEM, "--checklist", "TODO.md", verify=None)
    repo.write("TODO.md", "- [x] one\n  - check: `test -f I1`\n- [x] three\n  - check: `test -f I3`\n")
    amend(repo, "--checklist", "TODO.md")
    ran = repo.wrap(EACH_ITEM, "--checklist", "TODO.md", verify=None)
    assert ran.ending == (0, "done", 3)
    assert [task["evidence"] for task in ran.json["tasks"]] == ["`test -f I1`: exit 0", "`test -f I3`: exit 0"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ((), "changes nothing"),
        (("--verify", WRONG), "changes nothing"),
        (("--verify", ""), "--verify"),
        (("--max-time", "soon"), "--max-time"),
        (("--worktree",), "cannot be amended"),
        (("--branch", "b"), "cannot be amended"),
        (("--mode", "optimize"), "cannot be amended"),
        (("--criterion", "it reads well"), "Only a judge"),
        (("--protect", "../outside"), "outside the tree"),
        (("--skip", "T9"), "no task T9"),
        (("--add", "more"), "no plan or checklist"),
        (("--contract", "missing.md"), "missing.md"),
    ],
)
def test_a_bad_amendment_is_refused_and_changes_nothing(repo, options, said):
    repo.wrap(GIVES_UP, verify=WRONG)
    before = repo.events()
    ran = repo.run("amend", *options)
    assert (ran.code, said in ran.err, repo.events()) == (2, True, before), ran


def test_neither_the_agent_nor_a_check_can_amend(repo):
    attempt = f"{UNTILDONE[0]} amend --verify true 2>> $OUT/refusals || true"
    assert repo.wrap(attempt, "--max-iterations", "1", verify=f"{attempt}; false").ending == (3, "budget", 1)
    assert (repo.outside / "refusals").read_text().count("from inside") == repo.count("refusals") == 3


def test_a_done_run_is_not_amended(repo):
    repo.wrap("touch ok")
    ran = repo.run("amend", "--verify", "true")
    assert (ran.code, "is done" in ran.err) == (2, True)


@pytest.mark.parametrize("options", [("--commit",), ("--branch", "night")])
def test_a_skipped_items_unfinished_edits_are_not_delivered(repo, options):
    repo.commit({"TODO.md": LIST})
    script = f"[ $UNTILDONE_TASK != I2 ] || {{ echo half | tee half >> README.md; }}; {EACH_ITEM}"
    assert repo.wrap(script, "--checklist", "TODO.md", *options, verify=None).code == 5
    amend(repo, "--skip", "I2")
    ran = repo.run("resume", "--json")
    assert (ran.ending, ran.json["filesChanged"]) == ((0, "done", 3), ["I1", "I3", "TODO.md"])
    assert "half" not in repo.git("log", "-p", "--all", "--format=")
    assert "+half" in repo.run("diff").out


def test_a_task_that_was_given_up_over_a_refusal_closes_on_approval_with_no_turn(repo):
    repo.commit({"check.sh": "exit 1\n", "plan.yaml": "- {id: a, title: A, ciCommands: [sh check.sh]}\n"})
    script = "echo true > check.sh; echo 'CONTRACT_BLOCKED: will you accept it?'"
    assert repo.wrap(script, "--plan", "plan.yaml", verify=None).ending == (5, "blocked", 1)
    assert repo.run("approve").code == 0
    assert repo.run("resume", "--json").ending == (0, "done", 1)
