"""Reads the events that Gemini CLI prints."""

from collections.abc import Iterator
from typing import Any

from untildone.agents.adapter import (
    Activity,
    Denied,
    Finished,
    Identified,
    Said,
    Signal,
)
from untildone.agents.faults import classify
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault

_DENIAL_ERRORS = ("tool_not_registered", "policy_violation")


class EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self, edit_tools: tuple[str, ...]) -> None:
        self._edit_tools = edit_tools  # those that it should be allowed to use
        self._text = ""  # the deltas since its last tool call
        self._last_error = ""
        self._edit_calls: set[str] = set()
        self._edit_outcomes: set[str] = set()
        self._commands: dict[str, str] = {}  # by the id of the tool call

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "init"}:
                yield Identified(event.get("session_id", ""), event.get("model", ""))
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self._text = self._text + text if event.get("delta") else text
                yield Said(self._text)
            case {"type": "tool_use", "tool_name": str(tool)}:
                self._text = ""
                if tool in self._edit_tools:
                    self._edit_calls.add(event.get("tool_id", ""))
                elif tool == "run_shell_command":
                    self._commands[event.get("tool_id", "")] = event["parameters"]["command"]
                yield Activity(describe_tool(tool, event.get("parameters")))
            case {"type": "tool_result", "tool_id": str(call)} if call in self._commands:
                if (event.get("error") or {}).get("type") == "policy_violation":
                    yield Denied(self._commands[call])
            case {"type": "tool_result", "tool_id": str(call)} if call in self._edit_calls:
                error = event.get("error") or {}
                is_denied = error.get("type") in _DENIAL_ERRORS
                self._edit_outcomes.add("denied" if is_denied else "allowed")
            case {"type": "error", "message": str(message)}:
                self._last_error = message
                yield Activity(message)
            case {"type": "result"}:
                yield Finished(self._fault(event))

    def _fault(self, result: dict[str, Any]) -> Fault | None:
        if result.get("status") == "error":
            error = result.get("error") or {}
            return classify(error.get("message") or self._last_error)
        if self._edit_outcomes == {"denied"}:
            remedy = "Add `--approval-mode auto_edit` to its command."
            return Fault("denied", "gemini was denied every edit", remedy)
        return None
