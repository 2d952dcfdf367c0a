"""A copy is tried before the first turn."""

import re
import shlex

import pytest

PLAN = "- {id: a, title: Write it, ciCommands: [test -f ok]}\n"
AGENT = "echo >> $OUT/turns; touch ok"
COPIES = [("--worktree",), ("--branch", "work"), ("--race", "2"), ("--jobs", "2", "--plan", "plan.yaml")]


@pytest.fixture(autouse=True)
def ignore_rules(repo):
    repo.commit({".gitignore": "*.local\ndata/\nout/\n__pycache__/\n.pytest_cache/\n", "plan.yaml": PLAN})


def offered(ran):
    assert ran.code == 2, ran
    return shlex.split(re.search(r"Add `(.*?)`", ran.json["need"])[1])


@pytest.mark.parametrize("options", COPIES, ids=" ".join)
def test_the_path_that_a_copy_lacks_is_named_before_any_turn(repo, options):
    for name in ("a.local", "my [db].local", "z.local"):
        repo.write(name)
    how = (AGENT, "--goal", "Write ok", *options)
    added = offered(repo.wrap(*how, verify="test -f my*"))
    assert (added, repo.count("turns"), repo.folders()) == (["--copy", "my [[]db].local"], 0, [])
    assert repo.wrap(*how, *added, verify="test -f my*").code == 0


def test_two_paths_are_found_from_a_subfolder_and_the_tree_is_only_read(repo):
    repo.commit({"pkg/file": ""})
    for name in ("data/x", "out/kept", "pkg/node_modules/y"):
        repo.write(name)
    verify = "mkdir -p ../out; touch ../out/new new; test -f ../d*/x -a -f n*s/y"
    status = repo.git("status", "--porcelain", "--ignored", "-uall")
    added = offered(repo.wrap(AGENT, "--worktree", verify=verify, cwd="pkg"))
    assert added == ["--share", "node_modules", "--copy", "../data"]
    assert repo.git("status", "--porcelain", "--ignored", "-uall") == status
    assert repo.wrap(AGENT, "--worktree", *added, verify=verify, cwd="pkg").code == 0


@pytest.mark.parametrize("options", [("--worktree",), ("--race", "2")])
def test_a_suite_that_is_red_in_both_must_run_as_many_tests(repo, options):
    repo.commit({"test_a.py": "open('a.local')\ndef test_one(): pass\ndef test_two(): open('ok')\n"})
    repo.write("a.local")
    assert offered(repo.wrap(AGENT, *options, verify="pytest -q")) == ["--copy", "a.local"]


@pytest.mark.parametrize(
    ("ignored", "check", "runs"),
    [("__pycache__/a.pyc", "test -f ok", 2), ("a.local", "true", 2), ("a.local", "test -f ok", 3)],
)
def test_a_trial_costs_one_run_and_only_where_it_could_tell(repo, ignored, check, runs):
    repo.write(ignored)
    assert repo.wrap(AGENT, "--worktree", "--goal", "Write ok", verify=f"echo >> $OUT/runs; {check}").code == 0
    assert repo.count("runs") == runs


def test_a_failure_that_only_the_copy_has_is_not_a_known_failure(repo):
    repo.commit({"test_a.py": "def test_one(): open('a.local')\ndef test_old(): assert 0\ndef test_two(): pass\n"})
    repo.write("a.local")
    how = (AGENT, "--branch", "work", "--goal", "Write ok", "--known-failure", "*")
    added = offered(repo.wrap(*how, verify="pytest -q"))
    assert repo.wrap(*how, *added, verify="pytest -q").code == 0
    assert re.search(r"excused:\n- \S*test_old\n\n", repo.git("log", "-1", "--format=%B", "work"))
