"""Which tree a command acts on, and what that tree's configuration file makes it run."""

import pytest

CONFIG = """\
verify: test -f ok
notify: touch notified
setup: |
  touch first
  touch second
judgeCmd: echo judging
fallback: [sh other.sh]
"""


@pytest.mark.parametrize("make", ["git init -q inner", "git worktree add -q inner", "mkdir inner"])
def test_a_command_never_acts_on_the_tree_around_its_own(repo, make):
    repo.commit({".gitignore": "inner/\n", "src/a": ""})
    repo.wrap("touch ok")
    repo.shell(make)
    for command in (["status"], ["rollback", "0"]):
        ran = repo.run(*command, cwd="inner")
        assert (ran.code, "There is no run" in ran.err, repo.has("ok")) == (2, True, True)
    assert repo.run("status", cwd="src").code == 0


def test_a_dry_run_names_each_command_of_the_projects_file(repo):
    repo.commit({".untildone/config.yaml": CONFIG, "src/a": ""})
    banner = repo.run("wrap", "--dry-run", "--json", "--", "true", cwd="src").json["banner"]
    prefix = "from ../.untildone/config.yaml, "
    assert [line.removeprefix(prefix) for line in banner if line.startswith(prefix)] == [
        "verify: test -f ok",
        "setup: touch first",
        "setup: touch second",
        "fallback: sh other.sh",
        "judgeCmd: echo judging",
        "notify: touch notified",
    ]


def test_the_banner_leaves_out_what_is_overridden_and_resume_survives_a_broken_file(repo):
    repo.commit({".untildone/config.yaml": CONFIG})
    ran = repo.wrap("true", "--max-iterations", "1", verify="test -f other")
    assert "config.yaml, notify: touch notified" in ran.err
    assert ("judgeCmd" in ran.err, "test -f ok" in ran.err) == (False, False)
    repo.write(".untildone/config.yaml", "[")
    repo.write("other")
    assert repo.run("resume").code == 0


def test_the_projects_setup_is_named_before_it_runs(repo):
    repo.commit({".untildone/config.yaml": "worktree: true\nsetup: exit 9\n"})
    ran = repo.wrap("touch ok")
    assert (ran.code, ran.err.count("config.yaml, setup: exit 9")) == (2, 1)
