"""The probes in `probes/` ride into Python and Node on the environment, so make or a script between us is no obstacle.

Each appends JSON lines to one record. Where a command drops these variables, it runs just the same.
"""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from untildone.gate.test_results.model import RunnerTampering, TestOutcome, TestResult, TestResults
from untildone.system.shell_syntax import parse
from untildone.system.text import plain

_PROBES = Path(__file__).with_name("probes")
_OUTCOMES: dict[str, TestOutcome] = {"passed": "pass", "failed": "fail"}


class _Line(msgspec.Struct):
    began: str = ""  # the runner's name
    ended: bool = False
    report: str = ""  # a file in Jest's JSON format, which marks the end
    result: TestResult | None = None
    meddling: RunnerTampering | None = None


class _Assertion(msgspec.Struct, rename="camel"):
    full_name: str
    status: str


class _File(msgspec.Struct, rename="camel"):
    name: str
    status: str = ""
    assertion_results: list[_Assertion] = []


class _Report(msgspec.Struct, rename="camel"):
    test_results: list[_File]


def environment(record: Path, root: Path, inherited: Mapping[str, str | None]) -> dict[str, str]:
    def joined(separator: str, *parts: str | None) -> str:
        return separator.join(filter(None, parts))

    preload = f"--require {json.dumps(str(_PROBES / 'probe.cjs'), ensure_ascii=False)}"
    return {
        "UNTILDONE_CENSUS": str(record),
        "UNTILDONE_CENSUS_ROOT": str(root),
        "PYTHONPATH": joined(os.pathsep, str(_PROBES), inherited.get("PYTHONPATH")),
        "NODE_OPTIONS": joined(" ", preload, inherited.get("NODE_OPTIONS")),
        "GOFLAGS": joined(
            " ", inherited.get("GOFLAGS") or _saved_go_flags(inherited), "-test.v=true"
        ),
    }


def keeping_probe(command: str) -> str:
    """`PYTHONPATH=src pytest` would drop the probe, so its folder is put in front of such a value."""
    if not (mentions := command.count("PYTHONPATH=")):
        return command
    assigned = [text for each in parse(command).commands for text in each.assignments]
    if mentions != sum(bool(re.match(r"PYTHONPATH=[\"']?[\w./]", text)) for text in assigned):
        return command
    return command.replace("PYTHONPATH=", f"PYTHONPATH={shlex.quote(str(_PROBES))}:")


def read(record: Path, root: Path) -> tuple[TestResults, set[str]]:
    """The census, and the runners that it covers."""
    results: dict[
        tuple[str, str, int], TestResult
    ] = {}  # a test that is run again keeps its last outcome
    meddling, runners, running = [], set(), 0
    for line in _lines(record):
        if line.began:
            runners.add(line.began)
        if line.result:
            results[line.result.file, line.result.name, 0] = line.result
        if line.meddling:
            meddling.append(line.meddling)
        reported = _report(Path(line.report), root) if line.report else None
        results |= {
            (each.file, each.name, index): each for index, each in enumerate(reported or ())
        }
        running += bool(line.began) - (line.ended or reported is not None)
    seen = bool(runners)
    census = TestResults(
        tuple(results.values()),
        unfinished=running > 0,
        probed=seen,
        tampering=tuple(meddling),
        counted=seen,
    )
    return census, runners


def _lines(record: Path) -> Iterator[_Line]:
    with contextlib.suppress(FileNotFoundError), record.open("rb") as file:
        record.unlink()
        for line in file:
            with contextlib.suppress(msgspec.DecodeError):
                yield msgspec.json.decode(line, type=_Line)


def _report(file: Path, root: Path) -> list[TestResult] | None:
    try:
        report = msgspec.convert(
            json.loads(file.read_bytes()), _Report
        )  # json, as titles may hold lone surrogates
    except (OSError, ValueError):
        return None
    file.unlink()
    results = []
    for each in report.test_results:
        path = plain(os.path.relpath(each.name, root))
        for test in each.assertion_results:
            results.append(
                TestResult(
                    f"{path}: {plain(test.full_name).strip()}",
                    _OUTCOMES.get(test.status, "skip"),
                    path,
                )
            )
        if each.status == "failed" and not any(
            test.status == "failed" for test in each.assertion_results
        ):
            results.append(TestResult(path, "fail", path, whole_file=True))
    return results


def _saved_go_flags(inherited: Mapping[str, str | None]) -> str:
    """What `go env -w` saved, which the variable would otherwise override."""
    home = os.path.expanduser("~")
    folders = (
        inherited.get("XDG_CONFIG_HOME") or f"{home}/.config",
        f"{home}/Library/Application Support",
    )
    for file in filter(None, (inherited.get("GOENV"), *(f"{folder}/go/env" for folder in folders))):
        with contextlib.suppress(OSError):
            lines = Path(file).read_text(errors="replace").splitlines()
            return next(
                (line.removeprefix("GOFLAGS=") for line in lines if line.startswith("GOFLAGS=")), ""
            )
    return ""
