"""`rollback` does what it says, and says what it left."""

import pytest

LINES = "top\n1\n2\n3\n4\nbottom\n"
EDITED = LINES.replace("top", "agent")
EDIT_TOP = "sed s/top/agent/ a > b; mv b a; touch ok"
anywhere = pytest.mark.parametrize("place", [(), ("--worktree",)], ids=["in place", "in a copy"])


@anywhere
@pytest.mark.parametrize("repeated", [False, True])
def test_the_agents_lines_go_and_the_users_in_the_same_file_stay(repo, place, repeated):
    repo.commit({"a": LINES})
    repo.wrap(EDIT_TOP, *place)
    repo.write("a", EDITED + "mine\n")
    if repeated:  # a start takes the user's edit into the baseline
        assert repo.wrap(EDIT_TOP, *place).ending == (0, "done", 1)
    assert "2 files changed." in repo.run("rollback", "0").out
    assert (repo.read("a"), repo.has("ok")) == (LINES + "mine\n", False)
    repo.run("rollback", "undo")
    assert (repo.read("a"), repo.has("ok")) == (EDITED + "mine\n", True)
    repo.run("rollback", "0")
    assert repo.run("resume", "--json").ending == (0, "done", 2)
    assert (repo.read("a"), repo.has("ok")) == (EDITED + "mine\n", True)


@anywhere
def test_a_file_where_the_user_edited_the_agents_lines_is_left_and_named(repo, place):
    repo.commit({"a": LINES})
    repo.wrap(EDIT_TOP, *place)
    mine = repo.write("a", LINES.replace("top", "mine")).read_text()
    for changed in ("1 file changed.", "No file changed."):
        said = repo.run("rollback", "0").out
        assert (changed in said, "same lines: a" in said, repo.read("a"), repo.has("ok")) == (True, True, mine, False)


def test_work_from_a_copy_comes_back_again_after_a_rollback_to_the_middle(repo):
    repo.wrap("echo $UNTILDONE_ITERATION > n", "--worktree", verify="grep '[2-9]' n")
    repo.run("rollback", "1")
    assert repo.read("n") == "1\n"
    assert (repo.run("resume").code, repo.read("n")) == (0, "3\n")


def test_it_says_so_when_the_work_never_reached_the_tree(repo):
    repo.wrap("touch ok", "--branch", "fix")
    said = repo.run("rollback", "0").out
    assert ("none in your tree" in said, "The branch fix stays" in said) == (True, True)


def test_a_commit_stays_and_later_work_is_committed_on_top(repo):
    repo.wrap("touch ok f$UNTILDONE_ITERATION", "--commit")
    assert "stays in your history" in repo.run("rollback", "0").out
    assert (repo.run("resume").code, repo.git("status", "--porcelain")) == (0, "")
    assert repo.git("ls-files").split() == ["README.md", "f2", "ok"]


def test_an_edited_file_in_a_folders_place_stays(repo):
    repo.commit({"docs/page": "old\n"})
    assert repo.wrap("rm -r docs; echo agent > docs; touch ok").code == 0
    repo.write("docs", "agent\nmine\n")
    ran = repo.run("rollback", "0")
    assert (repo.read("docs"), repo.has("ok")) == ("agent\nmine\n", False)
    assert "docs" in ran.out + ran.err
