import json
import os

import pytest

from tests.support.repo import finish, judge_saying, wait_until
from tests.support.tools import need
from untildone.contract.readers.task_file import read_task_file
from untildone.core.policies.tasks.policy import board_of

TOUCH = "echo $UNTILDONE_TASK >> $OUT/order; touch $UNTILDONE_TASK"


def task(name, **more):
    return {"id": name, "title": f"make {name}", "ciCommands": [f"test -f {name}"], **more}


def run(repo, tasks, script, *options, verify="true", **how):
    repo.write("plan.yaml", json.dumps(tasks))
    return repo.wrap(script, "--plan", "plan.yaml", *options, verify=verify, **how)


def order(repo):
    return (repo.outside / "order").read_text().split()


def statuses(repo):
    return {each["id"]: each["status"] for each in repo.run("tasks", "--json").json["tasks"]}


def test_each_turn_gets_the_next_ready_task(repo):
    tasks = [task("c", dependencies=["b"]), task("b"), task("a", blocks=["b"]), task("z", status="skipped")]
    assert run(repo, tasks, TOUCH, verify=None).ending == (0, "done", 3)
    assert order(repo) == ["a", "b", "c"]
    assert "Stage 3\n  [x] c  make c  <- b\n" in repo.run("plan").out
    assert run(repo, tasks, TOUCH, verify=None).ending == (0, "done", 3)


def test_neither_a_claim_nor_an_edit_of_the_plan_closes_a_task_whose_command_fails(repo):
    tasks = [task("a", ciCommands=["echo not yet; false"])]
    ran = run(repo, tasks, "untildone agent task a done; echo '- {id: a, title: t, status: done}' > plan.yaml")
    assert ran.ending == (4, "stalled", 2)
    assert json.loads(repo.read("plan.yaml")) == tasks
    assert '<data name="why a is open">\n`echo not yet; false`: exit 1\nnot yet\n</data>' in repo.prompts()[1]


def test_a_task_does_not_close_on_a_check_that_the_agent_rewrote(repo):
    repo.commit({"check.sh": "test -f a\n"})
    ran = run(repo, [task("a", ciCommands=["sh check.sh"])], "echo true > check.sh")
    assert ran.code in (4, 5)
    assert statuses(repo)["a"] != "done"


def test_a_failed_turn_closes_nothing_though_the_command_is_green(repo):
    assert run(repo, [task("a", ciCommands=["true"])], "exit 1").ending == (6, "agent_error", 3)


def test_a_task_with_no_command_closes_on_the_agents_word_and_in_order(repo):
    script = """[ $UNTILDONE_ITERATION = 1 ] && { untildone agent task b done 2> $OUT/early
        untildone agent task a --gotcha 'mind the gap'; untildone agent phase bootstrap; exit 0; }
        untildone agent task $UNTILDONE_TASK done"""
    tasks = [task("a", ciCommands=[]), task("b", ciCommands=[], dependencies=["a"])]
    assert run(repo, tasks, script).ending == (0, "done", 3)
    assert "b waits for a" in (repo.outside / "early").read_text()
    assert "mind the gap" in repo.prompts()[1]


def test_steps_with_no_command_go_to_the_judge(repo):
    tasks = [task("a", ciCommands=[], validationSteps=["it greets"])]
    ran = run(repo, tasks, "touch a; untildone agent task a done", judge=judge_saying("continue", "it is mute"))
    assert (ran.code, repo.count("judged")) == (4, 1)
    assert "it greets" in (repo.outside / "judge-prompt").read_text()
    assert "it is mute" in repo.prompts()[1]
    assert run(repo, tasks, "echo hello > a", judge=judge_saying()).code == 0


def test_a_task_that_is_given_up_holds_up_only_its_dependents(repo):
    tasks = [task("a"), task("b", dependencies=["a"]), task("c")]
    script = (
        f"grep -q 'use port 80' || [ $UNTILDONE_TASK != a ] || exec untildone agent task a blocked which port; {TOUCH}"
    )
    ran = run(repo, tasks, script)
    assert ran.ending == (5, "blocked", 2)
    assert "which port" in ran.json["reason"]
    assert statuses(repo) == {"a": "blocked", "b": "pending", "c": "done"}
    repo.run("tell", "use port 80")
    assert run(repo, tasks, script).ending == (0, "done", 4)


def test_a_command_that_cannot_run_costs_no_more_turns(repo):
    ran = run(repo, [task("a", ciCommands=["no-such-runner"])], TOUCH)
    assert ran.ending == (5, "blocked", 1)
    assert "no-such-runner is not installed" in ran.json["reason"]


def test_what_a_tasks_command_writes_is_no_progress(repo):
    assert run(repo, [task("a", ciCommands=["date +%N > report; false"])], "true").ending == (4, "stalled", 2)


def test_two_asks_for_a_replan_and_then_blocked(repo):
    assert run(repo, [task("a")], "touch a; date +%N > noise", verify="false").ending == (5, "blocked", 3)
    assert ["The plan needs to change" in prompt for prompt in repo.prompts()] == [False, True, True]


def test_a_replan_applies_whole_or_not_at_all_and_is_logged(repo):
    insert = "- insert: {id: ok, title: the gate, ciCommands: [test -f ok]}"
    script = f"""[ -n "$UNTILDONE_TASK" ] && exec touch $UNTILDONE_TASK
        printf '%s\\n' '{insert}' '- remove: a' | untildone agent replan 'first try' 2> $OUT/refusal
        untildone agent replan 'the gate needs ok' '{insert}'"""
    assert run(repo, [task("a")], script, verify="test -f ok").ending == (0, "done", 3)
    assert "Operation 2 (remove)" in (repo.outside / "refusal").read_text()
    log = repo.run("replan-log").out
    assert log.endswith("turn 2: the gate needs ok\n  insert ok (the gate) `test -f ok`\n")
    assert "first try" not in log


def test_a_command_that_a_replan_adds_waits_for_approval(repo):
    script = "touch a; untildone agent replan why 'insert: {id: n, title: t, ciCommands: [cp a out]}'; true"
    how = (repo, [task("a")], script, "--ask-before", "cp")
    assert run(*how, verify="test -f out").ending == (5, "blocked", 1)
    assert (statuses(repo), repo.has("out")) == ({"a": "done"}, False)
    assert repo.run("approve").code == 0
    assert run(*how, verify="test -f out").ending == (0, "done", 3)


def test_a_killed_run_goes_on_with_the_task_that_it_had(repo):
    repo.write("plan.yaml", json.dumps([task("a"), task("b")]))
    script = f"[ $UNTILDONE_ITERATION = 2 ] && touch $OUT/asleep && sleep 999; {TOUCH}"
    process = repo.start_wrap(script, "--plan", "plan.yaml", verify="true")
    wait_until((repo.outside / "asleep").exists)
    process.kill()
    finish(process)
    assert repo.wrap(script, "--plan", "plan.yaml", verify="true").ending == (0, "done", 3)
    assert order(repo) == ["a", "b"]


def test_a_rollback_reopens_the_tasks_whose_work_it_undoes(repo):
    tasks = [task("a"), task("b"), task("c")]
    assert run(repo, tasks, TOUCH, "--max-iterations", "2").code == 3
    assert repo.run("rollback", "1").code == 0
    assert statuses(repo) == {"a": "done", "b": "pending", "c": "pending"}
    assert repo.run("resume").code == 0
    assert order(repo) == ["a", "b", "b", "c"]


def test_a_command_that_a_replan_adds_runs_in_the_sandbox(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{need('bubblewrap/bin/bwrap').parent}")
    insert = "insert: {id: n, title: t, ciCommands: [touch ok; echo x >> plan.yaml]}"
    script = f"[ $UNTILDONE_TASK = n ] || {{ touch a; untildone agent replan why '{insert}'; }}"
    run(repo, [task("a")], script, "--sandbox", "--max-iterations", "2", verify="test -f ok")
    assert repo.has("ok")
    assert "Read-only file system" in board_of(repo.state()).get("n").evidence
    assert json.loads(repo.read("plan.yaml")) == [task("a")]


def test_the_export_is_redacted_and_loads_as_a_plan(repo):
    tasks = [task("a", title='say "é": s3cr3t-value\n\u2028next', context=[{"path": "x", "why": "y"}])]
    assert run(repo, tasks, TOUCH, env={"API_TOKEN": "s3cr3t-value"}).code == 0
    (exported,) = read_task_file(repo.path / ".until-done/tasks.yaml", "tasks.yaml", as_plan=True).tasks
    assert (exported.title, exported.status) == ('say "é": [redacted API_TOKEN]\n\u2028next', "done")
    assert exported.context[0].why == "y"


def test_pi_until_dones_own_file_gives_the_gate_and_is_not_overwritten(repo):
    source = json.dumps({"goal": "ship it", "verifyCommand": "test -f b", "tasks": [task("a")]})
    repo.write(".until-done/tasks.yaml", source)
    ran = repo.wrap("touch ${UNTILDONE_TASK:-b}", "--plan", ".until-done/tasks.yaml", verify=None)
    assert (ran.ending, ran.json["goal"]) == ((0, "done", 2), "ship it")
    assert repo.read(".until-done/tasks.yaml") == source


def test_a_plan_that_is_wrong_or_proves_nothing_starts_no_run(repo):
    assert "cycle" in run(repo, [task("a", dependencies=["a"])], TOUCH).json["reason"]
    assert "nothing to check" in run(repo, [task("a", ciCommands=[])], TOUCH, verify=None).json["reason"]
    assert repo.folders() == []


@pytest.mark.parametrize("judge", ["none", judge_saying()])
@pytest.mark.parametrize(
    "tasks",
    [
        [],
        [task("a", ciCommands=[])],
        [task("a", status="done")],
        [task("a", status="skipped"), task("b", ciCommands=[])],
        [task("a", ciCommands=[], phase="analysis", validationSteps=["it is understood"])],
    ],
)
def test_a_plan_that_would_end_on_the_agents_word_alone_is_invalid(repo, tasks, judge):
    assert run(repo, tasks, TOUCH, verify=None, judge=judge).ending == (2, "invalid", 0)


def test_with_no_gate_the_tasks_commands_must_hold_on_the_final_tree(repo):
    how = (repo, [task("a"), task("b")], f"[ $UNTILDONE_TASK = b ] && rm -f a; {TOUCH}")
    assert run(*how, verify=None).ending == (0, "done", 3)
    assert order(repo) == ["a", "b", "a"]
    (repo.path / "b").unlink()
    assert run(*how, verify=None).code == 0
    assert (repo.has("a"), repo.has("b")) == (True, True)


def test_a_task_that_the_plan_marks_blocked_is_named(repo):
    assert "a: marked blocked in the plan" in run(repo, [task("a", status="blocked")], TOUCH).json["reason"]
