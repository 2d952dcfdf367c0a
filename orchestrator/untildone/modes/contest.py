"""Sampling the tree for an optimize loop: on its own, or in turn with another."""

from msgspec.structs import replace

from untildone.core.measurements import Measured
from untildone.core.sampling import FIRST_SAMPLES, Rule, Side, compare, is_steady, reach, survey
from untildone.modes.incumbent import Swap
from untildone.modes.instrument import Instrument, NoMetric
from untildone.modes.measuring import measuring_files, not_as_work, unmeasurable
from untildone.modes.mode import Host


def measure_start(host: Host) -> Measured:
    """Measure the incumbent. If it holds the agent's work, measure the user's tree too: is that work still a gain?"""
    state, checkpoints = host.state, host.workspace.checkpoints
    instrument, trees = Instrument(host.bench(), state.lab.gauge), state.trees
    with not_as_work(host):
        try:
            first = [instrument.sample()]
            once, rule = checkpoints.snapshot(), _rule(host, instrument)
            samples = survey(lambda: first.pop() if first else instrument.sample(), min(FIRST_SAMPLES, rule.most))
            measured = Measured(0, trees.work, gauge=instrument.gauge, samples=samples)
            if trees.work != trees.baseline:
                measured = _against_the_users_tree(host, instrument, measured)
            measured = _with_target(host, instrument, measured)
        except NoMetric as failure:
            raise unmeasurable(failure) from None
    # A formatter changes a file once, and a report changes every time.
    written = {change.path for change in checkpoints.changes(trees.disk, once) if change.before is None}
    written |= {change.path for change in checkpoints.changes(once, host.state.trees.disk)}
    host.record(measured := replace(measured, byproducts=tuple(sorted(written)), scripts=measuring_files(host)))
    return measured


def measure_candidate(host: Host) -> Measured:
    state, lab = host.state, host.state.lab
    blank = Measured(state.last_turn.call if state.last_turn else 0, state.trees.work, lab.incumbent)
    if (known := lab.measured) and (known.call, known.tree, known.against) == (blank.call, blank.tree, blank.against):
        return known
    instrument = Instrument(host.bench(), lab.gauge)
    exact = lab.best.metric if lab.best and lab.steady else None
    with not_as_work(host):
        try:
            measured = _compared(host, instrument, blank, lab.rest, exact)
            if measured.better:
                measured = _with_target(host, instrument, measured)
        except NoMetric as failure:
            measured = replace(blank, error=failure.problem, output=failure.output)
    host.record(measured)
    return measured


def _against_the_users_tree(host: Host, instrument: Instrument, alone: Measured) -> Measured:
    baseline = host.state.trees.baseline
    try:
        return _compared(host, instrument, replace(alone, against=baseline), baseline, None)
    except NoMetric:  # the user's later changes may need the agent's
        return alone


def _compared(host: Host, instrument: Instrument, blank: Measured, rest: str, exact: float | None) -> Measured:
    paths = {change.path for change in host.workspace.checkpoints.changes(blank.against, blank.tree)}
    swap = Swap(host, rest, paths)

    def sample(side: Side) -> float:
        if side == "candidate":
            swap.to_candidate()
            return instrument.sample()
        swap.to_incumbent()
        try:
            return instrument.sample()
        except NoMetric as failure:
            raise NoMetric(f"without the change, {failure.problem}", failure.output) from None

    try:
        found = compare(sample, _rule(host, instrument), exact)
    finally:
        swap.to_candidate()
    return replace(blank, samples=found.candidate, baseline_samples=found.incumbent, better=found.better, p=found.p)


def _with_target(host: Host, instrument: Instrument, measured: Measured) -> Measured:
    exact = host.state.lab.steady and is_steady(measured.baseline_samples)
    samples, reached = reach(instrument.sample, _rule(host, instrument), measured.samples, exact=exact)
    return replace(measured, samples=samples, reached=reached)


def _rule(host: Host, instrument: Instrument) -> Rule:
    return Rule.of(host.state.contract, instrument.gauge.unit if instrument.gauge else "")
