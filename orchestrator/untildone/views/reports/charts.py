"""The geometry of the HTML report's charts. The template draws them as SVG."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

WIDTH, HEIGHT = 420, 170
LEFT, RIGHT, TOP, BOTTOM = 58, 406, 12, 144
_MOST_PLAIN_DOTS = 60


class ChartPoint(NamedTuple):
    """A turn's value, and the anchor of that turn on the page."""

    turn: int
    value: float
    anchor: str
    kind: str = ""  # kept, reverted, or "" for a plain point


class Dot(NamedTuple):
    """A point, in the chart's coordinates."""

    x: float
    y: float
    anchor: str
    kind: str
    label: str


class Chart(Struct, frozen=True):
    """A line chart of one value over the turns."""

    title: str
    summary: str
    line: str  # SVG points, without the reverted ones
    dots: list[Dot]
    radius: float
    levels: list[tuple[float, str]]  # the y and the label of each grid line
    turns: list[tuple[float, int]]  # the x and the number of each labelled turn


def chart(
    title: str, points: Sequence[ChartPoint], show: Callable[[float], str], from_zero: bool = True
) -> Chart | None:
    """Lay out a chart, or return None if there are no points. `show` formats a value."""
    if not points:
        return None
    points = sorted(points, key=lambda point: point.turn)
    values = [point.value for point in points]
    are_whole = all(isinstance(value, int) for value in values)
    levels = _levels(0 if from_zero else min(values), max(values), are_whole)
    first, last = points[0].turn, points[-1].turn

    def x(turn: int) -> float:
        share = (turn - first) / (last - first) if last > first else 0.5
        return round(LEFT + (RIGHT - LEFT) * share, 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - levels[0]) / (levels[-1] - levels[0]), 1)

    on_line = [point for point in points if point.kind != "reverted"] or points
    is_sparse = len(points) <= _MOST_PLAIN_DOTS
    dots = [
        Dot(x(turn), y(value), anchor, kind, f"turn {turn}: {show(value)} {kind}".strip())
        for turn, value, anchor, kind in points
        if is_sparse or kind
    ]
    return Chart(
        title=title,
        summary=f"{show(on_line[0].value)} → {show(on_line[-1].value)}",
        line=" ".join(f"{x(point.turn)},{y(point.value)}" for point in on_line),
        dots=dots,
        radius=3.5 if is_sparse else 1.8,
        levels=[(y(level), show(level)) for level in levels],
        turns=[(x(turn), turn) for turn in sorted({first, (first + last) // 2, last})],
    )


def _levels(low: float, high: float, are_whole: bool) -> list[float]:
    """Return a few round values that cover the range."""
    spread = max(high - low, abs(high) * 1e-5) if high > low else (abs(high) or 1)
    magnitude = 10.0 ** math.floor(math.log10(spread / 4))
    steps = [size * magnitude for size in (1, 2, 5, 10, 20)]
    step = next(step for step in steps if step * 4 >= spread)
    if are_whole:
        step = max(step, 1)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return [index * step for index in range(first, last + 1)]
