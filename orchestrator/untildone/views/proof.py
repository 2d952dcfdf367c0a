"""How strong a proof is: what it has shown, and what nothing checked.

It never overstates. A count that cannot be told is None, and the counts of two commands are not
added up, since they may have run the same tests.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from untildone.contract import round_facts
from untildone.contract.model import Contract, Record, Task
from untildone.core.accepted_edits import accepted_edits
from untildone.core.gate_report import VERIFY, Check, GateReport, TestChanges
from untildone.core.phrases import count, listed
from untildone.core.policies.tasks.policy import board_of
from untildone.core.replies import Verdict
from untildone.core.sensitivity import Sensitivity
from untildone.core.state import State

# Whether the tree differs from the start. A `check` without `--base` has no start.
Work = Literal["changed", "unchanged", "unknown"]


class CountedTests(Record, frozen=True):
    """The tests that one command passes."""

    check: str
    passed: int
    changes: TestChanges | None  # None if they cannot be compared with those of the start


class Judgement(Record, frozen=True):
    """What a judge did before it agreed."""

    tried: tuple[str, ...]  # the commands that ran to their end


class Acceptance(Record, frozen=True):
    """A finding that would have failed the gate, and who let it through."""

    by: str
    kind: str
    paths: tuple[str, ...]


class Strength(Record, frozen=True):
    """What a gate that passed has shown."""

    fixed_checks: tuple[str, ...]  # the ids of those that failed at the start
    tests: tuple[CountedTests, ...]
    sensitivity: Sensitivity | None  # None if the tests were not put to the test
    judge: Judgement | None
    accepted: tuple[Acceptance, ...]
    unchecked: tuple[str, ...]  # a phrase for each thing that nothing checked


def strength_of(state: State) -> Strength | None:
    """Return the strength of a run's proof, or None if its tree has not passed the gate."""
    gate, verdict = state.progress.gate, state.progress.verdict
    if gate is None or not gate.passes_up_to_judge(has_judge=verdict is not None):
        return None
    if verdict and not verdict.done:
        return None
    work: Work = "unchanged" if state.trees.work == state.trees.baseline else "changed"
    approved, tasks = state.steering.approved, board_of(state).tasks
    may_run = state.settings.judge_may_run
    return strength_of_gate(state.contract, gate, verdict, work, approved, tasks, may_run)


def strength_of_gate(
    contract: Contract,
    gate: GateReport,
    verdict: Verdict | None,
    work: Work,
    approved: Sequence[str] = (),
    tasks: Sequence[Task] = (),
    judge_may_run: bool = False,
) -> Strength:
    """Return the strength of a gate that passed, with the verdict that agreed if there was one."""
    fixed = (each for each in gate.checks if each.at_start and each.at_start.status != "pass")
    ran = (each for each in (verdict.tried if verdict else ()) if each.exit_code is not None)
    edits = accepted_edits(gate, verdict, approved)
    unchecked = (
        *_unchecked_goal(contract, gate, verdict, work, judge_may_run),
        *_unchecked_change(contract, gate, work),
        *_unchecked_tests(gate),
        *_unchecked_tasks(tasks, verdict),
    )
    return Strength(
        fixed_checks=tuple(each.id for each in fixed),
        tests=tuple(
            CountedTests(each.id, each.tests.passed, each.changes or _if_only_run_once(each, work))
            for each in _distinct(gate)
            if each.tests
        ),
        sensitivity=gate.sensitivity,
        judge=Judgement(tuple(each.command for each in ran)) if verdict else None,
        accepted=tuple(Acceptance(each.by, each.kind, tuple(each.paths)) for each in edits),
        unchecked=unchecked,
    )


def _if_only_run_once(check: Check, work: Work) -> TestChanges | None:
    """Return the changes of a check that passed at the start, if no work followed."""
    is_the_start = work == "unchanged" and check.at_start is None
    return TestChanges(kept=check.tests.passed) if is_the_start and check.tests else None


def _distinct(gate: GateReport) -> list[Check]:
    """Return one visible check for each command, with the verify command first."""
    by_command = {each.command: each for each in gate.checks if each.command}
    return sorted(by_command.values(), key=lambda each: each.id != VERIFY)


def _unchecked_goal(
    contract: Contract, gate: GateReport, verdict: Verdict | None, work: Work, may_run: bool
) -> Iterator[str]:
    if verdict is None:
        if contract.goes_beyond_checks and not (contract.measures or contract.tasks):
            yield "whether the goal is met, beyond what the checks test (no judge was asked)"
        elif work == "changed":
            yield "how the checks were made to pass (no judge read the change)"
        if contract.constraints:
            yield f"{count(len(contract.constraints), 'constraint')} of the contract"
        return
    if verdict.not_shown:
        some = ", ".join(verdict.not_shown[:3])
        yield f"changes that did not fit the judge's prompt, as in {some}"
    of_a_round = {each.id for each in contract.criteria if round_facts.is_of_a_round(each)}
    checks = [each for each in gate.checks if each.id not in of_a_round]
    has_checks = checks or contract.measures or any(it.ci_commands for it in contract.tasks)
    if not any(each.exit_code is not None for each in verdict.tried):
        if not has_checks:
            yield "whether the work runs at all (there is no check, and the judge only read)"
        else:
            advice = "" if may_run else "; see --judge-runs"
            yield f"inputs that the checks do not use (the judge only read{advice})"
    elif not has_checks:
        yield "anything but what the judge chose to try (there is no check)"
    elif untried := [each.id for each in contract.prose if not verdict.tried_for(each.id)]:
        yield f"{listed(untried)} by running anything (the judge cited no command)"


def _unchecked_tests(gate: GateReport) -> Iterator[str]:
    checks = _distinct(gate)
    if uncounted := [each.id for each in checks if each.uncounted]:
        yield f"whether {listed(uncounted)} ran any test (they cannot be counted)"
    if skipped := max((each.tests.skipped for each in checks if each.tests), default=0):
        yield count(skipped, "skipped test")
    if gate.known_failures:
        yield count(len(gate.known_failures), "known failure")


def _unchecked_change(contract: Contract, gate: GateReport, work: Work) -> Iterator[str]:
    has_tests = any(each.tests or each.uncounted for each in gate.checks)
    if work == "unknown" and has_tests:
        yield "whether the tests were weakened (see --base)"
    if work != "changed":
        return
    if contract.allow_edit:
        yield f"whether edits to {listed(contract.allow_edit)} weaken a check (--allow-edit)"
    if any(each.kind == "unread-language" for each in gate.findings):
        yield "changed source in a language that strict proof cannot read"
    if any(each.kind == "no-test-expected" for each in gate.findings):
        yield "whether any test depends on the change (it was taken to add no behaviour)"
    seen = gate.sensitivity
    if seen and seen.not_mutated:
        yield f"{count(len(seen.not_mutated), 'changed function')} that got no mutant"
    elif contract.strict and not contract.has_command_for_mutants:
        yield "whether a test would notice a fault in the change (mutants need --verify)"
    elif has_tests and not (seen and seen.mutants):
        why = "no mutant was tried" if contract.strict else "see --strict"
        yield f"whether a test would notice a fault in the change ({why})"


def _unchecked_tasks(tasks: Sequence[Task], verdict: Verdict | None) -> Iterator[str]:
    if skipped := [each.id for each in tasks if each.status == "skipped"]:
        yield f"the tasks that were skipped ({listed(skipped)})"
    closed = (each for each in tasks if each.status == "done" and not each.has_subtasks)
    if not verdict and (unproved := [each.id for each in closed if not each.ci_commands]):
        yield f"the tasks that have no check of their own ({listed(unproved)})"
