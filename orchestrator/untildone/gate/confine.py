"""`--sandbox` for a run: its locked files and the state folder are read-only to whatever the agent chose to run."""

from pathlib import Path

from untildone.gate import guard
from untildone.gate.bench import Bench
from untildone.system import sandbox


def sandbox_prefix(bench: Bench, *writable: Path) -> list[str]:
    root = bench.workspace.root
    return sandbox.prefix(root, (root / path for path in guard.locked_paths(bench)), writable, bench.run_dir)
