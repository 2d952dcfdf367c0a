"""`git commit` through the user's hooks, of exactly the given files or not at all.

A pre-commit hook can stage what it likes. Git calls the editor after that hook and before it writes the commit, so a
shell line in the editor's place calls the commit off if the staged tree is no longer ours. Otherwise that line brings
the user's index up to date, so that no crash leaves it behind HEAD, staging the removal of the work.
"""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from untildone.system import git, process
from untildone.system.capture import excerpt
from untildone.system.text import one_line
from untildone.workspace import commits
from untildone.workspace.checkpoints import Entry


@dataclass
class HookedCommit:
    root: Path
    scratch: Path
    message: str
    timeout: float
    env: Mapping[str, str]
    poll: Callable[[], None]

    made: str = ""  # the commit
    refusal: str = ""  # or why there is none
    restaged: dict[str, Entry | None] = field(
        default_factory=dict
    )  # what hooks staged in place of ours
    _hooks_agreed: bool = False

    def make(self, parent: str, entries: Mapping[str, Entry | None]) -> None:
        self._commit(parent, entries, (), ":")

    def make_without_restaging(self, parent: str, entries: Mapping[str, Entry | None]) -> None:
        """If pre-commit has agreed, it is not asked again. --no-verify skips commit-msg too, so the editor runs it."""
        if self._hooks_agreed and not self.made:
            self._commit(
                parent, entries, ("--no-verify",), "git hook run --ignore-missing commit-msg --"
            )

    def _commit(
        self, parent: str, entries: Mapping[str, Entry | None], options: tuple[str, ...], last: str
    ) -> None:
        root = self.root
        index, seen, update, log = (
            self.scratch / f"commit{end}" for end in ("-index", "-seen", "-update", ".log")
        )
        tree = commits.stage(root, index, parent, entries)
        forward, back = commits.following(root, parent, tree)
        update.write_bytes(commits.index_info(forward))
        seen.unlink(missing_ok=True)
        editor = (
            f'touch {shlex.quote(str(seen))} && test "$(git write-tree)" = {tree} && '
            f"(unset GIT_INDEX_FILE; git update-index -z --index-info < {shlex.quote(str(update))}) && {last}"
        )
        argv = [
            "git",
            "commit",
            "--quiet",
            "--edit",
            "--no-status",
            "--cleanup=whitespace",
            *options,
            "-m",
            self.message,
        ]
        env = {**self.env, "GIT_INDEX_FILE": str(index), "GIT_EDITOR": editor}
        try:
            ended = process.run(process.Command(argv, root, log, self.timeout, env), poll=self.poll)
        finally:
            self._hooks_agreed, head = seen.exists(), git.head(root)
            if head == parent or not commits.has_all(root, head, entries):
                commits.take_back(root, forward, back)
            else:
                self.made = head
        if self.made:
            return
        self.restaged = commits.differing(commits.listing(root, tree), commits.staged(root, index))
        if self._hooks_agreed and self.restaged:
            self.refusal = (
                f"a hook changed what was to be committed: {', '.join(sorted(self.restaged)[:5])}"
            )
        elif ended.code:
            said = (
                "a hook ran past --timeout" if ended.timed_out else one_line(excerpt(log, 600), 600)
            )
            self.refusal = f"git refused the commit: {said or 'a hook failed and printed nothing'}"
        else:
            self.refusal = "a hook moved HEAD to a commit that lacks it"
