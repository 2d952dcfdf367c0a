"""The loop. The core says what comes next; this does it, and records what came of it."""

import contextlib
import time

from untildone.core.decide import next_step
from untildone.core.events import Ended, Ending, Gated, Reviewed, WaitEnded, WaitStarted
from untildone.core.outcome import Outcome
from untildone.core.steps import AskJudge, FinishTurn, Review, RunGate, Supersede, TakeTurn, Wait
from untildone.gate.run import run_gate
from untildone.loop.session import Session
from untildone.loop.turn import finish_crashed_turn, take_turn
from untildone.modes.mode import Undecided
from untildone.system import git
from untildone.system.process import POLL_SECONDS, Halted


def drive(session: Session) -> Ending | Supersede:
    while True:
        session.listen()
        step = next_step(session.state)
        session.log("step", step=repr(step))
        # A step that is cut short records nothing, and the core decides again.
        with contextlib.suppress(Halted, Undecided):
            match step:
                case TakeTurn():
                    take_turn(session, step)
                case FinishTurn():
                    finish_crashed_turn(session)
                case RunGate():
                    session.record(Gated(run_gate(session.bench())))
                case Review():
                    session.mode.review(session)
                    session.record(Reviewed())
                case AskJudge():
                    _ask_judge(session)
                case Wait():
                    _wait(session, step)
                case Ending() | Supersede():
                    return step


def close(session: Session, ending: Ending) -> None:
    session.mode.conclude(session)
    # What the halted step left is the run's; what changes from here on is the user's.
    is_cut_short = ending.outcome in (Outcome.INTERRUPTED, Outcome.STOPPED) and not session.state.standing
    tree = session.workspace.checkpoints.snapshot() if is_cut_short else session.state.trees.disk
    session.record(Ended(ending, tree, git.head(session.workspace.project.root)))


def _ask_judge(session: Session) -> None:
    contract, gate = session.state.contract, session.state.gate
    assert gate
    session.record(session.hear(contract.goal, contract.prose, gate.checks, gate.findings))


def _wait(session: Session, step: Wait) -> None:
    session.record(WaitStarted(step.until, step.reason))
    while time.time() < step.until and not session.state.halt:
        time.sleep(POLL_SECONDS)
        session.listen()
    session.record(WaitEnded())
