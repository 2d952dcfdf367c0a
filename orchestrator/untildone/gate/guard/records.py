"""What the guard keeps on disk between its calls, in a `guard` folder of the run or the project.

Files of a run:

    locks       the locked files
    hashed      the files that are held by hash
    carried     unapproved edits that earlier runs left in the tree
    installed   hashes of the installed runner
    ignore-rules   those that no checkpoint holds, as the run found them
    memory      the reruns and refusals of the last tree
    proof-*     the content that a finding showed to the user
    mark, built, now   empty; their change time is a timestamp

Files of the project:

    turn, ledger     the last turn, and the unapproved edits
    hashed, hashes   unapproved changes to files that are held by hash, and a cache of hashes
    installed        as for a run
    tests/*          test results, by tree and command
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from untildone.gate.context import GateContext
from untildone.gate.test_results.model import TestResults
from untildone.store.folders import Project
from untildone.store.locks import try_lock
from untildone.system.paths import private_dir, write_atomically

T = TypeVar("T")
_RESULTS_KEPT = 200
_LOCK_WAIT_SECONDS = 30


def of_run(context: GateContext, name: str) -> Path:
    return in_folder(context.run_dir, name)


def of_project(project: Project, name: str) -> Path:
    return in_folder(project.path, name)


def in_folder(folder: Path, name: str) -> Path:
    return folder / "guard" / name


def of_every_run(project: Project, name: str) -> Iterator[Path]:
    """Yield the record called `name` of every run and worker that has one."""
    for run in project.path.glob("lanes/*/*"):
        yield from run.glob(f"guard/{name}")
        yield from run.glob(f"workers/*/guard/{name}")


def save(file: Path, value: object) -> None:
    """Write a record. `json` does it, because a path that is not UTF-8 holds lone surrogates."""
    private_dir(file.parent)
    write_atomically(file, json.dumps(msgspec.to_builtins(value)).encode())


def load(file: Path, kind: type[T]) -> T | None:
    """Read a record, or return None if it is missing or damaged."""
    with contextlib.suppress(OSError, ValueError):
        return msgspec.convert(json.loads(file.read_bytes()), kind)
    return None


@contextlib.contextmanager
def editing(project: Project, name: str, kind: type[T]) -> Iterator[T]:
    """Lock and read a record of the project, and save it afterwards."""
    file = of_project(project, name)
    with try_lock(private_dir(file.parent) / f"{name}.lock", _LOCK_WAIT_SECONDS):
        record = load(file, kind) or kind()
        yield record
        save(file, record)


def digest(*parts: object) -> str:
    """Return a short hash of the values."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def stamp(context: GateContext, name: str = "now") -> int:
    """Record and return the file system's time, which lags the system clock."""
    file = of_run(context, name)
    private_dir(file.parent)
    file.touch()
    return changed_at(file)


def mark_time(context: GateContext) -> None:
    """Record the time from which changes count as the agent's."""
    stamp(context, "mark")


def marked_time(context: GateContext) -> int:
    """Return the time of the last `mark_time`."""
    return changed_at(of_run(context, "mark"))


def changed_at(file: str | Path) -> int:
    """Return the file's change time, which no program can set back, or 0 if it is missing."""
    try:
        return os.lstat(file).st_ctime_ns
    except OSError:
        return 0


def save_test_results(context: GateContext, tree: str, command: str, results: TestResults) -> None:
    file = _results_file(context, tree, command)
    save(file, results)
    for old in sorted(file.parent.iterdir(), key=changed_at)[:-_RESULTS_KEPT]:
        old.unlink(missing_ok=True)


def load_test_results(context: GateContext, tree: str, command: str) -> TestResults | None:
    return load(_results_file(context, tree, command), TestResults)


def _results_file(context: GateContext, tree: str, command: str) -> Path:
    # They belong to the project, because workers and later runs start from the same tree.
    workspace = context.workspace
    return of_project(workspace.project, "tests") / digest(tree, workspace.subdir, command)
