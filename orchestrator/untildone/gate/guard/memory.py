"""What the guard keeps on disk between its calls."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from untildone.gate.bench import Bench
from untildone.gate.census.model import Census
from untildone.system.paths import private_dir, write_atomically

T = TypeVar("T")
_CENSUSES_KEPT = 200


def of_run(bench: Bench, name: str) -> Path:
    return bench.run_dir / "guard" / name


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


def clock(bench: Bench, name: str = "now") -> int:
    """The file system's time, which lags the system's and is the one that stamps the agent's files."""
    private_dir((file := of_run(bench, name)).parent)
    file.touch()
    return changed_at(file)


def mark_time(bench: Bench) -> None:
    """What changes from now on is the agent's doing."""
    clock(bench, "mark")


def marked_time(bench: Bench) -> int:
    return changed_at(of_run(bench, "mark"))


def changed_at(file: str | Path) -> int:
    """No program can set this time back."""
    try:
        return os.lstat(file).st_ctime_ns
    except OSError:
        return 0


def save_census(bench: Bench, tree: str, command: str, census: Census) -> None:
    save(file := _census_file(bench, tree, command), census)
    for old in sorted(file.parent.iterdir(), key=changed_at)[:-_CENSUSES_KEPT]:
        old.unlink(missing_ok=True)


def load_census(bench: Bench, tree: str, command: str) -> Census | None:
    return load(_census_file(bench, tree, command), Census)


def _census_file(bench: Bench, tree: str, command: str) -> Path:
    """With the project and not the run, because parallel workers and later runs start from the same tree."""
    return bench.workspace.project.path / "guard" / "tests" / digest(tree, bench.workspace.subdir, command)
