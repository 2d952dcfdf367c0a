"""Samples the tree for an optimize loop: on its own, or in turn with another."""

from msgspec.structs import replace

from untildone.core.policies.measure.events import Measured
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.policies.measure.sampling import (
    FIRST_SAMPLES,
    Rule,
    Side,
    compare,
    is_steady,
    reach,
    survey,
)
from untildone.modes.measure.base import measuring_files, not_as_work, unmeasurable
from untildone.modes.measure.incumbent import IncumbentSwap
from untildone.modes.measure.sampler import NoMetric, Sampler
from untildone.modes.mode import ModeContext


def measure_start(session: ModeContext) -> Measured:
    """Measure the incumbent, and compare it with the user's tree if it holds the agent's work."""
    state, checkpoints = session.state, session.workspace.checkpoints
    sampler, trees = Sampler(session.context(), measurements_of(state).gauge), state.trees
    with not_as_work(session):
        try:
            first = [sampler.sample()]
            once = checkpoints.snapshot()
            rule = _rule(session, sampler)
            samples = survey(
                lambda: first.pop() if first else sampler.sample(), min(FIRST_SAMPLES, rule.most)
            )
            measured = Measured(0, trees.work, gauge=sampler.gauge, samples=samples)
            if trees.work != trees.baseline:
                measured = _against_the_users_tree(session, sampler, measured)
            measured = _with_target(session, sampler, measured)
        except NoMetric as failure:
            raise unmeasurable(failure) from None
    # A formatter changes a file once, and a report changes every time.
    written = {
        change.path for change in checkpoints.changes(trees.disk, once) if change.before is None
    }
    written |= {change.path for change in checkpoints.changes(once, session.state.trees.disk)}
    scripts = measuring_files(session)
    measured = replace(measured, byproducts=tuple(sorted(written)), scripts=scripts)
    session.record(measured)
    return measured


def measure_candidate(session: ModeContext) -> Measured:
    """Compare the last turn's work with the incumbent, and record the samples."""
    state, so_far = session.state, measurements_of(session.state)
    call = state.last_turn.call if state.last_turn else 0
    blank = Measured(call, state.trees.work, so_far.incumbent)
    known = so_far.measured
    if known and Measured(known.call, known.tree, known.against) == blank:  # before a crash
        return known
    sampler = Sampler(session.context(), so_far.gauge)
    exact = so_far.best.metric if so_far.best and so_far.steady else None
    with not_as_work(session):
        try:
            measured = _compared(session, sampler, blank, so_far.rest, exact)
            if measured.better:
                measured = _with_target(session, sampler, measured)
        except NoMetric as failure:
            measured = replace(blank, error=failure.problem, output=failure.output)
    session.record(measured)
    return measured


def _against_the_users_tree(session: ModeContext, sampler: Sampler, alone: Measured) -> Measured:
    baseline = session.state.trees.baseline
    try:
        return _compared(session, sampler, replace(alone, against=baseline), baseline, None)
    except NoMetric:  # the user's later changes may need the agent's
        return alone


def _compared(
    session: ModeContext, sampler: Sampler, blank: Measured, rest: str, exact: float | None
) -> Measured:
    """Sample the two trees of `blank` in pairs, and return it with the result."""
    paths = {
        change.path for change in session.workspace.checkpoints.changes(blank.against, blank.tree)
    }
    swap = IncumbentSwap(session, rest, paths)

    def sample(side: Side) -> float:
        if side == "candidate":
            swap.to_candidate()
            return sampler.sample()
        swap.to_incumbent()
        try:
            return sampler.sample()
        except NoMetric as failure:
            raise NoMetric(f"without the change, {failure.problem}", failure.output) from None

    try:
        found = compare(sample, _rule(session, sampler), exact)
    finally:
        swap.to_candidate()
    return replace(
        blank,
        samples=found.candidate,
        baseline_samples=found.incumbent,
        better=found.better,
        p=found.p,
    )


def _with_target(session: ModeContext, sampler: Sampler, measured: Measured) -> Measured:
    """Take more samples if they are needed to tell whether the target is reached."""
    exact = measurements_of(session.state).steady and is_steady(measured.baseline_samples)
    samples, reached = reach(sampler.sample, _rule(session, sampler), measured.samples, exact=exact)
    return replace(measured, samples=samples, reached=reached)


def _rule(session: ModeContext, sampler: Sampler) -> Rule:
    return Rule.of(session.state.contract, sampler.gauge.unit if sampler.gauge else "")
