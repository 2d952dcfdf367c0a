"""Proved work as a commit, on HEAD or on a new branch."""

from collections.abc import Collection
from pathlib import Path

from untildone.contract.model import Settings
from untildone.core.events import Delivered, Ending, Opened, Trees, TreesMoved
from untildone.core.outcome import Outcome
from untildone.core.phrases import count, listed
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.loop.delivery.obstacle import Obstacle
from untildone.loop.session import Session
from untildone.system import git
from untildone.system.secrets import redact
from untildone.system.text import one_line, plain
from untildone.workspace import commits
from untildone.workspace.authorship import Authorship, replay
from untildone.workspace.checkpoints import Change, Checkpoints, Entry, forget_bytecode
from untildone.workspace.hooked_commit import HookedCommit

LENT_TREE = "UNTILDONE_COMMITTING"  # tells a hook which tree's lock its parent holds
_SIGNATURE = "Proved by untildone, run "
_REMEDY = "Put that right, then `untildone resume`; or commit by hand."


def require_deliverable(settings: Settings, root: Path, continues: bool) -> None:
    if not (settings.commit or settings.branch):
        return
    if not git.ask(root, "rev-parse", "--git-dir"):
        raise Invalid(
            "--commit and --branch need a git repository.",
            "Run `git init`, or leave the option out.",
        )
    if not git.ask(root, "var", "GIT_COMMITTER_IDENT"):
        raise Invalid(
            "git does not know who would commit.", "Set user.name and user.email with `git config`."
        )
    if not (name := settings.branch):
        return
    if not git.ask(root, "check-ref-format", "--branch", name):
        raise Invalid(f"{name!r} cannot be a branch's name.", "Choose another for --branch.")
    if other := commits.branch_in_the_way(root, name):
        raise Invalid(
            f"git cannot have a branch {name} beside the branch {other}.",
            "Choose another for --branch.",
        )
    if not continues and commits.tip(root, name) and not _is_spent(root, name):
        raise Invalid(
            f"The branch {name} exists already.",
            "Merge or delete it, or choose another name for --branch.",
        )


def branch_is_outdated(state: State, root: Path) -> bool:
    """Whether the branch that this run made is gone, or no longer starts from HEAD. Only a new run can help then."""
    if not (state.settings.branch and state.delivery.commit):
        return False
    tip = commits.tip(root, state.settings.branch)
    return (
        not commits.holds(root, tip, state.delivery.commit)
        or git.head(root) != state.lifecycle.head
    )


def _is_spent(root: Path, name: str) -> bool:
    """A branch of an earlier run that has been merged, and that nobody stands on. Moving it loses nothing."""
    place, _, body = git.ask(
        root, "for-each-ref", "--format=%(worktreepath)%00%(body)", f"refs/heads/{name}"
    ).partition("\0")
    return not place and _SIGNATURE in body and commits.holds(root, "HEAD", commits.tip(root, name))


def commit(session: Session, users: Checkpoints, disk: str, so_far: str = "") -> None:
    """Commit the work, and record what came of it. `disk` is the user's tree with the work, as `users` last saw it."""
    state, root = session.state, session.workspace.project.root
    parent = git.head(root)
    own = _own_changes(session, parent, since_last_commit=True)
    summary, made, obstacle = "nothing new to commit", parent, None
    if git.ask(root, "rev-parse", "--verify", "--quiet", "MERGE_HEAD"):
        obstacle = _blocked("a merge is under way, so it was not committed")
    elif own.entangled:
        reason = f"it cannot be committed without your own uncommitted work in {listed(sorted(own.entangled))}"
        obstacle = _blocked(reason, "Commit that by hand, then `untildone resume`.")
    elif own.entries:
        env = {LENT_TREE: str(session.workspace.project.path)}
        attempt = HookedCommit(
            root, session.folder.path, _message(state), state.settings.timeout, env, session.poll
        )
        attempt.make(parent, own.entries)
        changes = users.changes(disk, disk := users.snapshot())
        reworked = {c.path for c in changes} & {*own.entries, *attempt.restaged}.difference(
            state.progress.byproducts
        )
        _take_in(session, changes, reworked)
        if not reworked and attempt.restaged and _are_as_on_disk(users, disk, attempt.restaged):
            attempt.make_without_restaging(parent, own.entries)
        if attempt.made:
            made, summary = (
                attempt.made,
                f"committed {count(len(own.entries), 'file')} as {attempt.made[:10]}",
            )
        elif reworked:
            made, summary = (
                "",
                f"a hook changed {listed(sorted(reworked))}, so nothing is committed yet",
            )
        else:
            obstacle = _blocked(attempt.refusal)
        if reworked:  # the gate has yet to see them, so the work counts as not delivered
            session.record(_delivery(state, so_far, summary, "", disk, made))
            return
    if obstacle:
        session.record(
            _delivery(state, so_far, "nothing committed", state.trees.work, disk, "", obstacle)
        )
    else:
        session.record(_delivery(state, so_far, summary, session.state.trees.work, disk, made))


def _delivery(
    state: State,
    so_far: str,
    summary: str,
    work: str,
    disk: str,
    made: str,
    obstacle: Ending | None = None,
) -> Delivered:
    home = disk if state.settings.worktree else ""
    return Delivered("; ".join(filter(None, (so_far, summary))), work, obstacle, home, made)


def _take_in(session: Session, changes: list[Change], reworked: Collection[str]) -> None:
    """What hooks did to the commit's files is the run's work. Any other change meanwhile is the user's."""
    if not changes:
        return
    checkpoints, trees = session.workspace.checkpoints, session.state.trees
    entries = {change.path: change.after for change in changes}
    work, settled, disk = (
        checkpoints.compose(tree, entries) for tree in (trees.work, trees.settled, trees.disk)
    )
    if session.state.settings.worktree:
        checkpoints.restore(trees.disk, disk)
    forget_bytecode(session.workspace.root, entries)
    theirs = {path: entry for path, entry in entries.items() if path not in reworked}
    session.record(
        TreesMoved(Trees(checkpoints.compose(trees.baseline, theirs), work, settled, disk))
    )


def _are_as_on_disk(users: Checkpoints, disk: str, staged: dict[str, Entry | None]) -> bool:
    """Then a hook only ran `git add` on what the user has not committed."""
    files = users.entries(disk)
    return all(
        commits.imported(users.root, path, files.get(path), users) == entry
        for path, entry in staged.items()
    )


def branch(session: Session, name: str, remark: str) -> Delivered:
    state, root = session.state, session.workspace.project.root
    own = _own_changes(session, state.lifecycle.head, since_last_commit=False)
    if not (entries := own.entries | own.entangled):
        return Delivered(f"nothing to put on a branch, so none was made{remark}", state.trees.work)
    newer = commits.differing(
        commits.listing(root, state.start.head), commits.listing(root, state.lifecycle.head)
    )
    if clashes := own.entangled.keys() & newer:  # the branch would undo those commits
        reason = f"it conflicts with your newer commits in {listed(sorted(clashes))}"
        raise Obstacle(
            Outcome.BLOCKED,
            reason,
            "`untildone diff` shows the work. --fresh starts again from HEAD.",
        )
    tree = commits.stage(root, session.folder.path / "commit-index", state.lifecycle.head, entries)
    tip = commits.tip(root, name)
    made = state.delivery.commit if commits.holds(root, tip, state.delivery.commit) else tip
    if (
        not made
        or git.ask(root, "rev-parse", f"{made}^{{tree}}", f"{made}^@")
        != f"{tree}\n{state.lifecycle.head}".strip()
    ):
        if tip and not _is_spent(root, name):
            raise Obstacle(
                Outcome.BLOCKED, f"the branch {name} exists", "Rename it, then `untildone resume`."
            )
        parents = ("-p", state.lifecycle.head) if state.lifecycle.head else ()
        made = (
            git.output(git.call("commit-tree", tree, *parents, "-m", _message(state), cwd=root))
            .decode()
            .strip()
        )
        if (done := git.call("update-ref", f"refs/heads/{name}", made, tip, cwd=root)).returncode:
            reason = f"git refused the branch {name}: {one_line(plain(done.stderr), 600)}"
            raise Obstacle(Outcome.BLOCKED, reason, "Put that right, then `untildone resume`.")
    summary = f"on the branch {name}"
    summary += (
        f"; with your uncommitted work in {listed(sorted(own.entangled))}" if own.entangled else ""
    )
    if lacking := commits.uncommitted(root).difference(own.entangled):
        summary += f"; it was proved with your uncommitted work in {listed(sorted(lacking))}, which the branch lacks"
    return Delivered(summary + remark, state.trees.work, commit=made)


def _own_changes(session: Session, parent: str, *, since_last_commit: bool) -> commits.OwnChanges:
    """What `parent` lacks of the run's work."""
    state, checkpoints, root = (
        session.state,
        session.workspace.checkpoints,
        session.workspace.project.root,
    )
    authorship, proved, is_refused = Authorship(state.start.tree), state.start.tree, False
    for before, event, after in replay(session.run):
        edited = authorship.after_event(checkpoints, event, before.trees, after.trees)
        # Whoever mends the agent's lines after a refused commit means them to be committed.
        authorship = Authorship(edited.users, authorship.mixed) if is_refused else edited
        is_refused = bool(
            after.delivery.last and after.delivery.last.obstacle and after.settings.commit
        ) or (is_refused and not isinstance(event, Opened))
        if (
            isinstance(event, Delivered)
            and since_last_commit
            and commits.holds(root, parent, event.commit)
        ):
            authorship = Authorship(event.work or proved)
        proved = after.progress.gate.work if after.progress.gate else proved
    changes = checkpoints.changes(authorship.users, state.trees.work)
    heads = (
        (parent,) if state.settings.branch else (state.start.head, parent)
    )  # a copy may lack newer commits
    return commits.own_changes(root, checkpoints, changes, heads, authorship.mixed)


def _message(state: State) -> str:
    return f"{one_line(redact(plain(state.contract.goal)), 72)}\n\n{_SIGNATURE}{state.start.run}.\n"


def _blocked(reason: str, need: str = _REMEDY) -> Ending:
    return Obstacle(Outcome.BLOCKED, reason, need).ending
