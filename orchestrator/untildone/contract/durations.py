"""The one grammar of durations, for options, keys and metrics: `90s`, `1h30m`, `2 hours`."""

import math
import re

_UNIT_NAMES = {
    1e-9: "ns nsec nsecs nanosecond nanoseconds",
    1e-6: "us µs μs usec usecs microsecond microseconds",
    1e-3: "ms msec msecs millisecond milliseconds",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
}
UNIT_SECONDS = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names.split()}

_PART = r"([0-9]+(?:\.[0-9]+)?) ?([^\W\d]+) ?"


def parse_duration(text: str) -> float | None:
    """Return the seconds in one or more numbers with units, or None if `text` is anything else."""
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    parts = re.findall(_PART, text)
    if any(unit not in UNIT_SECONDS for _, unit in parts):
        return None
    return math.fsum(float(number) * UNIT_SECONDS[unit] for number, unit in parts)
