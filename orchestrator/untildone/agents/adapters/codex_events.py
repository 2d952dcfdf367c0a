"""Reads the events that Codex CLI prints."""

from collections.abc import Iterator
from typing import Any

from untildone.agents.adapter import (
    Activity,
    Finished,
    Identified,
    Job,
    Said,
    Signal,
    Used,
)
from untildone.agents.faults import classify
from untildone.core.replies import Fault, Usage

_ALLOW_EDITS = "Add `-s workspace-write` to the codex command."


class EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self, job: Job) -> None:
        self._resumed = job.conversation
        self._edit_statuses: set[str] = set()

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                if self._resumed and self._resumed.id != thread:
                    self._resumed = None  # an unknown id starts a new thread
                yield Identified(thread)
            case {"type": "item.started", "item": {"type": "command_execution"} as item}:
                if isinstance(item.get("command"), str):
                    yield Activity(item["command"])
            case {"type": "item.completed", "item": {"type": "file_change"} as item}:
                self._edit_statuses.add(item.get("status", ""))
                paths = [change.get("path", "") for change in item.get("changes", [])]
                yield Activity("edit " + ", ".join(paths))
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                yield Said(text)
            case {"type": "error", "message": str(message)}:  # also seen in runs that succeed
                yield Activity(message)
                if message.startswith("Reconnecting"):
                    fault = classify(message)
                    if fault.is_fatal:
                        yield Finished(fault)
            case {"type": "turn.failed"}:
                error = event.get("error") or {}
                yield Finished(classify(error.get("message", "")))
            case {"type": "turn.completed"}:
                yield from self._read_completion(event.get("usage") or {})

    def _read_completion(self, usage: dict[str, Any]) -> Iterator[Signal]:
        # The counts include the conversation's earlier calls.
        total = Usage(None, usage.get("input_tokens", 0) + usage.get("output_tokens", 0))
        yield Used(total.beyond(self._resumed.usage) if self._resumed else total)
        if self._edit_statuses == {"failed"}:
            yield Finished(Fault("denied", "every edit failed", _ALLOW_EDITS))
        else:
            yield Finished()
