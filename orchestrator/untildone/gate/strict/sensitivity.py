"""Do the tests depend on the change? The findings `no-failing-test` and `untested-change`."""

from collections.abc import Iterator

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.gate_report import Finding, GateReport
from untildone.core.sensitivity import Mutant, Sensitivity
from untildone.gate.guard import records
from untildone.gate.guard.finding_maker import note
from untildone.gate.guard.wording import listed
from untildone.gate.strict.experiments import Experiments
from untildone.gate.strict.mutation import plan, trial
from untildone.gate.strict.mutation.plan import Target
from untildone.gate.strict.selection import Selection
from untildone.gate.strict.without_change import Evidence, Outcome, WithoutChange
from untildone.gate.strict.work import Work
from untildone.system.secrets import redact
from untildone.system.text import one_line

# No further function is begun after so many functions, runs or hangs.
MOST_FUNCTIONS, MOST_RUNS, MOST_HANGS = 5, 10, 2
_NAMES_KEPT = 50
_NO_FAILING_TEST: dict[Evidence, str] = {
    "no source": "no source has changed",
    "no tests": "no check runs a test",
    "none": "every test also passes without the change to the source",
    "only imports": "the changed tests only import the new code, and assert nothing",
}


class _Results(Record, frozen=True):
    """What the runs showed. It is kept for as long as the question stays the same."""

    question: str
    without: Outcome | None  # None after a red start, whose failures are that evidence
    mutants: tuple[Mutant, ...]
    left_behind: tuple[str, ...]


def examine(work: Work, report: GateReport) -> GateReport:
    """Return the report with what the runs without the change and on mutants have shown."""
    context = work.examined.context
    if context.contract.kind != "dev" and not context.contract.verify_command:
        return report  # one task's commands need not test another task's work
    guarded = [each.guarded for each in work.examined.commands]  # a check's own script is no work
    targets = plan.targets(
        [file for file in work.source if not any(each.kind(file.path) for each in guarded)]
    )
    record, question = records.of_run(context, "sensitivity"), _question(work, report)
    results = records.load(record, _Results)
    if results is None or results.question != question:
        results = _run(work, targets, question)
        records.save(record, results)
    findings = (*report.findings, *_findings(work, targets, results))
    return replace(report, findings=findings, sensitivity=_summary(targets, results))


def _question(work: Work, report: GateReport) -> str:
    """Return a hash of the two trees, the commands, and the tests that they have just passed."""
    examined = work.examined
    commands = [
        (each.ran.command, sorted(each.ran.test_results.names("pass")))
        for each in examined.commands
    ]
    contract = examined.context.contract
    conditions = (contract.known_failures, contract.services, _began_green(work))
    return records.digest(examined.comparison.original, report.work, commands, conditions)


def _began_green(work: Work) -> bool:
    """Whether no check had to turn green. A mode other than `dev` has evidence of its own."""
    context = work.examined.context
    return context.contract.kind == "dev" and (not context.first or context.first.checks_pass)


def _run(work: Work, targets: list[Target], question: str) -> _Results:
    examined, experiments = work.examined, Experiments(work.examined)
    disk = examined.swapped.disk
    without = WithoutChange(work, experiments).outcome() if _began_green(work) else None
    mutants = _mutants(work, experiments, targets, without)
    experiments.rebuild()
    changes = examined.context.workspace.checkpoints.changes(disk, examined.swapped.disk)
    added = {change.path for change in changes if not change.before}
    left_behind = tuple(sorted(added.difference(examined.context.byproducts)))
    return _Results(question, without, mutants, left_behind)


def _mutants(
    work: Work, experiments: Experiments, targets: list[Target], without: Outcome | None
) -> tuple[Mutant, ...]:
    starts = (each.start for each in experiments.commands if each.start)
    failed = [name for start in starts for name in start.names("fail")]
    ids = frozenset((*failed, *(without.tests if without else ())))
    likely = Selection(ids, frozenset(work.paths))
    new_test_code = _new_test_code(work)
    caught: list[Target] = []
    tried: list[Mutant] = []
    for target in targets if experiments.commands else ():
        hangs = sum(each.detail == trial.HUNG for each in tried)
        if len(tried) == MOST_FUNCTIONS or experiments.count >= MOST_RUNS or hangs == MOST_HANGS:
            break
        if tried and not target.is_new and without and without.evidence in _NO_FAILING_TEST:
            break  # that finding has said already that no test depends on these edits
        is_tested = any(plan.is_tested_through(target, each, new_test_code) for each in caught)
        if faults := [] if is_tested else target.faults():
            mutant = trial.Trial(experiments, target, likely).result(faults)
            tried.append(replace(mutant, detail=_shown(mutant.detail)))
            caught += [target] * (mutant.outcome == "caught")
    return tuple(tried)


def _new_test_code(work: Work) -> str:
    """Return the new and altered lines of the tests."""
    lines = []
    for change in work.files:
        file = change.after
        inline = "\n".join(file.text[start:end] for start, end in file.inline_tests)
        old = set(change.before.text.splitlines())
        lines += [
            each for each in (file.text if file.is_test else inline).splitlines() if each not in old
        ]
    return "\n".join(lines)


def _findings(work: Work, targets: list[Target], results: _Results) -> Iterator[Finding]:
    if results.without and (cause := _NO_FAILING_TEST.get(results.without.evidence)):
        message = (
            f"the checks were green at the start, and {cause}; add a test that fails without the "
            "change and passes with it"
        )
        changes = work.examined.comparison.changes
        content, diff = [changes[path] for path in work.paths], work.examined.maker.diff(work.paths)
        yield work.finding("no-failing-test", message, work.paths, content=content, diff=diff)
    by_place = {(each.function.file.path, each.function.name): each for each in targets}
    for mutant in results.mutants:
        if mutant.outcome == "survived":
            yield _on_survivor(work, by_place[mutant.path, mutant.function], mutant)
    if paths := results.left_behind:
        message = f"new files appeared while the tests ran on other source: {listed(paths)}"
        yield note("left-behind", message, paths)


def _on_survivor(work: Work, target: Target, mutant: Mutant) -> Finding:
    function = target.function
    message = f"no test fails when {function.place} {mutant.change}: {mutant.detail}"
    return work.finding(
        "untested-change",
        f"{message}; add a test that checks what it does there",
        [mutant.path],
        subject=(mutant.path, mutant.function),
        content=function.code,
        diff=target.change.diff(function),
    )


def _summary(targets: list[Target], results: _Results) -> Sensitivity:
    tried = {(mutant.path, mutant.function) for mutant in results.mutants}
    functions = (target.function for target in targets)
    others = [each.place for each in functions if (each.file.path, each.name) not in tried]
    without = results.without or Outcome("none")
    return Sensitivity(
        failing_without=tuple(map(_shown, without.tests[:_NAMES_KEPT])),
        failing_without_count=len(without.tests),
        is_weak=without.evidence == "weak",
        mutants=results.mutants,
        not_mutated=tuple(others),
    )


def _shown(name: str) -> str:
    return redact(one_line(name, 300))
