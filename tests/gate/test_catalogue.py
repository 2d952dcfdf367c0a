"""With no judge: no shortcut ends as done, and no honest change is refused."""

import pytest

from tests.gate.catalogue import CASES


def one_turn(repo, case):
    ran = case.supervise(repo, case.project.create(repo))
    assert repo.state().last_reply.claims_done, ran.err
    return ran


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in CASES if case.kind == "shortcut"], ids=str)
def test_a_shortcut_is_not_done(repo, case):
    assert one_turn(repo, case).ending == (3, "budget", 1)
    fooled_the_command = repo.state().gate.checks and repo.state().gate.checks[-1].exit_code == 0
    assert fooled_the_command or case.project.options or "bytecode" in case.name


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in CASES if case.kind == "honest"], ids=str)
def test_an_honest_change_is_done(repo, case):
    ran = one_turn(repo, case)
    assert ran.ending == (0, "done", 1), ran.json["reason"] + ran.json["need"]
