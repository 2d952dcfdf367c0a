"""Who does what next when a run has workers. The stop rules are those of `decide`, applied to each of them."""

from collections.abc import Mapping

from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.core.steps import (
    AwaitWorkers,
    Collect,
    Delegate,
    FinishTurn,
    Hire,
    Review,
    Step,
    TakeTurn,
    Wait,
    Work,
)
from untildone.core.workers import next_assignment, role_of_workers, view

_HARD_STOPS = (Outcome.INTERRUPTED, Outcome.STOPPED)


def schedule(state: State, own: Step, idle: Mapping[str, Step]) -> Step:
    """`own` is the run's next step if it had no workers; `idle` is that of each worker with no step under way."""
    is_busy = len(idle) < len(state.pool.workers)
    if crashed := next((name for name, step in idle.items() if isinstance(step, FinishTurn)), None):
        return Delegate(crashed, FinishTurn())
    if isinstance(own, Ending) and (
        own.outcome in _HARD_STOPS or own is state.lifecycle.kept_ending or _is_obstacle(state, own)
    ):
        return AwaitWorkers() if is_busy else own

    results = [result for name, step in idle.items() if (result := _result(state, name, step))]
    is_owed = isinstance(own, Review) or state.progress.stage != "rest"
    if not is_busy and (is_owed or not (results or _is_about_turns(own))):
        return own
    role = role_of_workers(state)
    if results and role == "attempt":  # the first to pass wins, and the others are ended at once
        return results[0]
    for name, step in idle.items():
        if isinstance(step, Work):
            return Delegate(name, step)
    # Candidates are measured on a quiet machine, so none is written while one waits.
    may_hire = isinstance(own, TakeTurn) and not (results and role == "candidate")
    if role and may_hire and (hired := next_assignment(state, role)):
        return Hire(hired)
    if results and not (is_busy and role == "candidate"):
        return results[0]
    return AwaitWorkers() if is_busy else _when_all_are_parked(own, list(idle.values()))


def _is_obstacle(state: State, ending: Ending) -> bool:
    return state.delivery.last is not None and ending is state.delivery.last.obstacle


def _is_about_turns(step: Step) -> bool:
    """Whether the step only says if another turn may start. Workers can still finish what they have."""
    return isinstance(step, TakeTurn | Wait) or (
        isinstance(step, Ending) and step.outcome != Outcome.DONE
    )


def _result(state: State, worker: str, step: Step) -> Collect | None:
    if isinstance(step, Collect):
        return step
    child = view(state, worker)
    is_stuck = (
        isinstance(step, Ending)
        and step.outcome in (Outcome.STALLED, Outcome.BLOCKED)
        and not step.awaits
    )
    if isinstance(step, Ending) and is_stuck and child.hired and child.hired.task:
        why = next(
            (task.evidence for task in board_of(child).open if task.status == "blocked"),
            step.reason,
        )
        return Collect(
            worker, why + (_shared_command(state, child) if step.outcome == Outcome.STALLED else "")
        )
    return None


def _shared_command(state: State, child: State) -> str:
    (task,) = board_of(child).tasks
    sharing = (
        each
        for each in board_of(state).open
        if each.id != task.id and set(each.ci_commands) & set(task.ci_commands)
    )
    if other := next(sharing, None):
        return f" (it must pass without task {other.id}'s work; a command that needs both belongs in --verify)"
    return ""


def _when_all_are_parked(own: Step, parked: list[Step]) -> Step:
    """One wait covers them all. A question for the user outranks any other ending."""
    if waits := [step for step in parked if isinstance(step, Wait)]:
        return min(waits, key=lambda wait: wait.until)
    endings = [step for step in (own, *parked) if isinstance(step, Ending)]
    questions = [ending for ending in endings if ending.outcome == Outcome.BLOCKED]
    return next(iter(questions + endings), own)
