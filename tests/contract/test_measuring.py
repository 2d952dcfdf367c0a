import pytest

from tests.support.measuring import optimize, research
from untildone.contract.load import load
from untildone.errors import Invalid

GOOD = {"mode": "optimize", "measure": "true", "direction": "lower"}
RESEARCH = {"mode": "research", "measure": "true"}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"mode": "optimize", "direction": "lower"}, "nothing to measure"),
        ({"mode": "optimize", "measure": "true"}, "--direction"),
        ({**RESEARCH, "target": "1"}, "--direction"),
        ({"measure": "true"}, "--mode optimize"),
        ({"verify": "true", "target": "1"}, "--target has no effect"),
        ({**GOOD, "measure_time": "true"}, "Keep one"),
        ({**GOOD, "metric": "a", "metric_path": "b"}, "Keep one"),
        ({**GOOD, "target": "fast"}, "--target: 'fast' is not a number"),
        ({**GOOD, "target": "nan"}, "not a finite"),
        ({**GOOD, "min_effect": "-2%"}, "negative"),
        ({**GOOD, "min_effect": "1,5"}, "ambiguous"),
        ({**GOOD, "metric_regex": "(a"}, "not a regular expression"),
        ({**GOOD, "metric_regex": "(a)(b)"}, "2 groups"),
        ({**GOOD, "metric_path": "a[*]"}, "cannot read"),
        ({**GOOD, "sweep": "A=1"}, "--mode research"),
        ({**RESEARCH, "min_effect": "1"}, "keeps everything"),
        ({**RESEARCH, "sweep": [f"K{key}=0,1" for key in range(200)]}, "the most is 1,000"),
        ({**RESEARCH, "sweep": "PATH=a,b"}, "environment variable PATH"),
        ({**RESEARCH, "sweep": "A=1,1"}, "repeats"),
    ],
)
def test_keys_that_do_not_fit_are_refused(tmp_path, options, said):
    with pytest.raises(Invalid, match=said):
        load(tmp_path, None, options)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (optimize("touch ran", measure="echo 3 of 4"), "ambiguous"),
        (optimize("touch ran", measure="echo 3; echo it broke; exit 9"), "exit 9. Its output ends `3 it broke`."),
        (optimize("touch ran", "--verify-timeout", "1s", measure="sleep 999"), "timed out"),
        (optimize("touch ran", "--target", "5MB", measure="echo 3ms"), "--target does not fit the metric"),
        (research("touch ran", "--sweep", "A=1", measure="sh missing.sh"), "missing.sh"),
        (research("touch ran", "--race", "2", measure="echo 1"), "nothing to race for"),
    ],
)
def test_a_measure_that_cannot_work_is_refused_before_a_turn(repo, arguments, said):
    ran = repo.run(*arguments)
    assert (ran.ending, repo.has("ran"), repo.folders()) == ((2, "invalid", 0), False, [])
    assert said in ran.json["reason"]
