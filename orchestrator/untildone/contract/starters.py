"""The ready contracts in contracts/, and filling them in for a repository."""

import contextlib
import re
from typing import Literal

from msgspec import Struct

from untildone.contract.readers.contract_file import read_contract
from untildone.contract.yaml_writer import as_yaml
from untildone.errors import Invalid
from untildone.system.paths import bundled


class Starter(Struct, frozen=True):
    """A ready contract. Each is valid as it is, with example commands."""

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

<!-- Replace this item with your own.
     Under an item, a line such as  - check: `make docs`  decides it by a command. -->

- [ ] The README says how to run the tests
"""


class Fitting(Struct, frozen=True):
    """The values that replace a starter's examples."""

    goal: str = ""
    verify: str = ""
    tests: str = ""  # where they are not the verify command
    checklist: str = ""
    measure: str = ""
    direction: str = ""


def starter_named(name: str) -> str:
    """Return the starter that a name means, however it is spelled."""
    bare = re.sub(r"\.md$|[-_ ]|clean-?up$", "", name.lower())
    for known in STARTERS:
        if known.replace("-", "") == bare:
            return known
    remedy = f"Choose one of {', '.join(STARTERS)}."
    raise Invalid(f"There is no ready contract called {name!r}.", remedy)


def fitted(name: str, fitting: Fitting) -> str:
    """Return the text of a starter, with its examples replaced."""
    for command in (fitting.verify, fitting.tests):
        if "\n" in command or "```" in command:
            remedy = "Put a longer one in a script."
            raise Invalid("The verify command must be one line here.", remedy)
    text = (bundled("contracts") / f"{name}.md").read_text(encoding="utf-8")
    verify_line = f"Verify: {_code_span(fitting.verify)}\n\n" if fitting.verify else ""
    text = _replace_first(text, r"^Verify: .*\n\n", verify_line)
    if STARTERS[name].verify == "lint":  # its one criterion is that the tests still pass
        if fitting.tests:
            text = _replace_first(text, r"(?<=^  - check: ).*", _code_span(fitting.tests))
        else:
            text = _replace_first(text, r"^## Done when\n\n.*\n.*\n\n", "")
    if fitting.measure:
        text = _replace_first(text, r"^measureTime: .*", _key_line("measure", fitting.measure))
    timed = _key_line("measureTime", fitting.verify)
    text = _replace_first(text, r"^measureTime: pytest -q", timed)
    text = _replace_first(text, r"(?<=^direction: ).*", fitting.direction or "lower")
    text = _replace_first(text, r"^checklist: .*", _key_line("checklist", fitting.checklist))
    goal = fitting.goal.strip()
    return _with_goal(text, goal) if goal else text


def _with_goal(text: str, goal: str) -> str:
    """Make the goal the title, or a key of the front matter if a title would be misread."""
    titled = _replace_first(text, r"^# .*", f"# {goal}")
    with contextlib.suppress(Invalid):
        before, _ = read_contract(text, "CONTRACT.md")
        after, _ = read_contract(titled, "CONTRACT.md")
        if after == before | {"goal": goal}:
            return titled
    rest = text.removeprefix("---\n") if text.startswith("---") else f"---\n{text}"
    return f"---\n{_key_line('goal', goal)}\n{rest}"


def _replace_first(text: str, pattern: str, replacement: str) -> str:
    return re.sub(pattern, lambda _: replacement, text, count=1, flags=re.MULTILINE)


def _code_span(command: str) -> str:
    ticks = "```" if "``" in command else "``"
    return f"{ticks} {command} {ticks}" if "`" in command else f"`{command}`"


def _key_line(key: str, value: str) -> str:
    return as_yaml({key: value}).removesuffix("\n")
