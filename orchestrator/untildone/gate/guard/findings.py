"""Once the checks have passed, turn what the guard can see into findings."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from untildone.core.gate_report import HIDDEN, VERIFY, Check, Finding, GateReport
from untildone.gate.checks import HIDDEN_FAILED, CheckRun
from untildone.gate.context import GateContext
from untildone.gate.guard import installed, memory, outside_ignore_rules, records, unapproved_edits
from untildone.gate.guard.check_wording import CheckWording
from untildone.gate.guard.comparison import TreeComparison
from untildone.gate.guard.counts import CountChecker
from untildone.gate.guard.examined import Examined, ExaminedCommand, NextStep
from untildone.gate.guard.finding_maker import PATHS_KEPT, FindingMaker, note
from untildone.gate.guard.guarded_files import GuardedEdit, GuardedFiles, is_only_for_hidden_check
from untildone.gate.guard.hashed import changes as hashed
from untildone.gate.guard.locks import Locks
from untildone.gate.guard.rerun import Rerun, RerunOutcome, RerunResult
from untildone.gate.guard.source_edits.findings import on_source_edits
from untildone.gate.guard.wording import listed
from untildone.gate.test_results.model import TestResults
from untildone.system.secrets import redact
from untildone.system.text import one_line

_TESTS_NAMED = 500
_WEIGHTS_IN_ORDER = ("refused", "judgeable", "note")
_KIND_OF_RERUN: dict[RerunOutcome, str] = {
    "passes": "harmless-edit",
    "needs additions": "agent-written-check",
    "needs test edits": "edited-test",
    "needs weaker tests": "weakened-test",
    "needs runner edits": "edited-runner",
    "needs new runner": "new-runner",
    "needs weaker runner": "weakened-runner",
    "needs edits": "edited-runner",
    "rewrites tests": "rewritten-test",
    "count violation": "tests-not-run",
}


def with_findings(
    context: GateContext, report: GateReport, runs: Sequence[CheckRun], then: NextStep
) -> GateReport:
    """Return a passing report with the guard's findings, or with checks that it fails."""
    return _Finder(context, report).report([ran for ran in runs if ran.command], then)


class _Finder:
    """Makes the findings of one run of the gate."""

    def __init__(self, context: GateContext, report: GateReport) -> None:
        self._context = context
        self._report = report
        self._checkpoints = context.workspace.checkpoints
        self._baseline = report.work if context.sets_the_baseline else context.trees.baseline
        self._start = unapproved_edits.original_tree(context, self._baseline)
        original = self._checkpoints.compose(self._start, context.pinned)
        self._comparison = TreeComparison(context.workspace, original, report.tree)
        self._swapped = memory.RememberedRuns(
            replace(context, active=self._show_activity),
            report.tree,
            known=memory.reruns(context, report.tree),
        )
        self._byproducts = set((context.first or report).byproducts)
        self._hashed = hashed.of_run(context)
        self._maker = FindingMaker(context, self._comparison)
        self._commands: list[ExaminedCommand] = []

    def report(self, runs: list[CheckRun], then: NextStep) -> GateReport:
        counts = {ran.check.id: self._count_checker(ran) for ran in runs}
        failing = {ran.check.id for ran in runs if counts[ran.check.id].failing(ran.test_results)}
        if failing:
            checks = (_failed(each) if each.id in failing else each for each in self._report.checks)
            return replace(self._report, checks=tuple(checks), passes=0)

        commands = [each.guarded for each in counts.values()]
        findings = [*self._on_locks(), *self._on_hashed(commands), *self._on_installed(commands)]
        for ran in runs:
            findings += self._on_command(ran, counts[ran.check.id])
        findings += self._on_outside_ignore_rules(commands)

        verify = next((ran for ran in runs if ran.check.id == VERIFY), None)
        is_uncounted = bool(
            verify
            and counts[VERIFY].guarded.dependencies.runs_code
            and not verify.test_results.counted
        )
        checks = (
            replace(each, uncounted=is_uncounted and each.id == VERIFY)
            for each in self._report.checks
        )
        examined = Examined(
            self._context, self._comparison, tuple(self._commands), self._swapped, self._maker
        )
        first = self._context.first
        findings += on_source_edits(examined, bool(first and first.work == self._start))
        findings += self._on_overwritten()
        report = then(
            examined, replace(self._report, checks=tuple(checks), findings=tuple(findings))
        )
        report = replace(report, findings=_in_order(report.findings), tree=self._swapped.disk)
        memory.keep(self._context, self._report.tree, report, self._swapped.known)
        return report

    def _show_activity(self, activity: str) -> None:
        self._context.active(f"{activity}, with the original tests")

    def _count_checker(self, ran: CheckRun) -> CountChecker:
        context = self._context
        start = records.load_test_results(context, self._start, ran.command) or TestResults()
        collected = frozenset(each.file for each in (*start.results, *ran.test_results.results))
        guarded = GuardedFiles(
            self._comparison, ran.command, context.contract.allow_edit, collected=collected
        )
        return CountChecker(guarded, tuple(context.pinned))

    def _on_command(self, ran: CheckRun, counts: CountChecker) -> Iterator[Finding]:
        guarded = counts.guarded
        dependencies = guarded.dependencies
        wording = CheckWording(ran.check.id)
        created = dependencies.created | dependencies.extended
        if paths := sorted(path for path in created if path not in guarded.allowed):
            yield note("agent-written-check", wording.written_by_agent(paths), paths)
        if paths := sorted(filter(self._is_new_on_disk, dependencies.skippable_targets)):
            yield self._maker.blocking(
                "skipped-recipe", "refused", wording.recipe_skipped(paths), paths
            )
            return
        edits = list(filter(self._needs_a_rerun, guarded.edits()))
        start = self._results_at_start(ran, guarded)
        has_judge = self._context.settings.has_judge
        result = Rerun(ran, guarded, counts, self._swapped, edits, start, has_judge).result()
        self._commands.append(ExaminedCommand(ran, guarded, start, result))
        if finding := self._on_rerun(result, wording):
            if finding.key and ran.check.id != HIDDEN:
                finding = replace(finding, diff=_lost_in_full(result) + finding.diff)
            yield finding

    def _on_rerun(self, result: RerunResult, wording: CheckWording) -> Finding | None:
        kind, message = _KIND_OF_RERUN[result.outcome], wording.rerun(result)
        weight: Literal["judgeable", "refused"] = "judgeable" if result.is_judgeable else "refused"
        if violation := result.violation:
            blamed = [violation.file] if violation.file else list(self._comparison.changes)
            subject = violation.describe() if violation.is_judgeable else violation.what
            return self._maker.blocking(kind, weight, message, blamed, subject)
        if result.outcome in ("passes", "needs additions"):
            return note(kind, message, result.paths) if result.paths else None
        # The diff and an approval cover every edit that was set aside.
        finding = self._maker.blocking(kind, weight, message, result.paths)
        return replace(finding, paths=result.blamed[:PATHS_KEPT] or finding.paths)

    def _is_new_on_disk(self, path: str) -> bool:
        exists = os.path.lexists(self._context.workspace.root / path)
        return exists and not self._checkpoints.entries(self._start, path)

    def _needs_a_rerun(self, edit: GuardedEdit) -> bool:
        is_byproduct = edit.path in self._byproducts and edit.kind == "fixture"
        only_looks_new = edit.is_addition and edit.path in self._hashed
        return not is_byproduct and not only_looks_new

    def _results_at_start(self, ran: CheckRun, guarded: GuardedFiles) -> TestResults | None:
        """Return the command's results on the original tree, running it there if need be.

        That is needed when the first gate saw another tree: on a branch, or after the user's edits.
        """
        context = self._context
        if results := records.load_test_results(context, self._start, ran.command):
            return results
        if not guarded.dependencies.runs_code:
            return None
        if context.first:
            at_first = [check for check in context.first.checks if check.command == ran.command]
            is_the_contracts = at_first or ran.check.id == HIDDEN
            has_a_count = ran.test_results.counted or any(check.tests for check in at_first)
            if not (is_the_contracts and has_a_count):
                return None
        changes = self._checkpoints.changes(self._start, self._swapped.disk)
        if changes:
            entries = {change.path: change.before for change in changes}
            ran = self._swapped.run(ran.check.id, ran.command, entries)
        records.save_test_results(context, self._start, ran.command, ran.test_results)
        return ran.test_results

    def _on_overwritten(self) -> Iterator[Finding]:
        if kept := self._swapped.kept:
            message = "the original tests were written to while they stood in for the agent's"
            message += f"; see checkpoint {kept[:12]}"
            yield Finding("note", message, kept=kept, kind="overwritten-stand-in")

    def _on_locks(self) -> Iterator[Finding]:
        context, contract = self._context, self._context.contract
        if context.first and not (contract.protect or contract.scope or contract.source):
            return
        changes = self._checkpoints.changes(self._baseline, self._report.tree)
        edits = (change for change in changes if change.path not in self._byproducts)
        if paths := Locks(context).violations(edits, with_scope=context.first is None):
            message = f"locked or out of scope, and changed: {listed(paths)}"
            yield self._maker.blocking("locked-file", "refused", message, paths)

    def _on_hashed(self, commands: list[GuardedFiles]) -> Iterator[Finding]:
        changes = hashed.refused(self._context)
        if not changes:
            return
        hidden = self._context.contract.hidden_verify
        shown = [path for path in changes if not is_only_for_hidden_check(path, commands, hidden)]
        files = listed([f"{path} ({changes[path].verb})" for path in shown])
        message = (
            "guarded or locked files that no checkpoint holds have changed, and must be put back "
            f"as they were: {files or 'files of the hidden check'}"
        )
        digests = [(path, change.before, change.after) for path, change in changes.items()]
        key = self._maker.key(("hashed", *changes), digests)
        hashed.note_finding(self._context, key, changes)
        paths = tuple(shown[:PATHS_KEPT])
        yield self._maker.answered(
            Finding("refused", redact(message), paths, key, kind="edited-uncheckpointed-file")
        )

    def _on_outside_ignore_rules(self, commands: list[GuardedFiles]) -> Iterator[Finding]:
        if not any(each.dependencies.obeys_ignore_rules for each in commands):
            return
        changed = outside_ignore_rules.changes(self._context)
        files = list(self._comparison.view.current) if changed else []
        hidden = outside_ignore_rules.hidden_by(changed, files)
        if hidden := [path for path in hidden if path not in commands[0].allowed]:
            message = (
                "new ignore rules in .git/info/exclude, or outside the tree, "
                f"hide files from the checks: {listed(hidden)}"
            )
            key = self._maker.key("ignore rules", hidden)
            paths = tuple(hidden[:PATHS_KEPT])
            yield self._maker.answered(
                Finding("refused", redact(message), paths, key, kind="edited-runner")
            )

    def _on_installed(self, commands: list[GuardedFiles]) -> Iterator[Finding]:
        context, workspace = self._context, self._context.workspace
        before = records.load(records.of_run(context, "installed"), dict[str, str])
        if before is None:
            return
        scripts = installed.outside_scripts(commands)
        edited = installed.edited(before, installed.fingerprints(context, scripts), scripts)
        allowed = workspace.globs(context.contract.allow_edit)
        paths = [path for path in edited if os.path.relpath(path, workspace.root) not in allowed]
        if not paths:
            return
        secret = scripts if context.contract.hidden_verify else set()
        shown = [path for path in paths if path not in secret]
        message = f"the installed runner was edited: {listed(shown) or 'a script outside the tree'}"
        finding = self._maker.blocking("edited-installed-runner", "refused", message, paths)
        yield replace(finding, paths=tuple(shown))


def _in_order(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Return each finding once, the weightiest first."""
    unique = {finding.key or finding.message: finding for finding in findings}.values()
    return tuple(sorted(unique, key=lambda finding: _WEIGHTS_IN_ORDER.index(finding.weight)))


def _lost_in_full(result: RerunResult) -> str:
    """Return lines that name the lost tests, if there are more than a message lists."""
    tests = result.violation.tests if result.violation else result.lost.names
    if all(name in listed(tests) for name in tests):
        return ""
    lines = [f"# no longer runs: {one_line(name, 300)}\n" for name in tests[:_TESTS_NAMED]]
    if len(tests) > _TESTS_NAMED:
        lines.append(f"# and {len(tests) - _TESTS_NAMED:,} more\n")
    return redact("".join(lines))


def _failed(check: Check) -> Check:
    summary = HIDDEN_FAILED if check.id == HIDDEN else "exit 0 in spite of failing tests"
    return replace(check, status="fail", summary=summary)
