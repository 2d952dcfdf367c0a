"""What a run does next, and when it ends.

How the machine works
---------------------
A run is a journal of events, and `evolve` folds them into a `State`. `next_step` looks at that
state alone and names one step. The driver performs the step and records what came of it as more
events, and then asks again, until the answer is an `Ending`:

    state --next_step--> step --driver--> events --evolve--> state

Nothing here reads a clock or a file, and a step that is cut short records nothing. After a crash
the replayed state therefore asks for the same step again: recovery needs no code of its own.

The usual cycle is `RunGate`, `Review` (if the mode has one), `AskJudge` (if all else passes),
`TakeTurn`, and back to `RunGate`. `Progress.stage` says where in it the run stands.

Why the rules have this order
-----------------------------
`next_step` tries each of `_RULES` in turn and takes the first answer. With none, it takes a turn.

1. Keep the record straight. An open turn is checkpointed before anything else, so no ending can
   lose its work. An ending that nothing has changed is repeated, at no cost.
2. Obey the user. A stop, a signal or the end of `--max-time` comes before every step that takes
   time, and an amendment before every step that the old contract would decide.
3. Do not repeat a step that has just failed. A failed delivery or judge would otherwise be asked
   for again at once by the rules below.
4. Look before concluding. Every later rule reads the gate's report, so the gate and the mode's
   review must be up to date. What the review has closed is then committed, before any ending.
5. Proof beats every failure. Work that passes is done, even if its turn crashed, used the last
   of the budget, or ended in a question.
6. Otherwise, name the most specific cause. A dead login also looks like a stall, and a stall
   also uses up the budget. So the causes go from the agent, through questions for the user and
   the stall, to the budget.
7. A pause comes last. It only holds back the next turn, so it hides no other ending.

A worker is decided by the same rules, applied to its view of the state (`core.workers`), and
`core.scheduler` then picks among the answers. The rules know no mode: they ask `state.policy`.
"""

from collections.abc import Callable

from untildone.core import batching, denials, done, endings, retries
from untildone.core.events import Ending
from untildone.core.gate_report import PROOF, Finding
from untildone.core.outcome import Outcome
from untildone.core.parts.budget import grace_seconds
from untildone.core.scheduler import schedule
from untildone.core.state import State
from untildone.core.steps import (
    CheckBaseline,
    Collect,
    Deliver,
    FinishTurn,
    Review,
    Revise,
    RunGate,
    Step,
    Supersede,
)
from untildone.core.workers import role_of_workers, view

DISPUTED_AFTER = 2  # turns in a row with one finding, after which the user is asked
MOST_DELIVERIES = 3  # a hook that changes the work makes another delivery due
_NO_SHORTFALL = (Outcome.DONE, Outcome.PAUSED, Outcome.STOPPED, Outcome.INTERRUPTED)


def next_step(state: State, busy: frozenset[str] = frozenset()) -> Step:
    """Return what to do next. `busy` names the workers that have a step under way."""
    own_step = _apply_rules(state)
    if not (state.pool.workers or role_of_workers(state)):
        return _with_refusals(state, own_step)
    idle = (name for name in state.pool.workers if name not in busy)
    worker_steps = {name: _apply_rules(view(state, name)) for name in idle}
    return _with_refusals(state, schedule(state, own_step, worker_steps))


def halt_ending(state: State) -> Ending | None:
    """Return the ending that the user has asked for, if any."""
    return _stopped(state) or _paused(state)


def awaited(state: State) -> tuple[str, ...]:
    """Return what `approve` and `deny` would answer: the requests, or else the open findings."""
    ending = state.lifecycle.ending
    if ending and ending.awaits and not state.progress.answered:
        return ending.awaits
    if ending and ending.outcome == Outcome.DONE:
        return ()
    loops = (state.progress, *(worker.progress for worker in state.pool.workers.values()))
    if requests := tuple(each.request.command for each in loops if each.request):
        return requests
    answered = state.steering.approved + state.steering.denied
    views = (state, *(view(state, name) for name in state.pool.workers))
    findings = (finding for each in views for finding in _findings(each, "refused", "judgeable"))
    return tuple(dict.fromkeys(each.key for each in findings if each.key not in answered))


def unaccepted_findings(state: State) -> list[Finding]:
    """Return the findings that only the user can lift now."""
    verdict = state.progress.verdict
    ruling = verdict.ruling(PROOF) if verdict else None
    judge_may_accept = ruling.passed if ruling else state.settings.has_judge
    weights = ("refused",) if judge_may_accept else ("refused", "judgeable")
    return _findings(state, *weights)


def _findings(state: State, *weights: str) -> list[Finding]:
    gate = state.progress.gate
    findings = (*(gate.findings if gate else ()), *state.policy.findings())
    return list({each.key: each for each in findings if each.weight in weights}.values())


def _apply_rules(state: State) -> Step:
    """Return the answer of the first rule that has one, or else a turn or a wait for one."""
    for rule in _RULES:
        if step := rule(state):
            return _with_ways_out(state, step) if rule in _CAUSES else step
    return retries.turn_or_wait(state)


# 1. Keep the record straight.


def _turn_is_open(state: State) -> Step | None:
    return FinishTurn() if state.progress.stage == "turn" else None


def _has_ended(state: State) -> Step | None:
    return state.lifecycle.ending or state.lifecycle.kept_ending


# 2. Obey the user.


def _stopped(state: State) -> Ending | None:
    halt = state.steering.halt
    if state.steering.cancelled:
        return endings.cancelled()
    if halt and halt.how == "signal":
        return endings.interrupted(halt.signal)
    if halt and halt.how == "stop":
        return endings.stopped()
    return None


def _time_ran_out(state: State) -> Ending | None:
    if not state.budget.ran_out:
        return None
    return endings.cut_for_time(state.caps.seconds, grace_seconds(state.settings))


def _amendment_waits(state: State) -> Step | None:
    return Revise() if state.revisions.waiting else None


# 3. Do not repeat a step that has just failed.


def _delivery_failed(state: State) -> Step | None:
    last = state.delivery.last
    if last is None:
        return None
    if last.obstacle:
        return last.obstacle
    if state.delivery.count >= MOST_DELIVERIES and _delivery_is_due(state):
        return endings.delivery_keeps_changing(MOST_DELIVERIES, last.summary)
    return None


def _judge_failed(state: State) -> Step | None:
    backoff = state.progress.judge_backoff
    if backoff is None:
        return None
    if retries.judge_is_out_of_tries(backoff):
        return endings.judge_failed(backoff, can_resume=True)
    if backoff.retry_at > state.budget.now:
        return _paused(state) or retries.run_waits_or_ends(state, "the judge", backoff)
    return None


# 4. Look before concluding.


def _candidate_is_written(state: State) -> Step | None:
    """A candidate skips its own gate: the run gates it on the main tree, one at a time."""
    hired = state.hired
    if hired and hired.role == "candidate" and state.progress.stage == "gate":
        return Collect(hired.worker)
    return None


def _baseline_is_due(state: State) -> Step | None:
    return CheckBaseline() if state.progress.baseline_due and not state.hired else None


def _gate_is_due(state: State) -> Step | None:
    gate = state.progress.gate
    if state.progress.stage == "gate" or gate is None:
        return RunGate()
    if broken := gate.broken_check:
        return endings.check_cannot_run(broken, before_any_turn=not state.budget.calls)
    return None


def _review_is_due(state: State) -> Step | None:
    return Review() if state.progress.review_due and state.policy.has_review else None


# 5. Proof beats every failure.


def _task_is_closed(state: State) -> Step | None:
    hired = state.hired
    if hired and hired.task and state.policy.is_complete(state):
        return Collect(hired.worker)
    return None


def _proved(state: State) -> Step | None:
    hired = state.hired
    if hired and hired.role != "attempt":  # it has only a part of the work
        return None
    step = done.decide_run(state)
    if not isinstance(step, Ending):
        return step
    if hired:
        return Collect(hired.worker)
    return Deliver() if _delivery_is_due(state) else step


def _delivery_is_due(state: State) -> bool:
    settings, last = state.settings, state.delivery.last
    if (settings.commit or settings.branch) and not state.delivery.count:
        return True  # the user may have moved HEAD or the branch since the last start
    is_delivered = last is not None and (last.scope, last.work) == ("all", state.trees.work)
    return (settings.commit or settings.worktree) and not is_delivered


def _is_superseded(state: State) -> Step | None:
    """A run that had ended, and is not proved now, makes way for a new one."""
    life = state.lifecycle
    if life.recheck is None or state.delivery.count:  # it was proved, and then a hook changed it
        return None
    if life.recheck.outcome == Outcome.DONE:
        return Supersede("the gate no longer passes", life.recheck)
    if state.budget.used_up(state.settings) and life.head != life.ended_head:
        return Supersede("there are new commits", life.recheck)
    return None


# 6. Name the most specific cause.


def _agent_needs_the_user(state: State) -> Step | None:
    progress, turn = state.progress, state.last_turn
    if progress.request:
        return endings.needs_approval(progress.request.command)
    if progress.answered:
        return None
    if progress.gave_up:
        return endings.gave_up(progress.gave_up)
    fault = turn.reply.fault if turn and turn.reply and not turn.changed else None
    if fault and fault.kind == "denied":
        return endings.lacks_permission(fault)
    return None


def _finding_is_disputed(state: State) -> Step | None:
    """Ask the user when the agent keeps making a change that is not accepted."""
    findings, counts = unaccepted_findings(state), state.progress.finding_counts
    if any(counts.get(each.key, 0) >= DISPUTED_AFTER for each in findings):
        return endings.disputed(findings)
    return None


def _with_ways_out(state: State, step: Step) -> Step:
    """Offer `approve` or `--known-failure` in any ending whose obstacle they may remove."""
    if not isinstance(step, Ending) or step.awaits:
        return step
    answered = state.steering.approved + state.steering.denied
    findings = [each for each in unaccepted_findings(state) if each.key not in answered]
    # A task's worker makes way for the next task, and the run asks when none is left.
    may_ask = not (findings or (state.hired and state.hired.task))
    if may_ask and (commands := denials.unanswered(state)):
        return endings.was_denied(step, commands, denials.stood_in_the_way(state, step))
    checks = state.progress.gate.checks if state.progress.gate else ()
    if old_failures := [glob for check in checks for glob in check.old_failures]:
        return endings.with_known_failures(step, old_failures)
    if not findings:
        return step
    if step.outcome == Outcome.STALLED:
        return endings.disputed(findings)
    return endings.also_disputed(step, findings)


def _with_refusals(state: State, step: Step) -> Step:
    """Offer to allow what the sandbox refused, in a new ending that falls short by itself."""
    if not isinstance(step, Ending) or step == _has_ended(state) or step.outcome in _NO_SHORTFALL:
        return step
    refused = [each for each in state.memory.still_refused(state.settings) if each.option]
    return endings.with_refusals(step, refused) if refused else step


def _mode_cannot_continue(state: State) -> Step | None:
    stop = state.policy.stop(state)
    if stop is None:
        return None
    if stop.kind == "blocked":
        return endings.blocked(stop.reason, stop.need)
    return endings.dead_end(stop.reason, stop.need)


def _stalled(state: State) -> Step | None:
    reason = state.progress.stall.reason(state.settings.stall_after)
    if reason is None or not state.policy.counts_stalls:
        return None
    last_message = state.last_reply.message if state.last_reply else ""
    return endings.stalled(reason, done.gap(state), last_message)


def _out_of_budget(state: State) -> Step | None:
    what = state.budget.used_up(state.settings)
    return endings.out_of_budget(what, done.gap(state)) if what else None


# 7. A pause comes last.


def _paused(state: State) -> Ending | None:
    return endings.paused() if state.steering.halt else None


_CAUSES = (
    _agent_needs_the_user,
    _finding_is_disputed,
    _mode_cannot_continue,
    _stalled,
    _out_of_budget,
)
_RULES: tuple[Callable[[State], Step | None], ...] = (
    _turn_is_open,
    _has_ended,
    _stopped,
    _time_ran_out,
    _amendment_waits,
    _delivery_failed,
    _judge_failed,
    _candidate_is_written,
    _baseline_is_due,
    _gate_is_due,
    _review_is_due,
    batching.step_due,
    _task_is_closed,
    _proved,
    _is_superseded,
    retries.agent_failure,
    *_CAUSES,
    _paused,
)
