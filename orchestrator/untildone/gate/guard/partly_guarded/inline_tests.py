"""Tests that stand in a source file, beside the code that they test."""

import re

from untildone.gate.guard import lexing
from untildone.gate.source import functions

_RUST_ITEM = r"(?:#\[.*\]\s*)*(?:pub |async )*(%s)\b(?:;|[^{;]*\{(?:.*\}$|(?s:.*?)^\}))"
_RUST_TESTS = re.compile(
    r"^#\[(?:cfg\(test\)|(?:\w+::)?test)\]\s*" + _RUST_ITEM % r"(?:mod|fn) \w+", re.M
)
_SELF_TESTS = re.compile(r"^(?:assert |if __name__ ==).*(?:\n+[ \t)\]}].*)*", re.M)
_PYTHON_TESTS = re.compile(
    r"^(?:@.*\n(?:[ \t)\]].*\n)*)*(?:(?:async )?def test|class Test|class \w+\(.*TestCase)"
    r".*(?:\n+[ \t)\]}].*)*",
    re.M,
)
_VITEST_BLOCK = re.compile(
    r"^if \(import\.meta\.vitest\) \{$(?=(?:\n+[ \t].*)*?\n+[ \t].*\b(?:it|test)[.(])(?s:.*?)^\}",
    re.M,
)


def put_back_rust_tests(before: str, after: str) -> str:
    """Put back test modules, and test functions outside any module."""
    for module in _RUST_TESTS.finditer(before):
        if module[0] in after:
            continue
        rewritten = re.compile("^" + _RUST_ITEM % module[1], re.M)
        after = f"{rewritten.sub('', after, count=1)}\n{module[0]}\n"
    return after


def put_back_assertions(before: str, after: str) -> str:
    """Put back the assertions at a Python program's top level or in its `__main__` block."""
    lost = [
        found
        for found in _SELF_TESTS.findall(before)
        if "assert " in found and found.strip() not in after
    ]
    return "\n".join([after, *lost])


def put_back_python_tests(before: str, after: str) -> str:
    """Put back a module's test functions and classes, after any that now have their names."""
    lost = [found for found in _PYTHON_TESTS.findall(before) if found not in after]
    return "\n".join([after, *lost])


def put_back_vitest_blocks(before: str, after: str) -> str:
    """Put back the tests under `if (import.meta.vitest)`."""
    old = _VITEST_BLOCK.findall(before)
    if all(block in after for block in old):
        return after
    return "\n".join([_VITEST_BLOCK.sub("", after).rstrip(), "", *old, ""])


def without_inline_tests(path: str, text: str) -> str:
    """Return the text with its Rust test items or Vitest blocks blanked."""
    file = functions.read(path, text)
    blocks = (each.span() for each in _VITEST_BLOCK.finditer(text))
    return lexing.blanked(text, [*blocks, *(file.inline_tests if file else ())])
