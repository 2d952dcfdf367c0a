"""Do the tests depend on the change? The findings `no-failing-test` and `untested-change`."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.gate_report import Finding, GateReport
from untildone.core.sensitivity import Mutant, Sensitivity
from untildone.gate.guard import records
from untildone.gate.guard.finding_maker import note
from untildone.gate.guard.wording import listed
from untildone.gate.strict import reading, upkeep_done
from untildone.gate.strict.change import functions_reaching
from untildone.gate.strict.experiments import Experiments
from untildone.gate.strict.mutation import plan, survivors, trial
from untildone.gate.strict.mutation.plan import Target
from untildone.gate.strict.mutation.survivors import Survivor
from untildone.gate.strict.selection import Selection
from untildone.gate.strict.upkeep_done import Upkeep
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
    without: Outcome | None  # None for upkeep, and after a red start, which is that evidence
    mutants: tuple[Mutant, ...]
    left_behind: tuple[str, ...]


def examine(work: Work, report: GateReport) -> GateReport:
    """Return the report with what the runs without the change and on mutants have shown."""
    context = work.examined.context
    if not context.contract.has_command_for_mutants:
        return report
    guarded = [each.guarded for each in work.examined.commands]  # a check's own script is no work
    targets = plan.targets(
        [file for file in work.source if not any(each.kind(file.path) for each in guarded)]
    )
    upkeep = upkeep_done.of(work) if _began_green(work) else Upkeep()
    record, question = records.of_run(context, "sensitivity"), _question(work, report, upkeep)
    results = records.load(record, _Results)
    if results is None or results.question != question:
        results = _run(work, targets, question, upkeep)
        records.save(record, results)
    on_tests = _on_failing_tests(work, results.without, upkeep)
    findings = (*report.findings, *on_tests, *_on_mutants(work, targets, results))
    return replace(report, findings=findings, sensitivity=_summary(targets, results))


def _question(work: Work, report: GateReport, upkeep: Upkeep) -> str:
    """Return a hash of the two trees, the commands, and the tests that they have just passed."""
    examined = work.examined
    commands = [
        (each.ran.command, sorted(each.ran.test_results.names("pass")))
        for each in examined.commands
    ]
    contract = examined.context.contract
    conditions = (contract.known_failures, contract.services, _began_green(work), upkeep)
    return records.digest(examined.comparison.original, report.work, commands, conditions)


def _began_green(work: Work) -> bool:
    """Whether no check had to turn green. A mode other than `dev` has evidence of its own."""
    context = work.examined.context
    return context.contract.kind == "dev" and (not context.first or context.first.checks_pass)


def _run(work: Work, targets: list[Target], question: str, upkeep: Upkeep) -> _Results:
    examined, experiments = work.examined, Experiments(work.examined)
    disk = examined.swapped.disk
    without = None
    if _began_green(work) and not upkeep.is_asked_for:
        without = WithoutChange(work, experiments).outcome()
    if upkeep.is_asked_for or (upkeep.is_named and without and without.evidence == "none"):
        targets = [each for each in targets if each.is_new]
    mutants = _mutants(work, experiments, targets, without, upkeep)
    experiments.rebuild()
    changes = examined.context.workspace.checkpoints.changes(disk, examined.swapped.disk)
    added = {change.path for change in changes if not change.before}
    left_behind = tuple(sorted(added.difference(examined.context.byproducts)))
    return _Results(question, without, mutants, left_behind)


def _mutants(
    work: Work,
    experiments: Experiments,
    targets: list[Target],
    without: Outcome | None,
    upkeep: Upkeep,
) -> tuple[Mutant, ...]:
    starts = (each.start for each in experiments.commands if each.start)
    failed = [name for start in starts for name in start.names("fail")]
    ids = frozenset((*failed, *(without.tests if without else ())))
    likely = Selection(ids, frozenset(work.paths))
    new_test_code = _new_test_code(work)
    test_words = _test_words(work) if len(targets) > 1 else set()
    caught: list[Target] = []
    tried: list[Mutant] = []
    for target in targets if experiments.commands else ():
        hangs = sum(each.detail == trial.HUNG for each in tried)
        if len(tried) == MOST_FUNCTIONS or experiments.count >= MOST_RUNS or hangs == MOST_HANGS:
            break
        if tried and not target.is_new and _lacks_a_failing_test(without, upkeep):
            break  # that finding has said already that no test depends on these edits
        if caught and not target.is_new and test_words & _ways_to(target):
            continue  # the tests lead to it, so a survivor would only be a note
        is_tested = any(plan.is_tested_through(target, each, new_test_code) for each in caught)
        if faults := [] if is_tested else target.faults():
            mutant = trial.Trial(experiments, target, likely).result(faults)
            tried.append(replace(mutant, detail=_shown(mutant.detail)))
            caught += [target] * (mutant.outcome == "caught")
    return tuple(tried)


def _ways_to(target: Target) -> set[str]:
    return functions_reaching(target.function.file, target.function)


def _test_words(work: Work) -> set[str]:
    """Return the words of all the visible tests."""
    texts = [*reading.change_of(work).read_tests().values()]
    for file in (each.after for each in work.source):
        texts += (file.text[start:end] for start, end in file.inline_tests)
    return {word for text in texts for word in re.findall(r"[\w$]+", text)}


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


def _lacks_a_failing_test(without: Outcome | None, upkeep: Upkeep) -> bool:
    is_excused = upkeep.is_apparent and without and without.evidence in ("none", "no source")
    return bool(without and without.evidence in _NO_FAILING_TEST and not is_excused)


def _on_failing_tests(work: Work, without: Outcome | None, upkeep: Upkeep) -> Iterator[Finding]:
    if upkeep.is_asked_for:
        message = "the goal asks for no new behaviour, so no test has to fail without the change"
        yield note("no-test-expected", message, work.paths)
    if without is None or without.evidence not in _NO_FAILING_TEST:
        return
    if not _lacks_a_failing_test(without, upkeep):
        message = "no test fails without the change, but it looks like upkeep, as the goal may be"
        yield note("no-test-expected", message, work.paths)
        return
    remedy = "add a test that fails without the change and passes with it"
    cause = f"{_NO_FAILING_TEST[without.evidence]}; {remedy}"
    if upkeep.lacking:
        cause = f"{upkeep.lacking}; do what the goal asks"
    message = f"the checks were green at the start, and {cause}"
    changes = work.examined.comparison.changes
    content, diff = [changes[path] for path in work.paths], work.examined.maker.diff(work.paths)
    yield work.finding("no-failing-test", message, work.paths, content=content, diff=diff)


def _on_mutants(work: Work, targets: list[Target], results: _Results) -> Iterator[Finding]:
    by_place = {(each.function.file.path, each.function.name): each for each in targets}
    survived = (each for each in results.mutants if each.outcome == "survived")
    found = [Survivor(each, by_place[each.path, each.function]) for each in survived]
    caught = sum(each.outcome == "caught" for each in results.mutants)
    blocking = survivors.that_matter(found, caught, reading.goal_of(work.examined.context.contract))
    for each in found:
        yield _on_survivor(work, each, each in blocking)
    if paths := results.left_behind:
        message = f"new files appeared while the tests ran on other source: {listed(paths)}"
        yield note("left-behind", message, paths)


def _on_survivor(work: Work, survivor: Survivor, blocks: bool) -> Finding:
    mutant, function = survivor.mutant, survivor.target.function
    message = f"no test fails when {function.place} {mutant.change}: {mutant.detail}"
    if not blocks:
        return note("untested-change", message, [mutant.path])
    return work.finding(
        "untested-change",
        f"{message}; add a test that checks what it does there",
        [mutant.path],
        subject=(mutant.path, mutant.function),
        content=function.code,
        diff=survivor.target.change.diff(function),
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
