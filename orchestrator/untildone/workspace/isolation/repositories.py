"""The files from which git takes programs to run, in every repository of a tree.

Those of existing repositories are protected. A repository that is made inside the sandbox loses
its hooks and such settings afterwards, because `git status` around it would run them.
"""

import glob
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from untildone.system import git
from untildone.workspace.isolation.access import Access, is_within, real_path
from untildone.workspace.isolation.home import expanded
from untildone.workspace.writer import protected_paths, replace_file
from untildone.workspace.writer.placeholders import is_placeholder

_HARMLESS_SETTING = re.compile(
    r"core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks"
    r"|precomposeunicode|autocrlf|worktree)|extensions\.(?:objectformat|refstorage)"
    r"|user\.(?:name|email)|remote\..*\.(?:url|fetch)|branch\..*\.(?:remote|merge)"
    r"|submodule\..*\.(?:url|active)"
)
_NAMES_A_PATH = r"^(core\.hookspath|core\.fsmonitor|include\.path|includeif\..*\.path)$"


class Repositories(NamedTuple):
    """The repositories of a tree that a sandbox could write to."""

    entries: list[Path]  # each `.git`, whether a folder, a file or a link
    git_dirs: set[Path]  # real paths, with those of submodules and linked work trees


def find(root: Path, writable: list[Path]) -> Repositories:
    """Search the whole tree, ignored folders too: the agent decides what is ignored."""
    if not is_within(root, writable):
        return Repositories([], set())
    search = ["find", str(root), "-iname", ".git", "-prune", "-print0"]
    printed = subprocess.run(search, capture_output=True, check=False).stdout
    entries = [Path(os.fsdecode(name)) for name in printed.split(b"\0")[:-1]]
    git_dirs = {each for entry in entries for each in _with_inner_git_dirs(git_dirs_of(entry))}
    return Repositories(entries, {each for each in git_dirs if is_within(each, writable)})


def git_dirs_of(entry: Path) -> list[Path]:
    """Return the folder that a `.git` stands for and, for a linked work tree, the shared one."""
    git_dir = _named_in(entry, "gitdir: ") or real_path(entry)
    folders = dict.fromkeys([git_dir, _named_in(git_dir / "commondir") or git_dir])
    return [folder for folder in folders if os.path.isdir(folder)]


def git_dirs_outside(root: Path) -> list[Path]:
    """Return the git folders of a linked work tree or a submodule, if they name it in turn."""
    folders = git_dirs_of(root / ".git")
    if not folders or folders[0].is_relative_to(root):
        return []
    git_dir = folders[0]
    work_tree = git.ask(git_dir, "config", "--file", "config", "core.worktree")
    if work_tree and real_path(git_dir / work_tree) == root:
        return [git_dir]
    return folders if _is_linked(git_dir) and _named_in(git_dir / "gitdir") == root / ".git" else []


def protection(repositories: Repositories) -> Access:
    """Return the rules that keep the repositories' hooks and settings as they are."""
    read_only = [
        entry for entry in repositories.entries if entry.is_symlink() or not entry.is_dir()
    ]
    # With a HEAD of its own and a damaged `.git`, the top folder would pass for a bare repository.
    read_only += [entry.with_name("HEAD") for entry in repositories.entries]
    reserved = []
    for git_dir in repositories.git_dirs:
        reserved += [git_dir / "hooks", git_dir / "commondir"]
        read_only += [git_dir / "config", git_dir / "config.worktree", git_dir / "gitdir"]
        read_only += [hook for hook in (git_dir / "hooks").glob("*") if hook.is_symlink()]
    for entry in repositories.entries:
        reserved += _paths_in_settings(entry.parent)
    read_only += [real_path(path) for path in read_only + reserved if path.is_symlink()]
    return Access(read_only=tuple(read_only), reserved=tuple(reserved))


def ignoring_placeholders(root: Path, access: Access, temp: Path) -> dict[str, str]:
    """Return variables with which `git stash -u` and `git clean` pass over the placeholders."""
    held = (path for path in access.reserved if path.is_relative_to(root) and path.is_dir())
    rules = [
        f"/{glob.escape(str(path.relative_to(root)))}" for path in held if is_placeholder(path)
    ]
    git_dirs = git_dirs_of(root / ".git")
    if not (rules and git_dirs):
        return {}
    named = git.ask(root, "config", "--type=path", "core.excludesFile")
    users = root / named if named else expanded("{config}/git/ignore")[0]
    content = users.read_bytes() if users.is_file() else b""
    ignored, settings = temp / "untildone-ignored", temp / "untildone-gitconfig"
    ignored.write_bytes(content + os.fsencode("\n".join(["", *rules, ""])))
    git.call("config", "--file", str(settings), "core.excludesFile", str(ignored), cwd=root)
    number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(number + 1),
        # For this repository alone, and not for those that its tests make.
        f"GIT_CONFIG_KEY_{number}": f"includeIf.gitdir:{glob.escape(str(git_dirs[0]))}.path",
        f"GIT_CONFIG_VALUE_{number}": str(settings),
    }


def has_hooks(root: Path) -> bool:
    """Whether a commit in this tree would run a program of the user's choosing."""
    folder = root / git.ask(root, "rev-parse", "--git-path", "hooks")
    is_configured = git.ask(root, "config", "--get-regexp", r"^hook\..*\.command$")
    return bool(is_configured) or any(hook.suffix != ".sample" for hook in folder.glob("*"))


def disarm(git_dir: Path, saved: protected_paths.Saved) -> None:
    """Take from a new repository whatever would make git run a program."""
    hooks, config = git_dir / "hooks", git_dir / "config"
    if hooks.is_symlink() or any(hook.suffix != ".sample" for hook in hooks.glob("*")):
        saved.take(hooks)
    saved.take(git_dir / "config.worktree")
    if not _is_linked(git_dir):
        saved.take(git_dir / "commondir")
    settings = _settings(Path("/"), "--file", str(config), "--list") if config.is_file() else []
    harmless = [pair for pair in settings if _HARMLESS_SETTING.fullmatch(pair[0])]
    if (harmless != settings or config.is_symlink()) and saved.take(config):
        replace_file(config, b"")
        for key, value in harmless:
            git.call("config", "--file", str(config), "--add", "--", key, value, cwd=Path("/"))


def _is_linked(git_dir: Path) -> bool:
    """Whether this is a linked work tree's git folder, in its usual place in the shared one."""
    shared = _named_in(git_dir / "commondir")
    return shared is not None and git_dir.parent == shared / "worktrees"


def _with_inner_git_dirs(git_dirs: list[Path]) -> Iterator[Path]:
    for git_dir in git_dirs:
        yield git_dir
        yield from (real_path(each) for each in git_dir.glob("worktrees/*") if each.is_dir())
        for folder, below, files in os.walk(git_dir / "modules"):
            if "HEAD" in files:
                below.clear()
                yield from _with_inner_git_dirs([real_path(Path(folder))])


def _paths_in_settings(work_tree: Path) -> Iterator[Path]:
    """Yield the hooks' folder, and the other files that the repository's settings name."""
    for key, value in _settings(work_tree, "--type=path", "--get-regexp", _NAMES_A_PATH):
        if key.startswith("include"):
            yield from (folder / value for folder in git_dirs_of(work_tree / ".git"))
        elif key == "core.hookspath":
            folder = work_tree / value
            yield folder.parent if folder.name == "_" else folder  # husky's call those above them
        elif "/" in value:
            yield work_tree / value


def _settings(cwd: Path, *arguments: str) -> list[tuple[str, str]]:
    printed = os.fsdecode(git.call("config", "-z", *arguments, cwd=cwd).stdout)
    return [entry.partition("\n")[::2] for entry in printed.split("\0")[:-1]]


def _named_in(file: Path, prefix: str = "") -> Path | None:
    """Return the real path that a one-line file of git's names, if it is such a file."""
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return None
    with file.open("rb") as opened:
        line = os.fsdecode(opened.read(4096)).partition("\0")[0].rstrip("\r\n")
    return real_path(file.parent / line.removeprefix(prefix))
