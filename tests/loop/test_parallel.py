"""Tasks side by side, and competing attempts."""

import json
import signal

import pytest

from tests.support.repo import finish, is_running, judge_saying, wait_until
from untildone.core.events import Retired, WaitStarted
from untildone.core.policies.measure.events import Scored

ONE_FILE_EACH = "echo $UNTILDONE_TASK >> $OUT/calls; echo $UNTILDONE_TASK > $UNTILDONE_TASK.txt"


def together(number):
    """Passes only when that many agents are at work at once."""
    return f"echo $$ >> $OUT/arrived; until [ $(wc -l < $OUT/arrived) -ge {number} ]; do sleep 0.1; done"


def plan(repo, *ids, **extras):
    tasks = [{"id": id, "title": id, "ciCommands": [f"test -f {id}.txt"], **extras.get(id, {})} for id in ids]
    repo.commit({"plan.yaml": json.dumps(tasks)})
    return "--plan", "plan.yaml"


def assert_nothing_is_left(repo):
    assert list(repo.folders()[-1].project_dir.glob("copies/*")) == []
    assert len(repo.git("worktree", "list").splitlines()) == len(repo.git("for-each-ref").splitlines()) == 1
    if (repo.outside / "arrived").exists():
        assert not any(map(is_running, (repo.outside / "arrived").read_text().split()))


def test_32_workers_lose_and_double_no_task(repo):
    ids = [f"t{number}" for number in range(32)]
    extras = {id: {"ciCommands": ["true"]} for id in ids}
    ran = repo.wrap(f"{together(32)}; {ONE_FILE_EACH}", *plan(repo, *ids, **extras), "--jobs", "32", verify="true")
    assert ran.ending == (0, "done", 32)
    assert sorted((repo.outside / "calls").read_text().split()) == sorted(ids)
    assert sorted(ran.json["filesChanged"]) == sorted(f"{id}.txt" for id in ids)
    assert_nothing_is_left(repo)


def test_a_task_waits_for_its_dependencies_and_for_overlapping_files(repo):
    extras = {"a": {"files": ["src/**"]}, "b": {"files": ["src/x.py"]}, "c": {"dependencies": ["b"]}}
    script = f"ls *.txt > $OUT/$UNTILDONE_TASK-saw; {ONE_FILE_EACH}"
    assert repo.wrap(script, *plan(repo, "a", "b", "c", **extras), "--jobs", "3", verify="true").code == 0
    assert [(repo.outside / f"{id}-saw").read_text().split() for id in "abc"] == [[], ["a.txt"], ["a.txt", "b.txt"]]


def test_edits_to_different_lines_merge(repo):
    repo.commit({"shared": "a\n1\n2\n3\n4\nb\n"})
    script = f"{together(2)}; sed -i.bak s/$UNTILDONE_TASK/done/ shared; rm shared.bak; {ONE_FILE_EACH}"
    assert repo.wrap(script, *plan(repo, "a", "b"), "--jobs", "2", verify="true").ending == (0, "done", 2)
    assert repo.read("shared") == "done\n1\n2\n3\n4\ndone\n"


def test_a_conflict_sends_the_task_round_again_with_its_patch(repo):
    repo.commit({"shared": "start\n"})
    script = f"{together(2)}; echo $UNTILDONE_TASK >> shared; {ONE_FILE_EACH}"
    assert repo.wrap(script, *plan(repo, "a", "b"), "--jobs", "2", verify="true").ending == (0, "done", 3)
    assert sorted(repo.read("shared").split()) == ["a", "b", "start"]
    assert "conflicts with work that was merged meanwhile, in: shared" in repo.prompts()[-1]
    assert "+++ b/shared" in repo.prompts()[-1]


def test_a_break_after_a_clean_merge_never_reaches_the_tree(repo):
    check = {"ciCommands": ["test $(ls *.lock 2>/dev/null | wc -l) -le 1"]}
    script = f"{together(2)}; ls *.lock || touch $UNTILDONE_TASK.lock; {ONE_FILE_EACH}"
    ran = repo.wrap(script, *plan(repo, "a", "b", a=check, b=check), "--jobs", "2", verify="true")
    assert ran.ending == (0, "done", 3)
    assert len(list(repo.path.glob("*.lock"))) == 1
    assert "merged cleanly, and then the checks" in repo.prompts()[-1]


def test_the_contracts_gate_decides_on_the_final_tree(repo):
    ran = repo.wrap(ONE_FILE_EACH, *plan(repo, "a", "b"), "--jobs", "2")
    assert ran.json["outcome"] == "blocked"
    assert [task["status"] for task in ran.json["tasks"]] == ["done", "done"]


def test_a_task_that_is_given_up_does_not_hold_the_others(repo):
    script = f"[ $UNTILDONE_TASK = a ] && touch half && echo 'CONTRACT_BLOCKED: no key' && exit; {ONE_FILE_EACH}"
    ran = repo.wrap(script, *plan(repo, "a", "b"), "--jobs", "2", verify="true")
    assert (ran.ending, "no key" in ran.json["need"]) == ((5, "blocked", 2), True)
    assert (repo.has("b.txt"), repo.has("half")) == (True, False)
    (kept,) = [event.work for event in repo.events(Retired) if event.blocked]
    assert "half" in repo.git(f"--git-dir={repo.folders()[-1].project_dir}/shadow", "ls-tree", kept)


def test_a_checklist_is_ticked_by_the_run_alone(repo):
    items = "".join(f"- [ ] make {n}\n  - check: `test -f f{n}`\n" for n in (1, 2, 3))
    repo.commit({"todo.md": items})
    script = f"{together(3)}; touch f$(echo $UNTILDONE_TASK | tr -dc 0-9)"
    ran = repo.wrap(script, "--mode", "punchlist", "--checklist", "todo.md", "--jobs", "3", verify="true")
    assert ran.ending == (0, "done", 3)
    assert repo.read("todo.md") == items.replace("[ ]", "[x]")


def test_one_budget_covers_every_worker(repo):
    options = (*plan(repo, *"abcde"), "--jobs", "4", "--max-iterations", "3")
    assert repo.wrap(ONE_FILE_EACH, *options, verify="true").ending == (3, "budget", 3)
    assert (repo.count("calls"), len(list(repo.path.glob("*.txt")))) == (3, 3)
    assert_nothing_is_left(repo)
    assert repo.run("resume", "--json").ending == (0, "done", 5)


def test_one_wait_covers_every_worker(repo):
    limit = 'echo "Claude AI usage limit reached|$(( $(date +%s) + 20 ))"; exit 1'
    script = f"if mkdir $OUT/$UNTILDONE_TASK; then {together(2)}; {limit}; fi; {ONE_FILE_EACH}"
    assert repo.wrap(script, *plan(repo, "a", "b"), "--jobs", "2", verify="true").ending == (0, "done", 2)
    assert len(repo.events(WaitStarted)) == 1


@pytest.mark.parametrize("how", ["stop", "pause", "kill", "term"])
def test_workers_go_on_where_they_were_after_a_halt(repo, how):
    hold = f"touch $UNTILDONE_TASK.half; {together(2)}; until [ -f $OUT/go ]; do sleep 0.05; done"
    script = f"if [ -f $UNTILDONE_TASK.half ]; then {ONE_FILE_EACH}; else {hold}; fi"
    options = (*plan(repo, "a", "b"), "--jobs", "2")
    process = repo.start_wrap(script, *options, verify="true")
    wait_until(lambda: repo.count("arrived") == 2)
    if how in ("stop", "pause"):
        repo.run(how)
        (repo.outside / "go").touch()
    else:
        process.send_signal(signal.SIGKILL if how == "kill" else signal.SIGTERM)
    assert finish(process).code == {"stop": 8, "pause": 8, "kill": -9, "term": 143}[how]
    assert not repo.has("a.half")
    again = repo.run("resume", "--json") if how in ("stop", "pause") else repo.wrap(script, *options, verify="true")
    assert again.ending == (0, "done", 4)
    assert again.json["filesChanged"] == ["a.half", "a.txt", "b.half", "b.txt"]
    assert_nothing_is_left(repo)


def test_the_first_to_pass_wins_and_the_others_leave_nothing(repo):
    rival = f"sh -c '{together(2)}; touch ok winner'"
    ran = repo.wrap(f"touch loser; {together(2)}; sleep 999", "--rival", rival, judge=judge_saying())
    assert "rival: sh" in ran.err
    assert ran.ending == (0, "done", 2)
    assert (ran.json["filesChanged"], repo.has("loser"), repo.count("judged")) == (["ok", "winner"], False, 1)
    assert_nothing_is_left(repo)


def test_an_attempt_that_the_judge_refuses_does_not_win(repo):
    judge = f"if grep -q stub; then {judge_saying('continue')}; else {judge_saying()}; fi".replace("stub", "b/stub")
    rival = "sh -c 'until [ -f $OUT/judged ]; do sleep 0.05; done; touch ok real'"
    ran = repo.wrap("echo x > stub; touch ok", "--rival", rival, judge=judge)
    assert (ran.code, ran.json["filesChanged"]) == (0, ["ok", "real"])


def test_a_rival_that_cannot_work_does_not_end_the_race(repo):
    rival = "sh -c 'touch $OUT/tried; echo Not logged in; exit 1'"
    assert repo.wrap("until [ -f $OUT/tried ]; do sleep 0.05; done; sleep 1; touch ok", "--rival", rival).code == 0


def test_a_race_that_nobody_wins_leaves_the_tree_alone(repo):
    assert repo.wrap("touch half", "--race", "2").ending == (4, "stalled", 6)
    assert repo.git("status", "--porcelain") == ""


def test_a_winner_never_overwrites_the_users_edit(repo):
    ran = repo.wrap(f"echo theirs > README.md; touch ok; echo mine > {repo.path}/README.md", "--race", "2")
    assert (ran.json["outcome"], repo.read("README.md"), repo.has("ok")) == ("blocked", "mine\n", False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--jobs", "2"), "needs tasks"),
        (("--race", "2", "--rival", "true", "--rival", "true"), "no room"),
        (("--race", "2", "--setup", "echo no network; false"), "no network"),
    ],
)
def test_what_cannot_work_is_refused_before_any_turn(repo, options, cause):
    ran = repo.wrap("echo >> $OUT/calls", *options)
    assert (ran.code, cause in ran.err, repo.count("calls")) == (2, True, 0)


def test_optimize_candidates_are_written_together_and_measured_one_at_a_time(repo):
    repo.commit({"value": "100\n"})
    script = f"{together(3)}; echo $(( 100 - 10 * (UNTILDONE_ITERATION % 3) )) > value; touch by$UNTILDONE_ITERATION"
    measure = "mkdir $OUT/measuring; cat value; rmdir $OUT/measuring"
    options = (
        "--mode",
        "optimize",
        "--measure",
        measure,
        "--direction",
        "lower",
        "--race",
        "3",
        "--max-iterations",
        "3",
    )
    ran = repo.wrap(script, *options, verify="true")
    assert (ran.ending, repo.read("value"), repo.has("by2"), repo.has("by3")) == ((0, "done", 3), "80\n", True, False)
    assert sorted(event.turn for event in repo.events(Scored) if event.action != "baseline") == [1, 2, 3]
    assert_nothing_is_left(repo)
