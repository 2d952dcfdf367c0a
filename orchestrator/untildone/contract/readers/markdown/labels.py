"""What a heading, a label such as `**Done when:**`, or a field such as `Verify: …` means."""

import difflib
import functools
import re
from typing import Literal

from untildone.contract.facts import CHECK_KEYS, FACTS
from untildone.contract.values import BadValue

Role = Literal["done", "verify", "goal", "constraints", "background", "excluded", "optional"]

_QUALIFIED = r"(?:(?:the|key|main|core|hard|final|non|functional|technical|business|user|other|additional) )*"
_EXTRAS = r"(?: (?:items?|goals?|extras?|criteria|tasks?|ideas?|work|requirements|enhancements|improvements|section))?"
_WHOLE: dict[Role, str] = {
    "optional": rf"(?:optional(?:ly)?|nice to haves?|stretch|bonus|future|later|follow ups?|could have){_EXTRAS}",
    "excluded": r"(?:non ?|anti ?|not )goals?|(?:out of|not in|outside) scope|non requirements|not required"
    r"|(?:won t|will not) (?:do|have|fix)|(?:status )?(?:legend|key)",
    "done": rf"{_QUALIFIED}(?:done(?: when| means| if)?|definition of done|dod|acceptance(?: tests?| checklist)?"
    r"|(?:(?:acceptance|success|completion|exit|done) )?(?:criteria|criterion|conditions?)|success|completion"
    r"|requirements?|functional|deliverables?|checklist|must haves?|required|(?:complete|finished) when|end state)",
    "verify": r"(?:how to )?verify|verification|validation|(?:verify|verification|validation|test) ?commands?",
    "goal": rf"{_QUALIFIED}(?:goal|objective|mission|purpose|task)",
    "constraints": rf"{_QUALIFIED}(?:constraints?|rules|ground rules|guardrails|restrictions|boundaries|invariants"
    r"|must not|do not|don t|don ts|never|forbidden)",
    "background": r"notes?|background|context|references?|examples?|hints?|overview|summary|progress|log|links",
}
_PART: dict[Role, str] = {
    "excluded": r"\bnon ?goals\b|\bout of scope\b",
    "done": r"(?<!not )\b(?:done|complete|finished) (?:when|if|means)\b|\bdefinition of done\b|\bdone looks? like\b"
    r"|\b(?:acceptance|success|completion|exit|done) criteria\b|\brequirements(?: and \w+)?$",
    "constraints": r"^(?:constraints|rules) and |constraints$",
}
_OFTEN_MISSPELT = (
    "done when",
    "definition of done",
    "acceptance criteria",
    "success criteria",
    "requirements",
)
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_DECORATION = re.compile(r":\w+:|</?\w+>|\{#[\w-]+\}")
_NUMBERING = re.compile(r"^(?:(?:section|part|step) )?(?:(?:\d+|[a-z]|[ivx]+) )+")
_BOLD = re.compile(r"[\W\d]{0,8}(?:\*\*[^*]+\*\*|__[^_]+__|<(?:b|strong|summary)>.+>)\s*:?")
_LABELLED = re.compile(
    r"[^\w`]{0,6}([^\W\d][\w '-]{0,39}?)[*_]{0,2}\s?[:\uff1a](?:\*\*|__|[*_](?=\s))?\s*(.*)", re.S
)

_FIELDS = {
    r"verify|verification|validation|(?:verify|verification|validation|test) ?command|verify with": "verify",
    r"hidden ?verify": "hiddenVerify",
    r"checks?": "check",
    **{fact: fact for fact in FACTS},
    r"max ?(?:turns|iterations)": "maxTurns",
    r"max ?time": "maxTime",
    r"max ?cost": "maxCost",
    r"protect": "protect",
    r"allow ?edit": "allowEdit",
    r"ask ?before": "askBefore",
}
_CODE = re.compile(r"(?<!`)(`{1,3})(?!`)((?:(?!\1).)+)\1", re.S)
_RUNS = re.compile(
    rf"(?:run:? )?{_CODE.pattern}(?: (?:(?:must|should) (?:pass|exit 0)|passes|exits 0))?\.?",
    re.I | re.S,
)
_LOOKS_LIKE_A_COMMAND = re.compile(
    r"(?!make (?:sure|certain)|test (?!-|\"|!)|go (?!test|vet|build|run))(?:[.\w]{0,30}/|[!\[] |(?:pytest|python3?|uv"
    r"|tox|ruff|mypy|npm|npx|pnpm|yarn|bun|node|deno|make|just|cargo|go|mvn|gradle|dotnet|bundle|sh|bash|test|grep|git"
    r"|true|false)(?: |$))"
)


def words(label: str) -> str:
    """Lower-case words, without emphasis, emoji or punctuation."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", _DECORATION.sub(" ", label[:200]))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def role_of(label: str, *, loosely: bool = True) -> Role | None:
    """`loosely` also accepts a telling phrase among other words. Only an explicit label makes anything optional."""
    name = _NUMBERING.sub("", words(_ASIDE.sub(" ", label[:200])))
    asides = [words(aside) for aside in _ASIDE.findall(label[:200])] + [
        words(re.split(r" [-\u2014] ", label)[-1])
    ]
    if loosely and any(re.fullmatch(_WHOLE["optional"], aside) for aside in asides):
        return "optional"
    if role := next(
        (role for role, pattern in _WHOLE.items() if re.fullmatch(pattern, name)), None
    ):
        return role
    if not loosely:
        return None
    if role := next((role for role, pattern in _PART.items() if re.search(pattern, name)), None):
        return role
    if all(
        re.fullmatch(_WHOLE["optional"], each)
        for each in [words(part) for part in label.split("/")[:4]]
    ):
        return "optional"
    return "done" if difflib.get_close_matches(name, _OFTEN_MISSPELT, cutoff=0.88) else None


def label_in(text: str, *, bulleted: bool = False, continues: bool = False) -> bool:
    """Whether a line stands as a heading. `continues`: it might also be the wrapped end of the line above."""
    if len(text) > 120 or text[:2] in ("- ", "* ", "+ "):
        return False
    bold, colon = bool(_BOLD.fullmatch(text)), text.rstrip("*_").endswith(":")
    if bulleted or continues:
        return (bold and not bulleted) or ((bold or colon) and role_of(text) is not None)
    return bold or colon or role_of(text, loosely=False) is not None


def split_label(text: str) -> tuple[str, str]:
    """`Label: the rest`, or no label and the whole text."""
    found = _LABELLED.fullmatch(text)
    return (found[1], found[2].strip()) if found else ("", text)


@functools.lru_cache(maxsize=1024)
def field_of(text: str) -> tuple[str, str]:
    """The key and the value of a field, or no key."""
    label, value = split_label(text)
    name = words(label)
    return name and next(
        (key for pattern, key in _FIELDS.items() if re.fullmatch(pattern, name)), ""
    ), value


def is_field(text: str) -> bool:
    """Whether a line with no bullet starts something of its own, even straight under another line."""
    label, value = split_label(text)
    if not label or not value or re.match(r"[-*+]\s|[\u2022\[]", text):
        return False
    return bool(field_of(text)[0] or misspelt_field(text) or role_of(label, loosely=False))


def misspelt_field(text: str) -> str:
    """The field that a label before a command was meant to be, or ""."""
    label, value = split_label(text)
    if not label or field_of(text)[0] or not _CODE.fullmatch(value):
        return ""
    return "".join(
        difflib.get_close_matches(words(label), ("verify", "verify command", *CHECK_KEYS), 1, 0.78)
    )


def code_spans(value: str) -> list[str]:
    """The spans of a value that is nothing but a list of them."""
    return (
        []
        if re.sub(r"\band\b|[,;.\s]", "", _CODE.sub("", value))
        else [s[2].strip() for s in _CODE.finditer(value)]
    )


def command_in(value: str, *, bare: bool = True) -> str | None:
    """The command of a labelled value, unless words around it might change what it means."""
    if found := _RUNS.fullmatch(value):
        return found[2].strip()
    return value if bare and "`" not in value and _LOOKS_LIKE_A_COMMAND.match(value) else None


def required_command(label: str, value: str, line: int) -> str:
    if (command := command_in(value)) is None:
        remedy = "Write one command in backticks and nothing else; it must exit 0. If this is prose, drop the label."
        raise BadValue(f"`{label}:` is not followed by just one command", remedy, line)
    return command
