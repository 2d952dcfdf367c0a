"""The geometry of the HTML report's charts. The template draws them as SVG."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

WIDTH, HEIGHT = 420, 170
LEFT, RIGHT, TOP, BOTTOM = 58, 406, 12, 144
_MOST_PLAIN_DOTS = 60


class Sample(NamedTuple):
    turn: int
    value: float
    anchor: str
    kind: str = ""  # kept, reverted, or "" for a plain point


class Dot(NamedTuple):
    x: float
    y: float
    anchor: str
    kind: str
    label: str


class Chart(Struct, frozen=True):
    title: str
    summary: str
    line: str  # SVG points; it passes over what was reverted
    dots: list[Dot]
    radius: float
    levels: list[tuple[float, str]]
    turns: list[tuple[float, int]]


def chart(
    title: str, samples: Sequence[Sample], show: Callable[[float], str], from_zero: bool = True
) -> Chart | None:
    if not samples:
        return None
    samples = sorted(samples, key=lambda sample: sample.turn)
    values = [sample.value for sample in samples]
    levels = _levels(
        0 if from_zero else min(values), max(values), whole=all(isinstance(v, int) for v in values)
    )
    first, last = samples[0].turn, samples[-1].turn

    def x(turn: int) -> float:
        return round(
            LEFT + (RIGHT - LEFT) * ((turn - first) / (last - first) if last > first else 0.5), 1
        )

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - levels[0]) / (levels[-1] - levels[0]), 1)

    standing = [sample for sample in samples if sample.kind != "reverted"] or samples
    is_sparse = len(samples) <= _MOST_PLAIN_DOTS
    dots = [
        Dot(x(turn), y(value), anchor, kind, f"turn {turn}: {show(value)} {kind}".strip())
        for turn, value, anchor, kind in samples
        if is_sparse or kind
    ]
    return Chart(
        title,
        f"{show(standing[0].value)} → {show(standing[-1].value)}",
        " ".join(f"{x(sample.turn)},{y(sample.value)}" for sample in standing),
        dots,
        3.5 if is_sparse else 1.8,
        [(y(level), show(level)) for level in levels],
        [(x(turn), turn) for turn in sorted({first, (first + last) // 2, last})],
    )


def _levels(low: float, high: float, whole: bool) -> list[float]:
    """A few round values that cover the range."""
    spread = max(high - low, abs(high) * 1e-5) if high > low else abs(high) or 1
    magnitude = 10.0 ** math.floor(math.log10(spread / 4))
    step = max(
        next(size * magnitude for size in (1, 2, 5, 10, 20) if size * magnitude * 4 >= spread),
        int(whole),
    )
    first = math.floor(low / step)
    return [index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)]
