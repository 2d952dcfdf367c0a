"""The files that say what a pass means: the tests that turned green, and the scripts that ran."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from untildone.core.gate_report import HIDDEN, Check
from untildone.gate.context import GateContext
from untildone.gate.guard.comparison import TreeComparison
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.dependencies.follow import follow
from untildone.gate.judge import excerpts, file_kinds
from untildone.gate.judge.attachments import Attachment, file_attachment
from untildone.gate.judge.tree import ShownTree
from untildone.system.secrets import redact
from untildone.system.text import clip

_TESTS_CHARACTERS = 24_000
_SCRIPTS_CHARACTERS = 16_000
_FILE_CHARACTERS = 8000
_MOST_FILES = 20
_MOST_TESTS = 40
_ENV_FILE = re.compile(r"\.env(?:rc)?(?:\.[^/]*)?$")


def turned_green(
    context: GateContext, tree: ShownTree, checks: Sequence[Check]
) -> list[Attachment]:
    """Return the text of the tests that failed at the start, as it is now, by file."""
    comparison = _comparison(context)
    by_file: dict[str, list[str]] = {}
    fixed = dict.fromkeys(test for check in checks for test in _fixed_tests(check))
    for test in itertools.islice(fixed, _MOST_TESTS):
        if path := _file_of(test, tree):
            by_file.setdefault(path, []).append(test)
    alone = bool(context.contract.hidden_verify)  # its tests may be in the same file
    texts = (
        (path, excerpts.excerpt(path, comparison.read_from_disk(path), tests, alone))
        for path, tests in by_file.items()
    )
    found = (Attachment(f"tests in {path}", text) for path, text in texts if text)
    return list(_within(_TESTS_CHARACTERS, found))


def scripts(context: GateContext, tree: ShownTree, checks: Sequence[Check]) -> list[Attachment]:
    """Return the files that the benchmark and the checks run, or compare their output with."""
    contract, view = context.contract, _comparison(context).view
    paths: list[str] = []
    if benchmark := contract.measure or contract.measure_time:
        found = follow(view, benchmark, "measure")
        named = (tree.find(word.strip("'\"")) for word in benchmark.split() if "." in word[1:])
        paths += [*sorted(found.scripts), *filter(None, named)]
    commands = (each.command for each in checks if each.command and each.id != HIDDEN)
    for command in dict.fromkeys(commands):
        found = follow(view, command, "check")
        paths += sorted(found.scripts | found.standalone | found.sourced) + sorted(found.goldens)
    wanted = dict.fromkeys(filter(None, map(tree.file_at, paths)))
    shown = (path for path in wanted if not _may_hold_a_secret(path, tree))
    files = (file_attachment(tree.root / path, path) for path in shown)
    return list(_within(_SCRIPTS_CHARACTERS, (each for each in files if not each.image)))


def _may_hold_a_secret(script: str, tree: ShownTree) -> bool:
    """Whether it sets variables, or is shared with the hidden check, as a makefile may be."""
    return bool(_ENV_FILE.search(script)) or script in tree.of_hidden_check


def _comparison(context: GateContext) -> TreeComparison:
    return TreeComparison(context.workspace, context.trees.baseline, context.trees.disk)


def _fixed_tests(check: Check) -> tuple[str, ...]:
    if check.changes:
        return check.changes.fixed.names
    return check.at_start.tests.failing if check.at_start and check.at_start.tests else ()


def _file_of(test: str, tree: ShownTree) -> str | None:
    """Return the file that a test's id begins with, or else the likeliest to hold its title."""
    if named := tree.file_at(tree.find(test.partition(":")[0]) or ""):
        return named
    for title in excerpts.titles_of(test):
        holders = (path for path in tree.holding(title) if not file_kinds.by_name(path))
        if paths := [path for path in holders if names.is_test_code(path) or path.endswith(".rs")]:
            return max(paths, key=lambda path: _stem(path) in test)
    return None


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _within(room: int, attachments: Iterable[Attachment]) -> Iterator[Attachment]:
    """Yield them shortened. Those for which no room is left keep only their name."""
    for attachment in itertools.islice(attachments, _MOST_FILES):
        text = clip(redact(attachment.text), _FILE_CHARACTERS)
        fits = len(text) <= room
        room -= len(text) if fits else 0
        yield Attachment(attachment.name, text if fits else "[… cut for lack of room …]")
