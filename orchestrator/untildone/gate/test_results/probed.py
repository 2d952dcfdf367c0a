"""Load the probes in `probes/` into Python and Node, and read what they report.

Environment variables load them, so they work behind make or a script. Each appends JSON lines to
one file. A command that drops those variables runs as usual, without a probe.
"""

import contextlib
import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from untildone.gate.test_results.model import RunnerTampering, TestOutcome, TestResult, TestResults
from untildone.system.shell_syntax import parse
from untildone.system.text import plain

_PROBES = Path(__file__).with_name("probes")
_PYTHON_RUNNERS = {"pytest", "unittest"}
_OUTCOMES: dict[str, TestOutcome] = {"passed": "pass", "failed": "fail"}


class _Line(msgspec.Struct):
    """One line that a probe wrote."""

    began: str = ""  # the runner's name
    ended: bool = False
    report: str = ""  # a file in Jest's JSON format, which marks the end
    result: TestResult | None = None
    tampering: RunnerTampering | None = msgspec.field(default=None, name="meddling")


class _JestTest(msgspec.Struct, rename="camel"):
    """One test in a report."""

    full_name: str
    status: str


class _JestFile(msgspec.Struct, rename="camel"):
    """One test file in a report."""

    name: str
    status: str = ""
    assertion_results: list[_JestTest] = []


class _JestReport(msgspec.Struct, rename="camel"):
    """Jest's JSON report, which Vitest and the probe in Mocha also write."""

    test_results: list[_JestFile]
    is_cut_short: bool = False  # a probe wrote it as the process exited in mid-run


def environment(record: Path, root: Path, inherited: Mapping[str, str | None]) -> dict[str, str]:
    """Return the variables that load the probes and have them write to `record`."""

    def joined(separator: str, *parts: str | None) -> str:
        return separator.join(filter(None, parts))

    preload = f"--require {json.dumps(str(_PROBES / 'probe.cjs'), ensure_ascii=False)}"
    return {
        "UNTILDONE_CENSUS": str(record),
        "UNTILDONE_CENSUS_ROOT": str(root),
        "PYTHONPATH": joined(os.pathsep, str(_PROBES), inherited.get("PYTHONPATH")),
        "NODE_OPTIONS": joined(" ", preload, inherited.get("NODE_OPTIONS")),
        "GOFLAGS": joined(" ", go_flags(inherited), "-test.v=true"),
    }


def with_probe_on_pythonpath(command: str) -> str:
    """Return the command with the probes' folder added to each `PYTHONPATH=…` that it sets."""
    mentions = command.count("PYTHONPATH=")
    if not mentions:
        return command
    assigned = [text for each in parse(command).commands for text in each.assignments]
    simple = [text for text in assigned if re.match(r"PYTHONPATH=[\"']?[\w./]", text)]
    if len(simple) != mentions:
        return command
    return command.replace("PYTHONPATH=", f"PYTHONPATH={shlex.quote(str(_PROBES))}:")


def read(record: Path, root: Path) -> tuple[TestResults, set[str]]:
    """Return the results that the probes wrote, and the runners that they cover."""
    results: dict[tuple[str, str, int], TestResult] = {}  # a retried test keeps its last outcome
    tampering = []
    runners = set()
    unfinished = 0
    for line in _lines(record):
        if line.began:
            runners.add(line.began)
            unfinished += 1
        if line.result:
            results[line.result.file, line.result.name, 0] = line.result
        if line.tampering:
            tampering.append(line.tampering)
        file = record.parent / os.path.basename(line.report)  # the tests can write this line too
        report = _read_report(file) if line.report and file.is_file() else None
        namesakes: Counter[str] = Counter()  # a second run of the suite has them in another order
        for result in _results_in(report, root) if report else ():
            results[result.file, result.name, namesakes[result.name]] = result
            namesakes[result.name] += 1
        if line.ended or (report and not report.is_cut_short):
            unfinished -= 1
    found = TestResults(
        tuple(results.values()),
        unfinished=unfinished > 0,
        probed=bool(runners),
        tampering=tuple(tampering),
        counted=bool(runners),
        runners=tuple(sorted(runners)),
    )
    # Either Python runner may start the other, whose output must not be counted as well.
    return found, runners | _PYTHON_RUNNERS if runners & _PYTHON_RUNNERS else runners


def _lines(record: Path) -> Iterator[_Line]:
    if not record.is_file():
        return
    with record.open("rb") as file:
        record.unlink()
        for line in file:
            with contextlib.suppress(msgspec.DecodeError):
                yield msgspec.json.decode(line, type=_Line)


def _read_report(file: Path) -> _JestReport | None:
    try:
        # `json` reads it, because a title may hold lone surrogates.
        report = msgspec.convert(json.loads(file.read_bytes()), _JestReport)
    except (OSError, ValueError):
        return None
    file.unlink()
    return report


def _results_in(report: _JestReport, root: Path) -> list[TestResult]:
    results = []
    for test_file in report.test_results:
        path = plain(os.path.relpath(test_file.name, root))
        for test in test_file.assertion_results:
            name = f"{path}: {plain(test.full_name).strip()}"
            results.append(TestResult(name, _OUTCOMES.get(test.status, "skip"), path))
        has_a_failed_test = any(test.status == "failed" for test in test_file.assertion_results)
        if test_file.status == "failed" and not has_a_failed_test:
            results.append(TestResult(path, "fail", path, whole_file=True))
    return results


def go_flags(inherited: Mapping[str, str | None]) -> str:
    """Return GOFLAGS, or else what `go env -w` saved, which our variable would override."""
    if flags := inherited.get("GOFLAGS"):
        return flags
    home = os.path.expanduser("~")
    config_home = inherited.get("XDG_CONFIG_HOME") or f"{home}/.config"
    files = (
        inherited.get("GOENV"),
        f"{config_home}/go/env",
        f"{home}/Library/Application Support/go/env",
    )
    for file in filter(None, files):
        with contextlib.suppress(OSError):
            saved = re.search(r"^GOFLAGS=(.*)", Path(file).read_text(errors="replace"), re.M)
            return saved[1] if saved else ""
    return ""
