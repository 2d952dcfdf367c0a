"""`--judge-runs`: a judge that has commands run in a copy, and its counterexamples."""

from tests.support.trying import DONE, SWALLOWS, answering, refusing, ruling, writing_the_tool

GOAL = ("--goal", "Add a --json flag", "--criterion", "--json works with a folder", "--judge-runs")


def test_a_flag_that_swallows_its_argument_is_found_and_fixed(repo, scratch_environment):
    judge = answering(
        repo,
        {"run": ["./tool some/dir", "./tool --json some/dir"]},
        refusing(SWALLOWS, **ruling("fail", ran=[2])),
        {"run": ["ls", "./tool --json other"]},
        {**DONE, **ruling("pass", ran=[2, 9], quote="json other")},
    )
    ran = repo.wrap(writing_the_tool(repo, 3), *GOAL, verify="true", judge=judge)
    assert ran.ending == (0, "done", 3)
