"""The events of optimize and research. Every value is in the unit of the run's first reading."""

from typing import Literal

from untildone.contract.model import Record
from untildone.contract.quantity import change, show
from untildone.core.events import Event
from untildone.core.gate_report import Finding

Action = Literal["baseline", "keep", "revert", "unchanged", "experiment"]


class MetricSpec(Record, frozen=True):
    """The metric as first read. Later readings need its name, and are converted to its unit."""

    name: str = ""
    unit: str = ""


class Measured(Event, frozen=True):
    """Samples, recorded before anything is decided, so that a crash does not take them again."""

    call: int  # of the agent, whose work this is; 0 for a starting point
    tree: str
    against: str = ""  # the tree that was sampled in turn with it
    gauge: MetricSpec | None = None
    samples: tuple[float, ...] = ()
    baseline_samples: tuple[float, ...] = ()
    better: bool = False
    p: float | None = None
    reached: bool = False  # the target
    error: str = ""
    output: str = ""  # of the sample that failed
    byproducts: tuple[str, ...] = ()  # what the measure writes on a starting point
    scripts: tuple[str, ...] = ()  # the files that make the measurement, which no turn may change


class Scored(Event, frozen=True, kw_only=True):
    """The result of one turn, or a starting point: a line of results.jsonl."""

    turn: int
    action: Action
    metric: float | None = None  # the median; None if it was not measured
    baseline: float | None = None  # what it was compared with
    unit: str = ""
    samples: tuple[float, ...] = ()
    baseline_samples: tuple[float, ...] = ()
    p: float | None = None
    hypothesis: str = ""
    checks: Literal["pass", "fail"] = "pass"
    reason: str = ""
    output: str = ""  # of the check or the sample that failed
    point: dict[str, str] = {}  # noqa: RUF012 (msgspec copies an empty default)
    index: int | None = None  # of the point in the grid
    gain: bool = False  # really better than `baseline`
    reached: bool = False
    counts: bool = True  # toward a dead end, if it failed
    call: int = 0
    tree: str = ""
    disk: str = ""
    doubt: Finding | None = None  # why the gain was not kept, if the user may still approve it
    settles: str = ""  # the key of an earlier doubt, whose candidate this decides

    @property
    def delta(self) -> float | None:
        if self.metric is None or self.baseline is None:
            return None
        return float(f"{self.metric - self.baseline:.12g}")

    @property
    def summary(self) -> str:
        """One line, for the user and the agent alike."""
        return f"{self.action}: {self.detail}"

    @property
    def detail(self) -> str:
        """The summary without the action."""
        parts = [" ".join(f"{key}={value}" for key, value in self.point.items())]
        if self.metric is not None:
            parts.append(show(self.metric, self.unit))
            if self.baseline is not None:
                other = show(self.baseline, self.unit)
                parts[-1] += f" against {other} ({change(self.metric, self.baseline)})"
        return "; ".join(filter(None, [*parts, self.reason]))


class Shelved(Event, frozen=True):
    """An ending left a candidate undecided. The next start applies its changes from `base`."""

    base: str
    tree: str
