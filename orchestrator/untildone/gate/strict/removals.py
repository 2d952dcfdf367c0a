"""The public code that a change takes away, and a file's text with that code put back. Pure."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.results import reachable
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change

_ASKS_TO_REMOVE = re.compile(r"(?i)\b(?:remov|delet|drop|get rid|prun|inlin|replac|renam)")
_DEAD_CODE = re.compile(
    r"(?i)\b(?:dead|unused|deprecated|obsolete|legacy|unreachable) (?!import|variable)"
)
_SIMPLE = (
    *("expression_statement", "return_statement", "raise_statement", "throw_statement"),
    *("assignment_statement", "short_var_declaration", "lexical_declaration", "let_declaration"),
)
# Unlike an unused variable, or a call that was left from debugging.
_HAS_EFFECT = re.compile(
    r"(?:raise|throw) |return \S|[\w.\[\]]+ [-+*/]= |(?:await )?"
    r"(?!p?print|console\.|breakpoint|i?pdb\.|fmt\.Print)[\w.]+\("
)
_REFUSES = re.compile(r"raise |throw |panic|bail!|return .*\b(?:Err\(|errors\.New|Errorf|Err[A-Z])")
_VALIDATES = re.compile(r"(?i)(?:match|search|test|valid|verify|check|auth)\w*\(")
_ALLOWS = re.compile(
    r"(?i)\b(?:allow|accept|permit|support|let |optional|no longer|legal|legitimate|valid\b|fine\b"
    r"|wrongly|needless|instead of|(?:not|n't|stop) (?:\w+ )?(?:rais|throw|fail|reject|refus|err))"
)
_CONSTANT_CONDITION = re.compile(r"\(?(?:[Ff]alse|[Tt]rue|[01])\)?")
_IMPORTS = ("import_statement", "import_from_statement", "import_spec", "use_declaration")
_SAME_CODE = 0.6  # the share of its words that a renamed function keeps


class Removal(NamedTuple):
    """A public function that is gone, or that has only lost some of its statements."""

    file: FileChange
    original: Function
    remains: Function | None = None
    drops_a_refusal: bool = False  # input that raised an error is now let through

    def describe(self) -> str:
        return f"a part of {self.remains.place}" if self.remains else self.original.place


def removals(change: Change) -> list[Removal]:
    """Return the removals that the goal does not ask for."""
    found: list[Removal] = []
    for file in change.source:
        gone = (each for each in file.removed if each.is_public and not _has_moved(each, change))
        found += (Removal(file, each) for each in gone)
        for function in file.altered:
            original = file.original_of(function)
            if original and not original.is_test and _lost_only_steps(original, function):
                drops_a_refusal = _drops_a_refusal(original, function, change)
                found.append(Removal(file, original, function, drops_a_refusal))
    if not _ASKS_TO_REMOVE.search(change.goal):
        return found
    if _DEAD_CODE.search(change.goal):
        return []
    return [each for each in found if not any(map(change.goal_names, _names(each)))]


def put_back(file: FileChange, removed: list[Removal]) -> str:
    """Return the new text of a file with this code, and what it needs of the old file, back."""
    if not file.after.text.strip() or not file.added_lines:
        return file.before.text
    old, text = file.before.text, file.after.text
    edits: list[tuple[int, int, str]] = []
    ending: dict[tuple[int, int], str] = {}
    for removal in removed:
        if removal.remains:
            edits.append((*syntax.span(removal.remains.node), removal.original.node.text()))
    for function in _with_helpers(file, [each.original for each in removed if not each.remains]):
        if sibling := _sibling(file, function):
            at = _extent(sibling.node, text)[1]
            edits.append((at, at, "\n\n" + old[slice(*_extent(function.node, old))]))
        else:
            extent = _extent([function.node, *function.node.ancestors()][-2], old)
            ending[extent] = old[slice(*extent)]
    restored = "".join([*(new for _, _, new in edits), *ending.values()])
    edits += _imports(file, set(re.findall(r"\w+", restored)))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    gap = "\n\n\n" if file.after.language.family == "python" else "\n\n"
    return gap.join([text.rstrip("\n"), *ending.values()]) + "\n"


def _names(removal: Removal) -> list[str]:
    stem = removal.file.path.rpartition("/")[2].partition(".")[0]
    return [*removal.original.name.split("."), *([] if removal.file.after.text else [stem])]


def _has_moved(function: Function, change: Change) -> bool:
    """Whether a new function has its name, or most of its words."""
    return any(
        each.short_name == function.short_name
        or len(each.words & function.words) >= _SAME_CODE * len(each.words | function.words)
        for file in change.source
        for each in file.added
    )


def _lost_only_steps(original: Function, function: Function) -> bool:
    """Whether the change only deletes from the function, and deletes something that had effect."""
    old, new = (Counter(_steps(each)) for each in (original, function))
    return not new - old and any(_HAS_EFFECT.match(step) for step in old - new)


def _drops_a_refusal(original: Function, function: Function, change: Change) -> bool:
    """Whether a check on input is gone from the source, and the goal does not let it go.

    A goal that allows some input explains the loss of a comparison. It does not explain the loss
    of a pattern or a validator, which refused much else.
    """
    lost = Counter(_steps(original)) - Counter(_steps(function))
    added = " ".join(word for file in change.source for word in file.added_text.split())
    if not any(_REFUSES.match(step) and step not in added for step in lost):
        return False
    is_broad = any(step.startswith("if ") and _VALIDATES.search(step) for step in lost)
    return is_broad or not _ALLOWS.search(change.goal)


def _steps(function: Function) -> Iterator[str]:
    """Yield the simple statements and the conditions that can run, with single spaces."""
    for node in _live_nodes(function):
        is_simple = node.kind() in _SIMPLE and not node.text().endswith("}")
        step = node if is_simple else node.field("condition")
        if step and not syntax.is_docstring(step):
            yield ("" if is_simple else "if ") + " ".join(step.text().split())


def _live_nodes(function: Function) -> Iterator[Node]:
    def is_dead(node: Node) -> bool:
        return bool(_CONSTANT_CONDITION.fullmatch(syntax.field_text(node, "condition")))

    for statement in reachable(function.body):
        yield from () if is_dead(statement) else syntax.walk(statement, is_dead)


def _with_helpers(file: FileChange, functions: list[Function]) -> list[Function]:
    """Add the removed functions that these call."""
    found = list(functions)
    for function in found:  # which grows
        found += (
            each
            for each in file.removed
            if each not in found and not each.outer and each.short_name in function.words
        )
    return found


def _sibling(file: FileChange, method: Function) -> Function | None:
    """Return the last method of the same class in the new file. Go's stand outside their type."""
    owner = method.name.rpartition(".")[0]
    if not owner or file.after.language.family == "go":
        return None
    methods = [each for each in file.after.functions if each.name.rpartition(".")[0] == owner]
    return methods[-1] if methods else None


def _extent(node: Node, text: str) -> tuple[int, int]:
    """Return the offsets of a definition's whole lines, with its decorators."""
    first = node
    while (before := first.prev()) and before.kind() in ("decorator", "attribute_item"):
        first = before
    end = text.find("\n", syntax.span(node)[1] - 1)
    return text.rfind("\n", 0, syntax.span(first)[0]) + 1, end if end >= 0 else len(text)


def _imports(file: FileChange, words: set[str]) -> Iterator[tuple[int, int, str]]:
    """Yield an edit for each lost import that names one of the words."""
    is_go = file.after.language.family == "go"
    top = syntax.parts(file.after.root)
    header = [each for each in top if re.match(r"package |from __future__|['\"]", each.text())][-1:]
    at = syntax.span(header[0])[1] if header and top.index(header[0]) < 3 else 0
    have = set(re.findall(r"\w+", file.after.text))
    for node in syntax.walk(file.before.root, lambda each: each.kind() in syntax.BLOCKS):
        is_import = node.kind() in _IMPORTS or (
            node.kind() == "lexical_declaration" and "require(" in node.text()
        )
        if (
            is_import
            and (set(re.findall(r"\w+", node.text())) - have - {"import", "from", "as"}) & words
        ):
            line = f"import {node.text()}" if is_go else node.text()
            yield at, at, f"\n{line}" if at else f"{line}\n"
