"""Git's errors keep their cause, and each tree has one root."""

import os
import subprocess

import pytest

from untildone.errors import Invalid
from untildone.system import git


def error_of(repo, *arguments):
    with pytest.raises(git.GitError) as raised:
        git.read(repo.path, *arguments)
    return raised.value


def test_a_stale_lock_is_named_with_the_subcommand_after_options(repo):
    repo.write(".git/index.lock")
    error = error_of(repo, "-c", "core.quotePath=false", "--literal-pathspecs", "add", "-A")
    assert error.cause.startswith("git add failed") and "index.lock" in error.cause
    assert "delete that lock file" in error.remedy


def test_a_corrupt_object_is_named(repo):
    blob = repo.git("rev-parse", "HEAD:README.md").strip()
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    repo.write(f".git/objects/{blob[:2]}/{blob[2:]}", "not zlib")
    assert "git fsck" in error_of(repo, "cat-file", "blob", blob).remedy


def test_a_corrupt_index_does_not_look_like_an_empty_one(repo):
    repo.write(".git/index", "short")
    with pytest.raises(git.GitError, match="damaged index"):
        git.tracked_among(repo.path, ["README.md"])


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("fatal: unable to write loose object file: No space left on device", "Free some disk space"),
        ("fatal: sha1 file '.git/index.lock' write error. Out of diskspace", "Free some disk space"),
        ("fatal: Unable to create '/r/.git/index.lock': Permission denied", "Give your user access"),
        ("error: insufficient permission for adding an object to repository database", "Give your user access"),
        ("fatal: detected dubious ownership in repository at '/r'", "safe.directory"),
        ("fatal: something new", "Fix that"),
    ],
)
def test_the_remedy_fits_the_cause(said, remedy):
    stderr = ("warning: noise\n" * 100 + said).encode()
    error = git.error_of(subprocess.CompletedProcess(["git", "add"], 128, b"", stderr))
    assert (error.cause, remedy in error.remedy) == (f"git add failed: {said}.", True)


def test_a_repository_that_git_refuses_does_not_look_like_none(repo, monkeypatch):
    assert (git.has_repository(repo.path), git.has_repository(repo.outside)) == (True, False)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(Invalid, match="dubious ownership"):
        git.require_repository(repo.path, "There is none.", "Make one.")


def test_the_root_of_each_kind_of_folder(repo):
    repo.commit({".gitignore": "ignored/\n", "src/deep/a": ""})
    repo.git("init", "-q", "inner")
    repo.git("worktree", "add", "-q", "linked")
    roots = {
        "src/deep": ".",
        "ignored/below": "ignored/below",
        "inner/below": "inner",
        "linked/src": "linked",
        "../repo-outside/below": "../repo-outside/below",
    }
    for folder, root in roots.items():
        os.makedirs(repo.path / folder, exist_ok=True)
        assert git.tree_root((repo.path / folder).resolve()) == (repo.path / root).resolve()
