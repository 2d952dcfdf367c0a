"""`--sandbox` for a run: its locked files and the state folder are read-only to whatever the agent chose to run."""

from pathlib import Path

from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.system import sandbox


def sandbox_prefix(context: GateContext, *writable: Path) -> list[str]:
    root = context.workspace.root
    return sandbox.prefix(
        root, (root / path for path in guard.locked_paths(context)), writable, context.run_dir
    )
