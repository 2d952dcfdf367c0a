"""Every rule for what a run does next and when it stops. The first rule that answers wins."""

from untildone.contract.kinds import KINDS
from untildone.core.backoff import Backoff
from untildone.core.events import Ending, Event
from untildone.core.evolve import evolve
from untildone.core.gate_report import PROOF
from untildone.core.outcome import Outcome
from untildone.core.phrases import count, format_duration, gate_summary, money
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.policies.tasks.policy import board_of
from untildone.core.scheduler import schedule
from untildone.core.state import State
from untildone.core.steps import (
    AskJudge,
    Collect,
    Deliver,
    FinishTurn,
    Review,
    RunGate,
    Step,
    Supersede,
    TakeTurn,
    Wait,
)
from untildone.core.workers import role_of_workers, view

INSTANT_FAILURES = 3
JUDGE_TRIES = 3
TRANSIENT_TRIES = 6
SAME_FINDING = 2
REPLAN_ASKS = 2
MOST_DELIVERIES = 3

_RESUME = "`untildone resume`"
_ANSWER = f"Answer with `untildone tell '…'`, then {_RESUME}."


def decide(state: State, event: Event) -> tuple[State, Step]:
    state = evolve(state, event)
    return state, next_step(state)


def next_step(state: State, busy: frozenset[str] = frozenset()) -> Step:
    """`busy` names the workers that have a step under way."""
    own = next((step for rule in _RULES if (step := rule(state))), None) or _turn_or_wait(state)
    if not (state.pool.workers or role_of_workers(state)):
        return own
    return schedule(
        state,
        own,
        {name: next_step(view(state, name)) for name in state.pool.workers if name not in busy},
    )


def awaited(state: State) -> tuple[str, ...]:
    """What `approve` and `deny` would answer: the requests, else the findings that stand against the tree."""
    if state.lifecycle.ending and state.lifecycle.ending.awaits and not state.progress.answered:
        return state.lifecycle.ending.awaits
    states = (state.progress, *(each.progress for each in state.pool.workers.values()))
    requests = tuple(each.request.command for each in states if each.request)
    findings = (
        f.key for each in states if each.gate for f in each.gate.weighing("refused", "judgeable")
    )
    is_done = state.lifecycle.ending and state.lifecycle.ending.outcome == Outcome.DONE
    return (
        ()
        if is_done
        else requests
        or tuple(
            key for key in findings if key not in state.steering.approved + state.steering.denied
        )
    )


def halt_ending(state: State) -> Ending | None:
    """The ending that the user has asked for."""
    return _halted(state) or _paused(state)


def _settled(state: State) -> Step | None:
    return (
        FinishTurn()
        if state.progress.stage == "turn"
        else state.lifecycle.ending or state.lifecycle.kept_ending
    )


def _is_obstructed(state: State) -> Step | None:
    if (last := state.delivery.last) is None:
        return None
    if not last.obstacle and state.delivery.count >= MOST_DELIVERIES and _delivery_is_owed(state):
        reason = f"the work changed each of the {MOST_DELIVERIES} times that it was handed over: {last.summary}"
        need = f"Make your git hooks leave finished files alone, then {_RESUME}; or commit by hand."
        return Ending(Outcome.BLOCKED, reason, need)
    return last.obstacle


def _halted(state: State) -> Ending | None:
    if state.steering.cancelled:
        return Ending(
            Outcome.STOPPED, "cancelled by the user", "The same command starts a new run."
        )
    if state.steering.halt and state.steering.halt.how == "signal":
        need = f"Run the same command again, or {_RESUME}."
        return Ending(
            Outcome.INTERRUPTED,
            f"interrupted by signal {state.steering.halt.signal}",
            need,
            state.steering.halt.signal,
        )
    if state.steering.halt and state.steering.halt.how == "stop":
        return Ending(Outcome.STOPPED, "stopped by the user", f"{_RESUME} goes on.")
    return None


def _judge_is_down(state: State) -> Step | None:
    if (trouble := state.progress.judge_backoff) is None:
        return None
    fault = trouble.fault
    if fault.is_fatal or (fault.kind != "limit" and trouble.streak >= JUDGE_TRIES):
        tries = "" if fault.is_fatal else f" in {trouble.streak} tries"
        need = f"{fault.remedy or 'Mend the judge, or choose another.'} The same command then asks only the judge."
        return Ending(
            Outcome.GATE_ERROR, f"the judge gave no verdict{tries}: {fault.message}", need
        )
    return (
        (_paused(state) or _wait_out(state, trouble, "the judge"))
        if trouble.retry_at > state.budget.now
        else None
    )


def _gate_is_owed(state: State) -> Step | None:
    if state.progress.stage == "gate" or state.progress.gate is None:
        return RunGate()
    if broken := next(
        (check for check in state.progress.gate.checks if check.status == "error"), None
    ):
        outcome = Outcome.GATE_ERROR if state.budget.calls else Outcome.INVALID
        return Ending(
            outcome,
            f"{broken.id} cannot run: {broken.summary}",
            "Install it, or correct the command.",
        )
    return Review() if state.progress.review_due and state.contract.kind != "dev" else None


def _candidate_is_written(state: State) -> Step | None:
    """It is gated and measured on the main tree, one at a time."""
    is_written = state.hired and state.hired.role == "candidate" and state.progress.stage == "gate"
    return Collect(state.hired.worker) if state.hired and is_written else None


def _task_is_closed(state: State) -> Step | None:
    return (
        Collect(state.hired.worker)
        if state.hired and state.hired.task and not board_of(state).open
        else None
    )


def _proved_and_delivered(state: State) -> Step | None:
    step = None if state.hired and state.hired.role != "attempt" else _proved(state)
    if not isinstance(step, Ending):
        return step
    if state.hired:
        return Collect(state.hired.worker)
    return Deliver() if _delivery_is_owed(state) else step


def _delivery_is_owed(state: State) -> bool:
    settings, delivered = state.settings, state.delivery.last
    if (
        settings.commit or settings.branch
    ) and not state.delivery.count:  # the user may have moved HEAD or the branch
        return True
    return (settings.commit or settings.worktree) and not (
        delivered and delivered.work == state.trees.work
    )


def _proved(state: State) -> Step | None:
    """The only way to `done`."""
    gate, has_judge = state.progress.gate, state.settings.has_judge
    if gate is None or state.progress.gave_up or not _work_is_complete(state):
        return None
    if gate.tree != state.trees.disk:
        return RunGate()
    if not gate.passes_up_to_judge(has_judge):
        return None
    if has_judge and (state.contract.prose or gate.weighing("judgeable") or not _untouched(state)):
        if state.progress.verdict is None:
            return AskJudge()
        if not state.progress.verdict.done:
            return None
    return Ending(Outcome.DONE, _what_was_proved(state))


def _what_was_proved(state: State) -> str:
    contract = state.contract
    if _green_proves_little(state) and not state.progress.verdict:
        return "the checks were green from the start, so only that nothing broke was proved"
    aim = (
        measurements_of(state).outcome(contract)
        if contract.measures
        else KINDS[contract.kind].proves
    )
    gate = ["the checks passed"] if state.progress.gate and state.progress.gate.checks else []
    gate += ["the judge agreed"] if state.progress.verdict else []
    proof = "; ".join(filter(None, (aim, " and ".join(gate))))
    return f"{proof} with no turn needed" if _untouched(state) else proof


def _work_is_complete(state: State) -> bool:
    """Whether a passing gate would mean that the goal is met."""
    if state.contract.measures:
        return measurements_of(state).goal_met(state.contract, out_of_budget=bool(used_up(state)))
    if not _green_proves_little(state) or (
        state.lifecycle.recheck and state.lifecycle.recheck.outcome == Outcome.DONE
    ):
        return not board_of(state).open
    changed = state.trees.work != state.trees.baseline
    clean = bool(state.last_reply and state.last_reply.is_clean)
    if state.settings.has_judge:
        return changed or clean or state.settings.skip_if_green
    return changed and clean


def _green_proves_little(state: State) -> bool:
    contract = state.contract
    skips = state.settings.skip_if_green and not contract.prose
    return state.green_at_start and contract.goes_beyond_checks and not skips


def _untouched(state: State) -> bool:
    return state.budget.spend.turns == 0 and state.trees.work == state.trees.baseline


def _outlived(state: State) -> Step | None:
    if state.lifecycle.recheck and state.lifecycle.recheck.outcome == Outcome.DONE:
        return Supersede("the gate no longer passes", state.lifecycle.recheck)
    if (
        state.lifecycle.recheck
        and used_up(state)
        and state.lifecycle.head != state.lifecycle.ended_head
    ):
        return Supersede("there are new commits", state.lifecycle.recheck)
    return None


def _agent_cannot_work(state: State) -> Step | None:
    if (own := state.memory.agent_backoffs.get(_own_agent(state))) and own.fault.is_fatal:
        return Ending(
            Outcome.AGENT_ERROR, f"the agent cannot work: {own.fault.message}", own.fault.remedy
        )
    if own and not _usable_agents(state):
        reason = f"the agent failed {own.streak} times in a row: {own.fault.message}"
        return Ending(
            Outcome.AGENT_ERROR, reason, "Run the same command again when the provider is back."
        )
    if state.progress.instant_failures >= INSTANT_FAILURES and (reply := state.last_reply):
        detail = (
            reply.fault.message
            if reply.fault
            else f"exit {reply.exit_code}. {reply.message[-400:]}".strip()
        )
        reason = f"the agent failed at once, {INSTANT_FAILURES} times in a row: {detail}"
        return Ending(
            Outcome.AGENT_ERROR,
            reason,
            "Check that the agent command works when you run it yourself.",
        )
    return None


def _needs_the_user(state: State) -> Step | None:
    if request := state.progress.request:
        need = f"May it run `{request.command}`? `untildone approve` or `untildone deny`, then {_RESUME}."
        return Ending(
            Outcome.BLOCKED,
            f"the agent needs approval for `{request.command}`",
            need,
            0,
            (request.command,),
        )
    if state.progress.answered:
        return None
    if state.progress.gave_up:
        return Ending(
            Outcome.BLOCKED,
            f"the agent gave up: {state.progress.gave_up}",
            f"{state.progress.gave_up}\n{_ANSWER}",
        )
    turn = state.last_turn
    if (
        turn
        and turn.reply
        and (fault := turn.reply.fault)
        and fault.kind == "denied"
        and not turn.changed
    ):
        return Ending(Outcome.BLOCKED, f"the agent lacks permission: {fault.message}", fault.remedy)
    return None


def _proof_is_disputed(state: State) -> Step | None:
    ruling = state.progress.verdict and state.progress.verdict.ruling(PROOF)
    accepted = ruling.passed if ruling else state.settings.has_judge
    findings = (
        state.progress.gate.weighing("refused", "" if accepted else "judgeable")
        if state.progress.gate
        else ()
    )
    if not any(
        state.progress.finding_counts.get(finding.key, 0) >= SAME_FINDING for finding in findings
    ):
        return None
    need = f"Does the goal need this change to the proof? `untildone approve` or `untildone deny`, then {_RESUME}."
    return Ending(
        Outcome.BLOCKED,
        findings[0].message,
        need,
        awaits=tuple(finding.key for finding in findings),
    )


def _tasks_are_stuck(state: State) -> Step | None:
    board = board_of(state)
    if board.open and not board.ready:
        blocked = [task for task in board.open if task.status == "blocked"]
        why = "; ".join(
            f"{task.id}: {task.evidence or 'marked blocked in the plan'}"[:500]
            for task in blocked[:3]
        )
        return Ending(
            Outcome.BLOCKED,
            f"{count(len(blocked), 'task')} cannot be done: {why}",
            f"{why}\n{_ANSWER}",
        )
    if state.contract.kind == "plan" and not board.open and board.replan_asks >= REPLAN_ASKS:
        reason = f"every task is closed, and {REPLAN_ASKS} requests for a new plan did not make the gate pass"
        return Ending(Outcome.BLOCKED, reason, f"What is the plan missing? {_gap(state)} {_ANSWER}")
    return None


def _stalled(state: State) -> Step | None:
    if state.contract.measures:
        return measurements_of(state).dead_end(state.contract)
    if not (reason := stall(state)):
        return None
    said = state.last_reply.message.strip()[-400:] if state.last_reply else ""
    need = (
        f"The agent asked: {said}\n{_ANSWER}"
        if said.endswith("?")
        else f"{_gap(state)} Give a hint. {_ANSWER}"
    )
    return Ending(Outcome.STALLED, reason, need, quotes_agent=said.endswith("?"))


def stall(state: State) -> str | None:
    return state.progress.stall.reason(state.settings.stall_after)


def _out_of_budget(state: State) -> Step | None:
    if not (what := used_up(state)):
        return None
    return Ending(
        Outcome.BUDGET, f"used up {what}", f"{_gap(state)} {_RESUME} grants a fresh budget."
    )


def used_up(state: State) -> str | None:
    if state.budget.spend.turns >= state.caps.turns:
        return f"its budget of {count(state.caps.turns, 'turn')}"
    if state.budget.spend.seconds >= state.caps.seconds:
        return f"its time budget of {format_duration(state.caps.seconds)}"
    return overspent(state)


def overspent(state: State) -> str | None:
    """The budgets that also cut a turn short as its reports come in."""
    caps, usage = state.caps, state.budget.spend.usage
    if caps.cost and (usage.cost or 0) >= caps.cost:
        return (
            f"its cost budget of {money(caps.cost)} (an estimated {money(usage.cost or 0)} spent)"
        )
    if caps.tokens and usage.tokens >= caps.tokens:
        return f"its budget of {caps.tokens:,} tokens ({usage.tokens:,} spent)"
    return None


def _paused(state: State) -> Ending | None:
    return (
        Ending(Outcome.PAUSED, "paused by the user", f"{_RESUME} goes on.")
        if state.steering.halt
        else None
    )


def _turn_or_wait(state: State) -> Step:
    usable = _usable_agents(state)
    for agent, trouble in usable.items():
        if trouble is None or trouble.retry_at <= state.budget.now:
            task = next((task.id for task in board_of(state).ready), None)
            return TakeTurn(agent, task, measurements_of(state).wants_fresh_context)
    return _wait_out(
        state, min(filter(None, usable.values()), key=lambda trouble: trouble.retry_at), "the agent"
    )


def _own_agent(state: State) -> int:
    return state.hired.agent if state.hired else 0


def _usable_agents(state: State) -> dict[int, Backoff | None]:
    """The agent and its fallbacks, less those that waiting will not bring back."""
    agents = (_own_agent(state), *range(1, 1 + len(state.settings.fallback)))
    troubles = {agent: state.memory.agent_backoffs.get(agent) for agent in agents}
    return {
        agent: trouble
        for agent, trouble in troubles.items()
        if not trouble
        or trouble.fault.kind == "limit"
        or (trouble.fault.kind == "transient" and trouble.streak < TRANSIENT_TRIES)
    }


def _wait_out(state: State, trouble: Backoff, who: str) -> Step:
    wait = trouble.retry_at - state.budget.now
    reason = (
        f"{who} {'hit a usage limit' if trouble.fault.kind == 'limit' else 'met a passing error'}"
    )
    if state.budget.waited + wait <= state.settings.max_wait:
        return Wait(trouble.retry_at, f"{reason}: {trouble.fault.message}")
    reason += f" that outlasts --max-wait {format_duration(state.settings.max_wait)}: {trouble.fault.message}"
    return Ending(
        Outcome.LIMITED, reason, f"Run the same command again in {format_duration(wait)}."
    )


def _gap(state: State) -> str:
    """What stands between this run and `done`, as a sentence."""
    if state.progress.verdict and not state.progress.verdict.done:
        return f"The judge refused: {state.progress.verdict.reason[:400].rstrip('.')}."
    if board_of(state).open:
        return f"Still open: {count(len(board_of(state).open), 'task')}."
    if state.progress.gate and not state.progress.gate.passes_up_to_judge(state.settings.has_judge):
        return f"Still red: {gate_summary(state.progress.gate).rstrip('.')}."
    if state.contract.measures:
        return measurements_of(state).gap(state.contract)
    return "The checks were green from the start, and no turn has both changed the tree and ended cleanly."


_RULES = (
    _settled,
    _halted,
    _is_obstructed,
    _judge_is_down,
    _candidate_is_written,
    _gate_is_owed,
    _task_is_closed,
    _proved_and_delivered,
    _outlived,
    _agent_cannot_work,
    _needs_the_user,
    _proof_is_disputed,
    _tasks_are_stuck,
    _stalled,
    _out_of_budget,
    _paused,
)
