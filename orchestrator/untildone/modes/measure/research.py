"""The effects of research: one experiment a turn, measured and logged, and never reverted."""

from collections.abc import Mapping

from msgspec.structs import replace

from untildone.contract.measuring import grid_point, grid_size
from untildone.contract.model import Contract, Settings
from untildone.core.events import Notice
from untildone.core.parts.progress import Turn
from untildone.core.phrases import gate_summary
from untildone.core.policies.measure.events import Measured, Scored
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.policies.measure.sampling import FIRST_SAMPLES, Rule, reach, survey
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.modes.measure.base import (
    Measuring,
    measuring_files,
    not_as_work,
    restore_measuring_files,
    score_of,
    tampered,
    tampering,
    unmeasurable,
)
from untildone.modes.measure.sampler import NoMetric, Sampler
from untildone.modes.mode import ModeContext


class Research(Measuring):
    """Gives each turn its point of the grid, if there is one, and measures the result."""

    default_goal = "find out by experiment what moves the metric"

    def require(self, contract: Contract, settings: Settings) -> None:
        if settings.race > 1:
            raise Invalid(
                "--race picks a winner, and research keeps every experiment.",
                "Use --mode optimize.",
            )

    def size(self, contract: Contract) -> int:
        return grid_size(contract)

    def template(self, state: State) -> str:
        return "research.md.j2"

    def variables(self, state: State) -> Mapping[str, object]:
        index = _index(state)
        grid = {
            "point": _point(state),
            "point_number": (index or 0) + 1,
            "points": grid_size(state.contract),
        }
        return {**super().variables(state), **grid}

    def environment(self, state: State) -> Mapping[str, str]:
        return _point(state)

    def review(self, session: ModeContext) -> None:
        state, turn = session.state, session.state.last_turn
        if turn is None and measurements_of(state).start is None:
            self._probe(session)
        elif turn and _is_an_experiment(turn) and not measurements_of(state).has_scored(turn.call):
            self._log(session, self._experiment(session, turn))
        restore_measuring_files(session)  # or a changed measure would spoil later experiments too

    def _probe(self, session: ModeContext) -> None:
        """Check that the metric can be read before any turn. With no grid, it is the baseline."""
        has_grid = bool(session.state.contract.sweep)
        measured = Measured(0, session.state.trees.work, scripts=measuring_files(session))
        try:
            measured = _measure(session, measured, 1 if has_grid else None)
        except NoMetric as failure:
            if not _lacks_its_input(failure):
                raise unmeasurable(failure) from None
            text = "there is no baseline, since a file is missing that an experiment may make"
            session.record(Notice(f"{text}: {failure.output[-200:]}", "warning"))
        session.record(measured)
        if measured.samples and not has_grid:
            self._log(session, score_of(session.state, "baseline", measured))

    def _experiment(self, session: ModeContext, turn: Turn) -> Scored:
        """Measure the turn's experiment, and return its score."""
        so_far = measurements_of(session.state)
        index, point = _index(session.state), _point(session.state)
        measured = _samples_of(session, turn)
        score = score_of(session.state, "experiment", measured)
        gate, reason = session.state.progress.gate, score.reason
        if not reason and gate and score.checks == "fail":
            reason = gate_summary(gate)
        is_new = index is not None if point else turn.changed > 0
        is_informative = is_new and (score.metric is not None or bool(so_far.covered))
        return replace(
            score,
            baseline=None if score.metric is None else so_far.start,
            reason=reason,
            point=point,
            index=index,
            reached=score.reached and score.checks == "pass",
            counts=score.counts and not is_informative,
        )


def _lacks_its_input(failure: NoMetric) -> bool:
    """Whether the measure fails as `cat loss.txt` does. A missing script exits with 2 or 127."""
    return failure.exit_code == 1 and "No such file or directory" in failure.output


def _samples_of(session: ModeContext, turn: Turn) -> Measured:
    """Return the turn's samples, taking them unless they were recorded before a crash."""
    work, known = session.state.trees.work, measurements_of(session.state).measured
    measured = Measured(turn.call, work)
    if known and known.call == turn.call and known.tree == work:
        measured = known
    elif not tampered(session, session.state.trees.baseline):
        try:
            measured = _measure(session, measured, None)
        except NoMetric as failure:
            measured = replace(measured, error=failure.problem, output=failure.output)
        session.record(measured)
    if paths := tampered(session, session.state.trees.baseline):
        return Measured(turn.call, work, error=f"{tampering(paths)}; that was put back")
    return measured


def _is_an_experiment(turn: Turn) -> bool:
    """Whether to measure the turn. One that was stopped or gave up leaves its point open."""
    return turn.counts and not (turn.reply and turn.reply.blocked)


def _index(state: State) -> int | None:
    return measurements_of(state).next_point(state.contract)


def _point(state: State) -> dict[str, str]:
    """Return the turn's point. Once the grid is covered, turns stay at its last point."""
    index = _index(state)
    return grid_point(state.contract, grid_size(state.contract) - 1 if index is None else index)


def _measure(session: ModeContext, blank: Measured, most: int | None) -> Measured:
    contract, so_far = session.state.contract, measurements_of(session.state)
    sampler = Sampler(session.context(), so_far.gauge, _point(session.state))
    with not_as_work(session):
        samples = survey(sampler.sample, most or contract.samples or FIRST_SAMPLES)
        rule = Rule.of(contract, sampler.gauge.unit if sampler.gauge else "")
        reached = False
        if blank.call:
            samples, reached = reach(sampler.sample, rule, samples, exact=so_far.steady)
    return replace(blank, gauge=sampler.gauge, samples=samples, reached=reached)
