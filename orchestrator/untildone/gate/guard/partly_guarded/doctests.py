"""The examples in Python docstrings, Rust doc comments and text files, which a runner may test."""

import re
import sys
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from untildone.gate.source import functions, syntax
from untildone.gate.source.syntax import Node

_PROMPTED = re.compile(r""">>>.*(?:\n[ \t]*(?!\"\"\"|'''|```)\S.*)*""")
_FENCED = re.compile(r"(```|~~~)(?s:.*?)\1")
_RUST_DOC = re.compile(
    r"(?:^[ \t]*///(?!/).*\n)+|(?:^[ \t]*//!.*\n)+|^[ \t]*/\*[*!](?s:.*?)\*/[ \t]*\n", re.M
)
_RUST_ITEM = re.compile(
    r"^(?P<indent>[ \t]*)(?:(?:pub(?:\(.*?\))?|const|async|unsafe|extern(?: \"\w+\")?) )*"
    r"(?P<kind>fn|struct|enum|trait|type|mod|const|static|union|impl|macro_rules!)"
    r"(?:<.*?>)? +(?P<name>(?<=impl )[^{\n]+|\w+)",
    re.M,
)
_BEFORE_AN_ITEM = re.compile(r"(?:[ \t]*(?:#\[(?s:.*?)\]|//.*)?[ \t\r]*\n)*")


class _Doc(NamedTuple):
    """The documentation of one item or, where it has none, the place for it."""

    owner: tuple[str, ...]  # the item's name comes last
    start: int
    end: int
    text: str = ""
    after_insertion: str = ""  # what must follow a text that is put in this place


def has_examples(path: str, text: str) -> bool:
    """Whether a file may hold examples that are run."""
    return "```" in text or "~~~" in text if path.endswith(".rs") else ">>>" in text


def put_back_documented(
    path: str, before: str, after: str, others: Iterable[tuple[str, str]] = ()
) -> str:
    """Put back the documentation of each item whose examples changed, other than by more.

    `others` are the other changed files of the language, before and after: an item may have moved.
    """
    read = _rust_docs if path.endswith(".rs") else _python_docs
    new = list(read(after))
    owners = {doc.owner for doc in new}
    old = {doc.owner: doc for doc in read(before)}
    homeless = [doc for doc in old.values() if doc.owner not in owners]
    for was, now in others:
        stayed = {doc.owner for doc in read(now)}
        homeless += (doc for doc in read(was) if doc.owner not in stayed)
    kept = _standard_imports(after)
    lost_imports = {
        name: how for name, how in _standard_imports(before).items() if name not in kept
    }
    for doc in sorted(new, key=lambda each: each.start, reverse=True):
        namesakes = [each for each in homeless if each.owner[-1] == doc.owner[-1]]
        earlier = [old[doc.owner]] if doc.owner in old else namesakes
        if earlier and not any(_keeps_examples(path, each.text, doc.text) for each in earlier):
            text = _with_imports(earlier[0].text, lost_imports) + doc.after_insertion
            after = after[: doc.start] + text + after[doc.end :]
        elif not earlier and _overwrites_examples(doc, old.values()):
            after = after[: doc.start] + doc.owner[-1] + after[doc.end :]  # so it changes nothing
    return after


def _overwrites_examples(doc: _Doc, old: Iterable[_Doc]) -> bool:
    """Whether it is an assignment to the `__doc__` of an item that had examples."""
    *item, attribute = doc.owner[-1].split(".")
    name = ("(module)", *doc.owner[:-1], *item)[-1]
    return attribute == "__doc__" and any(it.owner[-1] == name and ">>>" in it.text for it in old)


def put_back_examples(before: str, after: str, is_fenced: bool = False) -> str:
    """Put back the examples of a text file. With `is_fenced` they are its blocks of code."""
    pattern = _FENCED if is_fenced else _PROMPTED
    if _starts_with(_words(pattern, after), _words(pattern, before)):
        return after
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    in_old, in_new = _lines_of_examples(pattern, before), _lines_of_examples(pattern, after)
    lines = []
    for _, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        is_prose = in_old.isdisjoint(range(old_start, old_end))
        is_prose &= in_new.isdisjoint(range(start, end))
        lines += new[start:end] if is_prose else old[old_start:old_end]
    merged = "".join(lines)
    return merged if _words(pattern, merged) == _words(pattern, before) else before


def _standard_imports(text: str) -> dict[str, str]:
    """Return the statement for each name that a Python module takes from the standard library."""
    found = {name: f"import {name}" for name in re.findall(r"(?m)^import (\w+)$", text)}
    for module, listed in re.findall(r"(?m)^from (\w+) import (\([^)]*|.*)", text):
        names = (each.strip("( \n") for each in listed.split(","))
        found |= {name: f"from {module} import {name}" for name in names if name.isidentifier()}
    return {name: how for name, how in found.items() if how.split()[1] in sys.stdlib_module_names}


def _with_imports(docstring: str, imports: dict[str, str]) -> str:
    """An example sees the names of its module, so it may use an import that has since gone."""
    used = "; ".join(how for name, how in imports.items() if re.search(rf"\b{name}\b", docstring))
    if not used:
        return docstring
    return re.sub(r"(?m)^( *>>> )", rf"\1{used}\n\1", docstring, count=1)


def _keeps_examples(path: str, old: str, new: str) -> bool:
    if path.endswith(".rs"):
        old, new = (re.sub(r"(?m)^[ \t]*(?://[/!]|\*(?!/))", "", each) for each in (old, new))
        return set(_words(_FENCED, old)) <= set(_words(_FENCED, new))  # each runs by itself
    old, new = (each.rstrip("\"'").replace("\\n", "\n") for each in (old, new))
    return _starts_with(_words(_PROMPTED, new), _words(_PROMPTED, old))


def _words(pattern: re.Pattern[str], text: str) -> list[str]:
    """Return each example, without its layout."""
    blocks = (" ".join(each[0].split()) for each in pattern.finditer(text))
    return [part.strip() for block in blocks for part in block.split(">>>") if part.strip()]


def _starts_with(examples: list[str], first: list[str]) -> bool:
    return examples[: len(first)] == first


def _lines_of_examples(pattern: re.Pattern[str], text: str) -> set[int]:
    lines: set[int] = set()
    for example in pattern.finditer(text):
        first = text.count("\n", 0, example.start())
        lines.update(range(first, first + example[0].count("\n") + 1))
    return lines


def _python_docs(text: str) -> Iterator[_Doc]:
    file = functions.read("any.py", text)
    if not (file and text.strip()):
        return
    seen: set[tuple[str, ...]] = set()

    def owner(node: Node, *name: str) -> tuple[str, ...]:
        around = (each for each in (node, *node.ancestors()) if each.kind().endswith("definition"))
        scopes = filter(None, (syntax.field_text(each, "name") for each in around))
        found = (*reversed(list(scopes)), *name)
        while found in seen:  # as a property's setter is
            found = ("", *found)
        seen.add(found)
        return found

    for node in (file.root, *file.find_all("function_definition", "class_definition")):
        statements = syntax.parts(node.field("body") or node)
        if not statements:
            continue
        key = owner(node, "(module)") if node is file.root else owner(node)
        start, end = syntax.span(statements[0])
        if syntax.is_docstring(statements[0]) and not re.match(r"[rR]?[fFbB]", text[start:end]):
            yield _Doc(key, start, end, text[start:end])
        else:
            indent = text[text.rfind("\n", 0, start) + 1 : start]
            yield _Doc(key, start, start, "", "; " if indent.strip() else f"\n{indent}")
    for node in file.find_all("assignment"):
        name, value = syntax.field_text(node, "left"), node.field("right")
        if value and re.search(r"__(?:doc|test)__", name):
            yield _Doc(owner(node, name), *syntax.span(value), value.text())


def _rust_docs(text: str) -> Iterator[_Doc]:
    comments = list(_RUST_DOC.finditer(text))
    inner = next((each for each in comments if each[0].lstrip()[2] == "!"), None)
    if text.strip():
        yield _Doc(("(module)",), *(inner.span() if inner else (0, 0)), inner[0] if inner else "")
    by_item = {}
    for comment in (each for each in comments if each[0].lstrip()[2] != "!"):
        gap = _BEFORE_AN_ITEM.match(text, comment.end())
        by_item[gap.end() if gap else comment.end()] = comment
    enclosing: list[tuple[int, str]] = []
    seen: set[tuple[str, ...]] = set()
    for item in _RUST_ITEM.finditer(text):
        depth, name = len(item["indent"]), f"{item['kind']} {item['name'].strip()}"
        enclosing = [*(each for each in enclosing if each[0] < depth), (depth, name)]
        owner = tuple(name for _, name in enclosing)
        while owner in seen:  # one for each platform, say
            owner = ("", *owner)
        seen.add(owner)
        doc = by_item.get(item.start())
        yield _Doc(owner, *doc.span(), doc[0]) if doc else _Doc(owner, item.start(), item.start())
