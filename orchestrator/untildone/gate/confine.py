"""`--sandbox` for a run: its locked files and the state folder are read-only to whatever the agent chose to run."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from untildone.core.proof import Check
from untildone.gate import guard
from untildone.gate.bench import Bench
from untildone.gate.checks import run_command
from untildone.system import process, sandbox


def sandbox_prefix(bench: Bench, *writable: Path) -> list[str]:
    return sandbox.prefix(bench.workspace.root, guard.locked_paths(bench), writable, bench.run_dir)


def run_confined(bench: Bench, check_id: str, command: str) -> Check:
    """`run_command` for a command that the agent wrote, such as one that a replan added."""
    if not bench.settings.sandbox:
        return run_command(bench, check_id, command)
    confined = shlex.join([*sandbox_prefix(bench), *process.shell(command)])
    return replace(run_command(bench, check_id, confined), command=command)
