"""The loop inside out: the agent runs by itself and calls us. Its prompts and stops are the turns of an ordinary run.

Between an ending and the user's next prompt, changes are the user's. From a prompt to a stop they are the agent's.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from untildone.agents.call import read_claims
from untildone.commands.stop_hook.installation import Hook
from untildone.contract.model import Contract, Settings
from untildone.core.decide import next_step
from untildone.core.events import Ended, Ending, Gated, Opened, TurnEnded
from untildone.core.outcome import Outcome
from untildone.core.replies import Reply
from untildone.core.steps import TakeTurn
from untildone.errors import Invalid
from untildone.gate.run import run_gate
from untildone.loop.driver import close, drive
from untildone.loop.lifecycle import begin_run, holding, reopen_run
from untildone.loop.prompt_context import variables
from untildone.loop.session import Observer, Session
from untildone.loop.turn import opening, turn_outcome
from untildone.store.folders import RunFolder
from untildone.store.runs import Run
from untildone.system import git
from untildone.system.paths import private_dir
from untildone.system.process import SUPERVISOR_ID
from untildone.system.text import plain

_WAITING = Ending(
    Outcome.PAUSED,
    "the stop hook waits for your first prompt",
    "Start the agent in this folder.",
    awaits_first_prompt=True,
)


class _HandBack(Exception):
    """The core wants another turn, which here is the agent's own to take."""


@contextlib.contextmanager
def baseline(
    hook: Hook, contract: Contract, settings: Settings, observer: Observer
) -> Iterator[Session]:
    """Lock the contract and run the gate on the tree as it is. Needs `Hook.claim`."""
    set_aside(hook, "a new run took its place")
    with begin_run(hook.project, hook.workspace.subdir, contract, settings, observer) as session:
        session.record(Gated(run_gate(session.context())))
        step = next_step(session.state)
        if isinstance(step, Ending) and step.outcome == Outcome.INVALID:
            raise Invalid(f"{step.reason}.", step.need)
        close(session, _WAITING)
        yield session


def set_aside(hook: Hook, reason: str) -> None:
    """End a run that is in the middle of a turn, leaving what has changed since the last stop to the user."""
    if (folder := hook.project.latest(hook.lane)) is None:
        return
    with holding(folder):
        run = Run.open(folder)
        if run.state.lifecycle.ending is None or run.state.progress.stage == "turn":
            with run.frozen_clock():
                if run.state.progress.stage == "turn":
                    run.record(TurnEnded(Reply(cut="halt"), run.state.trees.disk))
                run.record(
                    Ended(
                        Ending(Outcome.STOPPED, reason),
                        run.state.trees.disk,
                        run.state.lifecycle.head,
                    )
                )


def on_prompt(hook: Hook, conversation: str) -> None:
    """A person's decision to go on, as `untildone resume` is: it grants a fresh budget."""
    hook.project.create()
    hook.unwatched.touch()
    with hook.claim():
        run = _current(hook)
        if run and _conversation_of(run.folder) != conversation:
            set_aside(hook, "its conversation ended without a stop")
            run = _current(hook)
        with (
            _cut_in(hook, run)
            if run and not run.state.lifecycle.ending
            else _take_up(hook, run) as session
        ):
            session.folder.conversation.write_text(conversation, encoding="utf-8")
            _open_turn(session)
    hook.unwatched.unlink()


@contextlib.contextmanager
def _cut_in(hook: Hook, run: Run) -> Iterator[Session]:
    """The user spoke before the agent had stopped. What is on disk, the contract included, may be the agent's."""
    with holding(run.folder):
        session = Session(Run.open(run.folder), hook.workspace, Observer())
        _go_on(session, resumed=True)
        yield session


@contextlib.contextmanager
def _take_up(hook: Hook, run: Run | None) -> Iterator[Session]:
    contract, settings = hook.resolve(hook.options())
    if run is None or contract != run.state.contract or _needs_new_baseline(hook, run):
        with baseline(hook, contract, settings, Observer()) as session:
            run = session.run
    with reopen_run(hook.project, run.folder, settings, Observer(), resumed=True) as session:
        yield session


def _go_on(session: Session, *, resumed: bool, moved: bool = False) -> None:
    """Unlike a start of `wrap`, this credits no change to the user."""
    state, head = session.state, git.head(session.workspace.root)
    session.record(
        Opened(
            SUPERVISOR_ID,
            state.settings,
            state.trees,
            head,
            moved,
            resumed,
            state.lifecycle.checkout,
        )
    )


def _open_turn(session: Session) -> None:
    if session.state.progress.stage != "turn":
        session.record(opening(session.state, TakeTurn()))


def on_stop(hook: Hook, message: str) -> tuple[Run, str | None]:
    """The run, and the prompt that sends the agent back to work, or None if the run has ended."""
    if hook.unwatched.exists():
        raise Invalid(
            "The hook could not record your last prompt.", "It tries again with your next one."
        )
    observer = Observer()
    with hook.claim(), observer.signals.handled():
        if (run := _current(hook)) is None:
            with baseline(hook, *hook.resolve(hook.options()), observer) as session:
                run = session.run
        with holding(run.folder):
            session = Session(Run.open(run.folder), hook.workspace, observer)
            _end_turn(session, message)
            try:
                ending = drive(session, _hand_back)
            except _HandBack:
                return session.run, _prompt_file(
                    session.folder, session.state.budget.calls
                ).read_text(encoding="utf-8")
            assert isinstance(ending, Ending)  # only a run that has taken no turn is superseded
            close(session, ending)
            return session.run, None


def _end_turn(session: Session, message: str) -> None:
    state, checkpoints = session.state, session.workspace.checkpoints
    checkpoints.recover()
    if (
        state.lifecycle.ending
    ):  # it went on with no word from the user, so the budget and the blame stay where they were
        _go_on(
            session,
            resumed=state.lifecycle.ending.awaits_first_prompt,
            moved=checkpoints.snapshot() != state.trees.disk,
        )
    _open_turn(session)
    sent = _prompt_file(session.folder, session.state.budget.calls)
    blocked, claims_done = read_claims(
        message, sent.read_text(encoding="utf-8") if sent.exists() else ""
    )
    seconds = max(0.0, time.time() - session.state.budget.now)
    reply = Reply(
        seconds=seconds, message=plain(message).strip(), blocked=blocked, claims_done=claims_done
    )
    session.record(turn_outcome(session, reply, None))


def _hand_back(session: Session, step: TakeTurn) -> None:
    session.record(opening(session.state, step))
    file = _prompt_file(session.folder, session.state.budget.calls)
    private_dir(file.parent)
    file.write_text(
        session.templates.render("stop_hook.md.j2", **variables(session.state)), encoding="utf-8"
    )
    raise _HandBack


def _current(hook: Hook) -> Run | None:
    run = Run.open(folder) if (folder := hook.project.latest(hook.lane)) else None
    return (
        run if run and not run.state.steering.cancelled and run.state.progress.first_gate else None
    )


def _needs_new_baseline(hook: Hook, run: Run) -> bool:
    """With no work of the agent's in doubt, a tree that the user has changed is a new start."""
    settled = run.state.lifecycle.ending and (
        run.state.lifecycle.ending.awaits_first_prompt
        or run.state.lifecycle.ending.outcome == Outcome.DONE
    )
    return bool(settled) and hook.workspace.checkpoints.snapshot() != run.state.trees.disk


def _conversation_of(folder: RunFolder) -> str:
    file = folder.conversation
    return file.read_text(encoding="utf-8") if file.exists() else ""


def _prompt_file(folder: RunFolder, call: int) -> Path:
    return folder.call_dir(call) / "prompt.md"
