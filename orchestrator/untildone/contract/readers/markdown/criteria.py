"""Criteria out of lists and tables."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from untildone.contract.facts import CHECK_KEYS, FACTS
from untildone.contract.readers.markdown import labels
from untildone.contract.readers.markdown.blocks import Block
from untildone.contract.values import BadValue, Text

DEEPEST_LIST = 10
SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "shell-session")

RawCriterion = dict[str, Text]

_ID = re.compile(
    r"[*_\[]{0,2}((?:C|AC|R|REQ|FR|NFR|SC|DOD)-?\d{1,3}(?:\.\d{1,3})?)(?:[*_]{0,2}[:.)\]]|\*\*)[*_:]{0,2} +"
)
_TRAILING_CHECK = re.compile(
    rf"(?:[(|;,.\u2013\u2014]| -| (?= )) ?\**({'|'.join(CHECK_KEYS)}):\**\s*(`.*`)\)?\.?$", re.I
)
_OPTIONAL = re.compile(r"[*_]{0,2}(?:[(\[]optional[)\]]|optional[*_]{0,2}:)|~~[^~]+~~$", re.I)
_INTRODUCTION = re.compile(r"\b(?:following|these|below|all of)\b.{0,80}:\W*$", re.I)
_CELL = re.compile(r"((?:\\\||(`{1,3})(?!`)(?:(?!\2).)+\2|[^|])*)(?:\||$)")
_COLUMNS = {
    "id": r"id|no|nr|",
    "claim": r"status|state|done|met|passes|result",
    "check": r"checks?|(?:how to )?verify|verification|(?:check |verify )?command|proof",
    **{fact: fact for fact in FACTS},
    "expected": r"expect.*|output|exit code",
}


@dataclass
class Item:
    """A list item, with all that is indented under it."""

    block: Block
    children: list["Item"] = field(default_factory=list)

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def written(self, depth: int = 0) -> str:
        text = {"item": "- {}", "fence": "```\n{}\n```"}.get(self.block.kind, "{}").format(
            self.block.text
        )
        own = "\n".join("  " * depth + line for line in text.split("\n"))
        return "\n".join([own, *(child.written(depth + 1) for child in self.children)])


def nested(blocks: list[Block]) -> list[Item]:
    """A `check:` belongs to the item above it however it is indented, and so does a fence to its label."""
    top: list[Item] = []
    path: list[Item] = []
    for block in blocks:
        key = labels.field_of(block.text)[0] if block.kind != "fence" and not block.boxed else ""
        clings = key in CHECK_KEYS
        while path and not _holds(path[-1].block, block, clings):
            path.pop()
        (path[-1].children if path else top).append(item := Item(block))
        if block.kind == "item" or key:
            path.append(item)
        if len(path) > DEEPEST_LIST:
            raise BadValue(
                f"the list is nested more than {DEEPEST_LIST} deep", "Flatten it.", block.line
            )
    return top


def _holds(parent: Block, block: Block, clings: bool) -> bool:
    key, value = labels.field_of(parent.text)
    if key and not value and block.kind == "fence":
        return True
    if parent.kind != "item" or (
        key in CHECK_KEYS and not parent.boxed and block.depth <= parent.depth + 1
    ):
        return False
    return block.depth > parent.depth + 1 or (clings and block.depth >= parent.depth)


def proof_in(item: Item) -> tuple[str, Text] | None:
    """`check` or a fact such as `exists`, and its value, if that is what an item under a criterion is."""
    block = item.block
    if block.kind == "fence":
        return None
    if meant := labels.misspelt_field(block.text):
        raise BadValue(
            f"`{labels.split_label(block.text)[0]}:` is not a known label",
            f"Write `{meant}:`.",
            block.line,
        )
    key, value = labels.field_of(block.text)
    if key in FACTS and value:
        spans = labels.code_spans(value)
        if len(spans) != 1 and re.search(r"[\s`]", value):
            raise BadValue(
                f"`{key}:` is not followed by just one path",
                "Write one path in backticks.",
                block.line,
            )
        return key, Text.at(spans[0] if spans else value, block.line)
    if key not in ("check", "verify"):
        return None
    if not value and [child.block.kind for child in item.children] == ["fence"]:
        return "check", script_of(item.children[0].block)
    if block.boxed and not labels.command_in(value, bare=False):
        return None
    if key == "verify" and not labels.command_in(value) and not value.startswith("`"):
        return None  # "Verify: the page loads" is a sentence
    if item.children:
        raise BadValue(
            "there is more under this check",
            "Move it up to the criterion.",
            item.children[0].block.line,
        )
    return "check", Text.at(labels.required_command(key, value, block.line), block.line)


def command_in_label(text: str) -> bool:
    """With no criterion above it, `Check: the page loads` is a sentence."""
    key, value = labels.field_of(text)
    return key in FACTS or (
        key in ("check", "verify") and (not value or labels.command_in(value) is not None)
    )


def script_of(fence: Block) -> Text:
    """Of a pasted terminal session, only the commands."""
    typed = (
        re.findall(r"^\$ ((?:.*\\\n)*.*)", fence.text, re.M)
        if fence.text.lstrip().startswith("$ ")
        else []
    )
    return Text.at("\n".join(typed) or fence.text, fence.line)


def is_optional(item: Item) -> bool:
    text = item.block.text
    return bool(_OPTIONAL.match(text)) or (
        bool(item.children) and labels.role_of(text) in ("optional", "excluded")
    )


def criteria_in(item: Item, left_out: list[Block], group: str = "") -> list[RawCriterion]:
    """Plain bullets under prose are its details. Any other nested item is a criterion of its own."""
    if is_optional(item):
        left_out.append(item.block)
        return []
    text, line = item.block.text, item.block.line
    proofs = [proof for child in item.children if (proof := proof_in(child))]
    rest = [child for child in item.children if not proof_in(child)]
    if (command_in_label(text) or labels.misspelt_field(text)) and (own := proof_in(item)):
        return [{"text": Text.at(group + own[1], line), own[0]: own[1]}]
    if (inline := _TRAILING_CHECK.search(text)) and len(spans := labels.code_spans(inline[2])) == 1:
        text, proofs = (
            text[: inline.start()].rstrip(),
            [(inline[1].lower(), Text.at(spans[0], line)), *proofs],
        )
    listed = [child for child in rest if child.block.kind == "item"]
    stands_alone = any(
        each.block.boxed or is_optional(each) or _is_checked(each)
        for c in listed
        for each in c.walk()
    )
    apart = listed if proofs or stands_alone or not text else []
    details = [child.written() for child in rest if not (apart and child.block.kind == "item")]
    text = "\n".join([group + text, *details]).strip()
    if apart and not proofs and not details and (not text or labels.label_in(item.block.text)):
        prefix = f"{text.rstrip(':*_ ').lstrip('*_')}: " if text else ""
        return [criterion for child in apart for criterion in criteria_in(child, left_out, prefix)]
    if not text and not proofs:
        return []
    found: list[RawCriterion] = [{"text": Text.at(text or proofs[0][1], line)}]
    for kind, value in proofs:  # joined into one script, `! a` before `b` could not fail
        if kind in found[-1]:
            found.append({"text": found[0]["text"]})
        found[-1][kind] = value
    return found + [criterion for child in apart for criterion in criteria_in(child, left_out)]


def _is_checked(item: Item) -> bool:
    return has_proof(item) or proof_in(item) is not None


def has_proof(item: Item) -> bool:
    key, value = labels.field_of(item.block.text)
    labelled = key in CHECK_KEYS and value[:1] in ("`", "")
    return item.block.kind != "fence" and (
        labelled or bool(_TRAILING_CHECK.search(item.block.text))
    )


def names_criteria(header: Block) -> bool:
    return any(
        labels.role_of(cell, loosely=False) == "done" and labels.words(cell) != "done"
        for cell in _cells(header)
    )


def criteria_of_table(rows: list[Block]) -> list[RawCriterion]:
    header = _cells(rows[0])
    kinds = [
        next((k for k, names in _COLUMNS.items() if re.fullmatch(names, labels.words(c))), "text")
        for c in header
    ]
    if "expected" in kinds:  # exit 0 is then not what the command is there to show
        kinds = ["text" if kind in ("check", "expected") else kind for kind in kinds]
    found = []
    for row in rows[1:]:
        criterion: RawCriterion = {}
        said: list[str] = []
        for number, cell in enumerate(_cells(row)):
            kind, title = (kinds[number], header[number]) if number < len(kinds) else ("text", "")
            spans = labels.code_spans(cell)
            if not re.search(r"\w", cell) or (
                kind in ("claim", "id") and re.fullmatch(r"\W*(?:\d+|\w)\W*", cell)
            ):
                continue
            if kind in CHECK_KEYS and len(spans) == 1 and kind not in criterion:
                criterion[kind] = Text.at(spans[0], row.line)
            elif kind == "id" and re.fullmatch(r"[\w.-]*\d", cell) and kind not in criterion:
                criterion[kind] = Text.at(cell, row.line)
            elif kind != "claim" or len(cell.split()) > 2:
                said.append(f"{title}: {cell}" if said and title else re.sub(r"^\[.\] ", "", cell))
        if said or criterion.keys() - {"id"}:
            found.append(criterion | ({"text": Text.at("; ".join(said), row.line)} if said else {}))
    return found


def _cells(row: Block) -> list[str]:
    inner = row.text.removeprefix("|").removesuffix("|")
    return [cell[1].strip().replace("\\|", "|") for cell in _CELL.finditer(inner) if cell[0]]


def under_topic(
    heading: Block, criteria: list[RawCriterion], has_parts: bool
) -> list[RawCriterion]:
    """`returns 200` means nothing without its `### GET /users`. A heading with nothing under it is an item."""
    topic = heading.text.strip("*_: ")
    if _INTRODUCTION.search(heading.text):
        return criteria
    if not criteria:
        return [] if has_parts or not topic else [{"text": Text.at(topic, heading.line)}]
    for criterion in criteria:
        if text := criterion.get("text"):
            start = named.end() if (named := _ID.match(text)) else 0
            criterion["text"] = Text.at(f"{text[:start]}{topic}: {text[start:]}", text.line)
    return criteria


def with_ids(criteria: list[RawCriterion]) -> list[RawCriterion]:
    """`AC-1: text` names its criterion, unless the name is used twice."""
    starts = [None if "id" in each else _ID.match(each.get("text", "")) for each in criteria]
    uses = Counter(start[1] for start in starts if start)
    for criterion, start in zip(criteria, starts, strict=True):
        if start and uses[start[1]] == 1:
            line = criterion["text"].line
            criterion |= {
                "id": Text.at(start[1], line),
                "text": Text.at(start.string[start.end() :], line),
            }
    return criteria
