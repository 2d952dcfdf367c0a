"""The tree that a run works in."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from untildone.store.folders import Project
from untildone.system import process
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.globs import Globs


class Workspace(Struct, frozen=True):
    """The user's tree or a copy of it, and the place within where commands run."""

    project: Project
    checkpoints: Checkpoints
    subdir: str = ""  # where commands run, below the root; "" for the root itself
    env: Mapping[str, str] = {}  # for every command that runs here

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
        return process.run(command, poll=poll, stdout=stdout, stderr=stderr)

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
