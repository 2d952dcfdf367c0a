"""Writes a state folder with this version, as a fixture that every later version must open and resume.

.venv/bin/python -m tests.formats.freeze NAME
"""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

from tests.support.repo import Repo, wait_until

PLACE = Path("/tmp/untildone-frozen")  # runs record their tree's path, so it is one that every machine has
JUDGE = """echo '{"verdict": "done", "reason": "it reads well", "criteria": [{"id": "C1", "verdict": "pass"}]}'"""
PLAN = """\
- {id: first, title: make first, ciCommands: [test -f first]}
- {id: second, title: make second, ciCommands: [test -f second], dependencies: [first]}
"""


def done(repo):
    script = "if [ $UNTILDONE_ITERATION = 1 ]; then echo a > tried; untildone agent note 'not that'; else touch ok; fi"
    assert repo.wrap(script, "--criterion", "it reads well", judge=JUDGE).ending == (0, "done", 2)


def blocked(repo):
    repo.commit({"plan.yaml": PLAN})
    script = """if [ $UNTILDONE_TASK = first ] || grep -q 'use blue' $UNTILDONE_PROMPT_FILE
        then touch $UNTILDONE_TASK; else echo 'CONTRACT_BLOCKED: which colour?'; fi"""
    assert repo.wrap(script, "--plan", "plan.yaml", verify="test -f second").ending == (5, "blocked", 2)


def crashed(repo):
    repo.commit({"check.sh": "test -f ok\n"})
    script = """case $UNTILDONE_ITERATION in 1) echo 1 > work;; 2) echo 2 >> work; touch half; sleep 99;;
        *) untildone agent note 'back again' && touch ok;; esac"""
    process = repo.start_wrap(script, "--max-iterations", "5", verify="sh check.sh")
    wait_until(lambda: repo.has("half"))
    process.kill()
    process.communicate()


def measuring(repo):
    repo.commit({"size": "10\n"})
    script = "case $UNTILDONE_ITERATION in 1) echo 7;; 2) echo 9;; *) echo 3;; esac > size"
    options = ("--mode", "optimize", "--measure", "cat size", "--direction", "lower", "--target", "5")
    assert repo.wrap(script, *options, "--max-iterations", "2", verify=None).ending == (3, "budget", 2)


def forget_this_installation():
    for file in filter(Path.is_file, PLACE.glob("state/**/*")):
        content = original = file.read_bytes()
        for place in (sys.prefix, sys.base_prefix, str(Path(__file__).parents[2])):
            content = content.replace(place.encode(), b"/opt/untildone")
        if content != original:
            assert file.suffix != ".jsonl"  # the journal must stay as it was written
            file.write_bytes(content)


def without_owner(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if member.name.endswith((".git/hooks", "-outside", ".compiled")) else member


def main(name):
    PLACE.mkdir()
    os.environ.clear()
    os.environ.update(HOME=str(PLACE), UNTILDONE_STATE_DIR=str(PLACE / "state"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    (PLACE / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    try:
        reports = {}
        for scenario in (done, blocked, crashed, measuring):
            repo = Repo(PLACE / scenario.__name__)
            repo.git("init", "-q", "-b", "main")
            repo.commit({"README.md": f"The run that is {scenario.__name__}.\n"})
            scenario(repo)
            reports[scenario.__name__] = repo.run("status", "--json").json
        (PLACE / "status.json").write_text(json.dumps(reports, indent=2))
        forget_this_installation()
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "x:xz") as archive:
            archive.add(PLACE, ".", filter=without_owner)
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main(*sys.argv[1:])
