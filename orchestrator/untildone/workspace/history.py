"""Telling whether a repository is still where a run left it."""

import re
from pathlib import Path

from untildone.core.state import State
from untildone.system import git


def is_of_another_history(state: State, root: Path) -> bool:
    """Whether the repository at `root` has been replaced by one that the run knows nothing of."""
    if not state.start.head or git.checkout_id(root) in ("", state.lifecycle.checkout):
        return False
    heads = {state.start.head, state.lifecycle.head}
    if any(git.ask(root, "cat-file", "-t", head) == "commit" for head in heads):
        return False
    # A shallow clone, as in CI, lacks older commits, so only its remote can tell.
    is_shallow = git.ask(root, "rev-parse", "--is-shallow-repository") == "true"
    return not (is_shallow and state.start.origin == git.origin_id(root))


def has_switched_branch(state: State, root: Path) -> bool:
    """Whether HEAD has left the run's line of commits, or been checked out since its last event.

    A commit on the same branch is no switch, as agents make those.
    """
    then = state.lifecycle.head
    if not then or git.head(root) == then:
        return False
    if git.call("merge-base", "--is-ancestor", then, "HEAD", cwd=root).returncode:
        return True
    reflog = git.ask(root, "log", "--walk-reflogs", "--date=unix", "--format=%gd %gs", "-100")
    checkouts = re.findall(r"^HEAD@\{(\d+)\} checkout: ", reflog, re.MULTILINE)
    return any(int(time) >= int(state.budget.now) for time in checkouts)
