"""`untildone hook`."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from untildone.cli.options import SectionedCommand, given, key_options
from untildone.cli.output import say
from untildone.errors import Invalid, Refusal
from untildone.system.reaping import MARKER
from untildone.system.text import one_line

if TYPE_CHECKING:
    from untildone.commands.stop_hook.installation import Hook

_AGENTS = ("claude", "codex", "pi")
_LARGEST_EVENT_BYTES = 16 << 20
_folder_option = click.option(
    "--dir", "folder", metavar="DIR", default=".", help="Where the hook was installed"
)


class _CalledByAgent(click.Command):
    """Never exits 2: to these CLIs that means "block", so a broken hook would hold the agent for ever."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            say(
                f"untildone: {error.format_message()} Options belong to `untildone hook install`.",
                sys.stderr,
            )
            ctx.exit(1)


@click.group()
def hook() -> None:
    """Use the gate as the agent's own stop hook, while you work inside the agent.

    \b
      untildone hook install claude --verify 'pytest -q'
      untildone hook uninstall claude
    """


@hook.command(cls=SectionedCommand)
@click.argument("agent", type=click.Choice(_AGENTS))
@key_options("What to prove", "Budgets", "The gate")
def install(agent: str, **options: Any) -> None:
    """Lock the contract, take the baseline, and add the hook to the agent's settings in this folder."""
    from untildone.agents.hooks import HOOK_FILES, installing
    from untildone.commands.stop_hook.installation import Hook
    from untildone.commands.stop_hook.turns import baseline
    from untildone.core.phrases import count, format_duration, gate_summary
    from untildone.gate import guard
    from untildone.loop.session import Observer

    ours, keys = Hook(agent, Path.cwd()), given(options)
    ours.options()  # refuses a second folder of one tree
    contract, settings = ours.resolve(keys)
    with (
        ours.claim(),
        installing(agent, ours.cwd, {verb: _command(verb, ours) for verb in ("start", "stop")}),
        baseline(ours, contract, settings, Observer()) as session,
    ):
        ours.save(keys)
        assert session.state.progress.gate
        lines = [f"goal: {contract.goal}", f"now: {gate_summary(session.state.progress.gate)}"]
        lines += [
            f"judge: {settings.judge_cmd or settings.judge}",
            *guard.describe(session.context()),
        ]
    lines.append(
        f"budget for each of your prompts: {count(settings.max_turns, 'turn')}, {format_duration(settings.max_time)}"
    )
    if settings.max_cost or settings.max_tokens:
        lines.append(
            "warning: a hook is not told what the agent spends, so cost and token caps count the judge alone"
        )
    say(
        f"Installed in {HOOK_FILES[agent].path}. It holds paths of this machine, so do not commit it."
    )
    say("\n".join(f"  {one_line(line, 400)}" for line in lines))
    say(HOOK_FILES[agent].advice)


@hook.command()
@click.argument("agent", type=click.Choice(_AGENTS))
def uninstall(agent: str) -> None:
    """Take the hook out of the agent's settings. Its runs are kept."""
    from untildone.agents import hooks
    from untildone.commands.stop_hook.installation import Hook
    from untildone.commands.stop_hook.turns import set_aside

    ours, file = Hook(agent, Path.cwd()), hooks.HOOK_FILES[agent].path
    removed = hooks.uninstall(agent, ours.cwd)
    if ours.is_installed:
        ours.options()
        set_aside(ours, "the hook was uninstalled")
        ours.forget()
    say(f"Removed the hook from {file}." if removed else f"There is no hook of ours in {file}.")


@hook.command(cls=_CalledByAgent)
@click.argument("agent", type=click.Choice(_AGENTS), required=False)
@_folder_option
def start(agent: str | None, folder: str) -> None:
    """Called by the agent when you send a prompt, with the event as JSON on stdin."""

    def respond(ours: "Hook", event: dict[str, Any]) -> dict[str, str]:
        from untildone.commands.stop_hook.turns import on_prompt

        on_prompt(ours, one_line(str(event.get("session_id") or "")))
        return {}

    _serve(agent, folder, respond)


@hook.command(cls=_CalledByAgent)
@click.argument("agent", type=click.Choice(_AGENTS), required=False)
@_folder_option
def stop(agent: str | None, folder: str) -> None:
    """Called by the agent when it wants to stop, with the event as JSON on stdin. Blocks while work remains."""

    def respond(ours: "Hook", event: dict[str, Any]) -> dict[str, str]:
        from untildone.announce import announce
        from untildone.commands.stop_hook.turns import on_stop
        from untildone.views.exports import write_exports
        from untildone.views.hook import ending_message
        from untildone.views.result import result_of_run

        run, prompt = on_stop(ours, str(event.get("last_assistant_message") or ""))
        if prompt is not None:
            return {"decision": "block", "reason": prompt}
        write_exports(run)
        announce(result_of_run(run), run, run.state.settings)
        return {"systemMessage": ending_message(run)}

    _serve(agent, folder, respond)


def _serve(
    agent: str | None, folder: str, respond: Callable[["Hook", dict[str, Any]], dict[str, str]]
) -> None:
    raw = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(_LARGEST_EVENT_BYTES)
    if os.environ.get(MARKER) or os.environ.get(
        "UNTILDONE_RUN"
    ):  # an agent or a judge that untildone started
        return
    from untildone.commands.stop_hook.installation import Hook
    from untildone.views.safe import line

    try:
        if not (cwd := Path(folder).resolve()).is_dir():
            raise Invalid(
                f"There is no folder {cwd}.",
                "Run `untildone hook install` again where the project is now.",
            )
        candidates = [Hook(name, cwd) for name in ([agent] if agent else _AGENTS)]
        answer = respond(
            next((each for each in candidates if each.is_installed), candidates[0]), _event(raw)
        )
    except Refusal as refusal:
        answer = {"systemMessage": line(f"untildone: nothing is proved. {refusal}", 1000)}
    if answer:
        say(json.dumps(answer))


def _event(raw: bytes) -> dict[str, Any]:
    """One that cannot be read must not switch the gate off."""
    try:
        event = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _command(verb: str, ours: "Hook") -> list[str]:
    from untildone.system.paths import state_dir
    from untildone.system.process import own_module

    # The state folder is pinned, because an agent started from an editor lacks the shell's variables.
    argv = own_module("untildone", "hook", verb, ours.agent, "--dir", str(ours.cwd))
    return ["/usr/bin/env", f"UNTILDONE_STATE_DIR={state_dir()}", *argv]
