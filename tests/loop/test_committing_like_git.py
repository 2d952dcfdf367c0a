"""--commit and --branch respect the state and the settings of the user's repository, as git would."""

import re

import pytest

from tests.support.repo import Repo

GOOD = "grep -q good src"
FIX = "sed s/bad/good/ src > $OUT/new; cat $OUT/new > src"
BRANCH = ("--branch", "fix")
either = pytest.mark.parametrize("how", [("--commit",), BRANCH], ids=["commit", "branch"])


def deliver(repo, how=("--commit",), script=FIX, verify=GOOD):
    """Run to `done`, and return the delivery's summary."""
    ran = repo.wrap(script, *how, verify=verify)
    assert ran.code == 0, ran
    return ran.json["delivered"]


def tip(how):
    return "fix" if how == BRANCH else "HEAD"


def status(repo):
    return repo.git("status", "--porcelain").splitlines()


def changed_by(repo, commit):
    return repo.git("show", "--name-only", "--no-renames", "--format=", commit).split()


OPERATIONS = {
    "a merge": "git merge topic",
    "a rebase": "git rebase topic",
    "`git am`": "git format-patch -1 --stdout topic~ | git am",
    "a cherry-pick": "git cherry-pick topic~ topic || git commit -qam resolved",
    "a revert": "git revert --no-commit HEAD",
    "a bisect": "git bisect start",
    "unresolved conflicts": "git cherry-pick --no-commit topic~",
}


def diverge(repo):
    repo.commit({"a": "1\n", "src": "bad\n"})
    repo.git("checkout", "-qb", "topic")
    repo.commit({"a": "2\n"})
    repo.commit({"b": "2\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"a": "3\n"})


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_in_progress_is_announced_and_left_alone(repo, name):
    diverge(repo)
    repo.git("worktree", "add", "-q", "../linked")
    linked = Repo(repo.path.parent / "linked")
    linked.shell(OPERATIONS[name])
    before = linked.git("ls-files", "--stage"), linked.git("rev-parse", "HEAD")
    ran = linked.wrap(FIX, "--commit", verify=GOOD)
    assert (ran.code, name in ran.json["reason"]) == (5, True), ran
    assert ran.err.index(name) < ran.err.index("turn 1")
    assert (linked.git("ls-files", "--stage"), linked.git("rev-parse", "HEAD")) == before


@either
def test_resume_commits_once_the_operation_is_over(repo, how):
    diverge(repo)
    repo.git("bisect", "start")
    assert repo.wrap(FIX, *how, verify=GOOD).code == 5
    repo.git("bisect", "reset")
    assert (repo.run("resume").code, changed_by(repo, tip(how))) == (0, ["src"])


@pytest.mark.parametrize(
    ("flags", "tag"), [("skip-worktree", "S"), ("assume-unchanged", "h"), ("skip-worktree assume-unchanged", "s")]
)
def test_a_hidden_file_keeps_its_flag_and_its_local_lines(repo, flags, tag):
    repo.commit({"src": "bad\n1\n2\n3\npw=none\n"})
    for flag in flags.split():
        repo.git("update-index", f"--{flag}", "src")
    repo.write("src", "bad\n1\n2\n3\npw=local\n")
    deliver(repo)
    assert repo.git("show", "HEAD:src") == "good\n1\n2\n3\npw=none\n"
    assert (repo.git("ls-files", "-v", "src"), status(repo)) == (f"{tag} src\n", [])


def test_hidden_local_lines_never_reach_a_branch(repo):
    repo.commit({"src": "bad pw=none\n"})
    repo.git("update-index", "--skip-worktree", "src")
    repo.write("src", "bad pw=local\n")
    ran = repo.wrap(FIX, *BRANCH, verify=GOOD)
    assert (ran.code, "skip-worktree" in ran.json["reason"], repo.git("branch", "--list", "fix")) == (5, True, "")


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_stays_sparse_and_hooks_see_no_deletions(repo, index):
    repo.commit({"src": "bad\n", "in/a": "", "out/b": ""})
    repo.git("sparse-checkout", "set", "--cone", index, "in")
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\ngit diff --quiet\n", executable=True)
    deliver(repo)
    assert (changed_by(repo, "HEAD"), status(repo), repo.has("out")) == (["src"], [], False)


def test_intent_to_add_is_kept_or_completed(repo):
    repo.write("mine", "mine\n")
    repo.git("add", "-N", "mine")
    refusing = repo.write(".git/hooks/commit-msg", "#!/bin/sh\nexit 1\n", executable=True)
    assert repo.wrap("echo good > src; git add -N src", "--commit", verify=GOOD).code == 5
    assert status(repo) == [" A mine", " A src"]
    refusing.unlink()
    assert (repo.run("resume").code, changed_by(repo, "HEAD"), status(repo)) == (0, ["src"], [" A mine"])


@either
def test_modes_are_not_changed_when_git_does_not_track_them(repo, how):
    repo.commit({"src": "#!/bin/sh\nbad\n", "tool": "x\n"})
    repo.git("config", "core.fileMode", "false")
    (repo.path / "src").chmod(0o644)
    summary = deliver(repo, how, f"{FIX}; chmod +x tool")
    assert ("mode" in repo.git("show", "--summary", "--format=", tip(how))) is False
    assert "core.fileMode=false leaves out of tool" in summary


def test_the_users_own_mode_change_stays_uncommitted(repo):
    repo.commit({"src": "bad\n"})
    (repo.path / "src").chmod(0o755)
    deliver(repo)
    assert (repo.git("ls-tree", "HEAD", "src")[:6], status(repo)) == ("100644", [" M src"])


def test_a_link_stays_a_link_where_links_are_checked_out_as_files(repo):
    repo.shell(
        "ln -s bad src; git add src; git commit -qm link; git config core.symlinks false; rm src; git checkout src"
    )
    deliver(repo, script="printf good > src")
    assert (repo.git("ls-tree", "HEAD", "src")[:6], repo.git("show", "HEAD:src"), status(repo)) == (
        "120000",
        "good",
        [],
    )


def test_with_ignorecase_a_rename_of_the_case_is_committed(repo):
    repo.commit({"Src": "bad\n"})
    repo.git("config", "core.ignoreCase", "true")
    deliver(repo, script=f"git mv Src src; {FIX}")
    assert (repo.git("ls-tree", "--name-only", "HEAD").split(), status(repo)) == (["README.md", "src"], [])


def test_with_ignorecase_git_keeps_its_own_spelling(repo):
    repo.commit({"Dir/File": "bad\n"})
    repo.shell("git config core.ignoreCase true; mv Dir dir; mv dir/File dir/file")
    deliver(repo, script="echo good > dir/file; touch dir/new", verify="grep -q good dir/file")
    assert changed_by(repo, "HEAD") == ["Dir/File", "Dir/new"]


@pytest.mark.parametrize(
    ("committed", "setting"),
    [
        ("bad\r\nx\r\n", "git config core.autocrlf input"),
        ("bad\r\nx\r\n", "echo '* text=auto' > .git/info/attributes"),
        ("bad\r\nx\r\n", "echo '* text' > .git/info/attributes"),
        ("bad\nx\n", "git config core.autocrlf true"),
        ("bad\nx\n", "echo '* eol=crlf' > .git/info/attributes"),
        ("bad\nx\n", "echo 'src filter=f' > .git/info/attributes; git config filter.f.clean 'tr x y'"),
    ],
)
def test_content_is_converted_as_git_add_converts_it(repo, committed, setting):
    repo.commit({"src": committed})
    repo.shell(f"{setting}; rm src; git checkout -q src; cp .git/index $OUT/index")
    deliver(repo)
    by_git = repo.shell("export GIT_INDEX_FILE=$OUT/index; git add src; git rev-parse :src").stdout
    assert repo.git("rev-parse", "HEAD:src") == by_git


def test_a_branch_follows_the_attributes_and_ignore_rules_of_its_own_work(repo):
    repo.commit({".gitignore": "src\n"})
    deliver(repo, BRANCH, r": > .gitignore; echo 'src text' > .gitattributes; printf 'good\r\n' > src")
    assert repo.git("cat-file", "-s", "fix:src") == "5\n"


@pytest.mark.parametrize(
    ("fault", "cause", "remedy"),
    [
        ("touch .git/index.lock", "index.lock", "delete that lock file"),
        (
            "echo 'src filter=f' > .git/info/attributes; git config filter.f.required true",
            "filter",
            "Install or fix that git filter",
        ),
    ],
)
def test_a_failure_of_git_ends_blocked_with_its_cause(repo, fault, cause, remedy):
    repo.shell(fault)
    ran = repo.wrap("echo good > src", "--commit", verify=GOOD)
    assert (ran.code, cause in ran.json["reason"], remedy in ran.json["need"]) == (5, True, True), ran


def test_a_repository_that_git_refuses_is_named(repo):
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    refused, plain = repo.wrap("touch ok", "--commit", env=foreign), repo.wrap("touch ok", env=foreign)
    assert (refused.code, "dubious ownership" in refused.err) == (2, True)
    assert (plain.code, "dubious ownership" in plain.err) == (0, True)


@either
def test_a_sha256_repository(tmp_path, how):
    repo = Repo(tmp_path.resolve() / "repo")
    repo.git("init", "-q", "--object-format=sha256")
    repo.commit({"src": "bad\n", "old": ""})
    deliver(repo, how, f"{FIX}; rm old; touch new")
    assert (changed_by(repo, tip(how)), status(repo)) == (["new", "old", "src"], [])


def test_ignored_work_is_named_and_not_committed(repo):
    repo.commit({".gitignore": "lib/\nuntouched\n.pytest_cache/\ntests/\n"})
    repo.write("untouched")
    repo.write("tests/test_a.sh", "true\n")
    script = "mkdir lib .pytest_cache; touch lib/u .pytest_cache/x ok; echo true > tests/test_b.sh"
    summary = deliver(repo, script=script, verify='test -f ok; for t in tests/*.sh; do sh "$t"; done')
    assert changed_by(repo, "HEAD") == ["ok"]
    assert ("lib/" in summary, "tests/" in summary, "untouched" in summary, "cache" in summary) == (1, 1, 0, 0)


def add_submodule(repo, path, files):
    origin = Repo(repo.outside / path.replace("/", "-"))
    origin.git("init", "-q", "-b", "main")
    origin.commit(files)
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(origin.path), path)
    repo.commit()
    sub = Repo(repo.path / path)
    sub.outside.rmdir()
    return sub


def follow(repo, need):
    """Run the commands of an ending's remedy."""
    commands = re.findall(r"^`(.*)`$", need, re.MULTILINE)
    ran = repo.shell("\n".join(commands))
    assert (commands[-1], ran.returncode) == ("untildone resume", 0), ran


@pytest.mark.parametrize("how", [("--commit",), ("--commit", "--worktree"), BRANCH], ids=" ".join)
def test_work_in_a_submodule_is_blocked_until_it_is_committed_there(repo, how):
    sub = add_submodule(repo, "my sub", {"src": "bad\n", "old": "x\n"})
    base = repo.git("rev-parse", "HEAD")
    ran = repo.wrap(f"touch ok; cd 'my sub'; {FIX}; rm old; touch 1 2 3 4 5", *how, verify="grep -q good 'my sub/src'")
    assert (ran.code, "my sub/1" in ran.json["reason"], repo.git("rev-parse", "HEAD")) == (5, True, base), ran
    follow(repo, ran.json["need"])
    assert (changed_by(repo, tip(how)), status(sub)) == (["my", "sub", "ok"], [])
    assert repo.git("rev-parse", f"{tip(how)}:my sub") == sub.git("rev-parse", "HEAD")


def test_work_in_a_repository_within_a_submodule(repo):
    sub = add_submodule(repo, "sub", {"a": ""})
    sub.shell("git init -q inner; cd inner; echo bad > src; git add src; git commit -qm c")
    ran = repo.wrap(f"cd sub/inner; {FIX}", "--commit", verify="grep -q good sub/inner/src")
    follow(repo, ran.json["need"])
    assert (changed_by(repo, "HEAD"), changed_by(sub, "HEAD"), status(repo)) == (["sub"], ["inner"], [])


def test_work_in_an_untracked_repository_is_never_committed_as_plain_files(repo):
    ran = repo.wrap("git init -q inner; echo good > inner/src", "--commit", verify="grep -q good inner/src")
    follow(repo, ran.json["need"])
    assert repo.git("ls-tree", "HEAD", "inner").startswith("160000")


@either
def test_the_users_uncommitted_change_in_a_submodule_is_named(repo, how):
    add_submodule(repo, "sub", {"lib": "1\n"}).write("lib", "2\n")
    summary = deliver(repo, how, "touch ok", "test -f ok")
    assert ("submodule's uncommitted changes to sub/lib" in summary, changed_by(repo, tip(how))) == (True, ["ok"])
