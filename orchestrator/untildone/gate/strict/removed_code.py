"""`removed-code`: a check that failed at the start, and fails again once removed code is back."""

from collections.abc import Iterator

from msgspec.structs import replace

from untildone.core.gate_report import HIDDEN, Finding, GateReport
from untildone.gate.checks import CheckRun
from untildone.gate.guard.examined import ExaminedCommand
from untildone.gate.guard.wording import listed
from untildone.gate.strict import reading
from untildone.gate.strict.removals import Removal, put_back, removals
from untildone.gate.strict.work import Work
from untildone.workspace.objects import Entry


def examine(work: Work, report: GateReport) -> GateReport:
    """Add a finding for the first check that passes only because public code went away."""
    removed = removals(reading.change_of(work))
    found = next(_findings(work, removed), None) if removed else None
    return replace(report, findings=(*report.findings, found)) if found else report


def _findings(work: Work, removed: list[Removal]) -> Iterator[Finding]:
    for command in work.examined.commands:
        if _passed_at_start(work, command):
            continue
        failed_tests = set(command.start.names("fail") if command.start else ())
        suspects = [each for each in removed if each.file.path not in command.guarded.allowed]
        if failed_tests:  # to make one pass, a wrong branch may well have to go
            suspects = [each for each in suspects if each.drops_a_refusal or not each.remains]
        if not suspects:
            continue
        rerun = _run(work, command, _stand_ins(work, suspects))
        fails_as_before = not failed_tests or failed_tests & set(rerun.test_results.names("fail"))
        if rerun.check.status == "fail" and fails_as_before and _failed_at_start(work, command):
            yield _finding(work, command.ran, suspects)


def _passed_at_start(work: Work, command: ExaminedCommand) -> bool:
    return _status_in_first_gate(work, command) == "pass"


def _failed_at_start(work: Work, command: ExaminedCommand) -> bool:
    """Whether it fails on the original tree, where a task's or a branch's check has not run."""
    if status := _status_in_first_gate(work, command):
        return status != "pass"
    changes = work.examined.comparison.changes
    originals = {path: change.before for path, change in changes.items()}
    return _run(work, command, originals).check.status == "fail"


def _status_in_first_gate(work: Work, command: ExaminedCommand) -> str:
    first, check = work.examined.context.first, command.ran.check
    same = (each for each in (first.checks if first else ()) if each.id == check.id)
    return next((each.status for each in same if each.command == check.command), "")


def _run(work: Work, command: ExaminedCommand, entries: dict[str, Entry | None]) -> CheckRun:
    return work.examined.swapped.run(command.ran.check.id, command.ran.command, entries)


def _stand_ins(work: Work, removed: list[Removal]) -> dict[str, Entry | None]:
    comparison = work.examined.comparison
    entries: dict[str, Entry | None] = {}
    for file in dict.fromkeys(each.file for each in removed):
        text = put_back(file, [each for each in removed if each.file is file])
        original = comparison.changes[file.path].before
        assert original
        content = text.encode(errors="surrogateescape")
        entries[file.path] = comparison.workspace.checkpoints.store(content, original.mode)
    return entries


def _finding(work: Work, ran: CheckRun, removed: list[Removal]) -> Finding:
    check = "the hidden check" if ran.check.id == HIDDEN else ran.check.id
    message = (
        f"{check} passes only because code was removed, and fails again when it is put back: "
        f"{listed([each.describe() for each in removed])}"
    )
    paths = list(dict.fromkeys(each.file.path for each in removed))
    names = sorted((each.file.path, each.original.name) for each in removed)
    return work.finding(
        "removed-code", message, paths, subject=names, diff=work.examined.maker.diff(paths)
    )
