"""Reads the events that Codex CLI prints."""

import re
from collections.abc import Iterator
from typing import Any

from untildone.agents.adapter import (
    Activity,
    Finished,
    Identified,
    Said,
    Signal,
)
from untildone.agents.faults import TRIES_TO_LOG_IN, classify
from untildone.core.replies import Fault

_ALLOW_EDITS = "Add `-s workspace-write` to the codex command."
_RETRY = re.compile(r"Reconnecting\W+(\d+)/")


class EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self) -> None:
        self._edit_statuses: set[str] = set()

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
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
                retry = _RETRY.match(message)
                if retry and int(retry[1]) >= TRIES_TO_LOG_IN:
                    fault = classify(message)
                    if fault.is_fatal:
                        yield Finished(fault)
            case {"type": "turn.failed"}:
                error = event.get("error") or {}
                yield Finished(classify(error.get("message", "")))
            case {"type": "turn.completed"}:
                is_denied = self._edit_statuses == {"failed"}
                denial = Fault("denied", "every edit failed", _ALLOW_EDITS)
                yield Finished(denial if is_denied else None)
