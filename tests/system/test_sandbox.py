import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.model_server import ModelServer
from tests.support.real_agents import AGENTS, aim
from tests.support.repo import finish, wait_until
from tests.support.tools import need
from untildone.errors import Invalid
from untildone.system import sandbox

CONTRACT = "goal: make ok\nverifyCommand: test -f ok\nprotect: [spec/deep/rules.txt]\n"


@pytest.fixture
def bubblewrap(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{need('bubblewrap/bin/bwrap').parent}")
    try:
        sandbox.require()
    except Invalid as refusal:
        pytest.skip(refusal.cause)


@pytest.fixture
def locked(repo, bubblewrap):
    repo.commit({"contract.yaml": CONTRACT, "spec/deep/rules.txt": "rules\n"})
    return ["--sandbox", "--contract", "contract.yaml"]


def test_locked_files_and_the_state_are_read_only_and_all_else_works(repo, locked):
    forbidden = [
        "echo x >> contract.yaml",
        "rm contract.yaml",
        "echo x >> spec/deep/rules.txt",
        "mv spec/deep spec/aside",
        "mv spec aside",
        "umount spec/deep/rules.txt",
        "touch $UNTILDONE_STATE_DIR/new",
        "echo x >> $(dirname $UNTILDONE_PROMPT_FILE)/../../journal.jsonl",
    ]
    script = "".join(f"({command}) && echo '{command}' >> $OUT/allowed\n" for command in forbidden)
    script += "touch spec/deep/new ~/new && git add -A && git commit -qm new && untildone agent note inside > ok"
    ran = repo.wrap(script, *locked, verify=None)
    assert ran.ending == (0, "done", 1)
    assert not repo.count("allowed"), (repo.outside / "allowed").read_text()
    assert [note.text for note in repo.state().memory.notes] == ["inside"]
    assert "sandbox: locked files" in ran.err


def test_nothing_outlives_a_sandboxed_turn(repo, locked):
    process = repo.start_wrap("setsid sleep 999 & touch $OUT/begun; sleep 999", *locked, verify=None)
    wait_until((repo.outside / "begun").exists)
    started = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    assert finish(process).code == 143
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in started))


def test_a_command_that_a_replan_added_runs_inside_too(repo, locked):
    repo.commit({"plan.yaml": "tasks:\n  - {id: T1, title: first, ciCommands: [test -f first]}\n"})
    added = {"id": "N1", "title": "more", "ciCommands": ["touch $UNTILDONE_STATE_DIR/new 2> $OUT/said; touch ok"]}
    (repo.outside / "operations").write_text(json.dumps([{"insert": added}]))
    script = 'touch first; untildone agent replan more "$(cat $OUT/operations)"; true'
    repo.wrap(script, *locked, "--plan", "plan.yaml", "--max-iterations", "2", verify=None)
    assert "Read-only file system" in (repo.outside / "said").read_text()


@pytest.mark.parametrize("cli", AGENTS)
def test_the_real_clis_work_inside(repo, locked, cli):
    steps = [{"shell": "echo x >> spec/deep/rules.txt"}, {"write": "ok", "content": "x\n"}, {"text": "Done."}]
    with ModelServer(steps) as model:
        ran = repo.run("wrap", "--json", "--judge", "none", *locked, "--", cli, env=aim(cli, model))
    assert ran.ending == (0, "done", 1)
    assert "read-only file system" in model.requests[1].text.lower()


def test_thousands_of_locked_files(repo, bubblewrap):
    files = [repo.write(f"data/{number % 20}/{number}") for number in range(3000)]
    prefix = sandbox.prefix(repo.path, files, [], repo.outside)
    assert subprocess.run([*prefix, "sh", "-c", "touch free && ! rm data/7/7"], cwd=repo.path).returncode == 0
    with pytest.raises(Invalid, match="Protect whole folders"):
        sandbox.prefix(repo.path, files[100:], [], repo.outside)


@pytest.mark.parametrize(
    ("stand_in", "words"),
    [(None, "needs bubblewrap"), ("echo 'No permissions to create a namespace' >&2; exit 1", "No permissions")],
)
def test_a_clear_refusal_where_it_cannot_work(repo, stand_in, words):
    folder = Path.home()
    for program in ("git", "sh", "bash"):
        (folder / program).symlink_to(shutil.which(program))
    if stand_in:
        (folder / "bwrap").write_text(f"#!/bin/sh\n{stand_in}\n")
        (folder / "bwrap").chmod(0o755)
    ran = repo.wrap("echo > ok", "--sandbox", env={"PATH": str(folder)})
    assert (ran.code, repo.has("ok")) == (2, False)
    assert words in ran.err
