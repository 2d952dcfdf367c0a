"""The variables of a turn's prompt. Templates may be a project's own, so these names are a public interface."""

from msgspec.structs import replace

from untildone.core.criteria import criterion_statuses
from untildone.core.gate_report import Check, GateReport
from untildone.core.parts.progress import Turn
from untildone.core.phrases import format_duration, format_tests, money
from untildone.core.state import State
from untildone.modes.mode import Mode
from untildone.system.templates import Templates
from untildone.system.text import clip, stable

FLAT_TURNS_BEFORE_CHANGE_OF_APPROACH = 2
FAILURE_CHARACTERS = 24_000
MOST_FAILURES = 20
TURNS_SHOWN = 6


def render_prompt(templates: Templates, mode: Mode, state: State) -> str:
    """For a `state` in which the turn has started."""
    return templates.render(mode.template(state), **{**variables(state), **mode.variables(state)})


def variables(state: State) -> dict[str, object]:
    contract, gate, earlier = state.contract, state.progress.gate, state.progress.history[:-1]
    checks = gate.checks if gate else ()
    failed = sorted(
        (check for check in checks if check.status != "pass"), key=lambda check: check.tests is None
    )
    undone = earlier[-1].undone if earlier else ()
    stuck = (
        state.settings.stall_after
        and state.progress.stall.flat >= FLAT_TURNS_BEFORE_CHANGE_OF_APPROACH
    )
    return {
        "run": state.start.run,
        "turn": state.budget.spend.turns,
        "contract": replace(contract, hidden_verify=None),
        "has_hidden_check": contract.hidden_verify is not None,
        "has_judge": state.settings.has_judge,
        "criteria": criterion_statuses(contract, gate, state.progress.verdict),
        "failures": [
            _failure(check, min(len(failed), MOST_FAILURES)) for check in failed[:MOST_FAILURES]
        ],
        "findings": [*undone, *(gate.weighing("judgeable", "refused") if gate else ())][
            :MOST_FAILURES
        ],
        "same_failure": bool(earlier)
        and _failure_text(gate) == _failure_text(state.progress.earlier_gate) != [],
        "flaky": bool(gate and gate.flaky),
        "green_at_start": state.green_at_start,
        "verdict": state.progress.verdict
        if state.progress.verdict and not state.progress.verdict.done
        else None,
        "history": [_past(turn) for turn in earlier[-TURNS_SHOWN:]],
        "notes": state.memory.notes,
        "told": state.steering.told,
        "approved": state.steering.approved[-MOST_FAILURES:],
        "denied": state.steering.denied[-MOST_FAILURES:],
        "change_approach": bool(stuck) and not contract.measures,
        "turns_without_progress": state.progress.stall.flat,
        "budget": _budget(state),
        "task": state.task,
    }


def _failure(check: Check, sharing: int) -> dict[str, object]:
    return {
        "id": check.id,
        "command": check.command,
        "summary": f"{check.summary}, {format_tests(check.tests)}"
        if check.tests
        else check.summary,
        "failing_tests": check.tests.failing if check.tests else (),
        "output": clip(check.output, FAILURE_CHARACTERS // sharing),
        "log": check.log,
    }


def _failure_text(gate: GateReport | None) -> list[str]:
    failed = (check for check in (gate.checks if gate else ()) if check.status != "pass")
    return [stable(f"{check.id} {check.summary} {check.output}") for check in failed]


def _past(turn: Turn) -> dict[str, object]:
    reply = turn.reply
    return {
        "number": turn.number,
        "task": turn.task,
        "changed": turn.changed,
        "paths": turn.paths,
        "said": _without_markers(reply.message) if reply else "",
        "claimed_done": bool(reply and reply.claims_done),
        "cut": reply.cut if reply else None,
        "result": turn.result,
    }


def _without_markers(message: str) -> str:
    """A line of the prompt that the agent prints counts as an echo, so an old marker would hide a new one."""
    return message.replace("CONTRACT_BLOCKED", "Gave up").removesuffix("CONTRACT_MET").strip()


def _budget(state: State) -> dict[str, object]:
    caps, spend = state.caps, state.budget.spend
    seconds = caps.seconds - spend.seconds
    return {
        "max_turns": caps.turns,
        "turns_left": caps.turns - spend.turns,
        "time_left": format_duration(seconds),
        "turn_time": format_duration(min(seconds, state.settings.timeout)),
        "cost_left": caps.cost and money(caps.cost - (spend.usage.cost or 0)),
        "tokens_left": caps.tokens and caps.tokens - spend.usage.tokens,
    }
