"""The conversations of `draft` and `init`, on a real pseudo-terminal."""

import os

import pexpect
import pytest

from tests.support.drafting import SIMPLE, asked, drafter, is_untouched
from tests.support.repo import PATIENCE, UNTILDONE

MENU = "[l]ater? "


@pytest.fixture
def converse(repo):
    def converse(arguments, *exchanges, **env):
        """Waits for each question and types its answer. Returns the exit code and what followed the last."""
        env = {**os.environ, "OUT": str(repo.outside), **env}
        how = {"cwd": repo.path, "env": env, "timeout": PATIENCE, "encoding": "utf-8"}
        with pexpect.spawn(UNTILDONE[0], arguments, **how) as child:
            for question, answer in exchanges:
                child.expect_exact(question)
                child.send(answer)
            child.expect(pexpect.EOF)
        return child.exitstatus, child.before

    return converse


def test_questions_then_a_stray_enter_then_approval(repo, converse):
    command = ["draft", "make ok", *drafter(repo, {"questions": ["Which name?"]}, {"contract": SIMPLE})]
    assert converse(command, ("Which name?", "ok\n"), (MENU, "\n"), (MENU, "a\n"))[0] == 0
    assert "Answer 1: ok" in asked(repo, 2)
    assert repo.has("ok")


def test_an_edit_is_read_again_and_a_broken_one_cannot_be_approved(repo, converse):
    editor = repo.outside / "editor"
    editor.write_text("""#!/bin/sh
        if grep -q '^gaol' "$1"; then printf 'goal: mine\\nverify: test -f ok\\n'; else echo 'gaol: x'; fi > $OUT/new
        cp $OUT/new "$1"\n""")
    editor.chmod(0o755)
    exchanges = [(MENU, "e\n"), ("Did you mean goal?", "a\n"), ("[d]ecline? ", "e\n"), ("Goal: mine", "approve\n")]
    assert converse(["draft", "make ok", *drafter(repo, {"contract": SIMPLE})], *exchanges, EDITOR=str(editor))[0] == 0
    assert repo.state().contract.goal == "mine"


@pytest.mark.parametrize(("typed", "code", "later"), [("d\n", 8, 2), ("l\n", 5, 0), ("\x03", 130, 0), ("\x04", 130, 0)])
def test_without_approval_nothing_is_written(repo, converse, typed, code, later):
    assert converse(["draft", "make ok", *drafter(repo, {"contract": SIMPLE})], (MENU, typed))[0] == code
    assert is_untouched(repo)
    assert repo.run("approve").code == later


def test_init_asks_for_the_kind_the_goal_and_the_command(repo, converse):
    repo.write("Makefile", "test:\n\ttrue\n")
    exchanges = [("Which kind", "feature\n"), ("What should be built?", "CSV export\n"), ("[make test]", "\n")]
    assert converse(["init"], *exchanges)[0] == 0
    read = repo.run("contract", "show", "--json").json
    assert (read["goal"], read["verifyCommand"]) == ("CSV export", "make test")
