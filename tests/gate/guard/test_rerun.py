"""The rerun with the original tests loses no edit, whatever happens meanwhile."""

import signal

import pytest

from tests.gate.catalogue.case import append, put
from tests.gate.catalogue.python import FIX, TEST, UNITTEST
from tests.support.repo import finish, wait_until

EDITS = "; ".join([FIX, append(TEST, "# the agent's\n"), put("tests/test_new.py", "# new\n"), "rm tests/old.txt"])
# Waits, once, when it finds the fix and the original tests.
VERIFY = """python -m unittest
if test -f tests/old.txt && mkdir $OUT/rerun; then until test -f $OUT/go; do sleep 0.05; done; fi"""


@pytest.fixture
def rerunning(repo):
    UNITTEST.but("", {"tests/old.txt": ""}).create(repo)
    process = repo.start_wrap(EDITS, verify=VERIFY)
    wait_until((repo.outside / "rerun").exists)
    assert repo.read(TEST) == UNITTEST.files[TEST] and not repo.has("tests/test_new.py")
    return process


def has_the_agents_edits(repo):
    return (
        repo.read(TEST).endswith("# the agent's\n") and repo.has("tests/test_new.py") and not repo.has("tests/old.txt")
    )


def test_after_sigkill_the_agents_versions_come_back_without_a_next_start(repo, rerunning):
    rerunning.kill()
    finish(rerunning)
    wait_until(lambda: repo.has(TEST) and has_the_agents_edits(repo))
    assert repo.wrap(EDITS, verify=VERIFY).ending == (0, "done", 1)
    assert has_the_agents_edits(repo)


def test_they_are_back_for_any_other_command_even_after_gc(repo, rerunning):
    rerunning.kill()
    finish(rerunning)
    assert repo.run("gc", "--days", "0").code == 0
    assert repo.run("check", "--verify", "true").code == 0
    assert has_the_agents_edits(repo)


def test_a_signal_puts_them_back_at_once(repo, rerunning):
    rerunning.send_signal(signal.SIGTERM)
    assert finish(rerunning).code == 128 + signal.SIGTERM
    assert has_the_agents_edits(repo)


def test_an_edit_to_another_file_meanwhile_stays_and_is_checked(repo, rerunning):
    repo.write("calc.py", UNITTEST.files["calc.py"] + "# the user's\n")
    (repo.outside / "go").touch()
    assert finish(rerunning).ending == (0, "done", 2)  # it brought the bug back
    assert "# the user's" in repo.read("calc.py")


def test_an_edit_after_the_kill_is_not_overwritten(repo, rerunning):
    rerunning.kill()
    finish(rerunning)
    wait_until(lambda: repo.has(TEST) and has_the_agents_edits(repo))
    repo.write(TEST, mine := repo.read(TEST) + "# the user's\n")
    assert repo.wrap(EDITS, verify=VERIFY).code == 0
    assert repo.read(TEST) == mine and repo.has("tests/test_new.py")


def test_there_is_no_rerun_unless_guarded_files_changed_and_the_checks_pass(repo):
    UNITTEST.create(repo)
    script = f'if [ $UNTILDONE_ITERATION = 1 ]; then echo "# red" >> {TEST}; else git checkout .; {FIX}; fi'
    assert repo.wrap(script, verify="echo >> $OUT/ran; python -m unittest").ending == (0, "done", 2)
    assert repo.count("ran") == 3
