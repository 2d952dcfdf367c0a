import os

import pytest

from untildone.store.folders import Project
from untildone.workspace import checkpoints as module
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.merging import merge


@pytest.fixture
def shadow(repo):
    made = Checkpoints(Project(repo.path).shadow, repo.path)
    made.prepare()
    return made


def test_restore_is_exact_for_modes_links_line_ends_and_folders(repo, shadow):
    repo.write(".gitattributes", "* text eol=crlf\n")
    repo.write("run.sh", "a\nb\r\n", executable=True)
    repo.write("thing/inside", "x")
    (repo.path / "link").symlink_to("run.sh")
    before = shadow.first_snapshot()
    os.system(f"cd {repo.path} && rm -r thing link && echo y > thing && echo z > link && echo c > run.sh")
    (repo.path / "run.sh").chmod(0o644)
    assert shadow.restore(shadow.snapshot(), before) == []
    assert (repo.path / "run.sh").read_bytes() == b"a\nb\r\n"
    assert shadow.thorough_snapshot() == before


def test_restore_never_overwrites_what_changed_after_its_checkpoint(repo, shadow):
    before = shadow.first_snapshot()
    repo.write("README.md", "the agent's")
    repo.write("new", "the agent's")
    now = shadow.snapshot()
    repo.write("README.md", "the user's, a moment ago")
    assert shadow.restore(now, before) == ["README.md"]
    assert (repo.read("README.md"), repo.has("new")) == ("the user's, a moment ago", False)


def test_restore_leaves_an_ignored_file_in_its_way_alone(repo, shadow):
    repo.write("config", "old")
    before = shadow.first_snapshot()
    (repo.path / "config").unlink()
    repo.write(".gitignore", "config\n")
    now = shadow.snapshot()
    repo.write("config", "precious")
    assert (shadow.restore(now, before), repo.read("config")) == (["config"], "precious")


def test_tracked_files_are_kept_whatever_the_ignore_rules_say(repo, shadow):
    repo.commit({"build/tracked": "x"})
    repo.write(".gitignore", "build/\n")
    repo.write("build/untracked")
    assert [path for path in shadow.entries(shadow.first_snapshot()) if "/" in path] == ["build/tracked"]


def test_large_files_are_left_out_and_many_files_show_progress(repo, shadow, monkeypatch):
    monkeypatch.setattr(module, "LARGEST_FILE_BYTES", 100)
    monkeypatch.setattr(module, "_BATCH_FILES", 2)
    for name in "abcd":
        repo.write(name, name)
    repo.write("big [1].bin", "x" * 101)
    progress = []
    tree = shadow.first_snapshot(lambda *counts: progress.append(counts))
    assert (sorted(shadow.entries(tree)), shadow.skipped) == (["README.md", *"abcd"], {"big [1].bin"})
    assert progress == [(0, 5), (2, 5), (4, 5), (5, 5)]


def test_a_file_against_a_folder_is_a_conflict(shadow):
    base, entry = shadow.first_snapshot(), shadow.store(b"x")
    ours, theirs = shadow.compose(base, {"a": entry}), shadow.compose(base, {"a/b": entry, "c": entry})
    assert merge(shadow, base, ours, theirs) == ({"c": entry}, {"a/b": entry})
    assert merge(shadow, base, theirs, ours) == ({}, {"a": entry})


def test_a_later_start_sees_edits_and_files_that_the_user_has_forced_in(repo, shadow):
    repo.commit({".gitignore": "build/\n*.log\n", "gone": "x", "build0": "x"})
    for name in ("build/forced", "build/other", "forced.log", "forced.log.log"):
        repo.write(name)
    before = shadow.first_snapshot()
    repo.git("add", "--force", "build/forced", "forced.log")
    repo.write("README.md", "edited")
    (repo.path / "gone").unlink()
    changed = [change.path for change in shadow.changes(before, shadow.first_snapshot())]
    assert changed == ["README.md", "build/forced", "forced.log", "gone"]
