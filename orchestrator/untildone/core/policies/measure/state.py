"""The measurements of an optimize or research loop. Each mode's policy brings them up to date."""

from typing import Literal

from msgspec.structs import replace

from untildone.contract.measuring import grid_size
from untildone.contract.model import Contract, Record
from untildone.core.gate_report import Finding
from untildone.core.policies.measure.events import Measured, MetricSpec, Scored, Shelved
from untildone.core.policies.measure.sampling import is_steady

REFINE_AFTER = 3
PIVOT_AFTER = 5
TRIES_PER_POINT = 2
REMEMBERED_ATTEMPTS = 20
REMEMBERED_BYPRODUCTS = 2000


class Held(Record, frozen=True):
    """A candidate that was reverted for a doubt about its gain. An approval brings it back."""

    candidate: Shelved
    finding: Finding
    turn: int


class MeasureState(Record, frozen=True):
    """What has been measured so far, and the best result."""

    gauge: MetricSpec | None = None
    steady: bool = True  # no two samples of one tree have differed
    byproducts: frozenset[str] = frozenset()  # what the measure writes on the user's own tree
    scripts: tuple[str, ...] = ()
    measured: Measured | None = None  # a turn's work, not yet scored
    attempts: tuple[Scored, ...] = ()  # the last few
    lessons: tuple[Scored, ...] = ()  # the failures that led to a pivot
    failures: int = 0  # in a row
    start: float | None = None  # the metric without the agent's work, on the scale of `best`
    has_drifted: bool = False  # so `start` is no longer the number that was first measured
    best: Scored | None = None
    gained: bool = False  # optimize: a gain is kept; research: an experiment is measured

    # Optimize. While there is no `best`, the incumbent has yet to be measured.
    incumbent: str = ""  # the work to beat
    base: str = ""  # the user's tree under it
    rest: str = ""  # the disk when it last held the incumbent
    passed: bool = False  # the incumbent has passed the checks
    refused: bool = False  # the judge has refused the incumbent as the result
    adopting: bool = True  # the tree is as the user left it, so it is the incumbent
    shelf: Shelved | None = None
    held: Held | None = None

    # Research, by index in the grid.
    covered: frozenset[int] = frozenset()
    missed: tuple[int, ...] = ()  # once for each try that gave no metric

    @property
    def unit(self) -> str:
        return self.gauge.unit if self.gauge else ""

    @property
    def stance(self) -> Literal["explore", "refine", "pivot"]:
        """What the prompt asks of the next attempt, after the failures so far."""
        pivots, since_pivot = divmod(self.failures, PIVOT_AFTER)
        if since_pivot >= REFINE_AFTER:
            return "refine"
        return "pivot" if pivots and not since_pivot else "explore"

    @property
    def needs_repair(self) -> bool:
        """Whether the incumbent fails the gate, so that any candidate that passes replaces it."""
        return self.refused or not self.passed

    def has_scored(self, call: int) -> bool:
        return any(attempt.call == call for attempt in self.attempts)

    def next_point(self, contract: Contract) -> int | None:
        """Return the index of the next point of the grid to measure, if any is left."""
        for index in range(grid_size(contract)):
            if index not in self.covered and self.missed.count(index) < TRIES_PER_POINT:
                return index
        return None

    def restarted(self) -> "MeasureState":
        """Forget the failures, after the user has answered a dead end."""
        return replace(self, failures=0, missed=())

    def with_samples(self, event: Measured) -> "MeasureState":
        written = sorted({*self.byproducts, *event.byproducts})
        return replace(
            self,
            measured=event if event.call else self.measured,
            gauge=self.gauge or event.gauge,
            scripts=self.scripts if event.call else event.scripts,
            steady=self.steady and is_steady(event.samples) and is_steady(event.baseline_samples),
            byproducts=frozenset(written[:REMEMBERED_BYPRODUCTS]),
        )

    def with_attempt(self, event: Scored) -> "MeasureState":
        """Add a scored turn. Only the last one keeps its output."""
        earlier = (replace(each, output="") for each in self.attempts[1 - REMEMBERED_ATTEMPTS :])
        state = replace(self, measured=None, attempts=(*earlier, event))
        return state._rescaled(event) if event.action == "keep" and event.gain else state

    def _rescaled(self, kept: Scored) -> "MeasureState":
        """Move `start` as far as the incumbent's own metric has drifted since it was kept.

        Then the total gain is made of paired samples alone, whatever the machine did in between.
        """
        then = self.best.metric if self.best else None
        now = kept.baseline
        if self.start is None or then is None or now is None or then == now:
            return self
        is_ratio = min(self.start, then, now) > 0
        start = self.start * now / then if is_ratio else self.start + now - then
        return replace(self, start=float(f"{start:.12g}"), has_drifted=True)
