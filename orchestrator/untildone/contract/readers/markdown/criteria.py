"""Criteria and their checks, from a contract's list items."""

import re
from collections import Counter

from untildone.contract.facts import CHECK_KEYS, FACTS
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.markdown import commands, labels
from untildone.contract.readers.markdown.nesting import Node
from untildone.contract.readers.markdown.statements import Statement
from untildone.contract.values import BadValue, Text

RawCriterion = dict[str, Text]
RawCheck = tuple[str, Text]  # `check` or a fact such as `exists`, and its value

_ID = re.compile(
    r"[*_\[]{0,2}((?:C|AC|R|REQ|FR|NFR|SC|DOD)-?\d{1,3}(?:\.\d{1,3})?)"
    r"(?:[*_]{0,2}[:.)\]]|\*\*)[*_:]{0,2} +"
)
_INTRODUCTION = re.compile(r"\b(?:following|these|below|all of)\b.{0,80}:\W*$", re.I)


def criteria_in(node: Node, left_out: LeftOut, prefix: str = "") -> list[RawCriterion]:
    """Return the criteria of an item, and add its optional parts to `left_out`.

    Plain bullets under prose are its details. Any other nested item is a criterion of its own.
    """
    if is_optional(node):
        left_out.add(node.statement.line, node.statement.text, "optional")
        return []
    text = node.statement.text
    line = node.statement.line
    checks = [check for check in map(_check_in, node.children) if check]
    others = [child for child in node.children if not _check_in(child)]
    own_check = _check_in(node) if _is_only_a_check(text) else None
    if own_check:
        key, value = own_check
        return [{"text": Text.at(prefix + value, line), key: value}]
    text, trailing = commands.split_checks(text)
    checks = [(key, Text.at(value, line)) for key, value in trailing] + checks

    subitems = [child for child in others if child.statement.kind == "item"]
    if not checks and text and not any(map(_must_stand_alone, subitems)):
        subitems = []
    details = [child for child in others if not subitems or child.statement.kind != "item"]
    text = "\n".join([prefix + text, *(child.as_markdown() for child in details)]).strip()
    commands.name_unused(text, line, left_out)

    is_only_a_title = not text or labels.is_label(node.statement.text)
    if subitems and is_only_a_title and not checks and not details:
        title = text.rstrip(":*_ ").lstrip("*_")
        return _criteria_in_all(subitems, left_out, f"{title}: " if text else "")
    if not text and not checks:
        return []
    own = _one_for_each_check(Text.at(text or checks[0][1], line), checks)
    return own + _criteria_in_all(subitems, left_out, "")


def has_check(node: Node) -> bool:
    """Whether a statement is a check in backticks, or ends in one."""
    statement = node.statement
    if statement.kind == "fence":
        return False
    _, key, value = labels.field_of(statement.text)
    is_check = key in CHECK_KEYS and value[:1] in ("`", "") and not _labels_a_name(statement.text)
    return is_check or bool(commands.split_checks(statement.text)[1])


def script_of(fence: Statement) -> Text:
    """Return the script in a fence."""
    return Text.at(commands.in_session(fence.text), fence.line)


def under_topic(
    heading: Statement, criteria: list[RawCriterion], has_subsections: bool
) -> list[RawCriterion]:
    """Put a heading before each of its criteria, as in `GET /users: returns 200`.

    A heading with nothing under it is a criterion itself.
    """
    topic = heading.text.strip("*_: ")
    if _INTRODUCTION.search(heading.text):
        return criteria
    if not criteria and topic and not has_subsections:
        return [{"text": Text.at(topic, heading.line)}]
    for criterion in criteria:
        if text := criterion.get("text"):
            named = _ID.match(text)
            start = named.end() if named else 0
            criterion["text"] = Text.at(f"{text[:start]}{topic}: {text[start:]}", text.line)
    return criteria


def with_ids(criteria: list[RawCriterion]) -> list[RawCriterion]:
    """Take `AC-1` from `AC-1: text` as the criterion's id, unless it is used twice."""
    matches = [None if "id" in each else _ID.match(each.get("text", "")) for each in criteria]
    uses = Counter(match[1] for match in matches if match)
    for criterion, match in zip(criteria, matches, strict=True):
        if match and uses[match[1]] == 1:
            text = criterion["text"]
            criterion["id"] = Text.at(match[1], text.line)
            criterion["text"] = Text.at(text[match.end() :], text.line)
    return criteria


def _criteria_in_all(nodes: list[Node], left_out: LeftOut, prefix: str) -> list[RawCriterion]:
    return [criterion for node in nodes for criterion in criteria_in(node, left_out, prefix)]


def _one_for_each_check(text: Text, checks: list[RawCheck]) -> list[RawCriterion]:
    """Repeat a criterion for each of its checks. In one script, `! a` before `b` could not fail."""
    criteria: list[RawCriterion] = [{"text": text}]
    for key, value in checks:
        if key in criteria[-1]:
            criteria.append({"text": text})
        criteria[-1][key] = value
    return criteria


def _check_in(node: Node) -> RawCheck | None:
    """Return the check that a node under a criterion is, or None if it is something else."""
    statement = node.statement
    line = statement.line
    if statement.kind == "fence":
        return None
    labels.refuse_misspelt_field(statement.text, line)
    label, key, value = labels.field_of(statement.text)
    if key in FACTS and value:
        spans = labels.code_spans(value)
        if len(spans) != 1 and re.search(r"[\s`]", value):
            problem = f"`{key}:` is not followed by just one path"
            raise BadValue(problem, "Write one path in backticks.", line)
        return key, Text.at(spans[0] if spans else value, line)
    if key not in ("check", "verify") or _labels_a_name(statement.text):
        return None
    children = [child.statement for child in node.children]
    if not value and [child.kind for child in children] == ["fence"]:
        return "check", script_of(children[0])
    if statement.boxed and not labels.command_in(value, bare=False):
        return None
    if key == "verify" and not commands.after_label(label, value, in_list=True):
        return None  # a sentence, such as "Verify: the page loads", or the name of a file
    if children:
        remedy = "Move it up to the criterion."
        raise BadValue("there is more under this check", remedy, children[0].line)
    return "check", Text.at(labels.required_command(key, value, line), line)


def _is_only_a_check(text: str) -> bool:
    """Whether a criterion's own text is meant as a check. `Check: the page loads` is not."""
    label, key, value = labels.field_of(text)
    if key == "verify" and value:
        return commands.after_label(label, value, in_list=True) is not None
    if key in ("check", "verify"):
        return not value or labels.command_in(value) is not None
    return key in FACTS or bool(labels.misspelt_field(text))


def _labels_a_name(text: str) -> bool:
    """Whether a line reads like "Check: `src/check.ts`" or "Check: `save()` is called"."""
    label, key, value = labels.field_of(text)
    span = re.match(r"`([^`]+)`", value)
    return key == "check" and not label.islower() and bool(span and not commands.can_run(span[1]))


def is_optional(node: Node) -> bool:
    """Whether an item is marked as optional, or is a label such as `- Later:` over others."""
    text, boxed = node.statement.text, node.statement.boxed
    if labels.is_optional_item(text, boxed=boxed):
        return True
    return bool(node.children) and labels.is_unused_label(text)


def _must_stand_alone(node: Node) -> bool:
    """Whether a nested item holds a box, a check or an optional part, and so is no mere detail."""
    return any(
        each.statement.boxed or is_optional(each) or has_check(each) or _check_in(each)
        for each in node.walk()
    )
