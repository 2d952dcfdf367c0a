"""The keys of a contract that measures: checking them against each other, and reading them."""

import math
import re

from untildone.contract.model import Contract
from untildone.contract.quantity import Quantity, UnreadableNumber, quantity
from untildone.errors import Invalid

MOST_POINTS = 1000
_SELECTORS = ("metric", "metric_regex", "metric_path")
_KEYS = ("measure", "measure_time", *_SELECTORS, "direction", "target", "samples", "min_effect")
_PATH_STEP = re.compile(r"""\.?([^.\[\]"'\s*]+)|\.?\[(?:(-?[0-9]{1,9})|"([^"]*)"|'([^']*)')\]""")


def check_measuring(contract: Contract) -> None:
    """Raise `Invalid` if the measuring keys do not fit the mode or each other."""
    given = [key for key in _KEYS if getattr(contract, key) is not None]
    if contract.sweep and contract.mode != "research":
        raise Invalid(
            "--sweep walks a grid of experiments, which only research does.", "Add --mode research."
        )
    if not contract.measures:
        if given:
            remedy = (
                "Add --mode optimize to keep only gains, or --mode research to log experiments."
            )
            raise Invalid(f"{_option(given[0])} has no effect in {contract.mode} mode.", remedy)
        return
    if contract.plan or contract.checklist:
        raise Invalid(
            f"{contract.mode} mode works on a metric, not on tasks.",
            "Leave out --plan and --checklist.",
        )
    _check_source(contract, given)
    _check_goal(contract)
    _check_sweep(contract)


def grid_size(contract: Contract) -> int:
    """Return the number of points in the sweep, or 0 if there is none."""
    return math.prod(len(axis.values) for axis in contract.sweep) if contract.sweep else 0


def grid_point(contract: Contract, index: int) -> dict[str, str]:
    """Return one point of the sweep. The last axis changes fastest, as in nested loops."""
    values = {}
    for axis in reversed(contract.sweep):
        index, position = divmod(index, len(axis.values))
        values[axis.key] = axis.values[position]
    return dict(reversed(values.items()))


def json_steps(path: str) -> list[str]:
    """Return the keys and indexes in `$.results[0].mean`, `.results.0.mean` or `a["p99.9"]`."""
    rest = path.removeprefix("$")
    if rest != "." and _PATH_STEP.sub("", rest):
        raise Invalid(
            f"--metric-path cannot read {path[:80]!r}.", "Write keys and indexes: results[0].mean."
        )
    return ["".join(parts) for parts in _PATH_STEP.findall(rest)]


def in_unit(contract: Contract, key: str, unit: str) -> float:
    """Return `target` or `min_effect` in the metric's unit. A bare number has that unit."""
    given = _amount(contract, key)
    try:
        return given.to(unit) if given.unit else given.value
    except UnreadableNumber as problem:
        raise Invalid(
            f"{_option(key)} does not fit the metric: {problem}.", "Write it in the metric's unit."
        ) from None


def _check_source(contract: Contract, given: list[str]) -> None:
    selectors = [key for key in _SELECTORS if key in given]
    if not (contract.measure or contract.measure_time):
        remedy = (
            "Give --measure CMD, which prints the metric, or --measure-time CMD, which is timed."
        )
        raise Invalid(f"{contract.mode} mode has nothing to measure.", remedy)
    unused = ["measure"] if contract.measure else selectors
    if contract.measure_time and unused:
        option = _option(unused[0])
        cause = f"With --measure-time the metric is the wall time, so {option} has no use."
        raise Invalid(cause, "Keep one.")
    if len(selectors) > 1:
        raise Invalid(
            f"{' and '.join(map(_option, selectors))} each say where the metric is.", "Keep one."
        )
    if contract.metric_path:
        json_steps(contract.metric_path)
    if contract.metric_regex:
        remedy = r"Put one group around the number: 'took (\S+)'."
        try:
            groups = re.compile(contract.metric_regex).groups
        except (re.error, RecursionError, OverflowError) as error:
            raise Invalid(f"--metric-regex is not a regular expression: {error}.", remedy) from None
        if groups > 1:
            raise Invalid(
                f"--metric-regex has {groups} groups.", f"{remedy} Write the others as (?:…)."
            )


def _check_goal(contract: Contract) -> None:
    needs_direction = contract.target or contract.mode == "optimize"
    has_direction = contract.direction or contract.measure_time
    if needs_direction and not has_direction:
        raise Invalid(
            "Nothing says which way is better.", "Give --direction lower or --direction higher."
        )
    if contract.target:
        _amount(contract, "target")
    if contract.min_effect and contract.mode == "research":
        raise Invalid(
            "--min-effect decides what to keep, and research keeps everything.", "Leave it out."
        )
    if contract.min_effect and _amount(contract, "min_effect").value < 0:
        raise Invalid(
            "--min-effect is the size of a gain, so it cannot be negative.", "Write 2% or 0.5."
        )


def _check_sweep(contract: Contract) -> None:
    size = grid_size(contract)
    if size > MOST_POINTS:
        remedy = "Each point costs a turn: sweep fewer keys or values."
        raise Invalid(
            f"--sweep makes a grid of {size:,} points, and the most is {MOST_POINTS:,}.", remedy
        )
    for axis in contract.sweep:
        if axis.key in ("PATH", "HOME", "PWD") or axis.key.startswith("UNTILDONE_"):
            raise Invalid(
                f"--sweep would replace the environment variable {axis.key}.", "Choose another key."
            )
        if len(set(axis.values)) < len(axis.values):
            raise Invalid(
                f"--sweep repeats a value of {axis.key}.",
                "To measure a point again, raise --samples.",
            )


def _amount(contract: Contract, key: str) -> Quantity:
    try:
        return quantity(getattr(contract, key))
    except UnreadableNumber as problem:
        raise Invalid(
            f"{_option(key)}: {problem}.", "Write a number, with or without a unit: 0.5, 20ms, 2%."
        ) from None


def _option(key: str) -> str:
    return f"--{key.replace('_', '-')}"
