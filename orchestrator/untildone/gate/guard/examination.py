"""After the checks have passed: the guard's findings on each command."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from untildone.core.gate_report import HIDDEN, VERIFY, Check, Finding, GateReport
from untildone.core.phrases import count, format_tests
from untildone.gate.checks import HIDDEN_FAILED, CheckRun
from untildone.gate.context import GateContext
from untildone.gate.guard import installed, ledger, memory
from untildone.gate.guard.locks import Locks
from untildone.gate.guard.original import Original
from untildone.gate.guard.proof import Edit, GuardedFiles
from untildone.gate.guard.tally import Tally
from untildone.gate.guard.trial import Decision, Trial
from untildone.gate.guard.wording import listed
from untildone.gate.swapped_run import SwappedRun
from untildone.gate.test_results.model import TestResults
from untildone.system.capture import excerpt
from untildone.system.paths import private_dir
from untildone.system.secrets import redact

DIFF_BYTES = 12_000
_PATHS_KEPT = 200


class Examination:
    def __init__(self, context: GateContext, report: GateReport) -> None:
        self._context, self._report = context, report
        self._checkpoints = context.workspace.checkpoints
        self._baseline = report.work if context.sets_the_baseline else context.trees.baseline
        self._start = ledger.original_tree(context, self._baseline)
        self._original = Original(
            context.workspace, self._checkpoints.compose(self._start, context.pinned), report.tree
        )
        self._stage = SwappedRun(replace(context, active=self._announce), report.tree)
        self._written = set(context.first.byproducts if context.first else report.byproducts)

    def conclude(self, runs: Sequence[CheckRun]) -> GateReport:
        tallies = [(ran, self._tally(ran)) for ran in runs if ran.command]
        if failing := {
            ran.check.id: number for ran, each in tallies if (number := each.failing(ran.census))
        }:
            checks = tuple(
                _failed(check, failing.get(check.id, 0)) for check in self._report.checks
            )
            return replace(self._report, checks=checks, passes=0)
        findings = [*self._locks(), *self._installation([each.proof for _, each in tallies])]
        for ran, each in tallies:
            findings += self._command(ran, each)
        if self._stage.kept:
            message = (
                "files of the original proof were written to while they stood in for the agent's"
            )
            findings.append(
                Finding(
                    "note",
                    f"{message}; see checkpoint {self._stage.kept[:12]}",
                    kept=self._stage.kept,
                )
            )
        unique = {finding.key or finding.message: finding for finding in findings}.values()
        ordered = sorted(
            unique, key=lambda finding: ("refused", "judgeable", "note").index(finding.weight)
        )
        uncounted = {
            ran.check.id
            for ran, each in tallies
            if each.proof.reach.runs_code and not ran.census.counted
        }
        checks = tuple(
            replace(check, uncounted=check.id in uncounted & {VERIFY})
            for check in self._report.checks
        )
        return replace(self._report, checks=checks, findings=tuple(ordered), tree=self._stage.disk)

    def _announce(self, activity: str) -> None:
        self._context.active(f"{activity}, on the original proof")

    def _tally(self, ran: CheckRun) -> Tally:
        proof = GuardedFiles(self._original, ran.command, self._context.contract.allow_edit)
        start = memory.load_census(self._context, self._start, ran.command) or TestResults()
        proof.collected = {result.file for result in (*start.results, *ran.census.results)}
        return Tally(proof, tuple(self._context.pinned))

    def _command(self, ran: CheckRun, counts: Tally) -> Iterator[Finding]:
        proof, name = counts.proof, "the hidden check" if ran.check.id == HIDDEN else ran.check.id
        shown = listed if ran.check.id != HIDDEN else lambda paths: count(len(paths), "file")
        if created := sorted(
            path for path in proof.reach.created | proof.reach.extended if path not in proof.allowed
        ):
            yield self._note(
                f"{name} rests on proof that the agent wrote: {shown(created)}", created
            )
        silencers = (
            path
            for path in proof.reach.silencers
            if os.path.lexists(self._context.workspace.root / path)
        )
        if added := sorted(
            path for path in silencers if not self._checkpoints.entries(self._start, path)
        ):
            yield self._disputed(
                "refused",
                f"make skips the recipe of {name} because {shown(added)} now exists",
                added,
            )
            return
        edits = [edit for edit in proof.edits() if not self._is_written_by_checks(edit)]
        decision = Trial(ran, proof, counts, self._stage, edits, self._census_at_start(ran)).hold()
        if finding := self._finding(
            decision, name, shown(decision.paths), is_hidden=ran.check.id == HIDDEN
        ):
            yield finding

    def _finding(
        self, decision: Decision, name: str, files: str, is_hidden: bool
    ) -> Finding | None:
        only = f"{name} passes only with the changes to {files}"
        failure = (
            "" if is_hidden or not decision.on_original else _failure(decision.on_original.check)
        )
        match decision.ruling:
            case "holds" if decision.paths:
                but = (
                    f", though the changed proof {decision.detail}"
                    if decision.detail and not is_hidden
                    else ""
                )
                return self._note(
                    f"the proof changed ({files}); {name} also passes on the original{but}",
                    decision.paths,
                )
            case "created":
                return self._note(
                    f"{name} rests on proof that the agent wrote: {files}", decision.paths
                )
            case "tests":
                return self._disputed("judgeable", only + failure, decision.paths)
            case "weakened":
                detail = "does less than the original" if is_hidden else decision.detail
                return self._disputed(
                    "refused", f"{only}, and the changed proof {detail}{failure}", decision.paths
                )
            case "runner":
                return self._disputed(
                    "refused", f"{only}, which change how it is run{failure}", decision.paths
                )
            case "rewritten":
                return self._disputed(
                    "refused", f"running {name} rewrites its own proof: {files}", decision.paths
                )
            case "shortfall" if shortfall := decision.shortfall:
                what = "its tests did not all run" if is_hidden else shortfall.describe()
                blamed = [shortfall.culprit] if shortfall.culprit else list(self._original.changes)
                return self._disputed(
                    "refused", f"{name} exits 0, but {what}", blamed, subject=shortfall.what
                )
        return None

    def _is_written_by_checks(self, edit: Edit) -> bool:
        return edit.path in self._written and edit.kind == "fixture"

    def _census_at_start(self, ran: CheckRun) -> TestResults | None:
        """Counted again if the first gate saw another tree: on a branch, or after the user's edits."""
        context = self._context
        if census := memory.load_census(context, self._start, ran.command):
            return census
        at_first = (
            [check for check in context.first.checks if check.command == ran.command]
            if context.first
            else []
        )
        is_the_contracts = context.first is None or at_first or ran.check.id == HIDDEN
        may_count = (
            ran.census.counted or any(check.tests for check in at_first) or context.first is None
        )
        if not (is_the_contracts and may_count and self._tally(ran).proof.reach.runs_code):
            return None
        back = {
            change.path: change.before
            for change in self._checkpoints.changes(self._start, self._stage.disk)
        }
        census = self._stage.run(ran.check.id, ran.command, back).census if back else ran.census
        memory.save_census(context, self._start, ran.command, census)
        return census

    def _locks(self) -> Iterator[Finding]:
        context = self._context
        if (
            context.contract.protect
            or context.contract.scope
            or context.contract.source
            or context.first is None
        ):
            changes = self._checkpoints.changes(self._baseline, self._report.tree)
            ours = (change for change in changes if change.path not in self._written)
            if paths := Locks(context).breaches(ours, with_scope=context.first is None):
                yield self._disputed(
                    "refused", f"locked or out of scope, and changed: {listed(paths)}", paths
                )

    def _installation(self, proofs: list[GuardedFiles]) -> Iterator[Finding]:
        if (
            before := memory.load(memory.of_run(self._context, "installed"), dict[str, str])
        ) is not None:
            scripts = outside_scripts(proofs)
            edited = installed.edited(
                before, installed.fingerprints(self._context, scripts), scripts
            )
            root, allowed = (
                self._context.workspace.root,
                self._context.workspace.globs(self._context.contract.allow_edit),
            )
            if paths := [path for path in edited if os.path.relpath(path, root) not in allowed]:
                shown = [
                    path
                    for path in paths
                    if path not in scripts or not self._context.contract.hidden_verify
                ]
                message = f"the installed runner was edited: {listed(shown) or 'a script outside the tree'}"
                yield replace(self._disputed("refused", message, paths), paths=tuple(shown))

    def _note(self, message: str, paths: Sequence[str]) -> Finding:
        return Finding("note", message, tuple(paths[:_PATHS_KEPT]))

    def _disputed(
        self,
        weight: Literal["judgeable", "refused"],
        message: str,
        paths: Sequence[str],
        subject: str = "",
    ) -> Finding:
        """The same files make the same finding, but an approval covers only the content that the user was shown."""
        context, changes = self._context, self._original.changes
        key = f"proof-{memory.digest(subject or sorted(paths))}"
        content = memory.digest([changes.get(path) for path in paths if not subject])
        shown = memory.of_run(context, key)
        if key not in context.approved:
            memory.save(shown, content)
        elif memory.load(shown, str) not in (content, None):
            key = f"{key}-{content}"
        finding = Finding(
            weight, redact(message), tuple(paths[:_PATHS_KEPT]), key, self._diff(paths)
        )
        if key in context.approved:
            return replace(
                finding, weight="note", message=f"approved by the user: {finding.message}"
            )
        ledger.note_dispute(context, key, self._original, paths)
        if key in context.denied:
            return replace(
                finding, weight="refused", message=f"denied by the user: {finding.message}"
            )
        return finding

    def _diff(self, paths: Sequence[str]) -> str:
        if not (
            changed := [path for path in paths[:_PATHS_KEPT] if path in self._original.changes]
        ):
            return ""
        file = private_dir(self._context.logs) / "proof.diff"
        self._checkpoints.write_diff(self._original.tree, self._report.tree, file, "--", *changed)
        return redact(excerpt(file, DIFF_BYTES))


def outside_scripts(proofs: list[GuardedFiles]) -> set[str]:
    return {path for proof in proofs for path in proof.reach.scripts if os.path.isabs(path)}


def _failed(check: Check, failing: int) -> Check:
    if not failing:
        return check
    summary = HIDDEN_FAILED if check.id == HIDDEN else "exit 0 in spite of failing tests"
    return replace(check, status="fail", summary=summary)


def _failure(check: Check) -> str:
    seen = format_tests(check.tests) if check.tests else check.summary
    names = f": {listed(check.tests.failing)}" if check.tests and check.tests.failing else ""
    return f". On the original proof: {seen}{names}"
