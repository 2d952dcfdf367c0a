"""The policy of optimize: keep the best tree so far (the incumbent), and try to beat it."""

from typing import ClassVar

from msgspec.structs import replace

from untildone.contract.model import Contract
from untildone.contract.quantity import show
from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.gate_report import Finding
from untildone.core.parts.batches import Closed
from untildone.core.policies.measure.events import Scored, Shelved
from untildone.core.policies.measure.policy import MeasurePolicy, dead_end
from untildone.core.policies.measure.state import PIVOT_AFTER, Held, MeasureState
from untildone.core.policy import Stop
from untildone.core.state import State

PIVOTS = 2
MOST_FAILURES = PIVOT_AFTER * (PIVOTS + 1)
REMEMBERED_LESSONS = 30


class OptimizePolicy(MeasurePolicy, frozen=True):
    """Ends at the target, or when the attempts have kept failing through every pivot."""

    nothing_gained: ClassVar[str] = "No gain was kept."

    def measurements_after(self, event: Event, contract: Contract) -> MeasureState:
        if isinstance(event, Scored):
            return _after_score(self.measurements, event)
        return _after_tree_change(self.measurements, event)

    def closed_by(self, event: Event) -> Closed | None:
        if not (isinstance(event, Scored) and event.action == "keep"):
            return None
        title = "Make the checks pass"
        if event.gain and event.metric is not None:
            title = f"Improve the metric to {show(event.metric, event.unit)}"
        return Closed(event.hypothesis or title, f"measured {event.detail}")

    def search_is_over(self, state: State) -> bool:
        return self.measurements.failures >= MOST_FAILURES or super().search_is_over(state)

    def stop(self, state: State) -> Stop | None:
        held = self.measurements.held
        if held and held.finding.weight == "judgeable":  # there was no judge to ask
            need = (
                f"The change is set aside, and `untildone diff {held.turn}` shows it. "
                "If you approve, it is measured again and kept. If you deny, the search goes on."
            )
            return Stop("blocked", held.finding.message, need)
        if self.measurements.failures < MOST_FAILURES:
            return None
        reason = f"{MOST_FAILURES} attempts in a row failed, through {PIVOTS} pivots"
        return dead_end(reason, self.what_is_missing(state.contract))

    def findings(self) -> tuple[Finding, ...]:
        held = self.measurements.held
        return (held.finding,) if held else ()

    def wants_fresh_context(self) -> bool:
        return self.measurements.stance == "pivot"

    def result_without_target(self, contract: Contract, best: str, unit: str) -> str:
        start = self.measurements.start
        if start is None:
            return super().result_without_target(contract, best, unit)
        return f"the metric went from {show(start, unit)} to {best}"


def _after_score(old: MeasureState, event: Scored) -> MeasureState:
    if event.action == "baseline":
        start = event.metric if event.baseline is None else event.baseline
        return replace(
            old, best=event, start=start, gained=event.gain, incumbent=event.tree, rest=event.disk
        )
    new = replace(old.with_attempt(event), shelf=None)
    if old.held and old.held.finding.key == event.settles:
        new = replace(new, held=None)
    if event.action == "keep":
        return replace(
            new,
            incumbent=event.tree,
            rest=event.disk,
            passed=True,
            refused=False,
            held=None,
            failures=0,
            best=event if event.gain else None,  # a repair is measured again against the baseline
            gained=event.gain,
        )
    if event.doubt:
        new = replace(new, held=Held(Shelved(old.incumbent, event.tree), event.doubt, event.turn))
    new = replace(new, failures=old.failures + event.counts)
    if event.counts and new.failures % PIVOT_AFTER == 0:
        lessons = (*old.lessons, *new.attempts[-PIVOT_AFTER:])
        return replace(new, lessons=lessons[-REMEMBERED_LESSONS:])
    return new


def _after_tree_change(old: MeasureState, event: Event) -> MeasureState:
    """Track which tree is the incumbent. A tree that the user has changed becomes it."""
    match event:
        case on.Ended():
            return replace(old, adopting=True)
        case on.TurnStarted() | on.Reviewed():
            return replace(old, adopting=False)
        case on.Opened():
            return replace(old, base=event.trees.baseline)
        case on.RolledBack(trees=trees):
            new = _adopt(old, trees.work, trees.disk)
            return replace(new, base=trees.baseline, adopting=True, shelf=None)
        case on.Pulled(trees) if trees.baseline != old.base:
            return replace(_adopt(old, trees.work, trees.disk), base=trees.baseline, adopting=True)
        case on.TreesMoved(trees) if trees.baseline != old.base:  # no gate follows these edits
            new = _adopt(old, trees.work, trees.disk)
            return replace(new, base=trees.baseline, passed=old.passed, refused=old.refused)
        case on.Gated(report) if old.adopting or report.work == old.incumbent:
            new = _adopt(old, report.work, report.tree)
            passed = new.passed or report.checks_pass
            return replace(new, base=new.base or report.work, passed=passed)
        case on.TreesMoved(trees) if trees.work == old.incumbent:
            return replace(old, rest=trees.settled)
        case on.Judged(final=True, verdict=verdict) if verdict:
            return replace(old, refused=not verdict.done)
        case Shelved():
            return replace(old, shelf=event, adopting=False)
        case on.Answered(approved=False) if old.held and old.held.finding.key in event.subjects:
            return replace(old, held=None)
    return old


def _adopt(old: MeasureState, work: str, disk: str) -> MeasureState:
    """Make `work` the incumbent. If it is a new one, it has yet to be gated and measured."""
    if work == old.incumbent:
        return replace(old, rest=disk)
    return replace(
        old, incumbent=work, rest=disk, best=None, passed=False, refused=False, gained=False
    )
