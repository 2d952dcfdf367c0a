"""The adapter for Claude Code."""

import glob
import json
import os
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from untildone.agents import images
from untildone.agents.adapter import (
    Job,
    Launch,
    Profile,
)
from untildone.agents.adapters import claude_settings
from untildone.agents.adapters.claude_events import EventReader
from untildone.agents.adapters.claude_meter import ClaudeMeter
from untildone.agents.adapters.claude_permissions import permissions_for, read_rules
from untildone.agents.flags import CommandLine, FlagSyntax, prompt_from
from untildone.system.paths import write_atomically

_SYNTAX = FlagSyntax(
    one="--agent --agents --append-system-prompt --append-system-prompt-file --autocompact "
    "--debug-file --effort --environment --fallback-model --input-format --json-schema "
    "--max-budget-usd --max-turns --model -n --name --output-format --permission-mode "
    "--permission-prompts --permission-prompt-tool --plugin-dir --plugin-url --session-id "
    "--setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot",
    optional="-d --debug --from-pr --prompt-suggestions -r --resume -w --worktree",
    many="--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools "
    "--file --mcp-config --tools",
)
_CONVERSATION_FLAGS = ("-c", "--continue", "-r", "--resume", "--session-id", "--fork-session")
_MODEL_FLAGS = ("--model", "--fallback-model", "--effort", "--betas")
# The user's own settings stay, because their login may be there. --safe-mode alone would apply the
# `env` in the tree's settings.
_ISOLATION = "--safe-mode --setting-sources user --strict-mcp-config --no-session-persistence"
_ENV = {
    # Otherwise an @path in test output pulls that file into the request.
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
    # Otherwise the process keeps running after its result.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
}
_ISOLATED = {"IS_SANDBOX": "1"}  # without it, root may not bypass permissions


class Claude:
    """The `Adapter` for `claude`."""

    profile = Profile(
        "claude",
        programs=("claude", "@anthropic-ai/claude-code"),
        tested_version="2.1.358",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        takes_images=True,
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        login_remedy="Run `claude` and /login, or set a valid ANTHROPIC_API_KEY; "
        "then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        return prompt_from(_SYNTAX.parse(arguments).words)

    def model_in(self, arguments: list[str]) -> str:
        return _SYNTAX.parse(arguments).value("--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _SYNTAX.parse(arguments)
        permissions = permissions_for(given, job)
        conversation = _conversation_to_resume(given, job)

        replaced = ["-p", "--print"]
        if conversation:
            replaced += _CONVERSATION_FLAGS
        if permissions.settings is not None:
            replaced.append("--settings")
        if "--setting-sources" in permissions.flags:
            replaced.append("--setting-sources")
        argv = [*launcher, "-p", *given.without(*replaced)]
        argv += given.unless_given("--output-format", "stream-json")
        warnings = _output_warnings(given)
        if not warnings:
            argv += given.unless_given("--verbose")  # stream-json requires it
        if conversation:
            argv += ["--resume", conversation]
        if job.max_cost:
            # Rounded up, so that when claude stops itself our budget is spent too.
            budget = max(job.max_cost, 0) + 0.00005
            argv += given.unless_given("--max-budget-usd", f"{budget:.4f}")
        settings_flag, prepare = _settings_flag(permissions.settings, job)
        accepts_edits = permissions.mode == "acceptEdits"
        return Launch(
            [*argv, *settings_flag, *permissions.flags],
            {**_environment(), **(_ISOLATED if job.is_isolated else {})},
            granted=permissions.granted,
            limits=permissions.limits,
            warnings=(*warnings, *permissions.warnings),
            asks_through="a hook" if permissions.has_hook else "",
            prepare=prepare,
            on_event=EventReader(accepts_edits).read,
            meter=ClaudeMeter(launcher, job),
        )

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _SYNTAX.parse(arguments)
        file = claude_settings.file_in(given)
        warnings: tuple[str, ...] = ()
        settings = None
        if file and job.is_in_tree(file):
            warnings = (f"the judge does not load --settings {file}, which the agent can edit",)
        else:
            settings = claude_settings.for_login(given, job) or None
        settings_flag, prepare = _settings_flag(settings, job)

        argv = [*launcher, "-p", *given.only(*_MODEL_FLAGS)]
        argv += ["--output-format", "stream-json", "--verbose"]
        argv += [*_ISOLATION.split(), *settings_flag, "--tools", "Read,Grep,Glob"]
        if job.readable:
            argv += ["--allowedTools", *read_rules(job)]
        launch = Launch(
            argv,
            _environment(),
            warnings=warnings,
            prepare=prepare,
            on_event=EventReader().read,
            meter=ClaudeMeter(launcher, job),
        )
        return _with_images(launch, job) if job.images else launch


def _with_images(launch: Launch, job: Job) -> Launch:
    """Send the prompt as a JSON message, the only form of input that can hold an image."""
    file = job.scratch / "message.jsonl"

    def prepare() -> None:
        launch.prepare()
        content = images.for_messages(job.prompt_file.read_text(encoding="utf-8"), job.images)
        message = {"type": "user", "message": {"role": "user", "content": content}}
        write_atomically(file, f"{json.dumps(message)}\n".encode())

    argv = [*launch.argv, "--input-format", "stream-json"]
    return replace(launch, argv=argv, stdin=file, prepare=prepare)


def _environment() -> dict[str, str]:
    """Return our variables. A value that the user has set wins."""
    return {name: os.environ.get(name, value) for name, value in _ENV.items()}


def _output_warnings(given: CommandLine) -> tuple[str, ...]:
    """Return a warning if the user chose an output format that has no event stream."""
    output = given.value("--output-format")
    if output in ("", "stream-json"):
        return ()
    if output == "text":
        hidden = "activity, usage and errors"
    else:
        hidden = "activity and usage until a turn ends"
    return (f"--output-format {output} hides claude's {hidden}; leave it out to see them",)


def _conversation_to_resume(given: CommandLine, job: Job) -> str:
    """Return the id of the conversation to resume, or ""."""
    if job.conversation and not given.has("--no-session-persistence"):
        return job.conversation.id
    # claude accepts a --session-id once, and refuses it in the next turn.
    chosen = given.value("--session-id")
    if chosen and any(claude_settings.home().glob(f"projects/*/{glob.escape(chosen)}.jsonl")):
        return chosen
    return ""


def _settings_flag(
    settings: dict[str, Any] | None, job: Job
) -> tuple[list[str], Callable[[], None]]:
    """Return `--settings FILE`, and a function that writes the file.

    The user's settings may hold a key, and other users can read a command line.
    """
    if settings is None:
        return [], lambda: None
    file = job.scratch / "claude-settings.json"
    return ["--settings", str(file)], lambda: write_atomically(file, json.dumps(settings).encode())
