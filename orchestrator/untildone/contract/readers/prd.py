"""Ralph's prd.json, as raw contract keys.

Each story is a task. Its acceptance criteria are also the contract's, because `passes: true` is only a claim: it saves
the story its turn, and the judge still rules on it at the end.
"""

import difflib
import re

from untildone.contract import keys, values
from untildone.contract.files import Reading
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
_ABOUT_THE_PROJECT = ("description", "project", "name", "title")


def is_prd(raw: dict[str, object]) -> bool:
    return any(keys.squash(name) == "userstories" for name in raw)


def read_prd(raw: dict[str, object], file: str) -> Reading:
    left_out: list[str] = []
    own = {name: value for name, value in raw.items() if keys.key_named(name)}
    rest = {name: value for name, value in raw.items() if name not in own}
    try:
        given = _known(rest, ("userStories", *_ABOUT_THE_PROJECT), left_out)
        stories = [_story(each, left_out) for each in values.listed(given["userStories"])]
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
    if not any(keys.squash(name) == "goal" for name in own):
        imported["goal"] = next(
            (given[k] for k in _ABOUT_THE_PROJECT if given.get(k)), "Complete every user story"
        )
    return Reading([own, imported], left_out)


def _known(
    raw: dict[str, object], names: tuple[str, ...], left_out: list[str]
) -> dict[str, object]:
    """Other tools keep their own state in this file, so an unknown key is refused only where it looks like a slip."""
    spelling = {keys.squash(name): name for name in names}
    for name in raw:
        if keys.squash(name) not in spelling:
            if close := difflib.get_close_matches(
                name[:60], (*names, "verifyCommand"), n=1, cutoff=0.8
            ):
                raise BadValue(
                    f"{name[:60]} is not a known key", f"Did you mean {close[0]}?", line_of(name)
                )
            left_out.append(f"line {line_of(name)}: {name[:60]}")
    return keys.fields_of(
        {name: value for name, value in raw.items() if keys.squash(name) in spelling}, *names
    )


def _story(raw: object, left_out: list[str]) -> dict[str, object]:
    if not isinstance(raw, dict):
        raise BadValue("a story must be an object", "Give it an id and a title.", line_of(raw))
    story = _known(raw, _STORY_KEYS, left_out)
    if missing := [
        name for name in ("id", "title") if not isinstance(story.get(name), str) or not story[name]
    ]:
        raise BadValue(
            f"a story has no {missing[0]}", "Give each story an id and a title.", line_of(raw)
        )
    return story


def _priority(story: dict[str, object]) -> float:
    written = str(story.get("priority", "")).lower()
    if number := re.fullmatch(r"p?(-?\d{1,9}(?:\.\d{1,9})?)", written):
        return float(number[1])
    if written not in (words := ("critical", "high", "medium", "low", "")):
        raise BadValue(
            "priority must be a number", "The lowest goes first.", line_of(story["priority"])
        )
    return words.index(written) if written else float("inf")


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
        "validationSteps": _accepted_when(story),
        "context": [{"why": story["description"]}] if story.get("description") else None,
        "notes": story.get("notes"),
    }
    return {name: value for name, value in task.items() if value}


def _accepted_when(story: dict[str, object]) -> list[object]:
    given = story.get("acceptanceCriteria") or []
    return list(values.numbered_parts(given) if isinstance(given, str) else values.listed(given))


def _criteria(story: dict[str, object]) -> list[dict[str, str]]:
    texts = [f"{story['title']}: {each}" for each in _accepted_when(story)] or [str(story["title"])]
    line = line_of(story["id"])
    return [
        {"id": Text.at(f"{story['id']}.{n}", line), "text": text} for n, text in enumerate(texts, 1)
    ]
