import subprocess

from tests.support.repo import finish
from tests.support.runs import live_run, release


def test_ls_hides_archived_runs_and_outlives_a_damaged_one(repo):
    assert repo.run("ls", "--json").json == {"schema": 1, "runs": []}
    for lane in ("old", "broken", "main"):
        repo.wrap("touch ok", "--lane", lane)
    old, broken, _ = repo.folders()
    old.archived.touch()
    broken.journal.write_text("not json\n")

    def listed(*options):
        return [(run["lane"], run["state"], run["archived"]) for run in repo.run("ls", "--json", *options).json["runs"]]

    assert listed() == [("broken", "unreadable", False), ("main", "ended", False)]
    assert listed("--all", "old") == [("old", "ended", True)]
    assert f"{old.name} " in (table := repo.run("ls", "--all").out)
    assert "done, archived" in table


def test_log_follows_to_the_end_and_matches_what_the_run_printed(repo):
    process = live_run(repo)
    follower = repo.start("log", "-f", bufsize=0)
    seen = b""
    while b"turn 2/20" not in seen:
        seen += follower.stdout.readline()
    release(repo)
    printed, followed = finish(process).err.splitlines(), seen.decode() + finish(follower).out
    assert followed == repo.run("log").out
    assert followed.endswith("done: the checks passed\n")
    assert {line for line in followed.splitlines() if not line.startswith("--")} <= set(printed)


def test_diff_shows_a_run_or_one_turn_from_any_folder(repo):
    repo.commit({"sub/keep": ""})
    repo.wrap('echo "turn $UNTILDONE_ITERATION" > f; [ $UNTILDONE_ITERATION = 1 ] || touch ok')
    assert "+turn 2" in (whole := repo.run("diff", cwd="sub").out)
    assert "turn 1" not in whole
    assert "-turn 1\n+turn 2\n" in repo.run("diff", "2", "main").out
    assert repo.run("diff", repo.folders()[0].id, "1").out.endswith("+turn 1\n")
    assert "2 files changed" in repo.run("diff", "--stat").out
    missing = repo.run("diff", "9")
    assert (missing.code, "Its turns are 1 to 2" in missing.err) == (2, True)


def test_an_undone_edit_can_be_had_back_exactly(repo):
    repo.commit({"contract.yaml": "verify: test -f ok\n"})
    agent = "printf 'verify: \"true\"\\r\\n' > contract.yaml; printf '\\0\\1' > blob"
    repo.wrap(agent, "--max-iterations", "1", verify=None)
    assert repo.read("contract.yaml") == "verify: test -f ok\n"
    (repo.path / "blob").unlink()
    subprocess.run(["git", "apply"], cwd=repo.path, stdin=repo.start("diff", "1", "--raw").stdout, check=True)
    assert (repo.path / "contract.yaml").read_bytes() == b'verify: "true"\r\n'
    assert (repo.path / "blob").read_bytes() == b"\0\1"


def test_a_reader_that_leaves_early_is_no_error(repo):
    repo.wrap("seq 500000 > ok")
    process = repo.start("diff")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_hidden_check_is_shown_to_the_user_alone(repo):
    commands = ("northstar", "northstar --json", "status --json", "status --detail", "log", "report --format html")
    agent = "; ".join(f"untildone {command} >> $OUT/seen" for command in commands) + "; touch ok"
    assert repo.wrap(agent, "--goal", "the goal", "--hidden-verify", "true HIDDEN-TEXT").code == 0
    seen = (repo.outside / "seen").read_text()
    assert seen.count("the goal") >= 5
    assert "HIDDEN-TEXT" not in seen
    assert "HIDDEN-TEXT" in repo.run("northstar").out


def test_work_that_stays_in_an_isolated_copy_is_said_to(repo):
    result = repo.wrap("echo half > f", "--worktree", "--max-iterations", "1").json
    assert "untildone diff" in result["withheld"]
    assert "Not in your tree" in repo.run("status", "--detail").out
    assert "+half" in repo.run("diff").out
    assert repo.wrap("touch ok", "--worktree", "--fresh").json["withheld"] == ""


def test_each_racers_unmerged_work_is_shown(repo):
    agent = "echo by-$UNTILDONE_ITERATION > f; touch $OUT/$UNTILDONE_ITERATION; until [ -e $OUT/2 ]; do sleep .05; done"
    assert "w1, w2 is not merged" in repo.wrap(agent, "--race", "2", "--max-iterations", "2").json["withheld"]
    both = repo.run("diff").out
    assert all(text in both for text in ("# w1's work", "# w2's work", "+by-1", "+by-2"))
    assert repo.run("diff", "--worker", "w2").out.count("+by-") == 1
    assert "+by-2" in repo.run("diff", "2").out
    assert "[w2] turn " in repo.run("log").out
    assert {turn["worker"] for turn in repo.run("report", "--format", "json").json["turns"]} == {"w1", "w2"}
