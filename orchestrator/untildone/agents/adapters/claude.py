"""The adapter for Claude Code."""

import glob
import json
import os
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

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
from untildone.agents.adapters import claude_settings
from untildone.agents.adapters.claude_permissions import least_permissions, read_rules
from untildone.agents.ask_hook_config import enforceable
from untildone.agents.faults import classify
from untildone.agents.flags import CommandLine, FlagSyntax, prompt_from
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault, FaultKind, Usage
from untildone.system.paths import write_atomically
from untildone.system.text import one_line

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
_PERMISSION_FLAGS = (
    "--permission-mode",
    "--dangerously-skip-permissions",
    "--allowedTools",
    "--allowed-tools",
)
_CONVERSATION_FLAGS = ("-c", "--continue", "-r", "--resume", "--session-id", "--fork-session")
_MODEL_FLAGS = ("--model", "--fallback-model", "--effort", "--betas")
# The user's own settings stay, because their login may be there. --safe-mode alone would apply the
# `env` in the tree's settings.
_ISOLATION = "--safe-mode --setting-sources user --strict-mcp-config --no-session-persistence"
_EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_ALLOW_EDITS = (
    "Add `--permission-mode acceptEdits` to the claude command, "
    "and `--allowedTools` for its commands."
)
_ALLOW_FOLDER = (
    "For a file outside the working folder, add `--add-dir FOLDER` to the claude command."
)
_ERRORS: dict[str, FaultKind] = {"authentication_failed": "login", "billing_error": "credit"}
_TOKEN_FIELDS = (
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
)
_ENV = {
    # Otherwise an @path in test output pulls that file into the request.
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
    # Otherwise the process keeps running after its result.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
}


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
        granted = () if given.has(*_PERMISSION_FLAGS) else least_permissions(job)
        settings = None
        if granted or enforceable(job.ask_before):
            settings = claude_settings.with_ask_hook(given, job, grants=bool(granted))
        conversation = _conversation_to_resume(given, job)

        replaced = ["-p", "--print"]
        if conversation:
            replaced += _CONVERSATION_FLAGS
        if settings:
            replaced.append("--settings")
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
        settings_flag, prepare = _settings_flag(settings, job)
        accepts_edits = bool(granted) or "acceptEdits" in arguments
        return Launch(
            [*argv, *settings_flag, *granted],
            _environment(),
            granted=granted,
            warnings=warnings,
            asks_through="a hook" if settings else "",
            prepare=prepare,
            on_event=_EventReader(job, accepts_edits).read,
        )

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _SYNTAX.parse(arguments)
        file = claude_settings.file_in(given)
        warnings: tuple[str, ...] = ()
        settings = None
        if file and job.is_in_tree(file):
            warnings = (f"the judge does not load --settings {file}, which the agent can edit",)
        else:
            settings = claude_settings.for_login(given, job)
        settings_flag, prepare = _settings_flag(settings, job)

        argv = [*launcher, "-p", *given.only(*_MODEL_FLAGS)]
        argv += ["--output-format", "stream-json", "--verbose"]
        argv += [*_ISOLATION.split(), *settings_flag, "--tools", "Read,Grep,Glob"]
        if job.readable:
            argv += ["--allowedTools", *read_rules(job)]
        reader = _EventReader(job)
        return Launch(
            argv, _environment(), warnings=warnings, prepare=prepare, on_event=reader.read
        )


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
    if not settings:
        return [], lambda: None
    file = job.scratch / "claude-settings.json"
    return ["--settings", str(file)], lambda: write_atomically(file, json.dumps(settings).encode())


class _EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self, job: Job, accepts_edits: bool = False) -> None:
        self._denial_remedy = _ALLOW_FOLDER if accepts_edits else _ALLOW_EDITS
        self._edits_tried = 0
        self._earlier_usage = job.conversation.usage if job.conversation else Usage()
        self._usage = Usage()  # the sum of the result events
        self._pending_tokens = 0  # input tokens seen since the last result event
        self._message_id = ""
        self._error: FaultKind | None = None
        self._resets_at: float | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "system", "subtype": "init"}:
                yield Identified(event.get("session_id", ""), event.get("model", ""))
            case {"type": "system", "subtype": "api_retry", "error": str(error)}:
                yield Activity(f"retrying after {error}")
                if kind := _ERRORS.get(error):
                    yield Finished(classify(f"{event.get('error_status')} {error}", kind=kind))
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as info}:
                if not info.get("isUsingOverage"):
                    self._error = "limit"
                    self._resets_at = info.get("resetsAt")
                    yield Finished(Fault("limit", "usage limit reached", resets_at=self._resets_at))
            case {"type": "assistant", "message": dict(message)}:
                self._error = _ERRORS.get(event.get("error", ""), self._error)
                yield from self._read_message(message)
            case {"type": "result"}:
                yield from self._read_result(event)

    def _read_message(self, message: dict[str, Any]) -> Iterator[Signal]:
        if message.get("id") != self._message_id:  # one message comes as an event for each block
            self._message_id = message.get("id", "")
            # `output_tokens` is only a placeholder in these events.
            self._pending_tokens += _tokens({**message.get("usage", {}), "output_tokens": 0})
            yield Used(self._usage + Usage(None, self._pending_tokens))
        for block in message.get("content", []):
            if block.get("type") == "tool_use":
                if block.get("name") in _EDIT_TOOLS:
                    self._edits_tried += 1
                yield Activity(describe_tool(block.get("name"), block.get("input")))
            elif block.get("type") == "text":
                yield Said(block.get("text", ""))

    def _read_result(self, result: dict[str, Any]) -> Iterator[Signal]:
        tokens = self._usage.tokens + _tokens(result.get("usage") or {})
        self._usage = Usage(self._cost(result), tokens)
        self._pending_tokens = 0
        yield Identified(result.get("session_id", ""))
        yield Used(self._usage)
        if result.get("result"):
            yield Said(result["result"])
        yield Finished(self._api_fault(result) or self._denial(result))

    def _cost(self, result: dict[str, Any]) -> float | None:
        """Return the cost of this call so far."""
        recent = result.get("model_usage_since_last_result")
        if recent is None:  # the total includes the conversation's earlier calls
            return Usage(result.get("total_cost_usd")).beyond(self._earlier_usage).cost
        added: float = sum(model.get("costUSD", 0) for model in recent.values())
        return (self._usage.cost or 0) + added

    def _api_fault(self, result: dict[str, Any]) -> Fault | None:
        # `subtype` says "success" even after an API error.
        if not result.get("is_error") and self._error != "limit":
            return None
        kind = "context" if result.get("terminal_reason") == "prompt_too_long" else self._error
        errors = result.get("errors") or [result.get("subtype", "")]
        message = result.get("result") or " ".join(errors)
        fault = classify(message, result.get("api_error_status"), kind)
        return replace(fault, resets_at=self._resets_at or fault.resets_at)

    def _denial(self, result: dict[str, Any]) -> Fault | None:
        """Return a fault if every edit that it tried was denied."""
        denials = result.get("permission_denials") or []
        edits = [denial for denial in denials if denial.get("tool_name") in _EDIT_TOOLS]
        if not edits or len(edits) < self._edits_tried:
            return None
        first = one_line(describe_tool(edits[0]["tool_name"], edits[0].get("tool_input")))
        return Fault("denied", f"claude was denied every edit ({first})", self._denial_remedy)


def _tokens(usage: dict[str, Any]) -> int:
    return sum(usage.get(name) or 0 for name in _TOKEN_FIELDS)
