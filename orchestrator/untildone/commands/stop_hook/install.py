"""`untildone hook install` and `hook uninstall`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from untildone.agents import hooks
from untildone.commands.console import say
from untildone.commands.stop_hook.installation import Hook
from untildone.commands.stop_hook.turns import baseline, set_aside
from untildone.core.phrases import count, format_duration, gate_summary
from untildone.gate import guard
from untildone.gate.judge.trials import UNCONFINED
from untildone.loop.banner import strict_notices
from untildone.loop.session import Observer
from untildone.system.paths import state_dir
from untildone.system.process import own_module
from untildone.system.text import one_line


def install_hook(agent: str, options: Mapping[str, Any]) -> None:
    """Take the baseline, add the hook to the agent's settings, and print what it will enforce."""
    hook = Hook(agent, Path.cwd())
    hook.options()  # refuses a second folder of one tree
    contract, settings = hook.resolve(options)
    commands: dict[str, Sequence[str]] = {
        verb: _hook_command(verb, hook) for verb in ("start", "stop")
    }
    with (
        hook.claim(),
        hooks.installing(agent, hook.cwd, commands),
        baseline(hook, contract, settings, Observer()) as session,
    ):
        hook.save(options)
        gate = session.state.progress.gate
        assert gate
        lines = [
            f"goal: {contract.goal}",
            f"now: {gate_summary(gate)}",
            f"judge: {settings.judge_cmd or settings.judge}",
            *guard.describe(session.context()),
        ]
        for notice in strict_notices(session):
            lines.append(f"warning: {notice.text}" if notice.kind == "warning" else notice.text)
    budget = f"{count(settings.max_turns, 'turn')}, {format_duration(settings.max_time)}"
    lines.append(f"budget for each of your prompts: {budget}")
    if settings.judge_may_run:
        lines.append(f"warning: {UNCONFINED}")
    if settings.max_cost or settings.max_tokens:
        lines.append(
            "warning: a hook is not told what the agent spends, "
            "so cost and token caps count the judge alone"
        )
    file = hooks.HOOK_FILES[agent]
    say(f"Installed in {file.path}. It holds paths of this machine, so do not commit it.")
    say("\n".join(f"  {one_line(line, 400)}" for line in lines))
    say(file.advice)


def uninstall_hook(agent: str) -> None:
    """Remove the hook from the agent's settings, and end its open run."""
    hook = Hook(agent, Path.cwd())
    removed = hooks.uninstall(agent, hook.cwd)
    if hook.is_installed:
        hook.options()  # refuses a second folder of one tree
        set_aside(hook, "the hook was uninstalled")
        hook.forget()
    file = hooks.HOOK_FILES[agent].path
    say(f"Removed the hook from {file}." if removed else f"There is no hook of ours in {file}.")


def _hook_command(verb: str, hook: Hook) -> list[str]:
    # The state folder is pinned: an agent started from an editor lacks the shell's variables.
    argv = own_module("untildone", "hook", verb, hook.agent, "--dir", str(hook.cwd))
    return ["/usr/bin/env", f"UNTILDONE_STATE_DIR={state_dir()}", *argv]
