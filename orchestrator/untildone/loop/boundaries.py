"""Restrict an agent's turn: its inbox, PATH shims that enforce askBefore, and the sandbox."""

import functools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from untildone.agents.adapter import Job, Launch
from untildone.agents.ask_hook_config import enforceable
from untildone.agents.ask_shims import write_shims
from untildone.contract.model import DEFAULT_ASK_BEFORE
from untildone.gate.sandboxing import sandbox_prefix
from untildone.loop.inbox import Inbox
from untildone.loop.session import Session
from untildone.system.ask_before import words_of
from untildone.system.paths import private_dir
from untildone.workspace.isolation.access import Access
from untildone.workspace.workspace import Workspace

_shims = functools.cache(write_shims)  # once for each start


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
