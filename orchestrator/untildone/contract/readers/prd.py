"""The reader of Ralph's prd.json.

Each story is a task. Its acceptance criteria are also the contract's, because `passes: true` is
only a claim: the story gets no turn, but the judge still checks it at the end.
"""

import difflib
import re

from untildone.contract import keys, values
from untildone.contract.readers.raw import RawContract
from untildone.contract.values import BadValue, Text, line_of
from untildone.errors import Invalid

_STORY_KEYS = (
    "id",
    "title",
    "description",
    "acceptanceCriteria",
    "priority",
    "passes",
    "dependsOn",
    "notes",
)
_PRIORITY_WORDS = ("critical", "high", "medium", "low")
_ABOUT_THE_PROJECT = ("description", "project", "name", "title")


def is_prd(raw: dict[str, object]) -> bool:
    """Whether a parsed file holds user stories."""
    return any(values.squash(name) == "userstories" for name in raw)


def read_prd(raw: dict[str, object], file: str) -> RawContract:
    """Return the contract keys that a parsed prd.json stands for."""
    left_out: list[str] = []
    own = {name: value for name, value in raw.items() if keys.key_named(name)}
    rest = {name: value for name, value in raw.items() if name not in own}
    try:
        given = _known(rest, ("userStories", *_ABOUT_THE_PROJECT), left_out)
        stories = [_story(each, left_out) for each in values.as_list(given["userStories"])]
        if not stories:
            raise BadValue(
                "userStories is empty", "Add a story with an id and a title.", line_of(raw)
            )
        stories.sort(key=_priority)
        imported: dict[str, object] = {
            "tasks": [_task(story) for story in stories],
            "doneCriteria": [criterion for story in stories for criterion in _criteria(story)],
        }
    except BadValue as bad:
        raise Invalid(f"{file}:{bad.line or 1}: {bad.problem}.", bad.remedy) from None
    if not any(values.squash(name) == "goal" for name in own):
        descriptions = (given[name] for name in _ABOUT_THE_PROJECT if given.get(name))
        imported["goal"] = next(descriptions, "Complete every user story")
    return RawContract([own, imported], left_out)


def _known(
    raw: dict[str, object], names: tuple[str, ...], left_out: list[str]
) -> dict[str, object]:
    """Return the known keys. Other tools add their own, so only a near miss is an error."""
    squashed = {values.squash(name) for name in names}
    known = {}
    for name, value in raw.items():
        if values.squash(name) in squashed:
            known[name] = value
            continue
        close = difflib.get_close_matches(name[:60], (*names, "verifyCommand"), n=1, cutoff=0.8)
        if close:
            remedy = f"Did you mean {close[0]}?"
            raise BadValue(f"{name[:60]} is not a known key", remedy, line_of(name))
        left_out.append(f"line {line_of(name)}: {name[:60]}")
    return values.fields_of(known, *names)


def _story(raw: object, left_out: list[str]) -> dict[str, object]:
    if not isinstance(raw, dict):
        raise BadValue("a story must be an object", "Give it an id and a title.", line_of(raw))
    story = _known(raw, _STORY_KEYS, left_out)
    for name in ("id", "title"):
        if not isinstance(story.get(name), str) or not story[name]:
            remedy = "Give each story an id and a title."
            raise BadValue(f"a story has no {name}", remedy, line_of(raw))
    return story


def _priority(story: dict[str, object]) -> float:
    """Return the story's rank. The lowest goes first, and a story with no priority last."""
    written = str(story.get("priority", "")).lower()
    if not written:
        return float("inf")
    if number := re.fullmatch(r"p?(-?\d{1,9}(?:\.\d{1,9})?)", written):
        return float(number[1])
    if written in _PRIORITY_WORDS:
        return _PRIORITY_WORDS.index(written)
    line = line_of(story["priority"])
    raise BadValue("priority must be a number", "The lowest goes first.", line)


def _task(story: dict[str, object]) -> dict[str, object]:
    try:
        passes = values.flag(story.get("passes", "false"))
    except BadValue as bad:
        raise BadValue(f"passes {bad.problem}", line=bad.line) from None
    task = {
        Text.at("id", line_of(story["id"])): story["id"],
        "title": story["title"],
        "status": "done" if passes else "pending",
        "dependencies": story.get("dependsOn"),
        "validationSteps": _acceptance_criteria(story),
        "context": [{"why": story["description"]}] if story.get("description") else None,
        "notes": story.get("notes"),
    }
    return {name: value for name, value in task.items() if value}


def _acceptance_criteria(story: dict[str, object]) -> list[object]:
    given = story.get("acceptanceCriteria") or []
    return list(values.numbered_parts(given) if isinstance(given, str) else values.as_list(given))


def _criteria(story: dict[str, object]) -> list[dict[str, str]]:
    title = str(story["title"])
    texts = [f"{title}: {each}" for each in _acceptance_criteria(story)] or [title]
    line = line_of(story["id"])
    return [
        {"id": Text.at(f"{story['id']}.{number}", line), "text": text}
        for number, text in enumerate(texts, 1)
    ]
