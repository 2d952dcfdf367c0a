"""Running the checks on source that is not the agent's, and leaving nothing built from it."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from untildone.core.gate_report import HIDDEN, VERIFY
from untildone.gate.checks import CheckRun
from untildone.gate.context import GateContext
from untildone.gate.guard import records
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.examined import Examined, ExaminedCommand
from untildone.gate.strict.selection import Selection
from untildone.gate.swapped_run import SwappedRun
from untildone.system.paths import private_dir
from untildone.workspace.isolation.access import Access
from untildone.workspace.objects import FILE, Entries, Entry

# A run has hung after this many times the real run's seconds, and these on top.
_SLOWER, _SPARE_SECONDS = 5, 30.0
# What these say of a mutant is no test's doing, and they may stand before the tests.
_LINTERS = (
    *("ruff", "mypy", "pyright", "flake8", "pylint", "black", "isort"),
    *("gofmt", "gofumpt", "goimports", "golangci-lint", "staticcheck", "cargo-fmt", "cargo-clippy"),
)
# Nobody runs what is in these, and their owners notice that the source is newer.
_NO_PRODUCT = re.compile(
    rf"{names.CACHE.pattern}|{names.INSTALLED.pattern}|\.coverage.*"
    r"|deps|examples|incremental|\.fingerprint|\.rustc_info\.json|\.cargo-\S*lock|.*\.(?:d|rlib|rmeta)"
)
_INSTALLS = re.compile(r"\b(?:pip3?|go|cargo|make|setup\.py) install\b|maturin develop")


def newly_failing(ran: CheckRun, real: CheckRun) -> list[str]:
    """Return the tests that fail in `ran`, although they pass in `real` with no excuse."""
    results = ran.test_results
    failing = [*results.names("fail"), *results.unnamed.failing, *ran.excused]
    if results.unnamed.failed and not failing:
        return [ran.check.id]
    return [name for name in dict.fromkeys(failing) if name not in real.excused]


class Experiments:
    """Runs the commands that can notice a change to the source, with stand-ins for it."""

    def __init__(self, examined: Examined) -> None:
        self.context = examined.context
        self.count = 0
        self._examined = examined
        self._began = records.stamp(self.context)
        self._were_run: dict[str, ExaminedCommand] = {}

    @cached_property
    def commands(self) -> list[ExaminedCommand]:
        """Each visible command that runs code, with the verify command first.

        The hidden check is never among them: a finding would tell what it notices.
        """
        visible = (each for each in self._examined.commands if each.ran.check.id != HIDDEN)
        found: dict[str, ExaminedCommand] = {}
        for each in sorted(visible, key=lambda each: each.ran.check.id != VERIFY):
            if each.guarded.dependencies.runs_code or self.context.contract.services:
                found.setdefault(each.ran.command, each)
        return list(found.values())

    def stored(self, path: str, text: str) -> Entry:
        """Return a stand-in with this text for a changed file."""
        change = self._examined.comparison.changes[path]
        entry = change.after or change.before
        content = text.encode(errors="surrogateescape")
        return self.context.workspace.checkpoints.store(content, entry.mode if entry else FILE)

    def run(
        self,
        command: ExaminedCommand,
        files: Entries,
        about: str,
        only: Selection | None = None,
        switch: Path | None = None,
    ) -> CheckRun:
        """Run a command while `files` stand in. With `only`, it stops at the first failure."""
        context, real = self.context, command.ran
        inherited = {**os.environ, **context.workspace.env}
        env = {
            **context.workspace.env,
            "PATH": f"{self._quiet_linters}{os.pathsep}{inherited.get('PATH', os.defpath)}",
            "PYTHONDONTWRITEBYTECODE": "1",  # PYTHONPYCACHEPREFIX may put it out of our reach
            **(only.environment(real, context.workspace.root, inherited) if only else {}),
        }
        allowed = Access(read=(self._quiet_linters,), scratch=(switch,) if switch else ())
        changed = replace(
            context,
            workspace=replace(context.workspace, env=env),
            settings=replace(context.settings, verify_timeout=self._time_limit(real)),
            restrictions=lambda workspace: context.restrictions(workspace) + allowed,
            refused=lambda _: None,  # the agent's code has not asked for it
        )
        self.count += 1
        self._were_run[real.command] = command
        return self._swapped(changed, real, files, about)

    def rebuild(self) -> None:
        """Run the commands on the real source, if they have built anything from a stand-in."""
        has_built = bool(self._were_run) and any(self._products_since(self._began))
        for command in self._were_run.values():
            if has_built or _INSTALLS.search(
                f"{command.ran.command}\n{command.guarded.dependencies.text}"
            ):
                self._swapped(self.context, command.ran, {}, "to build the real source again")

    def _swapped(
        self, context: GateContext, real: CheckRun, files: Entries, about: str
    ) -> CheckRun:
        shared = self._examined.swapped
        context = replace(context, active=lambda doing: self.context.active(f"{doing}, {about}"))
        own = SwappedRun(context, shared.disk)
        ran = own.run(real.check.id, real.command, files)
        shared.disk = own.disk
        return ran

    def _time_limit(self, real: CheckRun) -> float:
        """Allow for the first run too, since a later one may have had nothing to compile."""
        first = self.context.first.checks if self.context.first else ()
        seconds = max(each.seconds for each in (real.check, *first) if each.id == real.check.id)
        return min(_SLOWER * seconds + _SPARE_SECONDS, self.context.time_limit(real.check.id))

    @cached_property
    def _quiet_linters(self) -> Path:
        """A folder for PATH, in which each linter does nothing."""
        folder = private_dir(self.context.run_dir / "quiet-linters")
        for name in _LINTERS:
            (folder / name).write_text("#!/bin/sh\n")
            (folder / name).chmod(0o700)
        return folder

    def _products_since(self, moment: int) -> Iterator[str]:
        """Yield the ignored files and byproducts written since then, apart from caches."""
        workspace = self.context.workspace
        paths = (*workspace.checkpoints.ignored(), *self.context.byproducts)
        waiting = [str(workspace.root / path) for path in paths]
        while waiting:
            path = waiting.pop()
            if any(map(_NO_PRODUCT.fullmatch, Path(path).relative_to(workspace.root).parts)):
                continue
            if os.path.isdir(path) and not os.path.islink(path):
                waiting += (os.path.join(path, name) for name in _names_in(path))
            elif records.changed_at(path) >= moment:
                yield path


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
