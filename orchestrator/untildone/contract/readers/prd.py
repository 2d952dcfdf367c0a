"""The reader of Ralph's prd.json.

Each story is a task. Its acceptance criteria are also the contract's, because `passes: true` is
only a claim: the story gets no turn, but the judge still checks it at the end.
"""

import re
from typing import Any

from untildone.contract import keys, values
from untildone.contract.readers.foreign_keys import near_miss
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.plan import tasks_from
from untildone.contract.readers.raw import RawContract
from untildone.contract.readers.yaml_criteria import criterion_from
from untildone.contract.values import BadValue, Text, line_of
from untildone.errors import Invalid

_DEPENDENCY_KEYS = ("dependsOn", "dependencies", "blockedBy")
_STORY_KEYS = (
    "id",
    "title",
    "description",
    "acceptanceCriteria",
    "priority",
    "passes",
    *_DEPENDENCY_KEYS,
    "blocks",
    "notes",
    "verifyCommand",
)
_PRIORITY_WORDS = ("critical", "high", "medium", "low")
_ABOUT_THE_PROJECT = ("description", "project", "name", "title")


def is_prd(raw: dict[str, object]) -> bool:
    """Whether a parsed file holds user stories."""
    return any(values.squash(name) == "userstories" for name in raw)


def read_prd(raw: dict[str, object], file: str, left_out: LeftOut) -> RawContract:
    """Return the contract keys that a parsed prd.json stands for."""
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
        tasks = [_task(story) for story in stories]
        imported: dict[str, object] = {
            "doneCriteria": [criterion for story in stories for criterion in _criteria(story)],
        }
    except BadValue as bad:
        raise Invalid(f"{file}:{bad.line or 1}: {bad.problem}.", bad.remedy) from None
    if not any(values.squash(name) == "goal" for name in own):
        descriptions = (given[name] for name in _ABOUT_THE_PROJECT if given.get(name))
        imported["goal"] = next(descriptions, "Complete every user story")
    return RawContract([own, imported], tasks_from(tasks, file))


def _known(raw: dict[str, object], names: tuple[str, ...], left_out: LeftOut) -> dict[str, object]:
    """Return the known keys. Other tools add their own, so only a near miss is an error."""
    squashed = {values.squash(name) for name in names}
    known = {}
    for name, value in raw.items():
        if values.squash(name) in squashed:
            known[name] = value
            continue
        if meant := near_miss(name, (*names, "verifyCommand")):
            remedy = f"Did you mean {meant}?"
            raise BadValue(f"{name[:60]} is not a known key", remedy, line_of(name))
        left_out.add_key(name)
    return values.fields_of(known, *names)


def _story(raw: object, left_out: LeftOut) -> dict[str, Any]:
    if not isinstance(raw, dict):
        raise BadValue("a story must be an object", "Give it an id and a title.", line_of(raw))
    story = _known(raw, _STORY_KEYS, left_out)
    for name in ("id", "title"):
        if not isinstance(story.get(name), str) or not story[name]:
            remedy = "Give each story an id and a title."
            raise BadValue(f"a story has no {name}", remedy, line_of(raw))
    story["acceptanceCriteria"] = _acceptance_criteria(story, left_out)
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


def _task(story: dict[str, Any]) -> dict[str, object]:
    try:
        passes = values.flag(story.get("passes", "false"))
    except BadValue as bad:
        raise BadValue(f"passes {bad.problem}", line=bad.line) from None
    criteria = story["acceptanceCriteria"]
    task = {
        Text.at("id", line_of(story["id"])): story["id"],
        "title": story["title"],
        "status": "done" if passes else "pending",
        "dependencies": [
            each for name in _DEPENDENCY_KEYS for each in values.as_list(story.get(name, []))
        ],
        "blocks": story.get("blocks"),
        "validationSteps": [each["text"] for each in criteria if "text" in each],
        "ciCommands": [each["check"] for each in criteria if "check" in each],
        "context": [{"why": story["description"]}] if story.get("description") else None,
        "notes": story.get("notes"),
    }
    return {name: value for name, value in task.items() if value}


def _acceptance_criteria(story: dict[str, object], left_out: LeftOut) -> list[dict[str, object]]:
    """Return each criterion as a mapping. Some tools give it a `testCommand` beside its text."""
    given = story.get("acceptanceCriteria") or []
    listed = values.numbered_parts(given) if isinstance(given, str) else values.as_list(given)
    if command := story.get("verifyCommand"):
        listed = [*(listed or [story["title"]]), {"check": command}]
    criteria = (criterion_from(each, left_out) for each in listed if each)
    return [each if isinstance(each, dict) else {"text": each} for each in criteria]


def _criteria(story: dict[str, Any]) -> list[dict[str, object]]:
    title, line = str(story["title"]), line_of(story["id"])
    return [
        {
            **criterion,
            "id": Text.at(f"{story['id']}.{number}", line),
            "text": f"{title}: {criterion['text']}" if "text" in criterion else title,
        }
        for number, criterion in enumerate(story["acceptanceCriteria"] or [{}], 1)
    ]
