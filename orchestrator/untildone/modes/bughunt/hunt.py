"""A bug hunt: a finder, an adversary and a referee, each read-only and in a fresh context."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import DEFAULT_GOAL, Contract, Task
from untildone.core.events import Notice, TreesMoved
from untildone.core.outcome import Outcome
from untildone.core.phrases import count
from untildone.core.policies.bughunt import reports as bug_reports
from untildone.core.policies.bughunt.reports import CHECKLIST, FINDER, REFEREE, ROLES, Role
from untildone.core.policies.tasks.board import Reported
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.modes.mode import Mode, ModeContext
from untildone.modes.tasks.base import current_task, move
from untildone.modes.tree_edits import undo_changes, write_file
from untildone.system.secrets import redact
from untildone.system.text import plain
from untildone.workspace import tracker

_DEFAULT_HUNT = "Find the real bugs in this repository"


class BugHunt(Mode):
    """Gives each role turns until its report is complete, and writes the reports to the tree."""

    inherits_work = False  # it changes no code

    def prepare(self, contract: Contract, cwd: Path) -> Contract:
        if contract.verify_command or contract.hidden_verify or contract.plan or contract.tasks:
            remedy = f"Leave it out here, and give it to the run that fixes {CHECKLIST}."
            raise Invalid(
                "A bug hunt changes no code, so it takes no verify command and no plan.", remedy
            )
        names = list(ROLES)
        tasks = tuple(
            Task(name, ROLES[name].title, dependencies=tuple(names[:n][-1:]))
            for n, name in enumerate(names)
        )
        goal = _DEFAULT_HUNT if contract.goal == DEFAULT_GOAL else contract.goal
        return replace(contract, goal=goal, tasks=tasks)

    def own_files(self) -> tuple[str, ...]:
        return (*(role.file for role in ROLES.values()), CHECKLIST)

    def template(self, state: State) -> str:
        return f"bughunt/{state.task.id if state.task else 'role'}.md.j2"

    def variables(self, state: State) -> Mapping[str, object]:
        return {
            "role": ROLES[state.task.id] if state.task else None,
            "reports": board_of(state).reports,
        }

    def environment(self, state: State) -> Mapping[str, str]:
        return {"UNTILDONE_REPORT_FILE": ROLES[state.task.id].file} if state.task else {}

    def is_read_only(self, state: State) -> bool:
        return True

    def review(self, session: ModeContext) -> None:
        state, board = session.state, board_of(session.state)
        recheck = state.lifecycle.recheck
        if recheck and recheck.outcome == Outcome.DONE and state.progress.answered:
            move(session, board.tasks[0], "pending", "the tree has changed since the hunt")
            return
        task = current_task(state)
        if task:
            report = _best_report(session, ROLES[task.id])
            if report and report != board.reports.get(task.id):
                session.record(Reported(task.id, report))
        _undo_changes(session)
        if task:
            _close_if_complete(session, task, ROLES[task.id])

    def conclude(self, session: ModeContext) -> None:
        if board_of(session.state).turn_is_fresh:  # a turn was cut short
            _undo_changes(session)


def _best_report(session: ModeContext, role: Role) -> str:
    """Return the turn's first complete report, or else the one that covers the most bugs."""
    findings = board_of(session.state).reports.get(FINDER.name, "")
    offered = (redact(plain(each)).strip() for each in _offered(session, role))
    reports = [report + "\n" for report in offered if report]
    for report in reports:
        if not bug_reports.flaws(role, report, findings):
            return report
    return max(reports, key=lambda report: len(bug_reports.bugs_in(report)), default="")


def _offered(session: ModeContext, role: Role) -> Iterator[str | bytes]:
    """Yield the role's file, if this turn wrote it, and the turn's final message."""
    turn = session.state.progress.history[-1]
    folder, file = session.folder.call_dir(turn.call), session.workspace.cwd / role.file
    with contextlib.suppress(OSError):
        is_changed = _from_root(session, role.file) in turn.paths
        if _is_plain_file(file) and (is_changed or _is_as_new_as(file, folder / "prompt.md")):
            yield _head(file)
    if turn.reply and not turn.reply.fault and not turn.reply.blocked:
        whole_message = folder / "message.md"
        yield _head(whole_message) if whole_message.exists() else turn.reply.message


def _is_as_new_as(file: Path, other: Path) -> bool:
    return file.stat().st_mtime_ns >= other.stat().st_mtime_ns


def _close_if_complete(session: ModeContext, task: Task, role: Role) -> None:
    """Write the reports so far, and close the role's task if its report has no flaw."""
    reports = board_of(session.state).reports
    _write(session, {ROLES[name].file: report for name, report in reports.items()})
    report = reports.get(role.name, "")
    if flaws := bug_reports.flaws(role, report, reports.get(FINDER.name, "")):
        move(session, task, "in_progress", f"{role.file} is not complete: {'; '.join(flaws[:20])}")
        return
    upheld = len(bug_reports.upheld(role, report))
    if role is REFEREE or (role is FINDER and not upheld):
        unneeded = [each for each in board_of(session.state).open if each.id != role.name]
        stale = {ROLES[each.id].file: "The finder reported no bug.\n" for each in unneeded}
        _write(session, {**stale, CHECKLIST: bug_reports.checklist(reports)})
        for each in unneeded:
            move(session, each, "skipped", "the finder reported no bug")
    word = {"finder": "reported", "adversary": "left standing", "referee": "confirmed"}[role.name]
    evidence = f"{role.file}: {count(upheld, 'bug')} {word}"
    if role is REFEREE and upheld:
        evidence += f". To fix: untildone wrap --checklist {CHECKLIST} -- AGENT"
    move(session, task, "done", evidence)


def _write(session: ModeContext, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = session.workspace.cwd / name
        if path.is_dir() and not path.is_symlink():
            raise Invalid(f"{name} is a folder, and the bug hunt needs that name.", "Move it away.")
        if not _is_plain_file(path) or _head(path) != text.encode():
            write_file(session, path, text.encode())


def _undo_changes(session: ModeContext) -> None:
    """Undo whatever a read-only turn changed, apart from the hunt's own files."""
    state, checkpoints = session.state, session.workspace.checkpoints
    board = board_of(state)
    own = [ROLES[name].file for name in board.reports]
    own += [ROLES[task.id].file for task in board.tasks if task.status == "skipped"]
    if not board.open:
        own.append(CHECKLIST)
    spared = {_from_root(session, name) for name in own}.union(state.progress.byproducts)
    changes = [
        each
        for each in checkpoints.changes(state.trees.baseline, state.trees.disk)
        if each.path not in spared
    ]
    if not changes:
        return
    if board.turn_is_fresh:
        paths = ", ".join(each.path for each in changes[:5])
        what = f"a read-only turn changed {paths}"
        undone = undo_changes(session, {each.path: each.before for each in changes}, what)
        session.record(Notice(undone.message, "warning"))
    else:  # after a crash, these are as likely to be the user's
        entries = {each.path: each.after for each in changes}
        session.record(TreesMoved(tracker.as_users(checkpoints, state.trees, entries)))
        session.record(
            Notice(f"changed while the hunt was down, and left so: {changes[0].path}", "warning")
        )


def _from_root(session: ModeContext, name: str) -> str:
    return f"{session.workspace.subdir}/{name}".lstrip("/")


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4 * bug_reports.LONGEST_REPORT + 4)
