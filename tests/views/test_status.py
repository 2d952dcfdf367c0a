import subprocess
import sys
import time

import pytest

from tests.support.repo import UNTILDONE, finish, wait_until
from tests.support.runs import crashed_run, live_run, release
from untildone.store.folders import Project


def test_a_live_run_is_read_without_being_disturbed(repo):
    process = live_run(repo)
    folder = repo.folders()[-1]
    index = Project(repo.path).shadow / "index"
    before = index.stat().st_mtime_ns, index.read_bytes()

    assert repo.run("status").out == f"{folder.name} · running · turn 2/20 · verify failed (exit 1)\n"
    status = repo.run("status", "--json", folder.name).json
    assert (status["state"], status["outcome"], status["exitCode"], status["iterations"]) == ("running", None, None, 2)
    assert wait_until(lambda: "holding on" in repo.run("status", "--detail", "main").out)
    assert repo.run("ls", "--json").json["runs"][0]["state"] == "running"
    assert "+one" in repo.run("diff").out
    assert "has not ended" in repo.run("diff", "2").err
    assert repo.run("report").out.startswith("# Running")
    assert "Running</h1>" in repo.run("report", "--format", "html").out
    assert (index.stat().st_mtime_ns, index.read_bytes()) == before

    release(repo)
    assert finish(process).ending == (0, "done", 2)
    assert repo.run("status").out == f"{folder.name} · done · turn 2/20 · the checks passed\n"


def test_a_crashed_run_is_called_crashed_everywhere(repo):
    crashed_run(repo)
    assert " · crashed · turn 2/20 · " in repo.run("status").out
    assert repo.run("status", "--json").json["state"] == "crashed"
    assert "crashed" in repo.run("ls").out
    assert "crashed" in repo.run("log", "-f").out.splitlines()[-1]
    assert repo.run("watch").out.startswith("CRASHED")
    assert 'errors="1"' in repo.run("report", "--format", "junit").out


def test_a_wait_counts_down(repo):
    until = int(time.time()) + 7200
    repo.start_wrap(f"echo 'Claude AI usage limit reached|{until}'; exit 1")
    wait_until(lambda: repo.folders() and repo.state().budget.wait)
    assert any(f" · waiting {hours}" in repo.run("status").out for hours in ("1:5", "2:0", "1:5"))
    status = repo.run("status", "--json").json
    assert status["state"] == "waiting"
    assert until <= status["waitingUntil"] < until + 600


def test_the_task_and_its_phase_are_shown(repo):
    repo.commit({"plan.yaml": "- {id: T1, title: Make it, phase: green, ciCommands: [test -f ok]}\n"})
    live_run(repo, "--plan", "plan.yaml")
    assert "turn 2/20 · task T1 (green) · 0/1 tasks closed" in repo.run("status").out
    status = repo.run("status", "--json").json
    assert (status["task"], status["phase"]) == ("T1", "green")


def test_a_stop_hooks_run_is_waiting_and_not_crashed(repo):
    crashed_run(repo)
    lane = repo.folders()[-1].path.parent
    lane.rename(lane.with_name("hook-claude"))
    assert repo.run("status", "--json").json["state"] == "crashed"  # the lane's name alone makes no hook
    repo.folders()[-1].conversation.write_text("id")
    assert "waiting for the agent to stop" in repo.run("status").out
    assert repo.run("status", "--json").json["state"] == "waiting"


def test_plain_status_imports_neither_click_nor_the_core(repo):
    repo.wrap("touch ok")
    ran = subprocess.run([sys.executable, "-X", "importtime", *UNTILDONE, "status"], cwd=repo.path, capture_output=True)
    assert b" done " in ran.stdout
    assert not [name for name in (b"click", b"msgspec", b"untildone.core") if name in ran.stderr]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda kept: kept[:40], lambda kept: kept.replace(b"done", b"gone")])
def test_a_damaged_glance_is_replayed_and_mended(repo, damage):
    repo.wrap("touch ok")
    file, line = repo.folders()[-1].path / "glance", repo.run("status").out
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert repo.run("status").out == line
    assert file.read_bytes() != damaged


def test_what_another_command_records_outdates_the_glance(repo):
    repo.wrap("true")
    repo.run("budget", "33")
    assert "turn 2/33" in repo.run("status").out


@pytest.mark.parametrize("command", ["status", "log", "diff", "northstar", "report", "watch"])
def test_no_run_is_one_clear_message(repo, command):
    ran = repo.run(command)
    assert (ran.code, ran.out) == (2, "")
    assert "There is no run" in ran.err
