"""The options that a starter contract may need in a given repository. Nothing is run."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from untildone.contract.survey import detect_server, detect_tests

_CHANGES_CODE = ("feature", "bugfix", "migration", "optimize", "punchlist")
_ANSWERS = "curl -s -o /dev/null localhost:$UNTILDONE_PORT"


class Hint(NamedTuple):
    """Options of `wrap`, and when they are needed."""

    when: str
    options: str


def hints_for(kind: str, folder: Path) -> Iterator[Hint]:
    """Yield the options that this kind of job may need here. Only the user can tell."""
    if kind not in _CHANGES_CODE:
        return
    if kind != "optimize":
        when = "the judge should try the work, with commands that only --isolate confines"
        yield Hint(when, "--judge-runs")
    tests = detect_tests(folder)
    if tests:
        yield Hint("some tests fail already, and are not part of the job", "--known-failure '*'")
    if tests and tests.is_the_projects_own and kind == "migration":
        when = f"there is no judge, and the job must change how {tests.because} runs the tests"
        yield Hint(when, shlex.join(["--allow-edit", tests.because]))
    if kind != "migration" and (server := detect_server(folder)):
        options = shlex.join(["--service", server.command, "--ready", _ANSWERS])
        yield Hint(f"a check needs the server from {server.because}", options)
