"""Build a turn's prompt from the mode's template and the state.

Projects write their own templates, so the names of the variables are public.
"""

from msgspec.structs import replace

from untildone.agents.adapter import Limits
from untildone.core import refutation
from untildone.core.criteria import criterion_statuses
from untildone.core.denials import commands_among
from untildone.core.gate_report import Check, GateReport
from untildone.core.parts.progress import Turn
from untildone.core.phrases import format_duration, format_tests, money
from untildone.core.state import State
from untildone.loop.quoting import Quotes
from untildone.modes.mode import Mode
from untildone.system.progress_output import clip_output
from untildone.system.templates import Templates
from untildone.system.text import stable

FLAT_TURNS_BEFORE_CHANGE_OF_APPROACH = 2
FAILURE_CHARACTERS = 24_000
MOST_FAILURES = 20
TURNS_SHOWN = 6


def render_prompt(
    templates: Templates, mode: Mode, state: State, limits: Limits | None = None
) -> str:
    """Return the prompt, for a `state` in which the turn has started."""
    values = {**variables(state), "limits": limits, **mode.variables(state)}
    return templates.render(mode.template(state), **values)


def variables(state: State) -> dict[str, object]:
    """Return the variables that the templates of every mode get."""
    contract, progress = state.contract, state.progress
    gate, verdict = progress.gate, progress.verdict
    earlier = progress.history[:-1]
    findings = list(earlier[-1].undone if earlier else ())
    if gate:
        findings += gate.weighing("judgeable", "refused")
    quotes = Quotes()
    failures = _failures(gate, quotes)
    task = state.task
    if task and task.evidence:
        task = replace(task, evidence=quotes.without_repeats(task.evidence, shortest=1))
    return {
        "run": state.start.run,
        "turn": state.budget.spend.turns,
        "contract": replace(contract, hidden_verify=None),
        "has_hidden_check": contract.hidden_verify is not None,
        "has_judge": state.settings.has_judge,
        "criteria": criterion_statuses(contract, gate, verdict),
        "failures": failures,
        "findings": findings[:MOST_FAILURES],
        "same_failure": bool(earlier) and _fail_alike(gate, progress.earlier_gate),
        "flaky": bool(gate and gate.flaky),
        "green_at_start": state.green_at_start,
        "has_checks": gate is None or bool(gate.checks),
        "verdict": verdict if verdict and not verdict.done else None,
        "counterexamples": refutation.in_force(state, task.id if task else None),
        "history": [_past(turn) for turn in earlier[-TURNS_SHOWN:]],
        "notes": state.memory.notes,
        "told": state.steering.told,
        "approved": state.steering.approved[-MOST_FAILURES:],
        "denied": state.steering.denied[-MOST_FAILURES:],
        "denied_commands": commands_among(state.steering.denied)[-MOST_FAILURES:],
        "limits": None,
        "isolation": _isolation(state),
        "change_approach": _nears_a_stall(state),
        "turns_without_progress": progress.stall.flat,
        "budget": _budget(state),
        "task": task,
        "known_failures": gate.known_failures if gate else (),
    }


def _isolation(state: State) -> dict[str, object] | None:
    settings = state.settings
    if not settings.isolate:
        return None
    refused = (each for each in state.memory.still_refused(settings) if not each.by_hidden_check)
    return {
        "hosts": settings.allow_host,
        "writable": settings.allow_write,
        "refused": [each.action for each in refused],
    }


def _nears_a_stall(state: State) -> bool:
    if not (state.settings.stall_after and state.policy.counts_stalls):
        return False
    return state.progress.stall.flat >= FLAT_TURNS_BEFORE_CHANGE_OF_APPROACH


def _failed_checks(gate: GateReport | None) -> list[Check]:
    return [check for check in gate.checks if check.status != "pass"] if gate else []


def _failures(gate: GateReport | None, quotes: Quotes) -> list[dict[str, object]]:
    """Return the first failed checks, those with test counts first. They share the space."""
    shown = sorted(_failed_checks(gate), key=lambda check: check.tests is None)[:MOST_FAILURES]
    first_by_run: dict[str, Check] = {}
    for check in shown:
        first_by_run.setdefault(check.log or check.id, check)
    failures = []
    for check in shown:
        first = first_by_run[check.log or check.id]
        if first is not check:
            failures.append(_failure(Check(check.id, "fail", f"see {first.id}", check.command)))
            continue
        output = quotes.without_repeats(check.output)
        output = clip_output(output, FAILURE_CHARACTERS // len(first_by_run))
        quotes.add(check.id, output)
        failures.append(_failure(replace(check, output=output)))
    return failures


def _failure(check: Check) -> dict[str, object]:
    summary = f"{check.summary}, {format_tests(check.tests)}" if check.tests else check.summary
    return {
        "id": check.id,
        "command": check.command,
        "summary": summary,
        "failing_tests": check.tests.failing if check.tests else (),
        "output": check.output,
        "log": check.log,
    }


def _fail_alike(gate: GateReport | None, earlier: GateReport | None) -> bool:
    """Whether both gates failed, and with the same output but for times and addresses."""

    def texts(report: GateReport | None) -> list[str]:
        failed = _failed_checks(report)
        return [stable(f"{check.id} {check.summary} {check.output}") for check in failed]

    now = texts(gate)
    return bool(now) and now == texts(earlier)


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
    """Remove old markers: a new one that repeated a line of the prompt would count as an echo."""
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
