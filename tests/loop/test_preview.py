"""`wrap --dry-run`."""

import json
import os
import re
from pathlib import Path

from tests.support.repo import wait_until

CONTRACT = "goal: add the feature\nverifyCommand: touch verified; test -f ok\nprotect: [README.md]\n"


def files_under(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_it_shows_everything_and_does_nothing(repo):
    repo.commit({"contract.yaml": CONTRACT})
    before = files_under(repo.path)
    ran = repo.run("wrap", "--dry-run", "--judge", "none", "--notify", "touch told", "--", "touch", "a file")
    assert ran.code == 0, ran
    for part in ("add the feature", "touch 'a file'", "contract.yaml", "turn 1 of at most 20", "CONTRACT_BLOCKED"):
        assert part in ran.out
    assert "The checks pass" not in ran.out
    assert files_under(repo.path) == before
    assert not os.path.exists(os.environ["UNTILDONE_STATE_DIR"])
    assert not os.listdir(os.environ["TMPDIR"])


def test_the_argv_is_the_one_that_a_real_run_uses(repo):
    spy = "#!/usr/bin/env python\nimport json, sys\njson.dump(sys.argv, open('ok', 'w'))\n"
    agent = repo.write("bin/claude", spy, executable=True)
    command = ("--json", "--verify", "test -f ok", "--judge", "none", "--", agent, "--model", "m", "fix it")
    shown = repo.run("wrap", "--dry-run", *command).json
    assert (shown["dryRun"], shown["contract"]["goal"], repo.has("ok")) == (True, "fix it", False)
    assert "fix it" in shown["prompt"]
    repo.run("wrap", *command)

    def without_run_folder(argv):
        return [re.sub(r"/[^\s\"'(]*/lanes/main/[\d-]+", "RUN", word) for word in argv]

    assert without_run_folder(shown["argv"]) == without_run_folder(json.loads(repo.read("ok")))


def test_it_refuses_what_a_real_run_refuses(repo):
    assert repo.wrap("true", "--dry-run", "--max-time", "soon").ending == (2, "invalid", 0)


def test_it_works_beside_a_live_run(repo):
    repo.start_wrap("echo >> $OUT/began; sleep 999")
    wait_until(lambda: repo.count("began"))
    assert repo.wrap("true", "--dry-run").json["argv"] == ["sh", "-c", "true"]
    assert len(repo.folders()) == 1
