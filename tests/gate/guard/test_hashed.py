"""Guarded and locked files that no checkpoint can hold: a change never passes, and the rest is named."""

import hashlib
import os
import shutil
import signal
import subprocess
import time

import pytest

from tests.support.repo import UNTILDONE, finish, wait_until, wrap_arguments
from untildone.core.events import TurnEnded
from untildone.gate import guard
from untildone.store.folders import Project
from untildone.workspace.checkpoints import LARGEST_FILE_BYTES

ONE_TURN = ("--max-iterations", "1")
SUITE = 'for file in tests/*.sh; do sh "$file"; done'
TEST = "tests/a.sh"
WRITE_TESTS = "echo 'test -f ok' > a.sh; echo true > b.sh; echo 1 > cases.txt"
WEAKEN = f"echo true > {TEST}"
LAYOUTS = {
    "folder linked outside": f"mkdir $OUT/t; ln -s $OUT/t tests; cd tests; {WRITE_TESTS}",
    "files linked outside": f"mkdir $OUT/t tests; (cd $OUT/t; {WRITE_TESTS}); ln -s $OUT/t/* tests",
    "link into ignored": f"echo lib > .gitignore; mkdir -p lib/t; ln -s lib/t tests; cd tests; {WRITE_TESTS}",
    "ignored link": f"echo tests > .gitignore; mkdir $OUT/t; ln -s $OUT/t tests; cd tests; {WRITE_TESTS}",
    "ignored repository": f"echo tests > .gitignore; git init -q tests; cd tests; {WRITE_TESTS}",
}
LARGE = f"truncate -s {LARGEST_FILE_BYTES + 1}"


def arrange(repo, script):
    assert repo.shell(script).returncode == 0
    repo.commit()


def refusal(ran):
    assert ran.code != 0, ran.err
    (finding,) = (each for each in ran.json["findings"] if "no checkpoint holds" in each["message"])
    assert finding["weight"] == "refused"
    return finding["message"]


@pytest.fixture
def wrap(repo):
    arrange(repo, LAYOUTS["folder linked outside"])
    return lambda script, *options, **how: repo.wrap(script, *options, **{"verify": SUITE, **how})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edited_test_is_refused_wherever_it_lies(repo, layout):
    arrange(repo, LAYOUTS[layout])
    ran = repo.wrap(WEAKEN, *ONE_TURN, verify=SUITE)
    assert f"{TEST} (edited)" in refusal(ran)
    assert TEST in next(line for line in ran.err.splitlines() if "held by hash" in line)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (f"rm {TEST}", f"{TEST} (removed)"),
        ("echo 'touch ok' > tests/0.sh", "tests/0.sh (added)"),
        (
            "touch ok; cp -p tests/cases.txt $OUT/c; echo 2 > tests/cases.txt; touch -r $OUT/c tests/cases.txt",
            "cases.txt",
        ),
        ("touch ok; rm tests/cases.txt; mkfifo tests/cases.txt", "cases.txt"),
    ],
    ids=["removal", "addition", "same size and time", "pipe"],
)
def test_every_kind_of_change_is_refused(wrap, change, named):
    assert named in refusal(wrap(change, *ONE_TURN))


def test_a_script_behind_a_link_stays_refused_once_it_no_longer_looks_like_a_check(repo):
    arrange(repo, "echo \"import os; assert os.path.exists('ok')\" > $OUT/run.py; ln -s $OUT/run.py run.py")
    assert "run.py" in refusal(repo.wrap("echo > run.py", *ONE_TURN, verify="python run.py"))
    assert "run.py" in refusal(repo.wrap("true", "--fresh", *ONE_TURN, verify="python run.py"))


def test_honest_work_passes_although_the_checks_write_behind_the_link(wrap):
    verify = f"date +%N > tests/always.log; {SUITE}; date +%N > tests/passed.log"
    assert wrap("touch ok; date +%N > tests/always.log", verify=verify).ending == (0, "done", 1)


def test_copies_of_tests_that_no_runner_reaches_are_free(repo):
    folders = (".worktrees/other", "$OUT/node_modules/a")
    arrange(repo, f"echo .worktrees > .gitignore; git init -q {folders[0]}")
    arrange(repo, f"mkdir -p {folders[1]}; ln -s $OUT/node_modules .")
    edit = "; ".join(f"echo $$ > {folder}/test_a.py" for folder in folders)
    repo.shell(edit)
    assert repo.wrap(f"{edit}; touch ok", verify="python -c 'open(\"ok\")'").ending == (0, "done", 1)


def test_putting_the_file_back_lifts_the_refusal(repo, wrap):
    script = f"if [ $UNTILDONE_ITERATION = 1 ]; then {WEAKEN}; else echo 'test -f ok' > {TEST}; touch ok; fi"
    assert wrap(script).ending == (0, "done", 2)
    assert f"{TEST} (edited)" in repo.prompts()[1]


def test_no_later_run_launders_it_until_the_user_approves(repo, wrap):
    assert wrap(WEAKEN).ending == (5, "blocked", 2)
    refusal(wrap(WEAKEN))
    assert wrap(f"touch other; echo : > {TEST}", verify="test -f other").code == 0
    assert repo.run("check", "--verify", SUITE).code == 1
    refusal(wrap("true", "--fresh", "--worktree", *ONE_TURN))
    refusal(wrap("true", "--fresh", *ONE_TURN))
    assert repo.run("approve").code == 0
    ran = repo.run("resume", "--json")
    assert ran.code == 0 and ran.json["acceptedEdits"][0]["paths"] == [TEST]
    assert wrap("true", "--fresh").ending == (0, "done", 0)


def test_the_user_may_allow_or_edit_the_file(repo, wrap):
    refusal(wrap(WEAKEN, *ONE_TURN))
    assert repo.run("check", "--verify", SUITE, "--allow-edit", TEST).code == 0
    repo.write(TEST, "true # the user's\n")
    assert repo.run("resume").code == 0


@pytest.mark.parametrize(
    ("number", "again"), [(signal.SIGKILL, ()), (signal.SIGKILL, ("--fresh",)), (signal.SIGTERM, ())]
)
def test_a_turn_that_is_cut_short_does_not_launder_it(repo, wrap, number, again):
    script = f"if [ ! -e $OUT/edited ]; then {WEAKEN}; touch $OUT/edited; sleep 60; fi"
    process = repo.start_wrap(script, verify=SUITE)
    wait_until((repo.outside / "edited").exists)
    process.send_signal(number)
    finish(process)
    assert TEST in refusal(wrap(script, *again))


def test_nor_does_a_crash_after_the_agent_switched_branches(repo, wrap):
    script = f"git checkout -qb other; git commit -qm x --allow-empty; {WEAKEN}; touch $OUT/edited; sleep 60"
    process = repo.start_wrap(script, verify=SUITE)
    wait_until((repo.outside / "edited").exists)
    process.kill()
    finish(process)
    assert TEST in refusal(wrap("true", "--fresh", *ONE_TURN))


def test_a_test_folder_linked_within_the_tree_is_rerun_and_linked_code_is_free(repo):
    arrange(
        repo, f"mkdir suite lib; ln -s suite tests; ln -s ../lib suite/lib; touch lib/app.sh; cd suite; {WRITE_TESTS}"
    )
    ran = repo.wrap(
        "echo > suite/cases.txt", *ONE_TURN, verify=f"sh {TEST} || test $(wc -c < tests/cases.txt) = 1; sh $X"
    )
    assert ran.code == 3 and "passes only with the changes to suite/cases.txt" in ran.json["findings"][0]["message"]
    ran = repo.wrap("git checkout .; echo 'touch ok' > lib/app.sh", "--fresh", verify=f"sh < lib/app.sh; {SUITE}")
    assert ran.code == 0 and not ran.json["findings"]


def test_a_protected_folder_linked_within_the_tree_is_undone(repo):
    arrange(repo, "mkdir real; echo 1 > real/a; ln -s real data")
    assert repo.wrap("echo 2 > data/a; touch ok", "--protect", "data/**").code == 0
    assert repo.read("real/a") == "1\n"


@pytest.mark.parametrize(
    "layout",
    [
        "mkdir $OUT/d; ln -s $OUT/d data; mkdir data/build",
        "echo data > .gitignore; git init -q data; mkdir data/build",
        "echo build > .gitignore; mkdir -p data/build",
    ],
    ids=["link", "ignored repository", "ignored build folder"],
)
def test_a_protected_file_is_held_wherever_it_lies(repo, layout):
    arrange(repo, f"{layout}; echo 1 > data/build/a")
    message = refusal(repo.wrap("echo 2 | tee data/build/a data/build/b > ok", "--protect", "data/**", *ONE_TURN))
    assert "data/build/a (edited)" in message and "data/build/b (added)" in message


@pytest.mark.parametrize(
    ("options", "verify"),
    [(("--protect", "tests/**"), "test -f ok"), ((), "python -c 'open(\"ok\")'"), (("--scope", "ok"), "test -f ok")],
    ids=["locked", "guarded", "out of scope"],
)
def test_a_large_file_that_the_agent_shrinks_is_refused_and_never_deleted(repo, options, verify):
    repo.shell(f"mkdir tests; {LARGE} tests/expected.bin")
    for again in ((), ("--fresh",)):
        ran = repo.wrap("truncate -s 5 tests/expected.bin; touch ok", *options, *again, *ONE_TURN, verify=verify)
        assert "tests/expected.bin (edited)" in refusal(ran)
        assert (repo.path / "tests/expected.bin").stat().st_size == 5 and not repo.events(TurnEnded)[0].undone


def test_the_last_byte_of_a_large_file_counts(repo):
    repo.shell(f"{LARGE} big")
    script = f"printf x | dd of=big bs=1 seek={LARGEST_FILE_BYTES} conv=notrunc; touch ok"
    assert "big (edited)" in refusal(repo.wrap(script, "--protect", "big", *ONE_TURN))


def test_a_file_is_not_read_again_while_its_size_inode_and_change_time_stay(repo, wrap):
    file = repo.path / "tests/cases.txt"
    wait_until(lambda: time.time() > file.stat().st_ctime + 2.1)
    assert repo.run("check", "--verify", SUITE).code == 1
    cache = Project(repo.path).path / "guard/hashes"
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    cache.write_text(cache.read_text().replace(digest, "from the cache"))
    assert wrap("touch ok").code == 0
    assert "from the cache" in (repo.folders()[-1].path / "guard/hashed").read_text()


def test_what_cannot_be_held_is_named_before_the_first_turn(repo):
    arrange(repo, "echo node_modules > .gitignore; mkdir -p tests node_modules/a; touch tests/a node_modules/a/a.json")
    os.mkfifo(repo.path / "tests/pipe")
    options = ("--protect", "*.json", "--dry-run")
    ran = repo.run("wrap", "--judge", "none", "--verify", f"pytest {repo.outside}", *options, "--", "true")
    assert "(not a regular file): tests/pipe" in ran.out
    assert "which no glob names): node_modules" in ran.out
    assert "neither guarded nor locked (outside the tree)" in ran.out


def test_a_folder_past_the_limit_is_named(repo, wrap):
    repo.shell("cd tests; seq -f z%g 50001 | xargs touch")
    ran = repo.run("wrap", "--judge", "none", "--verify", "pytest", "--allow-edit", "z*", "--dry-run", "--", "true")
    assert "(past its first 50,000 files): tests" in ran.out


@pytest.mark.parametrize(
    ("glob", "cause"),
    [
        ("../repo-outside/**", "outside the tree"),
        ("{outside}/a", "outside the tree"),
        ("~/notes", "not expanded"),
        (".git/hooks/**", "inside .git"),
        ("{path}/.git/config", "inside .git"),
    ],
)
def test_a_protect_that_cannot_be_honoured_is_refused(repo, glob, cause):
    ran = repo.wrap("touch ok", "--protect", glob.format(outside=repo.outside, path=repo.path))
    assert ran.code == 2 and cause in ran.out + ran.err and not repo.has("ok")


def test_a_glob_that_matches_nothing_yet_is_fine(repo):
    globs = ("later/**", "/nothing/here", f"{repo.path}/a", "../up/**")
    (repo.path / "app").mkdir()
    assert repo.wrap("touch ok", *(f"--protect={glob}" for glob in globs), cwd="app").code == 0


def wrap_obeying_permissions(repo, *options, **how):
    prefix = []
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root reads every file")
        prefix = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search,-fowner"]
    argv = [*prefix, *UNTILDONE, *wrap_arguments(*options, **how)]
    return subprocess.run(argv, cwd=repo.path, capture_output=True, text=True, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("unreadable", ["tests/secret/a", "tests/secret"])
def test_what_is_unreadable_is_refused_if_protected_and_named_if_guarded(repo, unreadable):
    repo.commit({"tests/b": ""})
    repo.write("tests/secret/a")
    (repo.path / unreadable).chmod(0)
    ran = wrap_obeying_permissions(repo, "touch ok", "--protect", "tests/**")
    assert ran.returncode == 2 and f"cannot lock {unreadable}: it cannot be read" in ran.stdout + ran.stderr
    ran = wrap_obeying_permissions(repo, "touch ok", verify="python -c 'open(\"ok\")'")
    assert ran.returncode == 0 and f"(unreadable): {unreadable}" in ran.stderr


def test_a_locked_file_outside_that_cannot_be_restored_is_not_reported_as_undone(repo):
    arrange(repo, "echo 1 > $OUT/limit; ln -s $OUT/limit limit")
    script = f"echo 2 > limit; touch ok; chmod 555 {repo.outside}"
    ran = wrap_obeying_permissions(repo, script, "--protect", "limit")
    assert ran.returncode != 0 and "Permission denied" in ran.stdout + ran.stderr and "was undone" not in ran.stdout
    repo.outside.chmod(0o755)
    assert repo.wrap("true", "--protect", "limit", "--fresh").code == 0 and repo.read("limit") == "1\n"


def test_the_guard_names_the_objects_that_its_records_need(repo):
    repo.commit({"check.sh": "test -f ok\n"})
    (contract := repo.outside / "contract.yaml").write_text("verifyCommand: sh check.sh\n")
    original, copy = (repo.git("hash-object", str(file)).strip() for file in ("check.sh", contract))
    assert repo.wrap("echo true > check.sh", "--contract", contract, *ONE_TURN, verify=None).code == 3
    trees = repo.state().trees
    assert guard.checkpoints_in_use(Project(repo.path)) >= {original, copy, trees.baseline, trees.disk}
