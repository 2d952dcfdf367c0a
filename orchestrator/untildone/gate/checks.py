"""Running all of the contract's commands and file tests, each command once."""

from collections.abc import Callable, Mapping

from untildone.contract.facts import decider
from untildone.contract.model import Criterion
from untildone.core.gate_report import HIDDEN, VERIFY, Check
from untildone.gate import round_facts, services
from untildone.gate.check_run import (
    HIDDEN_FAILED,
    CheckRun,
    run_command,
    run_counted,
    run_evidence,
    run_with_services_up,
)
from untildone.gate.context import GateContext
from untildone.gate.known_failures import baseline

__all__ = [
    "HIDDEN_FAILED",
    "CheckRun",
    "all_pass",
    "run_checks",
    "run_command",
    "run_counted",
    "run_evidence",
]

_NOT_RUN = "not run, as a service failed"

Runner = Callable[[str, str], CheckRun]


def run_checks(context: GateContext, known: Mapping[str, CheckRun] | None = None) -> list[CheckRun]:
    """Run every visible check, even after a failure; then, if they pass, the hidden one.

    `known` holds the commands that have run on this tree already.
    """
    runs = _every_check(context, known or {})
    while baseline.excuses_more(context, runs):
        passed = {ran.command: ran for ran in runs if _is_visible_pass(ran)}
        runs = _every_check(context, passed)
    return runs


def all_pass(runs: list[CheckRun]) -> bool:
    return all(ran.check.status == "pass" for ran in runs)


def _is_visible_pass(ran: CheckRun) -> bool:
    has_failed_tests = bool(ran.test_results.names("fail"))
    return ran.check.status == "pass" and ran.check.id != HIDDEN and not has_failed_tests


def _every_check(context: GateContext, known: Mapping[str, CheckRun]) -> list[CheckRun]:
    runs, hidden = _visible_checks(context, known), context.contract.hidden_verify
    if not (hidden and all_pass(runs)):
        return runs
    if same := next((ran for ran in runs if ran.command == hidden), None):
        return [*runs, same.as_check(HIDDEN)]
    # With services of its own, because their logs would show what it asks of them.
    return [*runs, run_counted(context, HIDDEN, hidden)]


def _visible_checks(context: GateContext, known: Mapping[str, CheckRun]) -> list[CheckRun]:
    contract = context.contract
    named = (contract.verify_command, *(each.check for each in contract.criteria))
    if known and all(command in known for command in filter(None, named)):
        return _each_check(context, lambda check_id, command: known[command].as_check(check_id))
    ran, runs = dict(known), []
    try:
        with services.running(context) as workspace:

            def run_once(check_id: str, command: str) -> CheckRun:
                if command not in ran:
                    ran[command] = run_with_services_up(context, check_id, command, workspace)
                return ran[command].as_check(check_id)

            runs = _each_check(context, run_once)
    except services.ServiceFailed as failed:
        return [CheckRun(failed.check), *(runs or _each_check(context, _not_run))]
    return runs


def _not_run(check_id: str, command: str) -> CheckRun:
    return CheckRun(Check(check_id, "fail", _NOT_RUN, command))


def _each_check(context: GateContext, run: Runner) -> list[CheckRun]:
    contract = context.contract
    runs = [_criterion(context, each, run) for each in contract.criteria if not each.is_prose]
    if contract.verify_command:
        runs.append(run(VERIFY, contract.verify_command))
    return runs


def _decide(context: GateContext, fact: str, value: str) -> tuple[bool, str]:
    if fact in round_facts.DECIDERS:
        return round_facts.decide(context, fact, value)
    return decider(fact)(value, context.workspace.cwd)


def _criterion(context: GateContext, criterion: Criterion, run: Runner) -> CheckRun:
    decided = [_decide(context, fact, value) for fact, value in criterion.facts.items()]
    if failures := [seen for holds, seen in decided if not holds]:
        return CheckRun(Check(criterion.id, "fail", "; ".join(failures)))
    if criterion.check:
        return run(criterion.id, criterion.check)
    return CheckRun(Check(criterion.id, "pass", "; ".join(seen for _, seen in decided)))
