"""State that a release wrote opens, whole, and continues. Never rewrite an archive here: add one with freeze.py."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.formats.freeze import PLACE
from tests.support.repo import Repo
from untildone.core.events import FORMAT, Noted
from untildone.store.folders import Project
from untildone.store.runs import Run

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))
SCENARIOS = ("done", "blocked", "crashed", "measuring")


@pytest.fixture(params=RELEASES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def thaw(request, tmp_path):
    """Gives a frozen tree, with its state where this version looks for it."""
    place = tmp_path.resolve()
    subprocess.run(["tar", "-xf", request.param, "--no-same-owner"], cwd=place, check=True)

    def tree(name):
        repo = Repo(place / name)
        Project(repo.path).path.parent.mkdir(parents=True)
        shutil.move(place / "state/trees" / Project(PLACE / name).path.name, Project(repo.path).path)
        Project(repo.path).create()
        repo.frozen_status = json.loads((place / "status.json").read_text())[name]
        return repo

    return tree


def holds(now, then):
    """Later versions may add keys."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_current_format_has_an_archive():
    contents = (subprocess.run(["tar", "-xOf", each], capture_output=True, check=True).stdout for each in RELEASES)
    assert any(b'"format":%d,' % FORMAT in content for content in contents)


@pytest.mark.parametrize("name", SCENARIOS)
def test_it_opens_whole(thaw, name):
    repo = thaw(name)
    folder = repo.folders()[-1]
    assert Run.open(folder).state == Run.open(folder, replay_all=True).state
    assert holds(repo.run("status", "--json").json, repo.frozen_status)
    for command in ("status", "log", "diff", "northstar", "report --format html"):
        assert repo.run(*command.split()).code == 0


def test_a_done_run_is_still_done_with_no_turn(thaw):
    repo = thaw("done")
    assert repo.run("resume", "--json").ending == (0, "done", 2)
    assert "+a" in repo.run("diff", "1").out


def test_a_blocked_plan_takes_its_answer(thaw):
    repo = thaw("blocked")
    assert repo.run("tell", "use blue").code == 0
    assert repo.run("resume", "--json").ending == (0, "done", 3)


def test_a_crashed_run_goes_on_with_its_work(thaw):
    repo = thaw("crashed")
    assert repo.run("resume", "--json").ending == (0, "done", 3)
    assert (repo.read("work"), [note.text for note in repo.events(Noted)]) == ("1\n2\n", ["back again"])
    assert repo.run("rollback", "1").code == 0
    assert (repo.read("work"), repo.has("half")) == ("1\n", False)


def test_an_optimize_run_goes_on_from_its_best(thaw):
    repo = thaw("measuring")
    assert repo.run("resume", "--json").ending == (0, "done", 3)
    rows = map(json.loads, repo.read(".until-done/results.jsonl").splitlines())
    assert [(row["action"], row["metric"]) for row in rows][1:] == [("keep", 7), ("revert", 9), ("keep", 3)]


def everything_in(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        *("status", "status --json", "log", "diff", "report", "watch", "northstar", "tasks", "results"),
        *("resume", "tell x", "budget 5", "stop", "cancel", "approve", "rollback 1", "archive", "rm"),
        *("check --verify true", "wrap --verify true --judge none --fresh -- true", "gc --days 0"),
    ],
)
def test_state_from_a_newer_version_is_refused_and_left_untouched(repo, command):
    repo.wrap("echo > work", "--max-iterations", "1")
    shutil.copytree(repo.folders()[0].path, repo.folders()[0].path.with_name("0-older"))
    journal = repo.folders()[-1].journal
    journal.write_text(journal.read_text().replace(f'"format":{FORMAT},', '"format":999,', 1))
    before = everything_in(os.environ["UNTILDONE_STATE_DIR"])
    ran = repo.run(*command.split())
    assert everything_in(os.environ["UNTILDONE_STATE_DIR"]) == before
    if not command.startswith("gc"):
        assert (ran.code, "written by a newer untildone" in ran.err + ran.out) == (2, True), ran
