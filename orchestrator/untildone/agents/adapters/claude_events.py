"""Reads the events that Claude Code prints."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from untildone.agents.adapter import (
    Activity,
    Finished,
    Identified,
    Job,
    Said,
    Signal,
    Used,
)
from untildone.agents.adapters.claude_permissions import DenialReader
from untildone.agents.faults import classify
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault, FaultKind, Usage
from untildone.system.text import one_line

_EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_ALLOW_EDITS = "Add `--permission-mode acceptEdits` to the claude command."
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


class EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self, job: Job, accepts_edits: bool = False) -> None:
        self._denial_remedy = _ALLOW_FOLDER if accepts_edits else _ALLOW_EDITS
        self._edits_tried = 0
        self._denials = DenialReader()
        self._earlier_usage = job.conversation.usage if job.conversation else Usage()
        self._usage = Usage()  # the sum of the result events
        self._pending_tokens = 0  # input tokens seen since the last result event
        self._message_id = ""
        self._error: FaultKind | None = None
        self._resets_at: float | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        yield from self._denials.read(event)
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
