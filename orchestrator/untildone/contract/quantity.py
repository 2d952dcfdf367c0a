"""Numbers with units, as benchmarks print them: `1.5e-3`, `1m30s`, `3.2MiB`, `1,200 req/s`."""

import math
import re
from typing import NamedTuple

from untildone.contract.durations import UNIT_SECONDS, parse_duration

NUMBER = r"[-+−]?(?:[0-9][0-9_,]*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
UNIT = r"(?:[^\W\d]|[%/°])+"
_LONGEST = 400
_NUMBER_WITH_UNIT = re.compile(rf"({NUMBER})\s*({UNIT})?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?")

_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
# unit: (what it measures, its size)
_SCALES: dict[str, tuple[str, float]] = {
    **{name: ("time", seconds) for name, seconds in UNIT_SECONDS.items()},
    **{prefix: ("", scale) for prefix, scale in _MULTIPLES.items()},
    **{f"{prefix}B": ("size", scale) for prefix, scale in _MULTIPLES.items()},
    **{f"{prefix}iB": ("size", 1024.0**power) for power, prefix in enumerate("KMGT", 1)},
    "B": ("size", 1),
    "byte": ("size", 1),
}


class UnreadableNumber(Exception):
    """A metric cannot be read. The message is a clause that says why."""


class Quantity(NamedTuple):
    """A number and its unit, which is empty for a bare number."""

    value: float
    unit: str = ""

    def to(self, unit: str) -> float:
        """Return the value in another unit of the same kind, or raise `UnreadableNumber`."""
        kind, scale = _dimension(self.unit)
        wanted_kind, wanted_scale = _dimension(unit)
        if kind != wanted_kind:
            other = f"a value in {unit}" if unit else "a bare number"
            raise UnreadableNumber(f"{show(*self)} cannot be compared with {other}")
        if scale == wanted_scale:
            return self.value
        return float(f"{self.value * scale / wanted_scale:.15g}")  # without rounding noise


def quantity(text: str) -> Quantity:
    """Parse a number with an optional unit, or raise `UnreadableNumber`."""
    written = text.strip()
    if re.match(r"[-+]?(?:nan|inf(?:inity)?)\b", written, re.IGNORECASE):
        raise UnreadableNumber(f"{written[:40]!r} is not a finite number")
    if len(written) <= _LONGEST:
        match = _NUMBER_WITH_UNIT.fullmatch(written)
        if match and match[2] not in ("e", "E"):  # `1e` is an exponent that was cut off
            return Quantity(_number(match[1]), match[2] or "")
        seconds = parse_duration(written)
        if seconds is not None:
            return Quantity(seconds, "s")
    raise UnreadableNumber(f"{written[:40]!r} is not a number")


def show(value: float, unit: str = "") -> str:
    """Format a value with six significant digits, or every digit of a large whole number."""
    digits = f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return f"{digits}{unit}" if unit in ("", "%") else f"{digits} {unit}"


def change(value: float | None, baseline: float | None) -> str:
    """Format the change as `-12.5%`, or as a plain difference where the baseline is zero."""
    if value is None or baseline is None:
        return ""
    return f"{(value - baseline) / abs(baseline):+.1%}" if baseline else f"{value:+.6g}"


def _number(written: str) -> float:
    digits = written.replace("−", "-")
    if "," in digits and not _THOUSANDS.fullmatch(digits):
        raise UnreadableNumber(
            f"the comma in {written[:40]!r} is ambiguous: write decimals with a point"
        )
    try:
        value = float(digits.replace(",", ""))
    except ValueError:
        raise UnreadableNumber(f"{written[:40]!r} is not a number") from None
    if not math.isfinite(value):
        raise UnreadableNumber(f"{written[:40]!r} is not a finite number")
    return value


def _dimension(unit: str) -> tuple[tuple[str, ...], float]:
    """Return what a unit such as `MB/s` measures, and its size."""
    kinds, sizes = zip(*map(_scale, unit.split("/")), strict=True)
    return kinds, sizes[0] / math.prod(sizes[1:])


def _scale(name: str) -> tuple[str, float]:
    """Return what a simple unit measures, and its size. An unknown unit is a kind of its own."""
    singular = name.removesuffix("s") if len(name) > 2 else name
    return _SCALES.get(name) or _SCALES.get(singular) or (singular, 1)
