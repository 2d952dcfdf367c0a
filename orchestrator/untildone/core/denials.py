"""The commands that an agent's CLI has denied it, and whether they stood in its way.

Agents try many commands that they do not need, so a denial alone ends nothing. It is looked at only
when the run would end anyway.
"""

from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.state import State

MOST_OFFERED = 5  # one `approve` grants them all, so the user must be able to read them all
_FINDING_KEY = "proof-"


def commands_among(subjects: tuple[str, ...]) -> tuple[str, ...]:
    """Return what the user has approved or denied, without the keys of findings."""
    return tuple(each for each in subjects if not each.startswith(_FINDING_KEY))


def unanswered(state: State) -> tuple[str, ...]:
    """Return the last few commands denied since the last progress, or in a task that is blocked."""
    commands: list[str] = []
    for task_id, denied in state.memory.denied_in_task.items():
        if (task := state.policy.task(task_id)) and task.status == "blocked":
            commands += denied
    for turn in state.progress.history[-state.progress.stall.flat - 1 :]:
        task = state.policy.task(turn.task)
        if turn.reply and not (task and task.status in ("done", "skipped")):
            commands += turn.reply.denied
    answered = state.steering.approved + state.steering.denied
    return tuple(each for each in dict.fromkeys(commands) if each not in answered)[-MOST_OFFERED:]


def stood_in_the_way(state: State, ending: Ending) -> bool:
    """Whether the unanswered denials explain the ending. Otherwise the agent worked on without."""
    turn = state.last_turn
    if ending.outcome == Outcome.BUDGET and turn and turn.reply and turn.reply.cut == "budget":
        return False  # it was still at work
    if ending.outcome == Outcome.BLOCKED or turn is None or not turn.changed:
        return True
    return ending.outcome == Outcome.STALLED and bool(turn.reply and turn.reply.denied)
