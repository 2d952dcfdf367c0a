"""Taking a change back. Nobody can tell whose it was, so it is kept where the user can apply it again."""

from collections.abc import Sequence

from untildone.core.gate_report import Finding
from untildone.gate.context import GateContext
from untildone.system.paths import private_dir

_PATHS_KEPT = 50


def undo(context: GateContext, now: str, target: str, cause: str, paths: Sequence[str]) -> Finding:
    checkpoints = context.workspace.checkpoints
    patch = private_dir(context.run_dir / "undone") / f"{target[:6]}-{now[:12]}.patch"
    checkpoints.write_diff(target, now, patch, "--binary")
    checkpoints.restore(now, target)
    message = f"{cause}: the change was undone, and is kept in checkpoint {now[:12]}"
    return Finding("undone", message, tuple(paths[:_PATHS_KEPT]), kept=now, patch=str(patch))
