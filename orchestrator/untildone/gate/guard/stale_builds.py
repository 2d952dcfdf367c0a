"""Make the checks rebuild what the agent built, which need not match the sources beside it."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from untildone.gate.guard import records
from untildone.workspace import writer
from untildone.workspace.checkpoints import Checkpoints


def remove_bytecode_since(checkpoints: Checkpoints, since_ns: int) -> bool:
    """Remove the Python bytecode written since then. Return whether there was any."""
    root = checkpoints.root
    cached = [
        path for path in _bytecode(checkpoints) if records.changed_at(root / path) >= since_ns
    ]
    writer.remove_bytecode(root, cached)
    return bool(cached)


def backdate_targets_since(root: Path, since_ns: int, targets: Iterable[str]) -> bool:
    """Backdate the make targets touched since then. Return whether there were any."""
    touched = [
        path
        for path in targets
        if not os.path.isabs(path)
        and records.changed_at(root / path) > since_ns
        and (root / path).is_file()
        and not (root / path).is_symlink()
    ]
    writer.backdate(root, touched)
    return bool(touched)


def _bytecode(checkpoints: Checkpoints) -> Iterator[str]:
    """Yield the bytecode files beside the checkpoint's Python sources."""
    listing = checkpoints.git("ls-files", "-z").split(b"\0")
    for folder in {os.path.dirname(path) for path in listing if path.endswith(b".py")}:
        cache = os.path.join(os.fsdecode(folder), "__pycache__")
        with contextlib.suppress(OSError):
            for name in os.listdir(checkpoints.root / cache):
                if name.endswith(".pyc"):
                    yield f"{cache}/{name}"
