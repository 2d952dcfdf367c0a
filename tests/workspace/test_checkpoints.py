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
