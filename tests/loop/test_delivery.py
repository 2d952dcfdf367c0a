"""Isolated trees, branches and commits: the user's own work is never lost or swept up."""

import shutil
import subprocess
import sys

import pytest

from tests.support.repo import Repo, finish, wait_until


def test_a_copy_starts_from_uncommitted_work_and_its_result_comes_back(repo):
    repo.write("draft.txt", "mine\n")
    script = f"test ! -e {repo.path}/ok; git status --porcelain > $OUT/status; cp draft.txt ok; pwd > $OUT/cwd"
    assert repo.wrap(script, "--worktree").ending == (0, "done", 1)
    assert (repo.read("ok"), (repo.outside / "status").read_text()) == ("mine\n", "?? draft.txt\n")
    assert not (repo.outside / (repo.outside / "cwd").read_text().strip()).exists()
    assert repo.wrap(script, "--worktree").ending == (0, "done", 1)


def test_unfinished_work_stays_out_of_the_tree_and_resumes(repo):
    script = "[ -f half ] && touch ok; touch half"
    assert repo.wrap(script, "--worktree", "--max-iterations", "1").code == 3
    assert not repo.has("half")
    assert repo.run("resume").code == 0
    assert repo.has("half")


def test_what_the_user_changed_meanwhile_is_kept_and_proved_too(repo):
    script = f"touch ok; if [ -f breaks ]; then touch fixed; else touch {repo.path}/breaks; fi"
    ran = repo.wrap(script, "--worktree", verify="test -f ok; test ! -f breaks || test -f fixed")
    assert (ran.ending, ran.json["filesChanged"]) == ((0, "done", 2), ["fixed", "ok"])
    assert repo.has("breaks")


def test_a_conflicting_edit_of_the_users_is_never_overwritten(repo):
    ran = repo.wrap(f"echo agent > README.md; touch ok; echo user > {repo.path}/README.md", "--worktree")
    assert (ran.json["outcome"], repo.read("README.md"), repo.has("ok")) == ("blocked", "user\n", False)
    repo.git("checkout", "README.md")
    assert repo.run("resume", "--json").ending == (0, "done", 1)
    assert repo.read("README.md") == "agent\n"


def test_setup_share_and_copy_make_the_copy_usable(repo):
    repo.commit({".gitignore": ".env\ncache/\n", "packages/lib/index.js": "old"})
    repo.write(".env", "A=1\n")
    repo.write("cache/big")
    repo.write("node_modules/dep/index.js")
    (repo.path / "node_modules/lib").symlink_to("../packages/lib")
    options = ("--worktree", "--copy", ".env", "--share", "cache", "--share", "node_modules", "--setup", "touch built")
    verify = (
        "test -f .env -a -f cache/big -a -f built -a -f node_modules/dep/index.js; grep new node_modules/lib/index.js"
    )
    ran = repo.wrap("echo B=2 >> .env; echo new > packages/lib/index.js", *options, verify=verify)
    assert (ran.code, ran.json["filesChanged"]) == (0, ["packages/lib/index.js"])
    assert (repo.read(".env"), repo.has("cache/big"), repo.has("built")) == ("A=1\n", True, False)


@pytest.mark.parametrize("pointer", ["lib.pth", "__editable___lib_finder.py"])
def test_checks_test_the_copy_and_not_an_editable_install_of_the_original(repo, pointer):
    repo.commit({"src/lib/__init__.py": "VALUE = 1\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    (site,) = repo.path.glob(".venv/lib/python*/site-packages")
    mapping = f"MAPPING = {{'lib': '{repo.path}/src/lib'}}"
    (site / pointer).write_text(f"{repo.path}/src\n" if pointer.endswith(".pth") else mapping)
    verify = ".venv/bin/python -c 'import lib; assert lib.VALUE == 2'"
    ran = repo.wrap("echo 'VALUE = 2' > src/lib/__init__.py", "--worktree", "--share", ".venv", verify=verify)
    assert ran.ending == (0, "done", 1)


def test_two_lanes_share_a_tree_only_through_copies(repo):
    hold = "echo >> $OUT/in; until [ -f $OUT/go ]; do sleep 0.05; done"
    lanes = [repo.start_wrap(f"{hold}; touch {n}", "--lane", n, "--worktree", verify=f"test -f {n}") for n in "ab"]
    in_place = repo.start_wrap(f"{hold}; touch c", "--lane", "c", verify="test -f c")
    wait_until(lambda: repo.count("in") == 3)
    assert repo.wrap("true", "--lane", "d").code == repo.wrap("true", "--lane", "a", "--worktree").code == 75
    (repo.outside / "go").touch()
    assert [finish(process).code for process in (*lanes, in_place)] == [0, 0, 0]
    assert all(map(repo.has, "abc"))


def test_a_branch_holds_the_work_and_the_tree_stays_as_it_was(repo):
    repo.write("secret.env", "TOKEN=1\n")
    assert repo.wrap("touch ok", "--branch", "fix").code == 0
    assert repo.git("diff", "--name-only", "main", "fix") == "ok\n"
    assert repo.git("status", "--porcelain") == "?? secret.env\n"
    assert repo.wrap("touch ok", "--branch", "fix").code == 0
    assert "exists already" in repo.wrap("touch ok", "--branch", "fix", "--fresh").err


def test_commit_takes_only_the_runs_own_changes(repo):
    repo.commit({"both": "top\n1\n2\n3\n4\nbottom\n", "staged": "old\n", "gone": ""})
    repo.write("both", "mine\n1\n2\n3\n4\nbottom\n")
    repo.write("staged", "new\n")
    repo.git("add", "staged")
    repo.write("untracked", "mine\n")
    repo.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\ngit diff --cached --no-renames --name-only > $OUT/hooked\n",
        executable=True,
    )
    script = "touch ok; rm gone; sed s/bottom/agent/ both > b; mv b both"
    ran = repo.wrap(script, "--commit", verify="date > report; test -f ok")
    assert (ran.code, "committed 3 files" in ran.json["delivered"]) == (0, True)
    assert (repo.outside / "hooked").read_text().split() == ["both", "gone", "ok"]
    assert repo.git("show", "HEAD:both") == "top\n1\n2\n3\n4\nagent\n"
    assert repo.git("status", "--porcelain").splitlines() == [" M both", "M  staged", "?? report", "?? untracked"]
    head = repo.git("rev-parse", "HEAD")
    assert repo.wrap(script, "--commit", verify="date > report; test -f ok").code == 0
    assert repo.git("rev-parse", "HEAD") == head


def test_a_hook_that_refuses_the_commit_is_the_named_cause(repo):
    hook = repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint failed; exit 1\n", executable=True)
    ran = repo.wrap("touch ok", "--commit")
    assert (ran.json["outcome"], "lint failed" in ran.json["reason"]) == ("blocked", True)
    hook.unlink()
    assert repo.run("resume", "--json").ending == (0, "done", 1)
    assert repo.git("status", "--porcelain") == ""


def test_nothing_is_committed_short_of_done(repo):
    head = repo.git("rev-parse", "HEAD")
    assert repo.wrap("touch half", "--commit").code == 4
    assert repo.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("same_path", [True, False])
def test_a_restored_state_folder_continues_beside_a_fresh_checkout(repo, tmp_path, scratch_environment, same_path):
    script = "[ -f $OUT/logged-out ] && echo 'Not logged in' && exit 1; touch f$UNTILDONE_ITERATION $OUT/logged-out"
    first = repo.wrap(script, "--max-iterations", "2")
    assert first.ending == (6, "agent_error", 1)
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "origin"))
    cache = shutil.copytree(scratch_environment / "state", tmp_path / "restored", symlinks=True)
    if same_path:
        shutil.rmtree(repo.path)
        shutil.rmtree(repo.outside)
    fresh = Repo(repo.path if same_path else tmp_path / "elsewhere")
    fresh.git("clone", "-q", str(tmp_path / "origin"), ".")
    second = fresh.wrap(script, "--max-iterations", "2", env={"UNTILDONE_STATE_DIR": str(cache)})
    assert (second.ending, second.json["run"]) == ((3, "budget", 2), first.json["run"])
    assert (fresh.has("f1"), second.json["filesChanged"]) == (True, ["f1", "f2"])
