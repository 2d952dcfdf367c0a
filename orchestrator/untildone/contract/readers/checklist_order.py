"""The order that a checklist's own text asks for: sub-items, `depends on`, and `[P]`."""

import graphlib
import re
from collections import Counter
from collections.abc import Iterator

from untildone.contract.readers.checklist_items import ChecklistItem
from untildone.contract.readers.left_out import LeftOut

Needs = list[list[int]]  # for each item, the positions of those that it waits for

_NAME = r"(?:(?:sub)?tasks? |steps? |#)?((?:[A-Z]{1,4}-?)?\d{1,4}[a-z]?(?:\.\d{1,3})*)\b"
_OWN_NAME = re.compile(rf"[*_\[]{{0,2}}{_NAME}", re.I)
_NAME_OR_RANGE = re.compile(rf"{_NAME}(?: ?(?:[-–]|through|to) ?{_NAME})?", re.I)
_DEPENDS = re.compile(
    r"\b_?(?:depends(?: on|(?=[*_]*:))|dependenc(?:y|ies)(?=[*_]*:)|blocked by"
    r"|(?<=\()(?:after|requires|needs))[*_: ]+"
    rf"(?P<names>(?:{_NAME_OR_RANGE.pattern}(?:,? and |[,&+] ?| & )?)+)",
    re.I,
)
_DEPENDS_IN_WORDS = re.compile(
    r"(?:\((?:depends on|blocked by):? |^[*_]*(?:depends(?: on)?|blocked by)[*_]*:[*_]* )"
    r"(?!none|nothing|n/a|-)[^)]{1,200}",
    re.I,
)
_SPEC_KIT_TAGS = re.compile(r"[*_]{0,2}T\d{3}\w?[*_]{0,2}((?: \[\w+\])+)")


def needs_of(items: list[ChecklistItem], left_out: LeftOut) -> Needs:
    """Return what each item waits for. Where two kinds of order disagree, the later gives way."""
    position: dict[ChecklistItem | None, int] = {item: index for index, item in enumerate(items)}
    needs: Needs = [[] for _ in items]
    parents = {
        index: position[item.parent] for index, item in enumerate(items) if item.parent in position
    }
    for index, parent in parents.items():
        needs[parent].append(index)
    kinds = {
        "the items' own dependencies": _stated(items, left_out),
        "the order of the file": _in_sequence(items),
    }
    for kind, more in kinds.items():
        for index, parent in parents.items():  # a part waits for what the whole waits for
            more[index] = [*more[index], *(each for each in more[parent] if each < parent)]
        both = [sorted({*held, *added}) for held, added in zip(needs, more, strict=True)]
        try:
            graphlib.TopologicalSorter(dict(enumerate(both))).prepare()
            needs = both
        except graphlib.CycleError as error:
            lines = ", ".join(str(items[index].line) for index in error.args[1][1:10])
            left_out.add(0, kind, f"it would make a cycle, through the lines {lines}")
    return needs


def _stated(items: list[ChecklistItem], left_out: LeftOut) -> Needs:
    """Return the dependencies written as `(depends on T012, T013)` or `Depends: 1.2`."""
    own = [match[1].upper() if (match := _OWN_NAME.match(item.text)) else "" for item in items]
    uses = Counter(own)
    named = {name: index for index, name in enumerate(own) if uses[name] == 1}
    needs: Needs = [[] for _ in items]
    for index, item in enumerate(items):
        for first, last in _names_in(item, left_out):
            start, end = named.get(first.upper()), named.get((last or first).upper())
            if start is None or end is None or start > end:
                what = f"the dependency on {first}{last and '-'}{last}"
                left_out.add(item.line, what, "no single item has that name")
            else:
                needs[index] += [other for other in range(start, end + 1) if other != index]
    return needs


def _names_in(item: ChecklistItem, left_out: LeftOut) -> Iterator[tuple[str, str]]:
    for text in (item.text, *item.details):
        for match in _DEPENDS.finditer(text):
            yield from _NAME_OR_RANGE.findall(match["names"])
        for match in _DEPENDS_IN_WORDS.finditer(text):
            if not _DEPENDS.search(match[0]):
                left_out.add(item.line, match[0].lstrip("("), "it names no item by its number")


def _in_sequence(items: list[ChecklistItem]) -> Needs:
    """Return the order of spec-kit's tasks and of `Task N` sections: each after the one before.

    Neighbours under one heading that are marked `[P]` do not wait for each other.
    """
    tags = [match[1] if (match := _SPEC_KIT_TAGS.match(item.text)) else "" for item in items]
    is_spec_kit = any(tags)
    needs: Needs = [[] for _ in items]
    earlier: list[int] = []
    together: list[int] = []
    for index, item in enumerate(items):
        if item.parent or not (is_spec_kit or item.steps):
            continue
        last = together[-1] if together else index
        is_parallel = "[P]" in tags[index] and "[P]" in tags[last]
        if not (is_parallel and items[last].under == item.under):
            earlier, together = together, []
        together.append(index)
        needs[index] = earlier
    return needs
