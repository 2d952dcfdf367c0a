"""The live view, on a real pseudo-terminal."""

import os
import re
import time

import pexpect
import pytest

from tests.support.measuring import by_turn, optimize
from tests.support.repo import PATIENCE, UNTILDONE, finish
from tests.support.runs import HOLDS, NASTY, SECRET, live_run, release
from untildone.system.text import plain

WRAP = ["wrap", "--verify", "test -f ok", "--judge", "none"]
COLOUR = re.compile(r"\x1b\[(?:\d+;)*3[0-8](?:;\d+)*m")
PUSHES = "git push; echo $? > $OUT/pushed; touch ok"


@pytest.fixture
def terminal(repo):
    children = []

    def spawn(*arguments, columns=80, program=UNTILDONE[0], **env):
        env = {**os.environ, "TERM": "xterm-256color", "OUT": str(repo.outside), **env}
        how = {"cwd": repo.path, "env": env, "dimensions": (24, columns), "timeout": PATIENCE, "encoding": "utf-8"}
        children.append(child := pexpect.spawn(program, list(arguments), **how))
        return child

    yield spawn
    for child in children:
        child.close(force=True)


def until(child, *texts):
    """All that it prints up to the last of `texts`."""
    printed = ""
    for text in texts:
        child.expect(text)
        printed += child.before + (child.after if isinstance(child.after, str) else "")
    return printed


def what_stays(printed):
    """The rows that are left when the view has erased its own."""
    rows, row = [""], 0
    for piece in re.split(r"(\n|\x1b\[1A|\x1b\[2K)", printed):
        row += {"\n": 1, "\x1b[1A": -1}.get(piece, 0)
        rows += [""] * (row + 1 - len(rows))
        rows[row] = "" if piece == "\x1b[2K" else rows[row] + plain(piece).replace("\n", "")
    return [text for text in rows if text]


@pytest.mark.parametrize("columns", [30, 80, 160])
def test_the_dashboard_fits_and_leaves_one_line_per_turn(repo, terminal, columns):
    child = terminal(*WRAP, "--", "sh", "-c", HOLDS, columns=columns)
    printed = until(child, "holding")
    dashboard = "\n".join(what_stays(printed))
    assert all(text in dashboard for text in ("Goal", "✗ verify", "turns", "turn 2/20"))
    assert COLOUR.search(printed)
    assert max(map(len, what_stays(printed))) <= columns
    assert printed.rfind("\x1b[?25h") > printed.rfind("\x1b[?25l")  # the cursor is never left hidden

    release(repo)
    rows = what_stays(printed + until(child, pexpect.EOF))
    assert [row[:8] for row in rows if re.match(". turn", row)] == ["✗ turn 1", "✓ turn 2"]
    assert not [row for row in rows if row.startswith(("Goal", "Budget", "Now"))]
    assert child.wait() == 0


def test_no_color_and_an_agents_own_sequences(repo, terminal):
    (repo.outside / "nasty").write_text(NASTY.replace("\n", " ")[-150:])
    agent = "cat $OUT/nasty; until [ -e $OUT/go ]; do sleep .05; done; touch ok"
    child = terminal(*WRAP, "--", "sh", "-c", agent, columns=250, NO_COLOR="1", **SECRET)
    printed = until(child, "END-OF-NASTY")
    release(repo)
    printed += until(child, pexpect.EOF)
    assert "[bold red]markup[/] [/nothing]" in printed
    assert not COLOUR.search(printed)
    assert not re.search("\x1b\\[2J|\x1b]0|\x9b|hunter2", printed)


def test_a_limit_counts_down_until_ctrl_c(terminal):
    child = terminal(*WRAP, "--", "sh", "-c", f"echo 'Claude AI usage limit reached|{int(time.time()) + 7200}'")
    child.expect(r"(\d:\d\d:\d\d) \(until")
    child.expect(rf"(?!{child.match[1]})\d:\d\d:\d\d \(until")
    child.sendintr()
    assert "untildone resume" in until(child, "INTERRUPTED", pexpect.EOF)
    assert child.wait() == 130


def test_each_worker_has_a_row(repo, terminal):
    repo.commit({"plan.yaml": "".join(f"- {{id: {n}, title: Make it, ciCommands: [test -f {n}]}}\n" for n in "AB")})
    agent = "echo making $UNTILDONE_TASK; until [ -e $OUT/go ]; do sleep .05; done; touch ok $UNTILDONE_TASK"
    child = terminal(*WRAP, "--plan", "plan.yaml", "--jobs", "2", "--", "sh", "-c", agent)
    printed = until(child, r"w1[^\n]*task A[^\n]*making A[^\n]*\n[^\n]*w2[^\n]*task B[^\n]*making B")
    release(repo)
    rows = "\n".join(what_stays(printed + until(child, pexpect.EOF)))
    assert re.search(r"✓ \[w1\] turn \d \(A\)", rows), rows
    assert re.search(r"✓ \[w2\] turn \d \(B\)", rows), rows


def test_an_optimize_loop_shows_its_metric_and_the_fate_of_each_attempt(repo, terminal):
    repo.commit({"score": "100\n"})
    child = terminal(*optimize(by_turn("echo 80 > score", "echo 90 > score", "echo holding; sleep 999")))
    rows = "\n".join(what_stays(until(child, "holding")))
    assert re.search(r"✓ turn 1  keep: 80 against 100.*\n↩ turn 2  revert: 90 against 80", rows), rows
    assert "Metric   80  -20.0% from 100  ✓↩" in rows


def test_watch_attaches_and_ctrl_c_leaves_the_run_going(repo, terminal):
    process = live_run(repo)
    first, second = terminal("watch"), terminal("watch")
    assert "✗ turn 1" in plain(until(first, "holding on"))
    first.sendintr()
    until(first, pexpect.EOF)
    until(second, "holding on")
    release(repo)
    assert "✓ turn 2" in plain(until(second, "DONE", pexpect.EOF))
    assert (first.wait(), second.wait(), finish(process).code) == (130, 0, 0)


def test_a_closed_terminal_ends_the_run_cleanly(repo, terminal):
    child = terminal(*WRAP, "--", "sh", "-c", HOLDS)
    until(child, "holding")
    child.ptyproc.fileobj.close()
    assert child.wait() == 129
    assert repo.state().lifecycle.ending.outcome == "interrupted"


def test_without_a_terminal_lines_are_timestamped_and_rich_stays_out(repo):
    ran = repo.wrap("touch ok", env={"PYTHONPROFILEIMPORTTIME": "1", "FORCE_COLOR": "1"})
    lines = [line for line in ran.err.splitlines() if not line.startswith("import time:")]
    assert lines
    assert all(re.match(r"\d\d:\d\d:\d\d [^\x1b]+$", line) for line in lines)
    assert not re.search(r"\| +rich\.live", ran.err)


@pytest.mark.parametrize(("keys", "approved"), [("maybe\ny\n", True), ("\n", False)])
def test_the_user_is_asked_before_a_push(repo, terminal, keys, approved):
    child = terminal(*WRAP, "--", "sh", "-c", PUSHES)
    until(child, r"`git push`.*\[y/N\]")
    child.send(keys)
    until(child, pexpect.EOF)
    assert (repo.state().steering.approved, repo.state().steering.denied)[not approved] == ("git push",)


@pytest.mark.parametrize("how", ["ctrl-c", "stop"])
def test_a_question_never_stands_in_the_way_of_stopping(repo, terminal, how):
    child = terminal(*WRAP, "--", "sh", "-c", PUSHES + "; sleep 999")
    until(child, r"\[y/N\]")
    child.sendintr() if how == "ctrl-c" else repo.start("stop")
    until(child, pexpect.EOF)
    assert child.wait() == (130 if how == "ctrl-c" else 8)
    assert (repo.state().steering.approved, repo.state().steering.denied) == ((), ())


def test_a_background_job_neither_draws_nor_asks(repo, terminal):
    script = "untildone wrap --verify false --judge none -- git push & wait $!"
    child = terminal("-mc", script, program="bash")
    printed = until(child, pexpect.EOF)
    assert "BLOCKED" in printed
    assert "[y/N]" not in printed
    assert "Budget" not in printed
