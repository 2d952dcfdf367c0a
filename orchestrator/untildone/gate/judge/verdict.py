"""Read a judge's answer. Whatever is not clearly a verdict is an error, and never a pass."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from untildone.core.replies import Ruling, Trial, Verdict
from untildone.system.text import one_line, plain

_OBJECT_START = re.compile(r'\{\s*"')


class UnreadableAnswer(Exception):
    """A model's answer is not in the form that it was asked for. The message says how."""


def read_verdict(answer: str, items: Sequence[str], shown: str = "", ran: int = 0) -> Verdict:
    """Return the verdict in `answer`, which must cover each of `items`.

    `shown` is the judge's prompt. A passing verdict that occurs in it does not count, because the
    agent may have planted it. `ran` is the number of commands that the judge has had run.
    """
    objects = [found for found in json_objects(answer) if "verdict" in found and "id" not in found]
    if not objects:
        quoted = one_line(answer, 160) or "(empty)"
        raise UnreadableAnswer(f"its answer holds no verdict object: {quoted}")
    evidence = _skeleton(shown)
    verdicts = [
        _verdict(found, items, ran)
        for found in objects
        if found["verdict"] == "continue" or _skeleton(json.dumps(found)) not in evidence
    ]
    if not verdicts:
        raise UnreadableAnswer(
            "its verdict only repeats one that stands in the evidence, and must be in its own words"
        )
    if len(set(map(_decisions, verdicts))) > 1:
        raise UnreadableAnswer("its answer holds conflicting verdicts")
    return verdicts[-1]


def _decisions(verdict: Verdict) -> tuple[bool, ...]:
    return (verdict.done, *(item.passed for item in verdict.rulings))


def _skeleton(text: str) -> str:
    """Return what JSON keeps when it is reindented, put in a diff or escaped in a string."""
    return re.sub(r"\\+(?:u[0-9a-fA-F]{4}|[nrt])|[^A-Za-z0-9{}]", "", text)


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield the outermost JSON objects in `text`, whether fenced or among prose."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # What is inside a broken object is no answer: it may be a quotation from the diff.
            if '"verdict"' in text[start.start() : error.pos]:
                raise UnreadableAnswer(f"its verdict is not valid JSON: {error.msg}") from None
            position = max(error.pos, start.end())
        except (RecursionError, ValueError):
            raise UnreadableAnswer("its answer is not valid JSON") from None
        else:
            yield found


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise UnreadableAnswer("its answer repeats a key")
    return dict(pairs)


def _verdict(found: dict[str, Any], items: Sequence[str], ran: int) -> Verdict:
    done = _says(found, "done", "continue")
    answers = found.get("criteria") or []
    if not isinstance(answers, list) or not all(isinstance(answer, dict) for answer in answers):
        raise UnreadableAnswer("its criteria are not a list of objects")
    spelling = {item.lower(): item for item in items}
    by_item: dict[str, Ruling] = {}
    for answer in answers:
        name = one_line(str(answer.get("id", ""))) or "?"
        item = spelling.get(name.lower(), name)
        if item in by_item:
            raise UnreadableAnswer(f"it answers {one_line(item, 40)} twice")
        evidence = one_line(str(answer.get("evidence") or ""), 1000)
        quote = plain(str(answer.get("quote") or "")[:2000])
        passed = _says(answer, "pass", "fail")
        by_item[item] = Ruling(item, passed, evidence, quote, _cited(answer.get("ran"), ran))
    if missing := [item for item in items if item not in by_item]:
        raise UnreadableAnswer(f"it does not answer {', '.join(missing)}")
    if done and not all(each.passed for each in by_item.values()):
        raise UnreadableAnswer("it says done and also fails an item")
    reason = one_line(str(found.get("reason") or "no reason given"), 2000)
    claimed = [] if done else commands_in(found.get("counterexample"))
    return Verdict(
        done,
        reason,
        tuple(by_item.values()),
        counterexample=Trial("\n".join(claimed), "not run") if claimed else None,
        withdraws=str(found.get("stands")).lower() == "false",
    )


def commands_in(value: object) -> list[str]:
    """Return the commands in a value of an answer. A lone string counts as a list of one."""
    values = value if isinstance(value, list) else [value]
    return list(filter(None, (plain(each).strip() for each in values if isinstance(each, str))))


def _cited(numbers: object, ran: int) -> tuple[int, ...]:
    """Return the commands that a ruling rests on: those that it names, or else all."""
    named = set(map(str, numbers)) if isinstance(numbers, list) else None
    return tuple(number for number in range(1, ran + 1) if named is None or str(number) in named)


def _says(found: dict[str, Any], yes: str, no: str) -> bool:
    """Whether the object's verdict is `yes`. Any word but `yes` or `no` is an error."""
    word = str(found.get("verdict")).strip().lower()
    if word not in (yes, no):
        raise UnreadableAnswer(f"it says {one_line(word, 40)!r} where {yes} or {no} belongs")
    return word == yes
