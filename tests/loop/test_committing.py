"""--commit and --branch: exit 0 means that git holds the proved work, and nothing of the user's."""

import pytest

from tests.support.repo import UNTILDONE, finish, wait_until

GOOD = "grep -q good ok"
TRIM = "sed 's/ *$//' ok > $OUT/trimmed; cmp -s ok $OUT/trimmed && exit 0; cat $OUT/trimmed > ok"
LINES = "top\n1\n2\n3\n4\nbottom\n"
EDIT_TOP = "sed s/top/agent/ a > b; mv b a; touch ok"
anywhere = pytest.mark.parametrize("place", [(), ("--worktree",)], ids=["in place", "in a copy"])


def hook(repo, name, script):
    return repo.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n", executable=True)


def status(repo):
    return repo.git("status", "--porcelain").splitlines()


def head(repo):
    return repo.git("rev-parse", "HEAD").strip()


@anywhere
@pytest.mark.parametrize("then", ["exit 1", "git add ok"])
def test_what_a_fixer_hook_leaves_is_proved_and_committed_once(repo, place, then):
    base = head(repo)
    hook(repo, "pre-commit", f"{TRIM}; {then}")
    ran = repo.wrap("echo 'good ' > ok", "--commit", *place, verify=f"{GOOD}; cat ok > $OUT/proved")
    assert (ran.ending, status(repo)) == ((0, "done", 1), [])
    assert repo.git("show", "HEAD:ok") == (repo.outside / "proved").read_text() == "good\n"
    assert repo.git("rev-parse", "HEAD~").strip() == base
    assert f"committed 1 file as {head(repo)[:10]}" in ran.json["delivered"]


@anywhere
def test_work_that_a_hook_broke_is_mended_before_it_is_committed(repo, place):
    hook(repo, "pre-commit", "[ -e $OUT/once ] && exit 0; touch $OUT/once; echo broken > ok; git add ok")
    assert repo.wrap("echo good > ok", "--commit", *place, verify=GOOD).ending == (0, "done", 2)
    assert (repo.git("show", "HEAD:ok"), status(repo)) == ("good\n", [])
    assert "broken" not in repo.git("log", "-p")


@pytest.mark.parametrize("change", ["echo broken > ok", "echo more >> ok"])
def test_a_hook_that_changes_the_work_every_time_ends_the_run(repo, change):
    base = head(repo)
    hook(repo, "pre-commit", f"echo >> $OUT/hooked; {change}; git add ok")
    ran = repo.wrap("echo good > ok", "--commit", verify=GOOD)
    assert (ran.code, repo.count("hooked"), head(repo), status(repo)) == (5, 3, base, ["?? ok"])
    assert "a hook changed ok" in ran.json["reason"]


@anywhere
def test_a_hooks_own_log_is_not_work(repo, place):
    hook(repo, "post-commit", "echo more >> hook.log")
    ran = repo.wrap("touch ok", "--commit", *place)
    assert (ran.code, "committed 1 file" in ran.json["delivered"], status(repo)) == (0, True, ["?? hook.log"])


def test_a_file_that_a_hook_generates_and_stages_is_committed(repo):
    hook(repo, "pre-commit", "cp ok generated; git add generated")
    assert (repo.wrap("touch ok", "--commit").code, status(repo)) == (0, [])
    assert repo.git("show", "--name-only", "--format=").split() == ["generated", "ok"]


@anywhere
def test_work_that_the_user_mends_after_a_refusal_is_committed(repo, place):
    hook(repo, "pre-commit", "! git diff --cached | grep TODO")
    assert repo.wrap("echo good TODO > ok", "--commit", *place, verify=GOOD).code == 5
    repo.write("ok", "good\n")
    assert repo.run("resume", "--json").ending == (0, "done", 1)
    assert (repo.git("show", "HEAD:ok"), status(repo)) == ("good\n", [])


@anywhere
@pytest.mark.parametrize(("verify", "code"), [("date > report; test -f ok", 0), ("false", 5)])
def test_untildone_check_works_as_the_hook(repo, place, verify, code):
    hook(repo, "pre-commit", f"{UNTILDONE[0]} check --judge none --verify '{verify}'")
    ran = repo.wrap("touch ok", "--commit", *place)
    assert (ran.code, "busy" in ran.out, status(repo)) == (code, False, ["?? ok" if code else "?? report"])


@pytest.mark.parametrize("sweep", ["git add -u", "git add -A"])
def test_a_hook_cannot_sweep_up_the_users_work(repo, sweep):
    repo.write("README.md", "mine\n")
    repo.write("draft", "mine\n")
    hook(repo, "pre-commit", sweep)
    hook(repo, "commit-msg", 'echo "Hooked: yes" >> "$1"')
    assert repo.wrap("touch ok", "--commit").code == 0
    assert repo.git("show", "--name-only", "--format=") == "ok\n"
    assert (status(repo), repo.git("log", "-1").count("Hooked: yes")) == ([" M README.md", "?? draft"], 1)


@pytest.mark.parametrize(
    "hooks",
    [
        {"pre-commit": "git add -u; exit 1"},
        {"pre-commit": "git add -u", "commit-msg": "exit 1"},
        {"pre-commit": "git rm -q --cached ok"},
        {"commit-msg": "exit 1"},
    ],
    ids=str,
)
def test_no_hook_is_overruled_and_a_refusal_leaves_the_index_as_it_was(repo, hooks):
    base = head(repo)
    repo.write("README.md", "mine\n")
    for name, script in hooks.items():
        hook(repo, name, script)
    assert repo.wrap("touch ok also", "--commit").code == 5
    assert (head(repo), status(repo)) == (base, [" M README.md", "?? also", "?? ok"])


@pytest.mark.parametrize(("name", "left"), [("pre-commit", ["?? ok"]), ("post-commit", [])])
def test_the_index_is_whole_after_a_kill_in_a_hook(repo, name, left):
    hook(repo, name, "[ -e $OUT/in ] && exit 0; touch $OUT/in; sleep 600")
    process = repo.start_wrap("touch ok", "--commit")
    wait_until((repo.outside / "in").exists)
    process.kill()
    finish(process)
    assert status(repo) == left
    assert (repo.wrap("touch ok", "--commit").ending, status(repo)) == ((0, "done", 1), [])


def test_work_that_cannot_be_parted_from_the_users_is_not_done(repo):
    base = head(repo)
    repo.write("notes", "mine\n")
    ran = repo.wrap("echo agent >> notes; touch ok", "--commit")
    assert (ran.code, "notes" in ran.json["reason"], head(repo)) == (5, True, base)
    repo.git("add", "notes")
    repo.git("commit", "-qm", "notes")
    assert (repo.run("resume").code, status(repo)) == (0, [])


def test_an_edit_between_two_starts_neither_hides_the_agents_lines_nor_joins_them(repo):
    repo.commit({"a": LINES})
    verify = "test -f ok -a -f $OUT/go"
    assert repo.wrap(EDIT_TOP, "--commit", "--max-iterations", "1", verify=verify).code == 3
    repo.write("a", repo.read("a") + "mine\n")
    (repo.outside / "go").touch()
    assert repo.run("resume").code == 0
    assert (repo.git("show", "HEAD:a"), status(repo)) == (LINES.replace("top", "agent"), [" M a"])


@anywhere
def test_a_repeat_commits_again_only_what_head_has_lost(repo, place):
    again = lambda: repo.wrap("echo good > ok", "--commit", *place, verify=GOOD).ending  # noqa: E731
    again()
    repo.git("reset", "-q", "HEAD~")
    assert (again(), status(repo)) == ((0, "done", 1), [])
    repo.write("ok", "good, and mine\n")
    assert (again(), status(repo)) == ((0, "done", 1), [" M ok"])


@pytest.mark.parametrize("how", [("--commit",), ("--branch", "fix")])
def test_a_secret_in_the_goal_stays_out_of_the_message(repo, how):
    goal = f"#1 {'x' * 45} hunter2hunter2hunter2hunter2"
    assert repo.wrap("touch ok", "--goal", goal, *how, env={"MY_TOKEN": goal.split()[-1]}).code == 0
    messages = repo.git("log", "--all", "--format=%B")
    assert ("hunter2" in messages, "#1 xxx" in messages) == (False, True)


@pytest.mark.parametrize("deleted", [True, False])
def test_a_merged_branch_is_made_anew_when_the_code_breaks_again(repo, deleted):
    first = repo.wrap("touch ok", "--branch", "fix")
    repo.git("merge", "-q", "fix")
    if deleted:
        repo.git("branch", "-d", "fix")
    green = repo.wrap("touch ok", "--branch", "fix")
    assert (green.ending, "none was made" in green.json["delivered"]) == ((0, "done", 0), True)
    repo.git("rm", "-q", "ok")
    repo.commit()
    again = repo.wrap("touch ok", "--branch", "fix")
    assert (again.ending, again.json["run"] != first.json["run"]) == ((0, "done", 1), True)
    assert (repo.git("rev-parse", "fix~").strip(), repo.git("diff", "--name-only", "main", "fix")) == (
        head(repo),
        "ok\n",
    )


def test_a_branch_that_is_gone_or_stale_is_not_done(repo):
    repo.wrap("touch ok", "--branch", "fix")
    repo.git("branch", "-D", "fix")
    assert repo.run("resume").code == 0
    tip = repo.git("rev-parse", "fix")
    repo.commit({"later": ""})
    stale = repo.wrap("touch ok", "--branch", "fix")
    assert (stale.code, "Merge or delete it" in stale.err, repo.git("rev-parse", "fix")) == (2, True, tip)


def test_a_branch_of_the_users_is_never_moved(repo):
    repo.git("branch", "release")
    assert repo.wrap("touch ok", "--branch", "release").code == 2


def test_the_report_names_the_uncommitted_work_that_a_branch_lacks(repo):
    repo.write("needed")
    ran = repo.wrap("touch ok", "--branch", "fix", verify="cat ok needed")
    assert "uncommitted work in needed, which the branch lacks" in ran.json["delivered"]


@pytest.mark.parametrize(("existing", "wanted"), [("x", "x/y"), ("x/y", "x")])
def test_a_branch_name_that_git_cannot_have_costs_no_turn(repo, existing, wanted):
    repo.git("branch", existing)
    ran = repo.wrap("echo >> $OUT/turns; touch ok", "--branch", wanted)
    assert (ran.code, repo.count("turns"), f"beside the branch {existing}." in ran.err) == (2, 0, True)


def test_a_branch_never_undoes_a_commit_made_between_two_starts(repo):
    script = "[ -f half ] && touch ok; touch half; echo agent > README.md"
    assert repo.wrap(script, "--branch", "fix", "--max-iterations", "1").code == 3
    repo.commit({"README.md": "mine\n"})
    ran = repo.run("resume", "--json")
    assert (ran.code, "README.md" in ran.json["reason"], repo.git("branch", "--list", "fix")) == (5, True, "")


def test_the_message_names_an_edit_to_a_test_that_the_user_accepted(repo):
    repo.commit({"check.sh": "exit 1\n"})
    assert repo.wrap("echo true > check.sh", "--commit", verify="sh check.sh").code == 5
    repo.run("approve")
    assert repo.run("resume").code == 0
    section = repo.git("log", "-1", "--format=%B").partition("Edits to tests and other guarded files:\n")[2]
    assert section.startswith("- accepted by the user") and "check.sh" in section


def test_a_hook_that_breaks_finished_work_does_not_start_the_job_again(repo):
    script = "echo good > ok"
    first = repo.wrap(script, verify="grep -q good ok")
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\n! mkdir $OUT/once || echo bad > ok\n", executable=True)
    ran = repo.wrap(script, "--commit", verify="grep -q good ok")
    assert (ran.ending, ran.json["run"]) == ((0, "done", 2), first.json["run"])
