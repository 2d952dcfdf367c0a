"""The user's commands that change a run: `tell`, `pause`, `stop`, `cancel`, `budget`, `approve`, `deny`, `rollback`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeVar

import click

from untildone.cli.options import json_option, run_argument, run_with
from untildone.cli.output import say
from untildone.errors import Invalid

if TYPE_CHECKING:
    from untildone.store.runs import Run

T = TypeVar("T")
_CONFIRM_ABOVE_TURNS = 500
_LONGEST_MESSAGE = 8000


@click.command()
@run_with("TEXT")
def tell(words: tuple[str, ...]) -> None:
    """Put TEXT into the next prompts, with your authority. It also answers a blocked or stalled run."""
    from untildone.commands.steering import steer
    from untildone.core.events import Told

    run, text = _run_and_value(words, str)
    if not text.strip() or len(text) > _LONGEST_MESSAGE:
        raise Invalid(
            f"A message has 1 to {_LONGEST_MESSAGE:,} characters.",
            "Put a long one in a file, and name it.",
        )
    steer(run.folder, Told(text.strip()))
    say(f"{'Noted' if _why_it_is_over(run) else 'The next turn will see it'}.{_how_to_go_on(run)}")


@click.command()
@run_argument
def pause(name: str | None) -> None:
    """Stop after the turn under way. Cron leaves a paused run alone until `resume`."""
    _halt(name, "pause")


@click.command()
@run_argument
def stop(name: str | None) -> None:
    """End the turn under way now. Its work stays, and `resume` goes on."""
    _halt(name, "stop")


@click.command()
@run_argument
def cancel(name: str | None) -> None:
    """Stop a run for good. Its work stays in the tree, and the same command then starts a new run."""
    _halt(name, "cancel")


@click.command()
@run_with("N")
@click.option("--yes", "-y", is_flag=True, help=f"Do not ask above {_CONFIRM_ABOVE_TURNS}")
def budget(words: tuple[str, ...], yes: bool) -> None:
    """Let the run take N turns in all."""
    from untildone.commands.steering import steer
    from untildone.core.events import BudgetSet

    run, turns = _run_and_value(words, lambda text: _whole("The budget", text, 1))
    must_ask = turns > _CONFIRM_ABOVE_TURNS and sys.stdin.isatty() and not yes
    if must_ask and not click.confirm(
        f"{turns:,} turns can cost a great deal. Go ahead?", err=True
    ):
        raise Invalid("The budget stays as it was.")
    state = steer(run.folder, BudgetSet(turns))
    say(
        f"The budget is {turns:,} turns, of which {state.budget.spend.turns:,} are used.{_how_to_go_on(run)}"
    )


@click.command()
@run_argument
@json_option
def approve(name: str | None, as_json: bool) -> int:
    """Allow the command, the change to the proof or the draft that waits for you."""
    return _answer(name, as_json, approved=True)


@click.command()
@run_argument
@json_option
def deny(name: str | None, as_json: bool) -> int:
    """Refuse the command, the change to the proof or the draft that waits for you."""
    return _answer(name, as_json, approved=False)


@click.command()
@run_with("TURN|undo")
def rollback(words: tuple[str, ...]) -> None:
    """Put the run's work back as it was after TURN; 0 is the start. Your own changes stay."""
    from untildone.commands.rollback import roll_back
    from untildone.core.phrases import count
    from untildone.store.folders import Project

    run, turn = _run_and_value(
        words, lambda text: None if text == "undo" else _whole("The turn", text, 0)
    )
    done = roll_back(Project.stored_at(run.folder.project_dir), run.folder, turn)
    where = "" if done.in_tree else " in the run's isolated copy, and none in your tree"
    if done.changed:
        say(
            f"{count(len(done.changed), 'file')} changed{where}. `untildone rollback undo` takes this back."
        )
    else:
        say("No file changed.")
    if done.kept:
        say(f"Left as they are, because you have edited the same lines: {', '.join(done.kept)}")
    if done.changed and run.state.delivery.commit:
        branch = run.state.settings.branch
        say(
            f"The branch {branch} stays as it is."
            if branch
            else "What was committed stays in your history."
        )


def _halt(name: str | None, how: Literal["pause", "stop", "cancel"]) -> None:
    from untildone.commands.steering import find_run, halt
    from untildone.core.events import HaltAsked

    project, run = find_run(name)
    ending = halt(project, run.folder, HaltAsked(how)).lifecycle.ending
    if ending:
        say(f"{run.folder.name}: {ending.outcome}: {ending.reason}. {ending.need}".strip())
    else:
        say(
            f"{run.folder.name} will {'pause after this turn' if how == 'pause' else 'stop as soon as it can'}."
        )


def _answer(name: str | None, as_json: bool, approved: bool) -> int:
    import json

    from untildone.cli.draft import answer_pending
    from untildone.commands.steering import find_run, steer
    from untildone.core.decide import awaited
    from untildone.core.events import Answered
    from untildone.gate.guard import approve_edits

    if name is None and (code := answer_pending(approved, as_json)) is not None:
        return code
    project, run = find_run(name)
    if not (subjects := awaited(run.state)):
        raise Invalid(
            f"The run {run.folder.name} waits for no approval.",
            "A question is answered by `untildone tell`.",
        )
    steer(run.folder, Answered(approved, subjects))
    if approved:
        approve_edits(project, subjects)
    answer = json.dumps({"run": run.folder.id, "approved": approved, "subjects": subjects})
    say(answer if as_json else f"{'Approved' if approved else 'Denied'}.{_how_to_go_on(run)}")
    return 0


def _run_and_value(words: tuple[str, ...], read: "Callable[[str], T]") -> "tuple[Run, T]":
    from untildone.commands.steering import find_run, split_off_run

    name, value = split_off_run(words)
    return find_run(name)[1], read(value)


def _whole(what: str, text: str, lowest: int) -> int:
    from untildone.contract import values

    try:
        return values.whole(lowest, 20_000)(text)
    except values.BadValue as bad:
        raise Invalid(f"{what} {bad.problem}.") from None


def _how_to_go_on(run: "Run") -> str:
    if over := _why_it_is_over(run):
        return f" But the run {over}, and takes no more turns: `untildone wrap` with another goal starts a new one."
    return "" if run.folder.is_live() else " `untildone resume` goes on."


def _why_it_is_over(run: "Run") -> str:
    ending = run.state.lifecycle.ending
    return (
        "was cancelled"
        if run.state.steering.cancelled
        else "is done"
        if ending and ending.outcome == "done"
        else ""
    )
