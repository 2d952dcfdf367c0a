"""`--sandbox`: make the locked files and the state folder read-only to the agent."""

from pathlib import Path

from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.system import sandbox


def sandbox_prefix(context: GateContext, *writable: Path) -> list[str]:
    """Return the words that run a command in the sandbox, with `writable` left writable."""
    root = context.workspace.root
    locked = [root / path for path in guard.locked_paths(context)]
    return sandbox.prefix(root, locked, writable, context.run_dir)
