"""Which goals ask for no new behaviour, and which changes meet them."""

import pytest

from untildone.gate.source.changes import compare
from untildone.gate.strict.unclear_goals import topics
from untildone.gate.strict.upkeep import needs
from untildone.gate.strict.upkeep_done import changes_only_types, is_shown_by, met_by

UPKEEP = {
    "Refactor Stock to use collections.Counter, with no change in behaviour": {"code"},
    "Clean up the parser. Keep the tests green.": {"code"},
    "Simplify add() and sub()": {"code"},
    "Rename `add` to `plus` without changing behaviour": {"code"},
    "Extract the retry loop into a helper; all tests must pass": {"code"},
    "Minor cleanups.": {"code"},
    "Replace RenderFloat with FormatFloat": {"code"},
    "Use `str.partition()` instead of split_once": {"code"},
    "Make slugify faster": {"code"},
    "Add type hints to calc.py": {"code"},
    "refactor(parser): one loop for both cases": {"code"},
    "Refactor the parser and add tests": {"code", "tests"},
    "Remove the unused helpers": {"less code"},
    "Add unit tests for the --json flag": {"tests"},
    "Document the --json flag": {"docs"},
    "Fix typos in the README": {"docs"},
    "[OPS-1] Update copyright headers": {"docs"},
    "Format the code with black": {"layout"},
    "Fix clippy warnings": {"layout"},
    "chore: bump requests to 2.32 (#12)": {"anything"},
    "chore: one table for both units": {"anything"},
    "perf: return early when nothing has changed": {"code"},
    "[tests] fix the order of two cases": {"tests"},
    "Merge branch 'stable'": {"anything"},
    "docs: the --json flag": {"docs"},
    "refactor: enable more ruff rules": {"layout"},
    "fix: all new lint issues": {"layout"},
    "fix: resolve the mypy errors": {"layout"},
    "Remove commented out code and go fmt the tests": {"docs", "layout"},
    "Use ruff for linting": {"layout"},
    "Fix #35: Improve cache performance": {"code"},
    "Reduce import time by dropping `string` and `re`": {"code"},
    "Reorganize the parsing of options": {"code"},
    "Bump the version to 1.2.0": {"version"},
    "Fix the release workflow": {"settings"},
}
MORE = (
    "",
    "make it work",
    "add a --json flag with tests",
    "Add a feature with tests",
    "Add triple(), with tests",
    "Add JSON output and tests",
    "Add CSV export including tests",
    "Add a docs command",
    "Add a command to run tests",
    "Add tests and a --json flag",
    "Add tests for add and fix what they find",
    "fix X and clean up",
    "Fix the failing tests",
    "Fix the tests",
    "Clean up and fix the off-by-one",
    "Clean up the parser and sort its output",
    "Clean up the parser.\n- empty input gives []",
    "Refactor parse so that it takes bytes",
    "Refactor parse to accept empty input",
    "Refactor parse, and never lose a line",
    "refactor: add a cache option",
    "feat: simplify fractions",
    "Rename `--out` to `--output`",
    "Remove the crash on empty input",
    "Format dates as ISO 8601",
    "Add support for comments",
    "Add comments to posts",
    "Add number formatting",
    "Add sorting alongside tests",
    "Add indentation to the output",
    "Add black borders",
    "Use black for the border",
    "Merge adjacent ranges",
    "Reformat the report as a table",
    "Update the default timeout to 30",
    "Add dependencies to tasks",
    "Clean up temporary files on exit",
    "Replace spaces with dashes",
    "Replace user_id with account_id in the JSON output",
    "Small cleanups and a retry",
    "Drop punctuation from slugs",
    "Document and implement retries",
    "Fix #35: empty input",
    "fix: comments are lost",
    "fix: tests pass",
    "chore: add a --json flag",
    "Refactor the output into a new option",
)


@pytest.mark.parametrize(("goal", "expected"), UPKEEP.items())
def test_upkeep_names_what_has_to_change(goal, expected):
    assert needs(goal) == expected


@pytest.mark.parametrize("goal", MORE)
def test_a_goal_that_may_ask_for_behaviour_is_no_upkeep(goal):
    assert not needs(goal)


def test_the_rest_of_the_contract_can_only_count_against():
    assert needs("Tidy calc.py", "Do not add dependencies\nThe code is easy to read") == {"code"}
    assert not needs("Tidy calc.py", "div returns None for 0")
    assert not needs("Work on calc.py", "Refactor it")


PYTHON = "def add(a, b):\n    return a + b\n"
RUST = "pub fn one() -> i32 { 1 }\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("a.py", PYTHON, PYTHON.replace("a + b", "b + a"), {"code", "version", "layout"}),
        ("a.py", PYTHON, PYTHON.replace("a + b", "a+b") + "\n\n", {"layout"}),
        ("a.py", PYTHON, f'"""Sums."""\n{PYTHON}# refactored\n', {"docs", "layout"}),
        ("a.py", "", "\n", set()),
        ("a.rs", RUST, f"{RUST}#[test]\nfn t() {{ assert!(one() == 1); }}\n", {"tests", "layout"}),
    ],
)
def test_only_a_change_to_the_code_is_a_refactoring(path, before, after, expected):
    assert set(met_by(compare(path, before, after))) == expected


TEST = "from a import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
REWORKED = {"a.py": PYTHON.replace("a + b", "sum((a, b))")}
ADAPTED = {"test_a.py": TEST.replace("from a import add", "import a").replace("add(1", "a.add(1")}
NEW_TEST = {"test_a.py": f"{TEST}\ndef test_more():\n    assert add\n"}
COMMENTED = {"a.py": f"# (c) us\n{PYTHON}", "test_a.py": f"# (c) us\n{TEST}"}


@pytest.mark.parametrize(
    ("goal", "after", "expected"),
    [
        ("Encode the state as an enum", REWORKED | ADAPTED, True),
        ("Drop support for old callers", REWORKED | ADAPTED, True),
        ("Encode the state as an enum", REWORKED, False),
        ("Sort the output by date", REWORKED | NEW_TEST, False),
        ("Remove bare returns", REWORKED | ADAPTED, True),
        ("Dates need to be sorted", REWORKED | ADAPTED, False),
        ("Sorting doesn't work", REWORKED | ADAPTED, False),
        ("Change add to return a float", REWORKED | ADAPTED, False),
        ("Remove the crash on empty input", REWORKED | ADAPTED, False),
        ("Sort the output by date", COMMENTED | REWORKED, False),
        ("Sort the output by date", ADAPTED, False),
        ("Sort the output by date, with tests", NEW_TEST, False),
        ("Sort the output by date with unit tests", NEW_TEST, False),
        ("Added sorting", REWORKED | ADAPTED, False),
        ("Fix the sum", REWORKED | ADAPTED, False),
        ("feat(cli): sort the output", REWORKED | ADAPTED, False),
        ("", REWORKED | ADAPTED, False),
        ("Make the tests independent of the clock", ADAPTED, True),
        ("Make fuzzing more thorough", NEW_TEST | {"fuzz/target.py": PYTHON}, True),
        ("Make the tests independent of the clock", COMMENTED, False),
        ("Put a copyright line in each file", COMMENTED, True),
        ("Add a command to run tests", NEW_TEST, False),
        ("Add a --quiet flag for tests", NEW_TEST, False),
    ],
)
def test_under_an_unclear_goal_the_change_decides(goal, after, expected):
    before = {"a.py": PYTHON, "test_a.py": TEST}
    files = [compare(path, before.get(path, ""), text, path.startswith("test_")) for path, text in after.items()]
    met = frozenset(need for file in files for need in met_by(file))

    named = topics(goal)

    assert (named is not None and is_shown_by(files, named, met)) == expected


def test_criteria_that_ask_for_behaviour_make_no_goal_unclear():
    assert topics("Work on calc.py") == set() and topics("Work on calc.py", "div returns None for 0") is None


ADD = "export function add(a, b) { return a + b; }\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("a.py", PYTHON, "from b import N\n" + PYTHON.replace("(a, b)", "(a: N, b: N) -> N"), True),
        ("a.py", PYTHON, PYTHON.replace("(a, b)", "(a: int, b: int = 0)"), False),
        ("a.py", PYTHON, PYTHON, False),
        ("a.ts", ADD, "export type N = number;\n" + ADD.replace("(a, b)", "<T>(a: N, b: T): N"), True),
        ("a.ts", ADD, ADD.replace("(a, b)", "(a: N, b: N)").replace("+", "-"), False),
        ("a.go", "package a\n", "package a\ntype N int\n", False),
    ],
)
def test_no_running_test_can_see_a_change_to_types_alone(path, before, after, expected):
    source, tests = compare(path, before, after), compare("test_a.py", TEST, NEW_TEST["test_a.py"], True)
    assert (changes_only_types([source, tests]), changes_only_types([source])) == (expected, False)
