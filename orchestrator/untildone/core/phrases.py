"""Short phrases that the rules, the prompts and the views share."""

import textwrap
from collections.abc import Sequence

from untildone.core.gate_report import SERVICE, Check, GateReport, Tests
from untildone.core.replies import Trial

RESUME = "`untildone resume`"
ANSWER = f"Answer with `untildone tell '…'`, then {RESUME}."


def count(number: int, noun: str) -> str:
    """Return `1 task` or `1,200 tasks`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], limit: int = 5) -> str:
    """Return the first few names, and how many more there are."""
    more = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {more:,} more" if more > 0 else "")


def format_duration(seconds: float) -> str:
    """Return a duration such as `45s`, `12m 5s` or `8h`."""
    if 0 < seconds < 10:
        return f"{seconds:.1f}".removesuffix(".0") + "s"
    minutes, second = divmod(round(max(0.0, seconds)), 60)
    hours, minute = divmod(minutes, 60)
    parts = [(hours, "h"), (minute, "m")] if hours else [(minute, "m"), (second, "s")]
    return " ".join(f"{number}{unit}" for number, unit in parts if number) or "0s"


def money(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 0.1 or not dollars else f"${dollars:.3f}"


def format_tests(tests: Tests) -> str:
    """Return counts such as `2 failed, 40 passed`."""
    parts = [(tests.failed, "failed"), (tests.passed, "passed"), (tests.skipped, "skipped")]
    parts.append((tests.excused, "excused"))
    return ", ".join(f"{number:,} {word}" for number, word in parts if number) or "no tests ran"


def brief_command(command: str, width: int = 120) -> str:
    """Return a command on one short line, to stand between backticks."""
    line = " ".join(command[: width * 20].replace("`", "'").split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def format_trials(trials: Sequence[Trial]) -> str:
    """Return the first few commands, each with its result."""
    return listed([f"`{brief_command(each.command)}` ({each.summary})" for each in trials], 3)


def green_start_proof(gate: GateReport | None) -> str:
    """Say what checks that were green before the work have proved, with no judge."""
    if gate and gate.sensitivity and gate.sensitivity.shows_new_behaviour:
        return "the checks passed, and a test depends on the change to the source"
    return "the checks were green from the start, so only that nothing broke was proved"


def gate_summary(report: GateReport) -> str:
    """Return the gate's result in one line: what failed, or that the checks passed."""
    failed = [check for check in report.checks if check.status != "pass"]
    failed = [check for check in failed if check.id == SERVICE] or failed
    problems = [f"{check.id} failed ({_cause(check)})" for check in failed[:3]]
    if len(failed) > 3:
        problems.append(f"{count(len(failed) - 3, 'more check')} failed")
    problems += [
        textwrap.shorten(finding.message[:1000], 300, placeholder=" …")
        for finding in report.weighing("judgeable", "refused")[:1]
    ]
    if not problems:
        return "the checks passed" if report.checks else "there are no checks to run"
    return "; ".join(problems) + ("; the result is flaky" if report.flaky else "")


def _cause(check: Check) -> str:
    """Return why a check failed. Its counts alone do not say, if no test failed."""
    tests = check.tests
    if tests is None:
        return check.summary
    if tests.passed and not tests.failed:
        return f"{check.summary}, although {format_tests(tests)}"
    return format_tests(tests)
