"""Which goals ask for no new behaviour, and which changes meet them."""

import pytest

from untildone.gate.source.changes import compare
from untildone.gate.strict.upkeep import needs
from untildone.gate.strict.upkeep_done import met_by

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
    "chore: bump requests to 2.32 (#12)": {"settings"},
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
    "Reformat the report as a table",
    "Update the default timeout to 30",
    "Add dependencies to tasks",
    "Clean up temporary files on exit",
    "Replace spaces with dashes",
    "Replace user_id with account_id in the JSON output",
    "Small cleanups and a retry",
    "Drop punctuation from slugs",
    "Document and implement retries",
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
