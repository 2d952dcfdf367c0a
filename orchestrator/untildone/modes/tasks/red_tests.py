"""Checks that a new test fails, and later that the same test passes."""

import difflib
import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from untildone.contract.model import Contract, Task
from untildone.core.criteria import evidence_of
from untildone.core.events import TreesMoved
from untildone.core.policies.tasks.board import Pin, RedSeen
from untildone.core.policies.tasks.policy import board_of
from untildone.gate import guard
from untildone.gate.checks import CheckRun
from untildone.gate.guard.partly_guarded import put_back_rust_tests
from untildone.gate.swapped_run import SwappedRun
from untildone.modes.mode import ModeContext
from untildone.modes.tasks.checks import TaskCheck, runnable
from untildone.system.progress_output import clip_output
from untildone.system.secrets import redact
from untildone.system.text import stable
from untildone.workspace import tracker
from untildone.workspace.objects import Change, Entry

_OUTPUT_CHARACTERS = 4000
_NAMES_KEPT = 200
_IMPORT = re.compile(r"\s*(?:(?:import|from|use|using|require|#include)\b|.*\brequire\(|$)")
_SYNTAX_ERROR = re.compile(
    r"""^[E\#]?\s*(?:Syntax|Indentation|Tab)Error\b(?!.*\bexport)   # not Node's missing export
      | :\ [Ss]yntax\ error
      | invalid\ JS\ syntax | Transform\ failed\ with | Parse\ failure      # Vite
      | \.go:\d+:\d+:\ expected\ .*,\ found
      | ^error:\ (?:expected\ .*,\ found|.*\ delimiter)                     # rustc
    """,
    re.MULTILINE | re.VERBOSE,
)


def red_commands(contract: Contract, task: Task) -> tuple[str, ...]:
    """Return the commands that could show a red task's test fail: its own, or the contract's."""
    if task.ci_commands:
        return task.ci_commands
    if contract.verify_command:
        return (contract.verify_command,)
    return tuple(each.check for each in contract.criteria if each.check)


def see_red(session: ModeContext, task: Task, changes: list[Change]) -> TaskCheck:
    """Look among a task's own `changes` for a new test that fails, and pin its file."""
    context = session.context()
    tests = [change for change in changes if guard.is_test(context, change.path)]
    others = [change for change in changes if change not in tests]
    allowed = session.workspace.globs(context.contract.allow_edit)
    guarded = (change for change in tests if change.path not in allowed)
    altered = [change.path for change in guarded if _loses_lines(session, change)]
    if altered:
        paths = ", ".join(altered[:5])
        return TaskCheck(
            failure=f"lines of {paths} were changed; put them back, and only add tests"
        )
    if not changes:
        return TaskCheck(failure="no test was added")
    rust_tests = [change for change in others if _gains_rust_tests(session, change)]
    pins = _pins(session, tests + rust_tests)
    checked = TaskCheck(failure="there is no command that could show a test fail")
    for command in red_commands(context.contract, task):
        seen = RedSeen(task.id, command, command in task.agent_commands, (), pins)
        checked = _try(session, seen, tests, others)
        if not checked.failure or checked.cannot_run:
            break
    return checked


def still_red(session: ModeContext, seen: RedSeen) -> str | None:
    """Return why the tests of a red task do not pass yet, or None if they do."""
    pins = {
        path: _as_written(session, path, pin)
        for path, pin in seen.pins.items()
        if path in board_of(session.state).pins
    }
    ran = _run(session, seen, pins)
    if _passes(seen, ran):
        return None
    return _with_output(f"the tests of {seen.task}, as it wrote them, do not pass", ran)


def _try(
    session: ModeContext, seen: RedSeen, tests: list[Change], others: list[Change]
) -> TaskCheck:
    """Run one command with and without the changes, and record a new failing test.

    If no test file changed, the tests may be beside the code, as in Rust. They then need names.
    """
    now = _run(session, seen, {})
    if now.check.status == "error":
        return TaskCheck((now.check,), evidence_of(now.check))
    without = _run(session, seen, _undone(tests or others)) if _fails(now) else now
    old = set(_failing(without)) if tests else _named(without)
    new = [name for name in _failing(now) if name not in old]
    if not (new or (tests and _fails_in_a_new_way(now, without))):
        why = "no test that is new fails" if tests else "no test was added"
    elif _has_syntax_error(now, new):
        why = "a syntax error is not a failing test"
    elif tests and others and not _still_fails(_run(session, seen, _undone(others)), new):
        why = "the new test passes on the code as it was, so only the other changes make it fail"
    else:
        session.record(replace(seen, tests=tuple(map(redact, new[:_NAMES_KEPT]))))
        what = redact(", ".join(new[:3])) or "a new test"
        return TaskCheck(evidence=f"{what} was seen to fail: {evidence_of(now.check)}")
    return TaskCheck(failure=_with_output(why, now))


def _run(session: ModeContext, seen: RedSeen, entries: Mapping[str, Entry | None]) -> CheckRun:
    """Run the red task's command with `entries` swapped into the tree."""
    context = session.context()
    stage = SwappedRun(context, context.trees.disk)
    checkpoints = session.workspace.checkpoints
    command = runnable(context, seen.command, seen.by_agent)
    is_this_tree = checkpoints.compose(stage.disk, entries) == stage.disk
    ran = context.shared_runs.get(context.trees.work, command) if is_this_tree else None
    ran = ran or stage.run(f"{seen.task}.red", command, entries)
    if written := checkpoints.changes(context.trees.disk, stage.disk):
        made = tuple(change.path for change in written if change.before is None)
        session.record(TreesMoved(tracker.with_byproducts(context.trees, stage.disk), made))
    return CheckRun(replace(ran.check, command=seen.command), seen.command, ran.test_results)


def _passes(seen: RedSeen, ran: CheckRun) -> bool:
    """Whether the red tests pass. Others may still fail, if the runner tells them apart."""
    outcomes = {redact(result.name): result.outcome for result in ran.test_results.results}
    if known := [outcomes[name] for name in seen.tests if name in outcomes]:
        return set(known) == {"pass"}
    # If its file could not be loaded back then, the tests had no names yet.
    own = {result.outcome for result in ran.test_results.results if result.file in seen.pins}
    if own:
        return "pass" in own and "fail" not in own
    return bool(seen.pins) and not _fails(ran) and not ran.test_results.unfinished


def _fails(ran: CheckRun) -> bool:
    return ran.check.status != "pass" or bool(_failing(ran))


def _failing(ran: CheckRun) -> list[str]:
    return [*ran.test_results.names("fail"), *ran.test_results.unnamed.failing]


def _named(ran: CheckRun) -> set[str]:
    return {
        *(result.name for result in ran.test_results.results),
        *ran.test_results.unnamed.failing,
    }


def _fails_in_a_new_way(now: CheckRun, without: CheckRun) -> bool:
    """Whether the changes add a failure, for a runner that names no tests."""
    if not _fails(now) or now.test_results.results or now.check.timed_out:
        return False
    if now.test_results.counted:
        return now.test_results.unnamed.failed > without.test_results.unnamed.failed
    return not _fails(without) or stable(now.check.output) != stable(without.check.output)


def _still_fails(alone: CheckRun, new: list[str]) -> bool:
    return _fails(alone) and not (new and set(new) <= set(alone.test_results.names("pass")))


def _has_syntax_error(ran: CheckRun, new: list[str]) -> bool:
    """Whether the failure is a syntax error, and not a test that ran and mentions one."""
    did_run = any(
        result.name in new and not result.whole_file for result in ran.test_results.results
    )
    return not did_run and bool(_SYNTAX_ERROR.search(ran.check.output))


def _loses_lines(session: ModeContext, change: Change) -> bool:
    """Whether the change removes or alters a line other than an import."""
    if not (change.before and change.after):
        return change.before is not None
    before, after = (_text(session, entry).splitlines() for entry in (change.before, change.after))
    steps = difflib.SequenceMatcher(None, before, after, autojunk=len(before) > 2000).get_opcodes()
    lost = (
        line for verb, start, end, _, _ in steps if verb != "equal" for line in before[start:end]
    )
    # A line that only gained a comma, as the last of a table does, is still there.
    kept = {line.strip().rstrip(",") for line in after}
    return any(not _IMPORT.match(line) and line.strip().rstrip(",") not in kept for line in lost)


def _gains_rust_tests(session: ModeContext, change: Change) -> bool:
    if not change.path.endswith(".rs"):
        return False
    before, after = _text(session, change.before), _text(session, change.after)
    return after.count("#[test]") > before.count("#[test]")


def _as_written(session: ModeContext, path: str, pin: Pin) -> Entry:
    """Return a pinned file as the red task wrote it. Of Rust source, only the tests go back."""
    entry, checkpoints = Entry(pin.mode, pin.blob), session.workspace.checkpoints
    if guard.is_test(session.context(), path):
        return entry
    now = _text(session, checkpoints.entries(session.state.trees.disk, path).get(path))
    merged = put_back_rust_tests(_text(session, entry), now)
    return checkpoints.store(merged.encode(errors="surrogateescape"), pin.mode)


def _text(session: ModeContext, entry: Entry | None) -> str:
    content = session.workspace.checkpoints.read(entry) if entry else b""
    return content.decode(errors="surrogateescape")


def _pins(session: ModeContext, tests: list[Change]) -> dict[str, Pin]:
    """Return each test file as written, with the user's version that it replaces."""
    if not tests:
        return {}
    paths = (change.path for change in tests)
    users = session.workspace.checkpoints.entries(session.state.trees.baseline, *paths)
    pins = {}
    for change in tests:
        if change.after:
            displaced = users[change.path].blob if change.path in users else ""
            pins[change.path] = Pin(change.after.mode, change.after.blob, displaced)
    return pins


def _undone(changes: Iterable[Change]) -> dict[str, Entry | None]:
    return {change.path: change.before for change in changes}


def _with_output(why: str, ran: CheckRun) -> str:
    output = clip_output(ran.check.output, _OUTPUT_CHARACTERS)
    return f"{why}\n{evidence_of(ran.check)}\n{output}".strip()
