"""Reading the functions of a file, and what a change does to them."""

import pytest

from untildone.gate.source.changes import compare
from untildone.gate.source.functions import read

PYTHON = """
def top(a, b=other, *rest, c: Kind = 1):
    def inner(): return lambda: 1
class Stack:
    def __eq__(self, other): ...
    def _grow(self): ...
double = lambda x: 2 * x
"""
TYPESCRIPT = """
export const add = (a: number, {b}: Options) => a + b;
function listed() { items.map(x => x) }
function hidden() {}
export class Stack { push(item) {} private grow() {} }
exports.old = function () {};
app.get('/health', (request) => {});
export { listed };
"""
GO = """package p
func (s *Stack[T]) Push(a, b int, rest ...string) {}
func helper() { f := func() {} }
"""
RUST = """
pub fn top(mut a: i32) {}
impl<T> Display for Stack<T> { fn fmt(&self, f: Formatter) {} }
impl Stack { pub(crate) fn grow(&self) {} }
#[cfg(test)]
mod tests { fn helper() {} }
"""


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", PYTHON, "+top(a,b,rest,c) top.inner() +Stack.__eq__(other) Stack._grow() +double(x)"),
        (
            "a.ts",
            TYPESCRIPT,
            "+add(a,b) +listed() hidden() +Stack.push(item) Stack.grow() +old() app.get('/health')(request)",
        ),
        ("a.go", GO, "+Stack.Push(a,b,rest) helper()"),
        ("a.rs", RUST, "+top(a) +Stack.fmt(f) Stack.grow() ?tests.helper()"),
        ("tool", "#!/usr/bin/env python3\ndef main(): '\udcff'", "+main()"),
    ],
)
def test_functions_have_names_parameters_and_are_public_or_tests(path, text, expected):
    described = (
        f"{'+' * each.is_public}{'?' * each.is_test}{each.name}({','.join(each.parameters)})"
        for each in read(path, text).functions
    )
    assert " ".join(described) == expected


def test_other_languages_are_not_read():
    assert read("A.java", "class A {}") is None


def test_a_change_is_more_than_layout_and_comments():
    before = "def same(): return f('a',1)\ndef moved():\n  if a:\n    b()\n  c()\ndef gone(): ...\n"
    after = (
        'def same():\n  "Says why."\n  return f("a", 1,)  # so\n'
        "def moved():\n  if a:\n    b()\n    c()\ndef new(): ...\n"
    )
    change = compare("a.py", before, after)
    names = [[each.name for each in group] for group in (change.added, change.altered, change.removed)]
    assert names == [["new"], ["moved"], ["gone"]]
    assert (change.added_lines, change.removed_lines) == ({1, 2, 3, 8}, {1, 6})
    assert "@@ -2,4 +4,4 @@" in change.diff(change.altered[0])
