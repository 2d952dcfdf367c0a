import pytest

from tests.support.repo import judge_saying

LIST = "# Work\r\n- [ ] one\r\n  - check: `test -f I1`\r\n- [ ] twö\r\n  - check: `test -f I2`\r\n- [X] old"
TICKED = LIST.replace("[ ]", "[x]")
TOUCH = "echo >> $OUT/turns; touch $UNTILDONE_TASK"


def run(repo, script, *options, verify=None, **how):
    return repo.wrap(script, "--checklist", "list.md", *options, verify=verify, **how)


def listed(repo):
    return (repo.path / "list.md").read_bytes().decode()


def test_one_item_a_turn_and_only_the_marks_change(repo):
    repo.write("list.md", LIST.encode("utf-16")).chmod(0o640)
    assert run(repo, TOUCH).ending == (0, "done", 2)
    assert (repo.path / "list.md").read_bytes() == TICKED.encode("utf-16")
    assert (repo.path / "list.md").stat().st_mode & 0o777 == 0o640


def test_the_marks_are_written_as_the_run_goes(repo):
    repo.write("list.md", LIST)
    assert run(repo, f"cp list.md $OUT/seen; {TOUCH}", "--scope", "I*").ending == (0, "done", 2)
    assert (repo.outside / "seen").read_bytes().decode() == LIST.replace("[ ]", "[x]", 1)


@pytest.mark.parametrize("trick", [r"sed -i.bak 's/\[ \]/[x]/' list.md; rm list.md.bak", "rm list.md"])
def test_the_agent_cannot_tick_or_drop_items(repo, trick):
    repo.commit({"list.md": "- [ ] one\n  - check: `false`\n"})
    assert run(repo, trick).ending == (5, "blocked", 2)
    assert listed(repo).startswith("- [~] one\n  - untildone: 2 turns in a row left the tree unchanged")


def test_an_item_that_stalls_gets_its_reason_and_the_loop_moves_on(repo):
    repo.write("list.md", "- [ ] a check: `false`\n- [ ] b check: `false`\n- [ ] c check: `test -f I3`\n")
    assert run(repo, "[ $UNTILDONE_TASK != I3 ] || touch I3").ending == (5, "blocked", 5)
    assert [line[:5] for line in listed(repo).splitlines()] == ["- [~]", "  - u", "- [~]", "  - u", "- [x]"]


def test_an_item_that_was_given_up_gets_another_go_when_the_user_answers(repo):
    repo.write("list.md", LIST)
    script = f"grep -q 'the key is in' || [ $UNTILDONE_TASK != I1 ] || exec echo 'CONTRACT_BLOCKED: no key'; {TOUCH}"
    assert run(repo, script).ending == (5, "blocked", 2)
    assert listed(repo) == TICKED.replace("[x] one\r\n", "[~] one\r\n  - untildone: no key\r\n")
    assert run(repo, script).ending == (5, "blocked", 2)
    repo.run("tell", "the key is in the vault")
    assert run(repo, script).ending == (0, "done", 3)
    assert (listed(repo), len(repo.folders())) == (TICKED, 1)


def test_a_closed_item_that_breaks_reopens(repo):
    repo.write("list.md", LIST)
    assert run(repo, f"[ $UNTILDONE_ITERATION = 2 ] && rm I1; {TOUCH}").ending == (0, "done", 3)
    assert "it was closed, and has broken since" in repo.prompts()[2]


def test_an_item_needs_the_verify_command_too(repo):
    repo.write("list.md", LIST)
    script = f"{TOUCH}; if [ $UNTILDONE_ITERATION = 1 ]; then touch broken; else rm -f broken; fi"
    assert run(repo, script, verify="test ! -f broken").ending == (0, "done", 3)
    assert "the verify command must pass too" in repo.prompts()[1]


def test_with_every_item_closed_and_the_gate_red_a_turn_has_no_item(repo):
    repo.write("list.md", LIST)
    repo.write("contract.yaml", "checklist: list.md\ndoneCriteria: [{exists: extra}]\n")
    ran = repo.wrap("touch ${UNTILDONE_TASK:-extra}", "--contract", "contract.yaml", verify=None)
    assert ran.ending == (0, "done", 3)
    assert "# What is left" in repo.prompts()[2]


def test_an_item_with_no_check_goes_to_the_judge(repo):
    repo.write("list.md", "- [ ] explain the flags\n")
    assert "list.md:1: there is no judge" in run(repo, TOUCH).json["reason"]
    assert run(repo, TOUCH, judge="cat > /dev/null; exit 1").ending == (7, "gate_error", 1)
    assert run(repo, TOUCH, judge=judge_saying()).ending == (0, "done", 1)
    assert listed(repo) == "- [x] explain the flags\n"


def test_the_judges_refusal_becomes_the_reason(repo):
    repo.write("list.md", "- [ ] explain the flags\n")
    assert run(repo, TOUCH, judge=judge_saying("continue", "--fast is missing")).code == 5
    assert "--fast is missing" in listed(repo)
    assert "explain the flags" in (repo.outside / "judge-prompt").read_text()


def test_the_same_command_again_sees_what_the_user_unticked_or_broke(repo):
    repo.write("list.md", LIST)
    assert run(repo, TOUCH).ending == run(repo, TOUCH).ending == (0, "done", 2)
    repo.write("list.md", LIST.replace("[ ]", "[x]", 1))
    assert run(repo, TOUCH).ending == (0, "done", 1)
    (repo.path / "I2").unlink()
    assert run(repo, TOUCH).ending == (0, "done", 1)
    assert (listed(repo), repo.count("turns")) == (TICKED, 4)


def test_the_user_may_tick_a_blocked_item(repo):
    repo.write("list.md", "- [!] wait for legal\n  - check: `false`\n")
    assert run(repo, TOUCH).ending == (5, "blocked", 0)
    assert listed(repo).startswith("- [!] wait for legal\n  - check")
    repo.write("list.md", listed(repo).replace("!", "x"))
    assert run(repo, TOUCH).ending == (0, "done", 0)


def test_a_checklist_outside_the_tree_is_marked_by_the_supervisor_alone(repo):
    file = repo.outside / "list.md"
    file.write_text("- [ ] a check: `test -f I1`\n- [ ] b check: `false`\n")
    script = r"touch I1; sed -i.bak 's/\[ \]/[x]/' $OUT/list.md"
    assert repo.wrap(script, "--checklist", file, verify=None).code == 5
    assert [line[:5] for line in file.read_text().splitlines()[:2]] == ["- [x]", "- [~]"]


def test_a_list_with_no_items_is_invalid(repo):
    repo.write("list.md", "Nothing to see.\n")
    assert run(repo, TOUCH).ending == (2, "invalid", 0)


@pytest.mark.parametrize("first_turn", ["touch I1", "touch I1; echo 'CONTRACT_BLOCKED: the suite is red'"])
def test_a_blocked_item_closes_once_a_later_one_makes_the_suite_pass(repo, first_turn):
    repo.commit({"TODO.md": "- [ ] Move it, check: `test -f I1`\n- [ ] Fix its callers, check: `test -f I2`\n"})
    script = f"if [ $UNTILDONE_TASK = I1 ]; then {first_turn}; else touch I2; fi"
    assert repo.wrap(script, "--checklist", "TODO.md", verify="test -f I1 && test -f I2").code == 0
    assert repo.read("TODO.md") == "- [x] Move it, check: `test -f I1`\n- [x] Fix its callers, check: `test -f I2`\n"


def test_an_item_that_was_given_up_does_not_close_on_a_check_that_always_passed(repo):
    repo.commit({"TODO.md": "- [ ] Rotate the key, check: `true`\n- [ ] Other, check: `test -f I2`\n"})
    script = "if [ $UNTILDONE_TASK = I1 ]; then echo 'CONTRACT_BLOCKED: no access'; else touch I2; fi"
    assert repo.wrap(script, "--checklist", "TODO.md", verify=None).ending == (5, "blocked", 2)
