"""The tree that a run works in."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from untildone.store.folders import Project
from untildone.workspace.checkpoints import Checkpoints


class Workspace(Struct, frozen=True):
    project: Project
    checkpoints: Checkpoints
    subdir: str = ""  # where commands run, below the root; "" for the root itself
    env: Mapping[str, str] = {}  # for every command that runs here

    @classmethod
    def in_place(cls, project: Project, subdir: str) -> "Workspace":
        return cls(project, Checkpoints(project.shadow, project.root), subdir)

    @property
    def root(self) -> Path:
        return self.checkpoints.root

    @property
    def cwd(self) -> Path:
        return self.root / self.subdir

    def globs(self, patterns: Iterable[str]) -> "Globs":
        return Globs(map(self._from_cwd, patterns), self.subdir)

    def _from_cwd(self, pattern: str) -> str:
        """A leading `/` anchors a glob, unless it begins a path into the user's tree, as `$PWD/x` does."""
        sign, glob = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
        for folder in Path(glob).parents if glob.startswith("/") else ():
            if folder.resolve() == self.project.root != Path("/"):
                return f"{sign}./{os.path.relpath(glob, folder / self.subdir)}"
        return pattern


class Globs:
    """Patterns in gitignore syntax, written from the working folder and matched against paths from the root."""

    def __init__(self, patterns: Iterable[str], subdir: str = "") -> None:
        self._spec = None
        if lines := [_from_root(pattern, subdir) for pattern in patterns]:
            from pathspec import GitIgnoreSpec  # most runs have no glob

            self._spec = GitIgnoreSpec.from_lines(lines)

    def __contains__(self, path: str) -> bool:
        return self._spec is not None and bool(self._spec.match_file(path))


def _from_root(pattern: str, subdir: str) -> str:
    sign, glob = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    if "/" not in glob.rstrip("/") and glob not in (".", "./"):
        glob = f"**/{glob}"
    parts = subdir.split("/") if subdir else []
    for part in glob.split("/"):
        if part == "..":
            parts = parts[:-1]
        elif part not in ("", "."):
            parts.append(part)
    return f"{sign}/{'/'.join(parts) or '**'}"
