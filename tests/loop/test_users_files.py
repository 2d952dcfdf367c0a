"""What belongs to the user is neither taken for the agent's work nor lost."""

import json
import os
import shlex
import subprocess

import pytest

from tests.support.fake_cli import install, printing
from tests.support.repo import UNTILDONE, finish, judge_saying, wait_until

UNIGNORES = "echo '*.pyc' > .gitignore"


@pytest.fixture
def secrets(repo):
    repo.commit({".gitignore": ".env\ndata/\n*.log\n"})
    for name in (".env", "data/db", "logs/old.log"):
        repo.write(name, "mine")
    yield
    assert [repo.read(name) for name in (".env", "data/db", "logs/old.log")] == ["mine"] * 3


@pytest.mark.parametrize("options", [(), ("--scope", "ok", "--scope", "logs/new"), ("--commit",)])
def test_ignored_files_stay_the_users_when_the_agent_rewrites_the_rules(repo, secrets, options):
    ran = repo.wrap(f"{UNIGNORES}; touch ok logs/new", *options)
    assert (ran.code, {*ran.json["filesChanged"]} - {".gitignore"}) == (0, {"logs/new", "ok"})
    assert ".env" not in repo.git("ls-files")
    assert repo.run("rollback", "0").code == 0


def test_they_stay_the_users_across_a_crash(repo, secrets):
    script = f"[ -f half ] && touch ok && exit; {UNIGNORES}; touch half; sleep 999"
    process = repo.start_wrap(script, "--commit")
    wait_until(lambda: repo.has("half"))
    process.kill()
    finish(process)
    assert repo.wrap(script, "--commit").json["filesChanged"] == [".gitignore", "half", "ok"]


def test_a_file_that_the_user_stops_ignoring_counts_in_the_next_run(repo):
    repo.commit({".gitignore": "notes\n"})
    repo.write("notes")
    repo.wrap("touch ok")
    repo.commit({".gitignore": ""})
    assert repo.wrap("echo x > notes", verify="grep x notes").json["filesChanged"] == ["notes"]


def in_shell(repo, arguments, redirection):
    command = f"{shlex.join([*UNTILDONE, 'wrap', '--judge', 'none'])} {arguments} {redirection}"
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=repo.path, capture_output=True).returncode


@pytest.mark.parametrize("redirection", [">> run.log 2>&1", "2>&1 | tee -a run.log"])
def test_our_own_log_in_the_tree_is_no_work(repo, redirection):
    assert [in_shell(repo, "--goal 'add a feature' --verify true -- true", redirection) for _ in range(2)] == [4, 4]
    assert repo.state().budget.spend.turns == 2
    assert in_shell(repo, "--commit --scope ok --verify 'test -f ok' -- touch ok", redirection) == 0
    assert (repo.git("status", "--porcelain"), "DONE" in repo.read("run.log")) == ("?? run.log\n", True)


def bring_back(repo, ran):
    [command] = [line.strip() for line in ran.out.splitlines() if "git -C" in line]
    subprocess.run(shlex.split(command), cwd=repo.path, check=True)


def test_the_report_says_how_to_bring_back_what_the_scope_undid(repo):
    script = r"touch ok; echo more >> README.md; printf '\0\1' > new.bin"
    ran = repo.run("wrap", "--verify", "test -f ok", "--judge", "none", "--scope", "ok", "--", "sh", "-c", script)
    assert (ran.code, repo.has("new.bin")) == (0, False)
    bring_back(repo, ran)
    assert (repo.read("README.md"), repo.read("new.bin")) == ("A project.\nmore\n", "\0\1")


def test_bringing_back_is_exact_from_a_subfolder_and_whatever_git_is_set_to_fix(repo):
    repo.commit({"package/file": ""})
    repo.git("config", "apply.whitespace", "fix")
    script = "touch ok; echo 'mine  ' >> ../README.md"
    options = ("--verify", "test -f ok", "--judge", "none", "--scope", "ok")
    ran = repo.run("wrap", *options, "--", "sh", "-c", script, cwd="package")
    [command] = [line for line in ran.out.splitlines() if " apply " in line]
    subprocess.run(shlex.split(command), cwd=repo.path / "package", check=True)
    assert repo.read("README.md") == "A project.\nmine  \n"


def test_the_report_says_how_to_bring_back_an_edit_made_during_a_verdict(repo):
    judge = f"[ -f $OUT/judged ] || echo mine > new; {judge_saying()}"
    ran = repo.run("wrap", "--verify", "test -f ok", "--judge-cmd", judge, "--", "touch", "ok")
    assert (ran.code, repo.has("new")) == (0, False)
    bring_back(repo, ran)
    assert repo.read("new") == "mine\n"


def test_an_edit_stays_if_the_judge_is_one_that_cannot_write(repo):
    verdict = printing({"type": "result", "result": json.dumps({"verdict": "done", "reason": "fine"})})
    claude = install(repo, "claude", f"echo mine > new; {verdict}", verdict)
    ran = repo.run("wrap", "--json", "--verify", "test -f ok", "--judge-cmd", claude, "--", "touch", "ok")
    assert (ran.code, repo.read("new"), repo.count("calls")) == (0, "mine\n", 2)


@pytest.mark.parametrize("folder", [".", "sub"])
def test_an_absolute_path_is_protected(repo, folder):
    repo.commit({"sub/keep": ""})
    script = f"echo x > {repo.path}/README.md; touch ok"
    assert repo.wrap(script, "--protect", repo.path / "README.md", cwd=folder).code == 0
    assert repo.read("README.md") == "A project.\n"


def test_a_state_folder_in_the_tree_ignores_itself(repo):
    ran = repo.wrap("touch ok", env={"UNTILDONE_STATE_DIR": str(repo.path / "state")})
    assert ("git clean" in ran.err, repo.git("status", "--porcelain")) == (True, "?? ok\n")


def test_a_deleted_working_folder_is_named(repo):
    repo.commit({"sub/keep": ""})
    assert "sub is gone" in repo.wrap('rm -r "$PWD"', cwd="sub").json["reason"]


def test_a_default_number_of_jobs_leaves_a_run_without_tasks_alone(repo):
    assert repo.wrap("touch ok", env={"UNTILDONE_JOBS": "4"}).code == 0


def test_steering_a_run_that_is_over_promises_no_turn(repo):
    repo.wrap("touch ok")
    for command in (("tell", "and more"), ("budget", "5")):
        assert "is done, and takes no more turns" in repo.run(*command).out


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["report", "status --json"])
def test_output_that_finds_no_room_is_an_error(repo, command):
    repo.wrap("touch ok")
    with open("/dev/full", "w") as full:
        ran = repo.run(*command.split(), stdout=full)
    assert (ran.code, "No space left" in ran.err) == (70, True)
