"""The short messages with which commands answer."""

from collections.abc import Mapping, Sequence

from untildone.core.outcome import Outcome
from untildone.core.phrases import count
from untildone.core.state import State
from untildone.store.runs import Run
from untildone.system.secrets import redact
from untildone.views import sanitize


def hook_ending_message(run: Run) -> str:
    """Return what the user reads inside their agent when the stop hook lets it stop."""
    ending = run.state.lifecycle.ending
    assert ending
    reason = sanitize.line(ending.reason, 600).rstrip(".")
    if ending.outcome == Outcome.DONE:
        return f"untildone: done: {reason}."
    sentences = [f"untildone: not proved ({ending.outcome}): {reason}."]
    if ending.awaits:
        sentences.append("If the goal needs this change, run `untildone approve` in a terminal.")
    sentences.append(
        "Your next prompt continues with a fresh budget; "
        f"`untildone report {run.folder.lane}` has the details."
    )
    return " ".join(sentences)


def with_next_step(message: str, run: Run) -> str:
    """Add to a message how a run that is not live can take another turn."""
    if why := why_finished(run.state):
        return (
            f"{message} But the run {why}, and takes no more turns: "
            "`untildone wrap` with another goal starts a new one."
        )
    if run.folder.is_live():
        return message
    step = "Your next prompt to the agent" if run.folder.is_hook else "`untildone resume`"
    return f"{message} {step} continues the run."


def amendment_message(number: int, changes: Sequence[str], run: Run) -> str:
    """List what an amendment changes, and say when it takes effect."""
    lines = [f"Revision {number} of {run.folder.name}:"]
    lines += (sanitize.escape_ci(f"  {sanitize.line(redact(each), 1000)}") for each in changes)
    effect = "It applies after this turn." if run.folder.is_live() else "It is in force."
    return "\n".join([*lines, with_next_step(effect, run)])


def why_finished(state: State) -> str:
    """Say why a run will never take another turn, or return "" if it can."""
    if state.steering.cancelled:
        return "was cancelled"
    ending = state.lifecycle.ending
    return "is done" if ending and ending.outcome == Outcome.DONE else ""


def rollback_message(
    before: State, changed: Sequence[str], kept: Sequence[str], in_tree: bool
) -> str:
    """Say what a rollback changed and what it left, given the state before it."""
    lines = ["No file changed."]
    if changed:
        where = "" if in_tree else " in the run's copy, and none in your tree"
        files = count(len(changed), "file")
        lines = [f"{files} changed{where}. `untildone rollback undo` takes this back."]
    if kept:
        lines.append(f"Left as they are, because you have edited the same lines: {', '.join(kept)}")
    if changed and (before.delivery.commit or before.delivery.series):
        if branch := before.settings.branch:
            lines.append(f"The branch {branch} stays as it is.")
        else:
            lines.append("What was committed stays in your history.")
    return "\n".join(lines)


def delivery_message(summary: str, is_proved: bool, left: Mapping[str, str], run: Run) -> str:
    """Say what `deliver` did. `left` has the command that applies each piece of unmerged work."""
    lines = [f"Delivered: {sanitize.line(summary, 1000)}."]
    if not is_proved:
        resumes = "" if why_finished(run.state) else " `untildone resume` continues the run."
        lines.append(f"The work is not proved.{resumes}")
    return "\n".join([*lines, *unmerged_lines(left)])


def unmerged_lines(left: Mapping[str, str]) -> list[str]:
    return [
        f"Left out: the work of {sanitize.line(name)}. On top of the rest, run `{command}`"
        for name, command in left.items()
    ]


def gc_message(removed: Sequence[str], days: int, dry_run: bool) -> str:
    """List the runs that `gc` deleted, or would delete."""
    verb = "was" if len(removed) == 1 else "were"
    if dry_run:
        verb = "would be"
    total = f"{count(len(removed), 'run')} idle for {count(days, 'day')} {verb} deleted."
    return "\n".join([*removed, total])
