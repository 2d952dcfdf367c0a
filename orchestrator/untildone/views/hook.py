"""What the user reads inside their agent when the stop hook lets it stop."""

from untildone.core.outcome import Outcome
from untildone.store.runs import Run
from untildone.views.safe import line


def ending_message(run: Run) -> str:
    ending = run.state.lifecycle.ending
    assert ending
    reason = line(ending.reason, 600).rstrip(".")
    if ending.outcome == Outcome.DONE:
        return f"untildone: done: {reason}."
    approve = (
        " If the goal needs this change, run `untildone approve` in a terminal."
        if ending.awaits
        else ""
    )
    return (
        f"untildone: not proved ({ending.outcome}): {reason}.{approve} Your next prompt goes on with a fresh budget;"
        f" `untildone report {run.folder.lane}` has the details."
    )
