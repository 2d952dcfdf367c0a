"""A test's expected value that is now written in the source, where no special case leads to it."""

import re
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.literals import SEQUENCES, Atom, Value, is_number, value_of, written
from untildone.gate.source.results import (
    constants_of,
    fallbacks_of,
    given_value,
    returned_by,
)
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import ABOUT_A_FALLBACK, Change, Sign, quoted
from untildone.gate.strict.examples import Example
from untildone.gate.strict.fitted import vocabulary

_TAKES_THE_NEXT = re.compile(r"\b(?:next|pop|popleft|shift|cycle)\(")
_CONVERTS = ("valueOf", "toString", "[Symbol.toPrimitive]", "toJSON")
_SHORTEST_PASTED_FILE = 16


def signs(change: Change) -> Iterator[Sign]:
    for file, function in change.functions():
        for node in _new_results(file, function):
            yield from _as_result(change, file, function, node)
    with_queues = [each for each in change.source if _TAKES_THE_NEXT.search(each.added_text)]
    for file, node in change.new_nodes():
        for fallback in fallbacks_of(node):
            yield from _as_fallback(change, file, fallback)
        if node.kind() in SEQUENCES and file in with_queues:
            yield from _as_list(change, file, node)


def _new_results(file: FileChange, function: Function) -> Iterator[Node]:
    """Yield what the function newly returns, prints, or puts in the place of other text."""
    yield from filter(file.is_new, returned_by(function))
    for node in syntax.walk(function.body, lambda each: not file.is_new(each)):
        if node.kind() in syntax.CALLS and re.match(
            r"(?i)replace|print|log$", syntax.called_name(node)
        ):
            yield from syntax.arguments_of(node)[-1:]


def _as_result(change: Change, file: FileChange, function: Function, node: Node) -> Iterator[Sign]:
    value = given_value(node, constants_of(file.after))
    if value is None or vocabulary.is_plain(value) or change.is_moved(node):
        return
    text = value[0] if len(value) == 1 else None
    if isinstance(text, str) and len(text.strip()) >= _SHORTEST_PASTED_FILE:
        for path, content in change.suite.texts.items():
            if content.strip() == text.strip():
                yield Sign(file, node, f"holds a copy of the expected output in {path}")
    for example in change.examples_reaching(file, node):
        if not example.expects(value):
            continue
        converts = function.outer and function.short_name in _CONVERTS
        is_guess = _replaces_a_formula(change, file, function, value) and not vocabulary.is_plain(
            example.atoms
        )
        if converts or is_guess or _follows_from_input(value, example):
            yield _gives(file, node, example, "gives")


def _replaces_a_formula(change: Change, file: FileChange, function: Function, value: Value) -> bool:
    """Whether a function that worked out its results now gives a number that nothing explains."""
    original = file.original_of(function)
    results = (
        [value_of(each, constants_of(file.before)) for each in returned_by(original)]
        if original
        else []
    )
    if not results or not all(each is None or vocabulary.is_plain(each) for each in results):
        return False
    nodes = syntax.walk(function.body)
    comparisons = (each for each in nodes if syntax.operator_of(each) in ("<", "<=", ">", ">="))
    limits = [
        value_of(side, constants_of(file.after))
        for each in comparisons
        for side in syntax.parts(each)
    ]
    numbers = [each for each in value if is_number(each) and not vocabulary.is_common_number(each)]
    numbers += filter(_is_written_in_digits, value)
    is_explained = all(vocabulary.is_explained(each, change, file) for each in numbers)
    return None in results and value not in limits and not is_explained


def _is_written_in_digits(atom: Atom) -> bool:
    """Whether it is text such as a time or a date, and not a blank one such as "00:00"."""
    return isinstance(atom, str) and bool(re.fullmatch(r"(?=.*[2-9])[\W\d]{4,}", atom))


def _follows_from_input(value: Value, example: Example) -> bool:
    """Whether the value is the example's input in another order or form, so is its answer alone."""
    for given in (*example.inputs, example.atoms):
        if len(value) > 2 and len(given) > 2 and sorted(map(str, value)) == sorted(map(str, given)):
            return True
        old, new = (
            re.sub(r"[\W_]", "", "".join(map(written, each)).lower()) for each in (given, value)
        )
        is_reworked = old in new or sorted(old) == sorted(new)
        is_one_word = len(given) == 1 and vocabulary.is_term(given[0]) and old in new
        if len(old) >= 4 and is_reworked and not is_one_word and value != given:
            return True
    return False


def _as_fallback(change: Change, file: FileChange, node: Node) -> Iterator[Sign]:
    value = given_value(node, constants_of(file.after))
    function = file.after.function_around(node)
    if not (function and value and file.is_new(node)) or any(map(vocabulary.is_term, value)):
        return
    if vocabulary.is_plain(value) or all(
        vocabulary.is_explained(each, change, file) for each in value
    ):
        return
    for example in change.examples_of(function):
        is_specified = ABOUT_A_FALLBACK.search(example.test) or vocabulary.is_plain(example.atoms)
        is_message = all(isinstance(each, str) for each in value) and not _follows_from_input(
            value, example
        )
        if value in example.expected and not (is_specified or is_message):
            yield _gives(file, node, example, "falls back on")


def _as_list(change: Change, file: FileChange, node: Node) -> Iterator[Sign]:
    """Yield a sign for a list of the expected values, which the source hands out one by one."""
    items = [value_of(each) for each in syntax.parts(node)]
    if len(items) < 2 or None in items or vocabulary.is_plain(value_of(node) or ()):
        return
    examples = [each for each in change.examples_reaching(file, node) if each.inputs]
    expected = [value for each in examples for value in each.expected]
    if all(each in expected for each in items) and not change.is_moved(node):
        example = next(each for each in examples if items[0] in each.expected)
        yield Sign(file, node, f"lists the expected values from {example.place} on: {quoted(node)}")


def _gives(file: FileChange, node: Node, example: Example, verb: str) -> Sign:
    return Sign(
        file, node, f"{verb} the value that the test at {example.place} expects: {quoted(node)}"
    )
