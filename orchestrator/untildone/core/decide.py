"""Every rule for what a run does next and when it stops. The first rule that answers wins."""

from untildone.contract.kinds import KINDS
from untildone.core.backoff import Backoff
from untildone.core.events import Ending, Event
from untildone.core.evolve import evolve
from untildone.core.gate_report import PROOF
from untildone.core.outcome import Outcome
from untildone.core.phrases import count, format_duration, gate_summary, money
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

IDLE_TURNS = 2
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
    if not (state.workers or role_of_workers(state)):
        return own
    return schedule(
        state,
        own,
        {name: next_step(view(state, name)) for name in state.workers if name not in busy},
    )


def awaited(state: State) -> tuple[str, ...]:
    """What `approve` and `deny` would answer: the requests, else the findings that stand against the tree."""
    if state.ending and state.ending.awaits and not state.answered:
        return state.ending.awaits
    states = (state, *state.workers.values())
    requests = tuple(each.request.command for each in states if each.request)
    findings = (
        f.key for each in states if each.gate for f in each.gate.weighing("refused", "judgeable")
    )
    is_done = state.ending and state.ending.outcome == Outcome.DONE
    return (
        ()
        if is_done
        else requests or tuple(key for key in findings if key not in state.approved + state.denied)
    )


def halt_ending(state: State) -> Ending | None:
    """The ending that the user has asked for."""
    return _halted(state) or _paused(state)


def _settled(state: State) -> Step | None:
    return FinishTurn() if state.stage == "turn" else state.ending or state.standing


def _is_obstructed(state: State) -> Step | None:
    if (last := state.delivered) is None:
        return None
    if not last.obstacle and state.deliveries >= MOST_DELIVERIES and _delivery_is_owed(state):
        reason = f"the work changed each of the {MOST_DELIVERIES} times that it was handed over: {last.summary}"
        need = f"Make your git hooks leave finished files alone, then {_RESUME}; or commit by hand."
        return Ending(Outcome.BLOCKED, reason, need)
    return last.obstacle


def _halted(state: State) -> Ending | None:
    if state.cancelled:
        return Ending(
            Outcome.STOPPED, "cancelled by the user", "The same command starts a new run."
        )
    if state.halt and state.halt.how == "signal":
        need = f"Run the same command again, or {_RESUME}."
        return Ending(
            Outcome.INTERRUPTED,
            f"interrupted by signal {state.halt.signal}",
            need,
            state.halt.signal,
        )
    if state.halt and state.halt.how == "stop":
        return Ending(Outcome.STOPPED, "stopped by the user", f"{_RESUME} goes on.")
    return None


def _judge_is_down(state: State) -> Step | None:
    if (trouble := state.judge_trouble) is None:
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
        if trouble.retry_at > state.now
        else None
    )


def _gate_is_owed(state: State) -> Step | None:
    if state.stage == "gate" or state.gate is None:
        return RunGate()
    if broken := next((check for check in state.gate.checks if check.status == "error"), None):
        outcome = Outcome.GATE_ERROR if state.calls else Outcome.INVALID
        return Ending(
            outcome,
            f"{broken.id} cannot run: {broken.summary}",
            "Install it, or correct the command.",
        )
    return Review() if state.review_due and state.contract.kind != "dev" else None


def _candidate_is_written(state: State) -> Step | None:
    """It is gated and measured on the main tree, one at a time."""
    is_written = state.hired and state.hired.role == "candidate" and state.stage == "gate"
    return Collect(state.hired.worker) if state.hired and is_written else None


def _task_is_closed(state: State) -> Step | None:
    return (
        Collect(state.hired.worker)
        if state.hired and state.hired.task and not state.board.open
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
    settings, delivered = state.settings, state.delivered
    if (
        settings.commit or settings.branch
    ) and not state.deliveries:  # the user may have moved HEAD or the branch
        return True
    return (settings.commit or settings.worktree) and not (
        delivered and delivered.work == state.trees.work
    )


def _proved(state: State) -> Step | None:
    """The only way to `done`."""
    gate, has_judge = state.gate, state.settings.has_judge
    if gate is None or state.gave_up or not _work_is_complete(state):
        return None
    if gate.tree != state.trees.disk:
        return RunGate()
    if not gate.passes_up_to_judge(has_judge):
        return None
    if has_judge and (state.contract.prose or gate.weighing("judgeable") or not _untouched(state)):
        if state.verdict is None:
            return AskJudge()
        if not state.verdict.done:
            return None
    return Ending(Outcome.DONE, _what_was_proved(state))


def _what_was_proved(state: State) -> str:
    contract = state.contract
    if _green_proves_little(state) and not state.verdict:
        return "the checks were green from the start, so only that nothing broke was proved"
    aim = state.lab.outcome(contract) if contract.measures else KINDS[contract.kind].proves
    gate = ["the checks passed"] if state.gate and state.gate.checks else []
    gate += ["the judge agreed"] if state.verdict else []
    proof = "; ".join(filter(None, (aim, " and ".join(gate))))
    return f"{proof} with no turn needed" if _untouched(state) else proof


def _work_is_complete(state: State) -> bool:
    """Whether a passing gate would mean that the goal is met."""
    if state.contract.measures:
        return state.lab.goal_met(state.contract, out_of_budget=bool(used_up(state)))
    if not _green_proves_little(state) or (state.recheck and state.recheck.outcome == Outcome.DONE):
        return not state.board.open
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
    return state.spend.turns == 0 and state.trees.work == state.trees.baseline


def _outlived(state: State) -> Step | None:
    if state.recheck and state.recheck.outcome == Outcome.DONE:
        return Supersede("the gate no longer passes", state.recheck)
    if state.recheck and used_up(state) and state.head != state.ended_head:
        return Supersede("there are new commits", state.recheck)
    return None


def _agent_cannot_work(state: State) -> Step | None:
    if (own := state.agent_trouble.get(_own_agent(state))) and own.fault.is_fatal:
        return Ending(
            Outcome.AGENT_ERROR, f"the agent cannot work: {own.fault.message}", own.fault.remedy
        )
    if own and not _usable_agents(state):
        reason = f"the agent failed {own.streak} times in a row: {own.fault.message}"
        return Ending(
            Outcome.AGENT_ERROR, reason, "Run the same command again when the provider is back."
        )
    if state.instant_failures >= INSTANT_FAILURES and (reply := state.last_reply):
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
    if request := state.request:
        need = f"May it run `{request.command}`? `untildone approve` or `untildone deny`, then {_RESUME}."
        return Ending(
            Outcome.BLOCKED,
            f"the agent needs approval for `{request.command}`",
            need,
            0,
            (request.command,),
        )
    if state.answered:
        return None
    if state.gave_up:
        return Ending(
            Outcome.BLOCKED, f"the agent gave up: {state.gave_up}", f"{state.gave_up}\n{_ANSWER}"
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
    ruling = state.verdict and state.verdict.ruling(PROOF)
    accepted = ruling.passed if ruling else state.settings.has_judge
    findings = state.gate.weighing("refused", "" if accepted else "judgeable") if state.gate else ()
    if not any(state.finding_counts.get(finding.key, 0) >= SAME_FINDING for finding in findings):
        return None
    need = f"Does the goal need this change to the proof? `untildone approve` or `untildone deny`, then {_RESUME}."
    return Ending(
        Outcome.BLOCKED,
        findings[0].message,
        need,
        awaits=tuple(finding.key for finding in findings),
    )


def _tasks_are_stuck(state: State) -> Step | None:
    board = state.board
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
        return state.lab.dead_end(state.contract)
    if not (reason := stall(state)):
        return None
    said = state.last_reply.message.strip()[-400:] if state.last_reply else ""
    need = (
        f"The agent asked: {said}\n{_ANSWER}"
        if said.endswith("?")
        else f"{_gap(state)} Give a hint. {_ANSWER}"
    )
    return Ending(Outcome.STALLED, reason, need)


def stall(state: State) -> str | None:
    progress, limit = state.progress, state.settings.stall_after
    if limit and progress.idle >= IDLE_TURNS:
        return f"{IDLE_TURNS} turns in a row left the tree unchanged, or as it was earlier"
    if limit and progress.flat >= limit:
        return f"{count(progress.flat, 'turn')} in a row made no progress"
    return None


def _out_of_budget(state: State) -> Step | None:
    if not (what := used_up(state)):
        return None
    return Ending(
        Outcome.BUDGET, f"used up {what}", f"{_gap(state)} {_RESUME} grants a fresh budget."
    )


def used_up(state: State) -> str | None:
    if state.spend.turns >= state.caps.turns:
        return f"its budget of {count(state.caps.turns, 'turn')}"
    if state.spend.seconds >= state.caps.seconds:
        return f"its time budget of {format_duration(state.caps.seconds)}"
    return overspent(state)


def overspent(state: State) -> str | None:
    """The budgets that also cut a turn short as its reports come in."""
    caps, usage = state.caps, state.spend.usage
    if caps.cost and (usage.cost or 0) >= caps.cost:
        return (
            f"its cost budget of {money(caps.cost)} (an estimated {money(usage.cost or 0)} spent)"
        )
    if caps.tokens and usage.tokens >= caps.tokens:
        return f"its budget of {caps.tokens:,} tokens ({usage.tokens:,} spent)"
    return None


def _paused(state: State) -> Ending | None:
    return (
        Ending(Outcome.PAUSED, "paused by the user", f"{_RESUME} goes on.") if state.halt else None
    )


def _turn_or_wait(state: State) -> Step:
    usable = _usable_agents(state)
    for agent, trouble in usable.items():
        if trouble is None or trouble.retry_at <= state.now:
            task = next((task.id for task in state.board.ready), None)
            return TakeTurn(agent, task, state.lab.wants_fresh_context)
    return _wait_out(
        state, min(filter(None, usable.values()), key=lambda trouble: trouble.retry_at), "the agent"
    )


def _own_agent(state: State) -> int:
    return state.hired.agent if state.hired else 0


def _usable_agents(state: State) -> dict[int, Backoff | None]:
    """The agent and its fallbacks, less those that waiting will not bring back."""
    agents = (_own_agent(state), *range(1, 1 + len(state.settings.fallback)))
    troubles = {agent: state.agent_trouble.get(agent) for agent in agents}
    return {
        agent: trouble
        for agent, trouble in troubles.items()
        if not trouble
        or trouble.fault.kind == "limit"
        or (trouble.fault.kind == "transient" and trouble.streak < TRANSIENT_TRIES)
    }


def _wait_out(state: State, trouble: Backoff, who: str) -> Step:
    wait = trouble.retry_at - state.now
    reason = (
        f"{who} {'hit a usage limit' if trouble.fault.kind == 'limit' else 'met a passing error'}"
    )
    if state.waited + wait <= state.settings.max_wait:
        return Wait(trouble.retry_at, f"{reason}: {trouble.fault.message}")
    reason += f" that outlasts --max-wait {format_duration(state.settings.max_wait)}: {trouble.fault.message}"
    return Ending(
        Outcome.LIMITED, reason, f"Run the same command again in {format_duration(wait)}."
    )


def _gap(state: State) -> str:
    """What stands between this run and `done`, as a sentence."""
    if state.verdict and not state.verdict.done:
        return f"The judge refused: {state.verdict.reason[:400].rstrip('.')}."
    if state.board.open:
        return f"Still open: {count(len(state.board.open), 'task')}."
    if state.gate and not state.gate.passes_up_to_judge(state.settings.has_judge):
        return f"Still red: {gate_summary(state.gate).rstrip('.')}."
    if state.contract.measures:
        return state.lab.gap(state.contract)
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
