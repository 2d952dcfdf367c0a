"""Where an optimize or research loop stands, and the rules that take the place of the usual stall rules."""

from typing import Literal

from msgspec.structs import replace

from untildone.contract.measuring import grid_size
from untildone.contract.model import Contract, Record
from untildone.contract.quantity import show
from untildone.core import events as on
from untildone.core.events import Ending, Event
from untildone.core.gate_report import Check
from untildone.core.outcome import Outcome
from untildone.core.phrases import count
from untildone.core.policies.measure.events import Measured, MetricSpec, Scored, Shelved
from untildone.core.policies.measure.sampling import is_steady

REFINE_AFTER = 3
PIVOT_AFTER = 5
PIVOTS = 2
LADDER = PIVOT_AFTER * (PIVOTS + 1)
FRUITLESS_EXPERIMENTS = 3
TRIES_PER_POINT = 2
REMEMBERED_ATTEMPTS = 20
REMEMBERED_LESSONS = 30
REMEMBERED_BYPRODUCTS = 2000

_HINT = "Give a hint with `untildone tell '…'`, then `untildone resume`."


class MeasureState(Record, frozen=True):
    gauge: MetricSpec | None = None
    steady: bool = True  # no two samples of one tree have differed
    byproducts: frozenset[str] = frozenset()  # what the measure writes on the user's own tree
    scripts: tuple[str, ...] = ()
    measured: Measured | None = None  # a turn's work, not yet scored
    attempts: tuple[Scored, ...] = ()  # the last few
    lessons: tuple[Scored, ...] = ()  # the failures that led to a pivot
    failures: int = 0  # in a row
    start: float | None = None  # the metric without the agent's work
    best: Scored | None = None
    gained: bool = False  # optimize: a gain is kept; research: an experiment is measured

    # Optimize. While there is no `best`, the incumbent has yet to be measured.
    incumbent: str = ""  # the work to beat
    base: str = ""  # the user's tree under it
    rest: str = ""  # the disk when it last held the incumbent
    passed: bool = False  # the incumbent has passed the checks
    refused: bool = False  # and the judge would not have it as the result
    adopting: bool = True  # the tree is as the user left it, so it is the incumbent
    shelf: Shelved | None = None

    # Research, by index in the grid.
    covered: frozenset[int] = frozenset()
    missed: tuple[int, ...] = ()  # once for each try that gave no metric

    def goal_met(self, contract: Contract, out_of_budget: bool) -> bool:
        """Whether the measurements allow `done`. The gate must pass as well."""
        if contract.target:
            return self.best is not None and self.best.reached
        if contract.sweep:
            return len(self.covered) == grid_size(contract)
        return self.gained and (
            out_of_budget or (contract.mode == "optimize" and self.failures >= LADDER)
        )

    def dead_end(self, contract: Contract) -> Ending | None:
        """The ending, if more turns cannot help."""
        last = f"The last: {self.attempts[-1].summary}." if self.attempts else ""
        if contract.mode == "optimize":
            if self.failures < LADDER:
                return None
            reason = f"{LADDER} attempts in a row failed, through {PIVOTS} pivots"
            return Ending(Outcome.STALLED, reason, f"{self.gap(contract)} {_HINT}")
        if self.failures >= FRUITLESS_EXPERIMENTS:
            return Ending(
                Outcome.STALLED,
                f"{self.failures} experiments in a row gave nothing new",
                f"{last} {_HINT}",
            )
        if (
            contract.sweep
            and self.next_point(contract) is None
            and not self.goal_met(contract, False)
        ):
            return Ending(Outcome.STALLED, "the grid is used up", f"{self.gap(contract)} {_HINT}")
        return None

    def gap(self, contract: Contract) -> str:
        """What the measurements lack, as a sentence."""
        if contract.target and self.best and self.best.metric is not None:
            return f"The metric, {show(self.best.metric, self.best.unit)}, is not proved to reach {contract.target}."
        if left := grid_size(contract) - len(self.covered):
            return f"No metric yet for {count(left, 'point')} of {grid_size(contract):,}."
        return "No gain was kept." if contract.mode == "optimize" else "No experiment was measured."

    def outcome(self, contract: Contract) -> str:
        """What the measurements showed, as a clause."""
        if not (best := self.best) or best.metric is None:
            return "nothing was measured"
        value = show(best.metric, best.unit)
        if best.reached:
            return f"the metric is {value}, which reaches the target of {contract.target}"
        if contract.mode == "optimize" and self.start is not None:
            return f"the metric went from {show(self.start, best.unit)} to {value}"
        return (
            "every point of the grid was measured"
            if contract.sweep
            else "the experiments were measured"
        )

    def evidence(self, contract: Contract) -> tuple[Check, ...]:
        """The measurements, for a judge."""
        tried = "\n".join(f"turn {each.turn}: {each.summary}" for each in self.attempts)
        command = contract.measure or contract.measure_time or ""
        return (
            (Check("measure", "pass", self.outcome(contract), command, output=tried),)
            if self.best
            else ()
        )

    @property
    def stance(self) -> Literal["explore", "refine", "pivot"]:
        pivots, since = divmod(self.failures, PIVOT_AFTER)
        return "refine" if since >= REFINE_AFTER else "pivot" if pivots and not since else "explore"

    @property
    def wants_fresh_context(self) -> bool:
        return self.stance == "pivot"

    @property
    def needs_repair(self) -> bool:
        """The number of a wrong program is no bar: any candidate that passes the whole gate replaces it."""
        return self.refused or not self.passed

    def has_scored(self, call: int) -> bool:
        return any(attempt.call == call for attempt in self.attempts)

    def next_point(self, contract: Contract) -> int | None:
        waiting = (index for index in range(grid_size(contract)) if index not in self.covered)
        return next(
            (index for index in waiting if self.missed.count(index) < TRIES_PER_POINT), None
        )

    def restarted(self) -> "MeasureState":
        """After the user has answered a dead end."""
        return replace(self, failures=0, missed=())

    def apply(self, event: Event, contract: Contract) -> "MeasureState":
        match event:
            case Measured():
                return self._after_measuring(event)
            case Scored() if contract.mode == "research":
                return self._after_experiment(event, contract)
            case Scored():
                return self._after_attempt(event)
        return self._follow_tree(event) if contract.mode == "optimize" else self

    def _after_measuring(self, event: Measured) -> "MeasureState":
        written = sorted({*self.byproducts, *event.byproducts})
        return replace(
            self,
            measured=event if event.call else self.measured,
            gauge=self.gauge or event.gauge,
            scripts=self.scripts if event.call else event.scripts,
            steady=self.steady and is_steady(event.samples) and is_steady(event.baseline_samples),
            byproducts=frozenset(written[:REMEMBERED_BYPRODUCTS]),
        )

    def _after_attempt(self, event: Scored) -> "MeasureState":
        if event.action == "baseline":
            start = event.metric if event.baseline is None else event.baseline
            return replace(
                self,
                best=event,
                start=start,
                gained=event.gain,
                incumbent=event.tree,
                rest=event.disk,
            )
        lab = replace(self._remembering(event), shelf=None)
        if event.action == "keep":
            lab = replace(
                lab, incumbent=event.tree, rest=event.disk, passed=True, refused=False, failures=0
            )
            # A repair may have cost the earlier gains, so it is measured anew against the user's tree.
            return replace(lab, best=event if event.gain else None, gained=event.gain)
        lab = replace(lab, failures=self.failures + event.counts)
        if event.counts and lab.failures % PIVOT_AFTER == 0:
            return replace(
                lab, lessons=(*self.lessons, *lab.attempts[-PIVOT_AFTER:])[-REMEMBERED_LESSONS:]
            )
        return lab

    def _after_experiment(self, event: Scored, contract: Contract) -> "MeasureState":
        start = event.metric if self.start is None else self.start
        if event.action == "baseline":
            return replace(self, start=start)
        lab = replace(
            self._remembering(event), start=start, failures=self.failures + 1 if event.counts else 0
        )
        if event.metric is None:
            return lab if event.index is None else replace(lab, missed=(*self.missed, event.index))
        covered = self.covered if event.index is None else self.covered | {event.index}
        best = event if _outranks(event, self.best, contract) else self.best
        return replace(lab, covered=covered, best=best, gained=True)

    def _remembering(self, event: Scored) -> "MeasureState":
        earlier = (
            replace(attempt, output="") for attempt in self.attempts[1 - REMEMBERED_ATTEMPTS :]
        )
        return replace(self, measured=None, attempts=(*earlier, event))

    def _follow_tree(self, event: Event) -> "MeasureState":
        match event:
            case on.Ended():
                return replace(self, adopting=True)
            case on.TurnStarted() | on.Reviewed():
                return replace(self, adopting=False)
            case on.Opened():
                return replace(self, base=event.trees.baseline)
            case on.RolledBack(trees=trees):
                return replace(
                    self._adopt(trees.work, trees.disk),
                    base=trees.baseline,
                    adopting=True,
                    shelf=None,
                )
            case on.Pulled(trees) if trees.baseline != self.base:
                return replace(
                    self._adopt(trees.work, trees.disk), base=trees.baseline, adopting=True
                )
            case on.TreesMoved(trees) if (
                trees.baseline != self.base
            ):  # the user's edits, with no gate to follow
                lab = self._adopt(trees.work, trees.disk)
                return replace(lab, base=trees.baseline, passed=self.passed, refused=self.refused)
            case on.Gated(report) if self.adopting or report.work == self.incumbent:
                lab = self._adopt(report.work, report.tree)
                return replace(
                    lab, base=lab.base or report.work, passed=lab.passed or report.checks_pass
                )
            case on.TreesMoved(trees) if trees.work == self.incumbent:
                return replace(self, rest=trees.settled)
            case on.Judged(final=True, verdict=verdict) if verdict:
                return replace(self, refused=not verdict.done)
            case Shelved():
                return replace(self, shelf=event, adopting=False)
        return self

    def _adopt(self, work: str, disk: str) -> "MeasureState":
        if work == self.incumbent:
            return replace(self, rest=disk)
        return replace(
            self, incumbent=work, rest=disk, best=None, passed=False, refused=False, gained=False
        )


def _outranks(new: Scored, best: Scored | None, contract: Contract) -> bool:
    """An experiment that passed its checks comes before one that did not; with no direction, the later one does."""

    def rank(each: Scored) -> tuple[bool, bool, float]:
        sign = {"higher": 1, "lower": -1, None: 0}[contract.direction]
        return each.checks == "pass", each.reached, sign * (each.metric or 0)

    return (
        best is None
        or rank(new) > rank(best)
        or (not contract.direction and rank(new) == rank(best))
    )
