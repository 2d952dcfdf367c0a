"""Picks one step for a run that has workers, from what `decide` answered for each of them."""

from collections.abc import Mapping

from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.core.steps import (
    AwaitWorkers,
    CheckBaseline,
    Collect,
    CommitBatch,
    Delegate,
    FinishTurn,
    Hire,
    LoopStep,
    Review,
    Revise,
    SetEditsAside,
    Step,
    TakeTurn,
    Wait,
)
from untildone.core.workers import next_assignment, role_of_workers, view


def schedule(state: State, own: Step, idle: Mapping[str, Step]) -> Step:
    """Return the next step of a run with workers.

    `own` is the run's next step if it had no workers. `idle` has the next step of each worker
    that has none under way.
    """
    is_busy = len(idle) < len(state.pool.workers)
    for name, step in idle.items():
        if isinstance(step, FinishTurn):  # left open by a crash
            return Delegate(name, step)
    if _ends_every_worker(state, own):
        return AwaitWorkers() if is_busy else own

    if isinstance(own, CommitBatch | SetEditsAside):  # no worker uses the run's own tree
        return own
    if isinstance(own, Revise | CheckBaseline):  # they concern every worker
        return AwaitWorkers() if is_busy else own
    for name in idle:
        if _has_lost_its_task(state, name):
            return Collect(name, "its task was skipped")

    results = list(filter(None, (_result(state, name, step) for name, step in idle.items())))
    is_due = isinstance(own, Review) or state.progress.stage != "rest"
    if not is_busy and (is_due or not (results or _is_about_turns(own))):
        return own
    role = role_of_workers(state)
    if results and role == "attempt":  # the first to pass wins, and the others are ended at once
        return results[0]
    for name, step in idle.items():
        if isinstance(step, LoopStep):
            return Delegate(name, step)
    # Candidates are measured on a quiet machine, so none is written while one waits.
    may_hire = isinstance(own, TakeTurn) and not (results and role == "candidate")
    if role and may_hire and (hired := next_assignment(state, role)):
        return Hire(hired)
    if results and not (is_busy and role == "candidate"):
        return results[0]
    return AwaitWorkers() if is_busy else _when_none_can_work(own, list(idle.values()))


def _ends_every_worker(state: State, own: Step) -> bool:
    """Whether the run's own step is an ending that no worker's result could change."""
    if not isinstance(own, Ending):
        return False
    obstacle = state.delivery.last.obstacle if state.delivery.last else None
    is_stop = own.outcome in (Outcome.INTERRUPTED, Outcome.STOPPED)
    return is_stop or own is state.lifecycle.kept_ending or own is obstacle


def _has_lost_its_task(state: State, worker: str) -> bool:
    task = state.policy.task(state.pool.workers[worker].hired.task)
    return task is not None and task.status == "skipped"


def _is_about_turns(step: Step) -> bool:
    """Whether the step only says if another turn may start, so that workers can still finish."""
    if isinstance(step, Ending):
        return step.outcome != Outcome.DONE
    return isinstance(step, TakeTurn | Wait)


def _result(state: State, worker: str, step: Step) -> Collect | None:
    """Return the step that collects a worker which has finished, or is stuck on its task."""
    if isinstance(step, Collect):
        return step
    if not (isinstance(step, Ending) and state.pool.workers[worker].hired.task):
        return None
    if step.outcome.needs_an_answer and not step.awaits:
        return Collect(worker, state.policy.why_task_is_stuck(view(state, worker), step))
    return None


def _when_none_can_work(own: Step, others: list[Step]) -> Step:
    """Return the shortest wait, or else an ending. A question for the user comes first."""
    if waits := [step for step in others if isinstance(step, Wait)]:
        return min(waits, key=lambda wait: wait.until)
    endings = [step for step in (own, *others) if isinstance(step, Ending)]
    questions = [ending for ending in endings if ending.outcome == Outcome.BLOCKED]
    offers = [ending for ending in endings if ending.awaits]
    return next(iter(questions + offers + endings), own)
