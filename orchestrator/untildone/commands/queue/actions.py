"""A pass as a step of GitHub Actions: its outputs and its summary."""

import contextlib
import io
from collections.abc import Iterator, Sequence

from untildone.commands.announce import report_to_actions, write_step
from untildone.core import endings
from untildone.core.replies import Usage
from untildone.errors import Refusal
from untildone.views import queue as view
from untildone.views.reports.github_outputs import step_outputs
from untildone.views.reports.markdown_syntax import block
from untildone.views.result import result_of_ending


def report_pass(rows: Sequence[view.Row], label: str, code: int) -> None:
    """Report the totals, with the result of the first issue that fell short, or else the first."""
    results = [row.result for row in rows if row.result]
    cost = sum((row.spend.usage for row in rows), Usage()).cost
    totals = {
        "exit-code": code,
        "iterations": sum(row.spend.turns for row in rows),
        "cost-usd": cost and round(cost, 6),
        "issues": [row.number for row in rows if row.result],
    }
    shown = min(results, key=lambda result: not result.exit_code, default=None)
    write_step(
        step_outputs(shown, totals), lambda: block(view.pass_text(rows, label, io.StringIO()))
    )


def report_list(owing: Sequence[view.Row], others: Sequence[view.Row], label: str) -> None:
    outputs = step_outputs(None, {"exit-code": 0, "issues": [row.number for row in owing]})
    write_step(outputs, lambda: block(view.list_text(owing, others, label)))


@contextlib.contextmanager
def reporting_refusal() -> Iterator[None]:
    """Report why a pass could not be made, and raise it again."""
    try:
        yield
    except Refusal as refusal:
        report_to_actions(result_of_ending(endings.refused(refusal)))
        raise
