"""The printed jobs, run as their schedulers would run them."""

import os
import plistlib
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.repo import Repo

AWKWARD = r"""100% of "it's" $HOME `id` \% a\\b ;#é"""
WRAP = ("--verify", "test -f ok", "--judge", "none", "--", "my-agent", AWKWARD, "")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An awkwardly named folder, and an agent that only the user's own PATH finds."""
    made = Repo(tmp_path.resolve() / "it's 100% mine")
    agent = made.outside / "my-agent"
    agent.write_text('#!/bin/sh\nprintf "%s|" "$@" > ok\n')
    agent.chmod(0o755)
    monkeypatch.setenv("PATH", f"{made.outside}:{os.environ['PATH']}")
    return made


def bare():
    return {"cwd": "/", "env": {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin"}, "capture_output": True}


@pytest.mark.parametrize("unescaped", [r"\\(%)", r"\\([%\\])"], ids=["cronie", "vixie"])
def test_the_cron_line_runs_in_a_bare_environment(project, unescaped):
    (line,) = project.run("schedule", *WRAP).out.splitlines()
    command = line.split(" ", 5)[5]
    assert "%" not in re.sub(r"\\.", "", command)  # cron would end the command there
    ran = subprocess.run(["/bin/sh", "-c", re.sub(unescaped, r"\1", command)], **bare())
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
    assert project.read("ok") == f"{AWKWARD}||"
    assert project.state().lifecycle.ending.outcome == "done"  # in the state folder that the user's shell has


def test_the_launchd_job_runs(project):
    job = plistlib.loads(project.run("schedule", "--format", "launchd", "--at", "3:30", *WRAP).out.encode())
    assert job["StartCalendarInterval"] == [{"Hour": 3, "Minute": 30}]
    subprocess.run(job["ProgramArguments"], cwd=job["WorkingDirectory"], env=job["EnvironmentVariables"], check=True)
    assert project.read("ok") == f"{AWKWARD}||"


def test_the_systemd_units_are_quoted_for_systemd(project):
    out = project.run("schedule", "--format", "systemd", "--goal", "two\nlines", *WRAP).out
    assert r'''my-agent "100%% of \"it's\" $$HOME `id` \\%% a\\\\b ;#é" ""''' in out
    assert r'--goal "two\x0alines"' in out
    units = re.findall(r"^# \S+/(\S+)\n((?:[^#\n].*\n|\n)+)", out, re.MULTILINE)
    assert [name.rpartition(".")[2] for name, _ in units] == ["service", "timer"]
    if sys.platform == "linux" and shutil.which("systemd-analyze"):
        files = [project.write(name, text) for name, text in units]
        verified = subprocess.run(["systemd-analyze", "verify", *files], capture_output=True, text=True)
        assert (verified.returncode, verified.stderr) == (0, "")


@pytest.mark.parametrize(
    ("when", "cron", "systemd", "launches"),
    [
        ((), "0 * * * *", "00/1:00:00", 1),
        (("--every", "15m"), "*/15 * * * *", "*:00/15:00", 4),
        (("--every", "6h"), "0 */6 * * *", "00/6:00:00", 4),
        (("--at", "23:05"), "5 23 * * *", "23:05:00", 1),
    ],
)
def test_times(project, when, cron, systemd, launches):
    def printed(kind):
        return project.run("schedule", "--format", kind, *when, *WRAP).out

    assert printed("cron").startswith(f"{cron} cd ")
    assert f"OnCalendar=*-*-* {systemd}\n" in printed("systemd")
    assert len(plistlib.loads(printed("launchd").encode())["StartCalendarInterval"]) == launches


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--every", "7m"), "must divide"),
        (("--every", "90m"), "must divide"),
        (("--every", "often"), "--every"),
        (("--at", "25:00"), "24-hour"),
        (("--at", "3:00", "--every", "1h"), "Keep one"),
        (("--goal", "two\nlines"), "line break"),
        (("--max-time", "soon"), "--max-time"),
    ],
)
def test_a_job_that_would_fail_is_not_printed(project, options, cause):
    ran = project.run("schedule", *options, *WRAP)
    assert (ran.code, ran.out) == (2, "")
    assert cause in ran.err


def test_keys_are_named_and_never_printed(project):
    ran = project.run("schedule", *WRAP, env={"ANTHROPIC_API_KEY": "hunter2hunter2"})
    assert "ANTHROPIC_API_KEY" in ran.err
    assert "hunter2" not in ran.out + ran.err
    assert not project.folders()
