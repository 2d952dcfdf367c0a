"""What `queue` shows: a row for each labelled issue, as a table or as JSON."""

from collections.abc import Sequence
from typing import Any, TextIO

import msgspec

from untildone.core.parts.budget import Spend
from untildone.core.phrases import count, money
from untildone.core.replies import Usage
from untildone.system.secrets import redact
from untildone.views import sanitize
from untildone.views.reports.forge_text import inert
from untildone.views.result import SCHEMA, Result, to_json
from untildone.views.terminal.style import Style, colour_of


class Row(msgspec.Struct, frozen=True):
    """An issue in a pass. It has a result if it was taken up."""

    number: int
    title: str
    url: str
    why: str  # it was taken up, or it was not
    pull_request: int | None = None
    result: Result | None = None
    spend: Spend = Spend()  # in this pass


def exit_code(rows: Sequence[Row]) -> int:
    """Return the code of the oldest issue that was taken up and fell short, or 0."""
    return next((row.result.exit_code for row in rows if row.result and row.result.exit_code), 0)


def pass_json(rows: Sequence[Row], code: int) -> str:
    """Return the results of the issues that were taken up, and why the others were not."""
    usage = _usage(rows)
    results = [
        {**msgspec.to_builtins(row.result), "issue": row.number} for row in rows if row.result
    ]
    return to_json(
        {
            "schema": SCHEMA,
            "exitCode": code,
            "costUsd": usage.cost and round(usage.cost, 6),
            "tokens": usage.tokens,
            "results": results,
            "skipped": [_listed(row) for row in rows if not row.result],
        }
    )


def pass_text(rows: Sequence[Row], label: str, stream: TextIO) -> str:
    """Return the closing table, what each issue that fell short needs, and the totals."""
    if not rows:
        return _no_issues(label)
    style = Style(stream)
    cells = [_cells(row) for row in rows]
    head, *body = _aligned([("ISSUE", "OUTCOME", "PULL", "TURNS", "COST", "TITLE", "WHY"), *cells])
    lines = [style.paint(head, "bold")]
    for row, line in zip(rows, body, strict=True):
        lines.append(style.paint(line, colour_of(row.result.outcome) if row.result else "dim"))
    needs = [
        style.wrap(f"#{row.number}: {sanitize.line(row.result.need, 600)}", 2)
        for row in rows
        if row.result and row.result.exit_code and row.result.need
    ]
    if any(row.result and row.result.outcome.needs_an_answer for row in rows):
        needs.append("A comment on the issue answers too, and the next pass then continues.")
    return "\n\n".join(filter(None, ["\n".join(lines), "\n".join(needs), _totals(rows)]))


def list_json(owing: Sequence[Row], others: Sequence[Row]) -> str:
    """Return the issues that a pass would take up, and those that it would skip."""
    issues, skipped = list(map(_listed, owing)), list(map(_listed, others))
    return to_json({"schema": SCHEMA, "issues": issues, "skipped": skipped})


def list_text(owing: Sequence[Row], others: Sequence[Row], label: str) -> str:
    """Return the same as a table."""
    table = [
        (f"#{row.number}", action, _title(row), _text(row.why))
        for action, rows in (("take up", owing), ("skip", others))
        for row in rows
    ]
    if not table:
        return _no_issues(label)
    return "\n".join(_aligned([("ISSUE", "A PASS WOULD", "TITLE", "WHY"), *table]))


def bound_comment(rounds: int, number: int, label: str) -> str:
    """Return the comment that says that a pull request gets no more rounds."""
    return (
        f"This pull request has had {rounds} rounds of changes, which is the limit, and more is "
        f"asked for. For {rounds} more, remove the label {inert(label)} from #{number} and put it "
        "on again. Or push to the branch yourself."
    )


def _listed(row: Row) -> dict[str, Any]:
    return {
        "number": row.number,
        "title": redact(row.title),
        "url": row.url,
        "reason": redact(row.why),
    }


def _cells(row: Row) -> tuple[str, ...]:
    result, cost = row.result, row.spend.usage.cost
    pull = result.pull_request.number if result and result.pull_request else row.pull_request
    return (
        f"#{row.number}",
        result.outcome if result else "skipped",
        f"#{pull}" if pull else "-",
        str(row.spend.turns) if result else "-",
        "-" if cost is None else money(cost),
        _title(row),
        _text(result.reason if result else row.why),
    )


def _totals(rows: Sequence[Row]) -> str:
    results = [row.result for row in rows if row.result]
    done = sum(not result.exit_code for result in results)
    parts = [
        (done, "done"),
        (len(results) - done, "fell short"),
        (len(rows) - len(results), "skipped"),
    ]
    text = f"{count(len(rows), 'issue')}: {', '.join(f'{n} {word}' for n, word in parts if n)}."
    cost = _usage(rows).cost
    return f"{text} The pass cost an estimated {money(cost)}." if cost else text


def _usage(rows: Sequence[Row]) -> Usage:
    return sum((row.spend.usage for row in rows), Usage())


def _title(row: Row) -> str:
    return sanitize.line(row.title, 40)


def _text(text: str) -> str:
    return sanitize.line(text, 240)


def _no_issues(label: str) -> str:
    return f"No open issue has the label {sanitize.line(label)}."


def _aligned(table: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
