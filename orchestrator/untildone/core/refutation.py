"""Which counterexamples are in force, and when one stands in for the judge."""

from untildone.core.parts.counterexamples import Counterexample
from untildone.core.phrases import brief_command
from untildone.core.replies import Ruling, Verdict
from untildone.core.state import State


def in_force(state: State, task: str | None = None) -> list[Counterexample]:
    """Return those that count against a task, or with None against the whole work."""
    if not state.settings.judge_may_run:
        return []
    kept = state.progress.counterexamples.of_task(task).kept
    return [each for each in kept if each.task is None or _is_still_wanted(state, each.task)]


def _is_still_wanted(state: State, task_id: str) -> bool:
    task = state.policy.task(task_id)
    return task is not None and task.status != "skipped" and not task.marked_by_user


def is_disputed(state: State, task: str | None = None) -> bool:
    """Whether the agent has given up over one that the judge has yet to look at again."""
    return any(each.is_disputed for each in in_force(state, task))


def standing_refusal(state: State, task: str | None) -> Verdict | None:
    """Return the refusal that a failing counterexample stands for, unless one is in doubt."""
    failing = [each for each in in_force(state, task) if each.fails]
    if not failing or any(each.is_in_doubt for each in failing):
        return None
    last = failing[-1]
    command = brief_command(last.trial.command)
    evidence = f"its counterexample `{command}` still fails ({last.trial.summary})"
    rulings = tuple(Ruling(item, False, evidence) for item in last.items)
    reason = f"{evidence}. It had said: {last.reason}"
    return Verdict(False, reason, rulings, counterexample=last.trial)
