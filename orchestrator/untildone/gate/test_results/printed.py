"""Reading results from what runners print."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from untildone.core.gate_report import Tests
from untildone.gate.test_results.model import UNCOUNTED, TestOutcome, TestResult, TestResults
from untildone.system.text import plain

_LONGEST_LINE_BYTES = 4000
_MOST_LINES = 200_000
_WORTH_READING = re.compile(
    r"\s*(?:--- [PFS]|(?:not )?ok\b|# Subtest|type: 'suite'|[✔✖﹣▶●ℹ]|Tests:? |FAIL|ERROR|OK\b|PASS$|Ran \d|test "
    r'|running \d|failures:$|\{"(?:Time|Action)"|=+ |no tests ran|1\.\.\d|TAP version'
    r"|\d+ (?:passed|failed|skipped|errors?|deselected|xfailed|xpassed))"
)
_PYTEST_SUMMARY = re.compile(r"(?:=+ )?((?:\d+ [a-z ]+(?:, )?)+|no tests ran) in [\d.]+ ?s.*")
# What failing tests print is quoted between these lines, and may look like another runner's results.
_QUOTES = (
    (
        re.compile(r"=+ (?:FAILURES|ERRORS) =+"),
        re.compile(rf"=+ short test summary.*|{_PYTEST_SUMMARY.pattern}"),
    ),
    (re.compile(r"failures:"), re.compile(r"test result: .*")),
)
_WORDS: dict[str, TestOutcome] = {
    "pass": "pass",
    "ok": "pass",
    "✔": "pass",
    "fail": "fail",
    "failed": "fail",
    "✖": "fail",
}


def read(log: Path, root: Path, known: set[str]) -> TestResults:
    """`known` are the runners that a probe has reported on."""
    lines = list(_lines(log))
    readers = (reader for runner, reader in _READERS if runner not in known) if lines else ()
    return sum(filter(None, (reader(lines, root) for reader in readers)), UNCOUNTED)


def _lines(log: Path) -> Iterator[str]:
    quote_ends, kept = None, 0
    with contextlib.suppress(FileNotFoundError), log.open("rb") as file:
        while kept < _MOST_LINES and (raw := file.readline(_LONGEST_LINE_BYTES)):
            line = (plain(raw) if b"\x1b" in raw else raw.decode(errors="replace")).rstrip()
            if not _WORTH_READING.match(line) or (quote_ends and not quote_ends.fullmatch(line)):
                continue
            quote_ends = next((end for start, end in _QUOTES if start.fullmatch(line)), None)
            kept += 1
            yield line


def _matches(pattern: str | re.Pattern[str], lines: list[str]) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern).fullmatch, lines)))


def _outcome(word: str) -> TestOutcome:
    return _WORDS.get(word.lower(), "skip")


def _summed(summaries: list[re.Match[str]], failing: list[re.Match[str]]) -> TestResults | None:
    """From summaries such as `1 failed, 2 passed`."""
    text = " ".join(summary[1] for summary in summaries)

    def total(words: str) -> int:
        return sum(map(int, re.findall(rf"(\d+) (?:{words})\b", text)))

    names = tuple(dict.fromkeys(match[1] for match in failing))
    tests = Tests(
        total("passed|xpassed"),
        total("failed|errors?"),
        total("skipped|xfailed|todo|ignored"),
        names,
    )
    return TestResults(unnamed=tests) if summaries else None


def _pytest(lines: list[str], _: Path) -> TestResults | None:
    return _summed(
        _matches(_PYTEST_SUMMARY, lines), _matches(r"(?:FAILED|ERROR) ([^\s(]\S*).*", lines)
    )


def _unittest(lines: list[str], _: Path) -> TestResults | None:
    if not (ran := _matches(r"Ran (\d+) tests? in [\d.]+s", lines)):
        return None
    endings = " ".join(match[1] for match in _matches(r"(?:OK|FAILED) (\(.*\))", lines))
    skipped = sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d+)", endings)))
    failing = tuple(
        dict.fromkeys(match[1] for match in _matches(r"(?:FAIL|ERROR): (\S+ \([^)]*\)).*", lines))
    )
    passed = max(0, sum(int(match[1]) for match in ran) - skipped - len(failing))
    return TestResults(unnamed=Tests(passed, len(failing), skipped, failing))


def _jest(lines: list[str], _: Path) -> TestResults | None:
    return _summed(
        _matches(r"Tests: +(.*\d+ total)", lines), _matches(r" +● (?!Console$)(.+)", lines)
    )


def _vitest(lines: list[str], _: Path) -> TestResults | None:
    return _summed(
        _matches(r" +Tests  (\d.*\(\d+\)|no tests)", lines), _matches(r" FAIL  (.+)", lines)
    )


def _tap(lines: list[str], root: Path) -> TestResults | None:
    """node:test when piped, before Node 23; also bats and tape."""
    if not _matches(r"1\.\.\d+|TAP version \d+", lines):
        return None
    results: list[TestResult] = []
    suites: dict[int, str] = {}
    for line in lines:
        if opened := re.fullmatch(r"( *)# Subtest: (.*)", line):
            suites[len(opened[1])] = opened[2]
        elif test := re.fullmatch(r"( *)(not )?ok \d+ (?:- )?(.*?)( # (?i:skip|todo)\b.*)?", line):
            outcome: TestOutcome = "skip" if test[4] else "fail" if test[2] else "pass"
            results.append(_node_result(suites, len(test[1]), test[3], outcome, root))
        elif line.strip() == "type: 'suite'" and results and results[-1].outcome != "skip":
            results.pop()
    return TestResults(tuple(results))


def _node_spec(lines: list[str], root: Path) -> TestResults | None:
    if not _matches(r"ℹ tests \d+", lines):
        return None
    results = []
    suites: dict[int, str] = {}
    repeating = False
    for line in lines:
        repeating = line == "✖ failing tests:" or (repeating and not line.startswith("▶"))
        if opened := re.fullmatch(r"( *)▶ (.*)(?<!ms\))", line):
            suites[len(opened[1])] = opened[2]
        elif not repeating and (
            test := re.fullmatch(r"( *)([✔✖﹣]) (.*) \([\d.]+ms\)( # .*)?", line)
        ):
            is_a_suite = suites.pop(len(test[1]), None) == test[3]
            if not is_a_suite:
                results.append(
                    _node_result(suites, len(test[1]), test[3], _outcome(test[4] or test[2]), root)
                )
    return TestResults(tuple(results))


def _node_result(
    suites: dict[int, str], depth: int, title: str, outcome: TestOutcome, root: Path
) -> TestResult:
    if not depth and re.fullmatch(
        r"(?:/.*|\S+)\.[cm]?[jt]s", title
    ):  # a file that reported no test of its own
        file = os.path.relpath(title, root) if title.startswith("/") else title
        return TestResult(file, outcome, file, whole_file=True)
    return TestResult(
        " > ".join([*(name for level, name in sorted(suites.items()) if level < depth), title]),
        outcome,
    )


def _go(lines: list[str], _: Path) -> TestResults | None:
    results: list[TestResult] = []
    pending: list[tuple[str, TestOutcome]] = []
    verbose = mute = has_said_pass = False
    for line in map(_go_output, lines):
        verbose = verbose or line.startswith(("=== RUN", "PASS"))
        has_said_pass = has_said_pass or line == "PASS"
        if test := re.fullmatch(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)", line):
            pending.append((test[2], _outcome(test[1])))
        elif package := re.fullmatch(
            r"(ok|FAIL) *\t(\S+)\s+(?:[\d.]+s|\(cached\)|\[\w+ failed\]).*", line
        ):
            results += [TestResult(f"{package[2]}: {name}", outcome) for name, outcome in pending]
            if package[1] == "FAIL" and not any(outcome == "fail" for _, outcome in pending):
                results.append(TestResult(package[2], "fail", whole_file=True))
            mute = mute or (package[1] == "ok" and not has_said_pass)
            pending, has_said_pass = [], False
    if verbose or (results and all(result.whole_file for result in results)):
        return TestResults(tuple(results), ok_without_tests=mute)
    return (
        TestResults(ok_without_tests=True, counted=False) if mute else None
    )  # without -v, only the failures have names


def _go_output(line: str) -> str:
    with contextlib.suppress(ValueError):
        return str(json.loads(line).get("Output", "")).rstrip() if line.startswith("{") else line
    return ""


def _cargo(lines: list[str], _: Path) -> TestResults | None:
    if not (began := _matches(r"running \d+ tests?", lines)):
        return None
    summaries = _matches(r"test result: \w+\. (.*)", lines)
    tests = _matches(
        r"test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)(?:, .*)?", lines
    )
    named = TestResults(tuple(TestResult(test[1], _outcome(test[2])) for test in tests))
    summed = _summed(summaries, []) or named
    is_complete = (
        len(tests) >= summed.unnamed.passed + summed.unnamed.failed + summed.unnamed.skipped
    )
    return (named if is_complete else summed) + TestResults(unfinished=len(summaries) < len(began))


_READERS: tuple[tuple[str, Callable[[list[str], Path], TestResults | None]], ...] = (
    ("python", _pytest),
    ("python", _unittest),
    ("jest", _jest),
    ("vitest", _vitest),
    ("node", _tap),
    ("node", _node_spec),
    ("go", _go),
    ("cargo", _cargo),
)
