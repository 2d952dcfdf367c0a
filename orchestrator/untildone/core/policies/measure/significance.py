"""Student's t-test, one-sided, on paired samples."""

import math
from collections.abc import Sequence


def differences(first: Sequence[float], second: Sequence[float]) -> list[float]:
    """Return the paired differences, as log ratios where possible to lessen slow outliers."""
    if min(*first, *second) > 0:
        return [math.log(a) - math.log(b) for a, b in zip(first, second, strict=True)]
    largest = max(map(abs, (*first, *second))) or 1.0  # so that no square overflows
    return [a / largest - b / largest for a, b in zip(first, second, strict=True)]


def p_value(values: Sequence[float]) -> float:
    """Return the chance of a mean this far above a true mean of zero. Needs two values."""
    size = len(values)
    mean = math.fsum(values) / size
    error = math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (size - 1) / size)
    if not error:
        return 0.0 if mean > 0 else 1.0
    return upper_tail(mean / error, size - 1)


def upper_tail(t: float, freedom: int) -> float:
    """Return P(T > t), from the finite series for whole degrees of freedom."""
    angle = math.atan(t / math.sqrt(freedom))
    odd = freedom % 2
    term, total = math.cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    within = 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total
    return min(1.0, max(0.0, (1 - within) / 2))
