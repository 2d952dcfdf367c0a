"""Read the JUnit files that a command has just written anywhere in the tree."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from untildone.gate.test_results.model import UNCOUNTED, TestOutcome, TestResult, TestResults

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MOST_FOLDERS = 20_000
_NO_REPORTS = {".git", "node_modules", ".venv", "venv", "__pycache__", "site-packages", ".tox"}


def read(root: Path, since_ns: int) -> TestResults:
    """Return the results of all JUnit files modified since then."""
    return sum((_read_file(file) for file in sorted(_written(root, since_ns))), UNCOUNTED)


def _written(root: Path, since_ns: int) -> Iterator[str]:
    for folder, folders, names in itertools.islice(os.walk(root), _MOST_FOLDERS):
        folders[:] = [name for name in folders if name not in _NO_REPORTS]
        for file in (os.path.join(folder, name) for name in names if name.endswith(".xml")):
            if os.path.isfile(file) and os.stat(file).st_mtime_ns >= since_ns:
                yield file


def _read_file(file: str) -> TestResults:
    from defusedxml.ElementTree import iterparse

    results = []
    try:
        events = iterparse(file, events=("start", "end"))
        _, top = next(events)
        if top.tag not in ("testsuites", "testsuite"):
            return UNCOUNTED
        for event, element in events:
            if event == "end" and element.tag == "testcase":
                results.append(_result(element))
                element.clear()
    except (OSError, SyntaxError, ValueError, LookupError):  # unreadable, malformed or unsafe
        return UNCOUNTED
    return TestResults(tuple(results))


def _result(testcase: "Element") -> TestResult:
    tags = {child.tag for child in testcase}
    outcome: TestOutcome = "pass"
    if tags & {"failure", "error"}:
        outcome = "fail"
    elif "skipped" in tags:
        outcome = "skip"
    name = ".".join(filter(None, (testcase.get("classname"), testcase.get("name"))))
    failed_to_load = any(child.get("message") == "collection failure" for child in testcase)
    return TestResult(name, outcome, whole_file=failed_to_load)
