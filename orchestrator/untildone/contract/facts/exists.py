"""`exists: PATH`: a file or folder is at that path or glob."""

import glob
import itertools
import os
from pathlib import Path


def decide(pattern: str, cwd: Path) -> tuple[bool, str]:
    """Return whether anything matches, and a line that says so."""
    matches = glob.iglob(pattern, root_dir=cwd, recursive=True)
    paths = itertools.chain([pattern], matches)  # a plain name may hold brackets
    holds = any(os.path.exists(cwd / path) for path in paths)
    return holds, f"{pattern} {'exists' if holds else 'does not exist'}"
