"""Numbers as people and benchmarks write them: `1.5e-3`, `12 ms`, `1m30s`, `3.2MiB`, `1,200 req/s`, `85%`."""

import math
import re
from typing import NamedTuple

NUMBER = r"[-+−]?(?:[0-9][0-9_,]*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
UNIT = r"(?:[^\W\d]|[%/°])+"
_LONGEST = 400
_PLAIN = re.compile(rf"({NUMBER})\s*({UNIT})?")
_CLOCK = re.compile(r"(?:([0-9]+)h ?)?(?:([0-9]+)m ?)?(?:([0-9]+(?:\.[0-9]+)?)s)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?")

_SECONDS = {
    1e-9: "ns nsec nanosecond",
    1e-6: "us µs μs usec microsecond",
    1e-3: "ms msec millisecond",
    1: "s sec second",
    60: "m min minute",
    3600: "h hr hour",
}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_SCALES: dict[str, tuple[str, float]] = {
    **{name: ("time", scale) for scale, names in _SECONDS.items() for name in names.split()},
    **{prefix: ("", scale) for prefix, scale in _MULTIPLES.items()},
    **{f"{prefix}B": ("size", scale) for prefix, scale in _MULTIPLES.items()},
    **{f"{prefix}iB": ("size", 1024.0**power) for power, prefix in enumerate("KMGT", 1)},
    "B": ("size", 1),
    "byte": ("size", 1),
}


class Unreadable(Exception):
    """Why there is no metric, as a clause."""


class Quantity(NamedTuple):
    value: float
    unit: str = ""

    def to(self, unit: str) -> float:
        (kind, scale), (wanted, wanted_scale) = _dimension(self.unit), _dimension(unit)
        if kind != wanted:
            raise Unreadable(
                f"{show(*self)} cannot be compared with {f'a value in {unit}' if unit else 'a bare number'}"
            )
        return (
            self.value
            if scale == wanted_scale
            else float(f"{self.value * scale / wanted_scale:.15g}")
        )


def quantity(text: str) -> Quantity:
    written = text.strip()
    if re.match(r"[-+]?(?:nan|inf(?:inity)?)\b", written, re.IGNORECASE):
        raise Unreadable(f"{written[:40]!r} is not a finite number")
    if len(written) <= _LONGEST:
        if (plain := _PLAIN.fullmatch(written)) and plain[2] not in (
            "e",
            "E",
        ):  # an exponent, cut off
            return Quantity(_number(plain[1]), plain[2] or "")
        if written and (clock := _CLOCK.fullmatch(written)):
            hours, minutes, seconds = map(float, clock.groups("0"))
            return Quantity(3600 * hours + 60 * minutes + seconds, "s")
    raise Unreadable(f"{written[:40]!r} is not a number")


def show(value: float, unit: str = "") -> str:
    """Six significant digits, and every digit of a whole number."""
    digits = f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return f"{digits}{unit}" if unit in ("", "%") else f"{digits} {unit}"


def change(value: float | None, baseline: float | None) -> str:
    """`-12.5%`, or the plain difference where the baseline is zero."""
    if value is None or baseline is None:
        return ""
    return f"{(value - baseline) / abs(baseline):+.1%}" if baseline else f"{value:+.6g}"


def _number(written: str) -> float:
    digits = written.replace("−", "-")
    if "," in digits and not _THOUSANDS.fullmatch(digits):
        raise Unreadable(f"the comma in {written[:40]!r} is ambiguous: write decimals with a point")
    try:
        value = float(digits.replace(",", ""))
    except ValueError:
        raise Unreadable(f"{written[:40]!r} is not a number") from None
    if not math.isfinite(value):
        raise Unreadable(f"{written[:40]!r} is not a finite number")
    return value


def _dimension(unit: str) -> tuple[tuple[str, ...], float]:
    """What a unit measures, and its size. A unit that we do not know is comparable only with itself."""
    (kind, scale), *divisors = (_scale(part) for part in unit.split("/"))
    return (kind, *(each for each, _ in divisors)), scale / math.prod(each for _, each in divisors)


def _scale(name: str) -> tuple[str, float]:
    singular = name.removesuffix("s") if len(name) > 2 else name
    return _SCALES.get(name) or _SCALES.get(singular) or (singular, 1)
