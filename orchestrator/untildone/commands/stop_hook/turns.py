"""A run driven by a stop hook: the agent runs by itself, and calls us at each prompt and stop.

From a prompt to a stop is one turn of an ordinary run, and what changes then is the agent's.
What changes between an ending and the user's next prompt is the user's.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from untildone.agents.call import read_claims
from untildone.commands.stop_hook.installation import Hook
from untildone.contract.model import Contract, Settings
from untildone.core import endings
from untildone.core.decide import next_step
from untildone.core.events import Ended, Ending, Gated, Opened, TurnEnded
from untildone.core.outcome import Outcome
from untildone.core.replies import Reply
from untildone.core.steps import TakeTurn
from untildone.errors import Invalid
from untildone.gate.run import run_gate
from untildone.loop.driver import close, drive
from untildone.loop.lifecycle import begin_run, holding, reopen_run
from untildone.loop.prompt import variables
from untildone.loop.session import Observer, Session
from untildone.loop.turn import turn_outcome, turn_started
from untildone.store.folders import RunFolder
from untildone.store.runs import Run
from untildone.system import git
from untildone.system.paths import private_dir
from untildone.system.process import SUPERVISOR_ID
from untildone.system.text import plain
from untildone.workspace import writer


class _AgentsTurn(Exception):
    """The core wants another turn, which the agent takes by itself once the hook has returned."""


@contextlib.contextmanager
def baseline(
    hook: Hook, contract: Contract, settings: Settings, observer: Observer
) -> Iterator[Session]:
    """Start a run: lock the contract, and run the gate on the tree as it is. Needs `Hook.claim`."""
    set_aside(hook, "a new run took its place")
    with begin_run(hook.project, hook.workspace.subdir, contract, settings, observer) as session:
        session.record(Gated(run_gate(session.context())))
        step = next_step(session.state)
        if isinstance(step, Ending) and step.outcome == Outcome.INVALID:
            raise Invalid(f"{step.reason}.", step.need)
        close(session, endings.awaiting_first_prompt())
        yield session


def set_aside(hook: Hook, reason: str) -> None:
    """End the hook's run if it is open. What changed since its last stop counts as the user's."""
    folder = _latest(hook)
    if folder is None:
        return
    with holding(folder):
        run = Run.open(folder)
        state = run.state
        in_turn = state.progress.stage == "turn"
        if state.lifecycle.ending and not in_turn:
            return
        with run.frozen_clock():
            if in_turn:
                run.record(TurnEnded(Reply(cut="halt"), state.trees.disk))
            ending = endings.hook_abandoned(reason)
            run.record(Ended(ending, state.trees.disk, state.lifecycle.head))


def on_prompt(hook: Hook, conversation: str) -> str:
    """Open a turn for the user's prompt. Like `untildone resume`, it grants a fresh budget.

    Return the rules of --strict, if this conversation has yet to hear them.
    """
    hook.project.create()
    hook.unwatched.touch()
    with hook.claim():
        run = _current(hook)
        if run and _text_of(run.folder.conversation) != conversation:
            set_aside(hook, "its conversation ended without a stop")
            run = _current(hook)
        open_run = run if run and not run.state.lifecycle.ending else None
        with _continue(hook, open_run) if open_run else _start_or_reopen(hook, run) as session:
            file = session.folder.conversation
            has_heard = file.exists() and _text_of(file) == conversation
            file.write_text(conversation, encoding="utf-8")
            _open_turn(session)
            rules = ""
            if session.state.contract.strict and not has_heard:
                rules = session.templates.render("hook_start.md.j2", **variables(session.state))
    hook.unwatched.unlink()
    return rules


def on_stop(hook: Hook, message: str) -> tuple[Run, str | None]:
    """End the turn. Return the run, and the agent's next prompt or None if the run has ended."""
    if hook.unwatched.exists():
        raise Invalid(
            "The hook could not record your last prompt.", "It tries again with your next one."
        )
    observer = Observer()
    with hook.claim(), observer.signals.handled():
        run = _current(hook)
        if run is None:
            with baseline(hook, *hook.resolve(hook.options()), observer) as session:
                run = session.run
        with holding(run.folder):
            session = Session(Run.open(run.folder), hook.workspace, observer)
            _end_turn(session, message)
            try:
                ending = drive(session, _write_next_prompt)
            except _AgentsTurn:
                return session.run, _prompt_file(session).read_text(encoding="utf-8")
            assert isinstance(ending, Ending)  # only a run that has taken no turn is superseded
            close(session, ending)
            return session.run, None


@contextlib.contextmanager
def _continue(hook: Hook, run: Run) -> Iterator[Session]:
    """The user spoke before the agent stopped, so any file, even the contract, may be its work."""
    with holding(run.folder):
        session = Session(Run.open(run.folder), hook.workspace, Observer())
        _record_opened(session, resumed=True)
        yield session


@contextlib.contextmanager
def _start_or_reopen(hook: Hook, run: Run | None) -> Iterator[Session]:
    contract, settings = hook.resolve(hook.options())
    if run is None or contract != run.state.contract or _needs_new_baseline(hook, run):
        with baseline(hook, contract, settings, Observer()) as session:
            run = session.run
    with reopen_run(hook.project, run.folder, settings, Observer(), resumed=True) as session:
        yield session


def _record_opened(session: Session, *, resumed: bool, moved: bool = False) -> None:
    """Record a new start that, unlike one of `wrap`, counts no change as the user's."""
    state, head = session.state, git.head(session.workspace.root)
    checkout = state.lifecycle.checkout
    session.record(
        Opened(SUPERVISOR_ID, state.settings, state.trees, head, moved, resumed, checkout)
    )


def _open_turn(session: Session) -> None:
    if session.state.progress.stage != "turn":
        session.record(turn_started(session.state, TakeTurn()))


def _end_turn(session: Session, message: str) -> None:
    state, checkpoints = session.state, session.workspace.checkpoints
    writer.recover(checkpoints)
    if ending := state.lifecycle.ending:
        # No prompt came since the ending, so the budget stands and the changes are the agent's.
        moved = checkpoints.snapshot() != state.trees.disk
        _record_opened(session, resumed=ending.awaits_first_prompt, moved=moved)
    _open_turn(session)
    blocked, claims_done = read_claims(message, _text_of(_prompt_file(session)))
    seconds = max(0.0, time.time() - session.state.budget.now)
    reply = Reply(
        seconds=seconds, message=plain(message).strip(), blocked=blocked, claims_done=claims_done
    )
    session.record(turn_outcome(session, reply, None))


def _write_next_prompt(session: Session, step: TakeTurn) -> None:
    session.record(turn_started(session.state, step))
    file = _prompt_file(session)
    private_dir(file.parent)
    prompt = session.templates.render("stop_hook.md.j2", **variables(session.state))
    file.write_text(prompt, encoding="utf-8")
    raise _AgentsTurn


def _latest(hook: Hook) -> RunFolder | None:
    """Return the lane's last run, unless `wrap --lane` started it."""
    folder = hook.project.latest(hook.lane)
    return folder if folder and folder.is_hook else None


def _current(hook: Hook) -> Run | None:
    folder = _latest(hook)
    run = Run.open(folder) if folder else None
    return run if run and not run.state.steering.cancelled else None


def _needs_new_baseline(hook: Hook, run: Run) -> bool:
    """Whether the user has changed the tree while none of the agent's work was unproved."""
    ending = run.state.lifecycle.ending
    if not (ending and (ending.awaits_first_prompt or ending.outcome == Outcome.DONE)):
        return False
    return hook.workspace.checkpoints.snapshot() != run.state.trees.disk


def _text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8") if file.exists() else ""


def _prompt_file(session: Session) -> Path:
    return session.folder.call_dir(session.state.budget.calls) / "prompt.md"
