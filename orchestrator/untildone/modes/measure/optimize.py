"""The effects of optimize: measure each turn's work, then keep it or revert it."""

from collections.abc import Mapping

from msgspec.structs import replace

from untildone.contract.quantity import show
from untildone.core.events import Gated, Notice
from untildone.core.gate_report import PROOF, Check, Finding
from untildone.core.phrases import count, gate_summary
from untildone.core.policies.measure.events import Measured, Scored
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.policies.measure.sampling import Rule
from untildone.core.replies import Verdict
from untildone.core.state import State
from untildone.gate.run import run_gate
from untildone.modes import exports
from untildone.modes.measure import incumbent
from untildone.modes.measure.base import (
    Measuring,
    restore_measuring_files,
    score_of,
    tampered,
    tampering,
)
from untildone.modes.measure.compare import measure_candidate, measure_start
from untildone.modes.measure.doubts import Candidate
from untildone.modes.measure.sampler import MEASURE
from untildone.modes.mode import ModeContext
from untildone.system.secrets import redact
from untildone.system.text import clip, one_line

_OUTPUT_CHARACTERS = 6000


class Optimize(Measuring):
    """Compares each candidate with the incumbent, the best tree so far."""

    default_goal = "improve the metric without changing what the code does"

    def template(self, state: State) -> str:
        return "optimize.md.j2"

    def variables(self, state: State) -> Mapping[str, object]:
        so_far = measurements_of(state)
        return {
            **super().variables(state),
            "stance": so_far.stance,
            "failures_in_a_row": so_far.failures,
            "lessons": so_far.lessons,
            "needs_repair": so_far.best is not None and so_far.needs_repair,
        }

    def review(self, session: ModeContext) -> None:
        so_far = measurements_of(session.state)
        if so_far.adopting:
            if so_far.best is None and session.state.budget.calls:
                restore_measuring_files(session)  # a rollback may have brought back a rejected turn
            self._measure_new_incumbent(session)
        self._unshelve(session)
        self._decide(session)
        self._decide_held(session)
        self._measure_new_incumbent(session)

    def _unshelve(self, session: ModeContext) -> None:
        """Bring back the candidate that the last ending left undecided, if it still applies."""
        so_far = measurements_of(session.state)
        if so_far.shelf is None or session.state.trees.work != so_far.incumbent:
            return
        if not incumbent.unshelve(session, so_far.shelf):
            reason = (
                "the run stopped before it was decided, "
                "and the user has since changed the same files"
            )
            score = score_of(session.state, "revert")
            self._log(session, replace(score, reason=reason, counts=False))

    def _decide_held(self, session: ModeContext) -> None:
        """Bring back a doubted candidate, once the user has approved it or a judge can rule."""
        held = measurements_of(session.state).held
        if held is None or not _can_be_settled(session.state, held.finding):
            return
        if incumbent.unshelve(session, held.candidate):
            self._decide(session)
        if measurements_of(session.state).held == held:
            reason = "its gain was in doubt, and the same files have since changed"
            score = replace(score_of(session.state, "revert"), turn=held.turn, counts=False)
            self._log(session, replace(score, reason=reason, settles=held.finding.key))

    def conclude(self, session: ModeContext) -> None:
        if not measurements_of(session.state).adopting:
            incumbent.shelve(session)
        super().conclude(session)
        self._write_lessons(session)

    def _measure_new_incumbent(self, session: ModeContext) -> None:
        if measurements_of(session.state).best is None:
            self._log(session, _start(session))

    def _decide(self, session: ModeContext) -> None:
        """Keep or revert the last turn's work."""
        work = incumbent.candidate(session)
        state = session.state
        so_far, turn, gate = measurements_of(state), state.last_turn, state.progress.gate
        if work == so_far.incumbent:
            if turn and turn.counts and not so_far.has_scored(turn.call):
                score = score_of(state, "unchanged")
                self._log(session, replace(score, reason="the turn changed nothing"))
            return
        if not _revert_was_cut_short(state, work):
            score = self._score_candidate(session)
            if so_far.held and so_far.shelf and _can_be_settled(state, so_far.held.finding):
                score = replace(score, settles=so_far.held.finding.key)
            self._log(session, score)
            if score.action == "keep":
                return
        incumbent.revert(session, also=tampered(session, so_far.rest))
        if measurements_of(session.state).lessons is not so_far.lessons:
            self._write_lessons(session)
        if gate and not gate.passes_up_to_judge(has_judge=False):
            # Otherwise the last report would blame the incumbent.
            session.record(Gated(run_gate(session.context())))

    def _score_candidate(self, session: ModeContext) -> Scored:
        """Score the candidate, cheapest test first: measuring files, gate, measure, judge."""
        gate, so_far = session.state.progress.gate, measurements_of(session.state)
        assert gate
        if paths := tampered(session, so_far.rest):
            return replace(score_of(session.state, "revert"), reason=tampering(paths))
        if not gate.passes_up_to_judge(has_judge=False):
            outputs = (check.output for check in gate.checks if check.status != "pass")
            output = clip(next(filter(None, outputs), ""), _OUTPUT_CHARACTERS)
            rejected = score_of(session.state, "revert")
            return replace(rejected, reason=gate_summary(gate), output=output)
        candidate = Candidate(session)
        if candidate.key in session.state.steering.denied:
            return replace(score_of(session.state, "revert"), reason="the user denied this change")
        measured = measure_candidate(session)
        if paths := tampered(session, so_far.rest):
            return replace(score_of(session.state, "revert"), reason=tampering(paths))
        score = score_of(session.state, "keep", measured)
        rejected = replace(score, action="revert", gain=False, reached=False)
        if measured.error:
            return rejected
        if not (measured.better or so_far.needs_repair):
            return replace(rejected, reason=_why_no_gain(session.state, score))
        reason = _evidence(measured) if measured.better else "it passes where the last did not"
        score = replace(score, reason=reason)
        doubt = candidate.doubt(score) if measured.better else None
        if doubt and doubt.key in session.state.steering.approved:
            score = replace(score, reason=f"{reason}; approved by the user: {doubt.message}")
            doubt = None
        if doubt and not session.state.settings.has_judge:
            return replace(rejected, reason=doubt.message, doubt=doubt)
        verdict = _verdict_on(session, score, doubt)
        if verdict and not verdict.done:
            refusal = one_line(verdict.reason or "it gave no reason", 600)
            ruling = verdict.ruling(PROOF)
            is_doubted = doubt is not None and not (ruling and ruling.passed)
            left = replace(doubt, weight="refused") if doubt and is_doubted else None
            return replace(rejected, reason=f"the judge refused: {refusal}", doubt=left)
        if doubt:
            return replace(score, reason=f"{reason}; accepted by the judge: {doubt.message}")
        return score

    def _write_lessons(self, session: ModeContext) -> None:
        if lessons := measurements_of(session.state).lessons:
            text = redact(session.templates.render("partials/lessons.md.j2", lessons=lessons))
            with exports.reporting_failures(session, "lessons.md"):
                exports.in_users_tree(session).write("lessons.md", text.encode())


def _start(session: ModeContext) -> Scored:
    """Measure the incumbent, warn of what weakens the comparison, and return its score."""
    measured = measure_start(session)
    score = score_of(session.state, "baseline", measured)
    if session.state.contract.samples == 1:
        text = "with --samples 1 nothing is tested: one lucky sample can pass for a gain"
        session.record(Notice(text, "warning"))
    if measurements_of(session.state).needs_repair:
        text = (
            "the checks fail before any change, "
            "so the first attempt that passes them is kept, whatever it measures"
        )
        session.record(Notice(text, "warning"))
    return score


def _revert_was_cut_short(state: State, work: str) -> bool:
    """Whether this very work has been scored as a revert, and a crash left it on disk."""
    attempts, turn = measurements_of(state).attempts, state.last_turn
    if not (attempts and turn):
        return False
    last = attempts[-1]
    if measurements_of(state).shelf:  # it has been brought back since
        return False
    return last.action == "revert" and last.call == turn.call and last.tree == work


def _can_be_settled(state: State, doubt: Finding) -> bool:
    has_a_new_judge = doubt.weight == "judgeable" and state.settings.has_judge
    return has_a_new_judge or doubt.key in state.steering.approved


def _verdict_on(session: ModeContext, score: Scored, doubt: Finding | None) -> Verdict | None:
    """Return the judge's verdict on a gain, or None if it need not be asked."""
    state = session.state
    contract, gate = state.contract, state.progress.gate
    needs_verdict = contract.prose or measurements_of(state).refused or doubt
    if not (gate and state.settings.has_judge and needs_verdict):
        return None
    measure = Check(MEASURE, "pass", score.detail)
    goal = session.templates.render("optimize_step.md.j2", goal=contract.goal)
    findings = (doubt,) if doubt else ()
    return session.ask_judge(goal, contract.prose, (*gate.checks, measure), findings=findings)


def _evidence(measured: Measured) -> str:
    pairs = count(len(measured.baseline_samples), "pair")
    return f"{pairs} of samples" + ("" if measured.p is None else f", p = {measured.p:.2g}")


def _why_no_gain(state: State, score: Scored) -> str:
    assert score.metric is not None and score.baseline is not None
    rule, so_far = Rule.of(state.contract, score.unit), measurements_of(state)
    best = so_far.best.metric if so_far.best else None
    if so_far.steady and best is not None and score.metric == score.baseline != best:
        return (
            f"no better, but the incumbent used to measure {show(best, so_far.unit)}: "
            "does the measure build what it runs?"
        )
    if rule.gain(score.metric, score.baseline) <= 0:
        return "no better"
    if not rule.is_worth_it(score.metric, score.baseline):
        return f"the gain is under the least worth keeping, {state.contract.min_effect}"
    pairs = count(len(score.samples), "pair")
    return f"the gain cannot be told from noise in {pairs} of samples (p = {score.p:.2g})"
