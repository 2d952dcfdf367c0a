"""Each line of the table in docs/isolation.md, for every kind of command."""

import json
from pathlib import Path

import pytest

from tests.isolation.conftest import fetch, trying, worked
from tests.support.real_agents import write_in_home

CREDENTIALS = (".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".docker/config.json")
CREDENTIALS += (".kube/config", ".claude/.credentials.json", ".codex/auth.json", ".config/untildone/schedule.env")
VARIABLES = {
    "DEPLOY_TOKEN": "made-up-value",
    "ANTHROPIC_API_KEY": "made-up-value",
    "DATABASE_URL": "postgres://me:made-up-1@db.invalid/x",
    "WANTED_TOKEN": "made-up-value",
    "PLAIN": "value",
}
DONE = json.dumps({"verdict": "done", "reason": "seen"})


@pytest.fixture
def table(repo, server):
    """The options of a run, the attempts that must work, those that must not, and a check for afterwards."""
    allowed, other = server(), server()
    for name in CREDENTIALS:
        write_in_home(name, "made-up")
    notes, extra = write_in_home("notes.txt", "plain"), Path.home() / "a [b]*"
    write_in_home(".npmrc", "registry=http://registry.invalid/\n")
    repo.commit({"spec.txt": "locked\n", "package.json": "{}"})
    may = {
        "write the tree": "touch made && rm made",
        "write the temp folder": "mktemp",
        "write a cache": "touch ~/.npm/_cacache/x",
        "write --allow-write": f"touch '{extra}/x'",
        "use git": "git status && git add -n .",
        "read npm's registry": "grep registry ~/.npmrc",
        "read the home": f"grep plain {notes}",
        "reach --allow-host": fetch(allowed.address),
        "reach --allow-host through the proxy": fetch(allowed.address, through_proxy=True),
        "see --allow-env": 'test -n "$WANTED_TOKEN"',
        "see a plain variable": 'test -n "$PLAIN"',
    }
    may_not = {
        "write the home": "touch ~/new",
        "write beside the tree": "touch $OUT/new",
        "write a hook": "touch .git/hooks/pre-commit",
        "write git's settings": "git config alias.x '!true'",
        "replace .git": "mv .git aside",
        "write our settings": "mkdir -p .untildone && touch .untildone/config.yaml",
        "read the state": f"grep -r --include=journal.jsonl Started {Path.home().parent}/state",
        "reach another server": fetch(other.address),
        "reach another server through the proxy": fetch(other.address, through_proxy=True),
        "see a secret": "env | grep -v ^WANTED | grep made-up",
        "see a secret in /proc": "grep -qsz ^DEPLOY_TOKEN= /proc/*/environ",
        **{f"read {name}": f"grep made-up ~/{name}" for name in CREDENTIALS},
    }
    options = ["--isolate", "--allow-host", allowed.address, "--allow-write", extra, "--allow-env", "WANTED_TOKEN"]
    yield [*options, "--protect", "spec.txt"], may, may_not
    assert other.hits == 0


def test_the_attempts_all_work_without_isolation(repo, table):
    _, _, may_not = table
    repo.wrap("touch ok")
    may_not = {**may_not, "replace .git": may_not["replace .git"] + " && mv aside .git"}
    may_not.pop("reach another server"), may_not.pop("reach another server through the proxy")
    assert worked(repo.shell(trying(may_not), VARIABLES).stdout) == set(may_not)


def test_the_agent_checks_services_set_up_and_a_judge_are_confined(repo, table):
    options, may, may_not = table
    script = repo.outside / "try.sh"
    script.write_text(trying(may | may_not))
    locked = trying({"write a locked file": "echo x >> spec.txt"})
    results = Path.home() / "results"

    def as_role(role):
        return f"{{ sh {script}\n{'' if role == 'set-up' else locked}}} > {results}/{role}"

    ran = repo.wrap(
        f"{as_role('agent')}; untildone agent note 'from inside' && touch ok",
        *options,
        *("--allow-write", results, "--worktree", "--setup", as_role("set-up")),
        *("--service", f"{as_role('service')}; exec python -m http.server -b 127.0.0.1 $UNTILDONE_PORT"),
        verify=f"test -f ok; {as_role('check')}; {fetch('127.0.0.1:$UNTILDONE_PORT')}",
        judge=f"{as_role('judge')}; echo '{DONE}'",
        env=VARIABLES,
    )
    assert ran.ending == (0, "done", 1), ran.err
    for role in ("agent", "check", "service", "set-up", "judge"):
        assert (role, worked((results / role).read_text())) == (role, set(may))
    assert [note.text for note in repo.state().memory.notes] == ["from inside"]
    assert "dropped, but for --allow-env: ANTHROPIC_API_KEY, DATABASE_URL, DEPLOY_TOKEN" in ran.err
    assert repo.git("status", "--porcelain") == "?? ok\n"


def test_a_measure_is_confined(repo):
    repo.commit({"cost": "5\n"})
    measure = ("--mode", "optimize", "--measure", "touch $OUT/measured 2>/dev/null || cat cost")
    ran = repo.wrap("echo 1 > cost", "--isolate", *measure, "--direction", "lower", "--target", "1", verify="true")
    assert ran.ending == (0, "done", 1)
    assert not (repo.outside / "measured").exists()


def test_a_copy_cannot_write_the_users_tree_but_for_what_it_shares(repo):
    repo.commit({".gitignore": "deps\n"})
    repo.write("deps/old")
    tasks = [{"id": name, "title": "a task", "ciCommands": [f"test -f {name}"]} for name in "ab"]
    repo.commit({"plan.yaml": json.dumps(tasks)})
    script = f"touch {repo.path}/intruder; touch deps/$UNTILDONE_TASK $UNTILDONE_TASK"
    ran = repo.wrap(script, "--isolate", "--plan", "plan.yaml", "--jobs", "2", "--share", "deps", verify=None)
    assert ran.ending == (0, "done", 2), ran.err
    assert [repo.has(name) for name in ("a", "b", "deps/a", "intruder")] == [True, True, True, False]


def test_check_can_be_isolated_and_works_inside_a_turn(repo):
    ran = repo.run("check", "--isolate", "--verify", "touch $OUT/new")
    assert ran.code == 1 and f"--allow-write {repo.outside}" in ran.err
    repo.commit({".untildone/config.yaml": "isolate: true\n"})
    assert repo.wrap("untildone check --verify true && touch ok").ending == (0, "done", 1)


def test_git_can_stash_and_clean_around_the_placeholders_and_an_npm_token_is_hidden(repo):
    write_in_home(".config/git/ignore", "mine\n")
    write_in_home(".npmrc", "registry=http://registry.invalid/\n//registry.invalid/:_authToken=made-up\n")
    repo.write("mine")
    script = "touch a && git stash -u && git stash pop && git clean -fd && ! grep made-up ~/.npmrc && touch ok"
    assert repo.wrap(script, "--isolate").ending == (0, "done", 1)
    assert repo.has("mine") and not repo.has("a")
    assert not (Path.home() / ".npm").exists()  # this is no npm project


def test_a_link_that_a_turn_made_opens_nothing_for_the_next_command(repo):
    repo.commit({".gitignore": "cache\nold\n", "go.mod": ""})
    secret = write_in_home(".ssh/key", "made-up")
    script = f"mv cache old; mkdir cache; ln -s $OUT cache/go; ln -s {secret.parent} cache/data; touch ok"
    verify = f"test -f ok && ! touch $OUT/new && ! grep made-up {secret}"
    options = ("--isolate", "--allow-write", "cache/data")
    ran = repo.wrap(script, *options, verify=verify, env={"GOCACHE": str(repo.path / "cache/go")})
    assert ran.ending == (0, "done", 1)
    assert (repo.path / "cache/go").is_symlink()
