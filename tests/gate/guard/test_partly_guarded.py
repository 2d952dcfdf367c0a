"""What is put back in doctests, tsconfigs, ignore files and CMake's files, and what stays."""

import json

import pytest

from untildone.gate.guard.dependencies.follow import follow
from untildone.gate.guard.dependencies.view import TreeView
from untildone.gate.guard.partly_guarded import doctests, inline_tests
from untildone.gate.guard.partly_guarded.cmake import CMakeTests
from untildone.gate.guard.partly_guarded.ignore_files import put_back_ignore_rules
from untildone.gate.guard.partly_guarded.tsconfig import put_back_tsconfig

PYTHON = (
    'class Ä:\n    def f(self):\n        """One.\n\n        >>> Ä().f()\n        1\n        """\n        return 0\n'
)
RUST = "impl<T> A<T> {\n    /// ```\n    /// assert!(f());\n    /// ```\n    #[inline]\n    pub const fn f() { 0 }\n}\n"


@pytest.mark.parametrize(
    ("path", "before", "old", "new"),
    [
        ("a.py", PYTHON, "        1\n", "        0\n"),
        ("a.py", PYTHON, ">>>", ">>"),
        ("a.py", PYTHON, PYTHON[PYTHON.index('"""') : PYTHON.index("return")], ""),
        ("a.py", '""">>> 1\n1"""\nx = 0\n', "\n1", "\n2"),
        ("a.py", '__test__ = {"a": ">>> 1\\n1"}\nx = 0\n', "n1", "n2"),
        ("a.rs", RUST, "(f", "(!f"),
        ("a.rs", RUST, "```\n    /// a", "```ignore\n    /// a"),
        ("a.rs", "//! ```\n//! f();\n//! ```\nfn f() { 0 }\n", "! f();", "! // f();"),
    ],
)
def test_an_edited_example_is_put_back_and_the_new_code_stays(path, before, old, new):
    after = before.replace(old, new).replace(" 0", " 7")
    assert doctests.put_back_documented(path, before, after) == before.replace(" 0", " 7")


def test_a_new_assignment_cannot_replace_old_examples():
    after = f"{PYTHON}Ä.f.__doc__ = None\nÄ.__doc__ = 'New.'\n"
    assert doctests.put_back_documented("a.py", PYTHON, after) == after.replace("None", "Ä.f.__doc__")


def test_new_examples_and_new_prose_stay():
    after = PYTHON.replace("One", "Uno").replace("1\n", "1\n\n        >>> 2\n        2\n")
    assert doctests.put_back_documented("a.py", PYTHON, after) == after
    text = "Old.\n\n>>> f()\n1\n"
    assert doctests.put_back_examples(text, "New.\n\n>>> f()\n2\n") == text.replace("Old", "New")


def test_an_old_example_gets_the_import_that_its_module_has_dropped():
    before = 'from math import pi, tau\ndef f():\n    """\n    >>> f() == pi\n    True\n    """\n'
    after = before.replace("pi, ", "").replace("pi", "tau / 2")
    assert "    >>> from math import pi\n    >>> f() == pi\n" in doctests.put_back_documented("a.py", before, after)


def test_tests_beside_the_code_are_put_back():
    block = "if (import.meta.vitest) {\n  it('a', () => expect(f()).toBe(1));\n}\n"
    assert inline_tests.put_back_vitest_blocks(block, f"g();\n\n{block.replace('1', '2')}") == f"g();\n\n{block}"
    test = "def test_f():\n    assert f() == 1"
    assert inline_tests.put_back_python_tests(test, test.replace("1", "2")).endswith(test)


BASE = {"compilerOptions": {"strict": True, "lib": ["es5"]}, "include": ["a", "b"]}


@pytest.mark.parametrize(
    ("options", "more", "stays"),
    [
        ({"strict": False}, {}, False),
        ({"noImplicitAny": False}, {}, False),
        ({"noCheck": True}, {}, False),
        ({}, {"include": ["a"]}, False),
        ({}, {"exclude": ["b"]}, False),
        ({}, {"extends": "./loose"}, False),
        ({"noUncheckedIndexedAccess": True, "skipLibCheck": False}, {}, True),
        ({"lib": ["es2022"], "paths": {"@/*": ["a/*"]}}, {"include": ["a", "b", "c"]}, True),
    ],
)
def test_only_what_makes_typescript_check_less_is_put_back(options, more, stays):
    before = f"// shared\n{json.dumps(BASE)}"
    after = json.dumps(BASE | more | {"compilerOptions": BASE["compilerOptions"] | options})
    assert put_back_tsconfig(before, after) == (after if stays else before)


def test_extends_and_references_are_followed_also_into_a_workspace():
    files = {
        "app/tsconfig.json": '{"extends": ["@x/config/base", "./tsconfig.json"], "references": [{"path": "../lib"}]}',
        "lib/tsconfig.json": '{"extends": "../common",}',
        "common.json": "{",
        "shared/package.json": '{"name": "@x/config"}',
        "shared/base.json": "{}",
    }
    found = follow(TreeView(files, files, root="/repo"), "npx tsc -b app").tsconfigs
    assert found == files.keys() - {"shared/package.json"}


@pytest.mark.parametrize(
    ("after", "result"),
    [("*.js\n!a.js\ndist\n", None), ("*.js\n", "*.js\n!a.js\n"), ("*.js\n!a.js\n!\nb/\n", "*.js\n!a.js\n!\n")],
)
def test_only_ignore_rules_that_hide_a_file_are_left_out(after, result):
    assert put_back_ignore_rules("*.js\n!a.js\n", after, ["a.js", "b/c.py"]) == (result or after)


LISTS = """set(CASES a b)
add_library(x x.c)
add_executable(run test_a.c test_b.c)
function(add_case name)
  ADD_TEST(NAME ${name} # (one each
    COMMAND run "${name})" --strict)
endfunction()
foreach(t ${CASES})
  add_case(${t})
endforeach()
"""


def put_back_cmake(after):
    text = CMakeTests({"CMakeLists.txt": LISTS}, ["test_c.c"]).put_back("CMakeLists.txt", after)
    return text.replace(")", " )").split()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("CASES a b", "CASES a"),
        ("foreach(t", "list(REMOVE_ITEM CASES b)\nforeach(t"),
        (" --strict", ""),
        (" test_b.c", ""),
        ("test_b.c", "test_b.c test_c.c"),
        ("  add_case(", "  break()\n  add_case("),
        ("  add_case(${t})", "  if(t STREQUAL a)\n  add_case(${t})\n  endif()"),
        ("endforeach()", "endforeach()\nset_property(TEST b PROPERTY WILL_FAIL 1)"),
        ("endforeach()", "endforeach()\nadd_executable(c test_c.c)\nadd_test(NAME c COMMAND c)"),
        ("add_library", "set(CMAKE_TEST_LAUNCHER true)\nadd_library"),
    ],
)
def test_what_decides_a_cmake_test_is_put_back_and_the_build_stays(old, new):
    assert old in LISTS
    more = LISTS.replace("x.c", "x.c y.c")
    assert put_back_cmake(more.replace(old, new)) == put_back_cmake(more)


def test_a_new_test_a_timeout_and_a_new_layout_need_no_rerun():
    more = "add_test(no false)\nset_tests_properties(no PROPERTIES WILL_FAIL 1)\n"
    more += "set_tests_properties(a PROPERTIES TIMEOUT 9)\n"
    after = LISTS.replace("run ", "run\n  ") + more
    assert CMakeTests({"CMakeLists.txt": LISTS}, []).put_back("CMakeLists.txt", after) == after
