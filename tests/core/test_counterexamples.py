"""When a counterexample stands for the judge, and when the judge is asked about it."""

import pytest

from untildone.contract.model import Contract, Settings, Task
from untildone.core import events as on
from untildone.core import refutation
from untildone.core.decide import next_step
from untildone.core.evolve import evolve
from untildone.core.gate_report import Check, GateReport
from untildone.core.parts.counterexamples import REMEMBERED
from untildone.core.policies.tasks.board import TaskMoved
from untildone.core.replies import Reply, Trial, Verdict
from untildone.core.state import initial_state
from untildone.core.steps import AskJudge, TakeTurn

GATED = on.Gated(GateReport("tree", "tree", (Check("verify", "pass", "exit 0"),)))


def trial(command="a", code=1):
    return Trial(command, f"exit {code}", code)


def refusal(command="a", task=None):
    verdict = Verdict(False, "wrong", counterexample=command and trial(command))
    return [on.Judged("key", "judge", verdict, final=task is None, task=task)]


def turn(blocked="", task=None, cut=None):
    return [on.TurnStarted(1, 1, task=task), on.TurnEnded(Reply(blocked=blocked, cut=cut), "tree", 1), GATED]


def rerun(code, command="a"):
    return [on.CounterexamplesRun((trial(command, code),), "tree")]


def after(events, tasks=(), judge_runs=True):
    contract = Contract(verify_command="verify", tasks=tasks)
    settings = Settings(judge="command", judge_runs=judge_runs, max_turns=99, stall_after=0)
    state = initial_state(on.Started(1, "0", "run", "/", "", contract, settings, "start", "head", "me"))
    for event in (GATED, *turn(), *events):
        state = evolve(state, event)
    return state


UPHELD = [*refusal(), *turn(), *turn(), *refusal()]


@pytest.mark.parametrize(
    ("events", "stands_for_the_judge"),
    [
        ([*refusal(), *turn()], True),
        ([*refusal(), *turn(), *rerun(0)], False),
        ([*refusal(), *turn(), *rerun(None)], True),  # it hung
        ([*refusal(), *turn(), *turn()], False),
        ([*refusal(), *turn(), *turn(cut="crash")], True),
        ([*refusal(), *turn("it is wrong")], False),
        ([*refusal(), *turn(), *rerun(0), *turn(), *rerun(1), *turn()], True),  # it broke again
        ([*UPHELD, *turn(), *turn(), *turn("it is wrong")], True),
        ([*UPHELD, on.Told("it is wrong")], False),
        ([*UPHELD, on.Told("it is wrong"), *refusal(), *turn(), *turn()], True),
        ([*refusal(), *turn(), *turn(), *refusal(None)], False),  # withdrawn
        ([*refusal(), *turn(), *turn(), *refusal("b"), *turn()], True),
        ([*refusal(), *turn(), *turn(), *refusal("b"), *turn(), *rerun(0, "b")], False),  # it replaced the first
    ],
)
def test_whether_the_judge_is_spared(events, stands_for_the_judge):
    assert bool(refutation.standing_refusal(after(events), None)) == stands_for_the_judge


def test_a_dispute_goes_to_the_judge_once_and_then_to_the_user():
    disputed = [*refusal(), *turn("it is wrong")]
    assert next_step(after(disputed)) == AskJudge()
    assert isinstance(next_step(after([*disputed, *refusal()])), TakeTurn)
    assert next_step(after([*disputed, *refusal(), *turn("it is wrong")])).outcome == "blocked"
    assert next_step(after([*disputed, *rerun(0)])).outcome == "blocked"  # so it gave up over something else


def test_a_tasks_counterexample_holds_back_that_task_and_the_whole():
    tasks, events = (Task("one", "one"), Task("two", "two")), [*refusal(task="one"), *turn(task="two") * 3]
    state = after(events, tasks)
    assert [bool(refutation.standing_refusal(state, task)) for task in ("one", "two", None)] == [True, False, True]
    assert not refutation.in_force(after([*events, TaskMoved("one", "skipped")], tasks))
    assert not refutation.in_force(after(events, tasks, judge_runs=False))


def test_the_oldest_that_pass_are_forgotten():
    names = [str(number) for number in range(REMEMBERED + 2)]
    state = after([event for name in names for event in (*refusal(name), *rerun(0, name))])
    assert [each.trial.command for each in refutation.in_force(state)] == names[-REMEMBERED:]
