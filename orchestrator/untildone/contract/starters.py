"""The ready contracts in contracts/, fitted to a repository. Each is valid as it stands, with example commands."""

import contextlib
import json
import re
from typing import Literal

from msgspec import Struct

from untildone.contract.readers.contract_file import read_contract
from untildone.errors import Invalid
from untildone.system.paths import bundled


class Starter(Struct, frozen=True):
    summary: str
    question: str = ""  # that its goal answers
    verify: Literal["tests", "lint", "tests if any", ""] = "tests"


STARTERS = {
    "fix-tests": Starter("Make a red test suite pass"),
    "feature": Starter("Build something new, with tests", "What should be built?", "tests if any"),
    "bugfix": Starter("Reproduce a bug in a test, then fix it", "What goes wrong?"),
    "migration": Starter(
        "Move from one library or way to another", "From what to what?", "tests if any"
    ),
    "lint": Starter("Clear every lint finding", verify="lint"),
    "research": Starter("Answer a question in a written report", "What is the question?", ""),
    "optimize": Starter("Improve a metric, keeping only real gains", "What should improve?"),
    "punchlist": Starter("Work through a checklist, one item a turn", verify="tests if any"),
    "bughunt": Starter("Find bugs, and change nothing", verify=""),
}
CHECKLISTS = ("TODO.md", "PUNCHLIST.md", "CHECKLIST.md", ".bug_checklist.md")
FIRST_CHECKLIST = """# To do

<!-- Replace this item with your own. Under an item, a line such as  - check: `make docs`  decides it by a command. -->

- [ ] The README says how to run the tests
"""


class Fitting(Struct, frozen=True):
    """What takes the place of a starter's examples."""

    goal: str = ""
    verify: str = ""
    tests: str = ""  # where they are not the verify command
    checklist: str = ""
    measure: str = ""
    direction: str = ""


def starter_named(name: str) -> str:
    bare = re.sub(r"\.md$|[-_ ]|clean-?up$", "", name.lower())
    if found := next((each for each in STARTERS if each.replace("-", "") == bare), None):
        return found
    raise Invalid(
        f"There is no ready contract called {name!r}.", f"Choose one of {', '.join(STARTERS)}."
    )


def fitted(name: str, fitting: Fitting) -> str:
    for command in (fitting.verify, fitting.tests):
        if "\n" in command or "```" in command:
            raise Invalid(
                "The verify command must be one line here.", "Put a longer one in a script."
            )
    text = (bundled("contracts") / f"{name}.md").read_text(encoding="utf-8")
    text = _swap(
        text, r"^Verify: .*\n\n", fitting.verify and f"Verify: {_code(fitting.verify)}\n\n"
    )
    if STARTERS[name].verify == "lint":
        still_pass = r"^## Done when\n\n.*\n.*\n\n" if not fitting.tests else r"(?<=^  - check: ).*"
        text = _swap(text, still_pass, fitting.tests and _code(fitting.tests))
    if fitting.measure:
        text = _swap(text, r"^measureTime: .*", f"measure: {_quoted(fitting.measure)}")
    text = _swap(text, r"(?<=^measureTime: )pytest -q", _quoted(fitting.verify))
    text = _swap(text, r"(?<=^direction: ).*", fitting.direction or "lower")
    text = _swap(text, r"(?<=^checklist: ).*", _quoted(fitting.checklist))
    return _with_goal(text, fitting.goal.strip()) if fitting.goal.strip() else text


def _with_goal(text: str, goal: str) -> str:
    """As the title, unless it would read there as something else."""
    titled = _swap(text, r"^# .*", f"# {goal}")
    with contextlib.suppress(Invalid):
        if read_contract(titled, "CONTRACT.md")[0] == read_contract(text, "CONTRACT.md")[0] | {
            "goal": goal
        }:
            return titled
    key = f"---\ngoal: {_quoted(goal)}\n"
    return key + (text.removeprefix("---\n") if text.startswith("---") else f"---\n{text}")


def _swap(text: str, pattern: str, replacement: str) -> str:
    return re.sub(pattern, lambda _: replacement, text, count=1, flags=re.MULTILINE)


def _code(command: str) -> str:
    ticks = "```" if "``" in command else "``"
    return f"{ticks} {command} {ticks}" if "`" in command else f"`{command}`"


def _quoted(value: str) -> str:
    return (
        value
        if re.fullmatch(r"[\w.][\w ./-]+[\w.]", value)
        else json.dumps(value, ensure_ascii=False)
    )
