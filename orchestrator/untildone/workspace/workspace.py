"""The tree that a run works in."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from untildone.contract.model import Settings
from untildone.core.refused import Refused
from untildone.store.folders import Project
from untildone.system import process
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.globs import Globs
from untildone.workspace.isolation.access import INSIDE, Access

if TYPE_CHECKING:  # a run without --isolate does not load it
    from untildone.workspace.isolation.sandbox import Sandbox

OnRefused = Callable[[list[Refused]], None]


class Workspace(Struct, frozen=True):
    """The user's tree or a copy of it, and the place within where commands run."""

    project: Project
    checkpoints: Checkpoints
    subdir: str = ""  # where commands run, below the root; "" for the root itself
    env: Mapping[str, str] = {}  # for every command that runs here
    access: Access | None = None  # under --isolate, all that those commands may do
    on_refused: OnRefused = lambda _: None
    sandbox: "Sandbox | None" = None  # one that they share; otherwise each has its own

    @classmethod
    def in_place(cls, project: Project, subdir: str) -> "Workspace":
        """Return the user's own tree."""
        return cls(project, Checkpoints(project.shadow, project.root), subdir)

    @property
    def root(self) -> Path:
        return self.checkpoints.root

    @property
    def cwd(self) -> Path:
        return self.root / self.subdir

    @property
    def is_copy(self) -> bool:
        return self.root != self.project.root

    def isolated(self, settings: Settings, on_refused: OnRefused = lambda _: None) -> "Workspace":
        """Return this workspace with its commands confined, if the settings ask for that."""
        if not settings.isolate or INSIDE in os.environ:
            return replace(self, access=None)
        from untildone.workspace.isolation import policy

        access = policy.for_run(settings, self.root, self.subdir, self.project.root)
        return replace(self, access=access, on_refused=on_refused)

    def granting(self, more: Access) -> "Workspace":
        """Return this workspace with more rules, if it is isolated."""
        return replace(self, access=self.access + more) if self.access else self

    def read_only(self) -> "Workspace":
        """Return this workspace with its tree read-only, if it is isolated."""
        return replace(self, access=self.access.without_the_tree()) if self.access else self

    @contextlib.contextmanager
    def in_one_sandbox(self) -> Iterator["Workspace"]:
        """Yield this workspace such that its commands share a loopback and a temp folder."""
        if self.access is None or self.sandbox:
            yield self
            return
        from untildone.workspace.isolation.sandbox import Sandbox

        sandbox = Sandbox(self.access, self.root)
        try:
            yield replace(self, sandbox=sandbox)
        finally:
            if refused := sandbox.close():
                self.on_refused(refused)

    def run(
        self,
        argv: Sequence[str],
        *,
        log: Path,
        timeout: float,
        env: Mapping[str, str | None] | None = None,
        stdin: Path | None = None,
        cwd: Path | None = None,
        poll: Callable[[], bool | None] = lambda: False,
        stdout: Callable[[bytes], None] | None = None,
        stderr: Callable[[bytes], None] | None = None,
    ) -> process.Exit:
        """Run a command here, with this workspace's environment and then `env`.

        This is the one way for agents, judges, checks, measures and set-up commands.
        """
        changes = {**self.env, **(env or {})}
        command = process.Command(argv, cwd or self.cwd, log, timeout, changes, stdin)
        with self.in_one_sandbox() as here:
            run = here.sandbox.run if here.sandbox else process.run
            return run(command, poll=poll, stdout=stdout, stderr=stderr)

    def command_to_apply(self, patch: Path) -> str:
        """Return the command that applies `patch` exactly, from any folder."""
        # In a subfolder, `git apply` would silently skip the files outside it.
        at_root = ["-C", str(self.project.root)]
        return shlex.join(["git", *at_root, "apply", "--whitespace=nowarn", str(patch)])

    def globs(self, patterns: Iterable[str]) -> Globs:
        """Return a matcher for patterns that the user wrote in the working folder."""
        patterns = [self._from_cwd(pattern) for pattern in patterns]
        return Globs(patterns, self.subdir, bool(patterns) and self.checkpoints.ignores_case)

    def _from_cwd(self, pattern: str) -> str:
        """Make a pattern relative if it is a path into the user's tree, such as `$PWD/x`."""
        sign, glob = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
        for folder in Path(glob).parents if glob.startswith("/") else ():
            if folder.resolve() == self.project.root != Path("/"):
                return f"{sign}./{os.path.relpath(glob, folder / self.subdir)}"
        return pattern
