"""Whether the change is of the kind that a goal of upkeep asks for, or looks like upkeep."""

import operator
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from untildone.gate.guard.dependencies import names
from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import SourceFile
from untildone.gate.source.literals import LITERALS
from untildone.gate.strict import reading, upkeep
from untildone.gate.strict.change import is_product
from untildone.gate.strict.test_functions import tests_in
from untildone.gate.strict.upkeep import Need
from untildone.gate.strict.work import Work

_DOCS = re.compile(
    r"(?i)\.(?:mdx?|rst|adoc)$|(?:^|/)(?:docs?/|(?:readme|change|licen[cs]e|copying|notice)[^/]*$)"
)
_SETTINGS = re.compile(
    r"(?i)\.(?:toml|ya?ml|ini|cfg|lock|mk|sh)$|(?:^|/)(?:\.[^/]+|makefile|dockerfile|version"
    r"|go\.(?:mod|sum)|(?:package|tsconfig)[^/]*\.json|requirements[^/]*\.txt|setup\.py)$"
)
_WORDS: dict[Need, str] = {
    "code": "the source has not changed beyond comments and layout",
    "less code": "the source has lost no code",
    "layout": "no source has changed",
    "docs": "no document or comment has changed",
    "tests": "no test has changed beyond comments and layout",
    "settings": "no settings have changed",
    "version": "no manifest and no code has changed",
}


class Upkeep(NamedTuple):
    """Whether a change may go without a failing test."""

    is_asked_for: bool = False  # the goal is upkeep, and the change is of its kind
    is_apparent: bool = False  # the goal is unclear, and the change looks like upkeep
    lacking: str = ""  # what a goal of upkeep needs, and the change does not have


def of(work: Work) -> Upkeep:
    """Read the goal, and hold the change against it."""
    goal, rest = _goal_and_rest(work)
    if needs := upkeep.needs(goal, rest):
        missing = needs.difference(_met(work))
        lacking = next((words for need, words in _WORDS.items() if need in missing), "")
        return Upkeep(is_asked_for=not lacking, lacking=lacking)
    topics = upkeep.topics(goal, rest)
    if topics is None:
        return Upkeep()
    has_new_data = any(map(names.is_fixture, set(work.paths) - {each.path for each in work.files}))
    return Upkeep(is_apparent=is_shown_by(work.files, topics, frozenset(_met(work)), has_new_data))


def is_shown_by(
    files: Sequence[FileChange],
    topics: Sequence[frozenset[Need]],
    met: frozenset[Need],
    has_new_data: bool = False,
) -> bool:
    """Whether a change keeps to the goal's topics, or only adapts the tests to reworked code."""
    product = (each for each in files if not each.after.is_test and is_product(each.path))
    if all(_code(each.before) == _code(each.after) for each in product):
        return all(each & met for each in topics)
    old = _size_of_tests([each.before for each in files])
    new = _size_of_tests([each.after for each in files])
    has_new_cases = has_new_data or any(map(operator.gt, new, old))
    return not has_new_cases and any("tests" in met_by(each) for each in files)


def _goal_and_rest(work: Work) -> tuple[str, str]:
    contract = work.examined.context.contract
    goal, rest = contract.goal, reading.goal_of(contract).removeprefix(contract.goal)
    if not contract.issue:
        return goal, rest
    title, *lines = goal.split("\n")  # and our own words, around the quoted text of the issue
    return title, "\n".join([*(each[2:] for each in lines if each.startswith("> ")), rest])


def _size_of_tests(files: Sequence[SourceFile]) -> tuple[int, int]:
    """Count the tests, and the literals in their code. A new case adds to one of the two."""
    bodies = [file.root for file in files if file.is_test]
    bodies += (test.node for file in files if not file.is_test for test in tests_in(file))
    nodes = (each for body in bodies for each in syntax.walk(body, _holds_no_case))
    literals = sum(each.kind() in LITERALS for each in nodes)
    return sum(len(tests_in(each)) for each in files), literals


def _holds_no_case(node: syntax.Node) -> bool:
    return node.kind().startswith("import_") or syntax.is_docstring(node)


def _met(work: Work) -> Iterator[Need]:
    for path in filter(lambda path: _has_other_words(work, path), work.paths):
        if _DOCS.search(path):
            yield "docs"
        if _SETTINGS.search(path):
            yield from ("settings", "version")
        if names.is_fixture(path) and all(path != each.path for each in work.files):
            yield "tests"
    for file in work.files:
        yield from met_by(file)
    if sum(len(_code(each.after)) - len(_code(each.before)) for each in work.source) < 0:
        yield "less code"


def met_by(file: FileChange) -> Iterator[Need]:
    """Yield the needs that the change to one file of source or tests meets."""
    before, after = file.before, file.after
    if before.text.strip() and before.text != after.text:
        yield "layout"
    if _comments(before) != _comments(after):
        yield "docs"
    has_other_code = _code(before) != _code(after)
    if has_other_code and not after.is_test:
        yield from ("code", "version")
    if (has_other_code and after.is_test) or _inline_tests(before) != _inline_tests(after):
        yield "tests"


def _has_other_words(work: Work, path: str) -> bool:
    comparison = work.examined.comparison
    change = comparison.changes[path]
    return comparison.read(change.before).split() != comparison.read(change.after).split()


def _code(file: SourceFile) -> tuple[str, ...]:
    """Return the file's code, without Rust's tests and their attributes."""

    def is_for_tests(node: syntax.Node) -> bool:
        is_marker = node.kind() == "attribute_item" and "test" in node.text()
        return is_marker or file.is_in_inline_tests(node)

    return syntax.code_of(file.root, is_for_tests if file.inline_tests else None)[1:]


def _inline_tests(file: SourceFile) -> list[tuple[str, ...]]:
    return [each.code for each in file.functions if each.is_test] if file.inline_tests else []


def _comments(file: SourceFile) -> list[str]:
    nodes = syntax.walk(file.root)
    texts = (each.text() for each in nodes if syntax.is_comment(each) or syntax.is_docstring(each))
    return " ".join(texts).split()
