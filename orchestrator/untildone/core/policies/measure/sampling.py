"""How many samples to take, in which order, and what they show. The caller takes them."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from untildone.contract.measuring import in_unit
from untildone.contract.model import Contract, Record
from untildone.contract.quantity import quantity
from untildone.core.policies.measure.significance import differences, p_value

RISK = 0.005  # of taking noise for a gain, over all the looks at one comparison
MOST_SAMPLES = 16
FIRST_SAMPLES = 3
EXACT_PAIRS = 2

Side = Literal["candidate", "incumbent"]


class Comparison(Record, frozen=True):
    """The samples of both trees, and whether the candidate is better."""

    candidate: tuple[float, ...]
    incumbent: tuple[float, ...]
    better: bool
    p: float | None = None  # None where no test was needed, or possible


class Rule(Struct, frozen=True):
    """What counts as better. Amounts are in the metric's unit."""

    lower_is_better: bool = True
    most: int = MOST_SAMPLES  # of each side
    least_gain: float = 0.0
    least_share: float = 0.0  # of the incumbent's value
    target: float | None = None

    @classmethod
    def of(cls, contract: Contract, unit: str) -> "Rule":
        effect = quantity(contract.min_effect or "0%")
        return cls(
            contract.direction != "higher",
            contract.samples or MOST_SAMPLES,
            0.0 if effect.unit == "%" else in_unit(contract, "min_effect", unit),
            effect.value / 100 if effect.unit == "%" else 0.0,
            in_unit(contract, "target", unit) if contract.target else None,
        )

    @property
    def looks(self) -> list[int]:
        """The sample sizes at which the test is run. They share the risk, to allow early stops."""
        sizes = (base << doublings for doublings in range(10) for base in (4, 6))
        return [*(size for size in sizes if size < self.most), self.most]

    def gain(self, new: float, old: float) -> float:
        return old - new if self.lower_is_better else new - old

    def is_worth_it(self, new: float, old: float, share: float = 1.0) -> bool:
        """Whether the gain is at least `share` of the least that is worth keeping."""
        least = share * max(self.least_gain, self.least_share * abs(old))
        gain = self.gain(new, old)
        return gain > 0 and gain >= least * (1 - 1e-9)  # so that 0.3 - 0.2 is a gain of 0.1

    def p(self, new: Sequence[float], old: Sequence[float]) -> float:
        """Return the one-sided p-value that `new` is better than `old`."""
        return p_value(differences(old, new) if self.lower_is_better else differences(new, old))

    def is_significant(self, p: float) -> bool:
        return p <= RISK / len(self.looks)


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return low if low == high else float(f"{low / 2 + high / 2:.15g}")


def is_steady(values: Sequence[float]) -> bool:
    """Whether all values are equal."""
    return len(set(values)) <= 1


def compare(sample: Callable[[Side], float], rule: Rule, exact: float | None = None) -> Comparison:
    """Sample in pairs until the answer is clear.

    `exact` is the incumbent's value, if the measure has never varied. The order is candidate,
    incumbent, incumbent, candidate, so that drift and the cost of a swap fall on both alike.
    """
    new: list[float] = []
    old: list[float] = []
    while True:
        if len(new) % 2:
            old.append(sample("incumbent"))
            new.append(sample("candidate"))
        else:
            new.append(sample("candidate"))
            old.append(sample("incumbent"))
        worth_it = rule.is_worth_it(median(new), median(old))
        is_last = len(new) == rule.most
        if rule.most == 1 or (set(old) == {exact} and is_steady(new)):
            if is_last or not worth_it or len(new) == EXACT_PAIRS:
                return Comparison(tuple(new), tuple(old), worth_it)
        elif len(new) in rule.looks:
            p = rule.p(new, old)
            better = worth_it and rule.is_significant(p)
            hopeless = p >= 0.5 or not rule.is_worth_it(median(new), median(old), share=0.5)
            if better or hopeless or is_last:
                return Comparison(tuple(new), tuple(old), better, p)


def survey(sample: Callable[[], float], most: int) -> tuple[float, ...]:
    """Return `most` samples of one tree, or fewer if the first few are all the same."""
    values = [sample()]
    while len(values) < most and not (len(values) >= FIRST_SAMPLES and is_steady(values)):
        values.append(sample())
    return tuple(values)


def reach(
    sample: Callable[[], float], rule: Rule, in_hand: Sequence[float], *, exact: bool
) -> tuple[tuple[float, ...], bool]:
    """Sample until it is clear whether the target is reached. Return the samples, and that."""
    values, target = list(in_hand), rule.target
    while target is not None and rule.gain(median(values), target) >= 0:
        if rule.most == 1 or (is_steady(values) and (exact or len(values) >= rule.looks[0])):
            return tuple(values), True
        targets = [target] * len(values)
        if len(values) in rule.looks and rule.is_significant(rule.p(values, targets)):
            return tuple(values), True
        if len(values) >= rule.most:
            break
        values.append(sample())
    return tuple(values), False
