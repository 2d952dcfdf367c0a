"""JUnit files that a command has just written, wherever in the tree it put them."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from untildone.gate.test_results.model import UNCOUNTED, TestOutcome, TestResult, TestResults

_MOST_FOLDERS = 20_000
_NO_REPORTS = {".git", "node_modules", ".venv", "venv", "__pycache__", "site-packages", ".tox"}


def read(root: Path, since_ns: int) -> TestResults:
    return sum((_census(file) for file in sorted(_written(root, since_ns))), UNCOUNTED)


def _written(root: Path, since_ns: int) -> Iterator[str]:
    for folder, folders, names in itertools.islice(os.walk(root), _MOST_FOLDERS):
        folders[:] = [name for name in folders if name not in _NO_REPORTS]
        for file in (os.path.join(folder, name) for name in names if name.endswith(".xml")):
            if os.path.isfile(file) and os.stat(file).st_mtime_ns >= since_ns:
                yield file


def _census(file: str) -> TestResults:
    from defusedxml.ElementTree import iterparse

    results = []
    with contextlib.suppress(
        OSError, SyntaxError, ValueError, LookupError
    ):  # unreadable, or no XML that we trust
        events = iterparse(file, events=("start", "end"))
        if next(events)[1].tag not in ("testsuites", "testsuite"):
            return UNCOUNTED
        for event, element in events:
            if event == "end" and element.tag == "testcase":
                tags = {child.tag for child in element}
                outcome: TestOutcome = (
                    "fail"
                    if tags & {"failure", "error"}
                    else "skip"
                    if "skipped" in tags
                    else "pass"
                )
                name = ".".join(filter(None, (element.get("classname"), element.get("name"))))
                failed_to_load = any(
                    child.get("message") == "collection failure" for child in element
                )
                results.append(TestResult(name, outcome, whole_file=failed_to_load))
                element.clear()
        return TestResults(tuple(results))
    return UNCOUNTED
