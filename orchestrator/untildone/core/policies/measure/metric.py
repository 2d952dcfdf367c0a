"""Finds the metric in what a measure printed. Output that can be read two ways has none."""

import json
import re
from collections.abc import Iterable

from untildone.contract.measuring import json_steps
from untildone.contract.model import Contract
from untildone.contract.quantity import UNIT, Quantity, UnreadableNumber, quantity

_METRIC_LINE = re.compile(r"^[ \t]*METRIC([ \t].*)$", re.MULTILINE)
_NAME = re.compile(r"[ \t]([^\s=]{1,200})[ \t]?=")
_MORE_DIGITS = re.compile(r"(?:\.?[0-9]+)*(?:[eE][-+]?[0-9]+)?")
# A number, or what might pass for one, that is no part of a name such as `x86` or `file2.js`.
_NUMERAL = re.compile(
    rf"(?<![\w.,+−-])(?:[-+−]?\.?[0-9](?:[\w%/]|[.,+-](?=[0-9]))*(?: {UNIT}(?![\w.]*\w))?"
    r"|[-+]?(?i:nan|inf(?:inity)?)\b)"
)
_JSON_START = re.compile(r"^[ \t]*(?=[\[{])", re.MULTILINE)
_MOST_JSON_STARTS = 10_000
_SHOWN = 5


def read_metric(
    contract: Contract, stdout: str, stderr: str = "", *, name: str | None = None
) -> tuple[str, Quantity]:
    """Return the metric's name ("" if it has none) and its value. Raises `UnreadableNumber`.

    `name` is the one that the run's first reading found.
    """
    both = f"{stdout}\n{stderr}"
    if contract.metric_regex:
        matches = re.finditer(contract.metric_regex, both, re.MULTILINE)
        return "", _only(map(_matched, matches), "--metric-regex")
    if contract.metric_path:
        return "", _at_path(stdout, contract.metric_path)
    lines = _metric_lines(both)
    wanted = contract.metric or name
    if wanted is None and len(lines) == 1:
        (wanted,) = lines
    if wanted:
        if wanted not in lines:
            others = f", only {_some(lines)}" if lines else ""
            raise UnreadableNumber(f"it printed no line `METRIC {wanted}=…`{others}")
        return wanted, _only(map(quantity, lines[wanted]), f"`METRIC {wanted}=`")
    if lines and name is None:
        raise UnreadableNumber(
            f"its output is ambiguous: it has the metrics {_some(lines)}, and --metric names none"
        )
    if lines:
        raise UnreadableNumber(
            "its output is ambiguous: it began as a lone number, and now has a METRIC line"
        )
    return "", _lone_number(stdout if stdout.strip() else stderr)


def _metric_lines(output: str) -> dict[str, list[str]]:
    """Return the values of each name in the lines `METRIC name=value …`."""
    values: dict[str, list[str]] = {}
    for line in _METRIC_LINE.findall(output):
        _, *parts = _NAME.split(" " + " ".join(line.split()))
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            values.setdefault(key, []).append(value)
    return values


def _matched(match: re.Match[str]) -> Quantity:
    """Return a match's number, whole: `[0-9.]+` must not read 1.5e-3 as 1.5."""
    text, end = match[match.re.groups] or "", match.end(match.re.groups)
    rest = _MORE_DIGITS.match(match.string, end) if text[-1:].isdigit() else None
    return quantity(text + (rest[0] if rest else ""))


def _lone_number(output: str) -> Quantity:
    found = _NUMERAL.findall(output)
    if not found:
        raise UnreadableNumber("it printed no number" if output.strip() else "it printed nothing")
    if len(found) > 1:
        raise UnreadableNumber(
            f"its output is ambiguous: it has {len(found):,} numbers ({_some(found)}) "
            "and no METRIC line"
        )
    return quantity(found[0])


def _only(values: Iterable[Quantity], selector: str) -> Quantity:
    distinct = set(values)
    if not distinct:
        raise UnreadableNumber(f"{selector} finds nothing in its output")
    if len(distinct) > 1:
        raise UnreadableNumber(
            f"its output is ambiguous: {selector} finds {len(distinct):,} different values"
        )
    return distinct.pop()


def _at_path(output: str, path: str) -> Quantity:
    found, steps = _documents(output), json_steps(path)
    if not found:
        raise UnreadableNumber("it printed no JSON")
    for step in steps:
        found = [child for node in found for child in _children(node, step)]
    if not all(isinstance(value, str) for value in found):
        raise UnreadableNumber(f"what stands at {path} is not a number")
    return _only((quantity(str(value)) for value in found), f"--metric-path {path}")


def _documents(output: str) -> list[object]:
    """Return the JSON values that begin a line.

    Numbers stay text, and objects are tuples of pairs, so that a repeated key is seen.
    """
    decoder = json.JSONDecoder(
        object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str
    )
    found: list[object] = []
    position = 0
    for _ in range(_MOST_JSON_STARTS):
        if not (start := _JSON_START.search(output, position)):
            return found
        try:
            document, position = decoder.raw_decode(output, start.end())
            found.append(document)
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end() + 1)
        except RecursionError:
            raise UnreadableNumber("its JSON is nested too deeply") from None
    raise UnreadableNumber(f"it printed over {_MOST_JSON_STARTS:,} JSON values")


def _children(node: object, step: str) -> list[object]:
    if isinstance(node, tuple):
        return [value for key, value in node if key == step]
    if (
        isinstance(node, list)
        and re.fullmatch(r"-?[0-9]{1,9}", step)
        and -len(node) <= int(step) < len(node)
    ):
        return [node[int(step)]]
    return []


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    shown = ", ".join(name[:40] for name in listed[:_SHOWN])
    return f"{shown}, …" if len(listed) > _SHOWN else shown
