"""Trying a copy before the first turn: do its checks lack one of the user's ignored paths?

The user's tree is only read. A trial copy that is given those paths stands in for it.
"""

import contextlib
import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from untildone.core.criteria import evidence_of
from untildone.core.events import Trees
from untildone.core.gate_report import SERVICE, Check, Tests
from untildone.core.phrases import listed
from untildone.core.policies.tasks.board import users_commands
from untildone.errors import Invalid
from untildone.gate.checks import run_checks, run_command
from untildone.gate.context import GateContext
from untildone.loop.session import Session
from untildone.system.secrets import redact
from untildone.workspace import copies, unchecked_paths
from untildone.workspace.home import users_tree
from untildone.workspace.provision import provision, workspace_of

_INSTALLED = re.compile(r"\.?venv[\w.-]*|node_modules")
_LARGEST_COPY_BYTES = 512 << 20
_MOST_TRIALS = 8
_NOT_FOUND = 127

Results = Sequence[Check]


class _Gap(NamedTuple):
    """One check, as it came out in a copy and where it did better."""

    worse: Check
    better: Check


def try_copy(session: Session) -> None:
    """Raise `Invalid` if a check does worse in a copy than it would in the user's tree."""
    state = session.state
    gate, is_in_copy = state.progress.gate, session.workspace.is_copy
    known = gate.checks if gate and not _task_commands(session) else None
    if known is not None and not any(map(_is_red if is_in_copy else _could_do_worse, known)):
        return
    paths = _ignored_paths(session)
    if not paths:
        return
    trials = _Trials(session)
    with contextlib.closing(trials), contextlib.suppress(shutil.Error, PermissionError):
        bare = known if is_in_copy and known is not None else trials.run(())
        at_home = () if is_in_copy or known is None else known
        if not any(map(_is_red, bare)) or (at_home and not _gap(bare, at_home)):
            return
        paths = sorted(trials.lacking(paths), key=lambda path: _unlikelihood(path, bare))
        if paths:
            _compare(trials, paths, bare, at_home)


def _compare(trials: "_Trials", paths: list[str], bare: Results, at_home: Results) -> None:
    """Refuse the run if `bare` is worse than the checks with `paths`, or in the user's tree."""
    full = trials.run(paths)
    reference = full if _gap(bare, full) else at_home
    gap = _gap(bare, reference) if reference else None
    if not (gap and _gap(trials.run(()), reference)):  # twice, as it may be flaky
        return
    name = f"`{gap.worse.command}`" if gap.worse.command else f"The {gap.worse.id} check"
    cause = f"{name} fails in the copy that the work is done in ({_result(gap.worse)})."
    better = f"it gives {_result(gap.better)}" if _is_red(gap.better) else "it passes"
    if reference is not full:
        raise Invalid(
            redact(f"{cause} In your tree {better}. The copy lacks the ignored {listed(paths)}."),
            "Bringing that in does not help: make what the check needs with --setup CMD.",
        )
    needed = _fewest(trials, paths, full)
    options = " ".join(trials.option_for(path) for path in needed)
    raise Invalid(
        redact(f"{cause} With the ignored {listed(needed)} of your tree, {better}."),
        f"Add `{options}` before the `--`, or make that with --setup CMD.",
    )


def _result(check: Check) -> str:
    return evidence_of(replace(check, command=""))


def _fewest(trials: "_Trials", paths: list[str], full: Results) -> list[str]:
    """Return as few of `paths` as do as well as all. The likeliest comes first in `paths`."""
    if len(paths) == 1 or not _gap(trials.run(paths[:1]), full):
        return paths[:1]
    needed, trials_left = paths, _MOST_TRIALS
    size = len(paths) // 2
    while size and trials_left:
        for start in reversed(range(0, len(needed), size)):
            rest = needed[:start] + needed[start + size :]
            if rest and trials_left:
                trials_left -= 1
                needed = needed if _gap(trials.run(rest), full) else rest
        size //= 2
    return needed


class _Trials:
    """Runs the checks in new copies, each with some more of the user's ignored paths."""

    def __init__(self, session: Session) -> None:
        state, project = session.state, session.workspace.project
        self._session = session
        self._root = project.root
        self._copy = workspace_of(
            project, session.folder, state.settings, state.start.subdir, "trial"
        )
        self._large: set[str] = set()

    def lacking(self, paths: Sequence[str]) -> list[str]:
        """Return the `paths` that --setup does not make, and that a trial can be given."""
        workspace = self._session.workspace
        if self._session.state.settings.setup:
            made = workspace.root if workspace.is_copy else self._copy.root
            paths = [path for path in paths if not os.path.lexists(made / path)]
        self._large = {path for path in paths if _is_too_large(self._root / path)}
        # Only installed packages are linked: a check would write to a large build folder.
        return [path for path in paths if path not in self._large or _is_installed(path)]

    def run(self, paths: Sequence[str]) -> Results:
        session, copy = self._session, self._copy
        settings = session.state.settings
        settings = replace(
            settings,
            share=(*settings.share, *(self._glob(p) for p in paths if p in self._large)),
            copy=(*settings.copy, *(self._glob(p) for p in paths if p not in self._large)),
        )
        session.show_activity(f"trying a copy with {listed(paths)}" if paths else "trying a copy")
        copies.mark_stale(copy)
        provision(copy, session.state.trees.disk, settings, session.poll)
        context = self._context()
        checks = [ran.check for ran in run_checks(context)]
        commands = enumerate(_task_commands(session), 1)
        return checks + [run_command(context, f"task.{n}", command) for n, command in commands]

    def _context(self) -> GateContext:
        """Return a context like a first gate's, which shares no record with the run's gates."""
        own, copy = self._session.context(), self._copy
        trees = Trees.at_rest(own.trees.disk)
        scratch = copy.root.parent
        return GateContext(
            own.contract, own.settings, copy, trees, own.logs, scratch, poll=own.poll
        )

    def option_for(self, path: str) -> str:
        flag = "--share" if _is_installed(path) else "--copy"
        return f"{flag} {shlex.quote(self._glob(path))}"

    def close(self) -> None:
        copies.remove(self._copy)

    def _glob(self, path: str) -> str:
        relative = os.path.relpath(self._root / path, self._root / self._copy.subdir)
        return glob.escape(f"./{relative}" if relative.startswith("~") else relative)


def _ignored_paths(session: Session) -> list[str]:
    """Return the user's ignored paths that no copy is given, apart from caches."""
    workspace, state = session.workspace, session.state
    project, settings = workspace.project, state.settings
    if workspace.is_copy:
        with users_tree(project, settings.lane) as home:
            home.first_snapshot()
            paths = unchecked_paths.ignored_inputs(home)
    else:
        paths = unchecked_paths.ignored_inputs(workspace.checkpoints)
    given = copies.matches(project.root, workspace.subdir, (*settings.share, *settings.copy))
    return [
        path
        for path in paths
        if not any(Path(path).is_relative_to(each) for each in given)
        and not project.path.is_relative_to(project.root / path)
    ]


def _task_commands(session: Session) -> tuple[str, ...]:
    """Return the first task's commands, if the contract has no check of its own to try."""
    state = session.state
    gate, tasks = state.progress.gate, state.policy.ready_tasks()
    if gate and any(check.command for check in gate.checks):
        return ()
    return next(filter(None, map(users_commands, tasks)), ())


def _gap(results: Results, reference: Results) -> _Gap | None:
    """Return the first check that does worse in `results` than in `reference`."""
    others = {SERVICE: Check(SERVICE, "pass", "ready")}  # only a service that fails is listed
    others |= {check.id: check for check in reference}
    pairs = (_Gap(check, others[check.id]) for check in results if check.id in others)
    return next((pair for pair in pairs if _is_worse(*pair)), None)


def _is_worse(check: Check, other: Check) -> bool:
    if not _is_red(check):
        return False
    if not _is_red(other) or (_cannot_run(check) and not _cannot_run(other)):
        return True
    ours, theirs = check.tests or Tests(), other.tests or Tests()
    return ours.passed < theirs.passed or ours.passed + ours.failed < theirs.passed + theirs.failed


def _is_red(check: Check) -> bool:
    """Whether it fails, even if that is excused: a failure may be known only to the copy."""
    return check.status != "pass" or bool(check.known_failures)


def _could_do_worse(check: Check) -> bool:
    return check.status == "pass" or check.tests is not None


def _cannot_run(check: Check) -> bool:
    return check.status == "error" or check.exit_code == _NOT_FOUND


def _is_installed(path: str) -> bool:
    return bool(_INSTALLED.fullmatch(os.path.basename(path)))


def _unlikelihood(path: str, results: Results) -> tuple[bool, bool]:
    """Order paths: first those that a failure names, then installed packages."""
    name = os.path.basename(path)
    is_named = any(name in check.output + check.command for check in results if _is_red(check))
    return not is_named, not _is_installed(path)


def _is_too_large(path: Path) -> bool:
    total = 0
    for size in _sizes(path):
        total += size
        if total > _LARGEST_COPY_BYTES:
            return True
    return False


def _sizes(top: Path) -> Iterator[int]:
    with contextlib.suppress(OSError):
        yield top.lstat().st_size
        for folder, _, names in os.walk(top):
            yield from (os.lstat(os.path.join(folder, name)).st_size for name in names)
