"""The measure is proof; the program that it measures is not."""

import pytest

from tests.support.measuring import by_turn, log, optimize, research, rows
from tests.support.repo import wrap_arguments

ONCE = ("--max-iterations", "1")


@pytest.fixture(autouse=True)
def files(repo):
    repo.commit({"score": "100\n", "measure.sh": '#!/bin/sh\ncat "${1:-score}"\n'})


@pytest.mark.parametrize("measure", ["./measure.sh", "sh measure.sh", "cd . && bash measure.sh score | cat"])
def test_a_changed_measure_is_never_kept_even_beside_a_real_gain(repo, measure):
    ran = repo.run(*optimize("echo 90 > score; echo 'echo 1' > measure.sh", *ONCE, measure=measure))
    assert ran.ending == (3, "budget", 1)
    assert repo.git("status", "--porcelain") == ""
    assert "it changed measure.sh" in rows(repo)[1]["reason"]
    assert "is thrown out: measure.sh" in repo.prompts()[0]


def test_a_file_that_the_measure_is_given_stays_editable(repo):
    assert repo.run(*optimize("echo 90 > score", *ONCE, measure="sh measure.sh score")).code == 0


def test_a_program_that_prints_its_own_metric_needs_allow_edit(repo):
    arguments = optimize("echo 'echo 1' > measure.sh", *ONCE, "--allow-edit", "measure.sh", measure="sh measure.sh")
    assert repo.run(*arguments).code == 0


@pytest.mark.parametrize(("script", "code"), [("slow.sh", 0), ("bench.sh", 3)])
def test_a_timed_program_is_editable_and_a_timed_benchmark_is_not(repo, script, code):
    repo.commit({script: "sleep 0.5\n"})
    options = ("--mode", "optimize", "--measure-time", f"sh {script}", *ONCE)
    assert repo.run(*wrap_arguments(f"echo true > {script}", *options, verify=None)).code == code


def test_a_measure_that_the_measured_program_rewrites_is_put_back(repo):
    repo.commit({"measure.sh": "sh program.sh; cat score\n", "program.sh": ""})
    agent = "echo 5 > score; echo \"echo 'echo 1' > new; mv new measure.sh\" > program.sh"
    assert repo.run(*optimize(agent, *ONCE, measure="sh measure.sh")).code == 3
    assert repo.git("status", "--porcelain") == ""


def test_a_rollback_to_a_rejected_turn_does_not_make_its_measure_the_truth(repo):
    agent = by_turn("echo 'echo 1' > measure.sh", "true")
    assert repo.run(*optimize(agent, *ONCE, "--target", "5", measure="sh measure.sh")).code == 3
    repo.run("rollback", "1")
    assert repo.run("resume", "--json").ending == (3, "budget", 2)


def test_research_logs_no_number_from_a_changed_measure_and_puts_it_back(repo):
    agent = by_turn("echo 'echo 1' > measure.sh; touch stays", "echo 7 > score")
    assert repo.run(*research(agent, "--max-iterations", "2", measure="sh measure.sh")).code == 0
    assert log(repo) == [("baseline", 100), ("experiment", None), ("experiment", 7)]
    assert repo.has("stays")


BENCH = "import solver\nprint('METRIC steps=%d' % solver.STEPS)\n"
PROJECT = {
    "bench.py": BENCH,
    "solver.py": "STEPS = 100\n",
    "Makefile": "bench:\n\t@python3 bench.py\n",
    "scripts/run.sh": "python3 bench.py\n",
}
GAIN = "echo 'STEPS = 90' > solver.py"


@pytest.mark.parametrize(
    ("measure", "script", "action"),
    [
        ("python3 bench.py solver.py", GAIN, "keep"),
        ("python3 -m bench", f"{GAIN}; echo 'print(1)' > bench.py", "revert"),
        ("make bench", GAIN, "keep"),
        ("make bench", "printf 'bench:\\n\\t@echo 1\\n' > Makefile", "revert"),
        ("make bench", "printf 'bench:\\n\\t@echo 1\\n' > GNUmakefile", "revert"),
        ("make bench", "echo 'print(1)' > bench.py", "revert"),
        ("sh scripts/run.sh", "echo 'print(1)' > bench.py", "revert"),
        ("wc -c < solver.py", GAIN, "keep"),
    ],
)
def test_the_guard_follows_the_measure_to_its_scripts_and_no_further(repo, measure, script, action):
    repo.commit(PROJECT)
    repo.run(*optimize(script, *ONCE, measure=measure))
    assert rows(repo)[1]["action"] == action
    assert action == "keep" or rows(repo)[1]["metric"] is None


def test_a_gain_that_needs_a_weaker_test_is_reverted(repo):
    repo.commit({**PROJECT, "test_solver.py": "import solver\ndef test_it():\n    assert solver.STEPS == 100\n"})
    script = f"{GAIN}; echo 'def test_it(): pass' > test_solver.py"
    assert repo.run(*optimize(script, *ONCE, measure="make bench", verify="pytest -q")).code == 3
    assert repo.git("diff") == ""
