"""The record of how one command's tests came out on the baseline."""

import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from untildone.gate.context import GateContext
from untildone.gate.test_results.model import TestResults
from untildone.system.paths import private_dir, write_atomically


class Start(Struct, frozen=True):
    """The tests that failed and passed. An id is listed once for each test that has it."""

    failed: tuple[str, ...] = ()
    passed: frozenset[str] = frozenset()
    is_complete: bool = False  # no failure can have kept later tests from running

    @classmethod
    def of(cls, results: TestResults, excused: Sequence[str], is_complete: bool) -> "Start":
        passed = frozenset(results.names("pass")).difference(excused)
        return cls((*excused, *failed_tests(results)), passed, is_complete)

    def beyond(self, failed: Sequence[str]) -> list[str]:
        """Return those of `failed` that did not fail at the start, or not as often."""
        return list(Counter(failed) - Counter(self.failed))


def failed_tests(results: TestResults) -> list[str]:
    """Return the ids of the failed tests. A file that cannot be loaded is no test."""
    return [each.name for each in results.results if each.outcome == "fail" and not each.whole_file]


def load(context: GateContext, command: str) -> Start:
    """Return the record for the baseline, which is empty if the command has not run there."""
    with contextlib.suppress(OSError, ValueError):
        stored = _file(context, context.trees.baseline, command).read_bytes()
        return msgspec.convert(json.loads(stored), Start)
    return Start()


def save(context: GateContext, baseline: str, command: str, start: Start) -> None:
    file = _file(context, baseline, command)
    private_dir(file.parent)
    # `json` writes it, because an id may hold lone surrogates.
    write_atomically(file, json.dumps(msgspec.to_builtins(start)).encode())


def _file(context: GateContext, baseline: str, command: str) -> Path:
    identity = ascii((baseline, command, context.contract.services))
    name = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return (context.shared_dir or context.run_dir) / "known-failures" / name
