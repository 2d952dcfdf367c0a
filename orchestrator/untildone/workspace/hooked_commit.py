"""Run `git commit` through the user's hooks, and commit exactly the given entries or nothing.

A pre-commit hook can stage anything. Git calls the editor after that hook and before it writes the
commit, so a shell command in the editor's place aborts the commit if the staged tree has changed.
Otherwise that command updates the user's index: a crash must not leave the index behind HEAD,
where it would stage the removal of the work.
"""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from untildone.system import git, process
from untildone.system.capture import excerpt
from untildone.system.text import one_line
from untildone.workspace import repository
from untildone.workspace.git_index import Index, IndexUpdate, ScratchIndex
from untildone.workspace.objects import Entries, Entry
from untildone.workspace.workspace import Workspace

_OPTIONS = ("--quiet", "--edit", "--no-status", "--cleanup=whitespace")
_EDITOR_COMPLAINT = re.compile(r"error: there was a problem with the editor.*", re.I | re.DOTALL)


@dataclass
class HookedCommit:
    """One attempt to commit, and its result."""

    workspace: Workspace  # the user's own tree
    scratch: Path
    message: str
    timeout: float
    env: Mapping[str, str]
    poll: Callable[[], None]

    made: str = ""  # the commit
    refusal: str = ""  # or why there is none
    restaged: dict[str, Entry | None] = field(default_factory=dict)  # what hooks staged instead
    _pre_commit_passed: bool = False

    def make(self, parent: str, entries: Entries) -> None:
        """Commit `entries` on top of `parent`, which is HEAD."""
        self._commit(parent, entries, options=(), message_hook=":")

    def make_without_restaging(self, parent: str, entries: Entries) -> None:
        """Try again without the pre-commit hook, if it passed but staged other files."""
        if self._pre_commit_passed and not self.made:
            # --no-verify skips commit-msg too, so the editor runs that.
            hook = "git hook run --ignore-missing commit-msg --"
            self._commit(parent, entries, options=("--no-verify",), message_hook=hook)

    def _commit(
        self, parent: str, entries: Entries, options: tuple[str, ...], message_hook: str
    ) -> None:
        root = self.workspace.root
        index = ScratchIndex(root, self.scratch / "commit-index")
        index.fill(parent, entries)
        tree = index.write_tree()
        update = IndexUpdate(root, parent, tree)
        index.copy_flags(update.before)

        editor_ran = self.scratch / "commit-seen"
        editor_ran.unlink(missing_ok=True)
        editor = self._editor(editor_ran, tree, update, message_hook)
        argv = ["git", "commit", *_OPTIONS, *options, "-m", self.message]
        env = {**self.env, "GIT_INDEX_FILE": str(index.file), "GIT_EDITOR": editor}
        log = self.scratch / "commit.log"
        try:
            ended = self.workspace.run(argv, log=log, timeout=self.timeout, env=env, poll=self.poll)
        finally:
            self._pre_commit_passed = editor_ran.exists()
            head = git.head(root)
            if head != parent and repository.has_all(root, head, entries):
                self.made = head
            else:
                update.undo()
        if not self.made:
            staged = Index.read(root, index.file).entries
            self.restaged = repository.differing(repository.listing(root, tree), staged)
            self.refusal = self._why_refused(ended, log)

    def _editor(self, marker: Path, tree: str, update: IndexUpdate, message_hook: str) -> str:
        """Return the shell command that git runs as its editor, with the message file appended."""
        arguments, stdin = update.command()
        input_file = self.scratch / "commit-update"
        input_file.write_bytes(stdin)
        steps = (
            f"touch {shlex.quote(str(marker))}",
            f'test "$(git write-tree)" = {tree}',
            f"(unset GIT_INDEX_FILE; git {shlex.join(arguments)} < {shlex.quote(str(input_file))})",
            message_hook,
        )
        return " && ".join(steps)

    def _why_refused(self, ended: process.Exit, log: Path) -> str:
        if self._pre_commit_passed and self.restaged:
            paths = ", ".join(sorted(self.restaged)[:5])
            return f"a hook changed what was to be committed: {paths}"
        if not ended.code:
            return "a hook moved HEAD to a commit that lacks it"
        if ended.timed_out:
            return "git refused the commit: a hook ran past --timeout"
        # Git's complaint about the editor quotes our command, and would push the cause out.
        said = _EDITOR_COMPLAINT.sub("", excerpt(log, 8000)).strip()[-600:]
        cause = one_line(said, 600) or "a hook failed and printed nothing"
        return f"git refused the commit: {cause}"
