"""Restrict an agent's turn: its inbox, PATH shims that enforce askBefore, and the sandbox."""

import functools
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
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
from untildone.workspace.isolation.access import Access
from untildone.workspace.workspace import Workspace


def confine(session: Session, inbox: Inbox, job: Job, launch: Launch) -> Launch:
    """Return `launch` with the inbox, and with the shims and the sandbox where they apply."""
    search_path = launch.env.get("PATH") or os.environ.get("PATH", os.defpath)
    if job.ask_before and (launch.needs_shims or not launch.asks_through):
        shims = _shims(session.folder.path / "shims", job.ask_before, search_path, inbox.path)
        search_path = f"{shims}{os.pathsep}{search_path}"
    argv = launch.argv
    if session.state.settings.sandbox and not job.is_isolated:
        argv = [*sandbox_prefix(session.context(), job.scratch), *argv]
    return replace(launch, argv=argv, env={**launch.env, **inbox.open(search_path)})


def workspace_for_turn(session: Session, inbox: Inbox) -> Workspace:
    """Return where the agent runs. Under --isolate it gets its inbox, our shims and the logs."""
    workspace, folder = session.context().isolated(), session.folder.path
    if workspace.access is None:
        return workspace
    if session.mode.is_read_only(session.state):
        workspace = workspace.read_only()
    ours = (private_dir(folder / "checks"), folder / "bin", folder / "shims")
    return workspace.granting(Access(write=(inbox.path,), read=ours))


def describe(rules: tuple[str, ...], launch: Launch, cwd: Path) -> Iterator[str]:
    """Yield the banner's lines about which askBefore rules are enforced."""
    enforced = [rule for rule in enforceable(rules) if _can_be_stopped(rule, launch, cwd)]
    if enforced:
        means = launch.asks_through or "PATH shims"
        yield f"ask before, enforced by {means}: {', '.join(enforced)}"
    if asked := [rule for rule in rules if rule not in enforced]:
        yield f"ask before, only asked of the agent: {'; '.join(asked)}"


def _can_be_stopped(rule: str, launch: Launch, cwd: Path) -> bool:
    program = words_of(rule)[0]
    if "/" in program or (cwd / program).is_file():  # a shim only replaces a program on PATH
        return bool(launch.asks_through)
    return rule in DEFAULT_ASK_BEFORE or shutil.which(program) is not None


@functools.cache
def _shims(folder: Path, rules: tuple[str, ...], search_path: str, inbox: Path) -> Path:
    """Write a shim for each program of `rules`, once for each start, and return their folder."""
    shutil.rmtree(folder, ignore_errors=True)
    private_dir(folder)
    programs = {words_of(rule)[0] for rule in enforceable(rules)}
    for program in programs:
        real = None if "/" in program else shutil.which(program, path=search_path)
        if real:  # a shim for a missing program would make it look installed
            script = _shim_script(program, os.path.abspath(real), rules, inbox)
            write_atomically(folder / program, os.fsencode(script))
            (folder / program).chmod(0o700)
    return folder


def _shim_script(program: str, real: str, rules: tuple[str, ...], inbox: Path) -> str:
    # Python starts only for a call with a rule's first operand, which keeps `git status` quick.
    commands = [words_of(rule) for rule in enforceable(rules)]
    operands = [_first_operand(words) for words in commands if words[0] == program]
    patterns = "|".join(f"*{shlex.quote(operand)}*" for operand in operands)
    hook = shlex.join([*hook_argv(rules, "argv"), program])
    return (
        "#!/bin/sh\n"
        f'case "$*" in {patterns})\n'
        f'  UNTILDONE_INBOX={shlex.quote(str(inbox))} {hook} "$@" </dev/null || exit 1\n'
        "esac\n"
        f'exec {shlex.quote(real)} "$@"\n'
    )


def _first_operand(words: Sequence[str]) -> str:
    return next((word for word in words[1:] if not word.startswith("-")), "")
