"""Find the branches of `if` and `switch`, and the entries of tables, that single out literals."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from untildone.gate.source import syntax
from untildone.gate.source.literals import (
    ENTRIES,
    MAPS,
    SEQUENCES,
    Names,
    Value,
    assignments,
    literals_in,
    value_of,
)
from untildone.gate.source.results import CONDITIONALS, branches_of, given_value, result_of
from untildone.gate.source.syntax import Node

_IFS = ("if_statement", "elif_clause", "if_expression")
_ARMS = ("case_clause", "switch_case", "expression_case", "match_arm")
_BODIES = ("block", "switch_body", "match_block")
_EQUALS = ("==", "===", "is")
_DIFFERS = ("!=", "!==", "is not", "not in")
_MATCHING_CALL = re.compile(
    r"(?i:starts_?with|ends_?with|includes|contains|has(?:prefix|suffix)?|(?:deep)?equals?|eq|isclose)"
)
_ASKS_ABOUT_AN_END = re.compile(r"(?i)starts|ends|has(?:pre|suf)")
_NUMBER = r"\d+(?:\.\d+)?(?:e-\d+)?"
_ONE, _OTHER, _SUBJECT = f"(?P<one>{_NUMBER})", f"(?P<other>{_NUMBER})", r"(?P<subject>[\w.]+?)"
_RANGES = (
    re.compile(rf"(?:[Mm]ath\.)?[Aa]bs\({_SUBJECT}-{_ONE}\)<=?{_OTHER}"),
    re.compile(rf"{_ONE}<=?{_SUBJECT}<=?{_OTHER}"),
    re.compile(rf"{_SUBJECT}>=?{_ONE}(?:and|&&)(?P=subject)<=?{_OTHER}"),
)
_MOST_WAYS = 64
_LONGEST_TABLE = 200  # with its commas; a longer one is data that tests take samples of


class Pin(NamedTuple):
    """A comparison of something with a literal."""

    subject: str
    value: Value


class Case(NamedTuple):
    """One way into a branch, or one entry of a table."""

    node: Node
    pins: tuple[Pin, ...]  # all of them hold
    is_only_pins: bool  # and nothing else is asked
    results: tuple[Value, ...] = ()  # the literals that it returns, assigns or prints
    adjusts: bool = False  # it changes a result by a number


def cases_at(node: Node, names: Names) -> Iterator[Case]:
    """Yield the cases that this very node makes."""
    kind = node.kind()
    if kind in _IFS:
        condition, branch = node.field("condition"), node.field("consequence")
        if condition and branch:
            yield from _of_condition(condition, syntax.statements(branch), names)
    elif kind in CONDITIONALS and len(branches := branches_of(node)) == 3:
        parent = next(each for each in node.ancestors() if "parenthesized" not in each.kind())
        is_term = syntax.operator_of(parent) in ("+", "-", "*", "+=", "-=", "*=")
        for case in _of_condition(branches[0], branches[1:2], names):
            yield case._replace(adjusts=case.adjusts or (is_term and bool(case.results)))
    elif kind in _ARMS:
        yield from _of_arm(node, names)
    elif kind in MAPS or kind in SEQUENCES:
        yield from _of_table(node, names)
    elif syntax.operator_of(node) in (*_EQUALS, *_DIFFERS, "in"):
        yield from (Case(node, (pin,), is_only_pins=False) for pin in _pins(node, names))


def _of_condition(condition: Node, branch: list[Node], names: Names) -> Iterator[Case]:
    for way in _ways(condition, names):
        if pins := tuple(filter(None, way)):
            yield Case(condition, pins, len(pins) == len(way), *_effects(branch, names))


def _ways(condition: Node, names: Names, depth: int = 0) -> list[list[Pin | None]]:
    """Return the ways in which a condition can hold. None stands for a test that is no pin."""
    condition = syntax.bare(condition)
    if near := _near(condition):
        return [[near]]
    operator = syntax.operator_of(condition)
    if operator in ("and", "&&", "or", "||") and depth < _MOST_WAYS:
        left, right = (_ways(each, names, depth + 1) for each in syntax.parts(condition))
        both = operator in ("and", "&&")
        return ([one + other for one in left for other in right] if both else left + right)[
            :_MOST_WAYS
        ]
    pins = [] if operator in _DIFFERS else _pins(condition, names)
    return [[pin] for pin in pins] or [[None]]


def _near(condition: Node) -> Pin | None:
    """Read a narrow range, such as `2.4 < x < 2.6` or `abs(x - 2.5) < 0.01`, as its middle."""
    text = "".join(condition.text().split())
    found = next(filter(None, (each.fullmatch(text) for each in _RANGES)), None)
    if found is None:
        return None
    one, other = float(found["one"]), float(found["other"])
    is_distance = found.re is _RANGES[0]
    middle, reach = (one, other) if is_distance else ((one + other) / 2, (other - one) / 2)
    is_narrow = 0 < reach <= min(1, middle / 20)
    return Pin(found["subject"], (round(middle, 9),)) if is_narrow else None


def _pins(node: Node, names: Names) -> list[Pin]:
    """Return the alternatives that one comparison allows."""
    operator = syntax.operator_of(node)
    if operator in (*_EQUALS, *_DIFFERS, "in"):
        sides, is_membership = syntax.parts(node), operator.endswith("in")
    elif node.kind() in syntax.CALLS and _MATCHING_CALL.fullmatch(syntax.called_name(node)):
        receiver = syntax.parts(node.field("function") or node)[:1]
        sides, is_membership = [*syntax.arguments_of(node), *receiver][:2], True
    else:
        return []
    values = [value_of(each, names) for each in sides]
    if len(sides) != 2 or values.count(None) != 1:
        return []
    at = values.index(None)
    subject, literal, value = sides[at].text(), syntax.bare(sides[1 - at]), values[1 - at] or ()
    if not operator and _ASKS_ABOUT_AN_END.match(syntax.called_name(node)):
        subject += "[:]"  # a rule for a suffix is no company for a case for one whole word
    if not (is_membership and at == 0) or (
        node.kind() in syntax.CALLS and literal.kind() not in SEQUENCES
    ):
        return [Pin(subject, value)]
    if literal.kind() in SEQUENCES:
        return [Pin(subject, value_of(each, names) or ()) for each in syntax.parts(literal)]
    return [Pin(subject, (atom,)) for atom in value]


def _of_arm(arm: Node, names: Names) -> Iterator[Case]:
    label, *branch = syntax.parts(arm) or [arm]
    branch = [each for block in branch for each in syntax.statements(block)]
    switch = next((each for each in arm.ancestors()[:2] if each.kind() not in _BODIES), arm)
    subject = switch.field("value") or switch.field("subject")
    if subject is None or subject.text() == "(true)":
        yield from _of_condition(label, branch, names)
        return
    while label.kind() in ("case_pattern", "match_pattern") and len(syntax.parts(label)) == 1:
        label = syntax.parts(label)[0]
    is_choice = label.kind() in ("union_pattern", "or_pattern", "expression_list")
    values = (
        [value for _, value in literals_in(label, names)] if is_choice else [value_of(label, names)]
    )
    for value in filter(None, values):
        yield Case(arm, (Pin(syntax.bare(subject).text(), value),), True, *_effects(branch, names))


def _of_table(table: Node, names: Names) -> Iterator[Case]:
    """Yield the entries of a map, or of a list of pairs."""
    if len(table.children()) > _LONGEST_TABLE:
        return
    subject = f"table at {syntax.span(table)[0]}"
    for entry in map(syntax.bare, syntax.parts(table)):
        cells = syntax.parts(entry)
        if len(cells) != 2 or not (entry.kind() in ENTRIES or entry.kind() in SEQUENCES):
            continue
        is_name = cells[0].kind() == "property_identifier"
        key = (cells[0].text(),) if is_name else value_of(cells[0], names)
        if key is not None:
            result = value_of(cells[1], names)
            yield Case(entry, (Pin(subject, key),), True, () if result is None else (result,))


def _effects(branch: list[Node], names: Names) -> tuple[tuple[Value, ...], bool]:
    """Return the literals that a branch gives, and whether it changes a result by a number."""
    given: list[Node] = []
    adjusts = False
    for statement in branch:
        node = result_of(statement) or syntax.bare(statement)
        if node.kind() in syntax.CALLS and re.search(
            r"(?i)print|log|write", syntax.called_name(node)
        ):
            given += syntax.arguments_of(node)
        elif node.kind() not in _IFS:
            given += [value for _, value in assignments(node)] or [node]
        if syntax.operator_of(node) in ("+", "-", "*", "+=", "-=", "*="):
            amount = value_of(syntax.parts(node)[1], names)
            adjusts |= bool(amount and isinstance(amount[0], float))
    values = (given_value(each, names) for each in given)
    return tuple(value for value in values if value is not None), adjusts
