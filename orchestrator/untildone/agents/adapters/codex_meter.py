"""What a call of Codex CLI uses. It reports no cost, so all of that is an estimate."""

import glob
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from untildone.agents.adapter import Job, Signal
from untildone.agents.adapters.codex_sandbox import chosen_model
from untildone.agents.flags import CommandLine
from untildone.agents.meter import Meter, home, variable
from untildone.agents.prices import Tokens
from untildone.core.replies import Usage

_DEFAULT_MODEL = "gpt-6.3-astra"  # of the tested version


class CodexMeter(Meter):
    """Its last event has a total without the subagents, and names no model. Its transcript does."""

    marker = b'"token_usage_record"'

    def __init__(self, launcher: list[str], given: CommandLine, job: Job) -> None:
        super().__init__()
        self._home = job.cwd / (variable(launcher, "CODEX_HOME") or home(launcher) / ".codex")
        self._given = given
        self._resumed = job.conversation
        self._earlier = Usage()
        self._thread = ""
        self._is_ours: dict[Path, bool] = {}

    def stand_in(self, model: str) -> str:
        return "" if model or self._given.has("--oss") else _DEFAULT_MODEL

    def total(self) -> Usage:
        return super().total().beyond(self._earlier)

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                self._thread = thread
                pattern = f"sessions/*/*/*/rollout-*-{glob.escape(thread)}.jsonl"
                self._is_ours = dict.fromkeys(self._home.glob(pattern), True)
            case {"type": "turn.completed", "usage": dict(usage)}:
                yield from self.poll()
                if not self.requests:
                    yield from self._read_total(usage)

    def transcripts(self) -> Iterable[Path]:
        if not self._thread:
            return ()
        moments = (self.began, time.time())
        for day in {time.strftime("%Y/%m/%d", time.localtime(moment)) for moment in moments}:
            for path in self._home.glob(f"sessions/{day}/*.jsonl"):
                if path not in self._is_ours and path.is_file():
                    with path.open("rb") as file:
                        first = file.readline()  # a subagent's names the thread that began it all
                    if first.endswith(b"\n"):
                        self._is_ours[path] = self._thread.encode() in first
        return [path for path, is_ours in self._is_ours.items() if is_ours]

    def read_entry(self, entry: dict[str, Any]) -> Iterator[Signal]:
        match entry:
            case {"type": "token_usage_record", "payload": dict(record)}:
                model = record.get("model") or chosen_model(self._given, self._home)
                yield from self.count(record["response_id"], model, _tokens(record["usage"]))

    def _read_total(self, usage: dict[str, Any]) -> Iterator[Signal]:
        """Count a call that has no transcript, such as a judge's. The total spans its resumes."""
        if self._resumed and self._resumed.id == self._thread:
            self._earlier = self._resumed.usage
        self._thread = ""  # so that no request is counted again from a transcript
        model = chosen_model(self._given, self._home)
        yield from self.count("", model, _tokens(usage), is_one_request=False)


def _tokens(usage: dict[str, Any]) -> Tokens:
    read, written = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
    uncached = usage.get("input_tokens", 0) - read - written
    return Tokens(uncached, usage.get("output_tokens", 0), read, written)
