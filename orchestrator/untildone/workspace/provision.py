"""Choosing where a run or a worker works, and making its copy ready."""

from collections.abc import Callable

from untildone.contract.model import Settings
from untildone.core.refused import Refused, options_that_allow
from untildone.errors import Invalid
from untildone.store.folders import Project, RunFolder
from untildone.system import process
from untildone.system.capture import excerpt
from untildone.system.text import one_line
from untildone.workspace import copies, writer
from untildone.workspace.workspace import Workspace


def workspace_of(
    project: Project, folder: RunFolder, settings: Settings, subdir: str, worker: str = ""
) -> Workspace:
    """Return the user's tree, or the copy that belongs to this run or worker."""
    if worker or settings.worktree:
        name = "-".join(filter(None, (folder.id, folder.lane, worker)))
        return copies.copy_of(project, name, subdir).isolated(settings)
    return Workspace.in_place(project, subdir).isolated(settings)


def provision(copy: Workspace, tree: str, settings: Settings, poll: Callable[[], None]) -> None:
    """Make the copy from a checkpoint and set it up, unless a crash has left it standing."""
    if copies.is_ready(copy):
        writer.recover(copy.checkpoints)
        return
    head = settings.starts_from.top if settings.starts_from else ""
    copies.fill(copy, tree, settings.share, settings.copy, head)
    if settings.setup:
        _set_up(copy, tree, settings, poll)
    copies.mark_ready(copy)


def _set_up(copy: Workspace, tree: str, settings: Settings, poll: Callable[[], None]) -> None:
    """Run the set-up command. Its new files are ignored from now on, and its edits are undone."""
    checkpoints, log = copy.checkpoints, copy.root.parent / "setup.log"
    env = {"UNTILDONE_ORIGINAL": str(copy.project.root)}
    refused: list[Refused] = []
    argv, confined = process.shell(settings.setup or ""), copy.isolated(settings, refused.extend)
    try:
        ended = confined.run(argv, log=log, timeout=settings.timeout, env=env, poll=poll)
    finally:  # the ending after a halt takes a checkpoint too
        checkpoints.ignore(checkpoints.untracked("--directory"))
        writer.write(checkpoints, checkpoints.changes(checkpoints.snapshot(), tree))
    if ended.code:
        output = ended.start_error or one_line(excerpt(log, 800), 800)
        remedy = "Correct --setup, or bring in what it lacks with --share or --copy."
        if options := options_that_allow(refused):
            remedy = f"If it needs what the sandbox refused, add {options}. Otherwise: {remedy}"
        raise Invalid(f"The setup command exited {ended.code} in the copy: {output}", remedy)
