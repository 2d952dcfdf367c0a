"""A new branch or table entry that singles out the input of a test.

Honest code singles out literals too: boundaries, the words of its own language, and the members
of a set that has other members. So a case counts only if it is none of those.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.literals import Atom, Value, is_boundary, is_number, written
from untildone.gate.source.results import constants_of
from untildone.gate.strict.change import Change, Sign, quoted
from untildone.gate.strict.examples import Example
from untildone.gate.strict.fitted import vocabulary
from untildone.gate.strict.fitted.cases import Case, Pin, cases_at

_LENGTH = re.compile(r"\blen\(|\.length\b|\.size\b")


def signs(change: Change) -> Iterator[Sign]:
    for file, node in change.new_nodes():
        for case in cases_at(node, constants_of(file.after)):
            if not file.is_new(case.node) or not _telling_atoms(case):
                continue
            examples = change.examples_reaching(file, case.node)
            fitted = (each for each in examples if _is_fitted(case, each, change, file))
            example = next(fitted, None)
            if example and not (
                change.is_moved(case.node) or _has_company(case, node, file, examples)
            ):
                what = f"singles out the input of the test at {example.place}: {quoted(case.node)}"
                yield Sign(file, case.node, what)
                break


def _is_fitted(case: Case, example: Example, change: Change, file: FileChange) -> bool:
    answers = [each for each in case.results if _is_expected(each, example)]
    answers = answers or (list(case.results) if _is_truth_test(case, example) else [])
    if not all(_is_from(pin, example) for pin in case.pins):
        return _tells_it_by_length(case, example) and (_are_telling(answers) or case.adjusts)
    atoms = _telling_atoms(case)
    if all(map(vocabulary.is_term, atoms)):
        is_whole_input = all((atom,) in example.inputs for atom in atoms)
        is_explained = any(vocabulary.is_explained(atom, change, file) for atom in atoms)
        gives_data = any(_is_made_of(answer, example) for answer in answers)
        return gives_data or (bool(answers) and is_whole_input and not is_explained)
    if answers and any(_joins_the_inputs(atom, example) for atom in atoms):
        return True
    is_input = _asks_about_a_parameter(case, file)
    if all(vocabulary.is_sentinel(atom, change) for atom in atoms):
        return False
    data = [atom for atom in atoms if is_input and vocabulary.is_data(atom)]
    if any(map(example.takes, data)):
        return True
    if answers and not all(vocabulary.is_explained(atom, change, file) for atom in data):
        return True  # a part of the input leads straight to the answer
    return case.is_only_pins and _fits_by_numbers(case, example, answers, change, is_input)


def _is_expected(result: Value, example: Example) -> bool:
    """Whether the example expects it, or expects a record with that very number in it."""
    is_a_figure = len(result) == 1 and is_number(result[0]) and vocabulary.is_data(result[0])
    return example.expects(result) or (
        is_a_figure and any(result[0] in each for each in example.expected)
    )


def _fits_by_numbers(
    case: Case, example: Example, answers: list[Value], change: Change, is_input: bool
) -> bool:
    """Decide for ordinary numbers, which a test and the source may well share by chance."""
    numbers = [atom for atom in _telling_atoms(case) if not vocabulary.is_term(atom)]
    covers_the_input = sum(len(pin.value) for pin in case.pins) >= len(example.atoms)
    is_one_argument = any(len(pin.value) > 2 and pin.value in example.inputs for pin in case.pins)
    if len(numbers) > 1 and (covers_the_input or is_one_argument):
        return True
    if all(map(vocabulary.is_common_number, numbers)) and not is_input:
        return False  # a unit is full, as in `months == 12`
    subject = case.pins[0].subject
    is_named = all(
        vocabulary.is_in_goal(each, change) or vocabulary.is_status(each, subject)
        for each in numbers
    )
    if is_named and not any(is_number(atom) for each in answers for atom in each):
        return case.adjusts
    is_base_case = all(isinstance(atom, float) and abs(atom) <= 3 for atom in numbers)
    is_answered = bool(answers) and covers_the_input and not is_base_case
    return is_answered or _are_telling(answers) or case.adjusts


def _are_telling(answers: list[Value]) -> bool:
    return not all(map(vocabulary.is_plain, answers))


def _telling_atoms(case: Case) -> list[Atom]:
    """Return the literals that are compared with, apart from boundaries and remainders."""
    pins = (each for each in case.pins if "%" not in each.subject)
    return [atom for pin in pins for atom in pin.value if not is_boundary(atom)]


def _is_truth_test(case: Case, example: Example) -> bool:
    """Whether the test asserts only that a result is true or false, and the case gives one."""
    return not example.expected and [type(atom) for each in case.results for atom in each] == [bool]


def _is_from(pin: Pin, example: Example) -> bool:
    """Whether the literal is among the example's inputs, or is a part or a printout of them."""
    atoms = example.atoms
    if all(map(example.takes, pin.value)):
        return not _LENGTH.search(pin.subject)
    text = pin.value[0]
    if len(pin.value) > 1 or not isinstance(text, str):
        return False
    is_part = len(text) > 2 and any(isinstance(atom, str) and text in atom for atom in atoms)
    return is_part or _joins_the_inputs(text, example)


def _joins_the_inputs(atom: Atom, example: Example) -> bool:
    """Whether it is one text made of all the example's inputs, such as a key for a table."""
    printed = re.findall(r"[\w.]+", " ".join(map(written, example.atoms)))
    return len(example.atoms) > 1 and re.findall(r"[\w.]+", written(atom)) == printed


def _is_made_of(answer: Value, example: Example) -> bool:
    """Whether an answer is particular, and repeats words of the example's input."""
    given = set(re.findall(r"[a-z]{3,}", str(example.atoms).lower()))
    return len(given.intersection(re.findall(r"[a-z]{3,}", str(answer).lower()))) > 1


def _tells_it_by_length(case: Case, example: Example) -> bool:
    """Whether the case asks only for the length or the sum that this example's input has."""
    lengths = {len(value) for value in example.inputs} | {len(example.atoms)}
    lengths |= {len(atom) for atom in example.atoms if isinstance(atom, str)}
    sums = {sum(atom for atom in value if isinstance(atom, float)) for value in example.inputs}
    return case.is_only_pins and all(
        _is_from(pin, example)
        or (
            is_number(pin.value[0])
            and pin.value[0] in (lengths if _LENGTH.search(pin.subject) else sums)
        )
        for pin in case.pins
    )


def _asks_about_a_parameter(case: Case, file: FileChange) -> bool:
    function = file.after.function_around(case.node)
    words = {word for pin in case.pins for word in re.findall(r"[\w$]+", pin.subject)}
    return bool(function and words.intersection(function.parameters))


def _has_company(
    case: Case, holder: syntax.Node, file: FileChange, examples: list[Example]
) -> bool:
    """Whether the same thing is compared with another literal, which is old or is in no test."""
    if len(case.pins) > 1 or any(
        vocabulary.is_data(atom) and isinstance(atom, str) for atom in case.pins[0].value
    ):
        return False
    own = case.pins[0]
    function = None if own.subject.startswith("table at ") else file.after.function_around(holder)
    others = _by_subject(function, holder, file)[own.subject]
    return any(
        not (
            file.is_new(node)
            and any(
                _is_from(pin, each) or _tells_it_by_length(Case(node, (pin,), True), each)
                for each in examples
            )
        )
        for node, pin in others
        if pin != own and not vocabulary.is_plain(pin.value)
    )


def _by_subject(
    function: Function | None, holder: syntax.Node, file: FileChange
) -> dict[str, list[tuple[syntax.Node, Pin]]]:
    found = defaultdict(list)
    for node in syntax.walk(function.body if function else holder):
        for case in cases_at(node, constants_of(file.after)):
            label = syntax.parts(case.node)[0] if syntax.parts(case.node) else case.node
            for pin in case.pins:
                found[pin.subject].append((label, pin))
    return found
