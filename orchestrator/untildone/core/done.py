"""The one rule that says "done", for a run and for `untildone check` alike.

`decide_gate` is the rule for one tree. `decide_run` adds what a run must also show: that the
mode's work is complete, and that the gate's report is of the tree as it is now. A mode can
withhold "done" through `Policy.is_complete`, and has no way to grant it.
"""

from untildone.core import endings, refutation
from untildone.core.events import Ending
from untildone.core.gate_report import GateReport
from untildone.core.outcome import Outcome
from untildone.core.phrases import count, gate_summary, green_start_proof
from untildone.core.replies import Verdict
from untildone.core.state import State
from untildone.core.steps import AskJudge, RunGate


def decide_gate(
    gate: GateReport,
    verdict: Verdict | None,
    *,
    has_judge: bool,
    needs_verdict: bool = True,
    proof: str = "",
) -> Ending | AskJudge | None:
    """Return "done" if the tree passes, `AskJudge` if only a verdict is missing, else None.

    `proof` replaces the usual account of what was proved.
    """
    if not gate.passes_up_to_judge(has_judge):
        return None
    if has_judge and (needs_verdict or gate.weighing("judgeable")):
        if verdict is None:
            return AskJudge()
        if not verdict.done:
            return None
    return endings.done(proof or _what_passed(gate, verdict) or "there are no checks to run")


def decide_run(state: State) -> Ending | AskJudge | RunGate | None:
    """Return "done" if the run's work is proved, the step that may prove it, or None."""
    gate = state.progress.gate
    gave_up = state.progress.gave_up and not refutation.is_disputed(state)
    if gate is None or gave_up or not _work_is_complete(state):
        return None
    if gate.tree != state.trees.disk or (gate.deferred and not state.has_tasks_left):
        return RunGate()
    is_judged = state.settings.has_judge and (bool(state.contract.prose) or not _untouched(state))
    if not (gate.checks or is_judged or state.policy.has_own_evidence):
        return None  # a gate that checks nothing proves nothing
    return decide_gate(
        gate,
        state.progress.verdict,
        has_judge=state.settings.has_judge,
        needs_verdict=is_judged,
        proof=_what_was_proved(state, gate),
    )


def gap(state: State) -> str:
    """Return what stands between this run and "done", as a sentence."""
    gate, verdict = state.progress.gate, state.progress.verdict
    if verdict and not verdict.done:
        return f"The judge refused: {verdict.reason[:400].rstrip('.')}."
    if missing := state.policy.gap(state):
        return missing
    if gate and not gate.passes_up_to_judge(state.settings.has_judge):
        return f"Still red: {gate_summary(gate).rstrip('.')}."
    if not state.policy.is_complete(state):
        return "The mode's own work is not complete."
    return (
        "The checks were green from the start, "
        "and no turn has both changed the tree and ended cleanly."
    )


def _work_is_complete(state: State) -> bool:
    """Whether a passing gate would mean that the goal is met."""
    if not state.policy.is_complete(state):
        return False
    recheck = state.lifecycle.recheck
    if not _green_proves_little(state) or (recheck and recheck.outcome == Outcome.DONE):
        return True
    changed = state.trees.work != state.trees.baseline
    ended_cleanly = bool(state.last_reply and state.last_reply.is_clean)
    if state.settings.has_judge:
        return changed or ended_cleanly or state.settings.skip_if_green
    return changed and ended_cleanly


def _green_proves_little(state: State) -> bool:
    """Whether the checks passed before any work, although the goal asks for more than that."""
    contract = state.contract
    may_skip = state.settings.skip_if_green and not contract.prose
    return state.green_at_start and contract.goes_beyond_checks and not may_skip


def _untouched(state: State) -> bool:
    return state.budget.spend.turns == 0 and state.trees.work == state.trees.baseline


def _what_was_proved(state: State, gate: GateReport) -> str:
    verdict = state.progress.verdict
    if _green_proves_little(state) and not verdict:
        return green_start_proof(gate)
    parts = (state.policy.achievement(state), _what_passed(gate, verdict))
    proof = "; ".join(filter(None, parts))
    return f"{proof} with no turn needed" if _untouched(state) else proof


def _what_passed(gate: GateReport, verdict: Verdict | None) -> str:
    parts = ["the checks passed"] if gate.checks else []
    if excused := gate.known_failures:
        parts = [f"the checks passed (but for {count(len(excused), 'known failure')})"]
    if verdict:
        parts.append("the judge agreed")
    return " and ".join(parts)
