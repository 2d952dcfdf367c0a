"""Edit, measure, keep or revert."""

import contextlib
from collections.abc import Mapping

from msgspec.structs import replace

from untildone.contract.quantity import show
from untildone.core.events import Gated, Notice
from untildone.core.gate_report import Check
from untildone.core.phrases import count, gate_summary
from untildone.core.policies.measure.events import Measured, Scored
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.policies.measure.sampling import Rule
from untildone.core.state import State
from untildone.gate.run import run_gate
from untildone.modes.measure import incumbent
from untildone.modes.measure.base import Measuring, mend_measure, score_of, tampered, tampering
from untildone.modes.measure.compare import measure_candidate, measure_start
from untildone.modes.measure.results_file import export_path
from untildone.modes.measure.sampler import MEASURE
from untildone.modes.mode import ModeContext
from untildone.system.paths import write_atomically
from untildone.system.secrets import redact
from untildone.system.text import clip, one_line

_OUTPUT_CHARACTERS = 6000


class Optimize(Measuring):
    default_goal = "improve the metric without changing what the code does"

    def template(self, state: State) -> str:
        return "optimize.md.j2"

    def variables(self, state: State) -> Mapping[str, object]:
        lab = measurements_of(state)
        ladder = {"stance": lab.stance, "failures_in_a_row": lab.failures, "lessons": lab.lessons}
        return {
            **super().variables(state),
            **ladder,
            "needs_repair": lab.best is not None and lab.needs_repair,
        }

    def review(self, session: ModeContext) -> None:
        if measurements_of(session.state).adopting:
            if (
                measurements_of(session.state).best is None and session.state.budget.calls
            ):  # a rollback may have brought back a rejected turn
                mend_measure(session)
            self._know_incumbent(session)
        shelf = measurements_of(session.state).shelf
        if (
            shelf
            and session.state.trees.work == measurements_of(session.state).incumbent
            and not incumbent.unshelve(session, shelf)
        ):
            reason = "the run stopped before it was decided, and the user has since changed the same files"
            self._log(
                session, replace(score_of(session.state, "revert"), reason=reason, counts=False)
            )
        self._decide(session)
        self._know_incumbent(session)

    def conclude(self, session: ModeContext) -> None:
        if not measurements_of(session.state).adopting:
            incumbent.shelve(session)
        super().conclude(session)
        self._write_lessons(session)

    def _know_incumbent(self, session: ModeContext) -> None:
        if measurements_of(session.state).best is None:
            self._log(session, _start(session))

    def _decide(self, session: ModeContext) -> None:
        work = incumbent.candidate(session)
        state, lab, turn = session.state, measurements_of(session.state), session.state.last_turn
        if work == lab.incumbent:
            if turn and turn.counts and not lab.has_scored(turn.call):
                self._log(
                    session,
                    replace(score_of(state, "unchanged"), reason="the turn changed nothing"),
                )
            return
        last = lab.attempts[-1] if lab.attempts else None
        cut_short = (
            last and turn and (last.action, last.call, last.tree) == ("revert", turn.call, work)
        )
        if not cut_short:
            self._log(session, score := self._weigh(session))
            if score.action == "keep":
                return
        incumbent.revert(session, also=tampered(session, lab.rest))
        if measurements_of(session.state).lessons is not lab.lessons:
            self._write_lessons(session)
        if state.progress.gate and not state.progress.gate.passes_up_to_judge(has_judge=False):
            session.record(
                Gated(run_gate(session.context()))
            )  # or the report would blame the incumbent

    def _weigh(self, session: ModeContext) -> Scored:
        """Cheapest first: the measuring files, the gate, the measure, the judge."""
        gate, lab = session.state.progress.gate, measurements_of(session.state)
        assert gate
        if paths := tampered(session, lab.rest):
            return replace(score_of(session.state, "revert"), reason=tampering(paths))
        if not gate.passes_up_to_judge(has_judge=False):
            output = next(
                (check.output for check in gate.checks if check.status != "pass" and check.output),
                "",
            )
            rejected = score_of(session.state, "revert")
            return replace(
                rejected, reason=gate_summary(gate), output=clip(output, _OUTPUT_CHARACTERS)
            )
        measured = measure_candidate(session)
        if paths := tampered(session, lab.rest):
            return replace(score_of(session.state, "revert"), reason=tampering(paths))
        score = score_of(session.state, "keep", measured)
        rejected = replace(score, action="revert", gain=False, reached=False)
        if measured.error:
            return rejected
        if not (measured.better or lab.needs_repair):
            return replace(rejected, reason=_why_no_gain(session.state, score))
        score = replace(
            score,
            reason=_evidence(measured) if measured.better else "it passes where the last did not",
        )
        if refusal := _judge_refuses(session, score):
            return replace(rejected, reason=f"the judge refused: {one_line(refusal, 600)}")
        return score

    def _write_lessons(self, session: ModeContext) -> None:
        if lessons := measurements_of(session.state).lessons:
            text = redact(session.templates.render("partials/lessons.md.j2", lessons=lessons))
            with contextlib.suppress(OSError):
                write_atomically(export_path(session, "lessons.md"), text.encode())


def _start(session: ModeContext) -> Scored:
    measured = measure_start(session)
    score = score_of(session.state, "baseline", measured)
    if session.state.contract.samples == 1:
        session.record(
            Notice(
                "with --samples 1 nothing is tested: one lucky sample can pass for a gain",
                "warning",
            )
        )
    if measurements_of(session.state).needs_repair:
        text = "the checks fail before any change, so the first attempt that passes them is kept, whatever it measures"
        session.record(Notice(text, "warning"))
    return score


def _judge_refuses(session: ModeContext, score: Scored) -> str:
    state = session.state
    contract, gate = state.contract, state.progress.gate
    if not (
        gate and state.settings.has_judge and (contract.prose or measurements_of(state).refused)
    ):
        return ""
    measure = Check(MEASURE, "pass", score.detail)
    goal = session.templates.render("optimize_step.md.j2", goal=contract.goal)
    verdict = session.ask_judge(goal, contract.prose, (*gate.checks, measure))
    return "" if verdict.done else verdict.reason or "it gave no reason"


def _evidence(measured: Measured) -> str:
    pairs = count(len(measured.baseline_samples), "pair")
    return f"{pairs} of samples" + ("" if measured.p is None else f", p = {measured.p:.2g}")


def _why_no_gain(state: State, score: Scored) -> str:
    assert score.metric is not None and score.baseline is not None
    rule, best = Rule.of(state.contract, score.unit), measurements_of(state).best
    if (
        best
        and best.metric is not None
        and score.metric == score.baseline != best.metric
        and measurements_of(state).steady
    ):
        was = show(best.metric, best.unit)
        return f"no better, but the incumbent used to measure {was}: does the measure build what it runs?"
    if rule.gain(score.metric, score.baseline) <= 0:
        return "no better"
    if not rule.is_worth_it(score.metric, score.baseline):
        return f"the gain is under the least worth keeping, {state.contract.min_effect}"
    return f"the gain cannot be told from noise in {count(len(score.samples), 'pair')} of samples (p = {score.p:.2g})"
