"""One run of one command in which some tests may fail."""

import contextlib
import json
import os
import platform
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from untildone.gate.context import GateContext
from untildone.gate.known_failures import globs, start
from untildone.gate.test_results import probed
from untildone.gate.test_results.model import TestResult, TestResults
from untildone.system.text import plain

_PROBES = Path(probed.__file__).with_name("probes")
_RUST_SYSTEMS = ("UNKNOWN_LINUX_GNU", "UNKNOWN_LINUX_MUSL", "APPLE_DARWIN")


class Allowed(Struct, frozen=True):
    """The tests that may fail: those of `ids`, as often as they are listed, and all of `globs`."""

    ids: tuple[str, ...] = ()
    globs: tuple[str, ...] = ()


EVERY_TEST = Allowed(globs=("*",))


class Excused(Struct, frozen=True):
    """What came of a run in which some tests were allowed to fail."""

    results: TestResults  # in which the excused tests have passed
    ids: tuple[str, ...] = ()
    unreached: tuple[str, ...] = ()  # those of `ids` that no probe excused inside their runner
    too_many: tuple[str, ...] = ()  # those of `ids` that failed more often than is allowed


class _Line(Struct):
    """A probe's report of a test that it has excused, and how the runner then shows it."""

    id: str
    shown: Literal["pass", "skip", "fail", "absent"]


def allowed_in(context: GateContext, command: str) -> Allowed:
    """Return the tests that match the contract's globs and failed at the start."""
    given = context.contract.known_failures
    if not given or context.sets_the_baseline:  # what fails now, fails at the start
        return Allowed(globs=given)
    return Allowed(tuple(filter(globs.pattern(given).match, start.load(context, command).failed)))


class Excuser:
    """Tells the probes which tests may fail, and reads which of them did."""

    def __init__(self, allowed: Allowed, temp: Path | None = None) -> None:
        self._allowed = allowed
        self._temp = temp
        self._pattern = globs.pattern(allowed.globs)
        self._lines: list[_Line] = []

    @contextlib.contextmanager
    def environment(self, env: Mapping[str, str]) -> Iterator[Mapping[str, str]]:
        """Yield `env`, the variables of a `ResultCollector`, with those that load our probes."""
        if self._allowed == Allowed():
            yield env
            return
        with tempfile.TemporaryDirectory(prefix="untildone-known-", dir=self._temp) as name:
            folder = Path(name)
            allowed = {"ids": self._allowed.ids, "pattern": self._pattern.pattern}
            (folder / "allowed.json").write_text(json.dumps(allowed))
            (folder / "excused.jsonl").touch()
            yield {**env, **_probe_variables(folder, env)}
            excused = folder / "excused.jsonl"
            for line in excused.read_bytes().splitlines() if excused.is_file() else ():
                with contextlib.suppress(ValueError):
                    self._lines.append(msgspec.convert(json.loads(line), _Line))

    def apply(self, results: TestResults) -> Excused:
        """Return the results with the excused tests as passed ones."""
        if self._allowed == Allowed():
            return Excused(results)
        by_probes = [line.id for line in self._lines]
        shown_failing = [plain(line.id) for line in self._lines if line.shown == "fail"]
        others = Counter(start.failed_tests(results)) - Counter(shown_failing)
        ids = set(self._allowed.ids)
        unreached = [test for test in others.elements() if test in ids or self._pattern.match(test)]
        excused = (*by_probes, *unreached)
        beyond = Counter(excused) - Counter(self._allowed.ids)
        too_many = tuple(test for test in beyond if not self._pattern.match(test))
        lines = [*self._lines, *(_Line(test, "fail") for test in unreached)]
        return Excused(_as_passed(results, lines), excused, tuple(unreached), too_many)


def _probe_variables(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    # Go and cargo split their settings at spaces, which our own path may hold.
    wrapper = folder / "test-binary"
    program = shlex.join([sys.executable, "-I", "-S", str(_PROBES / "excuses.py")])
    wrapper.write_text(f'exec {program} "$@"\n')
    preload = json.dumps(str(_PROBES / "excuses.cjs"), ensure_ascii=False)
    variables = {
        "UNTILDONE_EXCUSES": str(folder),
        "NODE_OPTIONS": f"{env['NODE_OPTIONS']} --require {preload}",
        **_ctest_variables(folder / "bin", program),
    }
    if len(str(wrapper).split()) > 1:
        return variables
    if "-exec" not in env["GOFLAGS"]:
        variables["GOFLAGS"] = f"{env['GOFLAGS']} '-exec=/bin/sh {wrapper}'"
    machine = platform.machine().upper().replace("ARM64", "AARCH64")
    for system in _RUST_SYSTEMS:
        name = f"CARGO_TARGET_{machine}_{system}_RUNNER"
        variables[name] = os.environ.get(name) or f"/bin/sh {wrapper}"
    return variables


def _ctest_variables(folder: Path, program: str) -> dict[str, str]:
    """Put our program in front of ctest, which has no way to load a probe."""
    ctest = shutil.which("ctest")
    if not ctest:
        return {}
    folder.mkdir()
    (folder / "ctest").write_text(f'#!/bin/sh\nexec {program} {shlex.quote(ctest)} "$@"\n')
    (folder / "ctest").chmod(0o700)
    return {"PATH": f"{folder}:{os.environ.get('PATH', os.defpath)}"}


def _as_passed(results: TestResults, lines: list[_Line]) -> TestResults:
    pending = {plain(line.id): line.shown for line in lines}
    excused = set(pending)
    named = []
    for result in results.results:
        if result.name in excused and result.outcome != "pass" and not result.whole_file:
            named.append(TestResult(result.name, "pass", result.file))
            pending.pop(result.name, None)
        else:
            named.append(result)
    # The rest were left out of the run, or the runner has only counted them.
    named += [TestResult(test, "pass") for test, how in pending.items() if how != "pass"]
    shown, unnamed = Counter(pending.values()), results.unnamed
    failed = max(0, unnamed.failed - shown["fail"])
    unnamed = replace(
        unnamed,
        failed=failed,
        skipped=max(0, unnamed.skipped - shown["skip"]),
        failing=unnamed.failing if failed else (),
    )
    return replace(results, results=tuple(named), unnamed=unnamed)
