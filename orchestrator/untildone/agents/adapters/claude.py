"""Claude Code."""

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
from untildone.agents.flags import Grammar, Parsed, prompt_from
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault, FaultKind, Usage
from untildone.system.paths import write_atomically
from untildone.system.text import one_line

_GRAMMAR = Grammar(
    one="--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file --effort "
    "--environment --fallback-model --input-format --json-schema --max-budget-usd --max-turns --model -n --name "
    "--output-format --permission-mode --permission-prompts --permission-prompt-tool --plugin-dir --plugin-url "
    "--session-id --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot",
    optional="-d --debug --from-pr --prompt-suggestions -r --resume -w --worktree",
    many="--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config "
    "--tools",
)
_PERMISSION_FLAGS = (
    "--permission-mode",
    "--dangerously-skip-permissions",
    "--allowedTools",
    "--allowed-tools",
)
_CONVERSATION_FLAGS = ("-c", "--continue", "-r", "--resume", "--session-id", "--fork-session")
_MODEL_FLAGS = ("--model", "--fallback-model", "--effort", "--betas")
# The user's own settings stay, because their login may be there. --safe-mode alone would apply the tree's `env`.
_ISOLATION = "--safe-mode --setting-sources user --strict-mcp-config --no-session-persistence"
_EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_ALLOW_EDITS = "Add `--permission-mode acceptEdits` to the claude command, and `--allowedTools` for its commands."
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
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",  # else an @path in test output pulls that file into the request
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # else the process outlives its result
}


class Claude:
    profile = Profile(
        "claude",
        programs=("claude", "@anthropic-ai/claude-code"),
        tested_version="2.1.358",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        login_remedy="Run `claude` and /login, or set a valid ANTHROPIC_API_KEY; then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        return prompt_from(_GRAMMAR.parse(arguments).words)

    def model_in(self, arguments: list[str]) -> str:
        return _GRAMMAR.parse(arguments).value("--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _GRAMMAR.parse(arguments)
        granted = () if given.has(*_PERMISSION_FLAGS) else least_permissions(job)
        needs_hook = granted or enforceable(job.ask_before)
        hooked = (
            claude_settings.with_ask_hook(given, job, grants=bool(granted)) if needs_hook else None
        )
        resumed = _to_resume(given, job)
        replaced = (
            "-p",
            "--print",
            *(_CONVERSATION_FLAGS if resumed else ()),
            *(["--settings"] if hooked else []),
        )
        argv = [
            *launcher,
            "-p",
            *given.without(*replaced),
            *given.unless_given("--output-format", "stream-json"),
        ]
        warnings = []
        if (output := given.value("--output-format")) in ("", "stream-json"):
            argv += given.unless_given("--verbose")
        else:
            hidden = (
                "activity, usage and errors"
                if output == "text"
                else "activity and usage until a turn ends"
            )
            warnings.append(
                f"--output-format {output} hides claude's {hidden}; leave it out to see them"
            )
        if resumed:
            argv += ["--resume", resumed]
        if (
            job.max_cost
        ):  # rounded up, so that claude stopping itself means that our budget is spent
            argv += given.unless_given("--max-budget-usd", f"{max(job.max_cost, 0) + 0.00005:.4f}")
        settings, prepare = _settings_flag(hooked, job)
        return Launch(
            [*argv, *settings, *granted],
            _environment(),
            granted=granted,
            warnings=tuple(warnings),
            asks_through="a hook" if hooked else "",
            prepare=prepare,
            on_event=_Stream(job, accepts_edits=bool(granted) or "acceptEdits" in arguments).read,
        )

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _GRAMMAR.parse(arguments)
        suspect = (file := claude_settings.file_in(given)) and job.is_in_tree(file)
        settings, prepare = _settings_flag(
            None if suspect else claude_settings.for_login(given, job), job
        )
        argv = [
            *launcher,
            "-p",
            *given.only(*_MODEL_FLAGS),
            "--output-format",
            "stream-json",
            "--verbose",
        ]
        argv += [*_ISOLATION.split(), *settings, "--tools", "Read,Grep,Glob"]
        argv += ["--allowedTools", *read_rules(job)] if job.readable else []
        warnings = (
            (f"the judge does not load --settings {file}, which the agent can edit",)
            if suspect
            else ()
        )
        return Launch(
            argv, _environment(), warnings=warnings, prepare=prepare, on_event=_Stream(job).read
        )


def _environment() -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in _ENV.items()}


def _to_resume(given: Parsed, job: Job) -> str:
    if job.conversation and not given.has("--no-session-persistence"):
        return job.conversation.id
    chosen = given.value("--session-id")  # claude takes it once, and refuses it in the next turn
    return (
        chosen
        if chosen and any(claude_settings.home().glob(f"projects/*/{glob.escape(chosen)}.jsonl"))
        else ""
    )


def _settings_flag(
    settings: dict[str, Any] | None, job: Job
) -> tuple[list[str], Callable[[], None]]:
    """As a file, because the user's part may hold a key, and a command line is public."""
    if not settings:
        return [], lambda: None
    file = job.scratch / "claude-settings.json"
    return ["--settings", str(file)], lambda: write_atomically(file, json.dumps(settings).encode())


class _Stream:
    def __init__(self, job: Job, accepts_edits: bool = False) -> None:
        self._denial_remedy = _ALLOW_FOLDER if accepts_edits else _ALLOW_EDITS
        self._edits_tried = 0
        self._earlier = job.conversation.usage if job.conversation else Usage()
        self._settled = Usage()  # the sum of the result events
        self._pending_tokens = 0  # input seen since
        self._message_id = ""
        self._error: FaultKind | None = None
        self._resets_at: float | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "system", "subtype": "init"}:
                yield Identified(event.get("session_id", ""), event.get("model", ""))
            case {"type": "system", "subtype": "api_retry", "error": str(error)}:
                yield Activity(f"retrying after {error}")
                if error in _ERRORS:
                    yield Finished(
                        classify(f"{event.get('error_status')} {error}", kind=_ERRORS[error])
                    )
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as info}:
                if not info.get("isUsingOverage"):
                    self._error, self._resets_at = "limit", info.get("resetsAt")
                    yield Finished(Fault("limit", "usage limit reached", resets_at=self._resets_at))
            case {"type": "assistant", "message": dict(message)}:
                self._error = _ERRORS.get(event.get("error", ""), self._error)
                yield from self._assistant(message)
            case {"type": "result"}:
                yield from self._result(event)

    def _assistant(self, message: dict[str, Any]) -> Iterator[Signal]:
        if message.get("id") != self._message_id:  # one message comes as an event for each block
            self._message_id = message.get("id", "")
            self._pending_tokens += _tokens(
                {**message.get("usage", {}), "output_tokens": 0}
            )  # a placeholder here
            yield Used(self._settled + Usage(None, self._pending_tokens))
        for block in message.get("content", []):
            if block.get("type") == "tool_use":
                self._edits_tried += block.get("name") in _EDIT_TOOLS
                yield Activity(describe_tool(block.get("name"), block.get("input")))
            elif block.get("type") == "text":
                yield Said(block.get("text", ""))

    def _result(self, event: dict[str, Any]) -> Iterator[Signal]:
        cost: float | None
        if (recent := event.get("model_usage_since_last_result")) is not None:
            cost = (self._settled.cost or 0) + sum(
                model.get("costUSD", 0) for model in recent.values()
            )
        else:  # the total covers every resume of the conversation
            cost = Usage(event.get("total_cost_usd")).beyond(self._earlier).cost
        self._settled = Usage(cost, self._settled.tokens + _tokens(event.get("usage") or {}))
        self._pending_tokens = 0
        yield Identified(event.get("session_id", ""))
        yield Used(self._settled)
        if event.get("result"):
            yield Said(event["result"])
        yield Finished(self._fault(event))

    def _fault(self, result: dict[str, Any]) -> Fault | None:
        """`subtype` says "success" even on an API error."""
        if result.get("is_error") or self._error == "limit":
            kind = "context" if result.get("terminal_reason") == "prompt_too_long" else self._error
            message = result.get("result") or " ".join(
                result.get("errors") or [result.get("subtype", "")]
            )
            fault = classify(message, result.get("api_error_status"), kind)
            return replace(fault, resets_at=self._resets_at or fault.resets_at)
        denials = result.get("permission_denials") or []
        edits = [denial for denial in denials if denial.get("tool_name") in _EDIT_TOOLS]
        if not edits or len(edits) < self._edits_tried:
            return None
        target = describe_tool(edits[0]["tool_name"], edits[0].get("tool_input"))
        return Fault(
            "denied", f"claude was denied every edit ({one_line(target)})", self._denial_remedy
        )


def _tokens(usage: dict[str, Any]) -> int:
    return sum(usage.get(name) or 0 for name in _TOKEN_FIELDS)
