"""Read test results from what runners print."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from untildone.core.gate_report import Tests
from untildone.gate.test_results.ctest import CtestOutput
from untildone.gate.test_results.model import TestOutcome, TestResult, TestResults
from untildone.gate.test_results.nextest import NextestOutput
from untildone.system.text import plain

_LONGEST_LINE_BYTES = 4000
_MOST_LINES = 200_000
_WORTH_READING = re.compile(
    r"\s*(?:--- [PFS]|(?:not )?ok\b|# Subtest|type: 'suite'|[✔✖﹣▶●ℹ]|Tests:? |FAIL|ERROR|OK\b"
    r'|PASS$|Ran \d|test |running \d|failures:$|\{"(?:Time|Action)"|=+ |no tests ran|1\.\.\d'
    r"|TAP version|\d+ (?:passed|failed|skipped|errors?|deselected|xfailed|xpassed)"
    r"|\d+ (?:passing|failing|pending))"
)
_PYTEST_SUMMARY = re.compile(r"(?:=+ )?((?:\d+ [a-z ]+(?:, )?)+|no tests ran) in [\d.]+ ?s.*")
# Between these lines stands what failing tests printed, which may look like a runner's results.
_QUOTES = (
    (
        re.compile(r"=+ (?:FAILURES|ERRORS) =+"),
        re.compile(rf"=+ short test summary.*|{_PYTEST_SUMMARY.pattern}"),
    ),
    (re.compile(r"failures:"), re.compile(r"test result: .*")),
)
_TAP_TEST = re.compile(r"( *)(not )?ok \d+ (?:- )?(.*?)( # (?i:skip|todo)\b.*)?")
_NODE_SPEC_TEST = re.compile(r"( *)([✔✖﹣]) (.*) \([\d.]+ms\)( # .*)?")
_NODE_FILE = re.compile(r"(?:/.*|\S+)\.[cm]?[jt]s")
_GO_TEST = re.compile(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)")
_GO_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)\s+(?:[\d.]+s|\(cached\)|\[\w+ failed\]).*")
_CARGO_TEST = re.compile(
    r"test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)(?:, .*)?"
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
    """Return the results in a command's log, apart from those of the `known` runners."""
    # These two start other runners and repeat their output, which must not be counted again.
    ctest, nextest = CtestOutput(), NextestOutput()

    def is_taken(line: str) -> bool:
        return nextest.take(line) if nextest.is_running else ctest.take(line) or nextest.take(line)

    others = itertools.filterfalse(is_taken, _lines(log))
    lines = list(itertools.islice(_worth_reading(others), _MOST_LINES))
    results = ctest.results() + nextest.results()
    for runner, reader in _READERS:
        if lines and runner not in known and (found := reader(lines, root)):
            results += replace(found, runners=(runner,))
    return results


def _lines(log: Path) -> Iterator[str]:
    with contextlib.suppress(FileNotFoundError), log.open("rb") as file:
        while raw := file.readline(_LONGEST_LINE_BYTES):
            yield (plain(raw) if b"\x1b" in raw else raw.decode(errors="replace")).rstrip()


def _worth_reading(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines that may hold results, without the output of failing tests."""
    quote_ends = None
    for line in filter(_WORTH_READING.match, lines):
        if not quote_ends or quote_ends.fullmatch(line):
            quote_ends = next((end for start, end in _QUOTES if start.fullmatch(line)), None)
            yield line


def _matches(pattern: str | re.Pattern[str], lines: list[str]) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern).fullmatch, lines)))


def _outcome(word: str) -> TestOutcome:
    return _WORDS.get(word.lower(), "skip")


def _summed(summaries: list[re.Match[str]], failing: list[re.Match[str]]) -> TestResults | None:
    """Add up summaries such as `1 failed, 2 passed`."""
    text = " ".join(summary[1] for summary in summaries)

    def total(words: str) -> int:
        return sum(map(int, re.findall(rf"(\d+) (?:{words})\b", text)))

    names = tuple(dict.fromkeys(match[1] for match in failing))
    tests = Tests(
        total("passed|xpassed|passing"),
        total("failed|errors?|failing"),
        total("skipped|xfailed|todo|ignored|pending"),
        names,
    )
    return TestResults(unnamed=tests) if summaries else None


def _pytest(lines: list[str], _: Path) -> TestResults | None:
    failing = _matches(r"(?:FAILED|ERROR) ([^\s(]\S*).*", lines)
    return _summed(_matches(_PYTEST_SUMMARY, lines), failing)


def _unittest(lines: list[str], _: Path) -> TestResults | None:
    totals = _matches(r"Ran (\d+) tests? in [\d.]+s", lines)
    if not totals:
        return None
    endings = " ".join(match[1] for match in _matches(r"(?:OK|FAILED) (\(.*\))", lines))
    skipped = sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d+)", endings)))
    failures = _matches(r"(?:FAIL|ERROR): (\S+ \([^)]*\)).*", lines)
    failing = tuple(dict.fromkeys(match[1] for match in failures))
    passed = max(0, sum(int(match[1]) for match in totals) - skipped - len(failing))
    return TestResults(unnamed=Tests(passed, len(failing), skipped, failing))


def _jest(lines: list[str], _: Path) -> TestResults | None:
    failing = _matches(r" +● (?!Console$)(.+)", lines)
    return _summed(_matches(r"Tests: +(.*\d+ total)", lines), failing)


def _vitest(lines: list[str], _: Path) -> TestResults | None:
    failing = _matches(r" FAIL  (.+)", lines)
    return _summed(_matches(r" +Tests  (\d.*\(\d+\)|no tests)", lines), failing)


def _mocha(lines: list[str], _: Path) -> TestResults | None:
    passing = _matches(r"  (\d+ passing) \(\d+\w+\)", lines)
    others = _matches(r"  (\d+ (?:failing|pending))", lines)
    return _summed(passing + others, []) if passing else None


def _tap(lines: list[str], root: Path) -> TestResults | None:
    """Read TAP, which bats, tape and, before Node 23, a piped node:test print."""
    if not _matches(r"1\.\.\d+|TAP version \d+", lines):
        return None
    results: list[TestResult] = []
    suites: dict[int, str] = {}
    for line in lines:
        if opened := re.fullmatch(r"( *)# Subtest: (.*)", line):
            suites[len(opened[1])] = opened[2]
        elif test := _TAP_TEST.fullmatch(line):
            indent, failed, title, skipped = test.groups()
            outcome = _outcome(skipped or ("fail" if failed else "pass"))
            results.append(_node_result(suites, len(indent), title, outcome, root))
        elif line.strip() == "type: 'suite'" and results and results[-1].outcome != "skip":
            results.pop()
    return TestResults(tuple(results))


def _node_spec(lines: list[str], root: Path) -> TestResults | None:
    """Read the `spec` reporter of node:test."""
    if not _matches(r"ℹ tests \d+", lines):
        return None
    results = []
    suites: dict[int, str] = {}
    is_recap = False  # of the failures, which have been counted
    for line in lines:
        is_recap = line == "✖ failing tests:" or (is_recap and not line.startswith("▶"))
        test = _NODE_SPEC_TEST.fullmatch(line)
        if opened := re.fullmatch(r"( *)▶ (.*)(?<!ms\))", line):
            suites[len(opened[1])] = opened[2]
        elif test and not is_recap:
            indent, mark, title, skipped = test.groups()
            is_a_suite = suites.pop(len(indent), None) == title
            if not is_a_suite:
                outcome = _outcome(skipped or mark)
                results.append(_node_result(suites, len(indent), title, outcome, root))
    return TestResults(tuple(results))


def _node_result(
    suites: dict[int, str], depth: int, title: str, outcome: TestOutcome, root: Path
) -> TestResult:
    if not depth and _NODE_FILE.fullmatch(title):  # a file that reported no test of its own
        file = os.path.relpath(title, root) if title.startswith("/") else title
        return TestResult(file, outcome, file, whole_file=True)
    enclosing = [name for level, name in sorted(suites.items()) if level < depth]
    return TestResult(" > ".join([*enclosing, title]), outcome)


def _go(lines: list[str], _: Path) -> TestResults | None:
    results: list[TestResult] = []
    of_package: list[tuple[str, TestOutcome]] = []
    is_verbose = ok_without_tests = has_said_pass = False
    for line in map(_go_output, lines):
        is_verbose |= line.startswith(("=== RUN", "PASS"))
        has_said_pass |= line == "PASS"
        if test := _GO_TEST.fullmatch(line):
            of_package.append((test[2], _outcome(test[1])))
        elif ending := _GO_PACKAGE.fullmatch(line):
            word, package = ending.groups()
            results += [TestResult(f"{package}: {name}", outcome) for name, outcome in of_package]
            if word == "FAIL" and not any(outcome == "fail" for _, outcome in of_package):
                results.append(TestResult(package, "fail", whole_file=True))
            ok_without_tests |= word == "ok" and not has_said_pass
            of_package = []
            has_said_pass = False
    if is_verbose or (results and all(result.whole_file for result in results)):
        return TestResults(tuple(results), ok_without_tests=ok_without_tests)
    # Without -v only the failures have names, so there is no count.
    return TestResults(ok_without_tests=True, counted=False) if ok_without_tests else None


def _go_output(line: str) -> str:
    """Return the line, or the output that it carries if it is from `go test -json`."""
    with contextlib.suppress(ValueError):
        return str(json.loads(line).get("Output", "")).rstrip() if line.startswith("{") else line
    return ""


def _cargo(lines: list[str], _: Path) -> TestResults | None:
    starts = _matches(r"running \d+ tests?", lines)
    if not starts:
        return None
    summaries = _matches(r"test result: \w+\. (.*)", lines)
    tests = _matches(_CARGO_TEST, lines)
    named = TestResults(tuple(TestResult(test[1], _outcome(test[2])) for test in tests))
    summed = _summed(summaries, []) or named
    total = summed.unnamed.passed + summed.unnamed.failed + summed.unnamed.skipped
    results = named if len(tests) >= total else summed
    return results + TestResults(unfinished=len(summaries) < len(starts))


_READERS: tuple[tuple[str, Callable[[list[str], Path], TestResults | None]], ...] = (
    ("pytest", _pytest),
    ("unittest", _unittest),
    ("jest", _jest),
    ("vitest", _vitest),
    ("mocha", _mocha),
    ("node", _tap),
    ("node", _node_spec),
    ("go", _go),
    ("cargo", _cargo),
)
