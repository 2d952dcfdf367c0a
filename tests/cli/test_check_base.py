"""`check --base` sees what git sees as changed since the base, and nothing else."""

import pytest

from tests.loop.test_committing_like_git import add_submodule
from tests.support.repo import Repo
from untildone.commands import check_base
from untildone.store.folders import Project
from untildone.workspace.checkpoints import Checkpoints


def changed_since(repo, ref):
    project = Project(repo.path)
    checkpoints = Checkpoints(project.shadow, repo.path)
    checkpoints.prepare()
    disk = checkpoints.first_snapshot()
    base = check_base.checkpoint_at(check_base.merge_base(repo.path, ref), checkpoints, disk, repo.outside)
    return [change.path for change in checkpoints.changes(base, disk)]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_conversions_modes_and_a_sparse_checkout_are_no_changes(tmp_path, object_format):
    repo = Repo(tmp_path.resolve() / "repo")
    repo.git("init", "-q", f"--object-format={object_format}")
    repo.commit({"lf": "a\n", "crlf": "a\r\n", "tool": "#!/bin/sh\n", "out/test_a.sh": "", "edited": "1", "gone": ""})
    repo.shell("git config core.autocrlf true; git config core.fileMode false; git sparse-checkout set --cone in")
    repo.shell("chmod -x tool; git update-index --assume-unchanged edited; echo 2 > edited; rm gone; touch new")
    assert changed_since(repo, "HEAD") == ["edited", "gone", "new"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (":", []),
        ("echo true > sub/test_a.sh; touch sub/new", ["sub/new", "sub/test_a.sh"]),
        ("echo true > sub/test_a.sh; git -C sub commit -qam c; git commit -qam c", ["sub/test_a.sh"]),
        ("git submodule deinit -q sub", []),
        ("git rm -q sub", [".gitmodules", "sub/other", "sub/test_a.sh"]),
    ],
)
def test_a_submodule_is_compared_with_its_commit_at_the_base(repo, change, expected):
    add_submodule(repo, "sub", {"test_a.sh": "false\n", "other": ""})
    repo.git("tag", "base")
    repo.shell(change).check_returncode()
    assert changed_since(repo, "base") == expected


def test_a_test_weakened_in_a_submodule_does_not_pass(repo):
    add_submodule(repo, "sub", {"test_a.sh": "false\n"}).write("test_a.sh", "true\n")
    check = ("check", "--judge", "none", "--verify", "sh sub/test_a.sh")
    assert (repo.run(*check).code, repo.run(*check, "--base", "HEAD").code) == (0, 1)


def test_a_submodule_that_lacks_its_old_commit_is_refused(repo):
    add_submodule(repo, "sub", {"a": ""})
    repo.git("update-index", "--cacheinfo", f"160000,{'1' * 40},sub")
    repo.git("commit", "-qm", "elsewhere")
    ran = repo.run("check", "--judge", "none", "--verify", "true", "--base", "HEAD")
    assert (ran.code, "the submodule sub lacks 1111111111" in ran.err) == (2, True)
