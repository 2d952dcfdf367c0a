"""What the user is told when the sandbox refuses something, or cannot start."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.isolation.conftest import fetch
from tests.support.repo import UNTILDONE, wrap_arguments
from tests.support.tools import need


def test_the_ending_gives_the_amend_line_and_it_works(repo, server):
    proxied, direct = server(), server()
    needs = [fetch(proxied.address, through_proxy=True), fetch(direct.address), "touch $OUT/data", "mkdir -p ~/.tool/x"]
    script = "".join(f"{each} || failed=1\n" for each in needs)
    script += 'touch ~/.bashrc .git/hooks/x; [ "$failed" ] || touch ok'
    verify = ': "${SERVICE_TOKEN:?}"; test -f ok'
    env = {"SERVICE_TOKEN": "made-up-value"}
    ran = repo.wrap(script, "--isolate", "--max-iterations", "2", verify=verify, env=env)
    assert ran.code != 0
    assert f"connect to {proxied.address}" in repo.prompts()[1]
    report = repo.run("report").out
    assert "Refused by the sandbox" in report and "bashrc" in report
    options = {each["action"]: each["option"] for each in ran.json["sandboxRefused"]}
    assert options[f"write {Path.home()}/.bashrc"] == options[f"write {repo.path}/.git/hooks/x"] == ""

    amend = re.search(r"^`(untildone amend .*)`$", ran.json["need"], re.MULTILINE)[1]
    assert repo.shell(amend, env).returncode == 0
    resumed = repo.run("resume", "--json", env=env)
    assert resumed.ending[:2] == (0, "done")
    assert (proxied.hits, direct.hits) == (1, 1)
    assert not any(each["option"] for each in resumed.json["sandboxRefused"])


def test_a_set_up_that_was_refused_names_the_option(repo):
    ran = repo.wrap("touch ok", "--isolate", "--worktree", "--setup", "touch $OUT/data")
    assert ran.code == 2 and f"add --allow-write {repo.outside}" in ran.json["need"]


@pytest.mark.parametrize(
    ("missing", "remedy"), [("srt", "npm install"), ("socat", "apt install socat"), ("node", "Node")]
)
def test_without_a_part_the_run_is_refused_and_doctor_says_so(repo, tmp_path, missing, remedy):
    for name in {"git", "sh", "bash", "node", "srt", "bwrap", "socat", "rg"} - {missing}:
        (tmp_path / name).symlink_to(shutil.which(name))
    ran = repo.wrap("echo > ok", "--isolate", env={"PATH": str(tmp_path)})
    assert ran.code == 2 and remedy in ran.json["need"]
    assert not repo.has("ok")
    checks = repo.run("doctor", "--json", env={"PATH": str(tmp_path)}).json["checks"]
    assert [(each["status"], remedy in each["remedy"]) for each in checks if each["subject"] == "isolate"] == [
        ("absent", True)
    ]


def test_doctor_tries_a_sandbox(repo):
    checks = repo.run("doctor", "--json").json["checks"]
    assert [each["status"] for each in checks if each["subject"] == "isolate"] == ["ok"]


def test_where_the_kernel_forbids_it_the_run_is_refused(repo):
    forbidding = [need("bubblewrap/bin/bwrap"), "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    argv = [*forbidding, *UNTILDONE, *wrap_arguments("touch ok", "--isolate")]
    done = subprocess.run(argv, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 2 and "user namespaces" in done.stdout
    assert not repo.has("ok")


@pytest.mark.parametrize(
    "option", [("--allow-host", "https://example.com/x"), ("--allow-host", "*"), ("--allow-env", "TOKEN=made-up-value")]
)
def test_a_bad_value_is_refused(repo, option):
    ran = repo.wrap("touch ok", "--isolate", *option)
    assert ran.code == 2 and option[0] in ran.json["reason"] and "made-up" not in ran.out


def test_allowing_without_isolating_gets_a_warning(repo):
    assert "warning: nothing is confined" in repo.wrap("touch ok", "--allow-host", "example.com").err


def test_a_slow_search_for_a_program_does_not_stop_the_sandbox(repo):
    slow_once = f"#!/bin/sh\nmkdir {repo.outside}/was-slow 2>/dev/null && exec sleep 5\ncommand -v $1\n"
    (repo.outside / "which").write_text(slow_once)
    (repo.outside / "which").chmod(0o755)
    ran = repo.run("check", "--isolate", "--verify", "true", env={"PATH": f"{repo.outside}:{os.environ['PATH']}"})
    assert ran.code == 0 and (repo.outside / "was-slow").exists()


def test_continuing_without_isolation_gets_a_warning(repo):
    assert repo.wrap("touch first", "--isolate", "--max-iterations", "1").code == 3
    assert "now continues without it" in repo.wrap("touch first", "--max-iterations", "2").err


def test_no_option_is_offered_for_a_protected_file_behind_a_link_or_for_gits_own_touches(repo):
    (Path.home() / ".bashrc").symlink_to(repo.outside / "bashrc")
    (repo.outside / "bashrc").touch()
    ran = repo.wrap("echo >> $OUT/bashrc; touch README.md ok; git add -A; git commit -m x", "--isolate", "--worktree")
    assert ran.json["sandboxRefused"] == [{"action": f"write {repo.outside}/bashrc", "option": ""}]
