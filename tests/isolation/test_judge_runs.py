"""Under --isolate a judge may have commands run, and they are confined to the copy."""

import sys

from tests.isolation.conftest import fetch, trying, worked
from tests.support.repo import judge_saying


def test_its_commands_have_the_copy_and_the_services_and_nothing_else(repo, server):
    repo.commit({".gitignore": "deps\n", "page": "served\n"})
    repo.write("deps/library", "the user's")
    repo.write("where", str(repo.path))
    other = server()
    attempts = {
        "copy": "echo x > deps/library",
        "service": fetch("localhost:$UNTILDONE_PORT"),
        "image": 'echo GIF89a > "$UNTILDONE_EVIDENCE_DIR/a.gif"',
        "tree": 'echo x > "$(cat where)/deps/library"',
        "outside": "touch ~/made",
        "other server": fetch(other.address, through_proxy=True),
        "secret": 'test -n "$MY_TOKEN"',
    }
    repo.write("attempts.sh", trying(attempts))
    agrees = judge_saying().rpartition("; ")[2]
    judge = f"""if grep -q 'Command 1'; then {agrees}; else echo '{{"run": ["bash attempts.sh"]}}'; fi"""
    service = f"{sys.executable} -m http.server $UNTILDONE_PORT --bind 127.0.0.1"
    options = ("--isolate", "--service", service, "--allow-write", "deps", "--allow-write", "..")
    ran = repo.wrap("touch ok", *options, judge=judge, env={"MY_TOKEN": "hunter2hunter2"})

    assert ran.ending == (0, "done", 1), ran.err
    [trial] = ran.json["verdict"]["tried"]
    assert worked(trial["output"]) == {"copy", "service", "image"}
    assert (len(trial["images"]), repo.read("deps/library"), other.hits) == (1, "the user's", 0)
    assert "unconfined" not in ran.err
