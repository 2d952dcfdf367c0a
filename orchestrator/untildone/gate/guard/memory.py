"""What the guard keeps on disk between its calls."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from untildone.gate.context import GateContext
from untildone.gate.test_results.model import TestResults
from untildone.system.paths import private_dir, write_atomically

T = TypeVar("T")
_CENSUSES_KEPT = 200


def of_run(context: GateContext, name: str) -> Path:
    return context.run_dir / "guard" / name


def save(file: Path, value: object) -> None:
    """Through `json`, because a path that is not UTF-8 holds lone surrogates."""
    private_dir(file.parent)
    write_atomically(file, json.dumps(msgspec.to_builtins(value)).encode())


def load(file: Path, kind: type[T]) -> T | None:
    with contextlib.suppress(OSError, ValueError):
        return msgspec.convert(json.loads(file.read_bytes()), kind)
    return None


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def clock(context: GateContext, name: str = "now") -> int:
    """The file system's time, which lags the system's and is the one that stamps the agent's files."""
    private_dir((file := of_run(context, name)).parent)
    file.touch()
    return changed_at(file)


def mark_time(context: GateContext) -> None:
    """What changes from now on is the agent's doing."""
    clock(context, "mark")


def marked_time(context: GateContext) -> int:
    return changed_at(of_run(context, "mark"))


def changed_at(file: str | Path) -> int:
    """No program can set this time back."""
    try:
        return os.lstat(file).st_ctime_ns
    except OSError:
        return 0


def save_census(context: GateContext, tree: str, command: str, census: TestResults) -> None:
    save(file := _census_file(context, tree, command), census)
    for old in sorted(file.parent.iterdir(), key=changed_at)[:-_CENSUSES_KEPT]:
        old.unlink(missing_ok=True)


def load_census(context: GateContext, tree: str, command: str) -> TestResults | None:
    return load(_census_file(context, tree, command), TestResults)


def _census_file(context: GateContext, tree: str, command: str) -> Path:
    """With the project and not the run, because parallel workers and later runs start from the same tree."""
    return (
        context.workspace.project.path
        / "guard"
        / "tests"
        / digest(tree, context.workspace.subdir, command)
    )
