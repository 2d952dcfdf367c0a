"""Refuse `protect` globs that could never lock what they name."""

import os
import re
from itertools import takewhile
from pathlib import Path

from untildone.errors import Invalid
from untildone.workspace.workspace import Workspace

_WILDCARD = re.compile(r"[*?\[]")
_USE_A_LINK = "Move it into the tree, or add a symbolic link to it there and protect the link."


def require_valid(workspace: Workspace, globs: tuple[str, ...]) -> None:
    """Raise `Invalid` for a glob that leaves the tree or names git's own files."""
    for glob in globs:
        if glob.startswith("!"):
            continue
        if _climbs_out(workspace.subdir, glob):
            raise cannot_protect(glob, "it is outside the tree", _USE_A_LINK)
        if glob.startswith("~/"):
            remedy = "Write the glob from the working folder. To lock a file outside the tree, "
            remedy += "add a symbolic link to it there and protect the link."
            raise cannot_protect(glob, "`~` is not expanded in a glob", remedy)
        if _is_absolute_and_outside(workspace, glob):
            remedy = f"{_USE_A_LINK} If you meant a path in the tree, write .{glob}"
            raise cannot_protect(glob, "it is outside the tree", remedy)
        if ".git" in _relative_part(workspace, glob).split("/"):
            remedy = "Leave it out, or make it read-only to the agent by other means."
            raise cannot_protect(glob, "no checkpoint holds what is inside .git", remedy)


def cannot_protect(name: str, cause: str, remedy: str) -> Invalid:
    return Invalid(f"--protect cannot lock {name}: {cause}.", remedy)


def may_match_in_any_folder(glob: str) -> bool:
    """Whether a glob can match in folders that it does not name."""
    folders, slash, _ = glob.rstrip("/").rpartition("/")
    return not slash or bool(_WILDCARD.search(folders))


def _climbs_out(subdir: str, glob: str) -> bool:
    path = os.path.normpath(os.path.join(subdir, glob.lstrip("/")))
    return f"{path}/".startswith("../")


def _is_absolute_and_outside(workspace: Workspace, glob: str) -> bool:
    """Whether a leading `/` starts a path elsewhere on the disk, and is not gitignore's anchor."""
    if not glob.startswith("/") or _relative_part(workspace, glob) != glob:
        return False
    literal = list(takewhile(lambda part: not _WILDCARD.search(part), Path(glob).parts[1:]))
    return _existing_depth(Path("/"), literal) > _existing_depth(workspace.cwd, literal)


def _relative_part(workspace: Workspace, glob: str) -> str:
    """Return the glob without the path of the user's tree, if it starts with that."""
    for folder in Path(glob).parents if glob.startswith("/") else ():
        if Path(os.path.realpath(folder)) == workspace.project.root:
            return os.path.relpath(glob, folder)
    return glob


def _existing_depth(start: Path, parts: list[str]) -> int:
    prefixes = (start.joinpath(*parts[: depth + 1]) for depth in range(len(parts)))
    return sum(map(os.path.lexists, prefixes))
