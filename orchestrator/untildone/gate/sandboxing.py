"""What `--sandbox` and `--isolate` take from the contract: the files that it locks and hides."""

from pathlib import Path

from msgspec.structs import replace

from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.gate.guard.hidden_files import hidden_files
from untildone.system import sandbox
from untildone.workspace.isolation.access import Access
from untildone.workspace.workspace import Workspace


def sandbox_prefix(context: GateContext, *writable: Path) -> list[str]:
    """Return the words that run a command in the sandbox, with `writable` left writable."""
    root = context.workspace.root
    locked = [root / path for path in guard.locked_paths(context)]
    return sandbox.prefix(root, locked, writable, context.run_dir)


def restrictions(context: GateContext, workspace: Workspace) -> Access:
    """Return the rules that keep the locked files read-only and the hidden check's unreadable."""
    context, root = replace(context, workspace=workspace), workspace.root
    locked = [root / path for path in guard.locked_paths(context)]
    hidden = hidden_files(context)
    return Access(
        read_only=tuple(sandbox.fewest_mounts(root, locked, "--isolate")),
        hidden=tuple({top / path for top in (root, workspace.project.root) for path in hidden}),
    )
