import csv

from tests.support.measuring import by_turn, optimize, research, rows

SECRET = {"MY_API_KEY": "hunter2-hunter2"}


def test_every_format_has_the_same_rows_and_none_has_a_secret(repo):
    repo.commit({"score": "100\n"})
    agent = by_turn("echo 80 > score; echo HYPOTHESIS: use $MY_API_KEY", "git clean -qffdx; echo 90 > score")
    assert repo.run(*optimize(agent, "--max-iterations", "2"), env=SECRET).code == 0
    table, as_csv, as_json = (repo.run("results", *option) for option in ((), ("--csv",), ("--json",)))
    assert as_json.json["results"] == rows(repo)
    assert [(row["turn"], row["action"], row["delta"]) for row in csv.DictReader(as_csv.out.splitlines())] == [
        ("0", "baseline", ""),
        ("1", "keep", "-20.0"),
        ("2", "revert", "10.0"),
    ]
    assert table.out.startswith("Metric (lower is better): 100 at the start, best 80 in turn 1 (-20.0%)\n")
    assert "hunter2" not in table.out + as_csv.out + as_json.out


def test_csv_cells_stay_text(repo):
    agent = "printf 'HYPOTHESIS: =cmd(\"a,b\")\\033[2J\\n'"
    assert repo.run(*research(agent, "--sweep", "turn=-1,@x,-1+1", measure="echo -5")).code == 0
    found = list(csv.DictReader(repo.run("results", "--csv").out.splitlines()))
    assert [row["point.turn"] for row in found] == ["-1", "'@x", "'-1+1"]
    assert (found[0]["hypothesis"], found[0]["metric"]) == ('\'=cmd("a,b")', "-5.0")


def test_a_run_that_measures_nothing_says_so(repo):
    repo.wrap("touch ok")
    ran = repo.run("results")
    assert (ran.code, ran.out) == (2, "")
    assert "has no measurements" in ran.err
