"""Codex CLI."""

import json
import re
from collections.abc import Iterator
from typing import Any

from untildone.agents.adapter import (
    Activity,
    Finished,
    Identified,
    Job,
    Launch,
    Profile,
    Said,
    Signal,
    Used,
)
from untildone.agents.ask_hook_config import command_hook, enforceable
from untildone.agents.faults import classify
from untildone.agents.flags import Grammar, Parsed, prompt_from
from untildone.core.replies import Fault, Usage

_GRAMMAR = Grammar(
    one="-c --config --enable --disable --env --remote --remote-auth-token-env -i --image -m --model --local-provider "
    "-p --profile -s --sandbox -C --cd --add-dir --thread-source --output-schema --color -o --output-last-message "
    "-a --ask-for-approval"
)
_PERMISSION_FLAGS = (
    "-s",
    "--sandbox",
    "--dangerously-bypass-approvals-and-sandbox",
    "--yolo",
    "--approve-for-me",
)
_TOP_LEVEL_FLAGS = (
    "-a",
    "--ask-for-approval",
    "--search",
    "--no-alt-screen",
    "--no-daemon",
)  # `exec` refuses these
_RESUME_FLAGS = ("--last", "--all")
_MODEL_FLAGS = (
    "-m",
    "--model",
    "-p",
    "--profile",
    "--oss",
    "--local-provider",
    "--ignore-user-config",
)
_MODEL_SETTING = re.compile(
    r"\s*(?:model(?!_instructions)|\w+_base_url|oss_provider|service_tier|\w*(?:auth|login))"
)
_COUNTS_HISTORY = "codex counts the earlier tokens of a conversation that you resume, so the totals will be too high"
_ISOLATION = "--skip-git-repo-check -s read-only --ephemeral --disable hooks"
_ISOLATING_SETTINGS = (
    'approval_policy="never"',
    'web_search="disabled"',
    "project_doc_max_bytes=0",
)


class Codex:
    profile = Profile(
        "codex",
        programs=("codex", "@openai/codex"),
        tested_version="0.177.3",
        reports_tokens=True,
        resumes=True,
        isolates=True,
        key_variables=("CODEX_API_KEY",),
        login_remedy="Run `codex login`, or set a valid API key; then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        return prompt_from(_subcommand(_GRAMMAR.parse(arguments))[1])

    def model_in(self, arguments: list[str]) -> str:
        return _GRAMMAR.parse(arguments).value("-m", "--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _GRAMMAR.parse(arguments)
        granted = (
            ()
            if given.has(*_PERMISSION_FLAGS) or _sets(given, "sandbox_mode")
            else ("-s", "workspace-write")
        )
        argv = [
            *launcher,
            *given.only(*_TOP_LEVEL_FLAGS),
            "exec",
            *given.without(*_TOP_LEVEL_FLAGS, *_RESUME_FLAGS),
        ]
        argv += [
            *granted,
            *given.unless_given("--json"),
            *given.unless_given("--skip-git-repo-check"),
        ]
        if not _sets(
            given, "allow_login_shell"
        ):  # a login shell resets PATH, and `untildone` with it
            argv += ["-c", "allow_login_shell=false"]
        if hooked := bool(enforceable(job.ask_before)) and _runs_our_hooks(given):
            hook = command_hook(job.ask_before, "hook")
            fields = ",".join(f"{key}={json.dumps(value)}" for key, value in hook.items())
            argv += ["-c", f'hooks.PreToolUse=[{{matcher="Bash",hooks=[{{{fields}}}]}}]']
        resumed = None if given.has("--ephemeral") else job.conversation
        argv += ["resume", resumed.id] if resumed else _subcommand(given)[0]
        return Launch(
            [*argv, "-"],
            granted=granted,
            warnings=(_COUNTS_HISTORY,) if _subcommand(given)[0] else (),
            asks_through="a hook" if hooked else "",
            on_event=_Stream(job).read,
        )

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _GRAMMAR.parse(arguments)
        empty = (
            job.scratch / "empty"
        )  # from here it loads nothing of the tree's, and can still read it
        argv = [
            *launcher,
            "exec",
            *given.only(*_MODEL_FLAGS),
            "--json",
            "-C",
            str(empty),
            *_ISOLATION.split(),
        ]
        for setting in (
            *filter(_MODEL_SETTING.match, given.values("-c", "--config")),
            *_ISOLATING_SETTINGS,
        ):
            argv += ["-c", setting]
        return Launch(
            [*argv, "-"], prepare=lambda: empty.mkdir(exist_ok=True), on_event=_Stream(job).read
        )


def _subcommand(given: Parsed) -> tuple[list[str], tuple[str, ...]]:
    """The user's own `resume ID` or `resume --last`, if any, and the words of the prompt."""
    words = given.words[1:] if given.words[:1] in (("exec",), ("e",)) else given.words
    if words[:1] not in (("resume",), ("fork",)):
        return [], words
    length = 1 if given.has("--last") else 2
    return [*words[:length], *given.only(*_RESUME_FLAGS)], words[length:]


def _sets(given: Parsed, *keys: str) -> bool:
    return any(
        setting.partition("=")[0].strip() in keys for setting in given.values("-c", "--config")
    )


def _runs_our_hooks(given: Parsed) -> bool:
    """Without the bypass, which is the user's to give, Codex skips them in silence."""
    is_taken = "hooks" in given.values("--disable") or _sets(
        given, "hooks", "hooks.PreToolUse", "features.hooks"
    )
    return given.has("--dangerously-bypass-hook-trust") and not is_taken


class _Stream:
    def __init__(self, job: Job) -> None:
        self._resumed = job.conversation
        self._edits: set[str] = set()  # their statuses

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                if (
                    self._resumed and self._resumed.id != thread
                ):  # an unknown id starts a new thread
                    self._resumed = None
                yield Identified(thread)
            case {
                "type": "item.started",
                "item": {"type": "command_execution", "command": str(command)},
            }:
                yield Activity(command)
            case {"type": "item.completed", "item": {"type": "file_change"} as item}:
                self._edits.add(item.get("status", ""))
                yield Activity(
                    "edit "
                    + ", ".join(change.get("path", "") for change in item.get("changes", []))
                )
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                yield Said(text)
            case {"type": "error", "message": str(message)}:  # also seen in runs that succeed
                yield Activity(message)
                if message.startswith("Reconnecting") and (fault := classify(message)).is_fatal:
                    yield Finished(fault)
            case {"type": "turn.failed"}:
                yield Finished(classify((event.get("error") or {}).get("message", "")))
            case {"type": "turn.completed"}:
                usage = event.get("usage") or {}  # over all resumes
                total = Usage(None, usage.get("input_tokens", 0) + usage.get("output_tokens", 0))
                yield Used(total.beyond(self._resumed.usage) if self._resumed else total)
                remedy = "Add `-s workspace-write` to the codex command."
                yield Finished(
                    Fault("denied", "every edit failed", remedy)
                    if self._edits == {"failed"}
                    else None
                )
