"""Which commit an ended run gives to the forge, and what must hold of it first."""

import contextlib

from untildone.commands.issue.job import Branch, Job
from untildone.commands.issue.starting_point import checkpoints_of
from untildone.core.outcome import Outcome
from untildone.core.phrases import listed
from untildone.errors import Refusal
from untildone.loop.delivery.for_pull_request import commit_for_pull_request
from untildone.loop.delivery.obstacle import Obstacle
from untildone.loop.lifecycle import holding
from untildone.loop.session import Observer, Session
from untildone.store.runs import Run
from untildone.system import git
from untildone.system.withholding import forms_of
from untildone.workspace import copies, repository
from untildone.workspace.authorship import all_work
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.commit_plan import are_as_on_disk
from untildone.workspace.provision import workspace_of

_LFS_POINTER = b"\n+oid sha256:"


def commit_to_push(job: Job, run: Run, branch: Branch) -> str:
    """Return the commit with the run's work, or "" if it has none that may be published."""
    state, point = run.state, run.state.settings.starts_from
    assert point and state.lifecycle.ending
    if state.lifecycle.ending.outcome == Outcome.DONE:
        commit = state.delivery.last.commit if state.delivery.last else ""
        if commit:
            _require_the_proved_tree(job, run, commit)
    elif branch.is_under_review or point.merge:
        return ""
    else:
        commit = _commit_unproved(job, run)
    if commit and commit != branch.tip:
        _require_fit_to_push(job, commit, branch)
    return commit


def _commit_unproved(job: Job, run: Run) -> str:
    state, point = run.state, run.state.settings.starts_from
    assert point
    copy = workspace_of(
        job.connection.project, run.folder, state.settings, state.start.subdir, "out"
    )
    work, last = all_work(copy.checkpoints, state.trees), state.delivery.last
    if last and (last.scope, last.work, last.obstacle) == ("unproved", work, None):
        return last.commit
    if not point.tip and work == state.trees.baseline:
        return ""
    with holding(run.folder), contextlib.ExitStack() as cleanup, contextlib.suppress(Obstacle):
        for _ in run.catch_up():  # what the user has told it meanwhile
            pass
        cleanup.callback(copies.remove, copy)
        copies.fill(copy, work, (), ())  # git reads the work's own ignore rules and attributes
        event = commit_for_pull_request(Session(run, copy, Observer()), point, "unproved")
        run.record(event)
        return event.commit
    return ""


def _require_the_proved_tree(job: Job, run: Run, commit: str) -> None:
    """Refuse a commit whose files are not those that the gate has passed."""
    project, trees = job.connection.project, run.state.trees
    home = Checkpoints(project.shadow, project.root)
    (committed,) = checkpoints_of(project, job.settings.lane, commit)
    files, work = repository.listing(project.root, commit), home.edits(trees.baseline, trees.work)
    # The rest are ignored files that --copy or --setup has provided.
    differing = [p for p in home.changed_paths(committed, trees.work) if p in files or p in work]
    if not are_as_on_disk(home, trees.work, {path: files.get(path) for path in differing}):
        raise Refusal(
            f"The commit differs from the tree that was proved, in {listed(sorted(differing))}.",
            "Stop ignoring what is work, or correct the git filter that changes it. "
            "Then start again with --fresh.",
        )


def _require_fit_to_push(job: Job, commit: str, branch: Branch) -> None:
    root = job.connection.project.root
    if branch.tip and not repository.holds(root, commit, branch.tip):
        raise Refusal(
            f"A push would drop commits of the branch {branch.name}.",
            "Start again from its tip, with --fresh.",
        )
    known = (f"^{each}" for each in (branch.base, branch.tip) if each)
    options = ("--patch", "--cc", "--text", "--no-ext-diff", "--no-textconv", "--no-color")
    changes = git.output(git.call("log", *options, commit, *known, "--", cwd=root))
    forms = (form for secret in job.connection.tokens for form in forms_of(secret))
    if any(form.encode() in changes for form in forms):
        raise Refusal(
            "The work holds the forge's token.",
            "Revoke that token. Then start again with --fresh and --isolate.",
        )
    if _LFS_POINTER in changes:
        raise Refusal(
            "The work changes files in Git LFS, whose content untildone does not upload.",
            "`untildone deliver` makes a local branch of it. Push that, then `untildone resume`.",
        )
