"""The measurements of a run: in one line, as a table, and as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from untildone.contract.model import Record
from untildone.contract.quantity import UnreadableNumber, change, quantity, show
from untildone.core.phrases import count
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.state import State
from untildone.modes.measure.results_file import Row, row, scores
from untildone.store.folders import RunFolder
from untildone.system.text import one_line
from untildone.views import sanitize

_CSV_COLUMNS = (
    "turn",
    "action",
    "metric",
    "baseline",
    "delta",
    "samples",
    "hypothesis",
    "checks",
    "unit",
    "reason",
)


class MetricSummary(Record, frozen=True):
    """What a run measures, and how far it has come."""

    name: str
    unit: str
    direction: str | None
    target: str | None
    baseline: float | None  # without the agent's work
    best: float | None
    best_turn: int | None
    reached: bool
    baseline_is_paired: bool = False  # worked out from paired samples, and not the first number


class MeasurementTable(NamedTuple):
    """The table's text, for each format to lay out."""

    headline: str
    header: list[str]
    rows: list[tuple[list[str], str]]  # the cells, and why the turn failed or was reverted
    footnote: str


def metric_summary(state: State) -> MetricSummary | None:
    """Return the run's metric, or None if it has measured nothing."""
    measured = measurements_of(state)
    if measured.gauge is None:
        return None
    best = measured.best if state.contract.direction else None
    return MetricSummary(
        name=measured.gauge.name,
        unit=measured.gauge.unit,
        direction=state.contract.direction,
        target=state.contract.target,
        baseline=measured.start,
        best=best.metric if best else None,
        best_turn=best.turn if best else None,
        reached=best.reached if best else False,
        baseline_is_paired=measured.has_drifted,
    )


def measurement_rows(folder: RunFolder) -> list[Row]:
    """Return a row for each measurement in the journal."""
    return [row(score) for score in scores(folder)]


def metric_line(metric: MetricSummary) -> str:
    """Return `Metric time (lower is better): 2.1 s at the start, best 0.3 s in turn 4 (-85.7%)`."""
    name = one_line(f"Metric {metric.name}")
    if metric.direction:
        name += f" ({metric.direction} is better)"
    facts = []
    if metric.baseline is not None:
        when = (
            "without the work, by paired samples" if metric.baseline_is_paired else "at the start"
        )
        facts.append(f"{show(metric.baseline, metric.unit)} {when}")
    if metric.best is not None and metric.best_turn:
        best = f"best {show(metric.best, metric.unit)} in turn {metric.best_turn}"
        if metric.baseline is not None:
            best += f" ({change(metric.best, metric.baseline)})"
        facts.append(best)
    if metric.target:
        facts.append(f"target {metric.target} {'reached' if metric.reached else 'not reached'}")
    return f"{name}: {', '.join(facts)}"


def measurement_table(
    rows: Sequence[Row], metric: MetricSummary | None, most: int | None = None
) -> MeasurementTable | None:
    """Return the table of the last `most` rows and the best one, or None if it would be empty."""
    if metric is None or not rows:
        return None
    first_shown = max(0, len(rows) - most) if most else 0
    shown = [each for each in rows[:first_shown] if _is_best(each, metric)]
    shown += rows[first_shown:]
    footnote = ""
    if left_out := len(rows) - len(shown):
        footnote = f"Left out: {count(left_out, 'earlier row')}. `untildone results` has them all."
    axes = _sweep_axes(rows)
    return MeasurementTable(
        metric_line(metric),
        ["", "turn", "action", *axes, "metric", "change", "samples", "checks", "hypothesis"],
        [(_cells(each, axes, metric), _failure_reason(each)) for each in shown],
        footnote,
    )


def table_lines(
    rows: Sequence[Row], metric: MetricSummary | None, most: int | None = None
) -> Iterator[str]:
    """Yield the metric's line, then the table as aligned text."""
    table = measurement_table(rows, metric, most)
    if table is None:
        return
    lines = [(table.header, ""), *table.rows]
    columns = zip(*(cells for cells, _ in lines), strict=True)
    widths = [max(map(len, column)) for column in columns]
    yield sanitize.escape_ci(table.headline)
    for cells, reason in lines:
        yield "  ".join(map(str.ljust, cells, widths)).rstrip()
        if reason:
            yield " " * (widths[0] + widths[1] + 4) + reason
    if table.footnote:
        yield table.footnote


def as_csv(rows: Sequence[Row]) -> str:
    """Return the rows as CSV, with one more column for each axis of a sweep."""
    axes = _sweep_axes(rows)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    axis_columns = [f"point.{axis}" if axis in _CSV_COLUMNS else axis for axis in axes]
    writer.writerow([*_CSV_COLUMNS, *axis_columns])
    for each in rows:
        values = [getattr(each, column) for column in _CSV_COLUMNS]
        values += [each.point.get(axis, "") for axis in axes]
        writer.writerow(map(_csv_cell, values))
    return text.getvalue()


def _cells(each: Row, axes: list[str], metric: MetricSummary) -> list[str]:
    return [
        "*" if _is_best(each, metric) else "",
        str(each.turn),
        each.action,
        *(sanitize.line(each.point.get(axis, ""), 40) for axis in axes),
        "-" if each.metric is None else show(each.metric, each.unit),
        change(each.metric, each.baseline),
        str(len(each.samples) or ""),
        each.checks,
        sanitize.line(each.hypothesis, 300),
    ]


def _failure_reason(each: Row) -> str:
    failed = each.action == "revert" or each.metric is None or each.checks == "fail"
    return sanitize.line(each.reason) if failed else ""


def _is_best(each: Row, metric: MetricSummary) -> bool:
    return each.action != "revert" and each.turn == metric.best_turn and each.metric == metric.best


def _sweep_axes(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(axis for each in rows for axis in each.point))


def _csv_cell(value: object) -> object:
    if isinstance(value, tuple):
        return len(value)
    if not isinstance(value, str):
        return value
    text = sanitize.line(value, 2000)
    # A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
    if text.startswith(("=", "+", "-", "@")) and not _is_number(text):
        return f"'{text}"
    return text


def _is_number(text: str) -> bool:
    try:
        return not quantity(text).unit
    except UnreadableNumber:
        return False
