"""Reading what the drafting agent said."""

from typing import Any, NamedTuple

from untildone.contract import keys
from untildone.contract.readers.markdown.blocks import parse
from untildone.contract.readers.yaml_text import read_yaml
from untildone.errors import Invalid
from untildone.gate.judge.verdict import UnreadableAnswer, json_objects
from untildone.system.text import one_line

MOST_QUESTIONS = 4
_KINDS = ("refusal", "questions", "contract")


class DraftReply(NamedTuple):
    """A refusal, questions or a contract. Exactly one is filled."""

    refusal: str = ""
    questions: tuple[str, ...] = ()
    contract: dict[str, Any] | None = None


def read_reply(message: str) -> DraftReply:
    """Parse the agent's message. Raises `Invalid` with what the agent must correct."""
    found = _last_answer(message)
    if "goal" in found and "contract" not in found:
        found = {"contract": found}
    given = [kind for kind in _KINDS if found.get(kind)]
    if len(given) != 1:
        raise Invalid(f"The answer must have exactly one of the keys {', '.join(_KINDS)}.")
    match given[0], found[given[0]]:
        case "refusal", str(reason):
            return DraftReply(refusal=one_line(reason, 1000))
        case "questions", list(questions) if all(map(_is_question, questions)):
            if len(questions) > MOST_QUESTIONS:
                raise Invalid(
                    f"There are {len(questions)} questions, and the most is {MOST_QUESTIONS}."
                )
            return DraftReply(questions=tuple(one_line(each, 500) for each in questions))
        case "contract", dict(contract):
            misplaced_keys = {
                name: value
                for name, value in found.items()
                if keys.key_named(name) and name not in contract
            }
            return DraftReply(contract=contract | misplaced_keys)
    raise Invalid(
        "A refusal is a string, questions are a list of strings, and a contract is an object."
    )


def _last_answer(message: str) -> dict[str, Any]:
    """Return the last JSON answer in the message, or else its last YAML block."""
    try:
        objects: list[object] = list(json_objects(message))
    except UnreadableAnswer as problem:
        raise Invalid(f"The draft cannot be read: {problem}.") from None
    if not any(map(_is_answer, objects)):
        fences = [block for block in parse(message).blocks if block.language in ("yaml", "yml")]
        objects = [read_yaml(fence.text, "draft") for fence in fences[-1:]]
    for each in reversed(objects):
        if isinstance(each, dict) and _is_answer(each):
            return each
    raise Invalid(
        f"The answer holds no valid JSON object with one of the keys {', '.join(_KINDS)}."
    )


def _is_question(found: object) -> bool:
    return isinstance(found, str) and bool(found.strip())


def _is_answer(found: object) -> bool:
    return isinstance(found, dict) and any(kind in found for kind in (*_KINDS, "goal"))
