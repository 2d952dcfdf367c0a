"""Undoing a change whose author is unknown. It is kept as a patch that the user can apply again."""

from collections.abc import Sequence

from untildone.core.gate_report import Finding
from untildone.gate.context import GateContext
from untildone.system.paths import private_dir
from untildone.workspace import writer
from untildone.workspace.workspace import Workspace
from untildone.workspace.writer import notices

_PATHS_KEPT = 50


def undo(
    context: GateContext,
    now: str,
    target: str,
    cause: str,
    paths: Sequence[str],
    kind: str = "undone-edit",
) -> Finding:
    """Turn the tree from the checkpoint `now` into `target`. Raises if that cannot be done."""
    checkpoints = context.workspace.checkpoints
    patch = private_dir(context.run_dir / "undone") / f"{target[:6]}-{now[:12]}.patch"
    checkpoints.write_diff(target, now, patch, "--binary")
    writer.write(checkpoints, checkpoints.changes(now, target))
    message = f"{cause}: the change was undone, and is kept in checkpoint {now[:12]}"
    restore = context.workspace.command_to_apply(patch)
    named = tuple(paths[:_PATHS_KEPT])
    return Finding("undone", message, named, kept=now, patch=str(patch), restore=restore, kind=kind)


def tell_user(workspace: Workspace, undone: Finding) -> None:
    """Have the command say at its end what was undone in the user's tree, if no report will."""
    if workspace.is_copy:
        return
    text = undone.message
    if undone.restore:
        text += f". If it was yours, this restores it: {undone.restore}"
    notices.post(workspace.checkpoints, f"undone-{undone.kept}", text)
