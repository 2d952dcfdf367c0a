"""Find the root of the tree that a command acts on.

Plain `status` runs this for every shell prompt. So it starts git only below a repository's top,
and does not import `system.git`, which would take longer than the rest of that command.
"""

import os
from pathlib import Path

# Set inside git hooks, where they would point our commands at the user's index.
LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
)
_IGNORED, _NOT_IGNORED = 0, 1  # the exit codes of `git check-ignore`


def tree_root(directory: Path) -> Path:
    """Return the top of the repository, or `directory` if it is in none or is ignored there."""
    top = next(filter(_has_repository, (directory, *directory.parents)), directory)
    if top == directory:
        return directory
    code = _exit_code(directory, "check-ignore", "--quiet", str(directory))
    if code in (_IGNORED, _NOT_IGNORED):
        return directory if code == _IGNORED else top
    git_opens_it = _exit_code(directory, "rev-parse", "--show-toplevel") == 0
    return top if git_opens_it else directory


def _has_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git/HEAD") or os.path.isfile(folder / ".git")


def _exit_code(directory: Path, *arguments: str) -> int | None:
    """Run git. Return None if it cannot start: the first command that needs it says why."""
    import subprocess

    env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=directory, env=env, input=b"", capture_output=True
        )
    except OSError:
        return None
    return done.returncode
