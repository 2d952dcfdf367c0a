"""What a heading, a label such as `**Done when:**`, or a field such as `Verify: …` means."""

import difflib
import functools
import re
from typing import Literal, NamedTuple

from untildone.contract.facts import CHECK_KEYS, FACTS
from untildone.contract.values import BadValue

SectionRole = Literal["done", "verify", "goal", "constraints", "background", "excluded", "optional"]
UNUSED_ROLES = ("optional", "excluded")
SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session")

_QUALIFIERS = (
    r"(?:(?:the|key|main|core|hard|final|non|functional|technical|business|user|other"
    r"|additional) )*"
)
_OPTIONAL = (
    r"(?:optional(?:ly)?|nice to haves?|stretch|bonus|future|(?:for |maybe )?later|follow ups?"
    r"|could have|deferred|postponed|someday(?: maybe)?|post (?:completion|mvp))"
    r"(?: (?:items?|goals?|extras?|criteria|tasks?|steps|ideas?|work|requirements|enhancements"
    r"|improvements|features|follow ups|considerations|section))?"
)
# Headings without which the items under them would mean something else.
_LIMITS = (
    r"(?:must not|do not|don t|never)(?: (?:touch|modify|change|edit))?|don ts|off limits"
    r"|forbidden(?: paths| files)?|(?:allowed|protected) (?:paths|files)|ask (?:first|before)"
    r"|stop conditions"
)
# Patterns for all the words of a label.
_ROLE_NAMES: dict[SectionRole, str] = {
    "optional": _OPTIONAL,
    "excluded": (
        r"(?:non ?|anti ?|not )goals?|(?:out of|not in|outside) scope|non requirements"
        r"|not required|(?:won t|will not) (?:do|have|fix)|(?:status |marker )?(?:legend|key)"
    ),
    "done": (
        rf"{_QUALIFIERS}(?:done(?: when| means| if)?|definition of done|dod"
        r"|acceptance(?: tests?| checklist)?"
        r"|(?:(?:acceptance|success|completion|exit|done) )?(?:criteria|criterion|conditions?)"
        r"|success|completion|requirements?|functional|deliverables?|checklist|must haves?"
        r"|required|(?:complete|finished) when|end state)"
    ),
    "verify": (
        r"(?:how to )?verify|verification|validation|quality gates?"
        r"|(?:verify|verification|validation|test) ?commands?"
    ),
    "goal": rf"{_QUALIFIERS}(?:goal|objective|mission|purpose|task)",
    "constraints": (
        rf"{_QUALIFIERS}(?:constraints?|rules|ground rules|guardrails|restrictions|boundaries"
        rf"|invariants|{_LIMITS})"
    ),
    "background": (
        r"notes?|background|context|references?|examples?|hints?|overview|summary|progress"
        r"|log|links"
    ),
}
# Patterns for a phrase among other words.
_ROLE_PHRASES: dict[SectionRole, str] = {
    "excluded": (
        r"^(?:non ?goals|out of scope)\b"
        r"|\b(?:non ?goals|out of scope)(?: (?:for|in|and) .*| items| tasks| work)?$"
    ),
    "done": (
        r"(?<!not )\b(?:done|complete|finished) (?:when|if|means)\b|\bdefinition of done\b"
        r"|\bdone looks? like\b|\b(?:acceptance|success|completion|exit|done) criteria\b"
        r"|\brequirements(?: and \w+)?$"
    ),
    "constraints": r"^(?:constraints|rules) and |constraints$",
}
_OFTEN_MISSPELT = (
    "done when",
    "definition of done",
    "acceptance criteria",
    "success criteria",
    "requirements",
)
_TASK_HEADING = re.compile(
    r"[\W_]{0,8}(?:task|iteration) \d[\w.]{0,8}[*_]{0,2} ?[:.\u2013\u2014-]", re.I
)
_OPTIONAL_ITEM = re.compile(
    r"(?:[*_]{0,2}[A-Z]{0,4}-?\d[\d.]*[*_]{0,2} (?:\[\w{1,4}\] )*)?"  # T010 [P] or 2.1
    r"(?:[*_]{0,2}(?:[(\[]optional[)\]]|optional[*_]{0,2}:)|~~[^~]+~~$)",
    re.I,
)
_STARRED = re.compile(r"(?:\d[\d.]*)?\\?\*\s")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_DECORATION = re.compile(r":\w+:|</?\w+>|\{#[\w-]+\}")
_NUMBERING = re.compile(r"^(?:(?:section|part|step) )?(?:(?:\d+|[a-z]|[ivx]+) )+")
_BOLD = re.compile(r"[\W\d]{0,8}(?:\*\*[^*]+\*\*|__[^_]+__|<(?:b|strong|summary)>.+>)\s*:?")
_LABELLED = re.compile(
    r"[^\w`]{0,6}([^\W\d][\w '-]{0,39}?)[*_]{0,2}\s?[:\uff1a](?:\*\*|__|[*_](?=\s))?\s*(.*)", re.S
)

# key: a pattern for its label
_FIELD_LABELS = {
    "verify": (
        r"verify|verification|validation|(?:verify|verification|validation|test) ?command"
        r"|verify with"
    ),
    "hiddenVerify": r"hidden ?verify",
    "check": r"checks?",
    **{fact: fact for fact in FACTS},
    "maxTurns": r"max ?(?:turns|iterations)",
    "maxTime": r"max ?time",
    "maxCost": r"max ?cost",
    "protect": r"protect",
    "allowEdit": r"allow ?edit",
    "askBefore": r"ask ?before",
}
_CODE = re.compile(r"(?<!`)(`{1,3})(?!`)((?:(?!\1).)+)\1", re.S)
_ONE_COMMAND = re.compile(
    rf"(?:run:? )?{_CODE.pattern}(?: (?:(?:must|should) (?:pass|exit 0)|passes|exits 0))?\.?",
    re.I | re.S,
)
_LOOKS_LIKE_A_COMMAND = re.compile(
    r"(?!make (?:sure|certain)|test (?!-|\"|!)|go (?!test|vet|build|run))"
    r"(?:[.\w]{0,30}/|[!\[] |(?:pytest|python3?|uv|tox|ruff|mypy|npm|npx|pnpm|yarn|bun|node|deno"
    r"|make|just|cargo|go|mvn|gradle|dotnet|bundle|sh|bash|test|grep|git|true|false"
    r"|golangci-lint|gofmt|eslint|tsc|jest|vitest|pyright|poetry|mise|nix|rake|rspec|composer"
    r"|phpunit|ctest|cmake|bazel|swift|flutter|shellcheck|openspec)(?: |$))"
)


class LabelledText(NamedTuple):
    """A line split as `label: value`."""

    label: str  # empty if the line has none, and then the value is the whole line
    key: str  # the field that the label names, or empty
    value: str


def words(label: str) -> str:
    """Return the words of a label in lower case, without emphasis, emoji or punctuation."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", _DECORATION.sub(" ", label[:200]))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def role_of(label: str, *, loosely: bool = True) -> SectionRole | None:
    """Return the role that a label names. `loosely` also accepts a phrase or a misspelling."""
    if loosely and _has_optional_aside(label):
        return "optional"
    if is_task_heading(label):  # what follows its number says what to do, and names no section
        return None
    name = _NUMBERING.sub("", words(_ASIDE.sub(" ", label[:200])))
    for role, pattern in _ROLE_NAMES.items():
        if re.fullmatch(pattern, name):
            return role
    if not loosely:
        return None
    for role, pattern in _ROLE_PHRASES.items():
        if re.search(pattern, name):
            return role
    parts = re.split(r"[:/,\u2013\u2014]| - ", label[:200].rstrip(":*_ "))
    if _means_optional(parts[0]) or (":" in label and _means_optional(parts[-1])):
        return "optional"
    if (
        len(parts) > 1
        and role_of(parts[0], loosely=False) == "excluded"
        and words(parts[0]) != "key"
    ):
        return "excluded"
    return "done" if difflib.get_close_matches(name, _OFTEN_MISSPELT, cutoff=0.88) else None


def is_limit(label: str) -> bool:
    """Whether a heading reads like `Never` or `Allowed paths`, which its items depend on."""
    return re.fullmatch(_LIMITS, _NUMBERING.sub("", words(label))) is not None


def is_task_heading(label: str) -> bool:
    """Whether a heading reads like `Task 2: Add the route`, as in a plan of ralphex."""
    return _TASK_HEADING.match(label) is not None


def is_optional_item(text: str, *, boxed: bool) -> bool:
    """Whether an item is marked as optional or struck out. Kiro's mark is a star after the box."""
    return bool(_OPTIONAL_ITEM.match(text) or (boxed and _STARRED.match(text)))


def is_unused_label(text: str) -> bool:
    """Whether an item with others under it reads like `Later:` or `Polish (optional)`."""
    return role_of(text, loosely=False) in UNUSED_ROLES or _has_optional_aside(text)


def _has_optional_aside(label: str) -> bool:
    """Whether a label reads like `Polish (optional)` or `Polish - stretch`."""
    asides = [*_ASIDE.findall(label[:200]), re.split(r" [-\u2013\u2014] ", label)[-1]]
    ends_so = re.search(r"[:\u2013\u2014] ?optional[\W_]*$", label[:200], re.I)
    return bool(ends_so) or any(_means_optional(aside.split(",")[0]) for aside in asides)


def _means_optional(text: str) -> bool:
    return re.fullmatch(_OPTIONAL, words(text)) is not None


def is_label(text: str, *, bulleted: bool = False, continues: bool = False) -> bool:
    """Whether a line is used as a heading. With `continues`, it may also be a wrapped line."""
    if len(text) > 120 or text[:2] in ("- ", "* ", "+ "):
        return False
    is_bold = _BOLD.fullmatch(text) is not None
    has_colon = text.rstrip("*_").endswith(":")
    if is_bold and not bulleted:
        return True
    if bulleted or continues:
        return (is_bold or has_colon) and role_of(text) is not None
    return has_colon or role_of(text, loosely=False) is not None


@functools.lru_cache(maxsize=1024)
def field_of(text: str) -> LabelledText:
    """Split a line at its label, and find the key that the label names."""
    match = _LABELLED.fullmatch(text)
    if not match:
        return LabelledText("", "", text)
    name = words(match[1])
    keys = (key for key, pattern in _FIELD_LABELS.items() if re.fullmatch(pattern, name))
    return LabelledText(match[1], next(keys, ""), match[2].strip())


def is_field(text: str) -> bool:
    """Whether a line with no bullet is a statement of its own, even directly under another."""
    label, key, value = field_of(text)
    if not label or not value or re.match(r"[-*+]\s|[\u2022\[]", text):
        return False
    return bool(key or misspelt_field(text) or role_of(label, loosely=False))


def misspelt_field(text: str) -> str:
    """Return the field that an unknown label before a command was meant to be, or ""."""
    label, key, value = field_of(text)
    if not label or key or not _CODE.fullmatch(value):
        return ""
    known = ("verify", "verify command", *CHECK_KEYS)
    close = difflib.get_close_matches(words(label), known, n=1, cutoff=0.78)
    return close[0] if close else ""


def refuse_misspelt_field(text: str, line: int) -> None:
    """Raise `BadValue` if a label before a command is nearly a known one."""
    if meant := misspelt_field(text):
        problem = f"`{field_of(text).label}:` is not a known label"
        raise BadValue(problem, f"Write `{meant}:`.", line)


def code_spans(value: str) -> list[str]:
    """Return the code spans of a value that is nothing but a list of them."""
    other_words = re.sub(r"\band\b|[,;.\s]", "", _CODE.sub("", value))
    return [] if other_words else [span[2].strip() for span in _CODE.finditer(value)]


def command_in(value: str, *, bare: bool = True) -> str | None:
    """Return the command, if a value is just one. `bare` accepts it without backticks."""
    if match := _ONE_COMMAND.fullmatch(value):
        return match[2].strip()
    if bare and "`" not in value and _LOOKS_LIKE_A_COMMAND.match(value):
        return value
    return None


def starts_like_a_command(text: str) -> bool:
    """Whether a text starts with a path, or with a program that checks commonly use."""
    return (
        _LOOKS_LIKE_A_COMMAND.match(re.sub(r"^(?:cd \S+ && |[A-Z_]+=\S* )+", "", text)) is not None
    )


def required_command(label: str, value: str, line: int) -> str:
    """Return the command in a value, or raise `BadValue`."""
    command = command_in(value)
    if command is None:
        remedy = (
            "Write one command in backticks and nothing else; it must exit 0. "
            "If this is prose, drop the label."
        )
        raise BadValue(f"`{label}:` is not followed by just one command", remedy, line)
    return command
