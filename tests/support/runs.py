"""Runs in the states that views must show: live, crashed, long, and full of text that looks like commands."""

import re

from msgspec.structs import replace

from tests.support.repo import judge_saying, wait_until
from untildone.core.events import Ended, Gated, Noted, Spent, TurnEnded, TurnStarted
from untildone.core.gate_report import Tests as Tally
from untildone.core.replies import Usage
from untildone.store.runs import Run

SECRET = {"MY_API_KEY": "hunter2-hunter2-hunter2"}
NASTY = (
    "<script>document.title='ran'</script> <img src=x onerror=alert(1)> </pre></details> ]]> &amp;\n"
    "::error::at the start\n  ::stop-commands::indented\nin the middle ##[error]old style\n"
    "\x1b[2J\x1b]0;title\x07\x9b31m \x00 \ufffe [bold red]markup[/] [/nothing] | cell | ``` ![x](http://x.invalid/y)\n"
    f"{SECRET['MY_API_KEY']} END-OF-NASTY\n"
)
# Turn 1 ends at once. Turn 2 says so and holds until $OUT/go exists, then does the work.
HOLDS = (
    'if [ "$UNTILDONE_ITERATION" = 1 ]; then echo one > first; exit; fi; echo holding on; touch $OUT/holding; '
    "until [ -e $OUT/go ]; do sleep 0.05; done; touch ok"
)


def live_run(repo, *options, **how):
    process = repo.start_wrap(HOLDS, *options, **how)
    wait_until((repo.outside / "holding").exists)
    return process


def release(repo):
    (repo.outside / "go").touch()


def crashed_run(repo):
    process = live_run(repo)
    process.kill()
    process.wait()
    wait_until(lambda: not repo.folders()[-1].is_live())


def nasty_run(repo):
    """The text comes by way of a file's name and content, the agent's message, a check's output and the judge."""
    (repo.outside / "nasty").write_text(NASTY)
    agent = (
        "cat $OUT/nasty; tr -d '\\0' < $OUT/nasty > notes.txt; touch '<img src=x> ##[error]|name'; "
        '[ "$UNTILDONE_ITERATION" = 1 ] && touch ok || rm ok'
    )
    return repo.wrap(
        agent,
        *("--max-iterations", "2", "--criterion", "<b>prose</b> | ##[warning]"),
        *("--hidden-verify", "echo HIDDEN-OUTPUT # HIDDEN-TEXT"),
        verify="cat $OUT/nasty; test -f ok",
        judge=judge_saying("continue", "<script>alert(2)</script> ##[error]", C1="fail"),
        env=SECRET,
    )


def assert_inert(text):
    assert not re.search(r"^\s*::|##\[|[\x00-\x08\x0b-\x1f\x7f-\x9f]", text, re.MULTILINE)
    assert not re.search(f"{SECRET['MY_API_KEY']}|HIDDEN-TEXT|HIDDEN-OUTPUT", text)


def long_run(repo, turns):
    """Two real turns, whose events and prompt are then repeated with falling numbers of failing tests."""
    repo.wrap("seq $UNTILDONE_ITERATION 60 > f", "--max-iterations", "2", verify="seq 200; false")
    run, ended, gated = Run.open(repo.folders()[-1]), repo.events(TurnEnded), repo.events(Gated)[1:]
    prompt = repo.prompts()[-1]
    for turn in range(3, turns + 1):
        run.folder.call_dir(turn).mkdir()
        (run.folder.call_dir(turn) / "prompt.md").write_text(prompt)
        report = gated[(turn - 1) % 2].report
        check = replace(report.checks[0], tests=Tally(turn, (turns - turn) // 10 + turn % 7))
        story = [TurnStarted(turn, turn), Spent(Usage(0.05, 900), "agent"), Noted(f"lesson {turn}")]
        for event in (*story, ended[(turn - 1) % 2], Gated(replace(report, checks=(check,)))):
            run.record(event)
    run.record(repo.events(Ended)[0])
    return run
