"""The strength of a proof in a few lines, which every report format shares."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from untildone.core.gate_report import NamedTests, TestChanges
from untildone.core.phrases import count, listed
from untildone.core.sensitivity import Sensitivity
from untildone.system.text import one_line
from untildone.views.proof import CountedTests, Strength

HEADING = "Strength of the proof"
LONGEST_LINE = 2000
_NAMES_SHOWN = 3
_COMMANDS_SHOWN = 3
_EDITED = ", not shown to pass with the original files"


class ProofLine(NamedTuple):
    """One line. Its text may quote tests and commands, so a format must escape it."""

    label: str
    text: str


def proof_lines(strength: Strength | None) -> list[ProofLine]:
    """Return the lines that have something to say."""
    if strength is None:
        return []
    lines = (
        ProofLine("Red to green", _red_to_green(strength)),
        ProofLine("Stayed green", _by_command(strength, _kept)),
        ProofLine("Not run before", _by_command(strength, _added)),
        ProofLine("Edited", _where_any(strength, lambda each: each.edited, _EDITED)),
        ProofLine("No longer run", _where_any(strength, lambda each: each.gone)),
        ProofLine("Need the change", _without_the_change(strength.sensitivity)),
        ProofLine("Mutants", _mutants(strength.sensitivity)),
        ProofLine("Judge", _judge(strength)),
        ProofLine("Let through", "; ".join(_accepted(strength))),
        ProofLine("Not checked", "; ".join(strength.unchecked)),
    )
    return [line for line in lines if line.text]


def _red_to_green(strength: Strength) -> str:
    """Name the tests that were fixed, and the checks that were fixed with no such test."""
    tests = _where_any(strength, lambda each: each.fixed)
    explained = {each.check for each in strength.tests if each.changes and each.changes.fixed.count}
    parts = [tests] if tests else []
    if checks := [name for name in strength.fixed_checks if name not in explained]:
        parts.append(f"the {'check' if len(checks) == 1 else 'checks'} {listed(checks)}")
    if unknown := [each.check for each in strength.tests if each.changes is None]:
        parts.append(f"unknown for the tests of {listed(unknown)}")
    elif strength.tests and not tests:
        parts.append("no test")
    return "; ".join(parts) or "no check is known to have failed at the start"


def _kept(tests: CountedTests) -> str:
    if tests.changes is None:
        return f"unknown ({count(tests.passed, 'test')} passed)"
    return count(tests.changes.kept, "test")


def _added(tests: CountedTests) -> str:
    if tests.changes is None:
        return ""
    renamed = tests.changes.renamed
    return _group(tests.changes.added, f", of which {renamed:,} may be renamed" if renamed else "")


def _without_the_change(seen: Sensitivity | None) -> str:
    if not (seen and (seen.failing_without_count or seen.is_weak)):
        return ""
    if seen.is_weak:
        return "the tests fail without it, but only by not loading, or none is named"
    names = _some(seen.failing_without, seen.failing_without_count)
    return f"{count(seen.failing_without_count, 'test')} failed without it: {names}"


def _by_command(strength: Strength, describe: Callable[[CountedTests], str]) -> str:
    """Describe the tests of each command, naming the check only if there are several."""
    described = [(each.check, text) for each in strength.tests if (text := describe(each))]
    if len(strength.tests) == 1:
        return "".join(text for _, text in described)
    parts = [f"in {check}, {text}" for check, text in described[:_COMMANDS_SHOWN]]
    if len(described) > _COMMANDS_SHOWN:
        parts.append(f"and some in {count(len(described) - _COMMANDS_SHOWN, 'more check')}")
    return "; ".join(parts)


def _where_any(
    strength: Strength, group: Callable[[TestChanges], NamedTests], remark: str = ""
) -> str:
    return _by_command(
        strength, lambda tests: _group(group(tests.changes), remark) if tests.changes else ""
    )


def _group(tests: NamedTests, remark: str) -> str:
    if not tests.count:
        return ""
    return f"{count(tests.count, 'test')}{remark}: {_some(tests.names, tests.count)}"


def _mutants(seen: Sensitivity | None) -> str:
    if not (seen and seen.mutants):
        return ""
    caught = [each.function for each in seen.mutants_that("caught")]
    parts = [f"{len(caught)} of {len(seen.mutants)} caught"]
    if caught:
        parts[0] += f", in {_some(caught, len(caught))}"
    for words, mutants in (
        ("survived", seen.mutants_that("survived")),
        ("proved nothing", seen.mutants_that("inconclusive")),
    ):
        if names := [each.function for each in mutants]:
            parts.append(f"{len(names)} {words}, in {_some(names, len(names))}")
    return "; ".join(parts)


def _judge(strength: Strength) -> str:
    if strength.judge is None:
        return ""
    if not (tried := strength.judge.tried):
        return "agreed from reading, and ran nothing"
    return f"agreed after it tried {count(len(tried), 'command')}: {_some(tried, len(tried))}"


def _accepted(strength: Strength) -> Iterator[str]:
    for each in strength.accepted[:_NAMES_SHOWN]:
        what = "a finding" if each.kind == "unknown" else each.kind
        where = f" in {_some(each.paths, len(each.paths))}" if each.paths else ""
        yield f"{what}{where}, by the {each.by}"
    if len(strength.accepted) > _NAMES_SHOWN:
        yield f"and {count(len(strength.accepted) - _NAMES_SHOWN, 'more finding')}"


def _some(names: Sequence[str], total: int) -> str:
    """Return the first few of `total` names, as code."""
    shown = [f"`{one_line(name, 100).replace('`', chr(39))}`" for name in names[:_NAMES_SHOWN]]
    more = total - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more > 0 else "")
