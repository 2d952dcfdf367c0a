"""Seeing a new test fail, and later seeing the same test pass."""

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
from untildone.gate.guard.mixed import put_back_rust_tests
from untildone.gate.swapped_run import SwappedRun
from untildone.modes.mode import ModeContext
from untildone.modes.tasks.checks import Trial, runnable
from untildone.system.secrets import redact
from untildone.system.text import clip, stable
from untildone.workspace.checkpoints import Change, Entry

_OUTPUT_CHARACTERS = 4000
_NAMES_KEPT = 200
_IMPORT = re.compile(r"\s*(?:(?:import|from|use|using|require|#include)\b|.*\brequire\(|$)")
_SYNTAX_ERROR = re.compile(
    r"""^[E\#]?\s*(?:Syntax|Indentation|Tab)Error\b(?!.*\bexport)   # Node says this of a missing export too
      | :\ [Ss]yntax\ error
      | invalid\ JS\ syntax | Transform\ failed\ with | Parse\ failure      # Vite
      | \.go:\d+:\d+:\ expected\ .*,\ found
      | ^error:\ (?:expected\ .*,\ found|.*\ delimiter)                     # rustc
    """,
    re.MULTILINE | re.VERBOSE,
)


def red_commands(contract: Contract, task: Task) -> tuple[str, ...]:
    verify = (contract.verify_command,) if contract.verify_command else ()
    return (
        task.ci_commands or verify or tuple(each.check for each in contract.criteria if each.check)
    )


def see_red(session: ModeContext, task: Task, changes: list[Change]) -> Trial:
    """`changes` are the task's own. If they hold a new test that fails, it joins the proof."""
    context = session.context()
    tests = [change for change in changes if guard.is_test(context, change.path)]
    others = [change for change in changes if change not in tests]
    allowed = session.workspace.globs(context.contract.allow_edit)
    if altered := [
        change.path
        for change in tests
        if change.path not in allowed and _loses_lines(session, change)
    ]:
        return Trial(
            failure=f"lines of {', '.join(altered[:5])} were changed; put them back, and only add tests"
        )
    if not changes:
        return Trial(failure="no test was added")
    pins = _pins(
        session, tests + [change for change in others if _gains_rust_tests(session, change)]
    )
    trial = Trial(failure="there is no command that could show a test fail")
    for command in red_commands(context.contract, task):
        seen = RedSeen(task.id, command, command in task.agent_commands, (), pins)
        if not (trial := _try(session, seen, tests, others)).failure or trial.cannot_run:
            break
    return trial


def still_red(session: ModeContext, seen: RedSeen) -> str | None:
    """Why the tests of a red task do not pass yet, or None if they do."""
    pins = {
        path: _as_written(session, path, pin)
        for path, pin in seen.pins.items()
        if path in board_of(session.state).pins
    }
    ran = _run(session, seen, pins)
    if _passes(seen, ran):
        return None
    return _with_output(f"the tests of {seen.task}, as it wrote them, do not pass", ran)


def _try(session: ModeContext, seen: RedSeen, tests: list[Change], others: list[Change]) -> Trial:
    """With no test file among the changes, the tests may stand beside the code, as in Rust. They need names then."""
    now = _run(session, seen, {})
    if now.check.status == "error":
        return Trial((now.check,), evidence_of(now.check))
    without = _run(session, seen, _undone(tests or others)) if _fails(now) else now
    new = [
        name
        for name in _failing(now)
        if name not in (_failing(without) if tests else _named(without))
    ]
    if not (new or (tests and _fails_in_a_new_way(now, without))):
        why = "no test that is new fails" if tests else "no test was added"
    elif _has_syntax_error(now, new):
        why = "a syntax error is not a failing test"
    elif tests and others and not _still_fails(_run(session, seen, _undone(others)), new):
        why = "the new test passes on the code as it was, so only the other changes make it fail"
    else:
        session.record(replace(seen, tests=tuple(map(redact, new[:_NAMES_KEPT]))))
        what = redact(", ".join(new[:3])) or "a new test"
        return Trial(evidence=f"{what} was seen to fail: {evidence_of(now.check)}")
    return Trial(failure=_with_output(why, now))


def _run(session: ModeContext, seen: RedSeen, entries: Mapping[str, Entry | None]) -> CheckRun:
    context = session.context()
    stage = SwappedRun(context, context.trees.disk)
    ran = stage.run(f"{seen.task}.red", runnable(context, seen.command, seen.by_agent), entries)
    if written := session.workspace.checkpoints.changes(
        context.trees.disk, stage.disk
    ):  # no turn's work
        made = tuple(change.path for change in written if change.before is None)
        session.record(
            TreesMoved(replace(context.trees, settled=stage.disk, disk=stage.disk), made)
        )
    return CheckRun(replace(ran.check, command=seen.command), seen.command, ran.census)


def _passes(seen: RedSeen, ran: CheckRun) -> bool:
    """Other tests may still fail, where the runner tells them apart."""
    outcomes = {redact(result.name): result.outcome for result in ran.census.results}
    if known := [outcomes[name] for name in seen.tests if name in outcomes]:
        return set(known) == {"pass"}
    if own := {
        result.outcome for result in ran.census.results if result.file in seen.pins
    }:  # it could not load then
        return "pass" in own and "fail" not in own
    return bool(seen.pins) and not _fails(ran) and not ran.census.unfinished


def _fails(ran: CheckRun) -> bool:
    return ran.check.status != "pass" or bool(_failing(ran))


def _failing(ran: CheckRun) -> list[str]:
    return [*ran.census.names("fail"), *ran.census.unnamed.failing]


def _named(ran: CheckRun) -> set[str]:
    return {*(result.name for result in ran.census.results), *ran.census.unnamed.failing}


def _fails_in_a_new_way(now: CheckRun, without: CheckRun) -> bool:
    """For a runner that names no tests."""
    if not _fails(now) or now.census.results or now.check.timed_out:
        return False
    if now.census.counted:
        return now.census.unnamed.failed > without.census.unnamed.failed
    return not _fails(without) or stable(now.check.output) != stable(without.check.output)


def _still_fails(alone: CheckRun, new: list[str]) -> bool:
    return _fails(alone) and not (new and set(new) <= set(alone.census.names("pass")))


def _has_syntax_error(ran: CheckRun, new: list[str]) -> bool:
    """A test that ran may well be about a syntax error."""
    did_run = any(result.name in new and not result.whole_file for result in ran.census.results)
    return not did_run and bool(_SYNTAX_ERROR.search(ran.check.output))


def _loses_lines(session: ModeContext, change: Change) -> bool:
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
    return _text(session, change.after).count("#[test]") > _text(session, change.before).count(
        "#[test]"
    )


def _as_written(session: ModeContext, path: str, pin: Pin) -> Entry:
    """Of a Rust source file, only the tests go back."""
    entry, checkpoints = Entry(pin.mode, pin.blob), session.workspace.checkpoints
    if guard.is_test(session.context(), path):
        return entry
    now = _text(session, checkpoints.entries(session.state.trees.disk, path).get(path))
    return checkpoints.store(
        put_back_rust_tests(_text(session, entry), now).encode(errors="surrogateescape"), pin.mode
    )


def _text(session: ModeContext, entry: Entry | None) -> str:
    return (
        session.workspace.checkpoints.read(entry).decode(errors="surrogateescape") if entry else ""
    )


def _pins(session: ModeContext, tests: list[Change]) -> dict[str, Pin]:
    users = (
        session.workspace.checkpoints.entries(
            session.state.trees.baseline, *(c.path for c in tests)
        )
        if tests
        else {}
    )
    return {
        change.path: Pin(
            after.mode, after.blob, users[change.path].blob if change.path in users else ""
        )
        for change in tests
        if (after := change.after)
    }


def _undone(changes: Iterable[Change]) -> dict[str, Entry | None]:
    return {change.path: change.before for change in changes}


def _with_output(why: str, ran: CheckRun) -> str:
    return f"{why}\n{evidence_of(ran.check)}\n{clip(ran.check.output, _OUTPUT_CHARACTERS)}".strip()
