"""Where a run or a worker does its work: in the user's tree, or in a copy."""

from collections.abc import Callable

from untildone.contract.model import Settings
from untildone.errors import Invalid
from untildone.store.folders import Project, RunFolder
from untildone.system import process
from untildone.system.capture import excerpt
from untildone.system.text import one_line
from untildone.workspace import copies
from untildone.workspace.workspace import Workspace


def workspace_of(
    project: Project, folder: RunFolder, settings: Settings, subdir: str, worker: str = ""
) -> Workspace:
    if worker or settings.worktree:
        return copies.copy_of(
            project, "-".join(filter(None, (folder.id, folder.lane, worker))), subdir
        )
    return Workspace.in_place(project, subdir)


def provision(copy: Workspace, tree: str, settings: Settings, poll: Callable[[], None]) -> None:
    """Make the copy from a checkpoint, unless a crash has left it standing."""
    if copies.is_ready(copy):
        copy.checkpoints.recover()
        return
    copies.fill(copy, tree, settings.share, settings.copy)
    if settings.setup:
        log = copy.root.parent / "setup.log"
        env = {**copy.env, "UNTILDONE_ORIGINAL": str(copy.project.root)}
        command = process.Command(
            process.shell(settings.setup), copy.cwd, log, settings.timeout, env
        )
        try:
            ended = process.run(command, poll=poll)
        finally:  # the ending after a halt takes a checkpoint too
            copy.checkpoints.leave_out_changes_since(tree)
        if ended.code:
            cause = f"The setup command exited {ended.code} in the copy: {one_line(excerpt(log, 800), 800)}"
            raise Invalid(
                cause, "Correct --setup, or bring in what it lacks with --share or --copy."
            )
    copies.mark_ready(copy)
