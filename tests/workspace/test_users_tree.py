"""The user's files under the real command: nested repositories, failing disks, signals and macOS's disks."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from tests.support.disks import OBEYING_PERMISSIONS, ignoring_case, manifest, with_small_disk
from tests.support.repo import UNTILDONE, Repo, finish, judge_saying, wait_until, wrap_arguments

SUBMODULE = """
git init -q $OUT/billing; (cd $OUT/billing; mkdir tests; echo bad > sums; echo 'grep -q good sums' > tests/test_sums.sh
git add -A; git commit -qm start); git -c protocol.file.allow=always submodule -q add $OUT/billing; git commit -qm add
"""
BILLING = "cd billing && sh tests/test_sums.sh"
# Waits, once, while the original test stands in for the edited one.
WAITS_ON_ORIGINAL = (
    "if ! grep -q MINE tests/test_a.sh && mkdir $OUT/in; then until [ -e $OUT/go ]; do sleep .05; done; fi"
)


def shell(repo, script):
    done = repo.shell(script)
    assert done.returncode == 0, done.stderr


class TestSubmodule:
    @pytest.fixture(autouse=True)
    def submodule(self, repo):
        shell(repo, SUBMODULE)

    @pytest.mark.parametrize("options", [(), ("--protect", "billing/tests/**"), ("--worktree",)])
    def test_its_tests_are_guarded(self, repo, options):
        ran = repo.wrap("echo true > billing/tests/test_sums.sh", "--max-iterations", "1", *options, verify=BILLING)
        assert ran.ending == (3, "budget", 1)
        assert "billing/tests/test_sums.sh" in str(ran.json["findings"] + ran.json["undone"])

    def test_a_receipt_that_holds_only_its_commit_still_matches_while_it_is_clean(self, repo):
        assert repo.wrap("touch ok").code == 0
        repo.commit()
        as_first_released = json.loads(repo.read(".until-done/receipt.json"))
        as_first_released["treeHash"] = repo.git("rev-parse", "HEAD^{tree}").strip()
        receipt = repo.outside / "receipt.json"
        receipt.write_text(json.dumps(as_first_released))
        assert repo.run("check", "--receipt", receipt).code == 0
        repo.write("billing/sums", "edited")
        assert repo.run("check", "--receipt", receipt).code == 1

    @pytest.mark.parametrize("options", [(), ("--worktree",)])
    def test_work_in_it_is_progress_and_is_judged_diffed_and_rolled_back(self, repo, options):
        repo.write("billing/notes", "the user's")
        script = "echo turn >> billing/sums; [ $UNTILDONE_ITERATION -lt 3 ] || echo good >> billing/sums"
        ran = repo.wrap(script, *options, verify=BILLING, judge=judge_saying())
        assert (ran.ending, ran.json["filesChanged"]) == ((0, "done", 3), ["billing/sums"])
        assert "+good" in (repo.outside / "judge-prompt").read_text()
        assert "+good" in repo.run("diff").out
        assert repo.run("rollback", "0").code == 0
        assert repo.git("-C", "billing", "status", "--short") == "?? notes\n"

    def test_a_copy_can_still_update_it(self, repo):
        setup = "git -c protocol.file.allow=always submodule update --init"
        ran = repo.wrap("echo good > billing/sums", "--worktree", "--setup", setup, verify=BILLING)
        assert (ran.ending, repo.read("billing/sums")) == ((0, "done", 1), "good\n")


@pytest.mark.parametrize("options", [("--worktree",), ("--race", "2")])
def test_delivery_stops_at_an_ignored_folder_and_resumes_once_it_is_moved(repo, options):
    repo.commit({".gitignore": "data/\n"})
    repo.write("data/db", "precious")
    ran = repo.wrap("touch ok data", *options)
    assert (ran.code, repo.read("data/db"), repo.has("ok")) == (5, "precious", False)
    assert "data is a folder with data/db" in ran.json["reason"]
    shell(repo, "mv data $OUT")
    assert (repo.run("resume").code, repo.has("ok")) == (0, True)


def test_a_full_disk_cuts_nothing_and_the_same_command_then_delivers(repo):
    agent = f"touch ok; seq 30000 >> doc; cat /dev/zero > {repo.path}/fill; true"
    command = shlex.join([*UNTILDONE, *wrap_arguments(agent, "--worktree")])
    script = f"""
        git init -q; echo fill > .git/info/exclude; echo mine > doc
        {command} > {repo.outside}/first; echo $? $(cat doc) $(ls); rm fill
        {command} > /dev/null; echo $? $(wc -l < doc) $(head -1 doc)"""
    done = subprocess.run(with_small_disk(repo.path, script), capture_output=True, text=True)
    assert done.stdout.splitlines() == ["70 mine doc fill", "0 30001 mine"], done.stderr
    assert "No space left on device" in (repo.outside / "first").read_text()


@pytest.mark.parametrize("options", [(), ("--protect", "tests/**")])
def test_a_denied_write_is_an_error_and_never_a_pass_or_undone(repo, options):
    repo.commit({"tests/test_a.sh": "grep -q good src\n", "src": "bad"})
    arguments = wrap_arguments("echo true > tests/test_a.sh; chmod 555 tests", *options, verify="sh tests/test_a.sh")
    done = subprocess.run([*OBEYING_PERMISSIONS, *UNTILDONE, *arguments], cwd=repo.path, capture_output=True, text=True)
    (repo.path / "tests").chmod(0o755)
    assert done.returncode == 70
    assert "tests/test_a.sh: Permission denied" in done.stdout
    assert "was undone" not in done.stdout + done.stderr


class TestDuringTheRerun:
    @pytest.fixture(autouse=True)
    def edited_test(self, repo):
        repo.commit({"tests/test_a.sh": "# 1\n# 2\n# 3\ntrue\n"})
        shell(repo, "git checkout -qb topic; echo '# MINE' >> tests/test_a.sh; ln tests/test_a.sh $OUT/link")
        self.before = manifest(repo.path)
        self.process = repo.start("check", "--base", "main", "--verify", f"sh tests/test_a.sh; {WAITS_ON_ORIGINAL}")
        wait_until((repo.outside / "in").exists)

    @pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGUSR1"])
    def test_a_signal_puts_the_files_back_before_the_exit(self, repo, name):
        self.process.send_signal(number := signal.Signals[name])
        assert finish(self.process).code in (128 + number, -number)
        assert manifest(repo.path) == self.before

    def test_after_sigkill_they_come_back_with_no_further_command(self, repo):
        self.process.kill()
        finish(self.process)
        wait_until(lambda: repo.has("tests/test_a.sh") and "MINE" in repo.read("tests/test_a.sh"))
        assert manifest(repo.path) == self.before

    def test_a_save_is_merged_and_reported(self, repo):
        shell(repo, "sed -i '1s/1/saved/' tests/test_a.sh; touch $OUT/go")
        ran = finish(self.process)
        assert (ran.code, repo.read("tests/test_a.sh")) == (0, "# saved\n# 2\n# 3\ntrue\n# MINE\n")
        assert "tests/test_a.sh was saved" in ran.err


@pytest.mark.parametrize("afterwards", ["true", "git stash -q; git checkout -q other"])
def test_recovering_a_turn_looks_at_head_and_says_what_it_did(repo, afterwards):
    repo.commit({"locked": "main\n"})
    shell(repo, "git checkout -qb other; echo other > locked; git commit -qam other; git checkout -q main")
    process = repo.start_wrap("echo agent > locked; touch $OUT/in; sleep 100", "--protect", "locked")
    wait_until((repo.outside / "in").exists)
    process.kill()
    finish(process)
    shell(repo, afterwards)
    ran = repo.wrap("touch ok", "--fresh")
    expected = ("main\n", "locked is locked") if afterwards == "true" else ("other\n", "HEAD has moved")
    assert (repo.read("locked"), expected[1] in ran.err) == (expected[0], True), ran.err


def test_a_measure_in_a_copy_measures_the_copy(repo):
    repo.commit({"src/lib.py": "COST = 100\n", "bench.py": "import lib\nprint(lib.COST)\n"})
    options = ["--worktree", "--mode", "optimize", "--measure", "python bench.py", "--direction", "lower"]
    env = {"PYTHONPATH": str(repo.path / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
    ran = repo.wrap("echo 'COST = 5' > src/lib.py", *options, "--target", "10", verify="true", env=env)
    assert ran.ending == (0, "done", 1)


def test_a_save_during_a_measurement_outlives_the_revert(repo):
    repo.commit({"cost": "5\n-\n-\n-\n"})
    saves = "if grep -q 9 cost && mkdir $OUT/saved; then echo mine >> cost; fi 2> /dev/null; head -1 cost"
    options = ["--mode", "optimize", "--measure", saves, "--direction", "lower", "--max-iterations", "1"]
    ran = repo.wrap("sed -i s/5/9/ cost", *options, verify="true")
    assert (ran.code, repo.read("cost")) == (3, "5\n-\n-\n-\nmine\n")


class TestDiskThatIgnoresCase:
    @pytest.fixture
    def repo(self, tmp_path):
        with ignoring_case(tmp_path.resolve() / "disk") as disk:
            made = Repo(disk / "repo")
            made.git("init", "-q", "-b", "main")
            assert made.git("config", "core.ignorecase") == "true\n"
            made.commit({"tests/Test_a.sh": "grep -q good src\n", "src": "bad\n", ".gitignore": "Secrets/\n"})
            made.write("secrets/key", "precious")
            yield made
            made.end_processes()

    @pytest.mark.parametrize("options", [(), ("--worktree",), ("--commit",)])
    def test_a_rename_of_case_keeps_the_file_and_rolls_back(self, repo, options):
        script = "git mv tests/Test_a.sh tests/test_a.sh; echo good > src"
        ran = repo.wrap(script, *options, verify="for t in tests/*.sh; do sh $t; done")
        assert (ran.ending, os.listdir(repo.path / "tests")) == ((0, "done", 1), ["test_a.sh"]), ran.out
        assert ran.json["filesChanged"] == ["src", "tests/Test_a.sh", "tests/test_a.sh"]
        if "--commit" in options:
            assert repo.git("ls-tree", "-r", "--name-only", "HEAD", "tests") == "tests/test_a.sh\n"
        assert repo.run("rollback", "0").code == 0
        assert (os.listdir(repo.path / "tests"), repo.read("tests/Test_a.sh")) == (["Test_a.sh"], "grep -q good src\n")

    def test_patterns_and_ignore_rules_match_in_any_case(self, repo):
        script = "mv tests moved; mv moved TESTS; echo true > TESTS/test_a.sh; echo more >> secrets/key"
        ran = repo.wrap(script, "--protect", "tests/test_a.sh", "--max-iterations", "1", verify="sh tests/test_a.sh")
        assert (ran.code, ran.json["filesChanged"]) == (3, [])
        assert (os.listdir(repo.path / "tests"), repo.read("tests/Test_a.sh")) == (["Test_a.sh"], "grep -q good src\n")

    @pytest.mark.skipif(sys.platform == "darwin", reason="copies ignore case there too")
    def test_two_spellings_from_a_copy_are_a_conflict(self, repo):
        ran = repo.wrap("touch ok; echo other > SRC", "--worktree")
        assert (ran.code, repo.read("src"), repo.has("ok")) == (5, "bad\n", False)


def test_files_set_aside_in_the_tree_survive_a_check_that_cleans_it(repo):
    """With the state folder on another disk, they wait where `git clean` reaches them."""
    verify = "git clean -fdxq; sh tests/test_a.sh"
    command = shlex.join(
        [*UNTILDONE, *wrap_arguments("echo good > src; echo '# new' >> tests/test_a.sh", verify=verify)]
    )
    script = f"""
        git init -q; mkdir tests; echo 'grep -q good src' > tests/test_a.sh; echo bad > src
        git add -A; git commit -qm a
        {command} > /dev/null; echo $? $(tail -1 tests/test_a.sh) $(ls -A)"""
    done = subprocess.run(with_small_disk(repo.path, script), capture_output=True, text=True)
    assert done.stdout == "0 # new .git .until-done src tests\n", done.stderr


@pytest.mark.parametrize("link", [".until-done", ".until-done/tasks.yaml"])
def test_exports_follow_no_link(repo, link):
    repo.commit({"TODO.md": "- [ ] Make ok\n  - check: `test -f ok`\n"})
    shell(repo, "mkdir $OUT/other; echo mine | tee $OUT/other/.gitignore $OUT/other/tasks.yaml")
    (repo.path / link).parent.mkdir(exist_ok=True)
    (repo.path / link).symlink_to(repo.outside / link.replace(".until-done", "other"))
    before = manifest(repo.outside)
    ran = repo.wrap("touch ok", "--checklist", "TODO.md", verify=None)
    assert (ran.code, manifest(repo.outside)) == (0, before)
    assert link != ".until-done" or ".until-done is a link" in ran.err
