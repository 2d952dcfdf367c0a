"""The measurements of a run: in brief, as a table, and as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from untildone.contract.model import Record
from untildone.contract.quantity import Unreadable, change, quantity, show
from untildone.core.phrases import count
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.state import State
from untildone.modes.measure.results_file import Row, row, scores
from untildone.store.folders import RunFolder
from untildone.system.text import one_line
from untildone.views import safe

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


class Metric(Record, frozen=True):
    name: str
    unit: str
    direction: str | None
    target: str | None
    baseline: float | None  # without the agent's work
    best: float | None
    best_turn: int | None
    reached: bool


def metric_of(state: State) -> Metric | None:
    lab, contract = measurements_of(state), state.contract
    if lab.gauge is None:
        return None
    best = lab.best if contract.direction else None
    facts = (best.metric, best.turn, best.reached) if best else (None, None, False)
    return Metric(
        lab.gauge.name, lab.gauge.unit, contract.direction, contract.target, lab.start, *facts
    )


def rows_of(folder: RunFolder) -> list[Row]:
    return [row(score) for score in scores(folder)]


def headline(metric: Metric) -> str:
    """`Metric time (lower is better): 2.1 s at the start, best 0.3 s in turn 4 (-85.7%), target 0.5`."""
    parts = (
        [] if metric.baseline is None else [f"{show(metric.baseline, metric.unit)} at the start"]
    )
    if metric.best is not None and metric.best_turn:
        moved = f" ({change(metric.best, metric.baseline)})" if metric.baseline is not None else ""
        parts.append(f"best {show(metric.best, metric.unit)} in turn {metric.best_turn}{moved}")
    if metric.target:
        parts.append(f"target {metric.target} {'reached' if metric.reached else 'not reached'}")
    name = one_line(f"Metric {metric.name}")
    return f"{name}{f' ({metric.direction} is better)' if metric.direction else ''}: {', '.join(parts)}"


class Comparison(NamedTuple):
    """The table's text, for each format to lay out."""

    headline: str
    header: list[str]
    rows: list[tuple[list[str], str]]  # the cells, and why the turn came to nothing
    footnote: str


def comparison(
    rows: Sequence[Row], metric: Metric | None, most: int | None = None
) -> Comparison | None:
    """With `most`, earlier rows give way, but never the best one."""
    if metric is None or not rows:
        return None
    cut = max(0, len(rows) - most) if most else 0
    shown = [*(each for each in rows[:cut] if _is_best(each, metric)), *rows[cut:]]
    keys, left_out = _keys(rows), len(rows) - len(shown)
    return Comparison(
        headline(metric),
        ["", "turn", "action", *keys, "metric", "change", "samples", "checks", "hypothesis"],
        [(_cells(each, keys, metric), _why_in_vain(each)) for each in shown],
        f"Left out: {count(left_out, 'earlier row')}. `untildone results` has them all."
        if left_out
        else "",
    )


def table(rows: Sequence[Row], metric: Metric | None, most: int | None = None) -> Iterator[str]:
    """Aligned lines, under the headline."""
    if (compared := comparison(rows, metric, most)) is None:
        return
    lines = [(compared.header, ""), *compared.rows]
    widths = [max(map(len, column)) for column in zip(*(cells for cells, _ in lines), strict=True)]
    yield safe.inert(compared.headline)
    for cells, why in lines:
        yield "  ".join(
            cell.ljust(width) for cell, width in zip(cells, widths, strict=True)
        ).rstrip()
        if why:
            yield f"{'':{widths[0] + widths[1] + 4}}{why}"
    if compared.footnote:
        yield compared.footnote


def as_csv(rows: Sequence[Row]) -> str:
    keys, text = _keys(rows), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        [*_CSV_COLUMNS, *(f"point.{key}" if key in _CSV_COLUMNS else key for key in keys)]
    )
    for each in rows:
        values = [
            *(getattr(each, column) for column in _CSV_COLUMNS),
            *(each.point.get(key, "") for key in keys),
        ]
        writer.writerow(map(_csv_cell, values))
    return text.getvalue()


def _cells(each: Row, keys: list[str], metric: Metric) -> list[str]:
    return [
        "*" if _is_best(each, metric) else "",
        str(each.turn),
        each.action,
        *(safe.line(each.point.get(key, ""), 40) for key in keys),
        "-" if each.metric is None else show(each.metric, each.unit),
        change(each.metric, each.baseline),
        str(len(each.samples) or ""),
        each.checks,
        safe.line(each.hypothesis, 300),
    ]


def _why_in_vain(each: Row) -> str:
    return (
        safe.line(each.reason)
        if each.action == "revert" or each.metric is None or each.checks == "fail"
        else ""
    )


def _is_best(each: Row, metric: Metric) -> bool:
    return each.action != "revert" and (each.turn, each.metric) == (metric.best_turn, metric.best)


def _keys(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(key for each in rows for key in each.point))


def _csv_cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe leads it."""
    if isinstance(value, tuple):
        return len(value)
    if not isinstance(value, str):
        return value
    text = safe.line(value, 2000)
    try:
        is_number = not quantity(text).unit
    except Unreadable:
        is_number = False
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) and not is_number else text
