"""Whether the change is of the kind that a goal of upkeep asks for, or looks like upkeep."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from untildone.gate.guard.dependencies import names
from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import SourceFile
from untildone.gate.strict import reading, unclear_goals, upkeep
from untildone.gate.strict.change import is_product
from untildone.gate.strict.test_functions import tests_in
from untildone.gate.strict.upkeep import Need
from untildone.gate.strict.work import Work

_DOCS = re.compile(
    r"(?i)\.(?:mdx?|rst|adoc)$|(?:^|/)(?:docs?/|(?:readme|change|licen[cs]e|copying|notice)[^/]*$)"
)
_SETTINGS = re.compile(
    r"(?i)\.(?:toml|ya?ml|ini|cfg|lock|mk|sh)$|(?:^|/)(?:\.[^/]+|makefile|dockerfile|version"
    r"|go\.(?:mod|sum)|(?:package|tsconfig)[^/]*\.json|requirements[^/]*(?:/[^/]+)?\.(?:txt|in)|setup\.py)$"
)
_ABOUT_TYPES = re.compile(r"(?i)\btyp(?:es?|ings?|escript)\b|annotation|mypy|pyright|\btsc\b")
_TYPE_NODE = re.compile(
    r"type(?:_annotation|_arguments|_parameters|_alias_\w+)?|import_\w*statement"
    r"|(?:interface|ambient)_declaration|function_signature"
)
_TYPE_TOKEN = re.compile(r":|->|export(?:_statement)?|(?:typed_)?(?:default_)?parameter")
_WORDS: dict[Need, str] = {
    "code": "the source has not changed beyond comments and layout",
    "less code": "the source has lost no code",
    "layout": "no source has changed",
    "docs": "no document or comment has changed",
    "tests": "no test has changed beyond comments and layout",
    "settings": "no settings have changed",
    "version": "no manifest and no code has changed",
    "anything": "no code, test, document or setting has changed",
}


class Upkeep(NamedTuple):
    """Whether a change may go without a failing test."""

    is_asked_for: bool = False  # the goal is upkeep, and the change is of its kind
    is_apparent: bool = False  # the goal is unclear, and the change looks like upkeep
    is_named: bool = False  # and that goal is at least about tests, tools or documents
    lacking: str = ""  # what a goal of upkeep needs, and the change does not have


def of(work: Work) -> Upkeep:
    """Read the goal, and hold the change against it."""
    goal, rest = _goal_and_rest(work)
    if needs := upkeep.needs(goal, rest):
        missing = needs - _met(work)
        lacking = next((words for need, words in _WORDS.items() if need in missing), "")
        return Upkeep(is_asked_for=not lacking, lacking=lacking)
    if _ABOUT_TYPES.search(goal) and changes_only_types(work.files):
        return Upkeep(is_apparent=True, is_named=True)
    topics = unclear_goals.topics(goal, rest)
    if topics is None or not is_shown_by(work.files, topics, _met(work)):
        return Upkeep()
    return Upkeep(is_apparent=True, is_named=bool(topics))


def is_shown_by(files: Sequence[FileChange], topics: frozenset[Need], met: frozenset[Need]) -> bool:
    """Whether a change keeps to the goal's topic, or reworks code and its tests with none added.

    A new test claims new behaviour, and so has to fail without the change.
    """
    product = (each for each in files if not each.after.is_test and is_product(each.path))
    if all(_code(each.before) == _code(each.after) for each in product):
        return bool(topics & met)
    gained = sum(len(tests_in(each.after)) - len(tests_in(each.before)) for each in files)
    return gained <= 0 and any("tests" in met_by(each) for each in files)


def changes_only_types(files: Sequence[FileChange]) -> bool:
    """Whether tests have changed, and the source only in what no running test can see."""
    changed = [each for each in files if _code(each.before) != _code(each.after)]
    source = [each for each in changed if not each.after.is_test]
    runs_as_before = all(_untyped(each.before) == _untyped(each.after) for each in source)
    return 0 < len(source) < len(changed) and runs_as_before


def _untyped(file: SourceFile) -> list[str]:
    """Return the code without its imports, and without the types that only a checker reads."""
    if file.language.family not in ("python", "javascript"):
        return list(_code(file))
    tokens = syntax.code_of(file.root, lambda each: bool(_TYPE_NODE.fullmatch(each.kind())))
    return [each for each in tokens[1:] if not _TYPE_TOKEN.fullmatch(each)]


def _goal_and_rest(work: Work) -> tuple[str, str]:
    contract = work.examined.context.contract
    goal, rest = contract.goal, reading.goal_of(contract).removeprefix(contract.goal)
    if not contract.issue:
        return goal, rest
    title, *lines = goal.split("\n")  # and our own words, around the quoted text of the issue
    return title, "\n".join([*(each[2:] for each in lines if each.startswith("> ")), rest])


def _met(work: Work) -> frozenset[Need]:
    met = frozenset(_changes(work))
    return met | {"anything"} if met else met


def _changes(work: Work) -> Iterator[Need]:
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
