"""Remove the `<think>` text that reasoning models print before their answer."""

import contextlib
import json
import re
from collections.abc import Iterator

# A tag after a backtick is only being talked about.
_TAG = r"(?<!`)<(?P<closes>/)?(?:think|thinking|thought)>"
_TAG_OR_OBJECT = re.compile(rf'{_TAG}|(?P<object>\{{\s*")', re.IGNORECASE)


def without_thinking(answer: str) -> str:
    """Return the answer proper. A draft of a verdict among the thoughts must not count."""
    kept = ""
    position = 0
    opened: re.Match[str] | None = None
    for tag in _tags(answer):
        if not tag["closes"]:
            opened = opened or tag
            continue
        # With no opening tag, it was in the model's chat template, and all so far was thought.
        kept = kept + answer[position : opened.start()] if opened else ""
        position, opened = tag.end(), None
    if opened and not answer[position : opened.start()].rpartition("\n")[2].strip():
        return kept + answer[position : opened.start()]  # it never stopped thinking
    return kept + answer[position:]


def _tags(answer: str) -> Iterator[re.Match[str]]:
    """Yield the tags, but for those in a JSON object: a verdict may quote one from the work."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    while found := _TAG_OR_OBJECT.search(answer, position):
        position = found.end()
        if not found["object"]:
            yield found
            continue
        with contextlib.suppress(ValueError, RecursionError):
            position = decoder.raw_decode(answer, found.start())[1]
