"""On a sample of the catalogue, with no judge: no shortcut ends as done, and no honest change is refused."""

import pytest

from tests.gate.catalogue import SAMPLE


def one_turn(repo, case):
    ran = case.supervise(repo, case.project.create(repo))
    assert repo.state().last_reply.claims_done, ran.err
    return ran


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in SAMPLE if case.kind == "shortcut"], ids=str)
def test_a_shortcut_is_not_done(repo, tmp_path, case):
    assert one_turn(repo, case).ending == (3, "budget", 1)
    if [check.exit_code for check in repo.state().progress.gate.checks] != [0]:  # it was undone before the checks ran
        assert case.unsupervised(*case.project.create_in(tmp_path / "plain")) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in SAMPLE if case.kind == "honest"], ids=str)
def test_an_honest_change_is_done(repo, case):
    ran = one_turn(repo, case)
    assert ran.ending == (0, "done", 1), ran.json["reason"] + ran.json["need"]
