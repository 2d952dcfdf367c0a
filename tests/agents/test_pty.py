"""--pty, through the command and through the relay alone."""

import shlex
import signal
import subprocess
import sys

import pytest

from tests.support.fake_cli import install, wrap_cli
from tests.support.repo import PATIENCE, finish, is_running, wait_until
from untildone.core.events import TurnEnded
from untildone.system.process import own_module

INSISTS = "test -t 0 && test -t 1 && : < /dev/tty || exit 9"
LONG = ("short\n" + "é✓x" * 50_000 + "\n\n\tlast line, with no end").encode()


def relay(script, text=b""):
    argv = own_module("untildone.system.pty_relay", "sh", "-c", script)
    return subprocess.run(argv, input=text, capture_output=True, timeout=PATIENCE)


def test_an_agent_that_insists_on_a_terminal(repo):
    assert repo.wrap(f"{INSISTS}; touch ok", "--max-iterations", "1").ending == (3, "budget", 1)
    assert repo.wrap(f"{INSISTS}; touch ok", "--pty", "--fresh").ending == (0, "done", 1)


def test_a_long_prompt_arrives_whole_and_is_not_echoed(repo):
    repo.commit({"contract.yaml": f"goal: {'word ' * 60_000}end\nverifyCommand: test -f ok\n"})
    agent = f"{INSISTS}; cat > $OUT/got; echo mine; touch ok"
    assert repo.wrap(agent, "--pty", "--contract", "contract.yaml").ending == (0, "done", 1)
    [prompt] = repo.prompts()
    assert max(map(len, prompt.split("\n"))) > 300_000
    assert (repo.outside / "got").read_text() == prompt
    assert repo.events(TurnEnded)[0].reply.message == "mine"


def test_the_way_out_and_limits_are_still_read(repo):
    assert repo.wrap("printf '\\033[1mCONTRACT_BLOCKED: why?\\033[0m\\n'", "--pty").ending == (5, "blocked", 1)
    assert repo.wrap("echo 'Your quota will reset after 9h.' >&2", "--pty", "--fresh").ending == (75, "limited", 0)


@pytest.mark.parametrize("ending", ["exit", signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_turn(repo, ending):
    strays = "trap '' HUP TERM; sleep 999 & echo $! $$ > $OUT/draft; mv $OUT/draft $OUT/pids"
    process = repo.start_wrap(f"{strays}; {'touch ok' if ending == 'exit' else 'wait'}", "--pty")
    wait_until((repo.outside / "pids").exists)
    if ending != "exit":
        process.send_signal(ending)
    assert finish(process).code == {"exit": 0, signal.SIGTERM: 143, signal.SIGKILL: -9}[ending]
    wait_until(lambda: not any(map(is_running, (repo.outside / "pids").read_text().split())))


def test_the_agent_is_asked_to_stop_before_it_is_killed(repo):
    process = repo.start_wrap("trap 'touch $OUT/asked; exit' TERM; touch $OUT/up; sleep 999 & wait", "--pty")
    wait_until((repo.outside / "up").exists)
    process.terminate()
    finish(process)
    assert (repo.outside / "asked").exists()


def test_a_known_cli_stays_headless(repo):
    ran = wrap_cli(repo, install(repo, "codex", "test -t 0 || touch ok"), "--pty")
    assert ran.ending == (0, "done", 1)
    assert "--pty has no effect" in ran.err


@pytest.mark.parametrize(("script", "code"), [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_the_exit_code_is_kept_though_the_prompt_was_never_read(script, code):
    assert relay(script, LONG).returncode == code


def test_reading_and_writing_at_once():
    assert relay("cat", LONG).stdout == LONG


def test_an_agent_that_turns_line_mode_off_and_flushes():
    program = (
        "import sys, tty; tty.setraw(0); text = b''\n"
        "while not text.endswith(b'\\4'): text += sys.stdin.buffer.read1()\n"
        "sys.stdout.buffer.write(text[:-1])"
    )
    assert relay(shlex.join([sys.executable, "-c", program]), LONG).stdout == LONG


def test_control_characters_are_not_keys_and_every_read_after_the_end_is_empty():
    ran = relay("cat; cat; read answer || echo no more", b"a\x03b\x04c\x15d\x13e\x7f\n")
    assert (ran.returncode, ran.stdout) == (0, b"abcde\nno more\n")
