"""What a turn runs inside: the way to the inbox, askBefore for a CLI that has no hook, and the sandbox."""

import functools
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from untildone.agents.adapter import Job, Launch
from untildone.agents.ask_hook_config import enforceable, hook_argv
from untildone.contract.model import DEFAULT_ASK_BEFORE
from untildone.gate.sandboxing import sandbox_prefix
from untildone.loop.inbox import Inbox
from untildone.loop.session import Session
from untildone.system.ask_before import words_of
from untildone.system.paths import private_dir, write_atomically


def confine(session: Session, inbox: Inbox, job: Job, launch: Launch) -> Launch:
    search_path = launch.env.get("PATH") or os.environ.get("PATH", os.defpath)
    if job.ask_before and not launch.asks_through:
        shims = _shims(session.folder.path / "shims", job.ask_before, search_path, inbox.path)
        search_path = f"{shims}{os.pathsep}{search_path}"
    sandbox = (
        sandbox_prefix(session.context(), job.scratch) if session.state.settings.sandbox else []
    )
    return replace(
        launch, argv=[*sandbox, *launch.argv], env={**launch.env, **inbox.open(search_path)}
    )


def describe(rules: tuple[str, ...], launch: Launch, cwd: Path) -> Iterator[str]:
    """For each rule, whether it is enforced."""
    enforced = [rule for rule in enforceable(rules) if _can_be_stopped(rule, launch, cwd)]
    if enforced:
        yield f"ask before, enforced by {launch.asks_through or 'PATH shims'}: {', '.join(enforced)}"
    if asked := [rule for rule in rules if rule not in enforced]:
        yield f"ask before, only asked of the agent: {'; '.join(asked)}"


def _can_be_stopped(rule: str, launch: Launch, cwd: Path) -> bool:
    program = words_of(rule)[0]
    if (
        "/" in program or (cwd / program).is_file()
    ):  # a shim only stands in for what is found on PATH
        return bool(launch.asks_through)
    return rule in DEFAULT_ASK_BEFORE or shutil.which(program) is not None


@functools.cache
def _shims(folder: Path, rules: tuple[str, ...], search_path: str, inbox: Path) -> Path:
    """Written once for each start. A program that is not installed gets none, or it would seem to be."""
    commands = [words_of(rule) for rule in enforceable(rules)]
    shutil.rmtree(folder, ignore_errors=True)
    private_dir(folder)
    for program in {words[0] for words in commands if "/" not in words[0]}:
        if real := shutil.which(program, path=search_path):
            # Python starts only for a call that holds a rule's first operand, which keeps `git status` quick.
            operands = (
                next((w for w in words[1:] if w[0] != "-"), "")
                for words in commands
                if words[0] == program
            )
            patterns = "|".join(f"*{shlex.quote(operand)}*" for operand in operands)
            ask = f"UNTILDONE_INBOX={shlex.quote(str(inbox))} {shlex.join([*hook_argv(rules, 'argv'), program])}"
            script = (
                f'#!/bin/sh\ncase "$*" in {patterns})\n  {ask} "$@" </dev/null || exit 1\nesac\n'
                f'exec {shlex.quote(os.path.abspath(real))} "$@"\n'
            )
            write_atomically(folder / program, os.fsencode(script))
            (folder / program).chmod(0o700)
    return folder
