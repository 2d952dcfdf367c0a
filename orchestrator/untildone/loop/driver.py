"""The loop: the core names the next step, and the driver performs it and records the result."""

import contextlib
import time
from collections.abc import Callable

from untildone.core import refutation
from untildone.core.decide import next_step
from untildone.core.events import (
    Ended,
    Ending,
    Gated,
    Reviewed,
    Revised,
    TreesMoved,
    WaitEnded,
    WaitStarted,
)
from untildone.core.outcome import Outcome
from untildone.core.steps import (
    AskJudge,
    AwaitWorkers,
    CheckBaseline,
    Collect,
    CommitBatch,
    Delegate,
    Deliver,
    FinishTurn,
    Hire,
    LoopStep,
    RestoreEdits,
    Review,
    Revise,
    RunGate,
    SetEditsAside,
    Step,
    Supersede,
    TakeTurn,
    Wait,
)
from untildone.gate import guard
from untildone.gate.baseline import check_baseline
from untildone.gate.run import run_gate
from untildone.loop.copy_trial import try_copy
from untildone.loop.delivery import unfinished_edits
from untildone.loop.delivery.deliver import commit_last_batches, deliver
from untildone.loop.delivery.ignored_changes import with_unseen_changes
from untildone.loop.judge_preflight import ending_if_judge_is_unable
from untildone.loop.permissions import note_ending
from untildone.loop.session import Session
from untildone.loop.turn import begin_turn, finish_crashed_turn
from untildone.loop.workers.merge import collect
from untildone.loop.workers.pool import WorkerPool
from untildone.modes.mode import Undecided
from untildone.system import git
from untildone.system.process import POLL_SECONDS, Halted
from untildone.workspace import tracker


def drive(
    session: Session, take: Callable[[Session, TakeTurn], None] | None = None
) -> Ending | Supersede:
    """Perform steps until the core ends the run.

    A stop hook passes `take` to replace running the agent, since there the agent runs us.
    """
    is_copy_untried = session.state.settings.uses_copies and not session.state.budget.calls
    is_judge_untried = take is None  # a stop hook's turn is already paid for
    with contextlib.closing(WorkerPool(session, begin_step)) as pool:
        while True:
            session.listen()
            busy = pool.busy()
            step = next_step(session.state, busy)
            session.log("step", step=repr(step))
            # A step that is cut short records nothing, and the core decides again.
            with contextlib.suppress(Halted, Undecided):
                match step:
                    case TakeTurn() | Hire() | AskJudge() if is_judge_untried:
                        if ending := ending_if_judge_is_unable(session):
                            return ending
                        is_judge_untried = False
                    case _ if is_copy_untried and _needs_a_working_copy(step):
                        try_copy(session)
                        is_copy_untried = False
                    case Ending() | Supersede():
                        return step
                    case Wait():
                        _wait(session, step)
                    case Revise():
                        _revise(session, pool)
                        is_judge_untried = take is None
                    case CheckBaseline():
                        session.record(check_baseline(session.context()))
                    case Deliver():
                        deliver(session, "all")
                    case CommitBatch():
                        deliver(session, "closed")
                    case Hire():
                        session.record(step.hired)
                    case Delegate():
                        pool.delegate(step.worker, step.step)
                    case AwaitWorkers():
                        pool.await_any()
                    case Collect():
                        collect(session, pool, step)
                        session.mode.publish(session)
                    case TakeTurn() if take:
                        take(session, step)
                    case _:
                        begin_step(session, step)()


def _needs_a_working_copy(step: Step) -> bool:
    """Whether the step leads to a turn, or blames a missing program that only a copy may lack."""
    is_refusal = isinstance(step, Ending) and step.outcome == Outcome.INVALID
    return is_refusal or isinstance(step, TakeTurn | Hire)


def begin_step(session: Session, step: LoopStep) -> Callable[[], None]:
    """Start a step of a run or a worker, and return the rest of it, which may run in a thread."""
    match step:
        case TakeTurn():
            return begin_turn(session, step)
        case FinishTurn():
            return lambda: finish_crashed_turn(session)
        case RunGate():
            return lambda: _gate(session)
        case Review():
            return lambda: _review(session)
        case AskJudge():
            return lambda: _ask_judge(session)
        case SetEditsAside():
            return lambda: unfinished_edits.set_aside(session, step.title)
        case RestoreEdits():
            return lambda: unfinished_edits.restore(session, step.task)


def close(session: Session, ending: Ending) -> None:
    """Let the mode finish, and record the ending."""
    session.mode.conclude(session)
    commit_last_batches(session)
    tree = session.state.trees.disk
    is_halted = ending.outcome in (Outcome.INTERRUPTED, Outcome.STOPPED)
    if (is_halted or session.state.budget.ran_out) and not session.state.lifecycle.kept_ending:
        # What the halted step left is the run's; what changes from here on is the user's.
        tree = session.workspace.checkpoints.snapshot()
    if ending.outcome == Outcome.DONE:
        guard.clear_on_done(session.context())
    point = session.state.settings.starts_from
    head = point.base if point else git.head(session.workspace.project.root)
    note_ending(session)
    session.record(Ended(with_unseen_changes(session, ending), tree, head))
    session.workspace.checkpoints.stop_keeping_out()


def _revise(session: Session, pool: WorkerPool) -> None:
    """Put an amendment into force, and have the guard take stock of what it now covers."""
    session.record(Revised())
    checkpoints, before = session.workspace.checkpoints, session.state.trees
    trees = tracker.with_user_changes(checkpoints, before, guard.prepare(session.context()))
    if trees != before:
        session.record(TreesMoved(trees))
    pool.prepare_again()


def _gate(session: Session) -> None:
    session.record(Gated(run_gate(session.context())))
    session.run_counterexamples(refutation.in_force(session.state))


def _review(session: Session) -> None:
    session.mode.review(session)
    if not session.state.hired:
        session.mode.publish(session)
    session.record(Reviewed())


def _ask_judge(session: Session) -> None:
    state = session.state
    contract, gate = state.contract, state.progress.gate
    assert gate
    checks = (*gate.checks, *state.policy.evidence_for_judge(state))
    session.record(session.call_judge(contract.goal, contract.prose, checks, gate.findings))


def _wait(session: Session, step: Wait) -> None:
    session.record(WaitStarted(step.until, step.reason))
    while time.time() < step.until and not session.state.steering.halt:
        time.sleep(POLL_SECONDS)
        session.listen()
    session.record(WaitEnded())
