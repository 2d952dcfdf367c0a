"""askBefore for any command, through PATH shims, and the inbox."""

import os

import pexpect
import pytest

from tests.support.remote import add_remote
from tests.support.repo import PATIENCE, UNTILDONE, wrap_arguments
from untildone.core.events import Answered, Requested

PUSH = "git push -q origin main 2>> $OUT/said && touch ok"


def test_unattended_it_is_refused_and_the_run_asks_at_once(repo):
    pushed = add_remote(repo)
    ran = repo.wrap(f"echo work > file; {PUSH}")
    assert (ran.ending, pushed()) == ((5, "blocked", 1), False)
    assert "git push -q origin main" in ran.json["need"]
    assert "untildone did not run" in (repo.outside / "said").read_text()


def test_a_refusal_does_not_spoil_a_gate_that_passes(repo):
    pushed = add_remote(repo)
    assert (repo.wrap(f"touch ok; {PUSH}").ending, pushed()) == ((0, "done", 1), False)


def test_an_approval_covers_only_that_command(repo):
    add_remote(repo)
    script = "git push -q origin main; [ $UNTILDONE_ITERATION = 1 ] || git push -q origin main:other"
    repo.wrap(script)
    repo.run("approve")
    assert "main:other" in repo.wrap(script).json["reason"]
    assert repo.git("ls-remote", "--heads", "origin").split()[1:] == ["refs/heads/main"]


def test_a_denial_is_not_asked_about_again(repo):
    pushed = add_remote(repo)
    repo.wrap(PUSH)
    repo.run("deny")
    assert (repo.wrap(f"{PUSH} || true").json["outcome"], pushed(), len(repo.events(Requested))) == (
        "stalled",
        False,
        1,
    )
    assert "The user has said no" in (repo.outside / "said").read_text()


@pytest.mark.parametrize(("answer", "code"), [("y", 0), ("n", 3)])
def test_on_a_terminal_the_user_is_asked(repo, answer, code):
    pushed = add_remote(repo)
    arguments = [word for word in wrap_arguments(PUSH, "--max-iterations", "1") if word != "--json"]
    env = {**os.environ, "OUT": str(repo.outside)}
    terminal = pexpect.spawn(UNTILDONE[0], arguments, cwd=repo.path, env=env, timeout=PATIENCE)
    terminal.expect_exact("Allow it?")
    terminal.sendline(answer)
    terminal.expect(pexpect.EOF)
    assert (terminal.wait(), pushed()) == (code, answer == "y")
    assert [event.approved for event in repo.events(Answered)] == [answer == "y"]


def test_other_calls_reach_the_real_program_untouched(repo):
    script = "git merge-base HEAD HEAD && echo 'a push' | git commit -q --allow-empty -F - && ! command -v twine"
    assert repo.wrap(f"{script} && env -i PATH=$PATH git --version > ok").ending == (0, "done", 1)
    assert repo.git("log", "-1", "--format=%s") == "a push\n"


def test_the_list_can_be_cleared(repo):
    pushed = add_remote(repo)
    ran = repo.wrap(PUSH, "--no-ask-before")
    assert (ran.ending, pushed(), "ask before" in ran.err) == ((0, "done", 1), True, False)


def test_the_banner_says_what_is_enforced(repo):
    rules = ["rm -rf", "dropping a table", "./deploy.sh", "deploy production"]
    ran = repo.wrap("mkdir kept; rm -fr kept; touch ok", *(word for rule in rules for word in ("--ask-before", rule)))
    assert "enforced by PATH shims: rm -rf\n" in ran.err
    assert "only asked of the agent: dropping a table; ./deploy.sh; deploy production\n" in ran.err
    assert repo.has("kept")
    assert "dropping a table" in repo.prompts()[0]


def test_secrets_stay_out_of_the_journal(repo):
    (repo.outside / "agent").write_text("untildone agent note $MY_TOKEN; git push $MY_TOKEN; echo $MY_TOKEN")
    assert repo.wrap(". $OUT/agent", env={"MY_TOKEN": "very-private"}).ending == (5, "blocked", 1)
    assert "very-private" not in repo.folders()[-1].journal.read_text()


def test_garbage_in_the_inbox_is_answered_and_ignored(repo):
    script = "cd $UNTILDONE_INBOX; echo '[' > 1.msg; mkfifo 2.msg; mkdir 3.msg; cd -; untildone agent note fine > ok"
    assert repo.wrap(script).ending == (0, "done", 1)
    assert [note.text for note in repo.state().memory.notes] == ["fine"]
