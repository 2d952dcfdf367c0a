"""Claude Code."""

import os
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from untildone.agents.adapter import Activity, Finished, Identified, Job, Launch, Profile, Said, Signal, Used
from untildone.agents.faults import classify
from untildone.agents.flags import Grammar, prompt_from
from untildone.agents.tools import describe_tool
from untildone.core.results import Fault, FaultKind, Usage

_GRAMMAR = Grammar(
    one="--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file --effort "
    "--environment --fallback-model --input-format --json-schema --max-budget-usd --max-turns --model -n --name "
    "--output-format --permission-mode --permission-prompts --permission-prompt-tool --plugin-dir --plugin-url "
    "--session-id --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot",
    optional="-d --debug --from-pr -r --resume -w --worktree",
    many="--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config "
    "--tools",
)
_PERMISSION_FLAGS = ("--permission-mode", "--dangerously-skip-permissions", "--allowedTools", "--allowed-tools")
_CONVERSATION_FLAGS = ("-c", "--continue", "-r", "--resume", "--session-id", "--fork-session")
_ERRORS: dict[str, FaultKind] = {"authentication_failed": "login", "billing_error": "credit"}
_TOKEN_FIELDS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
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
        argv = [*launcher, "-p", *given.without("-p", "--print", *(_CONVERSATION_FLAGS if job.conversation else ()))]
        argv += given.unless_given("--output-format", "stream-json")
        if given.value("--output-format") in ("", "stream-json"):
            argv += given.unless_given("--verbose")
        if job.conversation:
            argv += ["--resume", job.conversation.id]
        if job.max_cost:
            argv += given.unless_given("--max-budget-usd", f"{max(job.max_cost, 0.0001):.4f}")
        granted = () if given.has(*_PERMISSION_FLAGS) else _least_permissions(job)
        return Launch([*argv, *granted], _environment(), granted=granted, on_event=_Stream(job).read)

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        model = _GRAMMAR.parse(arguments).only("--model", "--fallback-model", "--effort", "--betas")
        isolation = ["--safe-mode", "--setting-sources", "user", "--strict-mcp-config", "--no-session-persistence"]
        argv = [*launcher, "-p", *model, "--output-format", "stream-json", "--verbose", *isolation]
        return Launch([*argv, "--tools", "Read,Grep,Glob"], _environment(), on_event=_Stream(job).read)


def _environment() -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in _ENV.items()}


def _least_permissions(job: Job) -> tuple[str, ...]:
    rules = [f"Bash({command}:*)" for command in job.commands]
    if job.readable:
        rules.append(f"Read(/{job.readable}/**)")
    return ("--permission-mode", "acceptEdits", "--allowedTools", *rules)


class _Stream:
    def __init__(self, job: Job) -> None:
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
                    yield Finished(classify(f"{event.get('error_status')} {error}", kind=_ERRORS[error]))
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
            self._pending_tokens += _tokens({**message.get("usage", {}), "output_tokens": 0})  # a placeholder here
            yield Used(self._settled + Usage(None, self._pending_tokens))
        for block in message.get("content", []):
            if block.get("type") == "tool_use":
                yield Activity(describe_tool(block.get("name"), block.get("input")))
            elif block.get("type") == "text":
                yield Said(block.get("text", ""))

    def _result(self, event: dict[str, Any]) -> Iterator[Signal]:
        cost: float | None
        if (recent := event.get("model_usage_since_last_result")) is not None:
            cost = (self._settled.cost or 0) + sum(model.get("costUSD", 0) for model in recent.values())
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
            message = result.get("result") or " ".join(result.get("errors") or [result.get("subtype", "")])
            fault = classify(message, result.get("api_error_status"), kind)
            return replace(fault, resets_at=self._resets_at or fault.resets_at)
        denied = sorted({denial.get("tool_name", "") for denial in result.get("permission_denials") or []})
        if {"Edit", "Write", "MultiEdit", "NotebookEdit"}.intersection(denied):
            remedy = "Add `--permission-mode acceptEdits` to the claude command, and `--allowedTools` for its commands."
            return Fault("denied", f"claude was denied {', '.join(denied)}", remedy)
        return None


def _tokens(usage: dict[str, Any]) -> int:
    return sum(usage.get(name) or 0 for name in _TOKEN_FIELDS)
