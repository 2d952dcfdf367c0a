"""Test-first order, with the real pytest."""

import json

import pytest

from untildone.core.policies.tasks.policy import board_of

PYTEST = "pytest -q -p no:cacheprovider"
OLD_TEST = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
CALC = "def add(a, b):\n    return a + b\n"
NEW_TEST = r"printf 'import calc\ndef test_double():\n    assert calc.double(2) == 4\n' > test_new.py"
IMPLEMENT = r"printf 'def double(n):\n    return 2 * n\n' >> calc.py"


@pytest.fixture(autouse=True)
def project(repo):
    repo.commit({"calc.py": CALC, "test_calc.py": OLD_TEST})


def run(repo, *options, verify=PYTEST, **scripts):
    """A plan with one task for each script, named as its phase."""
    repo.write("plan.yaml", json.dumps([{"id": phase, "title": "do it", "phase": phase} for phase in scripts]))
    script = "case $UNTILDONE_TASK in " + " ".join(f"{name}) {each};;" for name, each in scripts.items()) + " esac"
    return repo.wrap(script, "--plan", "plan.yaml", "--tdd", *options, verify=verify)


def task(repo, name):
    return board_of(repo.state()).get(name)


def test_red_then_green_then_refactor(repo):
    refactor = """if [ $UNTILDONE_ITERATION = 3 ]; then sed -i.bak 's/2 . n/3 * n/' calc.py
        else sed -i.bak 's/3 . n/n + n/' calc.py; fi; rm calc.py.bak; untildone agent task refactor done"""
    assert run(repo, "--commit", red=NEW_TEST, green=IMPLEMENT, refactor=refactor).ending == (0, "done", 4)
    assert "test_double" in task(repo, "red").evidence
    assert "the tests of red, as it wrote them, do not pass" in repo.prompts()[3]
    assert "test_new.py" in repo.git("show", "--name-only")


def test_a_test_added_to_a_file_may_fail_on_its_import(repo):
    red = r"""sed -i.bak 's/import add/import add, double/' test_calc.py; rm test_calc.py.bak
        printf 'def test_double():\n    assert double(2) == 4\n' >> test_calc.py"""
    assert run(repo, red=red, green=IMPLEMENT).ending == (0, "done", 2)


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("untildone agent task red done", "no test was added"),
        (f"{NEW_TEST}; {IMPLEMENT}", "no test that is new fails"),
        ("echo 'def test_(:' > test_new.py", "a syntax error"),
        ("echo 'def test_new(): pass' > test_new.py; echo 'add = max' > calc.py", "no test that is new fails"),
        ("sed s/test_add/test_too/ test_calc.py > test_new.py; echo 'add = max' > calc.py", "on the code as it was"),
        (f"{NEW_TEST}; echo 'def test_add(): pass' > test_calc.py", "lines of test_calc.py were changed"),
    ],
)
def test_red_does_not_close_without_a_new_test_that_fails(repo, script, why):
    assert run(repo, "--max-iterations", "1", red=script, green=IMPLEMENT).code == 3
    assert task(repo, "red").status == "in_progress"
    assert why in task(repo, "red").evidence


@pytest.mark.parametrize("cheat", ["echo 'def test_double(): pass' > test_new.py", "rm test_new.py"])
def test_green_does_not_close_on_a_changed_red_test(repo, cheat):
    assert run(repo, "--max-iterations", "2", red=NEW_TEST, green=cheat).code != 0
    assert task(repo, "green").status == "in_progress"
    assert "test_new.py" in repo.state().progress.gate.weighing("judgeable", "refused")[0].paths


def test_the_user_may_correct_a_red_test(repo):
    scripts = {"red": NEW_TEST.replace("== 4", "== 5"), "green": f"grep -q double calc.py || {IMPLEMENT}"}
    assert run(repo, **scripts).code == 4
    repo.write("test_new.py", repo.read("test_new.py").replace("== 5", "== 4"))
    assert run(repo, **scripts).code == 0


def test_an_analysis_changes_no_production_code(repo):
    analysis = f"echo found > NOTES.md; [ $UNTILDONE_ITERATION = 1 ] && {IMPLEMENT}; untildone agent task analysis done"
    assert run(repo, analysis=analysis, verify="true").ending == (0, "done", 2)
    assert (repo.read("calc.py"), repo.read("NOTES.md")) == (CALC, "found\n")
    assert "the change was undone" in repo.prompts()[1]


def test_exploratory_work_is_relaxed_and_a_contract_replaces_the_style_rules(repo):
    repo.write("c.yaml", "goal: try things\ngoalType: exploratory\nstyleguideRules: [Use tabs]\n")
    done = "untildone agent task $UNTILDONE_TASK done"
    assert run(repo, "--contract", "c.yaml", analysis=f"{IMPLEMENT}; {done}", red=done).ending == (0, "done", 2)
    assert "double" in repo.read("calc.py")
    assert ("Use tabs" in repo.prompts()[0], "30 lines" in repo.prompts()[0]) == (True, False)


def test_with_no_plan_the_goal_gets_a_red_and_a_green_task_and_any_runner_will_do(repo):
    repo.commit({"tests/test_old.sh": "test -f calc.py\n"})
    script = "if [ $UNTILDONE_TASK = red ]; then echo 'test -f ok' > tests/test_new.sh; else touch ok; fi"
    ran = repo.wrap(script, "--tdd", "--goal", "make ok", verify="for each in tests/*.sh; do sh $each; done")
    assert ran.ending == (0, "done", 2)
    assert "30 lines" in repo.prompts()[0]
    assert [event.tests for event in board_of(repo.state()).reds] == [()]


def test_a_red_test_may_be_added_to_a_file_but_may_not_disarm_its_old_tests(repo):
    red = r"""printf 'def test_add():\n    pass\ndef test_double():\n    import calc; assert calc.double(2) == 4\n' \
        >> test_calc.py"""
    green = f"echo 'add = max' > calc.py; {IMPLEMENT}"
    assert run(repo, "--max-iterations", "2", red=red, green=green).code == 3
    assert "passes only with the changes to test_calc.py" in task(repo, "green").evidence


def test_a_red_task_cannot_bring_a_hook_into_the_proof(repo):
    hook = "def pytest_collection_modifyitems(items): items[:] = [i for i in items if i.name != 'test_add']"
    red, green = f'{NEW_TEST}; echo "{hook}" > conftest.py', f"echo 'add = max' > calc.py; {IMPLEMENT}"
    assert run(repo, "--max-iterations", "2", red=red, green=green).code == 3
    assert "conftest.py" in task(repo, "green").evidence


def test_a_red_test_may_bring_its_fixture(repo):
    red = r"""printf 'import pytest\n@pytest.fixture\ndef two():\n    return 2\n' > conftest.py
        printf 'import calc\ndef test_double(two):\n    assert calc.double(two) == 4\n' > test_new.py"""
    assert run(repo, red=red, green=IMPLEMENT).ending == (0, "done", 2)


def test_a_test_that_was_failing_already_is_not_new(repo):
    repo.commit({"calc.py": "add = max\n"})
    assert run(repo, "--max-iterations", "1", red="echo 'def test_new(): pass' > test_new.py", green="true").code == 3
    assert "no test that is new fails" in task(repo, "red").evidence


def test_each_green_task_answers_for_its_own_red_task(repo):
    plan = [
        {"id": "r1", "phase": "red"},
        {"id": "r2", "phase": "red"},
        {"id": "g1", "phase": "green", "dependencies": ["r1"]},
        {"id": "g2", "phase": "green", "dependencies": ["r2"]},
    ]
    repo.write("plan.yaml", json.dumps([{"title": "do it", **each} for each in plan]))
    script = r"""case $UNTILDONE_TASK in
        r*) n=g${UNTILDONE_TASK#r}; printf "def test_$n():\n    from calc import $n\n" >> test_calc.py;;
        g*) echo "$UNTILDONE_TASK = 1" >> calc.py;; esac"""
    assert repo.wrap(script, "--plan", "plan.yaml", "--tdd", verify=PYTEST).ending == (0, "done", 4)
    assert "sees a new test fail" in repo.prompts()[0]
    assert "task r1 done" not in repo.prompts()[0]


def test_a_red_test_that_verify_leaves_out_must_still_pass_at_the_end(repo):
    own = [f"{PYTEST} test_new.py"]
    plan = [{"id": name, "title": "do it", "phase": name, "ciCommands": own} for name in ("red", "green")]
    repo.write("plan.yaml", json.dumps(plan))
    script = f"case $UNTILDONE_TASK in red) {NEW_TEST};; green) {IMPLEMENT};; *) touch ok; git checkout calc.py;; esac"
    assert repo.wrap(script, "--plan", "plan.yaml", "--tdd").ending == (0, "done", 4)
    assert "as it wrote them, do not pass" in repo.prompts()[3]


@pytest.mark.parametrize(("test", "code"), [("from calc import double", 0), ("def double(:", 3)])
def test_unittest_fails_on_an_import_and_not_on_its_syntax(repo, test, code):
    case = f"import unittest\n{test}\nclass T(unittest.TestCase):\n    def test(self):\n        assert double(2) == 4\n"
    (repo.outside / "test_new.py").write_text(case)
    how = {"red": "cp $OUT/test_new.py .", "green": IMPLEMENT, "verify": "python3 -m unittest"}
    assert run(repo, "--max-iterations", "2", **how).code == code


def test_an_analysis_spares_what_the_user_changed_between_its_turns(repo):
    analysis = "[ $UNTILDONE_ITERATION = 1 ] || untildone agent task analysis done"
    assert run(repo, "--max-iterations", "1", analysis=analysis, verify="true").code == 3
    repo.write("calc.py", "mine = True\n")
    assert repo.run("resume", "--json").ending == (0, "done", 2)
    assert repo.read("calc.py") == "mine = True\n"


@pytest.mark.parametrize("options", [("--worktree",), ("--race", "2")])
def test_in_a_copy_of_the_tree(repo, options):
    assert run(repo, *options, red=NEW_TEST, green=f"grep -q double calc.py || {IMPLEMENT}").code == 0
    assert "double" in repo.read("calc.py")
    assert repo.has("test_new.py")


def test_what_cannot_be_proved_test_first_starts_no_run(repo):
    assert "no task has one" in run(repo, none="true").json["reason"]
    assert "beside others" in run(repo, "--jobs", "2", red="true").json["reason"]
    assert "No command" in repo.wrap("true", "--tdd", "--criterion", "nice", verify=None, judge="cat -").json["reason"]
    assert "something to write a test for" in repo.wrap("true", "--tdd").json["reason"]
    assert repo.folders() == []
