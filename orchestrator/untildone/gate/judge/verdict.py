"""Reading a judge's answer. Whatever is not clearly a verdict is an error, and never a pass."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from untildone.core.replies import Ruling, Verdict
from untildone.system.text import one_line, plain

_OBJECT_START = re.compile(r'\{\s*"')


class Unreadable(Exception):
    pass


def read_verdict(answer: str, items: Sequence[str], shown: str = "") -> Verdict:
    """`shown` is what the judge was given. A pass that stands in there may be an echo of the agent's, so it is none."""
    objects = [found for found in json_objects(answer) if "verdict" in found and "id" not in found]
    if not objects:
        raise Unreadable(
            f"its answer holds no verdict object: {one_line(answer, 160) or '(empty)'}"
        )
    evidence = _skeleton(shown)
    own = (
        each
        for each in objects
        if each["verdict"] == "continue" or _skeleton(json.dumps(each)) not in evidence
    )
    if not (verdicts := [_verdict(found, items) for found in own]):
        raise Unreadable(
            "its verdict only repeats one that stands in the evidence, and must be in its own words"
        )
    if len({(each.done, tuple(ruling.passed for ruling in each.rulings)) for each in verdicts}) > 1:
        raise Unreadable("its answer holds conflicting verdicts")
    return verdicts[-1]


def _skeleton(text: str) -> str:
    """What a JSON object keeps when it is reindented, put in a diff or escaped inside a string."""
    return re.sub(r"\\+(?:u[0-9a-fA-F]{4}|[nrt])|[^A-Za-z0-9{}]", "", text)


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in `text`, whether fenced or among prose."""
    decoder, position = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False), 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # What is inside a broken object is no answer: it may be a quotation from the diff.
            if '"verdict"' in text[start.start() : error.pos]:
                raise Unreadable(f"its verdict is not valid JSON: {error.msg}") from None
            position = max(error.pos, start.end())
        except (RecursionError, ValueError):
            raise Unreadable("its answer is not valid JSON") from None
        else:
            yield found


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise Unreadable("its answer repeats a key")
    return dict(pairs)


def _verdict(found: dict[str, Any], items: Sequence[str]) -> Verdict:
    done = _word(found, "done", "continue")
    answers = found.get("criteria") or []
    if not isinstance(answers, list) or not all(isinstance(answer, dict) for answer in answers):
        raise Unreadable("its criteria are not a list of objects")
    spelling = {item.lower(): item for item in items}
    rulings: dict[str, Ruling] = {}
    for answer in answers:
        item = (
            spelling.get(name.lower(), name)
            if (name := one_line(str(answer.get("id", ""))))
            else "?"
        )
        if item in rulings:
            raise Unreadable(f"it answers {one_line(item, 40)} twice")
        evidence, quote = (str(answer.get(key) or "") for key in ("evidence", "quote"))
        rulings[item] = Ruling(
            item, _word(answer, "pass", "fail"), one_line(evidence, 1000), plain(quote[:2000])
        )
    if missing := [item for item in items if item not in rulings]:
        raise Unreadable(f"it does not answer {', '.join(missing)}")
    if done and not all(ruling.passed for ruling in rulings.values()):
        raise Unreadable("it says done and also fails an item")
    return Verdict(
        done, one_line(str(found.get("reason") or "no reason given"), 2000), tuple(rulings.values())
    )


def _word(found: dict[str, Any], yes: str, no: str) -> bool:
    if (word := str(found.get("verdict")).strip().lower()) not in (yes, no):
        raise Unreadable(f"it says {one_line(word, 40)!r} where {yes} or {no} belongs")
    return word == yes
