"""Completion, loaded into the real shells."""

import os
import subprocess

import pexpect
import pytest

from tests.support.repo import PATIENCE
from tests.support.tools import need


def press_tab(shell, arguments, setup, typed):
    """The command line after a Tab, which a stand-in for the command then prints."""
    env = {**os.environ, "TERM": "xterm"}
    with pexpect.spawn(str(shell), arguments, env=env, timeout=PATIENCE, encoding="utf-8") as terminal:
        terminal.sendline(f'{setup}; untildone() {{ echo "<""$*>"; }}; echo RE""ADY')
        terminal.expect("READY")
        terminal.sendline(f"{typed}\t")
        terminal.expect(r"<([^<>\"]+)>\r")
        return terminal.match[1]


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("sched", "schedule"),
        ("wrap --max-it", "wrap --max-iterations"),
        ("hook install cod", "hook install codex"),
        ("wrap --contract READ", "wrap --contract README.md"),
    ],
)
def test_bash(repo, typed, completed):
    setup = f'cd {repo.path}; eval "$(untildone completion bash)"'
    assert press_tab("bash", ["--norc"], setup, f"untildone {typed}") == completed


def test_zsh():
    setup = 'autoload -Uz compinit; compinit -u; eval "$(untildone completion zsh)"'
    assert press_tab(need("lint/bin/zsh"), ["-f"], setup, "untildone wrap --max-it") == "wrap --max-iterations"


def test_fish():
    script = "untildone completion fish | source; complete --do-complete 'untildone wrap --max-it'"
    ran = subprocess.run([need("lint/bin/fish"), "--no-config", "-c", script], capture_output=True, text=True)
    assert ran.stdout.split()[:1] == ["--max-iterations"], ran.stderr


def test_an_unknown_shell_is_refused(repo):
    ran = repo.run("completion", "csh")
    assert (ran.code, ran.out) == (2, "")
    assert "bash" in ran.err
