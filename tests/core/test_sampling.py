"""`pytest -s tests/core/test_sampling.py -k simulation` prints the figures in docs/modes.md."""

import itertools
import math
import random

import pytest

from untildone.core.policies.measure.sampling import Rule, compare, is_steady, reach, survey
from untildone.core.policies.measure.significance import upper_tail

TRIALS = 5000


def noisy_machine(dice, kind):
    """The factor on each sample: 5% noise, on a level that slides by up to 0.5% a sample and also wanders."""
    level, slope = 1.0, dice.uniform(-0.005, 0.005)
    while True:
        level *= math.exp(slope + dice.gauss(0, 0.003))
        spike = 1.5 if kind == "spikes" and dice.random() < 0.03 else 1
        yield level * spike * (1 + dice.gauss(0, 0.05))


def trial(dice, gain, rule, kind):
    """One run's first candidate, as the optimize loop samples it."""
    machine = noisy_machine(dice, kind)
    true = {"incumbent": 10.0, "candidate": 10 * (1 - gain if rule.lower_is_better else 1 + gain)}

    def sample(side):
        value = true[side] * next(machine)
        return round(value) if kind == "rounded" else value

    first = survey(lambda: sample("incumbent"), 3)
    return compare(sample, rule, first[0] if is_steady(first) else None)


def share_kept(gain, rule, kind="plain"):
    dice = random.Random(6)
    found = [trial(dice, gain, rule, kind) for _ in range(TRIALS)]
    kept, pairs = sum(each.better for each in found) / TRIALS, sum(len(each.candidate) for each in found) / TRIALS
    way = "lower" if rule.lower_is_better else "higher"
    print(f"\n{kind} noise, {way}, at most {rule.most} pairs, gain {gain:.0%}: {kept:.1%} kept, {pairs:.1f} pairs")
    return kept


@pytest.mark.parametrize("lower", [True, False])
def test_simulation_noise_is_not_kept_and_real_gains_are(lower):
    assert share_kept(0, Rule(lower)) <= 0.02
    assert share_kept(0.15, Rule(lower)) >= 0.95


@pytest.mark.parametrize("kind", ["spikes", "rounded"])
def test_simulation_noise_that_is_not_normal_is_not_kept_either(kind):
    assert share_kept(0, Rule(), kind) <= 0.02
    assert share_kept(0.15, Rule(), kind) >= 0.75


def test_simulation_a_small_gain_needs_more_samples():
    assert share_kept(0.05, Rule()) < 0.5 < 0.75 < share_kept(0.05, Rule(most=64))


def test_simulation_few_samples_miss_gains_but_keep_no_noise():
    assert share_kept(0, Rule(most=5)) <= 0.02
    assert share_kept(0.15, Rule(most=5)) >= 0.4


def test_simulation_a_target_just_out_of_reach_is_not_reached_by_luck():
    dice, rule = random.Random(6), Rule(target=99)

    def sample():
        return dice.gauss(100, 5)

    assert sum(reach(sample, rule, survey(sample, 3), exact=True)[1] for _ in range(TRIALS)) <= 0.01 * TRIALS


@pytest.mark.parametrize(("new", "better", "pairs"), [(9.999, True, 2), (10, False, 1), (11, False, 1)])
def test_a_deterministic_measure_takes_few_samples(new, better, pairs):
    found = compare({"candidate": new, "incumbent": 10}.get, Rule(), exact=10)
    assert (found.better, len(found.candidate), len(found.incumbent)) == (better, pairs, pairs)


@pytest.mark.parametrize("most", [1, 2, 3, 5, 7, 40])
def test_the_samples_of_each_side_are_bounded(most):
    dice = random.Random(most)
    for _ in range(100):
        found = compare(lambda side: dice.gauss(100 - (side == "candidate"), 5), Rule(most=most, target=100))
        samples, _ = reach(lambda: dice.gauss(99, 5), Rule(most=most, target=100), found.candidate, exact=False)
        assert len(found.incumbent) == len(found.candidate) <= len(samples) <= most


@pytest.mark.parametrize(("old", "new"), [(1, 0), (0, -5), (-5, -9), (1e308, -1e308), (2e-300, 1e-300)])
def test_any_finite_values_can_be_compared(old, new):
    wobble = itertools.cycle([1, 1.01, 0.99])
    assert compare(lambda side: {"candidate": new, "incumbent": old}[side] * next(wobble), Rule()).better


@pytest.mark.parametrize(
    ("t", "freedom", "tail"),
    [(1, 1, 0.25), (31.821, 1, 0.01), (6.965, 2, 0.01), (3.182, 3, 0.025), (3.169, 10, 0.005), (-1.753, 15, 0.95)],
)
def test_the_t_distribution_matches_its_printed_tables(t, freedom, tail):
    assert upper_tail(t, freedom) == pytest.approx(tail, rel=2e-3)
