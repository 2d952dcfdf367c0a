"""Reads the events that Claude Code prints."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from untildone.agents.adapter import (
    Activity,
    Finished,
    Identified,
    Said,
    Signal,
)
from untildone.agents.adapters.claude_permissions import DenialReader
from untildone.agents.faults import TRIES_TO_LOG_IN, classify
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault, FaultKind
from untildone.system.text import one_line

_EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_ALLOW_EDITS = "Add `--permission-mode acceptEdits` to the claude command."
_ALLOW_FOLDER = (
    "For a file outside the working folder, add `--add-dir FOLDER` to the claude command."
)
_ERRORS: dict[str, FaultKind] = {
    "authentication_failed": "login",
    "oauth_org_not_allowed": "login",
    "cloud_credential_error": "login",
    "account_on_hold": "login",
    "billing_error": "credit",
}


class EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self, accepts_edits: bool = False) -> None:
        self._denial_remedy = _ALLOW_FOLDER if accepts_edits else _ALLOW_EDITS
        self._edits_tried = 0
        self._denials = DenialReader()
        self._refusals = 0  # in a row
        self._error: FaultKind | None = None
        self._resets_at: float | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        yield from self._denials.read(event)
        match event:
            case {"type": "system", "subtype": "init"}:
                yield Identified(event.get("session_id", ""), event.get("model", ""))
            case {"type": "system", "subtype": "api_retry", "error": str(error)}:
                yield Activity(f"retrying after {error}")
                kind = _ERRORS.get(error)
                self._refusals = self._refusals + 1 if kind else 0
                # Subagents that are each refused once are all at their first attempt.
                if min(self._refusals, event.get("attempt", self._refusals)) >= TRIES_TO_LOG_IN:
                    yield Finished(classify(f"{event.get('error_status')} {error}", kind=kind))
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as info}:
                if not info.get("isUsingOverage"):
                    self._error = "limit"
                    self._resets_at = info.get("resetsAt")
                    yield Finished(Fault("limit", "usage limit reached", resets_at=self._resets_at))
            case {"type": "assistant", "message": dict(message)}:
                self._refusals = 0
                if not event.get("parent_tool_use_id"):  # the turn outlives a subagent's failure
                    self._error = _ERRORS.get(event.get("error", ""), self._error)
                yield from self._read_message(message)
            case {"type": "result"}:
                yield from self._read_result(event)

    def _read_message(self, message: dict[str, Any]) -> Iterator[Signal]:
        for block in message.get("content", []):
            if block.get("type") == "tool_use":
                if block.get("name") in _EDIT_TOOLS:
                    self._edits_tried += 1
                yield Activity(describe_tool(block.get("name"), block.get("input")))
            elif block.get("type") == "text":
                yield Said(block.get("text", ""))

    def _read_result(self, result: dict[str, Any]) -> Iterator[Signal]:
        yield Identified(result.get("session_id", ""))
        if result.get("result"):
            yield Said(result["result"])
        yield Finished(self._api_fault(result) or self._denial(result))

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
