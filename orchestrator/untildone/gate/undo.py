"""Undoing a change whose author is unknown. It is kept as a patch that the user can apply again."""

from collections.abc import Sequence

from untildone.core.gate_report import Finding
from untildone.gate.context import GateContext
from untildone.system.paths import private_dir
from untildone.workspace import writer

_PATHS_KEPT = 50


def undo(context: GateContext, now: str, target: str, cause: str, paths: Sequence[str]) -> Finding:
    """Turn the tree from the checkpoint `now` into `target`. Raises if that cannot be done."""
    checkpoints = context.workspace.checkpoints
    patch = private_dir(context.run_dir / "undone") / f"{target[:6]}-{now[:12]}.patch"
    checkpoints.write_diff(target, now, patch, "--binary")
    writer.write(checkpoints, checkpoints.changes(now, target))
    message = f"{cause}: the change was undone, and is kept in checkpoint {now[:12]}"
    return Finding("undone", message, tuple(paths[:_PATHS_KEPT]), kept=now, patch=str(patch))
