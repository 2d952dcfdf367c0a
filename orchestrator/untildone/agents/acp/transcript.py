"""Turns the updates of an ACP session into signals."""

import re
import shlex
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from untildone.agents.acp.wire import Request
from untildone.agents.adapter import Activity, Said, Signal, Used
from untildone.core.replies import Usage

_NOTICE = re.compile(r"(Info|Warning|Error): (.*)", re.DOTALL)
_PATH_KEYS = ("path", "file_path", "filePath", "filepath")
_FOLDER_KEYS = ("cwd", "directory", "dir_path", "workdir")


class ToolCall(Struct, frozen=True):
    """What is known of one call of a tool."""

    id: str
    kind: str
    title: str
    command: str  # the shell script, if the tool runs one
    paths: tuple[str, ...]  # the files that it touches, or the folder that it runs in

    @property
    def is_edit(self) -> bool:
        return self.kind in ("edit", "delete", "move")

    def __str__(self) -> str:
        subject = self.command or " ".join(self.paths)
        return f"{self.kind} {subject}" if subject else self.title


class Transcript:
    """The state of one call: the message being written, the tool calls and the usage."""

    def __init__(self, request: Request, send: Callable[[Signal], None]) -> None:
        self._dialect = request.dialect
        self._send = send
        self._calls: dict[str, dict[str, Any]] = {}
        self._chunks: list[str] = []
        self._held = ""  # it reads as a notice, but if the message goes on it was part of that
        self._message_id = None
        self._tokens = 0
        self._streamed_tokens = 0
        self._cost: float | None = None
        self.earlier_cost = 0.0  # of a resumed session, whose total includes it
        self.edits: set[str] = set()
        self.error = ""  # one that came as a notice, with no progress after it
        self.texts_seen = 0

    def read(self, update: dict[str, Any]) -> None:
        """Take the `update` of a `session/update` notification."""
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}} if text:
                self._read_text(text, update.get("messageId"))
            case {"sessionUpdate": "agent_thought_chunk"} if not self._chunks:
                self._send(Activity("thinking"))
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self.tool_call(update)
            case {"sessionUpdate": "usage_update", "cost": {"currency": "USD", "amount": amount}}:
                self._cost = max(0.0, amount - self.earlier_cost)
                self._send_usage()
        match update:
            case {"_meta": {"usage": {"totalTokens": int(tokens)}}}:  # qwen's, for each request
                self._streamed_tokens += tokens
                self._send_usage()

    def tool_call(self, update: dict[str, Any]) -> ToolCall:
        """Add the fields of an update to those that its call had, and return the call."""
        fields = self._calls.setdefault(update["toolCallId"], {})
        before = _tool_call(fields) if fields else None
        fields.update({key: value for key, value in update.items() if value})
        call = _tool_call(fields)
        if before is None:
            self.end_message()
            self.error = ""
        if call.is_edit:
            self.edits.add(call.id)
        if str(call) != str(before):
            self._send(Activity(str(call)))
        return call

    def end_message(self) -> None:
        """Send the message that was being written."""
        if text := "".join(self._chunks).strip():
            self._send(Said(text))
        self._chunks.clear()
        self._held = ""

    def count(self, tokens: int) -> None:
        """Take the tokens in the reply to a prompt."""
        self._tokens = tokens + (self._tokens if self._dialect.counts_each_prompt else 0)
        self._send_usage()

    def _read_text(self, text: str, message_id: Any) -> None:
        if notice := self._dialect.has_notices and _NOTICE.match(text):
            if self._chunks:
                self._held += text
            if notice[1] == "Error":
                self.error = notice[2]
            self._send(Activity(notice[2]))
            return
        if message_id != self._message_id:
            self._message_id = message_id
            self.end_message()
        if not self._chunks or "\n" in text:
            self._send(Activity(("".join(self._chunks[-50:]) + text).strip().rpartition("\n")[2]))
        self._chunks.append(self._held + text)
        self._held = ""
        self.texts_seen += bool(text.strip())
        self.error = ""

    def _send_usage(self) -> None:
        self._send(Used(Usage(self._cost, max(self._tokens, self._streamed_tokens))))


def _tool_call(fields: dict[str, Any]) -> ToolCall:
    kind, title = str(fields.get("kind", "other")), str(fields.get("title", ""))
    arguments = fields.get("rawInput")
    if not isinstance(arguments, dict):
        arguments = {}
    if kind == "execute":
        command = _command(arguments.get("command") or arguments.get("cmd") or title)
        paths = list(map(arguments.get, _FOLDER_KEYS))
    else:
        command = ""
        places = [*fields.get("locations", []), *fields.get("content", [])]
        paths = [*(place.get("path") for place in places), *map(arguments.get, _PATH_KEYS)]
    names = dict.fromkeys(path for path in paths if path and isinstance(path, str))
    return ToolCall(fields["toolCallId"], kind, title, command, tuple(names))


def _command(given: object) -> str:
    """Return a command as a script. It may be given as one, or as arguments."""
    match given:
        case ["sh" | "bash" | "zsh", "-c" | "-lc", str(script)]:
            return script
        case list():
            return shlex.join(map(str, given))
    return str(given)
